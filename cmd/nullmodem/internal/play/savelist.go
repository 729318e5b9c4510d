package play

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
)

// This file lists a game's saves, and moves them about while no game runs.

// ListedSave is one of a game's saves.
type ListedSave = saves.Listed

// Saves lists a game's saves: the player's own, and then the newest first.
func (c *Config) Saves(game *Game) []ListedSave { return c.store().List(c.saved(game, "")) }

// AdoptSave makes a listed save the player's own, and keeps the one before.
func (c *Config) AdoptSave(game *Game, path string) error {
	return c.store().Adopt(c.saved(game, ""), path)
}

// ExportSave returns a listed save as one file, with a name for it.
func (c *Config) ExportSave(game *Game, path string) (name string, data []byte, err error) {
	return c.store().Export(c.saved(game, ""), path)
}

// ImportSave is like [Config.AdoptSave], for the content of a file that has a name.
func (c *Config) ImportSave(game *Game, name string, data []byte) error {
	g := c.saved(game, "")
	if g.Ext == "" {
		return fmt.Errorf("%s keeps no save, and %.200q is not a state", game.Title, name)
	}
	return c.store().Import(g, name, data, func(path string) error { return c.adoptFile(game, "", path) })
}

// aloneSave returns the save from which a game with no room starts, and where it saves. That is
// the player's own, unless they play from another, which then stays as it is too.
func (c *Config) aloneSave(game *Game, other string) (saves.Save, *saves.Slot, error) {
	if other == "" {
		slot := c.ownSlot(game, "")
		save, err := c.loadSave(slot)
		return save, slot, err
	}
	save, err := c.store().Read(c.saved(game, ""), other)
	if err == nil {
		c.report(Event{Kind: Save, Source: OtherSave, Path: other})
	}
	return save, c.matchSlot(game, ""), err
}
