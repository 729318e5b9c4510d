package ngpc_test

import (
	"fmt"
	"log"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
)

// Two editions of a game trade over the cable, and each keeps its own save.
func Example() {
	var consoles [2]*ngpc.Console
	for i := range consoles {
		var err error
		// A real program reads the cartridge from a .ngc file.
		if consoles[i], err = ngpc.New(ngpc.Config{Cartridge: testcarts.Trader(i)}); err != nil {
			log.Fatal(err)
		}
	}
	pair := ngpc.Link(consoles[0], consoles[1])
	pair.Show(ngpc.Second)

	var frame emu.Frame
	for range 120 {
		var err error
		if frame, err = pair.Step([]emu.Pad{{Buttons: emu.A}, {}}, emu.Picture); err != nil {
			log.Fatal(err)
		}
	}
	save, _ := pair.Console(1).Battery()
	fmt.Println(frame.Picture.Rect.Size(), len(save), "bytes of .flash")
	// Output: (160,152) 528 bytes of .flash
}
