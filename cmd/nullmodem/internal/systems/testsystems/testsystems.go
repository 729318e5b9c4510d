// Package testsystems lists the systems for tests.
package testsystems

import (
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
)

// All is [systems.With] for a core and a folder of BIOS files. Either may be empty.
func All(core, biosDir string) []emu.System {
	return systems.With(libretro.System{Core: core, SystemDir: biosDir})
}
