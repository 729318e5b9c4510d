//go:build unix && !linux

package libretro

import (
	"os"
	"runtime"

	"github.com/nullmodem-net/nullmodem/emu/libretro/internal/machoimports"
)

func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "nullmodem-core-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// importsOf reads a Mach-O library. run is the address of its retro_run.
func importsOf(path string, run uintptr) (imports, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return machoimports.Read(file, runtime.GOARCH, "retro_run", run)
}
