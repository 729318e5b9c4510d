// Package k2ge is the Neo Geo Pocket Color's video chip, with its K1GE
// monochrome mode. It draws one scanline at a time, so raster effects work.
//
// A console wires it in thus. Time is in cycles of the 6.144 MHz clock.
//
//   - At power-on and reset it calls [Chip.Reset]. The BIOS's GEMODESET calls
//     [Chip.SetMono].
//   - It sends 0x8000 to 0xBFFF to [Chip.Read] and [Chip.Write]. From [RAMStart]
//     up, which is plain memory, it may use [Chip.Memory] directly instead.
//   - Every [LineCycles] it calls [Chip.EndLine], with nil for a frame that
//     nobody sees, and acts on the [Signals].
//
// After Reset the raster is at the start of line 0, so each run of [Lines] calls
// draws one whole picture.
package k2ge

import (
	"encoding/binary"
	"errors"
	"image"
)

// The screen and its timing.
const (
	Width      = 160
	Height     = 152
	LineCycles = 515
	Lines      = 199
)

// The chip's addresses are Base to Base+Size. Those below RAMStart are
// registers and palettes.
const (
	Base     = 0x8000
	RAMStart = 0x8800
	Size     = 0x4000
)

// Offsets from Base.
const (
	regInterrupts = 0x000
	regWindowX    = 0x002
	regWindowY    = 0x003
	regWindowW    = 0x004
	regWindowH    = 0x005
	regFrameRate  = 0x006
	regRasterX    = 0x008
	regRasterY    = 0x009
	regStatus     = 0x010
	regControl    = 0x012
	regSpriteX    = 0x020
	regSpriteY    = 0x021
	regPriority   = 0x030
	regScroll     = 0x032 // x and y of plane 1, then of plane 2
	shadeTable    = 0x100
	regBackground = 0x118
	colours       = 0x200
	monoColours   = 0x380
	edgeColours   = 0x3E0 // eight for the background, eight for outside the window
	regLED        = 0x400
	regLEDPeriod  = 0x402
	regReset      = 0x7E0
	regMode       = 0x7E2
	regModeLock   = 0x7F0
	spriteTable   = 0x800
	spritePalette = 0xC00
	tileMaps      = 0x1000
	characters    = 0x2000
)

// Signals is what the chip tells the console at the start of a line.
type Signals uint8

// The signals. The two interrupts are raised only if enabled in 0x8000.
const (
	// HInt is one pulse on timer 0's clock input, TI0. There are 152 a frame,
	// each a line ahead of the one that it is for: as lines 198 and 0 to 150 start.
	HInt Signals = 1 << iota
	// VInt is the vertical blank interrupt, INT4, as line 152 starts.
	VInt
	// VBlank comes at the same time, enabled or not: the picture is complete.
	VBlank
)

// latch holds the registers whose writes take effect on the next line.
type latch [9]byte

const (
	latchScroll     = 0 // four bytes
	latchSpriteX    = 4
	latchSpriteY    = 5
	latchPriority   = 6
	latchControl    = 7
	latchBackground = 8
)

// Chip is a K2GE. Call Reset or Restore before use.
type Chip struct {
	mem     [Size]byte
	latched latch
	line    uint8

	// A cache of mem's palettes as RGBA, which is no part of the state.
	palette      [256]uint32
	paletteValid bool
}

// Reset leaves the chip as the BIOS hands it to a cartridge: memory clear,
// interrupts enabled, a white background, and greys for monochrome mode. mono is
// whether the cartridge is a monochrome one.
func (c *Chip) Reset(mono bool) {
	*c = Chip{}
	c.resetRegisters()
	c.mem[regInterrupts] = 0xC0
	c.mem[regBackground] = 0x80
	c.mem[regLED], c.mem[regLEDPeriod] = 0xFF, 0x80
	for i := range 3 * 8 {
		if i%4 != 0 {
			c.mem[shadeTable+i] = 7
		}
	}
	for at := monoColours; at < regLED; at += 2 {
		if shade := at / 2 % 8; mono || at < edgeColours || shade == 0 {
			binary.LittleEndian.PutUint16(c.mem[at:], uint16(15-2*shade)*0x111)
		}
	}
	c.SetMono(mono)
	c.latch()
}

func (c *Chip) resetRegisters() {
	clear(c.mem[:shadeTable])
	c.mem[regWindowW], c.mem[regWindowH] = 0xFF, 0xFF
	c.mem[regFrameRate] = Lines - 1
	c.mem[regBackground] = 0
}

// SetMono chooses the K1GE or the colour mode, whether or not 0x87E2 is locked.
func (c *Chip) SetMono(mono bool) {
	c.mem[regMode] = 0
	if mono {
		c.mem[regMode] = 0x80
	}
	c.paletteValid = false
}

func (c *Chip) mono() bool { return c.mem[regMode]&0x80 != 0 }

// Memory returns the chip's memory, indexed by address less Base. Only the part
// from RAMStart up may be used. The pointer stays good across Reset and Restore.
func (c *Chip) Memory() *[Size]byte { return &c.mem }

// Line returns the raster's line, from 0 to Lines-1. It is in the vertical
// blank from Height on.
func (c *Chip) Line() int { return int(c.line) }

// Read reads a byte, and changes nothing. cycle is how far the current line has
// run, and only 0x8008 depends on it.
func (c *Chip) Read(addr uint32, cycle int) byte {
	switch at := addr % Size; at {
	case regRasterX:
		return byte(max(LineCycles-cycle, 0) >> 2)
	case regRasterY:
		return c.line
	case regStatus:
		// Bit 7, character overflow, stays clear: every line is drawn in full.
		if c.line >= Height {
			return 0x40
		}
		return 0
	default:
		return c.mem[at]
	}
}

// Write writes a byte.
func (c *Chip) Write(addr uint32, v byte) {
	if at := addr % Size; at >= spriteTable {
		c.mem[at] = v
	} else {
		c.writeRegister(at, v)
	}
}

func (c *Chip) writeRegister(at uint32, v byte) {
	switch {
	case at >= colours && at < regLED:
		if at&1 != 0 {
			v &= 0x0F
		}
		c.paletteValid = false
	case at >= shadeTable && at < regBackground:
		v &= 7
		c.paletteValid = false
	case at == regLED:
		v |= 7
	case at == regFrameRate:
		return
	case at == regReset:
		if v == 0x52 {
			c.resetRegisters()
		}
		return
	case at == regMode:
		if c.mem[regModeLock] == 0xAA {
			c.SetMono(v&0x80 != 0)
		}
		return
	}
	c.mem[at] = v
}

// EndLine draws the current line into picture, unless that is nil, and starts
// the next. picture's bounds must be (0, 0) to (Width, Height).
func (c *Chip) EndLine(picture *image.RGBA) Signals {
	if picture != nil && c.line < Height {
		c.draw((*[4 * Width]byte)(picture.Pix[int(c.line)*picture.Stride:]))
	}
	if c.line++; c.line == Lines {
		c.line = 0
	}
	c.latch()
	enabled := c.mem[regInterrupts]
	switch {
	case c.line == Height && enabled&0x80 != 0:
		return VBlank | VInt
	case c.line == Height:
		return VBlank
	case (c.line < Height-1 || c.line == Lines-1) && enabled&0x40 != 0:
		return HInt
	}
	return 0
}

func (c *Chip) latch() {
	l, m := &c.latched, &c.mem
	*(*[4]byte)(l[latchScroll:]) = [4]byte(m[regScroll:])
	l[latchSpriteX], l[latchSpriteY] = m[regSpriteX], m[regSpriteY]
	l[latchPriority], l[latchControl], l[latchBackground] = m[regPriority], m[regControl], m[regBackground]
}

// StateSize is how many bytes Save appends.
const StateSize = 1 + len(latch{}) + Size

// Save appends the chip's state to buf.
func (c *Chip) Save(buf []byte) []byte {
	return append(append(append(buf, c.line), c.latched[:]...), c.mem[:]...)
}

// Restore puts the chip back as Save found it. state is exactly what Save
// appended; after an error nothing has changed.
func (c *Chip) Restore(state []byte) error {
	if len(state) != StateSize || state[0] >= Lines {
		return errors.New("malformed video state")
	}
	c.line = state[0]
	n := copy(c.latched[:], state[1:])
	copy(c.mem[:], state[1+n:])
	c.paletteValid = false
	return nil
}
