package tlcs900

import "math/bits"

// onRegister runs an instruction whose first byte named the register r.
func (c *CPU) onRegister(size Size, r register) {
	op := c.fetch8()
	switch op >> 3 {
	case 0x40 >> 3, 0x48 >> 3, 0x50 >> 3, 0x58 >> 3: // MUL, MULS, DIV, DIVS RR,r
		c.product(op>>3, size, c.short(op, size), r.get())
		return
	case 0x60 >> 3, 0x68 >> 3: // INC, DEC: words and longs leave the flags alone
		switch {
		case size == Byte:
			r.set(c.step(op, size, r.get()))
		case op&8 == 0:
			r.set(r.get() + stepAmount(op))
		default:
			r.set(r.get() - stepAmount(op))
		}
	case 0x70 >> 3, 0x78 >> 3: // SCC
		r.set(uint32(flagIf(c.holds(op), 1)))
	case 0x80 >> 3, 0x90 >> 3, 0xA0 >> 3, 0xB0 >> 3, 0xC0 >> 3, 0xD0 >> 3, 0xE0 >> 3, 0xF0 >> 3: // op R,r
		other := c.short(op, size)
		other.set(c.combine(op>>4, size, other.get(), r.get()))
	case 0x88 >> 3: // LD R,r
		c.short(op, size).set(r.get())
	case 0x98 >> 3: // LD r,R
		r.set(c.short(op, size).get())
	case 0xA8 >> 3: // LD r,#3
		r.set(uint32(op & 7))
	case 0xB8 >> 3: // EX R,r
		other, v := c.short(op, size), r.get()
		r.set(other.get())
		other.set(v)
		c.cost++
	case 0xC8 >> 3: // op r,#
		r.set(c.combine(op, size, r.get(), c.fetch(size)))
		c.cost += int(size.Bytes())
	case 0xD8 >> 3: // CP r,#3
		c.subtract(size, r.get(), uint32(op&7), 0)
	case 0xE8 >> 3: // shift #4,r
		c.shiftRegister(op, size, r, c.take(1))
	case 0xF8 >> 3: // shift A,r
		c.shiftRegister(op, size, r, c.R[XWA])
	default:
		c.onRegisterAlone(op, size, r)
		return
	}
	c.cost += 2
}

func (c *CPU) shiftRegister(op uint8, size Size, r register, count uint32) {
	count = (count-1)&15 + 1
	r.set(c.shift(op, size, r.get(), count))
	c.cost += 1 + int(count/4)
}

// registerCosts are the states of the second bytes below 0x40, for a byte, a word
// and a long. Zero marks a form that does not exist. Products add their own.
var registerCosts = [0x40][4]uint8{
	0x03: {3, 4, 6}, 0x04: {4, 4, 6}, 0x05: {5, 5, 7}, 0x06: {2, 2, 2}, 0x07: {2, 2, 2},
	0x08: {1, 1}, 0x09: {1, 1}, 0x0A: {1, 1}, 0x0B: {1, 1},
	0x0C: {Long: 8}, 0x0D: {Long: 7}, 0x0E: {Word: 3}, 0x0F: {Word: 3},
	0x10: {4}, 0x12: {0, 3, 3}, 0x13: {0, 3, 3}, 0x14: {0, 4, 4}, 0x16: {Word: 3},
	0x19: {Long: 19, Word: 19}, 0x1C: {4, 4},
	0x20: {3, 3}, 0x21: {3, 3}, 0x22: {3, 3}, 0x23: {3, 3}, 0x24: {3, 3},
	0x28: {3, 3}, 0x29: {3, 3}, 0x2A: {3, 3}, 0x2B: {3, 3}, 0x2C: {3, 3},
	0x2E: {3, 3, 3}, 0x2F: {3, 3, 3},
	0x30: {3, 3}, 0x31: {3, 3}, 0x32: {3, 3}, 0x33: {3, 3}, 0x34: {4, 4},
	0x38: {Word: 5}, 0x39: {Word: 5}, 0x3A: {Word: 5}, 0x3C: {Word: 4}, 0x3D: {Word: 4}, 0x3E: {Word: 4},
}

// onRegisterAlone runs the instructions whose second byte names no other register.
func (c *CPU) onRegisterAlone(op uint8, size Size, r register) {
	cost := registerCosts[op&0x3F][size&3]
	if cost == 0 {
		c.refuse()
		return
	}
	c.cost += int(cost)
	v := r.get()
	switch op {
	case 0x03: // LD r,#
		r.set(c.fetch(size))
	case 0x04: // PUSH
		c.Push(size, v)
	case 0x05: // POP
		r.set(c.pop(size))
	case 0x06: // CPL
		r.set(^v)
		c.F |= flagH | flagN
	case 0x07: // NEG
		r.set(c.subtract(size, 0, v, 0))
	case 0x08, 0x09, 0x0A, 0x0B: // MUL, MULS, DIV, DIVS rr,#
		c.product(op, size, r, c.fetch(size))
	case 0x0C: // LINK
		c.Push(Long, v)
		r.set(c.R[XSP])
		c.R[XSP] += c.displacement16()
	case 0x0D: // UNLK
		c.R[XSP] = v
		r.set(c.pop(Long))
	case 0x0E: // BS1F
		c.found(v, bits.TrailingZeros32(v))
	case 0x0F: // BS1B
		c.found(v, bits.Len32(v)-1)
	case 0x10: // DAA
		r.set(c.decimalAdjust(v))
	case 0x12: // EXTZ
		r.set(v & (size - 1).mask())
	case 0x13: // EXTS
		r.set(uint32((size - 1).signed(v)))
	case 0x14: // PAA
		r.set(v + v&1)
	case 0x16: // MIRR
		r.set(uint32(bits.Reverse16(uint16(v))))
	case 0x19: // MULA
		c.multiplyAdd(r.doubled(Word))
	case 0x1C: // DJNZ
		offset := c.displacement8()
		r.set(v - 1)
		if v != 1 {
			c.jump(c.PC + offset)
			c.cost += 2
		}
	case 0x20, 0x21, 0x22, 0x23, 0x24: // ANDCF, ORCF, XORCF, LDCF, STCF #4,r
		r.set(c.carryBit(op&7, size, v, c.take(1)))
	case 0x28, 0x29, 0x2A, 0x2B, 0x2C: // the same with A
		r.set(c.carryBit(op&7, size, v, c.R[XWA]))
	case 0x2E: // LDC cr,r
		c.control(c.fetch8(), size).set(v)
	case 0x2F: // LDC r,cr
		r.set(c.control(c.fetch8(), size).get())
	case 0x30, 0x31, 0x32, 0x33, 0x34: // RES, SET, CHG, BIT, TSET
		r.set(c.bit(op&7, v, c.take(1)))
	default: // MINC and MDEC
		r.set(modulo(op, v, c.fetch16()))
	}
}

// found ends a search of v for a set bit.
func (c *CPU) found(v uint32, bit int) {
	c.F = c.F&^flagV | flagIf(v == 0, flagV)
	if v != 0 {
		c.a().set(uint32(bit))
	}
}

func (c *CPU) multiplyAdd(r register) {
	product := Word.signed(c.Read(c.R[XDE], Word)) * Word.signed(c.Read(c.R[XHL], Word))
	const changed = flagS | flagZ | flagV
	before := c.F
	r.set(c.add(Long, r.get(), uint32(product), 0))
	c.F = before&^changed | c.F&changed
	c.R[XHL] -= 2
}

// modulo steps v around a ring. The instruction holds the ring's size less one step.
func modulo(op uint8, v, last uint32) uint32 {
	step := uint32(1) << (op & 3)
	at, up := v%(last+step), op&4 == 0
	switch {
	case up && at == last:
		return v - last
	case up:
		return v + step
	case at == 0:
		return v + last
	}
	return v - step
}
