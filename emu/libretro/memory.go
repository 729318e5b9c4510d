package libretro

import (
	"slices"
	"unsafe"
)

// The kinds of memory of retro_get_memory_data.
const (
	memoryBattery = 0
	memoryClock   = 1
	memoryWork    = 2
)

// The flags of a region.
const (
	regionConstant = 1 << 0
	regionWork     = 1 << 2
	regionBattery  = 1 << 3
	regionVideo    = 1 << 4
)

// region is a retro_memory_descriptor.
type region struct {
	flags                  uint64
	base, offset           uintptr
	start, _, _, length, _ uintptr
}

type memoryMap struct {
	regions *region
	count   uint32
}

// memory asks afresh each time, since a core may move its memory as the game runs.
func (c *core) memory(kind uintptr) []byte {
	size := c.call(c.api.memorySize, kind)
	if size == 0 {
		return nil
	}
	data := c.call(c.api.memoryData, kind)
	if data == 0 {
		return nil
	}
	return unsafe.Slice(at[byte](data), size)
}

// setRegions keeps the parts of a memory map that are work RAM: those known or
// marked to be, or else all that might be.
func (c *core) setRegions(m *memoryMap) {
	tests := []func(region) bool{
		func(r region) bool { return slices.Contains(c.quirks.workMemory, r.start) },
		func(r region) bool { return r.flags&regionWork != 0 },
		func(r region) bool { return r.flags&(regionConstant|regionBattery|regionVideo) == 0 },
	}
	c.regions = nil
	for i := 0; i < len(tests) && c.regions == nil; i++ {
		for _, r := range unsafe.Slice(m.regions, m.count) {
			mirrors := func(other region) bool { return other.base+other.offset == r.base+r.offset }
			if r.base != 0 && r.length != 0 && tests[i](r) && !slices.ContainsFunc(c.regions, mirrors) {
				c.regions = append(c.regions, r)
			}
		}
	}
}

func (c *core) workMemory() [][]byte {
	if c.sides != nil {
		return c.sidesMemory()
	}
	c.ram = c.ram[:0]
	if ram := c.memory(memoryWork); ram != nil && (c.quirks.workMemory == nil || c.regions == nil) {
		c.ram = append(c.ram, ram)
		return c.ram
	}
	for _, r := range c.regions {
		c.ram = append(c.ram, unsafe.Slice(at[byte](r.base+r.offset), r.length))
	}
	return c.ram
}

// fingerprint leaves out the state's bytes, which hold padding, pointers and
// times of day that differ between honest machines.
func (c *core) fingerprint() uint64 {
	c.digest.Reset()
	for _, ram := range c.workMemory() {
		_, _ = c.digest.Write(ram) // a hash never fails
	}
	for _, b := range c.batteries() {
		battery, reported := c.memoryOf(b)
		_, _ = c.digest.Write(battery[:reported])
	}
	return c.digest.Sum64()
}
