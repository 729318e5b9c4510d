package saves

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/internal/home"
)

// This file notes with whom a save was made. A note that is lost costs only the names.

const (
	playersFolder  = "players" // on each shelf
	playersVersion = 1
)

type playersNote struct {
	Version int      `json:"version"`
	Players []string `json:"players"`
}

// playersPath returns the note of a save, or "" for one that is on no shelf.
func playersPath(at location) string {
	shelf, name := filepath.Split(at.battery)
	name = strings.TrimSuffix(name, filepath.Ext(name))
	if at.battery == "" {
		shelf, name = filepath.Dir(filepath.Dir(at.files)), filepath.Base(at.files)
	}
	if !saveName.MatchString(name) {
		return ""
	}
	return filepath.Join(shelf, playersFolder, name+".json")
}

func readPlayersNote(at location) (note playersNote) {
	text, err := home.ReadText(playersPath(at), home.MaxFileSize)
	if err == nil && json.Unmarshal(text, &note) != nil || note.Version != playersVersion {
		note.Players = nil
	}
	return note
}

func readPlayers(at location) []string { return readPlayersNote(at).Players }

func writePlayers(at location, players []string) {
	path := playersPath(at)
	data, err := json.Marshal(playersNote{playersVersion, players})
	switch {
	case path == "" || err != nil || readPlayersNote(at).Version > playersVersion:
	case len(players) == 0:
		_ = os.Remove(path)
	default:
		_ = home.WriteFile(path, data)
	}
}

// SetPlayers names the others who play, for the list of saves. The slot keeps names.
func (s *Slot) SetPlayers(names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.players = names
}

// notePlayers follows each write, and comes before s.wrote is changed.
func (s *Slot) notePlayers() {
	s.mu.Lock()
	players := s.players
	s.mu.Unlock()
	if s.wrote == (location{}) || !slices.Equal(players, s.noted) {
		writePlayers(s.at, players)
		s.noted = players
	}
}
