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

// Link is as in [emu.Linker].
func (System) Link(first, second emu.Console, shown int) emu.Pair {
	pair := Link(first.(*Console), second.(*Console))
	if shown >= 0 {
		pair.Show(View(shown))
	}
	return pair
}
