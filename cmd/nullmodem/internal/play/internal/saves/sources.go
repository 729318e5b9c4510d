package saves

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nullmodem-net/nullmodem/internal/home"
)

// sourcesFile says from which file each game with a save was played. A new version of a
// hack has another hash, and is known by being at the same path.
const (
	sourcesFile    = "sources.json"
	sourcesVersion = 1
)

type sources struct {
	Version int               `json:"version"`
	Paths   map[string]string `json:"paths"` // by the digits of the hash that name a save
}

func (g Game) shortHash() string { return fmt.Sprintf("%.*s", hashDigits, g.Hash) }

func (g Game) source() string {
	path, _ := filepath.Abs(g.Path) // it fails only with no working folder, and the title then decides
	return path
}

// readSources takes a damaged file for an empty one. One of a later version is not writable.
func (s Store) readSources() (paths map[string]string, writable bool) {
	var file sources
	data, _ := os.ReadFile(s.shelf(sourcesFile))
	err := json.Unmarshal(data, &file)
	if err != nil || file.Version != sourcesVersion || file.Paths == nil {
		return map[string]string{}, file.Version <= sourcesVersion
	}
	return file.Paths, true
}

func (s Store) noteSource(g Game) {
	paths, writable := s.readSources()
	if !writable || paths[g.shortHash()] == g.source() {
		return
	}
	paths[g.shortHash()] = g.source()
	if data, err := json.MarshalIndent(sources{sourcesVersion, paths}, "", "  "); err == nil {
		_ = home.WriteFile(s.shelf(sourcesFile), data) // without it, the title decides
	}
}
