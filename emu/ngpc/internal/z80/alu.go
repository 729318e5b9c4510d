package z80

import "math/bits"

// The flags. X and Y are undocumented, and mostly copy bits of the result.
const (
	fC = 1 << iota
	fN
	fP // parity or overflow
	fX
	fH
	fY
	fZ
	fS

	fXY = fX | fY
)

// signZero gives a result's S, Z, X and Y, and signZeroParity P as well.
var signZero, signZeroParity = func() (sz, szp [256]byte) {
	for v := range 256 {
		sz[v] = byte(v)&(fS|fXY) | flagIf(v == 0, fZ)
		szp[v] = sz[v] | flagIf(bits.OnesCount(uint(v))%2 == 0, fP)
	}
	return sz, szp
}()

func flagIf(condition bool, flag byte) byte {
	if condition {
		return flag
	}
	return 0
}

// condition tests NZ, Z, NC, C, PO, PE, P or M.
func (c *CPU) condition(n byte) bool {
	const flags = fZ | fC<<8 | fP<<16 | fS<<24
	return (c.r[rF]&byte(uint32(flags)>>(n&6*4)) != 0) == (n&1 != 0)
}

// arithmetic does ADD, ADC, SUB, SBC, AND, XOR, OR or CP.
func (c *CPU) arithmetic(n, v byte) {
	a, carry := c.r[rA], c.r[rF]&n&fC
	switch n & 7 {
	case 0, 1:
		wide := uint(a) + uint(v) + uint(carry)
		sum := byte(wide)
		c.r[rA], c.r[rF] = sum, signZero[sum]|(a^v^sum)&fH|(a^sum)&(v^sum)>>5&fP|byte(wide>>8)
	case 2, 3:
		c.r[rA] = c.subtract(a, v, carry)
	case 4:
		c.r[rA], c.r[rF] = a&v, signZeroParity[a&v]|fH
	case 5:
		c.r[rA], c.r[rF] = a^v, signZeroParity[a^v]
	case 6:
		c.r[rA], c.r[rF] = a|v, signZeroParity[a|v]
	case 7:
		c.subtract(a, v, 0)
		c.r[rF] = c.r[rF]&^fXY | v&fXY
	}
}

func (c *CPU) subtract(a, v, carry byte) byte {
	wide := uint(a) - uint(v) - uint(carry)
	diff := byte(wide)
	c.r[rF] = signZero[diff] | (a^v^diff)&fH | (a^v)&(a^diff)>>5&fP | fN | byte(wide>>8)&fC
	return diff
}

func (c *CPU) increment(v byte) byte {
	c.r[rF] = c.r[rF]&fC | signZero[v+1] | (v^(v+1))&fH | flagIf(v == 0x7F, fP)
	return v + 1
}

func (c *CPU) decrement(v byte) byte {
	c.r[rF] = c.r[rF]&fC | signZero[v-1] | (v^(v-1))&fH | flagIf(v == 0x80, fP) | fN
	return v - 1
}

// add16 sets every flag as ADC HL does.
func (c *CPU) add16(a, v uint16, carry byte) uint16 {
	wide := uint32(a) + uint32(v) + uint32(carry)
	sum := uint16(wide)
	c.wz = a + 1
	c.r[rF] = byte(sum>>8)&(fS|fXY) | flagIf(sum == 0, fZ) | byte((a^v^sum)>>8)&fH |
		byte((a^sum)&(v^sum)>>13)&fP | byte(wide>>16)
	return sum
}

// shift does RLC, RRC, RL, RR, SLA, SRA, SLL or SRL.
func (c *CPU) shift(n, v byte) byte {
	var in byte // the bit that enters
	switch n & 7 {
	case 0, 5:
		in = v >> 7
	case 1:
		in = v & 1
	case 2, 3:
		in = c.r[rF] & fC
	case 6:
		in = 1
	}
	result, carry := v<<1|in, v>>7
	if n&1 != 0 {
		result, carry = v>>1|in<<7, v&1
	}
	c.r[rF] = signZeroParity[result] | carry
	return result
}

func (c *CPU) decimalAdjust() {
	a, f := c.r[rA], c.r[rF]
	carry := f&fC != 0 || a > 0x99
	adjust := flagIf(f&fH != 0 || a&15 > 9, 0x06) | flagIf(carry, 0x60)
	if f&fN != 0 {
		adjust = -adjust
	}
	result := a + adjust
	c.r[rA], c.r[rF] = result, signZeroParity[result]|(a^result)&fH|f&fN|flagIf(carry, fC)
}
