package linked

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nullmodem-net/nullmodem/emu"
)

// Pair is two linked handhelds as one console. A seat that is handed to the game unplugs
// the cable, where the emulator can, so every machine and every replay does that in the same frame.
type Pair struct {
	emu.Pair
	// Handhelds and Consoles are by port.
	Handhelds [2]Handheld
	Consoles  [2]emu.Console
	// own has the ports whose consoles are this machine's players'. Another's may
	// crash or be switched off, and the game goes on.
	own   []int
	stall stallWatch
}

// OpenPair switches on two handhelds. It shows the one that is this machine's own, or else both.
func OpenPair(e Emulator, both [2]Handheld, warn func(string), own ...int) (_ *Pair, err error) {
	var described [2]emu.Handheld
	for port, h := range both {
		if described[port], err = h.describe(e); err != nil {
			return nil, err
		}
	}
	p := &Pair{Handhelds: both, own: own, stall: stallWatch{warn: warn}}
	if p.Pair, err = e.System.OpenPair(described, p.ownPort()); err != nil {
		return nil, err
	}
	p.Consoles = [2]emu.Console{p.Side(0), p.Side(1)}
	return p, nil
}

// ownPort is -1 unless exactly one console is this machine's.
func (p *Pair) ownPort() int {
	if len(p.own) == 1 {
		return p.own[0]
	}
	return -1
}

// Peek shows the other player's console beside this player's, or hides it again.
func (p *Pair) Peek(on bool) {
	if on {
		p.Show(-1)
	} else {
		p.Show(p.ownPort())
	}
}

// Settings are those with which a replay gets the same pair.
func (p *Pair) Settings() []emu.Setting {
	if configurable, ok := p.Pair.(emu.Configurable); ok {
		return configurable.Settings()
	}
	return nil
}

func hasVacant(pads []emu.Pad) bool {
	return slices.ContainsFunc(pads, func(pad emu.Pad) bool { return pad.Vacant })
}

// Step does not fail when a console stops, since the frame may be a guess. See [Pair.Stopped].
func (p *Pair) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	if cable, ok := p.Pair.(emu.Unplugger); ok && hasVacant(pads) {
		cable.Unplug()
	}
	frame, err := p.Pair.Step(pads, want)
	for _, port := range p.own {
		p.stall.check(p.Consoles[port])
	}
	if errors.Is(err, emu.ErrStopped) {
		err = nil
	}
	return frame, err
}

// Stopped says why one of this machine's own consoles has stopped, if one has.
func (p *Pair) Stopped() error {
	for _, port := range p.own {
		if console, ok := p.Consoles[port].(emu.Stopper); ok && console.Stopped() != nil {
			return fmt.Errorf("player %d's %s: %w", port+1, p.Handhelds[port].Title, console.Stopped())
		}
	}
	return nil
}

// Saving reports whether either console is, since the two save a trade together.
func (p *Pair) Saving() bool {
	return slices.ContainsFunc(p.Consoles[:], func(console emu.Console) bool {
		flash, ok := console.(emu.Flash)
		return ok && flash.Saving()
	})
}

// RAM returns that of this machine's own consoles, or of both if it has none.
func (p *Pair) RAM() ([]byte, error) {
	if port := p.ownPort(); port >= 0 {
		return p.Consoles[port].RAM()
	}
	return p.Pair.RAM()
}
