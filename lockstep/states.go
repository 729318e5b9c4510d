package lockstep

import (
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
)

const (
	// staleSteps is the age past which a state is taken afresh for the next who asks.
	staleSteps = 120
	// maxDonors is how many members' states a game may refuse before it gives up.
	maxDonors = 3
)

// SaveState is a game's whole state before a step.
type SaveState struct {
	Step int
	Data []byte
}

// states passes save states between the loop, which takes and loads states, and the
// room, which carries them.
type states struct {
	origin   bool // this member's own game is the run's first state
	attached bool // a loop runs on these streams
	inSync   bool // and its game is in sync with the log
	desynced bool

	needed   bool
	needFrom int
	supplied *SaveState
	donor    ordering.ID
	refused  []ordering.ID
	noDonor  bool // no member has one to give

	asked   bool
	askFrom int
	askedAt time.Duration
	shared  *SaveState
	given   bool
}

// NeedsState reports whether this member's game needs a state, from no earlier than
// step from. Those in prefer, if any, are known to have one that is in sync.
func (s *Streams) NeedsState() (from int, prefer []ordering.ID, needed bool) {
	if !s.states.needed || s.states.supplied != nil {
		return 0, nil, false
	}
	return max(s.states.needFrom, s.floor), s.winners, true
}

// RefusedState reports whether the game, in its present need, could not load a member's state.
func (s *Streams) RefusedState(donor ordering.ID) bool {
	return slices.Contains(s.states.refused, donor)
}

// NobodyHasState says that no member has the state that the game needs.
func (s *Streams) NobodyHasState() {
	s.states.noDonor = true
	s.changes++
}

// SupplyState gives the game the state that it needs. It must be one that a donor in
// the same view got from [Streams.ShareState].
func (s *Streams) SupplyState(donor ordering.ID, state SaveState) {
	if s.states.needed {
		s.states.supplied, s.states.donor = &state, donor
		s.changes++
	}
}

// ShareState returns this member's state at a confirmed step no earlier than from. If
// there is none yet, coming says whether to ask again.
func (s *Streams) ShareState(from int) (state *SaveState, coming bool) {
	m := &s.states
	if !m.attached {
		// A game that is still loading will have the state of the start.
		loading := s.now-s.beganAt < startTimeout
		return nil, loading && !s.options.NoStates && s.floor == 0 && (m.origin || !s.options.FromHost && s.began)
	}
	if !m.inSync || m.desynced || s.options.NoStates || s.takenBack < maxStep {
		return nil, m.supplied != nil || m.inSync && !m.desynced && !s.options.NoStates
	}
	if m.shared == nil || m.shared.Step < max(from, s.step[confirmed]-staleSteps) && !m.fresh(from) {
		if !m.asked {
			m.askedAt = s.now
			s.changes++
		}
		m.shared, m.asked, m.askFrom = nil, true, from
		return nil, s.now-m.askedAt < startTimeout // or else the game has hung for good
	}
	if m.shared.Step > s.step[confirmed] {
		return nil, true
	}
	m.given = true
	return m.shared, true
}

// fresh reports whether the shared state was taken for a request like this one
// and not given out yet. However far behind the game is, it is the best there is.
func (m *states) fresh(from int) bool { return !m.given && m.shared.Step >= from }

// share takes the state that another member has asked for, at a known step.
func (l *Loop) share() error {
	m := &l.s.states
	if !m.asked || l.verified < m.askFrom {
		return nil
	}
	if !l.canSave() {
		m.inSync = false
		return nil
	}
	state := &SaveState{Step: l.verified}
	var err error
	switch f := l.pastAt(l.verified); {
	case l.next <= l.verified:
		state.Data, err = l.game.Save(nil)
	case f.saved:
		state.Data, err = l.game.ReadBuffer(f.buffer)
	default:
		return nil
	}
	if err != nil {
		return fmt.Errorf("saving the state for another member: %w", err)
	}
	m.shared, m.asked, m.given = state, false, false
	return nil
}
