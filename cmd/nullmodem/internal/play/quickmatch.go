package play

import (
	"errors"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/node"
)

// errOtherGame keeps a stranger from learning which games and cores a player has, and from running them.
var errOtherGame = errors.New("the host has chosen another game or core, and a quick match plays only the one that you asked for")

// errQuickMatchCheats keeps a stranger's codes from the core. The player is never asked before a start.
var errQuickMatchCheats = errors.New("a quick match takes no cheats")

// ForQuickMatch tries a game out, and returns the config for playing it with a stranger. Such a
// match neither reads nor writes a save, and starts once both have loaded the game.
func (c Config) ForQuickMatch(game *Game) (Config, error) {
	console, err := c.open(game, Setup{}, power{seats: 2, clock: c.clock()})
	if err != nil {
		return c, err
	}
	defer console.Close()
	c.QuickMatch = &node.Label{Title: game.Title, Hash: game.Hash, Kind: console.Info().Name}
	c.Save, c.Handover, c.StartAt = "", nil, 2 // a game that is handed over holds its save
	unguarded := c
	c.Open = func(system emu.System, hash string, config emu.Config) (emu.Console, error) {
		if hash != game.Hash || config.Emulator != "" && config.Emulator != c.QuickMatch.Kind {
			return nil, errOtherGame
		}
		return unguarded.openOn(system, game, config)
	}
	return c, nil
}
