package play

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// Action is something that a player does to the console itself. It is part of that player's
// input for one frame, so it happens at that frame for everybody and in the recording.
type Action byte

// The actions, which recordings hold. Those after Reset come from [InsertDisc].
const (
	NoAction Action = iota
	Reset
	firstDisc
)

// InsertDisc changes to the disc with an index, which must be below [emu.MaxDiscs].
func InsertDisc(disc int) Action { return firstDisc + Action(disc) }

// disc is negative for an action that changes none.
func (a Action) disc() int { return int(a) - int(firstDisc) }

// Actions is like [Pads], for actions.
type Actions func(frame, local int) Action

// maxPresses is how many presses may wait for a frame, as they do in a pause.
const maxPresses = 4

// Panel is the front of the running console: its reset button and its disc drive. Its
// methods may be called from any goroutine.
type Panel struct {
	mu      sync.Mutex
	front   Front
	permit  func(Action) error // nil while no game runs
	presses []Action
	waited  int // frames for which the oldest press has been held back
}

// Front is what a [Panel] shows.
type Front struct {
	// Discs names those that can be put in. Disc is the index of the one that is, or -1.
	Discs []string
	Disc  int
}

// Front returns what the panel shows now.
func (p *Panel) Front() Front {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.front
}

// Press has this machine's first player do something in its next frame.
func (p *Panel) Press(action Action) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.permit == nil:
		return errors.New("no game is being played here")
	case len(p.presses) == maxPresses:
		return errors.New("the game stands still or is saving: try again once it goes on")
	}
	err := p.permit(action)
	if err == nil {
		p.presses = append(p.presses, action)
	}
	return err
}

// update does nothing to a nil panel.
func (p *Panel) update(change func()) {
	if p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		change()
	}
}

// connectPanel has the panel work the match's console, until disconnectPanel.
func (m *match) connectPanel() error {
	p := m.config.Panel
	p.update(func() { p.permit = m.permit })
	return m.showDisc()
}

func (m *match) disconnectPanel() {
	p := m.config.Panel
	p.update(func() { p.front, p.permit, p.presses, p.waited = Front{}, nil, nil, 0 })
}

func (m *match) showDisc() error {
	p := m.config.Panel
	if p == nil || len(m.discs) == 0 {
		return nil
	}
	disc, err := m.console.(emu.DiscChanger).Disc()
	p.update(func() { p.front = Front{m.discs, disc} })
	return err
}

func discsOf(console emu.Console) []string {
	if changer, ok := console.(emu.DiscChanger); ok {
		return changer.Discs()
	}
	return nil
}

// permit says why this machine's players cannot do something, if they cannot.
func (m *match) permit(action Action) error {
	switch {
	case action != Reset && len(m.discs) == 0:
		return errors.New("this game has no other disc to change to")
	case action.disc() >= len(m.discs):
		return fmt.Errorf("there is no disc %d: the game has %d", action.disc()+1, len(m.discs))
	case m.roomPermits != nil:
		return m.roomPermits(action)
	}
	return nil
}

// permit lets any player change the disc, and the host reset.
func (r *run) permit(action Action) error {
	state := r.room.Lobby()
	switch me, _ := state.Member(r.room.Self()); {
	case r.setup.Link != "":
		return errors.New("linked consoles are reset from the host's page")
	case action == Reset && state.Host != me.Person:
		return lobby.ErrNotHost
	case !me.Player:
		return errors.New("only a player can do that: take a seat first")
	}
	return nil
}

// sampleAction returns what a player does in a frame: what its script says, or else the oldest press.
func (m *match) sampleAction(frame, local int) (action Action) {
	if m.config.Actions != nil {
		action = m.config.Actions(frame, local)
	}
	if action != NoAction {
		if err := m.permit(action); err != nil {
			m.config.warn(fmt.Sprintf("the line of --inputs for frame %d is left out: %v", frame, err))
			return NoAction
		}
	} else if p := m.config.Panel; local == 0 {
		p.update(func() { action = m.takePress(p) })
	}
	return action
}

// takePress returns the oldest press of a panel that is locked. A reset would tear a save
// that is under way, so it waits for that, as the end of a game does. So would a change
// of the disk that is being written.
func (m *match) takePress(p *Panel) Action {
	if len(p.presses) == 0 {
		return NoAction
	}
	action := p.presses[0]
	tears := action == Reset && m.saving() || action != Reset && slices.ContainsFunc(m.savers, (*saver).writingFiles)
	if tears && p.waited < longestSave {
		p.waited++
		return NoAction
	}
	p.presses, p.waited = p.presses[1:], 0
	return action
}

// act carries out a frame's actions, in the order of the seats. A peer may send any byte.
func (m *match) act(inputs [][]byte) (err error) {
	for _, input := range inputs {
		switch action := readAction(input); {
		case err != nil:
		case action == Reset:
			err = m.console.Reset()
		case action.disc() >= 0 && action.disc() < len(m.discs):
			err = m.console.(emu.DiscChanger).Insert(action.disc())
		}
	}
	return err
}

// tellOfActions follows a confirmed frame. The drive is also looked at now and then, since a
// game's own buttons or a loaded state can change it.
func (m *match) tellOfActions(step lockstep.Step) error {
	look := step.Number%checkEvery == 0
	for seat, input := range step.Inputs {
		switch action := readAction(input); {
		case action == Reset:
			m.config.report(Event{Kind: WasReset, Seat: seat, Frame: step.Number})
		case action.disc() >= 0 && action.disc() < len(m.discs):
			m.config.report(Event{Kind: DiscChanged, Seat: seat, Frame: step.Number, Disc: action.disc(), Text: m.discs[action.disc()]})
		default:
			continue
		}
		look = true
	}
	if !look {
		return nil
	}
	return m.showDisc()
}
