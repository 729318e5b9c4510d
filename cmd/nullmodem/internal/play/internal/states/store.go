package states

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

const (
	// MaxAutomatic is the bytes that automatic states may take together.
	MaxAutomatic = 256 << 20
	// MaxPerGame is how many automatic states of one kind a game keeps.
	MaxPerGame = 10

	timeLayout = "2006-01-02_150405.000"
	// abandonedAfter is the age at which a half-written file is known to be a crash's.
	abandonedAfter = time.Minute
)

// Kind says why a state was saved. It is the state's folder within the store.
type Kind string

// The kinds. A state that a player made is never removed.
const (
	Made   Kind = ""
	InRoom Kind = "automatic/rooms"
	Alone  Kind = "automatic/alone"
)

// Store is the states of the home folder at Dir.
type Store struct{ Dir string }

// Entry is one file of a store.
type Entry struct {
	Path string
	Kind Kind
	// Game has the first digits of the game's hash.
	Game     string
	Modified time.Time
	size     int64
}

// fileName matches a state's name. A long random number after the extension marks one that is
// being written. A short one may be the player's, as in RetroArch's .state2.
var fileName = regexp.MustCompile(`-(\w{1,12})_\d{4}-\d\d-\d\d_\d{6}\.\d{3}\` + Ext + `(\d{5,})?$`)

// Is reports whether the entry is of the game with a hash.
func (e Entry) Is(hash string) bool { return e.Game == fmt.Sprintf("%.12s", hash) }

func (s Store) folder(kind Kind) string {
	return filepath.Join(s.Dir, "states", filepath.FromSlash(string(kind)))
}

// NewPath returns a path whose name no state has, for a state of a game.
func (s Store) NewPath(kind Kind, title, hash string) string {
	for at := time.Now(); ; at = at.Add(time.Millisecond) {
		name := fmt.Sprintf("%s-%.12s_%s%s", saves.FileName(title), hash, at.Format(timeLayout), Ext)
		if s.Find(name) == "" {
			return filepath.Join(s.folder(kind), name)
		}
	}
}

// Find returns the path of the state whose file has a name, or "".
func (s Store) Find(name string) string {
	for _, kind := range []Kind{Made, InRoom, Alone} {
		path := filepath.Join(s.folder(kind), filepath.Base(name))
		if _, err := os.Lstat(path); err == nil && filepath.Ext(path) == Ext {
			return path
		}
	}
	return ""
}

// Write makes or replaces a file atomically.
func Write(path string, f File) error {
	data, err := f.encode()
	if err != nil {
		return err
	}
	return home.WriteFile(path, data)
}

// List returns the states of some kinds, the newest first.
func (s Store) List(kinds ...Kind) []Entry {
	whole, _ := s.list(kinds...)
	return whole
}

func (s Store) list(kinds ...Kind) (whole, halfWritten []Entry) {
	for _, kind := range kinds {
		entries, _ := os.ReadDir(s.folder(kind)) // with no folder there are none
		for _, entry := range entries {
			name := fileName.FindStringSubmatch(entry.Name())
			info, err := entry.Info()
			if name == nil || err != nil || entry.IsDir() {
				continue
			}
			e := Entry{filepath.Join(s.folder(kind), entry.Name()), kind, name[1], info.ModTime(), info.Size()}
			if name[2] == "" {
				whole = append(whole, e)
			} else {
				halfWritten = append(halfWritten, e)
			}
		}
	}
	slices.SortFunc(whole, func(a, b Entry) int { return cmp.Or(b.Modified.Compare(a.Modified), cmp.Compare(b.Path, a.Path)) })
	return whole, halfWritten
}

// Prune removes automatic states until the rest fit a budget of bytes. Every game's newest
// is kept before any game's second newest, and so on. The file at the path inUse stays,
// whatever the clock has done, and so do those of a later release. A half-written file
// counts against the budget until it is old enough to be removed.
func (s Store) Prune(budget int64, inUse string) error {
	entries, halfWritten := s.list(InRoom, Alone)
	_, halfMade := s.list(Made)
	var errs []error
	for _, e := range slices.Concat(halfWritten, halfMade) {
		if time.Since(e.Modified).Abs() > abandonedAfter {
			errs = append(errs, os.Remove(e.Path))
		} else if e.Kind != Made {
			budget -= e.size
		}
	}
	newer, rank := map[string]int{}, map[string]int{}
	for _, e := range entries {
		group := string(e.Kind) + e.Game
		rank[e.Path] = newer[group]
		newer[group]++
	}
	rank[inUse] = -1
	slices.SortStableFunc(entries, func(a, b Entry) int { return rank[a.Path] - rank[b.Path] })
	for _, e := range entries {
		if e.Path == inUse || rank[e.Path] < MaxPerGame && e.size <= budget {
			budget -= e.size
		} else if !errors.Is(peekAt(e.Path), errNewer) {
			errs = append(errs, os.Remove(e.Path))
		}
	}
	return errors.Join(errs...)
}

// IsFile reports whether there is a state's file at a path.
func IsFile(path string) bool { return peekAt(path) == nil }

func peekAt(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = Peek(file)
	return err
}
