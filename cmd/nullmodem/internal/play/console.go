package play

import (
	"errors"
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/emu/paddles"
)

// fixedClock is what consoles are set to when results must repeat.
var fixedClock = time.Date(2000, time.January, 1, 12, 0, 0, 0, time.UTC)

// Setup says what a room plays, and on what. It is the Details of the lobby's settings.
type Setup struct {
	Title string `json:"title"`
	Hash  string `json:"hash"`
	// Core and Version are the host's. Members must have that core, in any version.
	Core    string `json:"core"`
	Version string `json:"version"`
	// Options and Devices are the core's, and hold for all.
	Options map[string]string `json:"options,omitempty"`
	Devices map[int]string    `json:"devices,omitempty"`
	// StartAt is the first host's [Config.StartAt], for whoever is host after it.
	StartAt int `json:"start_at,omitempty"`
	// Link, if set, says that each player brings a handheld, and how the two are
	// joined if they can be. Their cartridges may then differ from the host's.
	Link Link `json:"link,omitempty"`
}

// power is how a console is switched on.
type power struct {
	seats int
	seed  uint64
	clock time.Time
	save  saves.Save
	slot  *saves.Slot // where a core's own files go, if they are kept
}

// open switches on a console for a game. If setup names a core, the setup is
// another machine's, and the console must be able to follow that one.
func (c *Config) open(game *Game, setup Setup, on power) (emu.Console, error) {
	if err := c.checkGame(game); err != nil {
		return nil, err
	}
	console, err := c.openConsole(game, setup, on)
	if err != nil || setup.Core == "" {
		return console, err
	}
	if info := console.Info(); info.Name != setup.Core {
		console.Close()
		return nil, fmt.Errorf("the game is played on the core %q, and yours is %q: name that one with --core", setup.Core, info.Name)
	}
	return console, nil
}

func (c *Config) openConsole(game *Game, setup Setup, on power) (emu.Console, error) {
	switch {
	case game.file == nil:
		if len(setup.Options)+len(setup.Devices) > 0 {
			return nil, errors.New("paddles has no options or controller types")
		}
		if on.seats > paddles.MaxPlayers {
			return nil, fmt.Errorf("paddles has %d seats at most, not %d", paddles.MaxPlayers, on.seats)
		}
		return paddles.New(on.seats, on.seed), nil
	case c.builtIn(game):
		console, err := handheld{game, on.save.Battery, c.Language}.open(on.clock)
		if err != nil {
			return nil, err
		}
		return console, nil
	}
	config := libretro.Config{
		Game: game.file.Path, Core: c.Core, CoreName: setup.Core, SystemDir: c.SystemDir, Battery: on.save.Battery, Files: on.save.Files,
		Options: setup.Options, Devices: setup.Devices, FromHost: setup.Core != "", Clock: on.clock,
	}
	if on.slot != nil {
		config.KeepFiles, config.RescueDir = on.slot.PutFiles, on.slot.FilesDir()
	}
	console, err := libretro.Open(config)
	if err != nil {
		return nil, err
	}
	if on.slot != nil {
		c.checkSaveFits(console, on)
	}
	return console, nil
}

// checkSaveFits tells the player of a save that the core has no room for, and has it kept.
func (c *Config) checkSaveFits(console emu.Console, on power) {
	battery, err := console.Battery()
	if err == nil && len(battery) < len(on.save.Battery) {
		c.warn(fmt.Sprintf("the save %s has %d bytes, and %s takes only %d: it may be another game's, or another core's",
			on.save.Path, len(on.save.Battery), console.Info().Name, len(battery)))
		on.slot.Diverge(true)
	}
}

// builtIn reports whether a game runs on the built-in handheld rather than a core.
func (c *Config) builtIn(game *Game) bool { return game.handheld() && c.Core == "" }

// describeConsole returns the setup that other machines need to follow a console.
func describeConsole(game *Game, console emu.Console, devices map[int]string) Setup {
	info := console.Info()
	setup := Setup{Title: game.Title, Hash: game.Hash, Core: info.Name, Version: info.Version, Devices: devices}
	if core, ok := console.(*libretro.Console); ok {
		setup.Options = core.OptionValues()
	}
	return setup
}

// warnAbout says what may spoil a game on a console that has just been opened.
func (c *Config) warnAbout(console emu.Console, setup Setup) {
	if info := console.Info(); setup.Core != "" && info.Version != setup.Version {
		c.warn(fmt.Sprintf("the game is played on %s %q, and yours is %q: if it desyncs, use the same version",
			info.Name, setup.Version, info.Version))
	}
	if core, ok := console.(*libretro.Console); ok {
		for _, warning := range core.Warnings() {
			c.warn(warning)
		}
	}
}

// clock is what a console that is switched on now should be set to: the local
// time of day, written as UTC so that every member's console shows the same.
func (c *Config) clock() time.Time {
	if c.Frames > 0 {
		return fixedClock
	}
	now := time.Now()
	_, offset := now.Zone()
	return now.Add(time.Duration(offset) * time.Second).UTC().Truncate(time.Second)
}

func frameTime(info emu.Info) time.Duration {
	return time.Duration(float64(time.Second) / info.FrameRate)
}
