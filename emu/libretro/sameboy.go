package libretro

import (
	"encoding/binary"
	"slices"
)

// SameBoy leaves two things out of its state:
//
//   - The bit that each console has put on the cable. It is the top one of the serial
//     register, and matters when a frame ends in the middle of a byte.
//   - The buttons that were held. The next frame replaces them one by one, and stale ones
//     then raise the joypad interrupt if the game has left a row of buttons selected.
//
// So a state ends with the buttons. Where either matters, a restore first runs a spare frame
// with those buttons held, in which each console runs a few instructions that send its bit.

const (
	sameBoyPads = 4

	// Places in the section of a state that has high RAM and then the I/O registers.
	ioAt, highSize             = 0x7F, 0xFF
	joypadAt, serialAt         = ioAt + 0x00, ioAt + 0x01
	serialControlAt, pendingAt = ioAt + 0x02, ioAt + 0x0F
)

// sameBoyRoom is what the size that the core gives for its state leaves out: the battery
// memories, and the buttons.
func sameBoyRoom(c *core) (size uintptr) {
	for _, b := range c.batteries() {
		all, _ := c.memoryOf(b)
		size += uintptr(len(all))
	}
	return size + 2*sameBoyPads
}

func noteSameBoyButtons(state []byte) {
	for port := range sameBoyPads {
		binary.LittleEndian.PutUint16(state[len(state)-2*(sameBoyPads-port):], bridge.pads[port].buttons)
	}
}

// sameBoySections returns the first and fourth sections of one console's state: the
// processor's, and that of high RAM. They are nil if it has another form.
func sameBoySections(state []byte) (processor, high []byte) {
	const headerSize, processorSize = 8, 14
	var sections [4][]byte
	state = state[min(headerSize, len(state)):]
	for i := range sections {
		if len(state) < 4 || uint64(binary.LittleEndian.Uint32(state)) > uint64(len(state)-4) {
			return nil, nil
		}
		end := 4 + int(binary.LittleEndian.Uint32(state))
		sections[i], state = state[4:end], state[end:]
	}
	if len(sections[0]) < processorSize || len(sections[3]) < highSize {
		return nil, nil
	}
	return sections[0], sections[3]
}

// primeSameBoy gives the core what a state that it is about to restore leaves out.
func primeSameBoy(c *core, state []byte) {
	const sending, noRow = 0x81, 0x30
	if len(state) < 2*sameBoyPads {
		return
	}
	pads, starts := bridge.pads, []int{0}
	for port := range sameBoyPads {
		pads[port].buttons = binary.LittleEndian.Uint16(state[len(state)-2*(sameBoyPads-port):])
	}
	if c.separable {
		starts = append(starts, min(c.sides[1].stateAt, len(state)))
	}
	if !slices.ContainsFunc(starts, func(start int) bool {
		_, high := sameBoySections(state[start:])
		return high != nil && (c.separable && high[serialControlAt]&sending == sending || high[joypadAt]&noRow != noRow && pads != bridge.pads)
	}) {
		return
	}
	c.spare = append(c.spare[:0], state...)
	for _, start := range starts {
		sendOneBit(sameBoySections(c.spare[start:]))
	}
	if c.succeeds(c.api.unserialize, addressOf(&c.spare[0]), uintptr(len(c.spare))) {
		bridge.pads = pads
		_ = c.run(0) // a core that fails here fails its next frame too
	}
}

// sendOneBit changes a console's state so that it starts to send its top bit, and then halts.
func sendOneBit(processor, high []byte) {
	if high == nil {
		return
	}
	copy(high, []byte{
		0x00, 0x00, // leaving a halt may run a byte twice
		0x3E, -(high[serialAt] >> 7), 0xE0, 0x01, // that bit, eight times, in the serial register
		0x3E, 0x81, 0xE0, 0x02, // send
		0xAF, 0xE0, 0x02, 0xE0, 0xFF, // stop sending, and allow no interrupt
		0x76, 0x18, 0xFD, // halt for good
	})
	// The program counter is the first or the last of six registers, by the version.
	const first, last, masterEnable, enabled, highRAM, all = 0, 10, 12, 13, 0xFF80, 0x1F
	binary.LittleEndian.PutUint16(processor[first:], highRAM)
	binary.LittleEndian.PutUint16(processor[last:], highRAM)
	processor[masterEnable], processor[enabled], high[pendingAt] = 0, all, all // this ends a halt, and calls no handler
}
