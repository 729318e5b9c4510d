package lockstep

import (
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

// State is a game's whole state before a step.
type State struct {
	Step int
	Data []byte
}

// states is the mailbox between the loop, which takes and loads states, and the
// room, which carries them.
type states struct {
	origin   bool // this member's own game is the run's first state
	attached bool // a loop runs on these streams
	sound    bool // and its game follows from the log
	desynced bool

	needed   bool
	needFrom int
	supplied *State
	donor    ordering.ID
	refused  []ordering.ID
	stranded bool // no member has one to give

	asked   bool
	askFrom int
	askedAt time.Duration
	shared  *State
	given   bool
}

// Need reports whether this member's game needs a state, from no earlier than
// step from. Those in prefer, if any, are known to have a sound one.
func (s *Streams) Need() (from int, prefer []ordering.ID, needed bool) {
	if !s.states.needed || s.states.supplied != nil {
		return 0, nil, false
	}
	return max(s.states.needFrom, s.floor), s.winners, true
}

// Refused reports whether the game, in its present need, could not load a member's state.
func (s *Streams) Refused(donor ordering.ID) bool { return slices.Contains(s.states.refused, donor) }

// Strand says that no member has the state that the game needs.
func (s *Streams) Strand() {
	s.states.stranded = true
	s.changes++
}

// Supply gives the game the state that it needs. It must be one that a donor in
// the same view got from [Streams.Share].
func (s *Streams) Supply(donor ordering.ID, state State) {
	if s.states.needed {
		s.states.supplied, s.states.donor = &state, donor
		s.changes++
	}
}

// Share returns this member's state at a confirmed step no earlier than from. If
// there is none yet, coming says whether to ask again.
func (s *Streams) Share(from int) (state *State, coming bool) {
	m := &s.states
	if !m.attached {
		// A game that is still loading will have the state of the start.
		loading := s.now-s.beganAt < startTimeout
		return nil, loading && !s.options.NoStates && s.floor == 0 && (m.origin || !s.options.FromHost && s.began)
	}
	if !m.sound || m.desynced || s.options.NoStates || s.takenBack < maxStep {
		return nil, m.supplied != nil || m.sound && !m.desynced && !s.options.NoStates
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
