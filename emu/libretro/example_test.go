package libretro_test

import (
	"errors"
	"fmt"
	"os"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
)

func Example() {
	console, err := libretro.Open(libretro.Config{Game: "pong.nes"})
	if errors.Is(err, os.ErrNotExist) {
		fmt.Println("bring your own game")
		return
	} else if err != nil {
		fmt.Println(err)
		return
	}
	defer console.Close()

	frame, err := console.Step([]emu.Pad{{Buttons: emu.Start}}, emu.Picture)
	if err == nil {
		fmt.Println(console.Info().Name, frame.Picture.Bounds())
	}
	// Output: bring your own game
}
