package paddles

import "image"

const (
	screenWidth  = 320
	screenHeight = 240
	opaque       = 256
)

type colour struct{ r, g, b uint8 }

// towards mixes in some of another colour, from none at 0 to all at opaque.
func (c colour) towards(other colour, amount int) colour {
	mix := func(a, b uint8) uint8 { return uint8((int(a)*(opaque-amount) + int(b)*amount) >> 8) }
	return colour{mix(c.r, other.r), mix(c.g, other.g), mix(c.b, other.b)}
}

// canvas draws on the screen's RGBA pixels, and clips to it.
type canvas struct {
	pix    []byte
	origin point
}

func (c canvas) moved(x, y int) canvas { return canvas{c.pix, point{c.origin.x + x, c.origin.y + y}} }

func (c canvas) box(x, y, width, height int, ink colour, alpha int) {
	r := image.Rect(x, y, x+width, y+height).
		Add(image.Pt(c.origin.x, c.origin.y)).
		Intersect(image.Rect(0, 0, screenWidth, screenHeight))
	alpha = clamp(alpha, 0, opaque)
	var above []byte
	for y := r.Min.Y; y < r.Max.Y; y++ {
		row := c.pix[4*(y*screenWidth+r.Min.X) : 4*(y*screenWidth+r.Max.X)]
		if alpha == opaque && above != nil {
			copy(row, above)
			continue
		}
		for p := row; len(p) >= 4; p = p[4:] {
			mixed := colour{p[0], p[1], p[2]}.towards(ink, alpha)
			p[0], p[1], p[2], p[3] = mixed.r, mixed.g, mixed.b, 0xff
		}
		above = row
	}
}

// plate is a box with its corners off.
func (c canvas) plate(x, y, width, height int, ink colour, alpha int) {
	c.box(x+1, y, width-2, 1, ink, alpha)
	c.box(x, y+1, width, height-2, ink, alpha)
	c.box(x+1, y+height-1, width-2, 1, ink, alpha)
}

// strip fills from along0 to along1 and from out0 to out1, in a side's own terms and in pixels.
func (c canvas) strip(s side, along0, along1, out0, out1 int, ink colour, alpha int) {
	a, b := s.global(along0, out0), s.global(along1, out1)
	c.box(a.x, a.y, b.x-a.x, b.y-a.y, ink, alpha)
}

func (c canvas) disc(at point, radius int, ink colour, alpha int) {
	c.ring(at, 0, radius, ink, alpha)
}

// ring fills between two circles about the top left corner of a pixel.
func (c canvas) ring(at point, inner, outer int, ink colour, alpha int) {
	from, to := inner, outer
	for row := range outer {
		from, to = chord(from, row, inner), chord(to, row, outer)
		for _, y := range [...]int{at.y + row, at.y - row - 1} {
			c.box(at.x+from, y, to-from, 1, ink, alpha)
			c.box(at.x-to, y, to-from, 1, ink, alpha)
		}
	}
}

// chord shortens a row of pixels until the middle of its last is within the radius.
func chord(length, row, radius int) int {
	for length > 0 && (2*length-1)*(2*length-1)+(2*row+1)*(2*row+1) > 4*radius*radius {
		length--
	}
	return length
}
