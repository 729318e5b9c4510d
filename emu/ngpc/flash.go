package ngpc

import (
	"bytes"
	"math/bits"
)

// A cartridge is one or two NOR flash chips, and a game saves by rewriting part
// of itself. Programming and erasing finish at once.
const (
	chipWindow = 2 << 20

	// flashPage is the unit in which changes are tracked, and in which the BIOS writes.
	flashPage = 256
	// largeBlock is the size of every erase block but those in a chip's top 64 KiB.
	largeBlock = 64 << 10
	smallBlock = 8 << 10
	erased     = 0xFF

	// framePages is how many pages one frame may write: enough to erase and program the
	// largest cartridge. Writing takes no cycles, so a runaway game could make a frame last minutes.
	framePages = 2 * MaxCartridge / flashPage
)

var (
	chipAddresses = [2]uint32{0x200000, 0x800000}
	// topBlocks are the bounds of the four blocks in a chip's top 64 KiB.
	topBlocks = [5]int{0x0000, 0x8000, 0xA000, 0xC000, 0x10000}
)

// flashOffset turns an address into an offset in the cartridge's file.
func flashOffset(address uint32) (offset int, ok bool) {
	for chip, base := range chipAddresses {
		if address-base < chipWindow {
			return chip*chipWindow + int(address-base), true
		}
	}
	return 0, false
}

func flashAddress(offset int) uint32 {
	return chipAddresses[offset/chipWindow] + uint32(offset%chipWindow)
}

// chipType is the BIOS's number for a size of chip: 1, 2 or 3 for 4, 8 or 16 Mbit.
type chipType uint8

const largestChip chipType = 3

func (t chipType) size() int { return 256 << 10 << t }

// block returns the bounds of a block by its number.
func (t chipType) block(n int) (start, end int, ok bool) {
	top := t.size() - largeBlock
	switch small := n - top/largeBlock; {
	case small < 0:
		return n * largeBlock, (n + 1) * largeBlock, true
	case small < len(topBlocks)-1:
		return top + topBlocks[small], top + topBlocks[small+1], true
	}
	return 0, 0, false
}

// flashStep is how far a chip has got through a command.
type flashStep uint8

const (
	stepIdle flashStep = iota
	stepUnlocking
	stepUnlocked
	stepProgram
)

// chipState is a chip's command decoder.
type chipState struct {
	step flashStep
	// prefix is the first half of an erase or protect command.
	prefix byte
	// identifying says that reads give the chip's ID in place of its contents.
	identifying bool
	// protected has a bit for each small block's worth of the chip.
	protected [chipWindow / smallBlock / 8]byte
}

type flash struct {
	file []byte // the cartridge as it was given
	data []byte // a whole window for each chip, as it is now
	// changed has a bit for each page of data that differs from file.
	changed [MaxCartridge / flashPage / 64]uint64
	chips   [2]chipState
	// busy counts down the frames since the last write.
	busy uint8
	// wrote counts the pages of this frame.
	wrote int
}

func (f *flash) insert(file []byte) {
	f.file = bytes.Clone(file)
	f.data = bytes.Repeat([]byte{erased}, (len(file)+chipWindow-1)/chipWindow*chipWindow)
	copy(f.data, file)
}

func (f *flash) chipCount() int { return len(f.data) / chipWindow }

// kind guesses a chip's size, which no file records. A dump fills its chip; any
// other file gets the smallest that leaves the top blocks free for saves.
func (f *flash) kind(chip int) chipType {
	if chip >= f.chipCount() {
		return 0
	}
	used, t := len(f.file)-chip*chipWindow, chipType(1)
	for t < largestChip && used != t.size() && used > t.size()-largeBlock {
		t++
	}
	return t
}

// numberedBlock finds a block as the BIOS names it. Many games were sold on a
// larger chip than they fill, so a number past the end selects a larger one.
func (f *flash) numberedBlock(chip, n int) (start, end int, ok bool) {
	for t := f.kind(chip); t != 0 && t <= largestChip; t++ {
		if start, end, ok = t.block(n); ok {
			return chip*chipWindow + start, chip*chipWindow + end, true
		}
	}
	return 0, 0, false
}

// blockAt finds the block around an offset, in the smallest chip that has one.
func (f *flash) blockAt(offset int) (start, end int) {
	chip, within := offset/chipWindow, offset%chipWindow
	t := f.kind(chip)
	for within >= t.size() {
		t++
	}
	for n := within / largeBlock; ; n++ {
		if start, end, _ = t.block(n); within < end {
			return chip*chipWindow + start, chip*chipWindow + end
		}
	}
}

var erasedPage = [flashPage]byte(bytes.Repeat([]byte{erased}, flashPage))

// original returns a page as it was before any save.
func (f *flash) original(page int) [flashPage]byte {
	contents := erasedPage
	copy(contents[:], f.file[min(page*flashPage, len(f.file)):])
	return contents
}

func (f *flash) page(page int) *[flashPage]byte { return (*[flashPage]byte)(f.data[page*flashPage:]) }

// store overwrites data, and keeps track of what differs from the file.
func (f *flash) store(offset int, data []byte) {
	copy(f.data[offset:], data)
	for page := offset / flashPage; page*flashPage < offset+len(data); page++ {
		f.changed[page/64] &^= 1 << (page % 64)
		if *f.page(page) != f.original(page) {
			f.changed[page/64] |= 1 << (page % 64)
		}
	}
}

// changedPages yields the numbers of the pages that differ from the file, in order.
func (f *flash) changedPages(yield func(int) bool) {
	for i := range f.changed {
		for word := f.changed[i]; word != 0; word &= word - 1 {
			if !yield(i*64 + bits.TrailingZeros64(word)) {
				return
			}
		}
	}
}

// revert forgets every save.
func (f *flash) revert() {
	for page := range f.changedPages {
		*f.page(page) = f.original(page)
	}
	clear(f.changed[:])
}

// savingFrames is for how long after a write a game is taken to be still saving.
const savingFrames = 30

// write is the game's store, which fails past the end, in a protected block and past framePages.
func (f *flash) write(offset int, data []byte) bool {
	last := offset + len(data) - 1
	if last >= len(f.data) || f.wrote == framePages || f.isProtected(offset) || f.isProtected(last) {
		return false
	}
	f.store(offset, data)
	f.busy, f.wrote = savingFrames, f.wrote+1
	return true
}

func (f *flash) erase(start, end int) bool {
	ok := true
	for at := start; at < end; at += flashPage {
		if f.wrote == framePages {
			return false
		}
		ok = f.write(at, erasedPage[:]) && ok
	}
	return ok
}

func (f *flash) protection(offset int) (flags *byte, mask byte) {
	unit := offset % chipWindow / smallBlock
	return &f.chips[offset/chipWindow].protected[unit/8], 1 << (unit % 8)
}

func (f *flash) isProtected(offset int) bool {
	flags, mask := f.protection(offset)
	return *flags&mask != 0
}

func (f *flash) protect(start, end int) {
	for at := start; at < end; at += smallBlock {
		flags, mask := f.protection(at)
		*flags |= mask
	}
}

// identity is what a chip reads as after the ID command.
func (f *flash) identity(offset int) byte {
	const toshiba = 0x98
	switch offset & 3 {
	case 0:
		return toshiba
	case 1:
		return [...]byte{1: 0xAB, 2: 0x2C, 3: 0x2F}[f.kind(offset/chipWindow)]
	case 2:
		if f.isProtected(offset) {
			return 1
		}
		return 0
	}
	return 0x80
}

// The commands, each of which follows 0xAA to 0x5555 and 0x55 to 0x2AAA.
const (
	commandEraseChip  = 0x10
	commandEraseBlock = 0x30
	commandErase      = 0x80
	commandIdentify   = 0x90
	commandProtect    = 0x9A
	commandProgram    = 0xA0
	commandRead       = 0xF0
)

// command takes a byte that the processor wrote to the cartridge.
func (f *flash) command(offset int, v byte) {
	chip := &f.chips[offset/chipWindow]
	step, prefix, pins := chip.step, chip.prefix, offset&0x7FFF
	chip.step, chip.prefix = stepIdle, 0
	switch {
	case step == stepProgram: // programming can only clear bits
		f.write(offset, []byte{f.data[offset] & v})
	case v == commandRead:
		chip.identifying = false
	case step == stepIdle && pins == 0x5555 && v == 0xAA, step == stepUnlocking && pins == 0x2AAA && v == 0x55:
		chip.step, chip.prefix = step+1, prefix
	case step != stepUnlocked:
	case prefix == commandErase && v == commandEraseBlock:
		f.erase(f.blockAt(offset))
	case prefix == commandProtect && v == commandProtect:
		f.protect(f.blockAt(offset))
	case pins != 0x5555:
	case prefix == commandErase && v == commandEraseChip:
		f.eraseChip(offset / chipWindow)
	case v == commandErase, v == commandProtect:
		chip.prefix, chip.identifying = v, false
	case v == commandProgram:
		chip.step, chip.identifying = stepProgram, false
	case v == commandIdentify:
		chip.identifying = true
	}
}

func (f *flash) eraseChip(chip int) bool {
	return f.erase(chip*chipWindow, (chip+1)*chipWindow)
}
