package paddles

import (
	"errors"
	"fmt"

	"github.com/nullmodem-net/nullmodem/emu"
)

// System is paddles as an [emu.System].
type System struct{}

// Name is that of its consoles.
func (System) Name() string { return name }

// Takes takes the game that has no file.
func (System) Takes(game emu.Game) bool { return game.Path == "" }

// SaveFormat says that paddles keeps nothing.
func (System) SaveFormat(emu.Game) emu.SaveFormat { return emu.SaveFormat{} }

// Open starts a game.
func (System) Open(config emu.Config) (emu.Console, error) {
	if len(config.Options)+len(config.Devices) > 0 {
		return nil, errors.New("paddles has no options or controller types")
	}
	if config.Seats > MaxPlayers {
		return nil, fmt.Errorf("paddles has %d seats at most, not %d", MaxPlayers, config.Seats)
	}
	return New(config.Seats, config.Seed), nil
}
