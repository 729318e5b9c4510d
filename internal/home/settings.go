package home

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Settings are the choices that outlast a start.
type Settings struct {
	Name     string          `json:"name"`
	Internet bool            `json:"internet"`
	GameDirs []string        `json:"game_dirs"`
	Controls json.RawMessage `json:"controls"` // the page's own; nil when unset
	// AlwaysLetIn are the people who need not knock.
	AlwaysLetIn []Person `json:"always_let_in"`
	// Blocked are the people who are shut out.
	Blocked []Person `json:"blocked"`
	// Cores has what the player has picked for some games, by each game's hash.
	Cores map[string]CorePick `json:"cores"`
}

// CorePick is the ID of the libretro core on which a game is played, and that core's options.
type CorePick struct {
	Core    string            `json:"core"`
	Options map[string]string `json:"options,omitempty"`
}

func (s Settings) clone() Settings {
	s.GameDirs = slices.Clone(s.GameDirs)
	s.AlwaysLetIn = slices.Clone(s.AlwaysLetIn)
	s.Blocked = slices.Clone(s.Blocked)
	s.Controls = slices.Clone(s.Controls)
	s.Cores = maps.Clone(s.Cores)
	for hash, pick := range s.Cores {
		s.Cores[hash] = CorePick{pick.Core, maps.Clone(pick.Options)}
	}
	return s
}

// fields is a settings file's content, with whatever other releases put there.
type fields map[string]json.RawMessage

// Settings returns a copy of the settings as of Open or the last Update.
func (h *Home) Settings() Settings {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.settings.clone()
}

// Update changes the settings and stores them, keeping edits made to the file
// meanwhile. A guest's changes last only until it closes, so that trying a
// second name does not rename the first node. Change must not call h.
func (h *Home) Update(change func(*Settings)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.guest > 0 {
		change(&h.settings)
		h.settings = h.settings.clone()
		return nil
	}
	settings, stored, err := loadSettings(h.settingsPath())
	if err != nil {
		return err
	}
	change(&settings)
	merged, err := merge(settings, stored)
	if err != nil {
		return fmt.Errorf("cannot store the settings: %w", err)
	}
	if err := writeJSON(h.settingsPath(), merged); err != nil {
		return err
	}
	h.settings = settings.clone()
	return nil
}

func (h *Home) settingsPath() string { return filepath.Join(h.root, "settings.json") }

func loadSettings(path string) (settings Settings, stored fields, err error) {
	text, err := ReadText(path, MaxFileSize)
	if err == nil {
		settings, stored, err = parseSettings(text)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Settings{}, nil, fmt.Errorf("cannot read the settings %s: %w; %s", path, err,
			advice(err, "correct the file, or delete it to start afresh"))
	}
	return settings, stored, nil
}

func parseSettings(text []byte) (settings Settings, stored fields, err error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return Settings{}, nil, nil
	}
	if err := Decode(text, fileVersion, &settings); err != nil {
		return Settings{}, nil, err
	}
	if string(settings.Controls) == "null" {
		settings.Controls = nil
	}
	err = json.Unmarshal(text, &stored)
	return settings, stored, err
}

// merge lays settings over the stored fields. Keys are read in any letter case,
// so a stored "Name" must go when "name" is written.
func merge(settings Settings, stored fields) (fields, error) {
	text, err := json.Marshal(struct {
		Version int `json:"version"`
		Settings
	}{fileVersion, settings})
	if err != nil {
		return nil, err
	}
	var merged fields
	if err := json.Unmarshal(text, &merged); err != nil {
		return nil, err
	}
	known := slices.Collect(maps.Keys(merged))
	for key, value := range stored {
		if !slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, key) }) {
			merged[key] = value
		}
	}
	return merged, nil
}
