// Package delta encodes a console's picture as its difference from an earlier one, without
// loss. As in DOSBox's ZMBV, each block of the picture is first copied from some place in
// the earlier one, so a scrolling background costs little more than its new edge.
//
// An encoded picture is a zlib stream, which browsers can inflate. It holds, in this order:
//
//	for each block of 16×16 pixels, by rows:  i8 dx, i8 dy, u8 patched
//	u8 colours, and that many of RGBA
//	for each patched block, for each of its pixels, by rows:  a patch
//
// Blocks at the right and bottom edges are cut to the picture. The pixel at x, y is copied
// from x+dx, y+dy of the earlier picture, and then patched. A patch is a colour's number
// from 1, or with no colours the RGBA itself; either is zero to leave the pixel as copied.
// A pixel that has nothing to be copied from is always patched.
//
// The decoder is guest/decoder.js, among the page's files.
package delta

import (
	"bytes"
	"encoding/binary"
	"image"
	"slices"

	"github.com/klauspost/compress/zlib"
)

const (
	blockSize  = 16
	maxColours = 255
	opaque     = 0xff << 24
	// level is the compressor's. Higher ones cost more time than their bytes take on Wi-Fi.
	level = 5
)

// Picture is an opaque picture, by rows. A pixel's lowest byte is red.
type Picture struct {
	Width, Height int
	Pix           []uint32
}

// Set copies an image, into the picture's own memory if that is large enough.
func (p *Picture) Set(from *image.RGBA) {
	p.Width, p.Height = from.Rect.Dx(), from.Rect.Dy()
	p.Pix = slices.Grow(p.Pix[:0], p.Width*p.Height)[:p.Width*p.Height]
	for y := range p.Height {
		source, row := from.Pix[y*from.Stride:][:4*p.Width], p.Pix[y*p.Width:][:p.Width]
		for x := range row {
			row[x] = binary.LittleEndian.Uint32(source[4*x:]) | opaque
		}
	}
}

// Encoder keeps only memory from one picture to the next, so one can serve any receivers
// in turn. The zero Encoder is ready.
type Encoder struct {
	search  search
	plain   []byte
	patches []uint32
	palette palette
	zlib    *zlib.Writer
}

// Append appends a picture to buf, encoded for a receiver that has an earlier one. That may
// be nil, or of another size: the result then stands alone.
func (e *Encoder) Append(buf []byte, earlier, picture *Picture) []byte {
	if earlier == nil || earlier.Width != picture.Width || earlier.Height != picture.Height {
		earlier = &Picture{}
	}
	e.plain, e.patches = e.plain[:0], e.patches[:0]
	e.search.begin(earlier, picture)
	for y := 0; y < picture.Height; y += blockSize {
		for x := 0; x < picture.Width; x += blockSize {
			block := image.Rect(x, y, min(x+blockSize, picture.Width), min(y+blockSize, picture.Height))
			motion, differing := e.search.find(block)
			e.plain = append(e.plain, byte(motion.X), byte(motion.Y), byte(min(differing, 1)))
			if differing > 0 {
				e.patches = appendPatches(e.patches, earlier, picture, block, motion)
			}
		}
	}
	e.plain = e.palette.append(e.plain, e.patches)

	out := bytes.NewBuffer(buf)
	if e.zlib == nil {
		e.zlib, _ = zlib.NewWriterLevel(nil, level) // it fails only on a wrong level
	}
	e.zlib.Reset(out)
	_, _ = e.zlib.Write(e.plain) // a Buffer takes everything
	_ = e.zlib.Close()
	return out.Bytes()
}

// at returns a pixel, or outside the picture zero, which no pixel is.
func (p *Picture) at(x, y int) uint32 {
	if uint(x) >= uint(p.Width) || uint(y) >= uint(p.Height) {
		return 0
	}
	return p.Pix[y*p.Width+x]
}

func appendPatches(patches []uint32, earlier, picture *Picture, block image.Rectangle, motion image.Point) []uint32 {
	for y := block.Min.Y; y < block.Max.Y; y++ {
		for i, pixel := range picture.Pix[y*picture.Width:][block.Min.X:block.Max.X] {
			if pixel == earlier.at(block.Min.X+i+motion.X, y+motion.Y) {
				pixel = 0
			}
			patches = append(patches, pixel)
		}
	}
	return patches
}

// palette numbers the colours of a picture's patches.
type palette struct {
	numbers  map[uint32]byte
	colours  []uint32
	numbered []byte
}

// append appends the colours and the patches.
func (p *palette) append(buf []byte, patches []uint32) []byte {
	fits := p.number(patches)
	if !fits {
		return appendPixels(append(buf, 0), patches)
	}
	buf = appendPixels(append(buf, byte(len(p.colours))), p.colours)
	return append(buf, p.numbered...)
}

// number reports false if there are too many colours.
func (p *palette) number(patches []uint32) bool {
	if p.numbers == nil {
		p.numbers = map[uint32]byte{}
	}
	clear(p.numbers)
	p.colours, p.numbered = p.colours[:0], p.numbered[:0]
	var last uint32
	var lastNumber byte
	for _, patch := range patches {
		if patch == 0 {
			p.numbered = append(p.numbered, 0)
			continue
		}
		if patch != last {
			last, lastNumber = patch, p.numbers[patch]
		}
		if lastNumber == 0 {
			if len(p.colours) == maxColours {
				return false
			}
			p.colours = append(p.colours, patch)
			lastNumber = byte(len(p.colours))
			p.numbers[patch] = lastNumber
		}
		p.numbered = append(p.numbered, lastNumber)
	}
	return true
}

func appendPixels(buf []byte, pixels []uint32) []byte {
	for _, pixel := range pixels {
		buf = binary.LittleEndian.AppendUint32(buf, pixel)
	}
	return buf
}
