package ngpc

// The timers' registers.
const (
	regRun       = 0x20
	regCompare0  = 0x22 // and 0x23
	regMode01    = 0x24
	regFlipFlops = 0x25
	regCompare2  = 0x26 // and 0x27
	regMode23    = 0x28
	regCompare4  = 0x30 // two 16-bit values; the next timer's are at 0x40
	regMode4     = 0x38
	lastTimerReg = 0x49

	runPrescaler = 0x80
	runTimer4    = 0x10

	// In regFlipFlops: TO3 follows timer 3 rather than timer 2, and toggles at all.
	flipOnTimer3 = 0x10
	flipEnabled  = 0x20
	// In a 16-bit timer's mode: the second match clears the counter.
	clearOnMatch = 0x04
)

// The modes of a pair of 8-bit timers.
const (
	modeSeparate = iota
	modeJoined
	modePulse
	modePWM
)

// The prescaler's taps, as powers of two of cycles, for each value of a timer's
// clock field. On a real console φT1 is 128 cycles. 0 selects another source.
var (
	evenTaps = [4]uint8{0, 7, 9, 11}
	oddTaps  = [4]uint8{0, 7, 11, 15}
)

const (
	prescalerPeriod = 1 << 15
	never           = 1 << 30
)

// timers is the counters of the four 8-bit timers and the two 16-bit ones. Their
// registers are in the I/O page.
type timers struct {
	prescaler int
	counts    [4]uint8
	wide      [2]uint16
	// output is the flip-flop TO3, whose rising edge interrupts the Z80.
	output bool
}

func (c *Console) timerMode(timer int) byte { return c.io[regMode01+timer/2*4] }

func (c *Console) timerCompare(timer int) byte { return c.io[regCompare0+timer/2*4+timer&1] }

// timerTap returns the tap that clocks a running timer, or 0. Timers 4 and 5 are
// the 16-bit ones.
func (c *Console) timerTap(timer int) uint8 {
	switch {
	case c.io[regRun]>>timer&1 == 0:
		return 0
	case timer >= 4:
		return evenTaps[c.io[regMode4+(timer-4)*0x10]&3]
	case timer&1 == 0:
		return evenTaps[c.timerMode(timer)&3]
	case c.timerMode(timer)>>6 == modeSeparate, c.timerMode(timer)>>6 == modePWM:
		return oddTaps[c.timerMode(timer)>>2&3]
	}
	return 0
}

func (c *Console) advanceTimers(cycles int) {
	if c.io[regRun]&runPrescaler == 0 {
		return
	}
	before := c.timers.prescaler
	after := before + cycles
	c.timers.prescaler = after % prescalerPeriod
	for timer := 0; c.io[regRun]&0x3F>>timer != 0; timer++ {
		if tap := c.timerTap(timer); tap != 0 {
			for range after>>tap - before>>tap {
				c.tick(timer)
			}
		}
	}
}

// timersDue returns how many cycles may pass before a timer can match.
func (c *Console) timersDue() int {
	due := never
	if c.io[regRun]&runPrescaler == 0 {
		return due
	}
	for timer := 0; c.io[regRun]&0x3F>>timer != 0; timer++ {
		if tap := c.timerTap(timer); tap != 0 {
			ticks := 1
			if timer < 4 && c.timerMode(timer)>>6 == modeSeparate {
				ticks += int(c.timerCompare(timer) - c.timers.counts[timer] - 1)
			}
			due = min(due, ticks<<tap-c.timers.prescaler&(1<<tap-1))
		}
	}
	return due
}

// horizontalBlank pulses TI0, timer 0's outside clock.
func (c *Console) horizontalBlank() {
	if c.io[regRun]&1 != 0 && c.timerMode(0)&3 == 0 {
		c.tick(0)
	}
}

func (c *Console) tick(timer int) {
	if timer >= 4 {
		c.tickWide(timer - 4)
		return
	}
	mode, count := c.timerMode(timer), &c.timers.counts[timer]
	*count++
	matches := *count == c.timerCompare(timer)
	switch {
	case mode>>6 == modeSeparate || timer&1 == 1:
		if !matches {
			return
		}
		*count = 0
		c.interrupts.request(vectorTimer0 + timer)
		if mode>>6 == modeSeparate && (c.io[regFlipFlops]&flipOnTimer3 != 0) == (timer&1 == 1) {
			c.toggle(timer)
		}
		if timer&1 == 0 && mode>>2&3 == 0 && c.io[regRun]>>(timer+1)&1 != 0 {
			c.tick(timer + 1)
		}
	case mode>>6 == modeJoined:
		high := &c.timers.counts[timer+1]
		if *count == 0 {
			*high++
		}
		if matches && *high == c.timerCompare(timer+1) {
			*count, *high = 0, 0
			c.edge(timer + 1)
		}
	case mode>>6 == modePulse:
		if matches {
			c.edge(timer)
		}
		if *count == c.timerCompare(timer+1) {
			*count = 0
			c.edge(timer + 1)
		}
	default: // PWM, with a period of 63, 127 or 255
		if matches {
			c.toggle(timer)
		}
		if *count == 0xFF>>(3-mode>>4&3) {
			*count = 0
			c.edge(timer)
		}
	}
}

func (c *Console) edge(timer int) {
	c.interrupts.request(vectorTimer0 + timer)
	c.toggle(timer)
}

// toggle flips a pair's output. The first pair's is wired to nothing.
func (c *Console) toggle(timer int) {
	if timer >= 2 && c.io[regFlipFlops]&flipEnabled != 0 {
		c.setTimerOutput(!c.timers.output)
	}
}

func (c *Console) setTimerOutput(high bool) {
	if high && !c.timers.output {
		c.sound.Tick(c.soundTime())
	}
	c.timers.output = high
}

func (c *Console) tickWide(n int) {
	count := &c.timers.wide[n]
	*count++
	for i := range 2 {
		at := regCompare4 + n*0x10 + i*2
		if *count == uint16(c.io[at])|uint16(c.io[at+1])<<8 {
			c.interrupts.request(vectorTimer4 + n*2 + i)
			if i == 1 && c.io[regMode4+n*0x10]&clearOnMatch != 0 {
				*count = 0
			}
		}
	}
}

func (c *Console) writeTimer(reg, v byte) {
	c.io[reg] = v
	switch reg {
	case regRun: // whatever is stopped is also cleared
		for timer := range c.timers.counts {
			if v>>timer&1 == 0 {
				c.timers.counts[timer] = 0
			}
		}
		for n := range c.timers.wide {
			if v&(runTimer4<<n) == 0 {
				c.timers.wide[n] = 0
			}
		}
		if v&runPrescaler == 0 {
			c.timers.prescaler = 0
		}
	case regFlipFlops: // the top bits invert, set, clear or keep TO3, and read as 1
		c.setTimerOutput([4]bool{!c.timers.output, true, false, c.timers.output}[v>>6])
		c.io[reg] |= 0xCC
	}
}
