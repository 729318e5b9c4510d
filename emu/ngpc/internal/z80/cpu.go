// Package z80 is a Zilog Z80: every instruction, documented or not, with its
// flags and its time in T-states, the three interrupt modes and the NMI.
//
// Time spent halted, or in a loop that changes nothing, is skipped exactly: the
// state afterwards is what running each instruction would have left.
package z80

// Bus is all that the CPU can reach beyond its RAM. Within one call of Run, what
// Read and In return may change only through Write and Out.
type Bus interface {
	Read(addr uint16) byte
	Write(addr uint16, v byte)
	In(port uint16) byte
	Out(port uint16, v byte)
}

// Indexes into registers.r. B to A are numbered as opcodes number them, with F
// in the place that stands for (HL).
const (
	rB = iota
	rC
	rD
	rE
	rH
	rL
	rF
	rA
	rIX // high byte, then low
	_
	rIY
	_
	registerCount
)

// registers is all that decides what the next instructions do, except memory
// and the refresh counter.
type registers struct {
	r      [16]byte // longer than registerCount, so that a mask bounds an index
	shadow [8]byte
	sp, pc uint16
	wz     uint16 // the internal address latch, which BIT n,(HL) leaks into the flags

	i, mode    byte
	iff1, iff2 bool
}

// CPU is a Z80. The zero value is one just reset.
type CPU struct {
	registers
	refresh, refreshBit7 byte // R counts in its low seven bits only

	// INT is the level of the maskable interrupt line. The data bus floats
	// when it is acknowledged, so modes 0 and 2 read 0xFF.
	INT bool
	// NMI requests one non-maskable interrupt, and is cleared when that is taken.
	NMI bool

	halted   bool
	afterEI  bool // INT waits for one more instruction
	inPrefix bool // between two prefixes, where even an NMI waits

	// These last for one call of Run.
	ram     []byte
	bus     Bus
	elapsed int
	idle    idleLoop
	looped  bool // the last instruction jumped backwards
}

// Run runs whole instructions until at least tstates have passed, and returns
// how many did. ram is the memory from address 0, and bus has the rest.
func (c *CPU) Run(ram []byte, bus Bus, tstates int) int {
	c.ram, c.bus, c.elapsed = ram, bus, 0
	c.idle.disturbed = true
	for c.elapsed < tstates {
		if c.INT || c.NMI || c.halted || c.afterEI || c.inPrefix {
			if t := c.interrupt(tstates - c.elapsed); t > 0 {
				c.elapsed += t
				continue
			}
		}
		c.elapsed += c.execute(c.opcode(), rH)
		if c.looped {
			c.looped = false
			c.skipIdleLoop(tstates)
		}
	}
	c.ram, c.bus = nil, nil
	return c.elapsed
}

// Elapsed tells a Bus how far into Run the current instruction started.
func (c *CPU) Elapsed() int { return c.elapsed }

// interrupt takes an interrupt, or sleeps out what is left of a Run while
// halted. It returns the T-states spent, or 0 to go on to an instruction.
func (c *CPU) interrupt(left int) int {
	afterEI, inPrefix := c.afterEI, c.inPrefix
	c.afterEI, c.inPrefix = false, false
	switch {
	case inPrefix:
		return 0
	case c.NMI:
		c.NMI, c.iff1 = false, false
		c.enter(0x66)
		return 11
	case c.INT && c.iff1 && !afterEI:
		c.iff1, c.iff2 = false, false
		c.enter(0x38)
		if c.mode < 2 {
			return 13
		}
		c.pc = c.read16(uint16(c.i)<<8 | 0xFF)
		c.wz = c.pc
		return 19
	case c.halted:
		nops := (left + 3) / 4
		c.refresh += byte(nops)
		return 4 * nops
	}
	return 0
}

func (c *CPU) enter(handler uint16) {
	c.halted, c.idle.disturbed = false, true
	c.refresh++
	c.call(handler)
}

func (c *CPU) read(addr uint16) byte {
	if int(addr) < len(c.ram) {
		return c.ram[addr]
	}
	return c.bus.Read(addr)
}

func (c *CPU) write(addr uint16, v byte) {
	if int(addr) >= len(c.ram) {
		c.idle.disturbed = true
		c.bus.Write(addr, v)
	} else if c.ram[addr] != v {
		c.idle.disturbed = true
		c.ram[addr] = v
	}
}

func (c *CPU) out(port uint16, v byte) {
	c.idle.disturbed = true
	c.bus.Out(port, v)
}

func (c *CPU) read16(addr uint16) uint16 {
	return uint16(c.read(addr)) | uint16(c.read(addr+1))<<8
}

func (c *CPU) write16(addr, v uint16) {
	c.write(addr, byte(v))
	c.write(addr+1, byte(v>>8))
}

func (c *CPU) opcode() byte {
	c.refresh++
	return c.fetch()
}

func (c *CPU) fetch() byte {
	c.pc++
	return c.read(c.pc - 1)
}

func (c *CPU) fetch16() uint16 {
	c.pc += 2
	return c.read16(c.pc - 2)
}

func (c *CPU) push(v uint16) {
	c.sp -= 2
	c.write(c.sp+1, byte(v>>8))
	c.write(c.sp, byte(v))
}

func (c *CPU) pop() uint16 {
	c.sp += 2
	return c.read16(c.sp - 2)
}

func (c *CPU) jump(to uint16) {
	c.looped = to < c.pc
	c.pc, c.wz = to, to
}

func (c *CPU) call(to uint16) {
	c.push(c.pc)
	c.pc, c.wz = to, to
}

func (c *CPU) ret() {
	c.pc = c.pop()
	c.wz = c.pc
}

// pair reads the register pair whose high byte is r[high].
func (c *CPU) pair(high byte) uint16 {
	return uint16(c.r[high&14])<<8 | uint16(c.r[high&14+1])
}

func (c *CPU) setPair(high byte, v uint16) {
	c.r[high&14], c.r[high&14+1] = byte(v>>8), byte(v)
}
