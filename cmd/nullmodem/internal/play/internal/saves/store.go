// Package saves keeps a player's saved games in the home folder.
//
// A save is a battery file, a folder of the core's own files, or both. Saves lie on
// shelves, which are folders of one layout:
//
//	saves/                the player's own
//	saves/second/         the second console's, when two here have the same cartridge
//	saves/matches/DATE/   those of a game that began with another save than the player's own
//	saves/earlier/DATE/   those that another save has replaced
//
// Every file is replaced atomically. One is overwritten only by the game that started
// from it, and at the same size: in any other case it is first copied to saves/earlier.
// Only the copies that rewinds leave there are ever removed: see [MaxRewound].
package saves

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/folder"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

const (
	root          = "saves"
	matchesFolder = "matches"
	earlierFolder = "earlier"
	secondFolder  = "second"
	// coresFolder, on each shelf, has a folder for each game, with what its core writes by itself.
	coresFolder = "cores"
	// hashDigits is how much of a game's hash ends the name of its save.
	hashDigits = 12
	// shelfTime is the layout of a shelf's name. Later ones of that second have -2, -3 and so on after it.
	shelfTime = "2006-01-02_150405"
)

// Store is the saves of one home folder.
type Store struct {
	Dir  string
	Warn func(text string)
}

// Game says whose save is meant.
type Game struct {
	Title, Hash string
	Path        string // of its file
	Kind        string // the extension of its content, as in emu.Game
	// OldHashes are those that version 1 gave the same game. A save that is named by
	// one of them is the game's own, and keeps that name.
	OldHashes []string
	// Unpatched has the hashes of the game without its patches, whose saves are offered.
	Unpatched []string
	emu.SaveFormat
}

// Save is what a game starts from.
type Save struct {
	Battery []byte
	Files   fs.FS // nil if the core has none
	// Path is the battery file, or else the core's folder, or else empty.
	Path string
}

// location is where a game's save is on one shelf, or would go.
type location struct{ battery, files string }

// FileName makes a title safe as part of a file's name on any system.
func FileName(title string) string {
	safe := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-()", r) {
			return r
		}
		return ' '
	}, title)
	return fmt.Sprintf("%.48s", strings.Join(strings.Fields(safe), "_"))
}

func (s Store) shelf(names ...string) string {
	return filepath.Join(s.Dir, root, filepath.Join(names...))
}

// newShelf returns an unused shelf in a folder, named for the present time.
func (s Store) newShelf(folder string) string {
	name := s.shelf(folder, time.Now().Format(shelfTime))
	shelf := name
	for n := 2; exists(shelf); n++ {
		shelf = fmt.Sprintf("%s-%d", name, n)
	}
	return shelf
}

// makeEarlierShelf makes an empty shelf in saves/earlier. Two consoles may save at the same
// moment, and only one of them can make a given folder.
func (s Store) makeEarlierShelf() (string, error) {
	if err := os.MkdirAll(s.shelf(earlierFolder), 0o700); err != nil {
		return "", err
	}
	for {
		shelf := s.newShelf(earlierFolder)
		if err := os.Mkdir(shelf, 0o700); !errors.Is(err, fs.ErrExist) {
			return shelf, err
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (g Game) on(shelf string) location {
	return location{g.paths(shelf, g.Ext)[0], g.paths(filepath.Join(shelf, coresFolder), "")[0]}
}

// paths returns what a folder has of a game, or else where that would go. The hash in
// a name finds it again after the game's file has been renamed. The one to use is first:
// that with the game's title, or else the newest.
func (g Game) paths(dir, ext string) []string {
	usual := filepath.Join(dir, FileName(g.Title)+"-"+g.shortHash()+ext)
	var paths []string
	entries, _ := os.ReadDir(dir) // with no folder there is no save yet
	for _, entry := range entries {
		name := entry.Name()
		endsName := func(hash string) bool { return strings.HasSuffix(strings.ToLower(name), "-"+short(hash)+ext) }
		if (endsName(g.Hash) || slices.ContainsFunc(g.OldHashes, endsName)) && name[0] != '.' {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return modified(b).Compare(modified(a)) })
	if i := slices.Index(paths, usual); i >= 0 || paths == nil {
		return append([]string{usual}, slices.DeleteFunc(paths, func(path string) bool { return path == usual })...)
	}
	return paths
}

// modified returns when a file, or the newest in a folder, last changed. It is zero if
// there is none.
func modified(path string) (newest time.Time) {
	info, err := os.Stat(path)
	if err != nil {
		return newest
	}
	if !info.IsDir() {
		return info.ModTime()
	}
	_ = fs.WalkDir(os.DirFS(path), ".", func(_ string, entry fs.DirEntry, err error) error { // it never fails
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.ModTime().After(newest) {
			newest = info.ModTime()
		}
		return nil
	})
	return newest
}

// setModified dates a file, or all in a folder. A copy that keeps its own date is no less whole.
func setModified(path string, at time.Time) {
	_ = filepath.WalkDir(path, func(path string, _ fs.DirEntry, _ error) error { return os.Chtimes(path, at, at) })
}

// read returns the save at a location, which may have none.
func (g Game) read(at location) (save Save, err error) {
	if !modified(at.files).IsZero() {
		save = Save{Files: os.DirFS(at.files), Path: at.files}
	}
	battery, err := readBattery(at.battery)
	if errors.Is(err, fs.ErrNotExist) {
		return save, nil
	} else if err != nil {
		return save, err
	}
	save.Path = at.battery
	if save.Battery, err = g.withClock(at.battery, battery); err != nil {
		return save, err
	}
	if g.Check != nil {
		if err := g.Check(save.Battery); err != nil {
			return save, fmt.Errorf("%s: %w", at.battery, err)
		}
	}
	return save, nil
}

// keepEarlier copies the parts of a save that are about to be replaced, and tells the player.
func (s Store) keepEarlier(g Game, from location, cause string) error {
	_, kept, err := s.copyToEarlier(g, from)
	if kept != "" {
		s.Warn(fmt.Sprintf("%s: the earlier save is kept as %s", cause, kept))
	}
	return err
}

// copyToEarlier returns a new shelf and the path of the copy on it. Both are empty if there is
// nothing to copy.
func (s Store) copyToEarlier(g Game, from location) (shelf, kept string, err error) {
	if modified(from.files).IsZero() && !exists(from.battery) {
		return "", "", nil
	}
	if shelf, err = s.makeEarlierShelf(); err != nil {
		return "", "", err
	}
	if kept, err = copySave(from, g.on(shelf)); kept == "" {
		_ = os.RemoveAll(shelf) // a part of a copy is of no use
		return "", "", err
	}
	return shelf, kept, nil
}

// copySave returns the path of the copy, which is empty if none was made.
func copySave(from, to location) (kept string, err error) {
	if !modified(from.files).IsZero() {
		kept = to.files
		if err := folder.Update(to.files, os.DirFS(from.files)); err != nil {
			return "", err
		}
		setModified(to.files, modified(from.files))
	}
	if exists(from.battery) {
		kept = to.battery
		battery, err := os.ReadFile(from.battery)
		if err == nil {
			err = home.WriteFile(to.battery, battery)
		}
		if err != nil {
			return "", err
		}
		setModified(to.battery, modified(from.battery))
	}
	if kept != "" {
		writePlayers(to, readPlayers(from))
	}
	return kept, nil
}

// nameFiles notes for which game's name the files in a core's folder are named, where
// that is not noted and the game has been renamed. The folder has the title that it had then.
func (g Game) nameFiles(dir string) {
	name := saveName.FindStringSubmatch(filepath.Base(dir))
	entries, _ := os.ReadDir(dir) // there may be none
	if name == nil || exists(filepath.Join(dir, folder.NameFile)) ||
		slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), g.Title+".") }) {
		return
	}
	for _, entry := range entries {
		for i, r := range entry.Name() {
			if stem := entry.Name()[:i]; r == '.' && FileName(stem) == name[1] && name[1] != FileName(g.Title) {
				_ = home.WriteFile(filepath.Join(dir, folder.NameFile), []byte(stem)) // the files then keep their names
				return
			}
		}
	}
}
