package gamefile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
	ondisk "github.com/nullmodem-net/nullmodem/internal/folder"
)

const cacheVersion = 2

// Cache names a file that remembers hashes, so that a game is read again only when one of
// its files or patches has come, gone, or changed in size or time. The file is made when
// needed, and made anew if it is damaged or older. One of a later version is neither used nor replaced.
type Cache string

type index struct {
	Version int               `json:"version"`
	Files   map[string]*entry `json:"files"`
	changed bool
	patches patchIndex
}

// entry is what one file on disk holds.
type entry struct {
	// Stamps are of that file, then of the tracks that it names.
	Stamps []stamp `json:"stamps"`
	Games  []game  `json:"games"`
}

// game is a game in a file, or if it has no hash, the damage that was found in its place.
type game struct {
	File
	Damage string `json:"damage,omitempty"`
	// Patches are those that were beside it under PatchNames.
	PatchNames []string `json:"patch_names,omitempty"`
	Patches    []stamp  `json:"patches,omitempty"`
}

type stamp struct {
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"` // Unix nanoseconds
}

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}
	}
	return stamp{path, info.Size(), info.ModTime().UnixNano()}
}

func stampsOf(paths []string) (stamps []stamp) {
	for _, path := range paths {
		stamps = append(stamps, stampOf(path))
	}
	return stamps
}

// examine hashes the games in a file. It returns nil if there is nothing to remember.
func (x *index) examine(ctx context.Context, path string) *entry {
	e := &entry{Stamps: []stamp{stampOf(path)}}
	s, err := openSource(path)
	if errors.As(err, &damageError{}) {
		e.Games = []game{{Damage: err.Error()}}
		return e
	}
	if err != nil {
		return nil
	}
	defer s.close()
	for _, parts := range s.games {
		g := game{PatchNames: s.patchNames(parts)}
		g.Patches = stampsOf(x.patches.beside(path, g.PatchNames))
		var f *File
		c, err := s.content(parts, &x.patches, emu.Overrides{})
		if err == nil {
			e.Stamps = append(e.Stamps, stampsOf(c.tracks())...)
			f, err = c.load(ctx)
		}
		switch {
		case err == nil:
			g.File = *f
			g.Data, g.Header, g.Notes = nil, nil, nil
		case errors.As(err, &damageError{}):
			g.Damage = err.Error()
		case len(s.games) == 1 || ctx.Err() != nil || errors.As(err, new(*os.PathError)):
			return nil // it may be whole or readable next time
		}
		e.Games = append(e.Games, g)
	}
	return e
}

func (x *index) isFresh(path string, e *entry) bool {
	return e != nil && len(e.Stamps) > 0 &&
		!slices.ContainsFunc(e.Stamps, func(s stamp) bool { return s != stampOf(s.Path) }) &&
		!slices.ContainsFunc(e.Games, func(g game) bool { return !slices.Equal(g.Patches, stampsOf(x.patches.beside(path, g.PatchNames))) })
}

// Load is like [Load], and adds the old hashes of the game's other copies that are
// remembered. Version 1 may have saved under any of them.
func (c Cache) Load(path string) (*File, error) {
	f, err := Load(path)
	if err == nil {
		c.read().addOldHashes(f)
	}
	return f, err
}

func (x *index) addOldHashes(f *File) {
	for _, e := range x.Files {
		for _, g := range e.Games {
			if g.Hash == f.Hash {
				f.OldHashes = append(f.OldHashes, g.OldHashes...)
			}
		}
	}
	slices.Sort(f.OldHashes)
	f.OldHashes = slices.Compact(f.OldHashes)
}

// forgetMissing drops games that were under dirs and are gone. Those of a
// folder that shows no games at all stay, since its drive may be unplugged.
func (x *index) forgetMissing(dirs, paths []string) {
	for _, dir := range dirs {
		abs, err := filepath.Abs(dir)
		if err != nil {
			continue
		}
		prefix := abs + string(filepath.Separator)
		present := map[string]bool{}
		for _, path := range paths {
			if strings.HasPrefix(path, prefix) {
				present[path] = true
			}
		}
		for path := range x.Files {
			if len(present) > 0 && !present[path] && strings.HasPrefix(path, prefix) {
				delete(x.Files, path)
				x.changed = true
			}
		}
	}
}

func (c Cache) read() *index {
	var x index
	data, err := os.ReadFile(string(c))
	if err != nil || json.Unmarshal(data, &x) != nil || x.Version != cacheVersion || x.Files == nil {
		return &index{Version: max(x.Version, cacheVersion), Files: map[string]*entry{}}
	}
	maps.DeleteFunc(x.Files, func(_ string, e *entry) bool { return e == nil })
	return &x
}

func (c Cache) write(x *index) error {
	if c == "" || !x.changed {
		return nil
	}
	if x.Version > cacheVersion {
		return fmt.Errorf("cannot remember the games' hashes: %s is version %d, from a newer nullmodem, and this one reads version %d; update, or delete the file",
			c, x.Version, cacheVersion)
	}
	data, err := json.Marshal(x)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(string(c)), 0o700)
	}
	if err == nil {
		err = ondisk.WriteFile(string(c), data)
	}
	if err != nil {
		return fmt.Errorf("cannot remember the games' hashes: %w", err)
	}
	return nil
}
