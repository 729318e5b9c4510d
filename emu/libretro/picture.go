package libretro

import (
	"encoding/binary"
	"image"
	"slices"
)

type pixelFormat uint32

const (
	format0RGB1555 pixelFormat = iota
	formatXRGB8888
	formatRGB565
)

// shift is log2 of the bytes in a pixel.
func (f pixelFormat) shift() uint32 {
	if f == formatXRGB8888 {
		return 2
	}
	return 1
}

// view describes a picture as the core drew it.
type view struct {
	width, height uint32
	pitch         uint64 // bytes from one row to the next
	format        pixelFormat
	rotation      uint32  // quarter turns anticlockwise
	aspect        float32 // once turned; 0 for square pixels
}

func (v view) size() uint64 {
	return uint64(v.height-1)*v.pitch + uint64(v.width)<<v.format.shift()
}

func (v view) valid() bool {
	return v.width-1 < maxSide && v.height-1 < maxSide && v.pitch <= maxPicture && v.size() <= maxPicture
}

// screen turns a core's pictures into upright RGBA, reusing its memory.
type screen struct {
	picture image.RGBA
	row     []byte
}

func (s *screen) draw(v view, pixels []byte) (*image.RGBA, float64) {
	w, h := int(v.width), int(v.height)
	size := image.Pt(w, h)
	if v.rotation%2 == 1 {
		size = image.Pt(h, w)
	}
	pix := slices.Grow(s.picture.Pix[:0], 4*w*h)[:4*w*h]
	s.picture = image.RGBA{Pix: pix, Stride: 4 * size.X, Rect: image.Rectangle{Max: size}}
	s.row = slices.Grow(s.row[:0], 4*w)[:4*w]

	for y := range h {
		from := pixels[y*int(v.pitch):][:w<<v.format.shift()]
		// Where the row's first pixel goes, and how far on each next one.
		var first, stride int
		switch v.rotation % 4 {
		case 0:
			v.format.convert(pix[4*w*y:], from)
			continue
		case 1:
			first, stride = (w-1)*h+y, -h
		case 2:
			first, stride = (h-y)*w-1, -1
		case 3:
			first, stride = h-1-y, h
		}
		v.format.convert(s.row, from)
		for x := range w {
			*(*[4]byte)(pix[4*(first+x*stride):]) = [4]byte(s.row[4*x:])
		}
	}
	if v.aspect > 0 && v.aspect < maxSide {
		return &s.picture, float64(v.aspect)
	}
	return &s.picture, float64(size.X) / float64(size.Y)
}

// convert writes a row as RGBA. Short channels repeat their top bits, so that white stays white.
func (f pixelFormat) convert(to, from []byte) {
	const opaque = 0xFF << 24
	le := binary.LittleEndian
	switch f {
	case formatXRGB8888:
		for ; len(from) >= 4 && len(to) >= 4; from, to = from[4:], to[4:] {
			le.PutUint32(to, binary.BigEndian.Uint32(from)>>8|opaque)
		}
	case formatRGB565:
		for ; len(from) >= 2 && len(to) >= 4; from, to = from[2:], to[4:] {
			p := uint32(le.Uint16(from))
			rb, g := p>>8&0xF8|p<<19&0xF80000, p<<5&0xFC00
			le.PutUint32(to, rb|rb>>5&0x070007|g|g>>6&0x0300|opaque)
		}
	default:
		for ; len(from) >= 2 && len(to) >= 4; from, to = from[2:], to[4:] {
			p := uint32(le.Uint16(from))
			rgb := p>>7&0xF8 | p<<6&0xF800 | p<<19&0xF80000
			le.PutUint32(to, rgb|rgb>>5&0x070707|opaque)
		}
	}
}
