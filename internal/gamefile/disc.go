package gamefile

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
)

const (
	// rawSector is the size of a CD's sector with its error correction.
	rawSector = 2352
	// headSectors is how much of a data track is searched for a header. The longest usual
	// gap before a track is 225 sectors, and a disc's root folder is at about 22.
	headSectors = 256
	// dataTracksTried is how many of a disc's data tracks are searched.
	dataTracksTried = 3
)

// discMarks are in the first sectors of a data track, or in its ISO 9660 volume descriptor.
var discMarks = []struct{ mark, console string }{
	{"SEGADISCSYSTEM", MegaCD},
	{"SEGABOOTDISC", MegaCD},
	{"SEGA SEGASATURN", Saturn},
	{"SEGA SEGAKATANA", Dreamcast},
	{"PC-FX:Hu_CD-ROM", PCFX},
	{"PC Engine CD-ROM SYSTEM", PCEngineCD},
	{"HACKER CD ROM SYSTEM", PCEngineCD},
	{"\x01ZZZZZ\x01", ThreeDO},
	{"\x01CD-I \x01", CDi},
	{"\x01CD001\x01\x00PLAYSTATION", PlayStation},
	{"Licensed  by          Sony Computer", PlayStation},
	{"\x01CD001\x01\x00PSP GAME", PSP},
	{"IPL.TXT", NeoGeoCD},
}

// playStation2Marks tell its discs from the first PlayStation's, whose volume descriptor is
// the same: a DVD's file system, the line that boots a game, and the names of drivers.
var playStation2Marks = []string{"\x00BEA01\x01", "BOOT2 =", "BOOT2=", ".IRX;1", "IOPRP"}

// imageConsoles has the formats that are used for one console only.
var imageConsoles = byExtension(map[string]string{Dreamcast: "gdi cdi", GameCube: "gcm", Wii: "wbfs", PSP: "cso"})

// consoleOfSectors returns the console whose mark comes first in the start of a data track, or "".
func consoleOfSectors(head []byte) (console string) {
	switch {
	case hasAt(head, 0x18, "\x5d\x1c\x9e\xa3"):
		return Wii
	case hasAt(head, 0x1c, "\xc2\x33\x9f\x3d"):
		return GameCube
	}
	first := len(head)
	for _, m := range discMarks {
		if at := bytes.Index(head, []byte(m.mark)); at >= 0 && at < first {
			first, console = at, m.console
		}
	}
	if console == PlayStation && slices.ContainsFunc(playStation2Marks, func(mark string) bool { return bytes.Contains(head, []byte(mark)) }) {
		return PlayStation2
	}
	return console
}

// discConsole reads the header of an image, or of the first disc that a sheet names. It
// returns "" if that cannot be read, and leaves the error to whoever reads the whole disc.
func (c *Content) discConsole(p part) string {
	ext := extension(p.name)
	switch {
	case imageConsoles[ext] != "":
		return imageConsoles[ext]
	case ext == "m3u":
		return c.discConsole(c.parts[p.named[0]])
	case ext == "cue":
		for _, track := range p.sheet.dataTracks[:min(len(p.sheet.dataTracks), dataTracksTried)] {
			r := &partReader{part: c.parts[p.named[track.file]]}
			console := consoleOfSectors(r.read(track.offset, headSectors*rawSector))
			r.close()
			if console != "" {
				return console
			}
		}
		return ""
	}
	r := &partReader{part: p}
	defer r.close()
	switch ext {
	case "chd":
		return chdConsole(r.read)
	case "pbp":
		return pbpConsole(r.read)
	}
	return consoleOfSectors(r.read(0, headSectors*rawSector))
}

// readFunc returns the bytes of a file at an offset, or as many as it has.
type readFunc func(offset int64, size int) []byte

// pbpConsole tells a PlayStation disc that is packed for the PSP from the PSP's own programs.
func pbpConsole(read readFunc) string {
	const headerSize, lastSection = 0x28, 0x24
	header := read(0, headerSize)
	if len(header) < headerSize || !hasAt(header, 0, "\x00PBP") {
		return ""
	}
	switch string(read(int64(binary.LittleEndian.Uint32(header[lastSection:])), 8)) {
	case "PSISOIMG", "PSTITLEI":
		return PlayStation
	}
	return PSP
}

// partReader reads a part at any offset. One in an archive is unpacked up to there.
type partReader struct {
	part
	from io.ReadCloser
	at   int64
}

func (r *partReader) read(offset int64, size int) []byte {
	if offset < 0 || offset >= r.size {
		return nil
	}
	if r.from == nil || offset < r.at {
		r.close()
		from, err := r.open()
		if err != nil {
			return nil
		}
		r.from, r.at = from, 0
	}
	data := make([]byte, min(int64(size), r.size-offset))
	if file, ok := r.from.(io.ReaderAt); ok {
		n, _ := file.ReadAt(data, offset)
		return data[:n]
	}
	skipped, _ := io.CopyN(io.Discard, r.from, offset-r.at) // after an error nothing more is read
	n, _ := io.ReadFull(r.from, data)
	r.at += skipped + int64(n)
	return data[:n]
}

func (r *partReader) close() {
	if r.from != nil {
		r.from.Close()
		r.from = nil
	}
}
