package play

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
)

// Offer is a save that the player may prefer to their own. See [Config.Save] and [Session.UseSave].
type Offer = saves.Offer

func (c *Config) store() saves.Store { return saves.Store{Dir: c.Dir, Warn: c.warn} }

// saved describes a game that has a file to the store.
func (c *Config) saved(game *Game) saves.Game {
	g := saves.Game{Title: game.Title, Hash: game.Hash, Path: game.file.Path, Ext: ".srm"}
	if c.builtIn(game) {
		g.Ext, g.Grows = ".flash", true
		g.Check = func(save []byte) error { return checkFlash(game, save) }
	}
	return g
}

// checkFlash returns what is wrong with a handheld's save, if the cartridge is not at fault.
func checkFlash(game *Game, save []byte) error {
	_, err := ngpc.New(ngpc.Config{Cartridge: game.file.Data, Battery: save})
	if err != nil {
		if _, without := ngpc.New(ngpc.Config{Cartridge: game.file.Data}); without == nil {
			return err
		}
	}
	return nil
}

// ownSlot returns the slot of the player's own save, or nil for a game that has none.
func (c *Config) ownSlot(game *Game) *saves.Slot {
	if game.file == nil {
		return nil
	}
	return c.store().Own(c.saved(game))
}

// loadSave reads a slot, which may be nil, for a game that is about to start from it.
func (c *Config) loadSave(slot *saves.Slot) (saves.Save, error) {
	if slot == nil {
		return saves.Save{}, nil
	}
	save, err := slot.Load()
	if err == nil && save.Path == "" {
		c.report(Event{Kind: Save, Source: NoSave})
	} else if err == nil {
		c.report(Event{Kind: Save, Source: OwnSave, Path: save.Path})
	}
	return save, err
}

// adoptSave makes the save at a path the player's own for a game.
func (c *Config) adoptSave(game *Game, path string) error {
	if game.file == nil {
		return fmt.Errorf("%s keeps no save, so it cannot start from %s", game.Title, path)
	}
	return c.store().Adopt(c.saved(game), path)
}

// adoptNamedSave adopts Config.Save, if there is one.
func (c *Config) adoptNamedSave(game *Game) error {
	if c.Save == "" {
		return nil
	}
	return c.adoptSave(game, c.Save)
}

// offerSave tells the player of a better save than their own, and returns it or nil. The
// first game has no offer if Config.Save has chosen for it.
func (c *Config) offerSave(game *Game) *Offer {
	named := c.Save != ""
	c.Save = ""
	if named || game.file == nil {
		return nil
	}
	offer := c.store().Offer(c.saved(game))
	if offer != nil {
		c.report(Event{Kind: Offered, Offer: offer})
	}
	return offer
}
