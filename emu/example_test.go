package emu_test

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/paddles"
)

// A console that is put back, and given the same pads, comes to the same end.
func Example() {
	var console emu.Console = paddles.New(2, 1)
	defer console.Close()
	state, _ := console.Save(nil)
	play := func(held emu.Buttons) uint64 {
		_ = console.Restore(state)
		for range 60 {
			_, _ = console.Step([]emu.Pad{{Buttons: held}}, 0)
		}
		sum, _ := console.Fingerprint()
		return sum
	}
	first := play(emu.Up)
	fmt.Println(play(emu.Down) == first, play(emu.Up) == first)
	// Output: false true
}
