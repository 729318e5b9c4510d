// Package emu says what a console is: a machine that steps on pads, gives a
// picture and sound, and saves to and restores from bytes.
//
// A console has no clock of its own. Whoever holds it decides when it steps,
// which is what lets a node wait for other players, run frames again after a
// wrong guess, or replay a recording as fast as the processor allows.
//
// Every console keeps these invariants:
//
//   - Two consoles that restore one state and step on the same pads have the
//     same fingerprint, on any machine.
//   - What a step is asked to output never changes the state.
//   - A console belongs to one goroutine at a time.
package emu

import "image"

// MaxState is the size of the largest state or battery save, in bytes.
const MaxState = 128 << 20

// Console is one running game. It will never gain a method: what only some consoles
// can do is a further interface.
type Console interface {
	// Info describes the console. It does not change while the console is open.
	Info() Info

	// Step runs one frame. pads[i] is the controller in port i, and ports past
	// the end of pads are vacant. The frame is valid until the next Step.
	Step(pads []Pad, want Output) (Frame, error)

	// Save appends the whole state, battery memory included, to buf.
	Save(buf []byte) ([]byte, error)

	// Restore puts the console back as Save found it, here or on another
	// machine. The state may come from a peer: a malformed one is an error.
	Restore(state []byte) error

	// Fingerprint digests what decides the game, and nothing that may differ
	// between honest machines.
	Fingerprint() (uint64, error)

	// Reset presses the reset button. Battery memory stays.
	Reset() error

	// RAM returns a copy of the work memory.
	RAM() ([]byte, error)

	// Battery returns a copy of what the cartridge keeps while switched off,
	// as its save file holds it. It is empty if the game keeps nothing.
	Battery() ([]byte, error)

	// Close releases the console.
	Close() error
}

// Info describes a console.
type Info struct {
	// Name identifies the emulator. Players must have the same one.
	Name string
	// Version is the emulator's version. Players may differ in it.
	Version string
	// Ports is how many controllers the game can read.
	Ports int
	// FrameRate is in frames a second, and SampleRate in stereo samples a second.
	FrameRate, SampleRate float64
	// CanSave reports whether Save and Restore work.
	CanSave bool
	// HidesMemory says that the emulator does not show the work memory. Games that
	// differ may then have the same fingerprint.
	HidesMemory bool
}

// Output is a set of things that a step should produce. Frames that nobody
// sees ask for none, and a console may then skip the work.
type Output uint8

// The outputs of a step.
const (
	Picture Output = 1 << iota
	Sound
)

// Frame is what one step produced. Parts that were not asked for are zero.
type Frame struct {
	// Picture is upright and opaque, at the console's own size.
	Picture *image.RGBA
	// Aspect is the width over the height at which the picture is meant to be shown.
	Aspect float64
	// Sound is left and right samples in turn.
	Sound []int16
}
