package play

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/states"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
)

// Offer is a save that the player may prefer to their own. See [Config.Save] and [Session.UseSave].
type Offer = saves.Offer

func (c *Config) store() saves.Store { return saves.Store{Dir: c.Dir, Warn: c.warn} }

// saved describes a game to the store. Its Ext is empty if it keeps nothing.
func (c *Config) saved(game *Game, emulator string) saves.Game {
	format := c.System(game.file, emulator).SaveFormat(game.file)
	if c.QuickMatch != nil {
		return saves.Game{Title: game.Title, Hash: game.Hash} // a stranger neither gets the player's save nor leaves one
	}
	return saves.Game{
		Title: game.Title, Hash: game.Hash, OldHashes: game.oldHashes, Unpatched: game.unpatched,
		Path: gamefile.LoosePath(game.file.Path), Kind: game.file.Ext, SaveFormat: format,
	}
}

// ownSlot returns the slot of the player's own save, or nil for a game that keeps none.
func (c *Config) ownSlot(game *Game, emulator string) *saves.Slot {
	return c.store().Own(c.saved(game, emulator))
}

// matchSlot is like ownSlot, for a match that begins with somebody else's save.
func (c *Config) matchSlot(game *Game, emulator string) *saves.Slot {
	return c.store().Match(c.saved(game, emulator))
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

// adoptNamedSave makes Config.Save, if there is one, the player's own.
func (c *Config) adoptNamedSave(game *Game, emulator string) error {
	if c.Save == "" {
		return nil
	}
	return c.adoptFile(game, emulator, c.Save)
}

func (c *Config) adoptFile(game *Game, emulator, path string) error {
	if states.IsFile(path) {
		return fmt.Errorf("%s is a state, not a save: name it with --state", path)
	}
	console, err := c.open(game, Setup{Core: emulator}, power{seats: 2})
	if err != nil {
		return err
	}
	defer console.Close()
	g := c.saved(game, emulator)
	if battery, err := console.Battery(); err == nil && len(battery) == 0 && !g.Grows {
		return c.store().AdoptCoreFile(g, path)
	}
	return c.store().Adopt(g, path)
}

// offerSave tells the player of a better save than their own, and returns it or nil. The
// first game has no offer if Config.Save has chosen for it.
func (c *Config) offerSave(game *Game, emulator string) *Offer {
	if c.Save != "" {
		c.Save = ""
		return nil
	}
	offer := c.store().Offer(c.saved(game, emulator))
	if offer != nil {
		c.report(Event{Kind: Offered, Offer: offer})
	}
	return offer
}
