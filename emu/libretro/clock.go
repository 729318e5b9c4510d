package libretro

import (
	"math"
	"time"
)

// Cores call the C library for a cartridge's clock and for noise, and libretro has no
// way to supply either. So that every player's console gets the same, the core's table
// of imports is rewritten to point at callbacks that follow the console's state.

// imports names the function whose address is kept at each of these addresses.
type imports = map[uintptr]string

// divertClock makes the core read the console's clock and random numbers. run is the
// address of its retro_run. Clocks that count less than seconds, such as clock_gettime,
// stay the machine's: threads time their waits by them.
func divertClock(path string, run uintptr) error {
	replacements := map[string]uintptr{
		"time": stubs.time, "_time64": stubs.time,
		"GetSystemTime": stubs.date, "GetLocalTime": stubs.date,
		"rand": stubs.rand, "random": stubs.rand,
		"srand": stubs.srand, "srandom": stubs.srand,
	}
	bridge.random.seed(1) // as C starts
	slots, err := importsOf(path, run)
	if err != nil {
		return err
	}
	for slot, name := range slots {
		if replacements[name] == 0 {
			continue
		}
		if err := makeWritable(slot); err != nil {
			return err
		}
		*at[uintptr](slot) = replacements[name]
	}
	return nil
}

// systemTime is Windows' SYSTEMTIME.
type systemTime struct{ year, month, weekday, day, hour, minute, second, _ uint16 }

func (c *core) setClock(switchedOn int64, frames uint64) {
	c.switchedOn, c.frames = switchedOn, frames
	bridge.now = switchedOn
	if frames > 0 {
		bridge.now += int64(float64(frames) / c.info.FrameRate)
	}
	now := time.Unix(bridge.now, 0).UTC()
	year, month, day := now.Date()
	hour, minute, second := now.Clock()
	bridge.date = systemTime{
		year: uint16(year), month: uint16(month), weekday: uint16(now.Weekday()), day: uint16(day),
		hour: uint16(hour), minute: uint16(minute), second: uint16(second),
	}
}

// seedRandom makes C's rand() follow the console's clock, and so its state.
// Genesis Plus GX draws from it the moment at which a reset strikes.
func (c *core) seedRandom() {
	const scatter = 0x9E3779B97F4A7C15 // recordings depend on it
	bridge.random.seed(uint32((c.frames + 1 + c.net.noise) * scatter >> 32))
}

// generator gives the numbers of the GNU C library's rand() on every system. Each is the
// sum of two earlier ones, less its lowest bit. The rand callback draws them, and on Windows
// keeps only the low 15 bits, since a core there was compiled to expect no more.
type generator struct {
	ring [ringMask + 1]uint32
	next uint32 // the place of the next number, once masked
}

const (
	shortLag, longLag = 3, 31
	ringMask          = 31

	// commandSeed is how the srand callback passes its seed to Go, through the environment
	// callback. It is far from all of libretro's commands.
	commandSeed = 0x7FFF0000
)

func (g *generator) seed(seed uint32) {
	const multiplier, modulus, discarded = 16807, math.MaxInt32, 310
	word := int64(int32(max(seed, 1)))
	for i := range uint32(longLag + shortLag + discarded) {
		switch {
		case i < longLag:
			g.ring[i] = uint32(word)
			word = (word*multiplier%modulus + modulus) % modulus
		case i < longLag+shortLag:
			g.ring[i&ringMask] = g.ring[i-longLag]
		default:
			g.ring[i&ringMask] = g.ring[(i-longLag)&ringMask] + g.ring[(i-shortLag)&ringMask]
		}
		g.next = i + 1
	}
}
