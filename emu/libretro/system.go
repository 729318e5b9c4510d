package libretro

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/nullmodem-net/nullmodem/emu"
)

// System is the installed cores as an [emu.System].
type System struct {
	// Core and SystemDir are as in [Config].
	Core, SystemDir string
	// Home, if set, is a folder with cores in its folder "cores", and BIOS files in "system".
	Home string
}

// in returns a folder of Home, if there is a Home.
func (s System) in(name string) []string {
	if s.Home == "" {
		return nil
	}
	return []string{filepath.Join(s.Home, name)}
}

// Name is empty, since each core has its own.
func (System) Name() string { return "" }

// Takes takes any file. Opening it says if no core does.
func (System) Takes(game emu.Game) bool { return game.Path != "" }

// SaveFormat is RetroArch's.
func (System) SaveFormat(emu.Game) emu.SaveFormat { return emu.SaveFormat{Ext: ".srm"} }

func (s System) config(c emu.Config) Config {
	return Config{
		Game: c.Game.Path, Overrides: c.Game.Overrides, Core: s.Core, CoreName: c.Emulator, SystemDir: s.SystemDir, Clock: c.Clock,
		Options: c.Options, Devices: c.Devices, FromHost: c.Emulator != "", Seats: c.Seats, Alone: c.Alone,
		CoreDirs: s.in("cores"), BIOSDirs: s.in("system"),
		Battery: c.Battery, Files: c.Files, KeepFiles: c.KeepFiles, RescueDir: c.RescueDir,
	}
}

// Open starts a core.
func (s System) Open(c emu.Config) (_ emu.Console, err error) {
	var console *Console
	if c.Linked {
		console, err = openLinkable(s.config(c), c.Game)
	} else {
		console, err = Open(s.config(c))
	}
	if err != nil {
		return nil, err
	}
	return console, nil
}

// Settings lists the ports that have a choice of controller, and then the options.
func (c *Console) Settings() (settings []emu.Setting) {
	for _, port := range slices.Sorted(maps.Keys(c.loaded.Devices)) {
		if devices := c.loaded.Devices[port]; len(devices) > 1 {
			settings = append(settings, emu.Setting{
				Port: port, Title: fmt.Sprintf("Controller port %d", port), Values: append([]string{""}, devices...), Value: c.config.Devices[port],
				Adapter: c.trusted.isAdapterSetting(port, ""),
			})
		}
	}
	for _, o := range c.loaded.Options {
		settings = append(settings, emu.Setting{Key: o.Key, Title: o.Title, Help: o.Help, Values: o.Values, Value: o.Value, Adapter: c.trusted.isAdapterSetting(0, o.Key)})
	}
	return settings
}
