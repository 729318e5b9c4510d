package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/node"
)

// A state is named by its file in the home folder, and a save by its path in the game's
// list. So a page can reach nothing that is not listed.

// ReadState reads the listed state whose file has a name.
func (a *App) ReadState(file string) (*play.State, error) {
	path, err := a.Play.StatePath(file)
	if err != nil {
		return nil, err
	}
	return play.ReadState(path)
}

// RunningGame returns the hash of the game that runs here, or of the room's.
func (a *App) RunningGame() (hash string, err error) {
	if session := a.Status().Session; session != nil {
		return session.Status().Cartridge, nil
	}
	err = a.control(func(c *play.Controls) (err error) {
		hash, err = c.Hash()
		return err
	})
	return hash, err
}

// SaveState saves a state of the running game, and returns once that is on the disk.
func (a *App) SaveState() error {
	if session := a.Status().Session; session != nil {
		return session.SaveState()
	}
	var outcome <-chan error
	err := a.control(func(c *play.Controls) (err error) {
		outcome, err = c.SaveState()
		return err
	})
	if err != nil {
		return err
	}
	return <-outcome
}

// LoadState has the running game, or the whole room, go on from a state.
func (a *App) LoadState(file string) error {
	state, err := a.ReadState(file)
	if err != nil {
		return err
	}
	if session := a.Status().Session; session != nil {
		return session.LoadState(state)
	}
	if err := a.control(func(c *play.Controls) error { return c.LoadState(state) }); err != nil {
		return err
	}
	a.updateOffline(func(act *activity) { act.Paused, act.Offer = false, nil })
	return nil
}

func (a *App) stateAndGame(file string) (*play.State, *play.Game, error) {
	state, err := a.ReadState(file)
	if err != nil {
		return nil, nil, err
	}
	game, err := a.LoadGame(state.Setup.Hash)
	return state, game, err
}

// PlayState plays on from a state with no room. A game that is running ends only if the state loads.
func (a *App) PlayState(file string, locals int) error {
	state, game, err := a.stateAndGame(file)
	if err == nil {
		state, err = a.Play.TryAlone(game, state)
	}
	if err != nil {
		return err
	}
	return a.Begin(Alone(game, play.Solo{From: state, Locals: locals, Cheats: a.CheatsOn(game.Hash)}))
}

// HostState opens a room whose first game goes on from a state.
func (a *App) HostState(file string) error {
	state, game, err := a.stateAndGame(file)
	if err == nil && a.Status().Offline {
		_, err = a.Play.TryAlone(game, state)
	}
	if err != nil {
		return err
	}
	room := node.RoomConfig{Name: cmp.Or(state.Room, game.Title), Knock: true}
	rules := state.Rules()
	rules.Cheats = a.CheatsOn(game.Hash)
	return a.Begin(Host(a.Node, game, rules, room, node.Entrance{}))
}

// listedSave returns a game of the library, if it has a save at a path.
func (a *App) listedSave(hash, path string) (*play.Game, error) {
	game, err := a.LoadGame(hash)
	if err == nil && !slices.ContainsFunc(a.Play.Saves(game), func(save play.ListedSave) bool { return save.Path == path }) {
		return nil, fmt.Errorf("%s has no save %.300q", game.Title, path)
	}
	return game, err
}

// PlaySave plays a game alone from one of its saves, and leaves that and the player's own as they are.
func (a *App) PlaySave(hash, path string, locals int) error {
	game, err := a.listedSave(hash, path)
	if err == nil {
		_, _, err = a.Play.ExportSave(game, path) // a damaged one must not end a game that is running
	}
	if err != nil {
		return err
	}
	return a.Begin(Alone(game, play.Solo{Save: path, Locals: locals, Cheats: a.CheatsOn(hash)}))
}

// checkIdle refuses to replace a save while a game runs, which would write over the new one.
func (a *App) checkIdle() error {
	status := a.Status()
	if status.Offline && !status.Replay && status.Ended == "" || status.Session != nil && status.Session.Room().Lobby().Running {
		return errors.New("stop the game first: a save cannot be replaced while one is running")
	}
	return nil
}

// AdoptSave makes one of a game's saves the player's own, and keeps the one before.
func (a *App) AdoptSave(hash, path string) error {
	game, err := a.listedSave(hash, path)
	if err != nil {
		return err
	}
	if err := a.checkIdle(); err != nil {
		return err
	}
	return a.Play.AdoptSave(game, path)
}

// ExportSave returns one of a game's saves as a file, with a name for it.
func (a *App) ExportSave(hash, path string) (name string, data []byte, err error) {
	game, err := a.listedSave(hash, path)
	if err != nil {
		return "", nil, err
	}
	return a.Play.ExportSave(game, path)
}

// Import adds a file to a game's states if it is one, and else makes it the player's own save.
func (a *App) Import(hash, name string, data []byte) error {
	game, err := a.LoadGame(hash)
	if err != nil {
		return err
	}
	if play.IsState(name, data) {
		return a.Play.ImportState(game, name, data)
	}
	if err := a.checkIdle(); err != nil {
		return err
	}
	return a.Play.ImportSave(game, name, data)
}
