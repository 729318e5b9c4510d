package saves

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/folder"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

// Offer is a save that the player may prefer to their own.
type Offer struct {
	// Path is what [Store.Adopt] takes.
	Path string
	// Earlier says that it is an earlier version's, and not from a match of this one.
	Earlier bool
	Time    time.Time
}

// Offer returns the newest save of a game from a match, if that is newer than the
// player's own. While the player has none, an earlier version's saves count too.
func (s Store) Offer(g Game) *Offer {
	if g.Ext == "" {
		return nil
	}
	own := g.on(s.shelf())
	var shelves []string
	matches, _ := os.ReadDir(s.shelf(matchesFolder)) // there may have been none
	for _, match := range matches {
		shelves = append(shelves, s.shelf(matchesFolder, match.Name()))
	}
	versions := []Game{g}
	if own.modified().IsZero() {
		shelves = append(shelves, s.shelf())
		versions = append(versions, s.earlierVersions(g, shelves)...)
	}
	own.battery = g.orBeside(own.battery)
	best, offer := own, Offer{Time: own.modified()}
	for _, version := range versions {
		for _, shelf := range shelves {
			if at := version.on(shelf); at.modified().After(offer.Time) {
				best, offer = at, Offer{Earlier: version.Hash != g.Hash, Time: at.modified()}
			}
		}
	}
	save, err := g.read(best)
	if err != nil || best == own || g.holds(own, save) {
		return nil
	}
	offer.Path = save.Path
	return &offer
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
	want, wantErr := folder.Sum(save.Files)
	got, gotErr := folder.Sum(os.DirFS(at.files))
	return wantErr == nil && gotErr == nil && want.Equal(got)
}

// saveName is the name of a battery file without its extension, or of a core's folder.
var saveName = regexp.MustCompile(fmt.Sprintf(`^(.*)-([0-9a-f]{%d})$`, hashDigits))

// earlierVersions returns the games with saves on some shelves that were played from
// the same file as g. Where that is not known, or their file is gone, the title decides.
func (s Store) earlierVersions(g Game, shelves []string) (games []Game) {
	sources, _ := s.readSources()
	seen := map[string]bool{g.shortHash(): true}
	for _, shelf := range shelves {
		batteries, _ := os.ReadDir(shelf) // a shelf need not have either
		folders, _ := os.ReadDir(filepath.Join(shelf, coresFolder))
		for _, entry := range append(batteries, folders...) {
			name := saveName.FindStringSubmatch(strings.TrimSuffix(entry.Name(), g.Ext))
			if name == nil || seen[name[2]] {
				continue
			}
			title, hash := name[1], name[2]
			if source := sources[hash]; source == g.source() || title == FileName(g.Title) && !exists(source) {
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
	dir, name := filepath.Split(filepath.Clean(path))
	from := location{battery: path}
	switch stem := strings.TrimSuffix(name, g.Ext); {
	case info.IsDir() && !saveName.MatchString(name):
		return fmt.Errorf("%s is a folder: name a %s file, or a folder in saves/%s", path, g.Ext, coresFolder)
	case info.IsDir():
		from = location{filepath.Join(dir, "..", name+g.Ext), path}
	case saveName.MatchString(stem):
		from.files = filepath.Join(dir, coresFolder, stem)
	}
	save, err := g.read(from)
	own := g.on(s.shelf())
	if err != nil || g.holds(own, save) {
		return err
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
	s.noteSource(g)
	return nil
}
