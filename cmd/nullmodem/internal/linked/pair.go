package linked

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

// Pair is two linked handhelds as one console. A seat that is handed to the game
// unplugs the cable, so every machine and every replay does that in the same frame.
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
func OpenPair(system emu.Linker, both [2]Handheld, clock time.Time, warn func(string), own ...int) (_ *Pair, err error) {
	p := &Pair{Handhelds: both, own: own, stall: stallWatch{warn: warn}}
	for port, h := range both {
		if p.Consoles[port], err = h.Open(system, clock); err != nil {
			return nil, err
		}
	}
	shown := -1
	if len(own) == 1 {
		shown = own[0]
	}
	p.Pair = system.Link(p.Consoles[0], p.Consoles[1], shown)
	return p, nil
}

// Step does not fail when a console stops, since the frame may be a guess. See [Pair.Stopped].
func (p *Pair) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	if slices.ContainsFunc(pads, func(pad emu.Pad) bool { return pad.Vacant }) {
		p.Unplug()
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

// RAM returns that of the consoles which are shown.
func (p *Pair) RAM() ([]byte, error) {
	if len(p.own) == 1 {
		return p.Consoles[p.own[0]].RAM()
	}
	return p.Pair.RAM()
}
