// Package systems lists the consoles that the program plays. A new one is a package that
// implements [emu.System], and a line here.
package systems

import (
	"slices"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/emu/paddles"
)

var builtIn = []emu.System{
	paddles.System{},
	ngpc.System{},
}

// With returns the systems in order of preference. A core that the player has named, by
// its path or name, comes before the built-in ones.
func With(installed libretro.System) []emu.System {
	cores := []emu.System{installed}
	if installed.Core != "" {
		return slices.Concat(cores, builtIn)
	}
	return slices.Concat(builtIn, cores)
}
