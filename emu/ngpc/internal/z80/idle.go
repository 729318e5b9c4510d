package z80

// idleLoop recognises a loop that waits for something outside the CPU. If a
// backward jump finds every register as an earlier one did, and nothing was
// changed in between, then the same lap repeats until Run ends.
type idleLoop struct {
	mark      registers
	elapsed   int
	refresh   byte
	disturbed bool // since the mark: by a write, an interrupt or a use of R
	misses    int
}

// maxMisses is how many backward jumps one lap may contain.
const maxMisses = 8

func (c *CPU) skipIdleLoop(end int) {
	l := &c.idle
	if !l.disturbed && l.misses < maxMisses {
		if l.mark != c.registers {
			l.misses++
			return
		}
		lap := c.elapsed - l.elapsed
		laps := max(end-c.elapsed, 0) / lap
		c.elapsed += laps * lap
		c.refresh += byte(laps) * (c.refresh - l.refresh)
	}
	*l = idleLoop{mark: c.registers, elapsed: c.elapsed, refresh: c.refresh}
}
