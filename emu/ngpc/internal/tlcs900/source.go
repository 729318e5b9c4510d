package tlcs900

// source runs an instruction whose first byte gave a size and an address to read.
func (c *CPU) source(first uint8, size Size, address uint32) {
	op := c.fetch8()
	switch {
	case op&0xF8 == 0x20: // LD R,(mem)
		c.short(op, size).set(c.Read(address, size))
		c.cost += size.pick(4, 4, 6)
	case op >= 0x80 && op&8 == 0: // op R,(mem)
		r := c.short(op, size)
		r.set(c.combine(op>>4, size, r.get(), c.Read(address, size)))
		c.cost += size.pick(4, 4, 6)
	case op >= 0x80: // op (mem),R
		c.modify(op>>4, size, address, c.short(op, size).get())
	case size == Long:
		c.refuse()
	default:
		c.narrowSource(first, op, size, address)
	}
}

func (c *CPU) modify(op uint8, size Size, address, operand uint32) {
	result := c.combine(op, size, c.Read(address, size), operand)
	c.cost += size.pick(4, 4, 6)
	if op&7 != opCp {
		c.Write(address, size, result)
		c.cost += size.pick(2, 2, 4)
	}
}

// narrowSource runs the instructions that have no long form.
func (c *CPU) narrowSource(first, op uint8, size Size, address uint32) {
	switch op >> 3 {
	case 0x10 >> 3:
		c.block(first, op, size)
	case 0x30 >> 3: // EX (mem),R
		r, v := c.short(op, size), c.Read(address, size)
		c.Write(address, size, r.get())
		r.set(v)
		c.cost += 6
	case 0x38 >> 3: // op (mem),#
		c.modify(op, size, address, c.fetch(size))
		c.cost += int(size.Bytes())
	case 0x40 >> 3, 0x48 >> 3, 0x50 >> 3, 0x58 >> 3: // MUL, MULS, DIV, DIVS RR,(mem)
		c.product(op>>3, size, c.short(op, size), c.Read(address, size))
		c.cost += 2
	case 0x60 >> 3, 0x68 >> 3: // INC, DEC
		c.Write(address, size, c.step(op, size, c.Read(address, size)))
		c.cost += 6
	case 0x78 >> 3: // shift by one
		c.Write(address, size, c.shift(op, size, c.Read(address, size), 1))
		c.cost += 6
	default:
		switch {
		case op == 0x04: // PUSH (mem)
			c.Push(size, c.Read(address, size))
			c.cost += 6
		case op == 0x19: // LD (#16),(mem)
			c.Write(c.fetch16(), size, c.Read(address, size))
			c.cost += 8
		case op&^1 == 0x06 && size == Byte:
			c.rotateDigits(op, address)
		default:
			c.refuse()
		}
	}
}

// rotateDigits is RLD or RRD: A's low digit and a byte's two move round.
func (c *CPU) rotateDigits(op uint8, address uint32) {
	a, m := c.a().get(), c.Read(address, Byte)
	if op&1 == 0 {
		a, m = a&0xF0|m>>4, m<<4|a&0x0F
	} else {
		a, m = a&0xF0|m&0x0F, a<<4|m>>4
	}
	c.Write(address, Byte, m)
	c.a().set(c.logical(Byte, a, c.F&flagC))
	c.cost += 14
}

// Cycles for each element of a block. The manual gives 7 and 6, but games that
// copy a block every frame run at their real speed only at twice that.
const (
	copyCost   = 14
	searchCost = 12
)

const queueBytes = 4

// block is LDI, LDD, CPI, CPD or a repeating form of one. Interrupts come
// between repeats, so one that outlasts Run's limit is left to be fetched again.
func (c *CPU) block(first, op uint8, size Size) {
	from, to := &c.R[first&7], &c.R[(first-1)&7]
	step, repeats, searches := size.Bytes(), op&1 != 0, op&4 != 0
	if op&2 != 0 {
		step = -step
	}
	for {
		count := (c.R[XBC] - 1) & 0xFFFF
		c.bc().set(count)
		v := c.Read(*from, size)
		*from += step
		if searches {
			carry := c.F & flagC
			c.subtract(size, c.R[XWA]&size.mask(), v, 0)
			c.F = c.F&^flagC | carry
			c.Spend(searchCost)
		} else {
			c.Write(*to, size, v)
			*to += step
			c.F &^= flagH | flagN
			c.Spend(copyCost)
		}
		c.F = c.F&^flagV | flagIf(count != 0, flagV)
		if !repeats || count == 0 || searches && c.F&flagZ != 0 {
			c.cost++
			if repeats { // the prefetch queue has filled meanwhile
				c.cost -= queueBytes * c.wait
			}
			return
		}
		if c.Clock >= c.limit {
			c.PC, c.cost = c.start, 0
			return
		}
	}
}
