package linked

import (
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

// Emulator is what both handhelds run on. Name and Options are as in [emu.Config].
type Emulator struct {
	System  emu.Linker
	Name    string
	Options map[string]string
}

// Handheld is what one player brings.
type Handheld struct {
	Title, Hash string
	Game        emu.Game
	Language    string
	Clock       time.Time
	Save        []byte
	// State, if set, is that of a game which is under way, with that save.
	State []byte
}

func (h Handheld) describe(e Emulator) (emu.Handheld, error) {
	if !e.System.Takes(h.Game) {
		return emu.Handheld{}, fmt.Errorf("%q is no cartridge for the handheld, and only those can be linked", h.Title)
	}
	config := emu.Config{Game: h.Game, Emulator: e.Name, Options: e.Options, Linked: true, Battery: h.Save, Language: h.Language, Clock: h.Clock}
	return emu.Handheld{Config: config, State: h.State}, nil
}

// Open switches a handheld on. If its console refuses the state, that is cleared, and the
// game starts from the save.
func (h *Handheld) Open(e Emulator) (emu.Console, error) {
	described, err := h.describe(e)
	if err != nil {
		return nil, err
	}
	console, err := e.System.Open(described.Config)
	if err != nil || h.State == nil || console.Restore(h.State) == nil {
		return console, err
	}
	_ = console.Close() // it has run no frame
	h.State = nil
	return e.System.Open(described.Config)
}
