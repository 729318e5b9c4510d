package play

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/emu"
)

// asksForLink reports whether the host has named a way to link.
func (r Rules) asksForLink() bool { return r.Link != "" && r.Link != Off }

// chooseLink fills in the ways in which a room's game could be linked, and the one in which it
// is. Unless the rules say otherwise, two players are linked if the game's usual console can be.
func (c *Config) chooseLink(setup *Setup, game *Game, console emu.Console, rules Rules) error {
	protocol, byPackets := protocolOf(console), c.linksByPackets(game)
	if c.links(game, console) && !byPackets {
		setup.Ways = append(setup.Ways, Mirror)
	}
	if linked.HasCable(console) || protocol != "" || byPackets {
		setup.Ways = append(setup.Ways, Cable)
	}
	switch {
	case rules.Link == Cable && protocol != "":
		setup.Link, setup.Protocol = Cable, protocol
	case rules.asksForLink() && !setup.LinksSeats(setup.Seats) && setup.Ways != nil:
		return errors.New("--link joins two handhelds, so it needs two seats")
	case rules.asksForLink() && setup.Ways == nil:
		return fmt.Errorf("%s has no link port: --link is for Game Boy, Game Boy Advance and Neo Geo Pocket cartridges", setup.Core)
	case rules.asksForLink() && !slices.Contains(setup.Ways, rules.Link):
		return fmt.Errorf("%s cannot be linked by %s: use --link %s", setup.Core, rules.Link, setup.Ways[0])
	case rules.asksForLink():
		setup.Link = rules.Link
	case rules.Link == Off || !canLink(console):
	case setup.Seats > 2:
		c.warn(fmt.Sprintf("with %d seats, all share one %s: choose 2 seats to link two", setup.Seats, game.file.Console))
	case setup.Seats == 2 && rules.From == nil && rules.core == "" && len(rules.Cheats) == 0:
		setup.Link = Mirror
	}
	setup.NoPeek = rules.NoPeek
	if setup.Ways != nil {
		setup.Console = game.file.Console
	}
	return nil
}

// LinksSeats reports whether a game with so many seats could be linked. Only a core's own link,
// which is a cable and never a mirror, joins more than two.
func (s Setup) LinksSeats(seats int) bool {
	return len(s.Ways) > 0 && (seats == 2 || s.Ways[0] == Cable)
}

// takesCartridge reports whether a player can bring a game to a room with the setup.
func (s Setup) takesCartridge(game *Game) bool { return s.Link != "" && game.file.Console == s.Console }

// emulator returns what a setup's two handhelds run on.
func (c *Config) emulator(game *Game, setup Setup) (linked.Emulator, error) {
	system, ok := c.System(game.file, setup.Core).(emu.Linker)
	if !ok {
		return linked.Emulator{}, fmt.Errorf("%s has no link port: only Game Boy and Neo Geo Pocket cartridges can be linked", setup.Core)
	}
	return linked.Emulator{System: system, Name: setup.Core, Options: setup.Options}, nil
}
