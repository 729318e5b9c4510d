package play

import (
	"fmt"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/nullmodem-net/nullmodem/emu"
)

const (
	// maxRewind is the memory for the states to which a game can rewind, in bytes.
	maxRewind = 32 << 20
	// States are taken the more rarely the larger they are: for each frame, so many bytes
	// before and after compression. So maxRewind holds over a minute of any game.
	rewindRawPerFrame, rewindPackedPerFrame = 128 << 10, 8 << 10
	// rewindSpeed is how many times faster than it was played a game goes back.
	rewindSpeed = 3
)

// past holds a game's recent states. A nil one keeps nothing.
type past struct {
	states []pastState // oldest first
	size   int
	// frame is how many have been played, without those that were undone.
	frame int
	// gap is the frames between two states, and wait those until the next.
	gap, wait   int
	raw, packed []byte
}

type pastState struct {
	frame  int
	packed []byte
}

// note is called before each frame.
func (p *past) note(console emu.Console) (err error) {
	if p == nil {
		return nil
	}
	p.frame++
	if p.wait--; p.wait > 0 {
		return nil
	}
	if p.raw, err = console.Save(p.raw[:0]); err != nil {
		return err
	}
	p.packed = s2.EncodeSnappy(p.packed[:cap(p.packed)], p.raw)
	p.states, p.size = append(p.states, pastState{p.frame - 1, slices.Clone(p.packed)}), p.size+len(p.packed)
	for p.size > maxRewind && len(p.states) > 1 {
		p.size -= len(p.states[0].packed)
		p.states[0], p.states = pastState{}, p.states[1:]
	}
	p.gap = max(rewindSpeed, len(p.raw)/rewindRawPerFrame, len(p.packed)/rewindPackedPerFrame)
	p.wait = p.gap
	return nil
}

// pop returns the latest state and forgets it. The oldest stays.
func (p *past) pop() ([]byte, error) {
	last := len(p.states) - 1
	state := p.states[last]
	if last > 0 {
		p.states[last], p.states, p.size = pastState{}, p.states[:last], p.size-len(state.packed)
	}
	p.frame = state.frame
	return s2.Decode(nil, state.packed)
}

// Rewind shows a game that is played alone going back for as long as held says, and
// leaves it there.
func (c *Controls) Rewind(held func() bool) error {
	m := c.match
	if m.past == nil {
		m.config.warn(fmt.Sprintf("this game cannot rewind, since %s has no save states", m.console.Info().Name))
	}
	if m.past == nil || len(m.past.states) == 0 {
		return nil
	}
	if err := m.keepSavesBeforeRewind(); err != nil {
		m.config.warn(fmt.Sprintf("the game cannot rewind, since its save could not be kept first: %v", err))
		return nil
	}
	now, err := m.checkpoint(m.next)
	if err != nil {
		return err
	}
	m.commit(now) // so that a recording has all that was played
	pause := frameTime(m.console.Info()) * time.Duration(m.past.gap) / rewindSpeed
	var state []byte
	for state == nil || held() {
		due := time.Now().Add(pause)
		if state, err = m.past.pop(); err != nil {
			return err
		}
		if err := m.showState(state); err != nil {
			return err
		}
		time.Sleep(time.Until(due))
	}
	if err := m.console.Restore(state); err != nil {
		return err
	}
	for _, s := range m.savers {
		s.undone = m.next - m.past.frame
		s.slot.SetFrame(m.past.frame)
		s.followBack()
		s.flushFiles()
		s.slot.EndRewind()
	}
	m.past.wait, m.wentBack = 0, true
	return m.begin(m.next, nil)
}

// keepSavesBeforeRewind gives the slots all that the game has saved. Some cores' own files
// are part of their state, as a Famicom disk is, and go back with it.
func (m *match) keepSavesBeforeRewind() error {
	for _, s := range m.savers {
		s.confirmAll()
		s.flushFiles()
		if err := s.slot.BeginRewind(); err != nil {
			return err
		}
	}
	return nil
}

// showState shows the frame after a state. Batteries and the recording see nothing of it.
func (m *match) showState(state []byte) error {
	if err := m.console.Restore(state); err != nil {
		return err
	}
	frame, err := m.console.Step(m.pads, emu.Picture)
	if err == nil && m.config.Screen != nil {
		m.config.Screen(frame)
	}
	return err
}
