package k2ge

import (
	"encoding/binary"
	"math/bits"
)

// A line is composed as indexes into Chip.palette, which is laid out as colour
// RAM is: 64 entries for the sprites and for each plane, and the edge colours.
const (
	layerEntries    = 64
	backgroundEntry = (edgeColours - colours) / 2
	outsideEntry    = backgroundEntry + 8
)

// Bits of the attribute byte of a sprite or a map entry.
const (
	attrFlipX       = 0x80
	attrFlipY       = 0x40
	attrMonoPalette = 0x20
	attrPriority    = 0x18
	attrChainX      = 0x04
	attrChainY      = 0x02
)

// margin is how far a lineBuffer extends left of the screen, so that a tile
// hanging off the edge needs no clipping.
const margin = 8

// lineBuffer has room for a tile at any 8-bit position.
type lineBuffer [256 + 8]byte

const everyByte = 0x0101010101010101

// spread gives each of a byte's four pixels a byte of its own, leftmost lowest.
var spread = func() (table [256]uint32) {
	for b := range uint32(256) {
		table[b] = b>>6 | b>>4&3<<8 | b>>2&3<<16 | b&3<<24
	}
	return table
}()

func (c *Chip) draw(out *[4 * Width]byte) {
	if !c.paletteValid {
		c.loadPalette()
	}
	var invert uint32
	if c.latched[latchControl]&0x80 != 0 {
		invert = 0x00FFFFFF
	}

	// The window's registers are not latched: games blank the line being drawn.
	left, right := 0, 0
	if y := int(c.line) - int(c.mem[regWindowY]); y >= 0 && y < int(c.mem[regWindowH]) {
		left = min(int(c.mem[regWindowX]), Width)
		right = min(left+int(c.mem[regWindowW]), Width)
	}
	var buffer lineBuffer
	if left < right {
		c.compose(&buffer)
	}
	visible := (*[Width]byte)(buffer[margin:])
	outside := outsideEntry + c.latched[latchControl]&7
	for x := range left {
		visible[x] = outside
	}
	for x := right; x < Width; x++ {
		visible[x] = outside
	}
	for x, entry := range visible {
		binary.LittleEndian.PutUint32(out[4*x:4*x+4], c.palette[entry]^invert)
	}
}

// compose paints the layers from back to front.
func (c *Chip) compose(buffer *lineBuffer) {
	// Colour games show their background without setting its enable bits.
	background := c.latched[latchBackground]
	if c.mono() && background&0xC0 != 0x80 {
		background = 0
	}
	for x := margin; x < margin+Width; x += 8 {
		binary.LittleEndian.PutUint64(buffer[x:], uint64(backgroundEntry+background&7)*everyByte)
	}

	var found spritesOnLine
	c.findSprites(&found)
	front := int(c.latched[latchPriority] >> 7)
	c.paintSprites(buffer, &found, 1)
	c.paintPlane(buffer, 1-front)
	c.paintSprites(buffer, &found, 2)
	c.paintPlane(buffer, front)
	c.paintSprites(buffer, &found, 3)
}

type spritesOnLine struct {
	byPriority [4]uint64 // a bit for each sprite; priority 0 is hidden
	x, row     [64]byte
}

// findSprites follows the chains, of which hidden sprites too are links.
// Positions wrap at 256.
func (c *Chip) findSprites(found *spritesOnLine) {
	var x, y byte
	line := c.line - c.latched[latchSpriteY]
	for i := range 64 {
		sprite := (*[4]byte)(c.mem[spriteTable+4*i:])
		attr := sprite[1]
		if attr&attrChainX == 0 {
			x = 0
		}
		if attr&attrChainY == 0 {
			y = 0
		}
		x, y = x+sprite[2], y+sprite[3]
		if row := line - y; row < 8 {
			found.byPriority[attr&attrPriority>>3] |= 1 << i
			found.x[i], found.row[i] = x+c.latched[latchSpriteX]+margin, row
		}
	}
}

// paintSprites leaves the lowest-numbered sprite of one priority on top.
func (c *Chip) paintSprites(buffer *lineBuffer, found *spritesOnLine, priority int) {
	for set := found.byPriority[priority]; set != 0; {
		i := bits.Len64(set) - 1
		set &^= 1 << i
		tile, attr := c.mem[spriteTable+4*i], c.mem[spriteTable+4*i+1]
		palette := c.mem[spritePalette+i] & 15
		if c.mono() {
			palette = attr & attrMonoPalette >> 5
		}
		if pattern := c.pattern(tile, attr, found.row[i]); pattern != 0 {
			buffer.paint(found.x[i], pattern, attr, 4*palette)
		}
	}
}

// paintPlane paints plane 0 or 1, a map of 32 by 32 tiles that wraps.
func (c *Chip) paintPlane(buffer *lineBuffer, plane int) {
	scrollX := c.latched[latchScroll+2*plane]
	y := c.line + c.latched[latchScroll+2*plane+1]
	row := (*[64]byte)(c.mem[tileMaps+0x800*plane+64*int(y/8):])
	first := byte(layerEntries * (1 + plane))
	shift, mask := 1, byte(15)
	if c.mono() {
		shift, mask = 5, 1
	}
	column := scrollX / 8
	for x := margin - scrollX%8; x < margin+Width; x, column = x+8, column+1 {
		tile, attr := row[column%32*2], row[column%32*2+1]
		if pattern := c.pattern(tile, attr, y%8); pattern != 0 {
			buffer.paint(x, pattern, attr, first+4*(attr>>shift&mask))
		}
	}
}

// pattern returns a row of a tile: two bits a pixel, the leftmost highest.
func (c *Chip) pattern(tile, attr, row byte) uint16 {
	if attr&attrFlipY != 0 {
		row ^= 7
	}
	at := characters + int(attr&1)<<12 + int(tile)<<4 + int(row&7)<<1
	return uint16(c.mem[at]) | uint16(c.mem[at+1])<<8
}

// paint paints eight pixels at once. Colour 0 is transparent.
func (b *lineBuffer) paint(x byte, pattern uint16, attr, firstEntry byte) {
	pixels := uint64(spread[pattern>>8]) | uint64(spread[pattern&0xFF])<<32
	if attr&attrFlipX != 0 {
		pixels = bits.ReverseBytes64(pixels)
	}
	opaque := (pixels | pixels>>1) & everyByte * 0xFF
	pixels += uint64(firstEntry) * everyByte
	at := b[x : int(x)+8]
	binary.LittleEndian.PutUint64(at, binary.LittleEndian.Uint64(at)&^opaque|pixels&opaque)
}

func (c *Chip) loadPalette() {
	for i := range c.palette {
		greenRed, blue := uint32(c.mem[colours+2*i]), uint32(c.mem[colours+2*i+1])
		c.palette[i] = (greenRed&15|greenRed>>4<<8|blue&15<<16)*0x11 | 0xFF000000
	}
	if c.mono() {
		// Each layer has two palettes of shades, and eight colours for each.
		const first = (monoColours - colours) / 2
		for i, shade := range c.mem[shadeTable:regBackground] {
			c.palette[i/8*layerEntries+i%8] = c.palette[first+i/4*8+int(shade&7)]
		}
	}
	c.paletteValid = true
}
