package systems

import (
	"path/filepath"
	"slices"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
)

// Consoles has a typical game of each console for which a core is trusted.
var Consoles = []emu.Game{
	{Console: gamefile.NES, Ext: "nes"},
	{Console: gamefile.SNES, Ext: "sfc"},
	{Console: gamefile.GameBoy, Ext: "gb"},
	{Console: gamefile.GameBoyAdvance, Ext: "gba"},
	{Console: gamefile.VirtualBoy, Ext: "vb"},
	{Console: gamefile.SG1000, Ext: "sg"},
	{Console: gamefile.MasterSystem, Ext: "sms"},
	{Console: gamefile.GameGear, Ext: "gg"},
	{Console: gamefile.MegaDrive, Ext: "md"},
	{Console: gamefile.MegaCD, Ext: "cue"},
	{Console: gamefile.Sega32X, Ext: "32x"},
	{Console: gamefile.PCEngine, Ext: "pce"},
	{Console: gamefile.PCEngineCD, Ext: "cue"},
	{Console: gamefile.PlayStation, Ext: "cue"},
	{Console: gamefile.NeoGeoPocket, Ext: "ngc"},
	{Console: gamefile.WonderSwan, Ext: "ws"},
	{Console: gamefile.Atari2600, Ext: "a26"},
	{Console: gamefile.Atari7800, Ext: "a78"},
	{Console: gamefile.Lynx, Ext: "lnx"},
	{Console: gamefile.Arcade, Ext: "zip"},
}

// IsBuiltIn reports whether a game needs no core.
func IsBuiltIn(game emu.Game) bool {
	game.Path = "game." + game.Ext // a game with no path is paddles
	return slices.ContainsFunc(builtIn, func(s emu.System) bool { return s.Takes(game) })
}

// TrustedCore returns the trusted core with an ID or a name.
func TrustedCore(name string) (libretro.TrustedCore, bool) {
	for _, game := range Consoles {
		for _, core := range libretro.Trusted(game) {
			if retroarch.Alike(name, core.ID) || retroarch.Alike(name, core.Name) {
				return core, true
			}
		}
	}
	return libretro.TrustedCore{}, false
}

// CoreDir returns the folder of cores in a home folder, where [libretro.System] looks first.
func CoreDir(home string) string { return filepath.Join(home, "cores") }
