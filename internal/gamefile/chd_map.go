package gamefile

import (
	"bytes"
	"encoding/binary"
)

// How a hunk is stored. 0 to 3 choose one of the CHD's codecs.
const (
	hunkPlain    = 4
	hunkCopy     = 5 // of another hunk
	hunkInParent = 6
	shortRun     = 7 // of hunks that are stored as the last was
	longRun      = 8
)

// hunks reads a CHD's map.
func (c chd) hunks() (hunks []hunk) {
	if hasAt(c.codecs, 0, "\x00\x00\x00\x00") {
		for entries := c.read(c.mapAt, 4*c.count); len(entries) >= 4; entries = entries[4:] {
			index := int64(binary.BigEndian.Uint32(entries))
			hunks = append(hunks, hunk{offset: index * int64(c.hunkSize), size: int(min(index, 1)) * c.hunkSize})
		}
		return hunks
	}
	const headerSize, mostPerHunk = 16, 12
	header := c.read(c.mapAt, headerSize)
	if len(header) < headerSize {
		return nil
	}
	bits := &bitReader{data: c.read(c.mapAt+headerSize, min(int(binary.BigEndian.Uint32(header)), headerSize+mostPerHunk*c.count))}
	offset := int64(binary.BigEndian.Uint64(header[4:]) >> 16)
	sizeBits, copyBits, parentBits := min(int(header[12]), 32), int(header[13]), int(header[14])
	for _, kind := range readHunkKinds(bits, c.count) {
		const checksumBits = 16
		h := hunk{offset: offset}
		switch {
		case kind < hunkPlain:
			h.size, h.codec = bits.read(sizeBits), string(c.codecs[4*kind:][:4])
			bits.at += checksumBits
		case kind == hunkPlain:
			h.size = c.hunkSize
			bits.at += checksumBits
		case kind == hunkCopy:
			bits.at += copyBits
		case kind == hunkInParent:
			bits.at += parentBits
		}
		hunks, offset = append(hunks, h), offset+int64(h.size)
	}
	return hunks
}

func readHunkKinds(bits *bitReader, count int) (kinds []byte) {
	next := readHuffman(bits)
	for last := 0; len(kinds) < count && !bits.exhausted(); {
		run := 1
		switch symbol := next(); symbol {
		case shortRun:
			run = 3 + next()
		case longRun:
			run = 19 + next()<<4
			run += next()
		default:
			last = symbol
		}
		kinds = append(kinds, bytes.Repeat([]byte{byte(last)}, min(run, count-len(kinds)))...)
	}
	return kinds
}

// readHuffman reads the lengths of the codes of 16 symbols, and returns a function that reads a symbol.
func readHuffman(bits *bitReader) func() int {
	const symbols, longest, escape = 16, 8, 1
	var lengths []byte
	for len(lengths) < symbols {
		length, run := bits.read(4), 1
		if length == escape {
			if length = bits.read(4); length != escape {
				run = bits.read(4) + 3
			}
		}
		lengths = append(lengths, bytes.Repeat([]byte{byte(length)}, run)...)
	}
	// The longest codes have the lowest values. A code's key is its bits after a 1.
	byCode, code := map[int]int{}, 0
	for length := longest; length > 0; length, code = length-1, code>>1 {
		for symbol := range symbols {
			if int(lengths[symbol]) == length {
				byCode[1<<length|code] = symbol
				code++
			}
		}
	}
	return func() int {
		for key := 1; key < 1<<longest; {
			key = key<<1 | bits.read(1)
			if symbol, ok := byCode[key]; ok {
				return symbol
			}
		}
		return 0
	}
}

// bitReader reads the highest bit first, and zeros after the end.
type bitReader struct {
	data []byte
	at   int
}

func (r *bitReader) exhausted() bool { return r.at >= 8*len(r.data) }

func (r *bitReader) read(bits int) (n int) {
	for range bits {
		n <<= 1
		if !r.exhausted() {
			n |= int(r.data[r.at/8] >> (7 - r.at%8) & 1)
		}
		r.at++
	}
	return n
}
