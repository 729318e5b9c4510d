package gamefile

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz/lzma"
)

// A CHD is MAME's disc image. Its sectors are compressed a few at a time, in hunks. Only
// as much of version 5 is read here as finds a disc's header. The layout is libchdr's.
const (
	chdHeaderSize = 124
	maxHunkSize   = 512 << 10
	maxHunks      = MaxDisc / 4096
	// chdFrame is a CD's sector with its subchannels.
	chdFrame = rawSector + 96
)

type chd struct {
	read            readFunc
	codecs          []byte // four names of four letters
	hunkSize, count int
	mapAt           int64
}

// hunk says where a hunk is stored. Its size is 0 if it repeats another.
type hunk struct {
	offset int64
	size   int
	codec  string // empty if it is not compressed
}

// chdConsole returns the console of the disc in a CHD, or "".
func chdConsole(read readFunc) string {
	header := read(0, chdHeaderSize)
	if len(header) < chdHeaderSize || !hasAt(header, 0, "MComprHD") || binary.BigEndian.Uint32(header[12:]) != 5 {
		return ""
	}
	size, hunkSize := binary.BigEndian.Uint64(header[32:]), uint64(binary.BigEndian.Uint32(header[56:]))
	if hunkSize < 2048 || hunkSize > maxHunkSize || size/hunkSize > maxHunks {
		return ""
	}
	c := chd{read, header[16:32], int(hunkSize), int((size + hunkSize - 1) / hunkSize), int64(binary.BigEndian.Uint64(header[40:]))}
	starts, isGDROM := c.dataTracks(int64(binary.BigEndian.Uint64(header[48:])))
	if isGDROM {
		return Dreamcast
	}
	hunks := c.hunks()
	for _, start := range starts[:min(len(starts), dataTracksTried)] {
		first := min(start/c.hunkSize, len(hunks))
		var head []byte
		for _, h := range hunks[first:min(first+headSectors*chdFrame/c.hunkSize+1, len(hunks))] {
			head = append(head, c.unpack(h)...)
		}
		if console := consoleOfSectors(head); console != "" {
			return console
		}
	}
	return ""
}

// dataTracks follows the list of metadata, and returns where each data track starts, in bytes.
func (c chd) dataTracks(next int64) (starts []int, isGDROM bool) {
	const entryHeader, mostEntries, longestText = 16, 200, 256
	frame := 0
	for n := 0; n < mostEntries && next != 0; n++ {
		entry := c.read(next, entryHeader)
		if len(entry) < entryHeader {
			break
		}
		text := c.read(next+entryHeader, min(int(binary.BigEndian.Uint32(entry[4:])&0xffffff), longestText))
		next = int64(binary.BigEndian.Uint64(entry[8:]))
		var track, frames uint32
		var kind, subchannels string
		if tag := string(entry[:4]); tag == "CHGD" || tag == "CHGT" {
			return nil, true
		}
		if _, err := fmt.Sscanf(string(text), "TRACK:%d TYPE:%s SUBTYPE:%s FRAMES:%d", &track, &kind, &subchannels, &frames); err != nil {
			continue
		}
		if kind != "AUDIO" {
			starts = append(starts, frame*chdFrame)
		}
		frame += (int(frames) + 3) &^ 3 // each track is padded to four frames
	}
	if frame == 0 {
		return []int{0}, false // a DVD has no tracks
	}
	return starts, false
}

// unpack returns a hunk's sectors, or nothing if it is damaged or is compressed as sound.
func (c chd) unpack(h hunk) []byte {
	if h.size == 0 || h.size > c.hunkSize {
		return nil
	}
	packed, size := c.read(h.offset, h.size), c.hunkSize
	if h.codec == "" {
		return packed
	}
	if h.codec[:2] == "cd" {
		// A bit for each frame and a length come before the sectors, and the subchannels after them.
		frames := c.hunkSize / chdFrame
		skip := (frames+7)/8 + 2
		if c.hunkSize >= 1<<16 {
			skip++
		}
		packed, size = packed[min(skip, len(packed)):], frames*rawSector
	}
	var from io.Reader
	var err error
	switch h.codec {
	case "cdzl", "zlib":
		from = flate.NewReader(bytes.NewReader(packed))
	case "cdlz", "lzma":
		const properties = 0x5d // LZMA's defaults
		header := binary.LittleEndian.AppendUint32([]byte{properties}, uint32(size))
		header = binary.LittleEndian.AppendUint64(header, uint64(size))
		from, err = lzma.NewReader(bytes.NewReader(append(header, packed...)))
	case "cdzs", "zstd":
		// With a concurrency of 1 it starts no goroutine, and so need not be closed.
		from, err = zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(128<<20))
	}
	if from == nil || err != nil {
		return nil
	}
	sectors := make([]byte, size)
	n, _ := io.ReadFull(from, sectors)
	return sectors[:n]
}
