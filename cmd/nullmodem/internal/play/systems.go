package play

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/emu"
)

// System returns the system for a game. emulator is the name of another machine's
// console that this one must follow, or empty.
func (c *Config) System(game emu.Game, emulator string) emu.System {
	for _, name := range []string{emulator, ""} {
		i := slices.IndexFunc(c.Systems, func(s emu.System) bool { return s.Takes(game) && (emulator == "" || s.Name() == name) })
		if i >= 0 {
			return c.Systems[i]
		}
	}
	return c.Systems[0] // its console then says that it is not the one
}

// power is how a console is switched on.
type power struct {
	seats int
	alone bool // as in emu.Config
	seed  uint64
	clock time.Time
	save  saves.Save
	slot  *saves.Slot // where its save goes, if that is kept
	// keepFiles, with no slot, is as in emu.Config.
	keepFiles func(fs.FS) error
}

// open switches on a console for a game. If setup names a core, the setup is
// another machine's, and the console must be able to follow that one.
func (c *Config) open(game *Game, setup Setup, on power) (emu.Console, error) {
	if err := c.checkGame(game); err != nil {
		return nil, err
	}
	if c.QuickMatch != nil && len(setup.Cheats) > 0 {
		return nil, errQuickMatchCheats
	}
	c.tellOfPatches(game)
	config := emu.Config{
		Game: game.file, Emulator: setup.Core, Options: setup.Options, Devices: setup.Devices, Language: c.Language,
		Linked: setup.Link != "", Seats: on.seats, Alone: on.alone, Seed: on.seed, Clock: on.clock, Battery: on.save.Battery, Files: on.save.Files,
		KeepFiles: on.keepFiles,
	}
	if on.slot != nil {
		config.KeepFiles, config.RescueDir = on.slot.PutFiles, on.slot.FilesDir()
	}
	console, err := c.openOn(c.System(game.file, setup.Core), game, config)
	if err != nil {
		return nil, err
	}
	if name := console.Info().Name; setup.Core != "" && name != setup.Core {
		console.Close()
		return nil, fmt.Errorf("the game is played on the core %q, and yours is %q: name that one with --core", setup.Core, name)
	}
	if err := setCheats(console, setup.Cheats); err != nil {
		console.Close()
		return nil, err
	}
	if on.slot != nil {
		on.slot.CheckFits(on.save, console)
	}
	return console, nil
}

func (c *Config) openOn(system emu.System, game *Game, config emu.Config) (emu.Console, error) {
	if c.Open != nil {
		return c.Open(system, game.Hash, config)
	}
	return system.Open(config)
}

// Options starts a game's console briefly, with no save, and returns its options.
func (c *Config) Options(game *Game) ([]emu.Setting, error) {
	console, err := c.open(game, Setup{}, power{seats: 2, clock: c.clock()})
	if err != nil {
		return nil, err
	}
	defer console.Close()
	return slices.DeleteFunc(settingsOf(console), func(s emu.Setting) bool { return s.Key == "" }), nil
}

func settingsOf(console emu.Console) []emu.Setting {
	if configurable, ok := console.(emu.Configurable); ok {
		return configurable.Settings()
	}
	return nil
}

// describeConsole returns the setup that other machines need to follow a console.
func describeConsole(game *Game, console emu.Console, devices map[int]string) Setup {
	info := console.Info()
	setup := Setup{Title: game.Title, Hash: game.Hash, Header: game.header, Core: info.Name, Version: info.Version, Devices: map[int]string{}, Options: map[string]string{}}
	maps.Copy(setup.Devices, devices)
	for _, setting := range settingsOf(console) {
		if setting.Key != "" {
			setup.Options[setting.Key] = setting.Value
		} else if setting.Value != "" {
			setup.Devices[setting.Port] = setting.Value
		}
	}
	return setup
}

// withoutAdapter returns rules in which the console is free to plug in or pull out its
// adapter for more pads.
func (r Rules) withoutAdapter(settings []emu.Setting) Rules {
	r.Options, r.Devices = maps.Clone(r.Options), maps.Clone(r.Devices)
	for _, setting := range settings {
		if setting.Adapter {
			delete(r.Options, setting.Key)
			delete(r.Devices, setting.Port)
		}
	}
	return r
}

// warnOfSharedPorts tells the player if there are more seats than the console has ports.
func (c *Config) warnOfSharedPorts(info emu.Info, seats int) {
	if seats > info.Ports {
		c.warn(fmt.Sprintf("%s has %d controller port(s), so some of the %d players share one", info.Name, info.Ports, seats))
	}
}

// warnAbout says what may spoil a game on a console that has just been opened, and its cheats.
func (c *Config) warnAbout(console emu.Console, setup Setup) {
	c.report(Event{Kind: Cheats, Cheats: CheatNames(setup.Cheats)})
	if info := console.Info(); setup.Core != "" && info.Version != setup.Version {
		c.warn(fmt.Sprintf("the game is played on %s %q, and yours is %q: if it desyncs, use the same version",
			info.Name, setup.Version, info.Version))
	}
	if warner, ok := console.(emu.Warner); ok {
		for _, warning := range warner.Warnings() {
			c.warn(warning)
		}
	}
}
