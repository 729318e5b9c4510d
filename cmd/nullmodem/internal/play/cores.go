package play

import (
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
)

// MissingCore says which core a game needs and where it goes, unless this machine
// has one for it.
func (c *Config) MissingCore(installed []libretro.Core, file *gamefile.File) error {
	if c.Core != "" || c.builtIn(&Game{file: file}) {
		return nil
	}
	_, err := libretro.Choose(installed, file.Ext)
	return err
}
