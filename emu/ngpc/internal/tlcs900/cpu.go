// Package tlcs900 is the Toshiba TLCS-900/H processor.
//
// An instruction costs the states that Toshiba's manual lists, plus the wait of
// the memory that each of its bytes came from. Where a cartridge measured on a
// real console disagrees with the manual, the measurement wins.
//
// The interrupt controller is outside. Run returns whenever the interrupt mask
// may have dropped, so that the caller can offer what was waiting.
package tlcs900

// The 32-bit registers, as indexes of Registers.R.
const (
	XWA = iota
	XBC
	XDE
	XHL
	XIX
	XIY
	XIZ
	XSP
)

// The flags in F.
const (
	flagC = 0x01
	flagN = 0x02
	flagV = 0x04 // overflow, or even parity
	flagH = 0x10
	flagZ = 0x40
	flagS = 0x80
)

// VectorTable is the address of the four-byte interrupt vectors.
const VectorTable = 0xFFFF00

// Registers is the processor's whole state.
type Registers struct {
	// R holds the current bank and the four registers that all banks share.
	R [8]uint32
	// Banks holds the other banks. The current one's row is stale.
	Banks [4][4]uint32
	PC    uint32
	// F is the flags, and Alternate is F'.
	F, Alternate uint8
	// Bank is the current bank, 0 to 3. Interrupts below level Mask wait.
	Bank, Mask uint8
	// Control holds the micro DMA registers and the interrupt nesting count.
	Control [16]uint32
	Halted  bool
	// Gear divides the processor's clock by 1<<Gear.
	Gear uint8
	// Clock counts cycles of the undivided clock.
	Clock int64
}

// CPU is a processor and its view of memory.
type CPU struct {
	Registers
	// Bus serves the addresses that Map has not.
	Bus Bus

	limit     int64  // Run returns once Clock reaches this
	start     uint32 // address of the instruction under way
	queue     uint64 // its bytes that are still to be decoded
	wait      int    // cycles to fetch each of them
	cost      int    // its cycles so far
	undefined bool
	absent    uint32 // stands for the register codes that name nothing
	pages     [1 << 24 / PageSize]page
}

// Run executes instructions until Clock reaches limit, the processor halts, the
// interrupt mask changes or the Bus calls Yield. It reports false if it met an
// undefined instruction, and leaves PC at that.
func (c *CPU) Run(limit int64) bool {
	c.limit = limit
	for c.Clock < c.limit {
		c.prefetch()
		c.execute(c.fetch8())
		c.Clock += int64(c.cost) << (c.Gear & 7)
	}
	if c.undefined {
		c.PC, c.undefined = c.start, false
		return false
	}
	return true
}

// Yield makes Run return after the instruction under way.
func (c *CPU) Yield() { c.limit = 0 }

// Spend lets cycles of the processor's own clock pass.
func (c *CPU) Spend(cycles int) { c.Clock += int64(cycles) << (c.Gear & 7) }

func (c *CPU) refuse() {
	c.undefined = true
	c.Yield()
}

// Interrupt enters the handler of a vector, masking levels up to the given one.
func (c *CPU) Interrupt(vector int, level uint8) {
	c.enter(vector)
	c.Mask, c.Halted = min(level+1, 7), false
	c.nest(1)
	c.Spend(18)
}

func (c *CPU) enter(vector int) {
	c.Push(Long, c.PC)
	c.Push(Word, c.status())
	c.PC = c.Read(VectorTable+uint32(vector)*4, Long) & addressMask
}

// Return does what RET does.
func (c *CPU) Return() { c.jump(c.pop(Long)) }

// ReturnFromInterrupt does what RETI does.
func (c *CPU) ReturnFromInterrupt() {
	c.setStatus(c.pop(Word))
	c.Return()
	c.nest(-1)
}

func (c *CPU) nest(by int) {
	count := c.control(controlNesting, Word)
	count.set(count.get() + uint32(by))
}

// status is SR. The 900/H is always in system mode and maximum mode.
func (c *CPU) status() uint32 {
	return 0x8800 | uint32(c.Mask)<<12 | uint32(c.Bank)<<8 | uint32(c.F)
}

func (c *CPU) setStatus(sr uint32) {
	c.F, c.Mask = uint8(sr), uint8(sr>>12&7)
	c.SelectBank(uint8(sr >> 8))
	c.Yield()
}

// SelectBank does what LDF does.
func (c *CPU) SelectBank(bank uint8) {
	c.Banks[c.Bank&3] = [4]uint32(c.R[:4])
	c.Bank = bank & 3
	*(*[4]uint32)(c.R[:4]) = c.Banks[c.Bank&3]
}

// holds reports whether a condition code is true. Codes 8 to 15 negate 0 to 7.
func (c *CPU) holds(code uint8) bool { return conditions[c.F]>>(code&15)&1 != 0 }

var conditions = func() (table [256]uint16) {
	for f := range table {
		s, z, v, c := f&flagS != 0, f&flagZ != 0, f&flagV != 0, f&flagC != 0
		for code, holds := range [8]bool{false, s != v, s != v || z, c || z, v, s, z, c} {
			if !holds {
				code += 8
			}
			table[f] |= 1 << code
		}
	}
	return table
}()
