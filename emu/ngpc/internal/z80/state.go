package z80

import "github.com/nullmodem-net/nullmodem/wire"

// Save writes the CPU's state.
func (c *CPU) Save(w *wire.Writer) {
	*w = append(append(*w, c.r[:registerCount]...), c.shadow[:]...)
	*w = append(*w, c.i, c.refreshRegister(), c.mode)
	for _, v := range [...]uint16{c.sp, c.pc, c.wz} {
		*w = append(*w, byte(v), byte(v>>8))
	}
	for _, b := range c.switches() {
		w.Bool(*b)
	}
}

// Load reads what Save wrote. If r has failed afterwards, discard the CPU.
func (c *CPU) Load(r *wire.Reader) {
	for n := range registerCount {
		c.r[n] = r.Byte()
	}
	for n := range c.shadow {
		c.shadow[n] = r.Byte()
	}
	c.i, c.refresh, c.mode = r.Byte(), r.Byte(), r.Byte()
	c.refreshBit7 = c.refresh & 0x80
	for _, v := range [...]*uint16{&c.sp, &c.pc, &c.wz} {
		*v = uint16(r.Byte()) | uint16(r.Byte())<<8
	}
	for _, b := range c.switches() {
		*b = r.Bool()
	}
	if c.mode > 2 {
		r.Fail()
	}
}

func (c *CPU) switches() [7]*bool {
	return [...]*bool{&c.iff1, &c.iff2, &c.INT, &c.NMI, &c.halted, &c.afterEI, &c.inPrefix}
}
