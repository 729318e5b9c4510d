package app

import (
	"errors"
	"slices"
	"sync"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
)

// cheatChoices are the cheats that the player has switched on, by each game's hash. They
// last until the program ends, so that nobody cheats by having forgotten.
type cheatChoices struct {
	mu sync.Mutex
	on map[string][]emu.Cheat
}

// hostedSetup returns the room's next game, if that has a hash and this player is the host.
func (a *App) hostedSetup(hash string) (play.Setup, bool) {
	session := a.Status().Session
	if session == nil {
		return play.Setup{}, false
	}
	state := session.Room().Lobby()
	setup, _ := play.ParseSetup(state.Settings.Details) // one that cannot be read has no hash
	return setup, setup.Hash == hash && state.Host == session.Room().Self()
}

// CheatsOn returns the cheats with which this player would start a game.
func (a *App) CheatsOn(hash string) []emu.Cheat {
	if setup, hosted := a.hostedSetup(hash); hosted {
		return setup.Cheats
	}
	a.cheats.mu.Lock()
	defer a.cheats.mu.Unlock()
	return a.cheats.on[hash]
}

// CheatFiles reads the .cht files of a game in the library, or of the command line's.
func (a *App) CheatFiles(hash string) ([]play.CheatFile, error) {
	if a.NamedGame != nil && a.NamedGame.Hash == hash {
		return a.NamedGame.CheatFiles(a.NamedCheats), nil
	}
	game, err := a.LoadGame(hash)
	if err != nil {
		return nil, err
	}
	return game.CheatFiles(""), nil
}

// SwitchCheat switches a cheat on or off from a game's next start. A room that this player
// hosts with the game follows, so calls must not overlap with [App.Choose].
func (a *App) SwitchCheat(hash string, cheat emu.Cheat, on bool) error {
	// One that a former host chose can be switched off without any file.
	cheats := slices.DeleteFunc(slices.Clone(a.CheatsOn(hash)), func(c emu.Cheat) bool { return c == cheat })
	if on {
		files, err := a.CheatFiles(hash)
		if err != nil {
			return err
		}
		if cheats, err = withCheat(cheats, cheat, files); err != nil {
			return err
		}
	}
	if _, hosted := a.hostedSetup(hash); hosted {
		if err := a.Choose(func(c *Choice) { c.Cheats = cheats }); err != nil {
			return err
		}
	}
	a.cheats.mu.Lock()
	defer a.cheats.mu.Unlock()
	if a.cheats.on == nil {
		a.cheats.on = map[string][]emu.Cheat{}
	}
	a.cheats.on[hash] = cheats
	return nil
}

// withCheat adds a cheat in the order of the files, since a poke may test for the next.
func withCheat(cheats []emu.Cheat, cheat emu.Cheat, files []play.CheatFile) ([]emu.Cheat, error) {
	place := map[emu.Cheat]int{}
	for _, file := range files {
		for _, c := range file.Cheats {
			if c.Problem == nil && place[c.Cheat] == 0 {
				place[c.Cheat] = len(place) + 1
			}
		}
	}
	if place[cheat] == 0 {
		return nil, errors.New("that cheat is no longer in the game's files")
	}
	cheats = append(cheats, cheat)
	slices.SortStableFunc(cheats, func(a, b emu.Cheat) int { return place[a] - place[b] })
	return cheats, emu.CheckCheats(cheats)
}
