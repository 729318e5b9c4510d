package ngpc

import "math/bits"

// Interrupt vectors, by their place in the processor's table.
const (
	vectorReset   = 0
	vectorCall    = 1 // SWI 1
	vectorRestart = 2
	vectorSWI3    = 3
	vectorSWI7    = 7
	vectorAlarm   = 10 // INT0
	vectorVBlank  = 11 // INT4
	vectorZ80     = 12 // INT5
	vectorTimer0  = 16
	vectorTimer4  = 20 // INTTR4 to INTTR7
	vectorReceive = 24
	vectorSent    = 25
	vectorADC     = 28
	vectorDMA0    = 29
	vectorCount   = 33
)

// Each register from regLevels on serves two sources, a nibble each: a level,
// where 0 and 7 both disable it, and above that its request flag.
const (
	regLevels     = 0x70
	regDMAVectors = 0x7C

	requestFlag = 0x08
	// dmaLevel is the level at which micro DMA runs, whatever its source's.
	dmaLevel = 6
)

// levelSources lists the sources in the order of their nibbles.
var levelSources = [22]uint8{10, 28, 11, 12, 13, 14, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 29, 30, 31, 32}

type interrupts struct {
	requests uint64 // a bit for each vector
	levels   [vectorCount]uint8
	// starts holds the vector that starts each micro DMA channel, or 0.
	starts [4]uint8
}

func (i *interrupts) request(vector int) { i.requests |= 1 << vector }

func (i *interrupts) withdraw(vector int) { i.requests &^= 1 << vector }

func (i *interrupts) read(reg byte) (v byte) {
	for half, source := range levelSources[(reg-regLevels)*2:][:2] {
		v |= (i.levels[source] | byte(i.requests>>source&1)*requestFlag) << (half * 4)
	}
	return v
}

// write sets two levels. A flag written as 0 is cleared, and as 1 is left alone.
func (i *interrupts) write(reg, v byte) {
	for _, source := range levelSources[(reg-regLevels)*2:][:2] {
		i.levels[source] = v & 7
		if v&requestFlag == 0 {
			i.withdraw(int(source))
		}
		v >>= 4
	}
}

// serveInterrupts gives each request to the micro DMA channel that it starts, and
// the most urgent of the rest to the processor.
func (c *Console) serveInterrupts() {
	i := &c.interrupts
	if c.cpu.Mask > dmaLevel {
		return
	}
	for channel, start := range i.starts {
		if start != 0 && i.requests>>start&1 != 0 {
			i.withdraw(int(start))
			if c.cpu.Transfer(channel) {
				i.starts[channel] = 0
				i.request(vectorDMA0 + channel)
			}
		}
	}
	var vector int
	var level uint8
	for rest := i.requests; rest != 0; rest &= rest - 1 {
		if v := bits.TrailingZeros64(rest); i.levels[v] > level && i.levels[v] < 7 {
			vector, level = v, i.levels[v]
		}
	}
	if level != 0 && level >= c.cpu.Mask {
		i.withdraw(vector)
		c.cpu.Interrupt(vector, level)
	}
}
