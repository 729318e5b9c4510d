package main

import (
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
)

// pickCheats returns the cheats that the command line switches on for its game.
func (p *program) pickCheats(game *play.Game) ([]emu.Cheat, error) {
	p.cheatedGame = game
	cheats, err := game.PickCheats(p.cheatFile, p.cheats)
	if err == nil && p.cheatFile != "" && len(cheats) == 0 {
		p.out.warn(p.cheatFile + " has no cheat switched on: choose some with --cheat, or in the page")
	}
	return cheats, err
}

// tellOfCheats prints the cheats that are on, if they have changed.
func (p *printer) tellOfCheats(names []string) {
	p.mu.Lock()
	changed := !slices.Equal(p.cheats, names)
	p.cheats = names
	p.mu.Unlock()
	text := "Cheats are on: " + strings.Join(names, ", ") + "."
	if len(names) == 0 {
		text = "Cheats are off."
	}
	if changed {
		p.event(string(play.Cheats), fields{"cheats": names}, text)
	}
}
