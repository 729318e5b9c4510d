package tlcs900

import "math/bits"

// The two-operand operations, as every family of instructions numbers them.
const (
	opAdd = iota
	opAdc
	opSub
	opSbc
	opAnd
	opXor
	opOr
	opCp
)

func flagIf(set bool, flag uint8) uint8 {
	if set {
		return flag
	}
	return 0
}

func signZero(size Size, v uint32) uint8 {
	return uint8(v>>((size.bits()-8)&31))&flagS | flagIf(v == 0, flagZ)
}

func parity(v uint32) uint8 { return flagIf(bits.OnesCount32(v)&1 == 0, flagV) }

// combine performs an operation and sets the flags. CP gives back a.
func (c *CPU) combine(op uint8, size Size, a, b uint32) uint32 {
	switch op & 7 {
	case opAdd:
		return c.add(size, a, b, 0)
	case opAdc:
		return c.add(size, a, b, c.F&flagC)
	case opSub:
		return c.subtract(size, a, b, 0)
	case opSbc:
		return c.subtract(size, a, b, c.F&flagC)
	case opAnd:
		return c.logical(size, a&b, flagH)
	case opXor:
		return c.logical(size, a^b, 0)
	case opOr:
		return c.logical(size, a|b, 0)
	}
	c.subtract(size, a, b, 0)
	return a
}

func (c *CPU) add(size Size, a, b uint32, carry uint8) uint32 {
	wide := uint64(a) + uint64(b) + uint64(carry)
	sum := uint32(wide) & size.mask()
	c.F = arithmeticFlags(size, wide, a^b, (a^sum)&(b^sum))
	return sum
}

func (c *CPU) subtract(size Size, a, b uint32, borrow uint8) uint32 {
	wide := uint64(a) - uint64(b) - uint64(borrow)
	difference := uint32(wide) & size.mask()
	c.F = arithmeticFlags(size, wide, a^b, (a^b)&(a^difference)) | flagN
	return difference
}

func arithmeticFlags(size Size, wide uint64, differing, overflow uint32) uint8 {
	top := (size.bits() - 8) & 31
	result := uint32(wide) & size.mask()
	return uint8(result>>top)&flagS | flagIf(result == 0, flagZ) | uint8(differing^result)&flagH |
		uint8(overflow>>top)>>5&flagV | uint8(wide>>top>>8)&flagC
}

// logical sets the flags of a logical operation or a shift. Parity is not
// computed over 32 bits.
func (c *CPU) logical(size Size, v uint32, flags uint8) uint32 {
	if size == Long {
		flags |= c.F & flagV
	} else {
		flags |= parity(v)
	}
	c.F = signZero(size, v) | flags
	return v
}

// step is INC or DEC with flags. The opcode's low bits are the amount.
func (c *CPU) step(op uint8, size Size, v uint32) uint32 {
	carry := c.F & flagC
	if op&8 == 0 {
		v = c.add(size, v, stepAmount(op), 0)
	} else {
		v = c.subtract(size, v, stepAmount(op), 0)
	}
	c.F = c.F&^flagC | carry
	return v
}

func stepAmount(op uint8) uint32 { return uint32((op-1)&7) + 1 }

// shift is RLC, RRC, RL, RR, SLA, SRA, SLL or SRL, by 1 to 16 bits.
func (c *CPU) shift(op uint8, size Size, v, count uint32) uint32 {
	top, carry := size.bits()-1, uint32(c.F&flagC)
	switch op & 7 {
	case 0:
		for range count {
			carry = v >> top & 1
			v = v<<1 | carry
		}
	case 1:
		for range count {
			carry = v & 1
			v = v>>1 | carry<<top
		}
	case 2:
		for range count {
			v, carry = v<<1|carry, v>>top&1
		}
	case 3:
		for range count {
			v, carry = v>>1|carry<<top, v&1
		}
	case 4, 6:
		v <<= count - 1
		v, carry = v<<1, v>>top&1
	case 5:
		s := size.signed(v) >> (count - 1)
		v, carry = uint32(s>>1), uint32(s&1)
	case 7:
		v >>= count - 1
		v, carry = v>>1, v&1
	}
	return c.logical(size, v&size.mask(), uint8(carry))
}

// productCosts are the cycles of MUL, MULS, DIV and DIVS on bytes and on words.
// A real console takes longer over these than the manual's 11/14 and 15/23.
var productCosts = [4][2]int{{15, 19}, {12, 16}, {24, 37}, {29, 42}}

// product is MUL, MULS, DIV or DIVS of the double-sized register that holds r.
func (c *CPU) product(op uint8, size Size, r register, operand uint32) {
	if size == Long {
		c.refuse()
		return
	}
	c.cost += productCosts[op&3][size&1]
	r = r.doubled(size)
	v := r.get()
	switch {
	case op&3 == 0:
		r.set(v & size.mask() * operand)
	case op&3 == 1:
		r.set(uint32(size.signed(v) * size.signed(operand)))
	case operand == 0:
		c.F |= flagV
		r.set(v<<size.bits() | ^v>>size.bits()&size.mask())
	case op&3 == 2:
		c.F = c.F&^flagV | flagIf(v/operand > size.mask(), flagV)
		r.set(v%operand<<size.bits() | v/operand&size.mask())
	default:
		dividend, divisor := int64((size + 1).signed(v)), int64(size.signed(operand))
		quotient := dividend / divisor
		c.F = c.F&^flagV | flagIf(quotient != int64(size.signed(uint32(quotient))), flagV)
		r.set(uint32(dividend%divisor)<<size.bits() | uint32(quotient)&size.mask())
	}
}

func (c *CPU) decimalAdjust(v uint32) uint32 {
	var correction uint32
	carry := c.F & flagC
	if c.F&flagH != 0 || v&0x0F > 9 {
		correction = 0x06
	}
	if carry != 0 || v > 0x99 {
		correction, carry = correction|0x60, flagC
	}
	if c.F&flagN != 0 {
		correction = -correction
	}
	result := (v + correction) & 0xFF
	return c.logical(Byte, result, c.F&flagN|uint8(v^result)&flagH|carry)
}

// The operations between one bit and the carry flag.
const (
	carryAnd = iota
	carryOr
	carryXor
	carryLoad
	carryStore
)

// carryBit is ANDCF, ORCF, XORCF, LDCF or STCF. Bits 8 to 15 of a byte do nothing.
func (c *CPU) carryBit(op uint8, size Size, v, bit uint32) uint32 {
	if bit &= 15; bit >= size.bits() {
		return v
	}
	b := uint8(v >> bit & 1)
	switch op {
	case carryAnd:
		c.F &= b | ^uint8(flagC)
	case carryOr:
		c.F |= b
	case carryXor:
		c.F ^= b
	case carryLoad:
		c.F = c.F&^flagC | b
	case carryStore:
		v = v&^(1<<bit) | uint32(c.F&flagC)<<bit
	}
	return v
}

// The operations on one bit.
const (
	bitReset = iota
	bitSet
	bitChange
	bitTest
	bitTestAndSet
)

// bit is RES, SET, CHG, BIT or TSET.
func (c *CPU) bit(op uint8, v, bit uint32) uint32 {
	mask := uint32(1) << (bit & 15)
	if op >= bitTest {
		c.F = c.F&^(flagZ|flagN) | flagH | flagIf(v&mask == 0, flagZ)
	}
	switch op {
	case bitReset:
		return v &^ mask
	case bitChange:
		return v ^ mask
	case bitTest:
		return v
	}
	return v | mask
}
