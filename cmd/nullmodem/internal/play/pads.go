package play

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/emu"
)

// Pads gives the pad of one of this machine's players, counted from 0, for a frame.
// Each frame is asked for once, in order, and sometimes several at a time.
type Pads func(frame, local int) emu.Pad

// Both holds whatever either of two sources holds. Either may be nil.
func Both(a, b Pads) Pads {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	return func(frame, local int) emu.Pad { return merge(a(frame, local), b(frame, local)) }
}

func merge(a, b emu.Pad) emu.Pad {
	a.Buttons, a.Vacant = a.Buttons|b.Buttons, a.Vacant && b.Vacant
	if a.Left == (emu.Stick{}) {
		a.Left = b.Left
	}
	if a.Right == (emu.Stick{}) {
		a.Right = b.Right
	}
	return a
}

// Bot plays at random with the directions, A and B, and changes about five times
// a second. What it holds depends on the frame alone, never on the network.
func Bot(seed uint64) Pads {
	const changeEvery = 12
	return func(frame, local int) emu.Pad {
		roll := func() uint64 {
			var key [8]byte
			binary.LittleEndian.PutUint64(key[:], uint64(frame)<<8|uint64(local))
			return xxh3.HashSeed(key[:], seed)
		}
		for frame > 0 && roll()%changeEvery != 0 {
			frame--
		}
		bits := roll() / changeEvery
		across := [...]emu.Buttons{0, emu.Left, emu.Right}[bits%3]
		along := [...]emu.Buttons{0, emu.Up, emu.Down}[bits/3%3]
		return emu.Pad{Buttons: across | along | [...]emu.Buttons{0, emu.A, emu.B, emu.A | emu.B}[bits/9%4]}
	}
}

// padSize is that of a pad as an input: its buttons and its sticks' four axes, each
// in two little-endian bytes. A byte for an [Action] follows it. Zeros at the end are left
// off. Recordings hold this form.
const padSize = 10

func appendPad(buf []byte, pad emu.Pad) []byte {
	var data [padSize]byte
	for i, v := range [...]uint16{uint16(pad.Buttons), uint16(pad.Left.X), uint16(pad.Left.Y), uint16(pad.Right.X), uint16(pad.Right.Y)} {
		binary.LittleEndian.PutUint16(data[2*i:], v)
	}
	return append(buf, bytes.TrimRight(data[:], "\x00")...)
}

// withAction adds an action to an input that is only a pad.
func withAction(pad []byte, action Action) []byte {
	if action == NoAction {
		return pad
	}
	return append(append(pad, make([]byte, padSize-len(pad))...), byte(action))
}

func readAction(input []byte) Action {
	if len(input) <= padSize {
		return NoAction
	}
	return Action(input[padSize])
}

// predict guesses that a pad is still held, but not that an action is done again.
func predict(last []byte, _ int) []byte {
	return bytes.TrimRight(last[:min(len(last), padSize)], "\x00")
}

func readPad(input []byte) emu.Pad {
	var data [padSize]byte
	copy(data[:], input)
	axis := func(i int) int16 { return int16(binary.LittleEndian.Uint16(data[2*i:])) }
	return emu.Pad{
		Buttons: emu.Buttons(axis(0)), Left: emu.Stick{X: axis(1), Y: axis(2)}, Right: emu.Stick{X: axis(3), Y: axis(4)},
		Vacant: input == nil,
	}
}
