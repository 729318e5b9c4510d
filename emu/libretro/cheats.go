package libretro

import (
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/nullmodem-net/nullmodem/emu"
)

var _ emu.Cheater = (*Console)(nil)

// SetCheats is as in [emu.Cheater]. A core does not say whether it understands a code.
func (c *Console) SetCheats(cheats []emu.Cheat) error {
	if err := emu.CheckCheats(cheats); err != nil {
		return err
	}
	err := c.child.ask(opCheats, cheats, new(bool))
	if err == nil {
		c.cheats = slices.Clone(cheats)
	}
	return err
}

// cheats are those that are on, in the child process.
type cheats struct {
	reset, set uintptr // the core's functions, if it has them
	pokes      []emu.Poke
	// marked is what the core's memory map calls work RAM.
	marked pokedMemory
}

func (c *core) setCheats(all []emu.Cheat) (bool, error) {
	var codes []string
	var pokes []emu.Poke
	size := c.pokedMemory().size()
	for _, cheat := range all {
		switch {
		case cheat.Code != "" && (c.cheats.reset == 0 || c.cheats.set == 0):
			return false, fmt.Errorf("the cheat %.60q cannot be used: the core %s takes no codes", cheat.Name, c.id.Name)
		case cheat.Code != "":
			codes = append(codes, cheat.Code)
		case uint64(cheat.Poke.Address) >= size:
			return false, fmt.Errorf("the cheat %.60q cannot be used: its address is past the %d bytes of memory that the core %s shows", cheat.Name, size, c.id.Name)
		default:
			pokes = append(pokes, cheat.Poke)
		}
	}
	if c.cheats.reset != 0 {
		c.call(c.cheats.reset)
	}
	for i, code := range codes {
		c.call(c.cheats.set, uintptr(i), 1, cString(code))
	}
	c.cheats.pokes = pokes
	return true, c.settle()
}

// pokedMemory is the regions of work memory, which a poke's address counts through.
type pokedMemory [][]byte

// markedMemory returns the regions that RetroArch's cheats address in a memory map.
func markedMemory(m *memoryMap) (marked pokedMemory) {
	for _, r := range unsafe.Slice(m.regions, m.count) {
		if r.flags&regionWork != 0 && r.base != 0 && r.length != 0 {
			marked = append(marked, unsafe.Slice(at[byte](r.base+r.offset), r.length))
		}
	}
	return marked
}

func (c *core) pokedMemory() pokedMemory {
	if c.cheats.marked != nil {
		return c.cheats.marked
	}
	return pokedMemory{c.memory(memoryWork)}
}

// poke comes after each frame.
func (c *core) poke() {
	if len(c.cheats.pokes) > 0 {
		c.pokedMemory().apply(c.cheats.pokes)
	}
}

func (m pokedMemory) size() (size uint64) {
	for _, region := range m {
		size += uint64(len(region))
	}
	return size
}

// at returns the byte at an address, or a spare one past the end.
func (m pokedMemory) at(address uint64) *byte {
	for _, region := range m {
		if address < uint64(len(region)) {
			return &region[address]
		}
		address -= uint64(len(region))
	}
	return new(byte)
}

// eachByte visits the bytes of a poke's value at an address, each with its shift.
func (m pokedMemory) eachByte(p emu.Poke, address uint64, visit func(b *byte, shift int)) {
	size := max(p.Bits/8, 1)
	for i := range size {
		shift := 8 * i
		if p.BigEndian {
			shift = 8 * (size - 1 - i)
		}
		visit(m.at(address+uint64(i)), shift)
	}
}

func (m pokedMemory) apply(pokes []emu.Poke) {
	for i := 0; i < len(pokes); i++ {
		p, holds := pokes[i], true
		var now uint32
		m.eachByte(p, uint64(p.Address), func(b *byte, shift int) { now |= uint32(*b) << shift })
		switch p.Op {
		case emu.PokeSet:
			m.write(p, p.Value)
		case emu.PokeAdd:
			m.write(p, now+p.Value)
		case emu.PokeSubtract:
			m.write(p, now-p.Value)
		case emu.PokeIfEqual:
			holds = now == p.Value
		case emu.PokeIfUnequal:
			holds = now != p.Value
		case emu.PokeIfGreater:
			holds = now > p.Value
		case emu.PokeIfLess:
			holds = now < p.Value
		}
		if !holds {
			i++
		}
	}
}

// write stores a value and its repeats, whose addresses wrap round. As in RetroArch, the
// first value of under 8 bits is given as it lies in its byte.
func (m pokedMemory) write(p emu.Poke, value uint32) {
	size, at, mask := m.size()*8, uint64(p.Address)*8, byte(0xFF) // size and at are in bits
	if p.Bits < 8 {
		lowest := bits.TrailingZeros8(p.Mask) % 8
		at, mask, value = at+uint64(lowest), p.Mask>>lowest, value>>lowest
	}
	for repeat := uint32(0); repeat < p.Repeats && size > 0; repeat++ {
		m.eachByte(p, at/8, func(b *byte, shift int) { *b = *b&^(mask<<(at%8)) | byte(value>>shift)&mask<<(at%8) })
		value += p.ValueStep
		at = (at + uint64(p.AddressStep)*uint64(p.Bits)) % size
	}
}
