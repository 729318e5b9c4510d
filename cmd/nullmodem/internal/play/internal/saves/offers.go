package saves

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/folder"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

// Offer is a save that the player may prefer to their own.
type Offer struct {
	// Path is what [Store.Adopt] takes.
	Path string `json:"path"`
	// Earlier says that it is an earlier version's, and not from a match of this one.
	Earlier bool      `json:"earlier"`
	Time    time.Time `json:"time"`

	store Store
	game  Game
}

// Answer makes the save the player's own, or declines it.
func (o *Offer) Answer(take bool) error {
	if take {
		return o.store.Adopt(o.game, o.Path)
	}
	o.store.answered(o.game)
	return nil
}

// Offer returns the newest save of a game from a match, if that is newer than the
// player's own. While the player has none, an earlier version's saves count too. An
// offer stands until it is answered, or another save is adopted.
func (s Store) Offer(g Game) *Offer {
	if g.Ext == "" {
		return nil
	}
	g = s.withNotedHash(g)
	own := g.on(s.shelf())
	shelves := s.shelvesIn(matchesFolder)
	versions := []Game{g}
	if own.modified().IsZero() {
		shelves = append(shelves, s.shelf())
		versions = append(versions, s.earlierVersions(g, shelves)...)
	}
	own.battery = g.orForeign(own.battery)
	noted := s.readNotes().Games[g.shortHash()]
	best, offer := own, Offer{Time: slices.MaxFunc([]time.Time{own.modified(), noted.Answered}, time.Time.Compare)}
	for _, version := range versions {
		for _, shelf := range shelves {
			if at := version.on(shelf); at.modified().After(offer.Time) {
				best, offer = at, Offer{Earlier: version.Hash != g.Hash, Time: at.modified()}
			}
		}
	}
	if best == own && noted.Offer != nil {
		best, offer = g.at(noted.Offer.Path), *noted.Offer
	}
	save, err := g.read(best)
	if err != nil || g.holds(own, save) {
		return nil
	}
	offer.Path, offer.store, offer.game = save.Path, s, g
	s.note(g, func(n *note) { n.Offer = &offer })
	return &offer
}

// answered has no save that exists now be offered for a game again.
func (s Store) answered(g Game) {
	s.note(g, func(n *note) { n.Offer, n.Answered = nil, time.Now() })
}

// at returns the location of the save that has a battery file or a core's folder at a
// path. On a shelf, the other comes with it.
func (g Game) at(path string) location {
	dir, name := filepath.Split(filepath.Clean(path))
	switch stem, isBattery := strings.CutSuffix(name, g.Ext); {
	case !saveName.MatchString(stem):
		return location{battery: path}
	case isBattery:
		return location{path, filepath.Join(dir, coresFolder, stem)}
	}
	return location{filepath.Join(dir, "..", name+g.Ext), path}
}

func (at location) modified() time.Time {
	battery, files := modified(at.battery), modified(at.files)
	if files.After(battery) {
		return files
	}
	return battery
}

// holds reports whether a location has all the parts of a save.
func (g Game) holds(at location, save Save) bool {
	there, err := g.read(at)
	if err != nil || save.Battery != nil && !bytes.Equal(save.Battery, there.Battery) {
		return false
	}
	if save.Files == nil {
		return true
	}
	want, wantErr := folder.List(save.Files)
	got, gotErr := folder.List(os.DirFS(at.files))
	return wantErr == nil && gotErr == nil && maps.Equal(want, got)
}

// saveName is the name of a battery file without its extension, or of a core's folder.
var saveName = regexp.MustCompile(fmt.Sprintf(`^(.*)-([0-9a-f]{%d})$`, hashDigits))

// earlierVersions returns the games with saves on some shelves that were played from
// the same file as g, or that are g without its patches. Where the file is not known, or
// is gone, the title decides.
func (s Store) earlierVersions(g Game, shelves []string) (games []Game) {
	notes := s.readNotes().Games
	seen := map[string]bool{g.shortHash(): true}
	for _, hash := range g.OldHashes {
		seen[short(hash)] = true
	}
	for _, hash := range g.Unpatched {
		seen[short(hash)] = true
		games = append(games, Game{Title: g.Title, Hash: hash, SaveFormat: g.SaveFormat})
	}
	for _, shelf := range shelves {
		batteries, _ := os.ReadDir(shelf) // a shelf need not have either
		folders, _ := os.ReadDir(filepath.Join(shelf, coresFolder))
		for _, entry := range append(batteries, folders...) {
			name := saveName.FindStringSubmatch(strings.TrimSuffix(entry.Name(), g.Ext))
			if name == nil || seen[name[2]] {
				continue
			}
			title, hash := name[1], name[2]
			if source := notes[hash].Path; source == g.source() || title == FileName(g.Title) && !exists(source) {
				seen[hash] = true
				games = append(games, Game{Title: g.Title, Hash: hash, SaveFormat: g.SaveFormat})
			}
		}
	}
	return games
}

// Adopt makes the save at a path the player's own, and keeps the one that it replaces.
// The path is a battery file or a core's folder. On a shelf, the other comes with it.
func (s Store) Adopt(g Game, path string) error {
	if g.Ext == "" {
		return fmt.Errorf("%s keeps no save, so it cannot start from %s", g.Title, path)
	}
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("cannot read the save: %w", err)
	}
	g = s.withNotedHash(g)
	from, own := g.at(path), g.on(s.shelf())
	if info.IsDir() && from.files != path {
		return fmt.Errorf("%s is a folder: name a %s file, or a folder in saves/%s", path, g.Ext, coresFolder)
	}
	g.nameFiles(from.files)
	save, err := g.read(from)
	if err != nil {
		return err
	}
	if g.holds(own, save) {
		s.answered(g)
		return nil
	}
	replaced := own
	if save.Battery == nil {
		replaced.battery = ""
	}
	if save.Files == nil {
		replaced.files = ""
	}
	err = s.keepEarlier(g, replaced, "another save has become yours")
	if err == nil && save.Battery != nil {
		err = home.WriteFile(own.battery, save.Battery)
	}
	if err == nil && save.Files != nil {
		err = folder.Mirror(own.files, save.Files)
	}
	if err != nil {
		return fmt.Errorf("cannot make %s your save: %w", path, err)
	}
	writePlayers(own, readPlayers(from))
	s.answered(g)
	return nil
}

// AdoptCoreFile is like [Store.Adopt], for a game whose core keeps its save in a file of its own.
func (s Store) AdoptCoreFile(g Game, path string) error {
	if info, err := os.Stat(path); err != nil || info.IsDir() || g.Ext == "" {
		return s.Adopt(g, path)
	}
	save, err := g.read(location{battery: path})
	if err != nil {
		return err
	}
	g = s.withNotedHash(g)
	own := g.on(s.shelf()).files
	g.nameFiles(own)
	name, _ := os.ReadFile(filepath.Join(own, folder.NameFile)) // there is none before the first save
	stem := cmp.Or(string(name), g.Title)
	err = s.keepEarlier(g, location{files: own}, "another save has become yours")
	if err == nil {
		err = errors.Join(home.WriteFile(filepath.Join(own, folder.NameFile), []byte(stem)), home.WriteFile(filepath.Join(own, stem+strings.ToLower(filepath.Ext(path))), save.Battery))
	}
	return err
}
