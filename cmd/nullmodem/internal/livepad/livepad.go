// Package livepad turns the changes that a page sends of a pad, which come at any time,
// into one state for each frame. Opposite directions cancel, and a tap shorter than a
// frame still counts.
package livepad

import (
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

// tapLife is how long a tap waits for a frame. One made in a pause should not fire when
// the game goes on.
const tapLife = 500 * time.Millisecond

// State is a pad as a page sends it, in little-endian.
type State struct {
	Buttons     emu.Buttons
	Left, Right emu.Stick
}

// Pad is one player's. It is safe for concurrent use, and the zero Pad holds nothing.
type Pad struct {
	mu     sync.Mutex
	held   State
	tapped emu.Buttons // pressed since the last read
	at     time.Time   // of the latest press
}

// Set says what is held from now on.
func (p *Pad) Set(state State) {
	p.mu.Lock()
	defer p.mu.Unlock()
	state.Buttons &^= opposites(state.Buttons)
	if pressed := state.Buttons &^ p.held.Buttons; pressed != 0 {
		p.tapped, p.at = p.taps()&^opposites(pressed)|pressed, time.Now()
	}
	p.held = state
}

// Read returns the pad for the next frame: what is held, and whatever was pressed and
// let go since the last.
func (p *Pad) Read() emu.Pad {
	p.mu.Lock()
	defer p.mu.Unlock()
	pad := emu.Pad{Buttons: p.held.Buttons | p.taps(), Left: p.held.Left, Right: p.held.Right}
	p.tapped = 0
	return pad
}

func (p *Pad) taps() emu.Buttons {
	if time.Since(p.at) > tapLife {
		return 0
	}
	return p.tapped
}

// opposites returns the direction opposite to each in b.
func opposites(b emu.Buttons) emu.Buttons {
	return b&(emu.Up|emu.Left)<<1 | b&(emu.Down|emu.Right)>>1
}
