package play

import (
	"sync"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/emu"
)

// Handover passes a handheld's running game from one match to the next, so that its cable can
// be plugged in and pulled out with no restart. It is safe for concurrent use, and a nil one
// keeps nothing.
type Handover struct {
	mu    sync.Mutex
	game  *Game
	state *State // nil if the game must start from its save
}

// put keeps a game. state may be nil, and battery is the save that it holds.
func (h *Handover) put(game *Game, setup Setup, state, battery []byte) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.game, h.state = game, nil
	if state != nil {
		own := Setup{Title: game.Title, Hash: game.Hash, Header: game.header, Core: setup.Core, Version: setup.Version, Options: setup.Options}
		h.state = &State{Name: "the running game", Setup: own, Data: state, save: saves.Content{Battery: battery}}
	}
}

// Take returns the game that was last handed over, if any, and the state to go on from.
func (h *Handover) Take() (*Game, *State) {
	if h == nil {
		return nil, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	game, state := h.game, h.state
	h.game, h.state = nil, nil
	return game, state
}

// Game is like Take, and leaves the game there.
func (h *Handover) Game() *Game {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.game
}

// takeState returns the state of a game, if that was handed over and still has the player's save.
func (h *Handover) takeState(game *Game, own *saves.Slot) []byte {
	from, state := h.Take()
	if state == nil || own == nil || from.Hash != game.Hash || !own.Agrees(state.save) {
		return nil
	}
	return state.Data
}

// handOver keeps the game of a match that has ended well, if it is one handheld's.
func (m *match) handOver() {
	if m.config.Handover == nil || m.alone == nil || !m.started || len(m.savers) != 1 {
		return
	}
	console := m.savers[0].console
	if !m.config.links(m.alone, console) {
		return
	}
	state, err := console.Save(nil)
	battery, batteryErr := console.Battery()
	if err != nil || batteryErr != nil {
		state = nil
	}
	m.config.Handover.put(m.alone, describeConsole(m.alone, console, nil), state, battery)
}

// links reports whether a game can be linked, on the console that runs it or on another.
func (c *Config) links(game *Game, console emu.Console) bool {
	system, ok := c.System(game.file, "").(emu.Linker)
	return ok && system.Links(game.file) || canLink(console)
}

func canLink(console emu.Console) bool {
	linkable, ok := console.(emu.Linkable)
	return ok && linkable.CanLink()
}
