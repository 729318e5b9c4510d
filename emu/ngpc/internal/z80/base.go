package z80

// execute runs an instruction and returns its T-states, less those of an index
// prefix. hl is the pair that stands for HL: rH, or rIX or rIY after a prefix.
func (c *CPU) execute(op, hl byte) int {
	y := op >> 3 & 7 // most opcodes name a register, condition or operation here
	switch op {
	case 0x00: // NOP
		return 4
	case 0x08: // EX AF,AF'
		c.swapShadow(rF, rA)
		return 4
	case 0x10: // DJNZ
		c.r[rB]--
		return 1 + c.jumpRelative(c.r[rB] != 0)
	case 0x18: // JR
		return c.jumpRelative(true)
	case 0x20, 0x28, 0x30, 0x38: // JR cc
		return c.jumpRelative(c.condition(y & 3))
	case 0x01, 0x11, 0x21, 0x31: // LD rr,nn
		c.setWide(y, hl, c.fetch16())
		return 10
	case 0x09, 0x19, 0x29, 0x39: // ADD HL,rr
		kept := c.r[rF] & (fS | fZ | fP)
		c.setPair(hl, c.add16(c.pair(hl), c.wide(y, hl), 0))
		c.r[rF] = c.r[rF]&^(fS|fZ|fP) | kept
		return 11
	case 0x02, 0x12: // LD (BC),A and LD (DE),A
		c.storeA(c.pair(y))
		return 7
	case 0x0A, 0x1A: // LD A,(BC) and LD A,(DE)
		c.loadA(c.pair(y))
		return 7
	case 0x22: // LD (nn),HL
		c.write16(c.direct(), c.pair(hl))
		return 16
	case 0x2A: // LD HL,(nn)
		c.setPair(hl, c.read16(c.direct()))
		return 16
	case 0x32: // LD (nn),A
		c.storeA(c.fetch16())
		return 13
	case 0x3A: // LD A,(nn)
		c.loadA(c.fetch16())
		return 13
	case 0x03, 0x13, 0x23, 0x33: // INC rr
		c.setWide(y, hl, c.wide(y, hl)+1)
		return 6
	case 0x0B, 0x1B, 0x2B, 0x3B: // DEC rr
		c.setWide(y, hl, c.wide(y, hl)-1)
		return 6
	case 0x04, 0x0C, 0x14, 0x1C, 0x24, 0x2C, 0x3C: // INC r
		r := c.register(y, hl)
		*r = c.increment(*r)
		return 4
	case 0x05, 0x0D, 0x15, 0x1D, 0x25, 0x2D, 0x3D: // DEC r
		r := c.register(y, hl)
		*r = c.decrement(*r)
		return 4
	case 0x06, 0x0E, 0x16, 0x1E, 0x26, 0x2E, 0x3E: // LD r,n
		*c.register(y, hl) = c.fetch()
		return 7
	case 0x34: // INC (HL)
		addr, t := c.indirect(hl)
		c.write(addr, c.increment(c.read(addr)))
		return 11 + t
	case 0x35: // DEC (HL)
		addr, t := c.indirect(hl)
		c.write(addr, c.decrement(c.read(addr)))
		return 11 + t
	case 0x36: // LD (HL),n, which adds a displacement while it fetches n
		addr, t := c.indirect(hl)
		c.write(addr, c.fetch())
		return 10 + min(t, 5)
	case 0x07, 0x0F, 0x17, 0x1F: // RLCA, RRCA, RLA, RRA
		kept := c.r[rF] & (fS | fZ | fP)
		c.r[rA] = c.shift(y, c.r[rA])
		c.r[rF] = c.r[rF]&(fXY|fC) | kept
		return 4
	case 0x27: // DAA
		c.decimalAdjust()
		return 4
	case 0x2F: // CPL
		c.r[rA] ^= 0xFF
		c.r[rF] = c.r[rF]&^fXY | c.r[rA]&fXY | fH | fN
		return 4
	case 0x37: // SCF
		c.r[rF] = c.r[rF]&(fS|fZ|fP) | c.r[rA]&fXY | fC
		return 4
	case 0x3F: // CCF
		c.r[rF] = c.r[rF]&(fS|fZ|fP|fC) ^ fC | c.r[rA]&fXY | c.r[rF]&fC<<4
		return 4

	case 0x46, 0x4E, 0x56, 0x5E, 0x66, 0x6E, 0x7E: // LD r,(HL)
		addr, t := c.indirect(hl)
		c.r[y] = c.read(addr)
		return 7 + t
	case 0x70, 0x71, 0x72, 0x73, 0x74, 0x75, 0x77: // LD (HL),r
		addr, t := c.indirect(hl)
		c.write(addr, c.r[op&7])
		return 7 + t
	case 0x76: // HALT
		c.halted = true
		return 4
	case 0x86, 0x8E, 0x96, 0x9E, 0xA6, 0xAE, 0xB6, 0xBE: // ADD A,(HL) to CP (HL)
		addr, t := c.indirect(hl)
		c.arithmetic(y, c.read(addr))
		return 7 + t
	case 0xC6, 0xCE, 0xD6, 0xDE, 0xE6, 0xEE, 0xF6, 0xFE: // ADD A,n to CP n
		c.arithmetic(y, c.fetch())
		return 7

	case 0xC0, 0xC8, 0xD0, 0xD8, 0xE0, 0xE8, 0xF0, 0xF8: // RET cc
		if !c.condition(y) {
			return 5
		}
		c.ret()
		return 11
	case 0xC9: // RET
		c.ret()
		return 10
	case 0xC2, 0xCA, 0xD2, 0xDA, 0xE2, 0xEA, 0xF2, 0xFA, 0xC3: // JP cc and JP
		if c.wz = c.fetch16(); op == 0xC3 || c.condition(y) {
			c.jump(c.wz)
		}
		return 10
	case 0xC4, 0xCC, 0xD4, 0xDC, 0xE4, 0xEC, 0xF4, 0xFC, 0xCD: // CALL cc and CALL
		if c.wz = c.fetch16(); op == 0xCD || c.condition(y) {
			c.call(c.wz)
			return 17
		}
		return 10
	case 0xC7, 0xCF, 0xD7, 0xDF, 0xE7, 0xEF, 0xF7, 0xFF: // RST
		c.call(uint16(y) * 8)
		return 11
	case 0xE9: // JP (HL)
		c.pc = c.pair(hl)
		return 4
	case 0xC1, 0xD1, 0xE1: // POP rr
		c.setWide(y, hl, c.pop())
		return 10
	case 0xF1: // POP AF
		af := c.pop()
		c.r[rA], c.r[rF] = byte(af>>8), byte(af)
		return 10
	case 0xC5, 0xD5, 0xE5: // PUSH rr
		c.push(c.wide(y, hl))
		return 11
	case 0xF5: // PUSH AF
		c.push(uint16(c.r[rA])<<8 | uint16(c.r[rF]))
		return 11
	case 0xD9: // EXX
		c.swapShadow(rB, rL)
		return 4
	case 0xE3: // EX (SP),HL
		c.wz = c.pop()
		c.push(c.pair(hl))
		c.setPair(hl, c.wz)
		return 19
	case 0xEB: // EX DE,HL, which ignores a prefix
		c.r[rD], c.r[rE], c.r[rH], c.r[rL] = c.r[rH], c.r[rL], c.r[rD], c.r[rE]
		return 4
	case 0xF9: // LD SP,HL
		c.sp = c.pair(hl)
		return 6
	case 0xD3: // OUT (n),A
		high, n := uint16(c.r[rA])<<8, c.fetch()
		c.out(high|uint16(n), c.r[rA])
		c.wz = high | uint16(n+1)
		return 11
	case 0xDB: // IN A,(n)
		port := uint16(c.r[rA])<<8 | uint16(c.fetch())
		c.r[rA], c.wz = c.bus.In(port), port+1
		return 11
	case 0xF3: // DI
		c.iff1, c.iff2 = false, false
		return 4
	case 0xFB: // EI
		c.iff1, c.iff2, c.afterEI = true, true, true
		return 4

	case 0xCB:
		return c.executeBits(hl)
	case 0xED:
		return c.executeExtended(c.opcode())
	case 0xDD:
		return c.executeIndexed(rIX)
	case 0xFD:
		return c.executeIndexed(rIY)
	}

	// What is left of 0x40 to 0xBF: LD r,r' and then ADD A,r to CP r.
	if v := *c.register(op&7, hl); op < 0x80 {
		*c.register(y, hl) = v
	} else {
		c.arithmetic(y, v)
	}
	return 4
}

// register returns the register that an opcode numbers n, which is not 6.
func (c *CPU) register(n, hl byte) *byte {
	if n&6 == rH {
		n += hl - rH
	}
	return &c.r[n&15]
}

// wide reads BC, DE, HL or SP, by the top two bits of y.
func (c *CPU) wide(y, hl byte) uint16 {
	switch y & 6 {
	case rH:
		return c.pair(hl)
	case 6:
		return c.sp
	}
	return c.pair(y)
}

func (c *CPU) setWide(y, hl byte, v uint16) {
	switch y & 6 {
	case rH:
		c.setPair(hl, v)
	case 6:
		c.sp = v
	default:
		c.setPair(y, v)
	}
}

// indirect returns the address of (HL), (IX+d) or (IY+d), and the T-states that
// a displacement adds.
func (c *CPU) indirect(hl byte) (addr uint16, tstates int) {
	if hl == rH {
		return c.pair(rH), 0
	}
	c.wz = c.pair(hl) + uint16(int8(c.fetch()))
	return c.wz, 8
}

// direct returns the address of a 16-bit (nn).
func (c *CPU) direct() uint16 {
	addr := c.fetch16()
	c.wz = addr + 1
	return addr
}

func (c *CPU) loadA(addr uint16) { c.r[rA], c.wz = c.read(addr), addr+1 }

func (c *CPU) storeA(addr uint16) {
	c.write(addr, c.r[rA])
	c.wz = uint16(c.r[rA])<<8 | (addr+1)&0xFF
}

func (c *CPU) swapShadow(first, last int) {
	for n := first; n <= last; n++ {
		c.r[n], c.shadow[n] = c.shadow[n], c.r[n]
	}
}

func (c *CPU) jumpRelative(taken bool) int {
	offset := uint16(int8(c.fetch()))
	if !taken {
		return 7
	}
	c.jump(c.pc + offset)
	return 12
}
