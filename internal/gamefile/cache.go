package gamefile

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	ondisk "github.com/nullmodem-net/nullmodem/internal/folder"
)

const cacheVersion = 1

// Cache names a file that remembers hashes, so that a game is read again only
// when its size or its time of change differs. The file is made when needed,
// and made anew if it is damaged. One of a later version is neither used nor replaced.
type Cache string

type index struct {
	Version int               `json:"version"`
	Games   map[string]*entry `json:"games"`
	changed bool
}

type entry struct {
	Name string `json:"name"`
	Ext  string `json:"ext"`
	Hash string `json:"hash"`
	// Files are the game's own file, then the tracks that it names.
	Files []stamp `json:"files"`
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

// examine hashes the game at path. It returns nil if that is no game.
func examine(ctx context.Context, path string) *entry {
	e := &entry{Files: []stamp{stampOf(path)}}
	c, err := Open(path)
	if err != nil {
		return nil
	}
	defer c.Close()
	for _, track := range c.tracks() {
		e.Files = append(e.Files, stampOf(track))
	}
	e.Name, e.Ext = c.Name, c.Ext
	if e.Hash, err = c.hash(ctx); err != nil {
		return nil
	}
	return e
}

func (e *entry) fresh() bool {
	for _, s := range e.Files {
		if s != stampOf(s.Path) {
			return false
		}
	}
	return len(e.Files) > 0
}

func (e *entry) file(path string) File {
	return File{Path: path, Name: e.Name, Ext: e.Ext, Console: cartridgeConsoles[e.Ext], Hash: e.Hash}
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
		for path := range x.Games {
			if len(present) > 0 && !present[path] && strings.HasPrefix(path, prefix) {
				delete(x.Games, path)
				x.changed = true
			}
		}
	}
}

func (c Cache) read() *index {
	var x index
	data, err := os.ReadFile(string(c))
	if err != nil || json.Unmarshal(data, &x) != nil || x.Version != cacheVersion || x.Games == nil {
		return &index{Version: max(x.Version, cacheVersion), Games: map[string]*entry{}}
	}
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
