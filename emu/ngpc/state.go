package ngpc

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/k2ge"
	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/sound"
	"github.com/nullmodem-net/nullmodem/link"
	"github.com/nullmodem-net/nullmodem/wire"
)

// A state is its version, the cartridge's hash, the fields that visit lists, the
// video, sound and serial chips' own states, and the changed pages of flash.
const stateVersion = 1

// maxOvershoot bounds how far past its frame's end one BIOS call takes the processor.
const maxOvershoot = 1 << 28

// Save appends the console's state to buf. The cable is no part of it.
func (c *Console) Save(buf []byte) ([]byte, error) { return c.save(buf), nil }

func (c *Console) save(buf []byte) []byte {
	v := visitor{w: append(buf, stateVersion)}
	v.w.Fixed(c.cartridgeID)
	c.visit(&v)
	w := wire.Writer(section(section(section(v.w, c.video.Save), c.sound.Save), c.port.Save))
	for page := range c.flash.changedPages {
		w.Count(page)
		w = append(w, c.flash.page(page)[:]...)
	}
	return w
}

// section appends what save does, after its length. The length is a varint padded
// to four bytes, so that it can be filled in afterwards.
func section(buf []byte, save func([]byte) []byte) []byte {
	at := len(buf)
	buf = save(append(buf, 0, 0, 0, 0))
	n := uint32(len(buf) - at - 4)
	binary.LittleEndian.PutUint32(buf[at:], n&0x7F|n<<1&0x7F00|n<<2&0x7F0000|n<<3&0x7F000000|0x808080)
	return buf
}

// Restore puts the console back as Save found it. After an error nothing has changed.
func (c *Console) Restore(state []byte) error {
	c.scratch = c.save(c.scratch[:0])
	if err := c.load(state); err != nil {
		return errors.Join(err, c.load(c.scratch))
	}
	return nil
}

func (c *Console) load(state []byte) error {
	v := visitor{loading: true, r: *wire.NewReader(state)}
	r := &v.r
	switch version, cartridge := r.Byte(), r.Fixed(); {
	case r.Err() != nil:
	case version != stateVersion:
		return fmt.Errorf("the Neo Geo Pocket state has version %d, and this release reads version %d", version, stateVersion)
	case cartridge != c.cartridgeID:
		return errors.New("the Neo Geo Pocket state is of another cartridge")
	}
	c.visit(&v)
	c.synchronized = c.cpu.Clock
	c.mapCartridge()
	if c.video.Restore(r.Bytes(k2ge.StateSize)) != nil || c.video.Line() != k2ge.Height ||
		c.sound.Restore(r.Bytes(sound.MaxState)) != nil || c.port.Restore(r.Bytes(link.MaxState)) != nil {
		r.Fail()
	}
	c.flash.revert()
	for r.More() {
		page := r.Count(len(c.flash.data)/flashPage - 1)
		var contents [flashPage]byte
		for i := 0; i < flashPage; i += 8 {
			binary.LittleEndian.PutUint64(contents[i:], r.Fixed())
		}
		c.flash.store(page*flashPage, contents[:])
	}
	if err := r.End(); err != nil {
		return fmt.Errorf("the Neo Geo Pocket state is damaged: %w", err)
	}
	return nil
}

// Fingerprint digests the whole state.
func (c *Console) Fingerprint() (uint64, error) {
	c.scratch = c.save(c.scratch[:0])
	return xxh3.Hash(c.scratch), nil
}

// visit lists the fields once, for both saving and loading, each with its limit.
func (c *Console) visit(v *visitor) {
	cpu := &c.cpu.Registers
	v.longs(cpu.R[:])
	for bank := range cpu.Banks {
		v.longs(cpu.Banks[bank][:])
	}
	v.longs(cpu.Control[:])
	number(v, &cpu.PC, 1<<32-1)
	number(v, &cpu.F, 0xFF)
	number(v, &cpu.Alternate, 0xFF)
	number(v, &cpu.Bank, 3)
	number(v, &cpu.Mask, 7)
	number(v, &cpu.Gear, slowestGear)
	number(v, &cpu.Clock, maxOvershoot)
	v.flag(&cpu.Halted)

	v.bytes(c.ram[:])
	v.bytes(c.io[:])

	number(v, &c.interrupts.requests, 1<<vectorCount-1)
	v.bytes(c.interrupts.levels[:])
	v.bytes(c.interrupts.starts[:])

	number(v, &c.timers.prescaler, prescalerPeriod-1)
	v.bytes(c.timers.counts[:])
	number(v, &c.timers.wide[0], 0xFFFF)
	number(v, &c.timers.wide[1], 0xFFFF)
	v.flag(&c.timers.output)

	for i := range c.flash.chips {
		chip := &c.flash.chips[i]
		number(v, &chip.step, stepProgram)
		number(v, &chip.prefix, 0xFF)
		v.flag(&chip.identifying)
		v.bytes(chip.protected[:])
	}
	number(v, &c.flash.busy, savingFrames)

	number(v, &c.language, Japanese)
	number(v, &c.subsecond, clockRate-1)
	number(v, &c.converting, 2*adcCycles)
	number(v, &c.hunger, maxHunger)
	v.flag(&c.watching)
	v.flag(&c.ringWasFull)
	number(v, &c.stopped, stoppedOff)
	number(v, &c.stoppedAt, 0xFFFFFF)
}

// visitor reads fields from r, or writes them to w.
type visitor struct {
	loading bool
	r       wire.Reader
	w       wire.Writer
}

func number[T ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int | ~int64](v *visitor, field *T, limit T) {
	if !v.loading {
		v.w.Uint(uint64(*field))
	} else if n := v.r.Uint(); n <= uint64(limit) {
		*field = T(n)
	} else {
		v.r.Fail()
	}
}

func (v *visitor) longs(fields []uint32) {
	for i := range fields {
		number(v, &fields[i], 1<<32-1)
	}
}

func (v *visitor) flag(field *bool) {
	if !v.loading {
		v.w.Bool(*field)
	} else {
		*field = v.r.Bool()
	}
}

func (v *visitor) bytes(field []byte) {
	if !v.loading {
		v.w.Bytes(field)
	} else if copy(field, v.r.Bytes(len(field))) != len(field) {
		v.r.Fail()
	}
}
