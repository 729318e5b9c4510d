package tlcs900

// register is a byte, a word or the whole of a 32-bit register.
type register struct {
	whole *uint32
	shift uint8
	mask  uint32
}

func (r register) get() uint32 { return *r.whole >> (r.shift & 31) & r.mask }

func (r register) set(v uint32) {
	shift := r.shift & 31
	*r.whole = *r.whole&^(r.mask<<shift) | v&r.mask<<shift
}

// doubled is the register of twice the size that holds a product or a dividend.
func (r register) doubled(size Size) register {
	if size == Byte {
		return register{r.whole, r.shift & 16, 0xFFFF}
	}
	return register{r.whole, 0, 0xFFFFFFFF}
}

// short is the register that the low three bits of an opcode name. Bytes go
// W, A, B, C, D, E, H, L: the high one of each pair first.
func (c *CPU) short(code uint8, size Size) register {
	if size == Byte {
		return register{&c.R[code>>1&3], ^code & 1 * 8, 0xFF}
	}
	return register{&c.R[code&7], 0, size.mask()}
}

func (c *CPU) a() register  { return register{&c.R[XWA], 0, 0xFF} }
func (c *CPU) bc() register { return register{&c.R[XBC], 0, 0xFFFF} }

// full is the register that a whole byte names: its address in the register file.
func (c *CPU) full(code uint8, size Size) register {
	return part(c.whole(code), code, size)
}

func part(whole *uint32, code uint8, size Size) register {
	return register{whole, code & 3 &^ uint8(size.Bytes()-1) * 8, size.mask()}
}

func (c *CPU) whole(code uint8) *uint32 {
	bank := code >> 4
	switch {
	case bank >= 0xE || bank == c.Bank:
		return &c.R[code>>2&3|(bank+1)>>4<<2]
	case bank == 0xD:
		return &c.Banks[(c.Bank-1)&3][code>>2&3]
	case bank < 4:
		return &c.Banks[bank][code>>2&3]
	}
	c.absent = 0
	return &c.absent
}

// Register returns the register with the given code, such as 0x30 for RA3.
func (c *CPU) Register(code uint8, size Size) uint32 { return c.full(code, size).get() }

// SetRegister sets the register with the given code.
func (c *CPU) SetRegister(code uint8, size Size, value uint32) { c.full(code, size).set(value) }

// Codes of the control registers. Each DMA channel's are four past the last's.
const (
	controlSource      = 0x00
	controlDestination = 0x10
	controlCount       = 0x20
	controlMode        = 0x22
	controlNesting     = 0x3C
)

func (c *CPU) control(code uint8, size Size) register {
	return part(&c.Control[code>>2&15], code, size)
}

// address decodes the addressing mode that an instruction's first byte opens.
func (c *CPU) address(first uint8) uint32 {
	if first < 0xC0 {
		if first&8 == 0 {
			return c.R[first&7]
		}
		c.cost++
		return c.R[first&7] + c.displacement8()
	}
	switch first & 7 {
	case 0:
		c.cost++
		return uint32(c.fetch8())
	case 1:
		c.cost += 2
		return c.fetch16()
	case 2:
		c.cost += 3
		return c.fetch24()
	case 3:
		return c.indexed(c.fetch8())
	}
	c.cost++
	code := c.fetch8()
	r, step := c.whole(code), uint32(1)<<(code&3)
	switch {
	case step == 8:
		c.refuse()
		return 0
	case first&7 == 4: // (-r)
		*r -= step
		return *r
	}
	*r += step // (r+)
	return *r - step
}

func (c *CPU) indexed(mode uint8) uint32 {
	if mode&3 == 0 {
		c.cost++
		return *c.whole(mode)
	}
	c.cost += 3
	switch {
	case mode&3 == 1:
		return *c.whole(mode) + c.displacement16()
	case mode == 0x03, mode == 0x07:
		base, size := *c.whole(c.fetch8()), Size(mode>>2)
		return base + uint32(size.signed(c.full(c.fetch8(), size).get()))
	case mode == 0x13: // LDAR
		offset := c.displacement16()
		return c.PC + offset
	}
	c.refuse()
	return 0
}
