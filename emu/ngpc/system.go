package ngpc

import (
	"fmt"
	"slices"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
)

// System is the Neo Geo Pocket Color as an [emu.Linker].
type System struct{}

// Name is that of its consoles.
func (System) Name() string { return Name }

// Takes goes by a cartridge's extension.
func (System) Takes(game emu.Game) bool {
	return slices.Contains([]string{"ngp", "ngc", "ngpc", "npc"}, game.Ext)
}

// SaveFormat is Beetle NeoPop's.
func (s System) SaveFormat(game emu.Game) emu.SaveFormat {
	return emu.SaveFormat{Ext: ".flash", Grows: true, Check: func(battery []byte) error {
		console, err := s.Open(emu.Config{Game: game})
		if err != nil {
			return nil // the cartridge is at fault, which opening it will say
		}
		return console.(*Console).flash.loadBattery(battery)
	}}
}

// Open reads a cartridge and switches it on.
func (System) Open(config emu.Config) (emu.Console, error) {
	file, err := gamefile.LoadWith(config.Game.Path, config.Game.Overrides)
	if err != nil {
		return nil, err
	}
	language := English
	if config.Language == "japanese" {
		language = Japanese
	}
	console, err := New(Config{Cartridge: file.Data, Battery: config.Battery, Language: language, Clock: config.Clock})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	return console, nil
}

// Links is as in [emu.Linker].
func (s System) Links(game emu.Game) bool { return s.Takes(game) }

// CanLink is as in [emu.Linkable].
func (*Console) CanLink() bool { return true }

// OpenPair is as in [emu.Linker].
func (s System) OpenPair(both [2]emu.Handheld, shown int) (emu.Pair, error) {
	var consoles [2]*Console
	for port, h := range both {
		console, err := s.Open(h.Config)
		if err == nil && len(h.State) > 0 {
			err = console.Restore(h.State)
		}
		if err != nil {
			return nil, err
		}
		consoles[port] = console.(*Console)
	}
	pair := systemPair{Link(consoles[0], consoles[1])}
	pair.Show(shown)
	return pair, nil
}

// systemPair is a [Pair] as an [emu.Pair].
type systemPair struct{ *Pair }

func (p systemPair) Side(port int) emu.Console { return p.Console(port) }

func (p systemPair) Show(port int) {
	if port < 0 {
		port = int(Both)
	}
	p.Pair.Show(View(port))
}
