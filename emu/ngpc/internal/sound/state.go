package sound

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/wire"
)

// MaxState is the most that Save appends, in bytes.
const MaxState = RAMSize + 128

// Save appends the system's state to buf. Call it, and Restore, between frames.
func (s *System) Save(buf []byte) []byte {
	w := wire.Writer(buf)
	w.Bytes(s.ram[:])
	s.cpu.Save(&w)
	t := &s.tones
	w = append(w, s.dac[left], s.dac[right], s.latch, t.selected[left], t.selected[right], t.noise)
	for channel := range channels {
		w.Byte(t.attenuation[left][channel]<<4 | t.attenuation[right][channel])
		w.Count(int(t.period[channel]))
	}
	w.Bool(s.z80Running)
	w.Bool(s.tonesRunning)
	w.Bool(s.interrupted)
	w.Count(s.now)
	w.Count(s.z80At - s.now)
	return w
}

// Restore puts the system back as Save found it. state is exactly what Save
// appended; after an error nothing has changed.
func (s *System) Restore(state []byte) error {
	r := wire.NewReader(state)
	ram := r.Bytes(RAMSize)
	if len(ram) != RAMSize {
		r.Fail()
	}
	var c chips
	c.cpu.Load(r)
	t := &c.tones
	c.dac[left], c.dac[right], c.latch = r.Byte(), r.Byte(), r.Byte()
	t.selected[left], t.selected[right], t.noise = r.Byte(), r.Byte(), r.Byte()
	for channel := range channels {
		both := r.Byte()
		t.attenuation[left][channel], t.attenuation[right][channel] = both>>4, both&15
		t.period[channel] = uint16(r.Count(maxPeriod))
	}
	c.z80Running, c.tonesRunning, c.interrupted = r.Bool(), r.Bool(), r.Bool()
	c.now = r.Count(MaxFrame)
	c.z80At = c.now + r.Count(maxLead)
	if err := r.End(); err != nil {
		return fmt.Errorf("sound state: %w", err)
	}
	s.ram, s.chips = [RAMSize]byte(ram), c
	return nil
}
