package z80

// executeIndexed runs what follows 0xDD or 0xFD. In a row of those each but the
// last is a step of its own, so that a memory full of them cannot hang Run.
func (c *CPU) executeIndexed(hl byte) int {
	if next := c.read(c.pc); next == 0xDD || next == 0xFD {
		c.inPrefix = true
		return 4
	}
	return 4 + c.execute(c.opcode(), hl)
}

// executeBits runs what follows 0xCB: shifts, BIT, RES and SET.
func (c *CPU) executeBits(hl byte) int {
	// An indexed one has its displacement first, and no second refresh.
	addr, displaced := c.indirect(hl)
	op := c.fetch()
	if displaced == 0 {
		c.refresh++
	}
	y, z := op>>3&7, op&7
	inMemory := z == 6 || displaced > 0
	v, leaked, t := c.r[z], c.r[z], 8
	if inMemory {
		v, leaked, t = c.read(addr), byte(c.wz>>8), 12+displaced/2
	}
	switch op >> 6 {
	case 0:
		v = c.shift(y, v)
	case 1:
		c.r[rF] = c.r[rF]&fC | fH | signZeroParity[v&(1<<y)]&^fXY | leaked&fXY
		return t
	case 2:
		v &^= 1 << y
	case 3:
		v |= 1 << y
	}
	if z != 6 {
		c.r[z] = v
	}
	if inMemory {
		c.write(addr, v)
		t += 3
	}
	return t
}

// executeExtended runs what follows 0xED. Its gaps do nothing.
func (c *CPU) executeExtended(op byte) int {
	if op&0xE4 == 0xA0 {
		return c.executeBlock(op)
	}
	if op>>6 != 1 {
		return 8
	}
	y := op >> 3 & 7
	switch op & 7 {
	case 0: // IN r,(C); in the place of (HL) it only sets the flags
		v := c.bus.In(c.pair(rB))
		f := c.r[rF]&fC | signZeroParity[v]
		c.wz = c.pair(rB) + 1
		c.r[y] = v
		c.r[rF] = f
		return 12
	case 1: // OUT (C),r; in the place of (HL) it sends 0
		c.out(c.pair(rB), flagIf(y != 6, c.r[y]))
		c.wz = c.pair(rB) + 1
		return 12
	case 2:
		hl, v, carry := c.pair(rH), c.wide(y, rH), c.r[rF]&fC
		if y&1 != 0 { // ADC HL,rr
			c.setPair(rH, c.add16(hl, v, carry))
		} else { // SBC HL,rr adds the complement, so carries are inverted borrows
			c.setPair(rH, c.add16(hl, ^v, carry^1))
			c.r[rF] ^= fC | fH | fN
		}
		return 15
	case 3:
		if y&1 != 0 { // LD rr,(nn)
			c.setWide(y, rH, c.read16(c.direct()))
		} else { // LD (nn),rr
			c.write16(c.direct(), c.wide(y, rH))
		}
		return 20
	case 4: // NEG
		c.r[rA] = c.subtract(0, c.r[rA], 0)
		return 8
	case 5: // RETN and RETI
		c.iff1 = c.iff2
		c.ret()
		return 14
	case 6: // IM
		c.mode = max(y&3, 1) - 1
		return 8
	}
	return c.executeSpecial(y)
}

// executeSpecial runs the moves of I and R, and the digit rotations.
func (c *CPU) executeSpecial(y byte) int {
	a := c.r[rA]
	switch y {
	case 0: // LD I,A
		c.i = a
	case 1: // LD R,A
		c.refresh, c.refreshBit7, c.idle.disturbed = a, a&0x80, true
	case 2, 3: // LD A,I and LD A,R
		if a = c.i; y == 3 {
			a, c.idle.disturbed = c.refreshRegister(), true
		}
		c.r[rA], c.r[rF] = a, c.r[rF]&fC|signZero[a]|flagIf(c.iff2, fP)
	case 4, 5: // RRD and RLD
		addr := c.pair(rH)
		v := c.read(addr)
		if y == 4 {
			a, v = a&0xF0|v&15, a<<4|v>>4
		} else {
			a, v = a&0xF0|v>>4, v<<4|a&15
		}
		c.write(addr, v)
		c.r[rA], c.r[rF], c.wz = a, c.r[rF]&fC|signZeroParity[a], addr+1
		return 18
	default:
		return 8
	}
	return 9
}

func (c *CPU) refreshRegister() byte { return c.refresh&0x7F | c.refreshBit7 }

// executeBlock runs one round of LDI, CPI, INI or OUTI. Bit 3 of op makes it go
// downwards, and bit 4 repeat.
func (c *CPU) executeBlock(op byte) int {
	step := uint16(1)
	if op&0x08 != 0 {
		step = 0xFFFF
	}
	hl := c.pair(rH)
	c.setPair(rH, hl+step)
	var again bool
	switch op & 3 {
	case 0:
		v := c.read(hl)
		c.write(c.pair(rD), v)
		c.setPair(rD, c.pair(rD)+step)
		again = c.countDown(c.r[rF]&(fS|fZ|fC), v+c.r[rA])
	case 1:
		carry := c.r[rF] & fC
		diff := c.subtract(c.r[rA], c.read(hl), 0)
		again = c.countDown(c.r[rF]&(fS|fZ|fH|fN)|carry, diff-c.r[rF]&fH>>4) && diff != 0
		c.wz += step
	case 2:
		v := c.bus.In(c.pair(rB))
		c.write(hl, v)
		c.wz = c.pair(rB) + step
		c.r[rB]--
		again = c.transferFlags(v, c.r[rC]+byte(step))
	case 3:
		v := c.read(hl)
		c.r[rB]--
		c.out(c.pair(rB), v)
		c.wz = c.pair(rB) + step
		again = c.transferFlags(v, c.r[rL])
	}
	if op&0x10 == 0 || !again {
		return 16
	}
	c.pc -= 2
	c.wz = c.pc + 1
	return 21
}

// countDown ends a round of LDI or CPI, and reports whether BC has more.
func (c *CPU) countDown(flags, leaked byte) bool {
	left := c.pair(rB) - 1
	c.setPair(rB, left)
	c.r[rF] = flags | flagIf(left != 0, fP) | leaked&fX | leaked<<4&fY
	return left != 0
}

// transferFlags ends a round of INI or OUTI, and reports whether B has more.
func (c *CPU) transferFlags(v, addend byte) bool {
	b, sum := c.r[rB], v+addend
	c.r[rF] = signZero[b] | v>>6&fN | flagIf(sum < v, fH|fC) | signZeroParity[sum&7^b]&fP
	return b != 0
}
