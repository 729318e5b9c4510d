package saves

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/folder"
)

// Origin says how a save came about.
type Origin string

// The origins.
const (
	Mine          Origin = "mine"
	FromMatch     Origin = "match"
	Replaced      Origin = "replaced"
	SecondConsole Origin = "second"
	OtherVersion  Origin = "version" // of the game
	OtherEmulator Origin = "emulator"
	// Spare is beside the player's own, under another of the game's titles.
	Spare Origin = "spare"
)

// Listed is one of a game's saves.
type Listed struct {
	// Path is what [Store.Adopt], [Store.Read] and [Store.Export] take.
	Path   string    `json:"path"`
	Origin Origin    `json:"origin"`
	Time   time.Time `json:"time"`
	// Players are the others who played, where that is known.
	Players []string `json:"players"`
}

// shelvesIn returns the shelves in a folder, of which there may be none.
func (s Store) shelvesIn(folder string) (shelves []string) {
	entries, _ := os.ReadDir(s.shelf(folder))
	for _, entry := range entries {
		shelves = append(shelves, s.shelf(folder, entry.Name()))
	}
	return shelves
}

// List returns all of a game's saves: the player's own, and then the newest first.
func (s Store) List(g Game) []Listed {
	list := []Listed{}
	if g.Ext == "" {
		return list
	}
	g = s.withNotedHash(g)
	add := func(origin Origin, at location) {
		path := at.battery
		if !exists(path) {
			path = at.files
		}
		if when := at.modified(); !when.IsZero() {
			list = append(list, Listed{path, origin, when, readPlayers(at)})
		}
	}
	add(Mine, g.on(s.shelf()))
	mine, matches := len(list), s.shelvesIn(matchesFolder)
	for _, path := range g.paths(s.shelf(), g.Ext)[1:] {
		add(Spare, g.at(path))
	}
	add(SecondConsole, g.on(s.shelf(secondFolder)))
	for _, shelf := range matches {
		add(FromMatch, g.on(shelf))
	}
	for _, shelf := range s.shelvesIn(earlierFolder) {
		add(Replaced, g.on(shelf))
	}
	shelves := slices.Concat(matches, []string{s.shelf()})
	for _, version := range s.earlierVersions(g, shelves) {
		for _, shelf := range shelves {
			add(OtherVersion, version.on(shelf))
		}
	}
	for _, path := range g.foreign() {
		add(OtherEmulator, location{battery: path})
	}
	slices.SortStableFunc(list[mine:], func(a, b Listed) int { return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(b.Path, a.Path)) })
	return list
}

// Read returns the save at a path, as [Store.Adopt] would take it.
func (s Store) Read(g Game, path string) (Save, error) {
	at := g.at(path)
	g.nameFiles(at.files)
	save, err := g.read(at)
	if err == nil && save.Path == "" {
		err = fmt.Errorf("the save %s is gone", path)
	}
	return save, err
}

// Content is what a state holds of a save.
type Content struct {
	Battery []byte
	Files   folder.Listing
}

// Agrees reports whether the slot has nothing that a game with this content would
// replace. A save that cannot be read agrees with none.
func (s *Slot) Agrees(c Content) bool {
	save, err := s.game.read(location{s.game.orForeign(s.at.battery), s.at.files})
	files, listErr := folder.List(os.DirFS(s.at.files))
	if errors.Join(err, listErr) != nil {
		return false
	}
	theirs := maps.Clone(c.Files)
	delete(theirs, folder.NameFile)
	delete(files, folder.NameFile)
	return (len(save.Battery) == 0 || s.game.sameBattery(save.Battery, c.Battery)) && (len(files) == 0 || maps.Equal(files, theirs))
}

// sameBattery allows for the padding in which emulators differ.
func (g Game) sameBattery(a, b []byte) bool {
	n := min(len(a), len(b))
	return bytes.Equal(a, b) || !g.Grows && n > 0 && bytes.Equal(a[:n], b[:n]) && isPadding(a[n:]) && isPadding(b[n:])
}
