package saves

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/home"
)

const (
	notesFile    = "saves.json" // in the home folder
	notesVersion = 1
)

type notes struct {
	Version int             `json:"version"`
	Games   map[string]note `json:"games"` // by the digits of the hash that name a save
}

// note is what is known of a game's save beyond its files.
type note struct {
	// Path is the game's file. A new version of a hack has another hash, and is known by
	// being at the same path.
	Path string `json:"path"`
	// OldHash has the digits that name the save, if they are version 1's. Only one dump
	// of the game has that hash, and the others learn it here.
	OldHash string `json:"old_hash,omitempty"`
	// Offer is still to be answered, and Answered is when the last one was.
	Offer    *Offer    `json:"offer,omitempty"`
	Answered time.Time `json:"answered,omitzero"`
}

func short(hash string) string { return fmt.Sprintf("%.*s", hashDigits, hash) }

func (g Game) shortHash() string { return short(g.Hash) }

func (g Game) source() string {
	path, _ := filepath.Abs(g.Path) // it fails only with no working folder, and the title then decides
	return path
}

// readNotes takes a damaged file for an empty one, and reads only the version of a later one.
func (s Store) readNotes() notes {
	var file notes
	data, _ := os.ReadFile(filepath.Join(s.Dir, notesFile))
	if err := json.Unmarshal(data, &file); err != nil || file.Version != notesVersion || file.Games == nil {
		return notes{max(file.Version, notesVersion), map[string]note{}}
	}
	return file
}

// note changes a game's note, and brings its path up to date.
func (s Store) note(g Game, change func(*note)) {
	file := s.readNotes()
	n := file.Games[g.shortHash()]
	n.Path = g.source()
	change(&n)
	if file.Version > notesVersion || n == file.Games[g.shortHash()] {
		return
	}
	file.Games[g.shortHash()] = n
	if data, err := json.MarshalIndent(file, "", "  "); err == nil {
		_ = home.WriteFile(filepath.Join(s.Dir, notesFile), data) // without it, titles and times decide
	}
}

func (s Store) noteSource(g Game) { s.note(g, func(*note) {}) }

// noteOldHash remembers which of a game's old hashes names a save, if any does.
func (s Store) noteOldHash(g Game, save Save) {
	for _, hash := range g.OldHashes {
		if strings.HasSuffix(strings.TrimSuffix(save.Path, g.Ext), "-"+short(hash)) {
			s.note(g, func(n *note) { n.OldHash = short(hash) })
			return
		}
	}
}

// withNotedHash returns a game with the old hash that has been noted for any of its dumps.
func (s Store) withNotedHash(g Game) Game {
	if hash := s.readNotes().Games[g.shortHash()].OldHash; hash != "" {
		g.OldHashes = append(slices.Clip(g.OldHashes), hash)
	}
	return g
}
