package paddles_test

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/paddles"
)

func Example() {
	console := paddles.New(2, 1)
	defer console.Close()

	// The first player holds up, and the game plays for the second.
	pads := []emu.Pad{{Buttons: emu.Up}, {Vacant: true}}
	frame, err := console.Step(pads, emu.Picture|emu.Sound)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(frame.Picture.Bounds().Size(), len(frame.Sound)/2)
	// Output: (320,240) 800
}
