package page

import (
	"encoding/binary"
	"fmt"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

const (
	// maxLocals is how many may play on one page.
	maxLocals = 4
	// tapLife is how long a tap waits for a frame. One made in a pause should not
	// fire when the game goes on.
	tapLife = 500 * time.Millisecond
)

// wirePad is one player's part of a pads message.
type wirePad struct {
	Buttons     emu.Buttons
	Left, Right emu.Stick
}

func parsePads(message []byte) (all [maxLocals]wirePad, err error) {
	if want := binary.Size(all); len(message) != want {
		return all, fmt.Errorf("pads take %d bytes, not %d", want, len(message))
	}
	_, err = binary.Decode(message, binary.LittleEndian, &all)
	return all, err
}

// pads turns the page's changes, which come at any time, into one pad for each frame.
type pads struct {
	mu     sync.Mutex
	held   [maxLocals]wirePad
	tapped [maxLocals]emu.Buttons // pressed since the last read
	at     [maxLocals]time.Time   // of the latest press
}

func (p *pads) set(all [maxLocals]wirePad) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, pad := range all {
		pad.Buttons &^= opposites(pad.Buttons)
		if pressed := pad.Buttons &^ p.held[i].Buttons; pressed != 0 {
			p.tapped[i] = p.taps(i)&^opposites(pressed) | pressed
			p.at[i] = time.Now()
		}
		p.held[i] = pad
	}
}

func (p *pads) taps(local int) emu.Buttons {
	if time.Since(p.at[local]) > tapLife {
		return 0
	}
	return p.tapped[local]
}

// read returns a player's pad for the next frame: what is held, and whatever was
// pressed and let go since the last.
func (p *pads) read(local int) emu.Pad {
	if local >= maxLocals {
		return emu.Pad{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.held[local]
	pad := emu.Pad{Buttons: held.Buttons | p.taps(local), Left: held.Left, Right: held.Right}
	p.tapped[local] = 0
	return pad
}

// opposites returns the direction opposite to each in b.
func opposites(b emu.Buttons) emu.Buttons {
	return b&(emu.Up|emu.Left)<<1 | b&(emu.Down|emu.Right)>>1
}
