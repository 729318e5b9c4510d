package libretro

import (
	"math/bits"
	"unsafe"
)

// battery is the core's battery memory. The size that a core reports changes as it
// runs: mGBA says 128 kB until it knows the chip, and then 512 bytes of an 8 kB EEPROM
// until the game reaches further. So the memory is as large as was ever reported.
type battery struct {
	id, clockID   uintptr // as retro_get_memory_data takes them
	address, size uintptr
	blank         byte   // what the memory held before a save was loaded
	loaded        int    // the length of that save
	rest          []byte // what followed the memory there

	// hasClock says that it is a Game Boy cartridge's with a clock. In a pair, the core's time
	// is so many seconds ahead of that of the cartridge's owner.
	hasClock bool
	ahead    int64
}

// batteries returns that of the console, or those of a pair's two.
func (c *core) batteries() []*battery {
	if c.sides != nil {
		return []*battery{&c.sides[0].battery, &c.sides[1].battery}
	}
	return []*battery{&c.battery}
}

// batteryMemory is memoryOf for a single console.
func (c *core) batteryMemory() (all []byte, reported int) {
	if c.sides != nil {
		return nil, 0
	}
	return c.memoryOf(&c.battery)
}

// memoryOf returns all of the memory, and how much of it the core reports now.
func (c *core) memoryOf(b *battery) (all []byte, reported int) {
	size := c.call(c.api.memorySize, b.id)
	if size == 0 && b.size == 0 {
		return nil, 0
	}
	if address := c.call(c.api.memoryData, b.id); address != b.address {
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

func (c *core) clockOf(b *battery) []byte {
	if b.clockID == 0 {
		return nil
	}
	return c.memory(b.clockID)
}

// loadBatteries takes saves of any size, as emulators pad them differently.
func (c *core) loadBatteries(order loadOrder) {
	for port, b := range c.batteries() {
		save := order.Battery
		if c.sides != nil {
			save = order.Sides[port].Battery
		}
		all, _ := c.memoryOf(b)
		if len(all) > 0 {
			b.blank = all[len(all)-1]
		}
		b.loaded = copy(all, save)
		c.loadClock(b, save[b.loaded:])
	}
}

// appendSave appends the save file. It is no shorter than the one that was loaded, and
// has every byte that is not blank, such as those that came in another machine's state.
func (c *core) appendSave(buf []byte, b *battery) []byte {
	all, reported := c.memoryOf(b)
	size, used := max(reported, b.loaded), len(all)
	for used > size && all[used-1] == b.blank {
		used--
	}
	if used > size {
		size = 1 << bits.Len(uint(used-1)) // a chip's size is a power of two
	}
	return c.appendClock(append(buf, all[:min(size, len(all))]...), b)
}

// batterySum also leaves that of each of a pair's consoles in the shared memory.
func (c *core) batterySum() (sum uint64) {
	for port, b := range c.batteries() {
		all, _ := c.memoryOf(b)
		c.spare = c.appendClock(c.spare[:0], b)
		c.digest.Reset()
		_, _ = c.digest.Write(all) // a hash never fails
		_, _ = c.digest.Write(c.spare)
		c.mem.sideSums[port] = c.digest.Sum64()
		sum += c.mem.sideSums[port]
	}
	return sum
}
