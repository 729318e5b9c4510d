package tlcs900

// destination runs an instruction whose first byte gave only an address.
func (c *CPU) destination(address uint32) {
	op := c.fetch8()
	switch op >> 3 {
	case 0x20 >> 3, 0x30 >> 3: // LDA
		c.short(op, Size(op>>4-1)).set(address)
		c.cost += 4
	case 0x40 >> 3, 0x50 >> 3, 0x60 >> 3: // LD (mem),R
		size := Size(op >> 4 & 3)
		c.Write(address, size, c.short(op, size).get())
		c.cost += size.pick(4, 4, 6)
	case 0x80 >> 3, 0x88 >> 3, 0x90 >> 3, 0x98 >> 3, 0xA0 >> 3: // ANDCF, ORCF, XORCF, LDCF, STCF #3,(mem)
		c.carryBitAt(op>>3&7, address, uint32(op&7))
	case 0xA8 >> 3:
		c.bitAt(bitTestAndSet, address, op)
	case 0xB0 >> 3, 0xB8 >> 3, 0xC0 >> 3, 0xC8 >> 3: // RES, SET, CHG, BIT
		c.bitAt((op-0xB0)>>3, address, op)
	case 0xD0 >> 3, 0xD8 >> 3: // JP cc
		c.cost += 4
		if c.holds(op) {
			c.jump(address)
			c.cost += 3
		}
	case 0xE0 >> 3, 0xE8 >> 3: // CALL cc
		c.cost += 4
		if c.holds(op) {
			c.call(address)
			c.cost += 8
		}
	case 0xF0 >> 3, 0xF8 >> 3: // RET cc
		c.cost += 4
		if c.holds(op) {
			c.Return()
			c.cost += 8
		}
	default:
		c.store(op, address)
	}
}

func (c *CPU) store(op uint8, address uint32) {
	size := Size(op >> 1 & 1)
	switch op {
	case 0x00, 0x02: // LD (mem),#
		c.Write(address, size, c.fetch(size))
		c.cost += 5 + int(size)
	case 0x04, 0x06: // POP (mem)
		c.Write(address, size, c.pop(size))
		c.cost += 7
	case 0x14, 0x16: // LD (mem),(#16)
		c.Write(address, size, c.Read(c.fetch16(), size))
		c.cost += 8
	case 0x28, 0x29, 0x2A, 0x2B, 0x2C: // ANDCF, ORCF, XORCF, LDCF, STCF A,(mem)
		c.carryBitAt(op&7, address, c.R[XWA])
	default:
		c.refuse()
	}
}

func (c *CPU) carryBitAt(op uint8, address, bit uint32) {
	v := c.carryBit(op, Byte, c.Read(address, Byte), bit)
	c.cost += 6
	if op == carryStore {
		c.Write(address, Byte, v)
		c.cost++
	}
}

func (c *CPU) bitAt(op uint8, address uint32, bit uint8) {
	v := c.bit(op, c.Read(address, Byte), uint32(bit&7))
	c.cost += 6
	if op != bitTest {
		c.Write(address, Byte, v)
		c.cost++
	}
}
