package tlcs900

// execute runs the instruction that begins with first.
func (c *CPU) execute(first uint8) {
	size := Size(first >> 4 & 3)
	switch first >> 3 {
	case 0x00 >> 3, 0x08 >> 3, 0x10 >> 3, 0x18 >> 3:
		c.single(first)
	case 0x20 >> 3: // LD R,#
		c.short(first, Byte).set(c.take(1))
		c.cost += 2
	case 0x30 >> 3:
		c.short(first, Word).set(c.take(2))
		c.cost += 3
	case 0x40 >> 3:
		c.R[first&7] = c.take(4)
		c.cost += 5
	case 0x28 >> 3: // PUSH R
		c.Push(Word, c.R[first&7])
		c.cost += 3
	case 0x38 >> 3:
		c.Push(Long, c.R[first&7])
		c.cost += 5
	case 0x48 >> 3: // POP R
		c.short(first, Word).set(c.pop(Word))
		c.cost += 4
	case 0x58 >> 3:
		c.R[first&7] = c.pop(Long)
		c.cost += 6
	case 0x60 >> 3, 0x68 >> 3: // JR
		c.branch(first, c.displacement8())
	case 0x70 >> 3, 0x78 >> 3: // JRL
		c.branch(first, c.displacement16())
	case 0x80 >> 3, 0x88 >> 3, 0x90 >> 3, 0x98 >> 3, 0xA0 >> 3, 0xA8 >> 3:
		c.source(first, size, c.address(first))
	case 0xB0 >> 3, 0xB8 >> 3:
		c.destination(c.address(first))
	case 0xC8 >> 3, 0xD8 >> 3, 0xE8 >> 3:
		c.onRegister(size, c.short(first, size))
	case 0xC0 >> 3, 0xD0 >> 3, 0xE0 >> 3, 0xF0 >> 3:
		c.extended(first, size)
	case 0xF8 >> 3: // SWI
		c.enter(int(first & 7))
		c.nest(1)
		c.cost += 19
	default:
		c.refuse()
	}
}

// extended runs the instructions whose operand takes more bytes to name.
func (c *CPU) extended(first uint8, size Size) {
	switch {
	case first == 0xF7: // LDX has a spare byte after each of its own
		c.Write(c.take(2)>>8&0xFF, Byte, c.take(3)>>8)
		c.cost += 8
	case first&7 == 7:
		c.cost++
		c.onRegister(size, c.full(c.fetch8(), size))
	case first&7 == 6:
		c.refuse()
	default:
		address := c.address(first)
		switch {
		case c.undefined:
		case first >= 0xF0:
			c.destination(address)
		default:
			c.source(first, size, address)
		}
	}
}

func (c *CPU) branch(condition uint8, offset uint32) {
	c.cost += 2
	if c.holds(condition) {
		c.jump(c.PC + offset)
		c.cost += 3
	}
}

func (c *CPU) call(target uint32) {
	c.Push(Long, c.PC)
	c.jump(target)
}

// jump drops the prefetched bytes, which in slow memory takes a cycle more.
func (c *CPU) jump(target uint32) {
	c.PC = target & addressMask
	c.cost += min(c.wait, 1)
}

// singleCosts are the states of opcodes 0x00 to 0x1F.
var singleCosts = [32]uint8{
	2, 0, 3, 4, 0, 6, 3, 12, 5, 4, 6, 5, 2, 2, 9, 11,
	2, 2, 2, 2, 3, 4, 2, 2, 3, 4, 5, 6, 9, 10, 10, 0,
}

// single runs the instructions that are no family's.
func (c *CPU) single(op uint8) {
	c.cost += int(singleCosts[op&31])
	switch op {
	case 0x00: // NOP
	case 0x02: // PUSH SR
		c.Push(Word, c.status())
	case 0x03: // POP SR
		c.setStatus(c.pop(Word))
	case 0x05: // HALT
		c.Halted = true
		c.Yield()
	case 0x06: // EI, and DI as EI 7
		c.Mask = c.fetch8() & 7
		c.Yield()
	case 0x07: // RETI
		c.ReturnFromInterrupt()
	case 0x08, 0x0A: // LD (#8),#
		size := Size(op >> 1 & 1)
		c.Write(uint32(c.fetch8()), size, c.fetch(size))
	case 0x09, 0x0B: // PUSH #
		size := Size(op >> 1 & 1)
		c.Push(size, c.fetch(size))
	case 0x0C: // INCF
		c.SelectBank(c.Bank + 1)
	case 0x0D: // DECF
		c.SelectBank(c.Bank - 1)
	case 0x0E: // RET
		c.Return()
	case 0x0F: // RETD
		offset := c.displacement16()
		c.Return()
		c.R[XSP] += offset
	case 0x10: // RCF
		c.F &^= flagH | flagN | flagC
	case 0x11: // SCF
		c.F = c.F&^(flagH|flagN) | flagC
	case 0x12: // CCF
		c.F = c.F&^flagN ^ flagC
	case 0x13: // ZCF
		c.F = c.F&^(flagN|flagC) | flagIf(c.F&flagZ == 0, flagC)
	case 0x14: // PUSH A
		c.Push(Byte, c.R[XWA])
	case 0x15: // POP A
		c.a().set(c.pop(Byte))
	case 0x16: // EX F,F'
		c.F, c.Alternate = c.Alternate, c.F
	case 0x17: // LDF
		c.SelectBank(c.fetch8())
	case 0x18: // PUSH F
		c.Push(Byte, uint32(c.F))
	case 0x19: // POP F
		c.F = uint8(c.pop(Byte))
	case 0x1A: // JP
		c.jump(c.fetch16())
	case 0x1B:
		c.jump(c.fetch24())
	case 0x1C: // CALL
		c.call(c.fetch16())
	case 0x1D:
		c.call(c.fetch24())
	case 0x1E: // CALR
		offset := c.displacement16()
		c.call(c.PC + offset)
	default:
		c.refuse()
	}
}
