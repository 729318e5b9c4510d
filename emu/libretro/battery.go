package libretro

import (
	"math/bits"
	"unsafe"
)

// battery is the core's battery memory. The size that a core reports changes as it
// runs: mGBA says 128 kB until it knows the chip, and then 512 bytes of an 8 kB EEPROM
// until the game reaches further. So the memory is as large as was ever reported.
type battery struct {
	address, size uintptr
	blank         byte // what the memory held before a save was loaded
	loaded        int  // the length of that save
}

// batteryMemory returns all of the memory, and how much of it the core reports now.
func (c *core) batteryMemory() (all []byte, reported int) {
	b, size := &c.battery, c.call(c.api.memorySize, memoryBattery)
	if size == 0 && b.size == 0 {
		return nil, 0
	}
	if address := c.call(c.api.memoryData, memoryBattery); address != b.address {
		b.address, b.size = address, 0
	}
	if b.address == 0 {
		return nil, 0
	}
	b.size = max(b.size, size)
	if c.quirks.trimsBattery {
		size = b.size
	}
	return unsafe.Slice(at[byte](b.address), b.size), int(size)
}

// loadBattery takes a save of any size, as emulators pad them differently.
func (c *core) loadBattery(save []byte) {
	all, _ := c.batteryMemory()
	if len(all) > 0 {
		c.battery.blank = all[len(all)-1]
	}
	c.battery.loaded = copy(all, save)
	if rest, clock := save[c.battery.loaded:], c.memory(memoryClock); len(rest) == len(clock) {
		copy(clock, rest)
	}
}

// appendSave appends the save file. It is no shorter than the one that was loaded, and
// has every byte that is not blank, such as those that came in another machine's state.
func (c *core) appendSave(buf []byte) []byte {
	all, reported := c.batteryMemory()
	size, used := max(reported, c.battery.loaded), len(all)
	for used > size && all[used-1] == c.battery.blank {
		used--
	}
	if used > size {
		size = 1 << bits.Len(uint(used-1)) // a chip's size is a power of two
	}
	return append(append(buf, all[:min(size, len(all))]...), c.memory(memoryClock)...)
}

func (c *core) batterySum() uint64 {
	all, _ := c.batteryMemory()
	c.digest.Reset()
	_, _ = c.digest.Write(all) // a hash never fails
	_, _ = c.digest.Write(c.memory(memoryClock))
	return c.digest.Sum64()
}
