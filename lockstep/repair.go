package lockstep

import (
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// keepSeatsFor is how long a game that is being repaired goes on giving inputs. Its
	// players see nothing move meanwhile, so after that the game plays their seats.
	keepSeatsFor = time.Second
	// catchUpSeated is how many steps such a game gains in one advance. No inputs are
	// read during an advance, so a long one would keep the other players waiting.
	catchUpSeated = 2
	// maxRepairs is how many repairs in a row may fail to hold. The next desync ends the game.
	maxRepairs = 3
	// A repair has held once the game has run for heldTime, and for heldFingerprints fingerprints.
	heldTime         = 10 * time.Second
	heldFingerprints = 3
)

// keepsSeats reports whether the game is being repaired and still gives inputs.
func (l *Loop) keepsSeats(now time.Duration) bool {
	return l.repairing && l.s.seated() && now-l.repairBegan < keepSeatsFor
}

// mostSteps is how many new steps this advance may run.
func (l *Loop) mostSteps(now time.Duration) int {
	if l.behind || l.keepsSeats(now) {
		return min(int(l.s.steps(max(now-l.at, 0)))+1+catchUpSeated, l.game.CatchUp)
	}
	return l.game.CatchUp
}

// checkSync notices when the game is no longer in sync with the log's inputs.
func (l *Loop) checkSync() {
	s := l.s
	stale := s.takenBack < l.verified || l.reported < s.floor
	s.takenBack = maxStep
	switch {
	case stale && (l.inSync || l.repairing):
		l.loseSync(false)
	case l.inSync && s.states.desynced && l.canLoad():
		l.loseSync(true)
	}
}

func (l *Loop) canLoad() bool { return l.canSave() && !l.s.options.NoStates }

// loseSync stops the game until it has another member's state.
func (l *Loop) loseSync(desynced bool) {
	s := l.s
	l.inSync, l.repairing, l.restored, l.behind = false, desynced, false, false
	s.states = states{attached: true, desynced: s.states.desynced, needed: l.canLoad()}
	if desynced {
		for l.verified < l.next && !l.pastAt(l.verified).saved {
			l.verified++ // it ran as known, and there is no going back over it
		}
		s.states.needFrom, l.repairBegan = l.verified, s.now
	}
	s.fingerprints, s.pace.ticking = nil, false
	s.stopWaiting()
}

// loadState loads the state that the game needs, once it is here. It runs at most so many steps.
func (l *Loop) loadState(now time.Duration, most int) error {
	s := l.s
	if !l.canLoad() {
		return ErrLost
	}
	// A seat that has not begun is kept: the run waits for it, at the start.
	for t := range s.mine {
		if !l.keepsSeats(now) && (t.claim != 0 || t.inputs.end > 0) {
			_ = s.ReleaseAll() // if the log is busy, the next advance tries again
		}
	}
	state := s.states.supplied
	if state == nil || state.Step > s.step[confirmed] || l.beyondRepair() {
		return nil
	}
	if state.Step < max(s.floor, s.states.needFrom) {
		s.states.supplied = nil
		return nil
	}
	if l.game.Steps > 0 && state.Step > l.game.Steps {
		return fmt.Errorf("the game is at frame %d already, past the %d that were to be played", state.Step, l.game.Steps)
	}
	var wrong []byte
	if l.repairing {
		var err error
		if wrong, err = l.wrongState(state.Step, most); wrong == nil || err != nil {
			return err
		}
	}
	if err := l.game.Restore(state.Data); err != nil {
		// The fault may be the donor's, as when its core is of another version.
		if m := &s.states; !s.RefusedState(m.donor) && len(m.refused)+1 < maxDonors {
			m.refused, m.supplied, l.repairing = append(m.refused, m.donor), nil, false
			return nil
		}
		return fmt.Errorf("loading another player's state: %w", err)
	}
	desynced := s.states.desynced
	s.states = states{attached: true, inSync: true}
	l.behind = l.repairing && s.seated()
	l.inSync, l.repairing, l.next = true, false, state.Step
	if l.next == l.game.Steps && l.next > 0 && l.game.Fingerprint != nil {
		sum, err := l.game.Fingerprint()
		if err != nil {
			return fmt.Errorf("taking a fingerprint after step %d: %w", l.next-1, err)
		}
		s.addFingerprint(fingerprint{l.next - 1, sum}) // the donor's game may turn out to differ
	}
	if desynced {
		l.repairs++
		s.unsentRepair = state.Step
		s.offerRepair()
		l.game.Notify(Event{Kind: Repaired, Step: state.Step, Seat: -1, State: state.Data, Wrong: wrong})
	}
	l.start(state.Data)
	return nil
}

// wrongState runs a desynced game on to a step, unseen, and saves it there. Two
// states of one step show what went wrong. It returns nil until it gets there.
func (l *Loop) wrongState(step, most int) ([]byte, error) {
	if f := l.pastAt(l.verified); l.next > l.verified && f.saved {
		if err := l.game.RestoreBuffer(f.buffer); err != nil {
			return nil, fmt.Errorf("going back to step %d: %w", l.verified, err)
		}
		l.next = l.verified
	}
	for end := min(step, l.next+most); l.next < end; l.next++ {
		l.fill(&l.scratch, l.next)
		if err := l.game.Step(Step{Number: l.next, Inputs: l.scratch.inputs[:len(l.s.seats)], Again: true}); err != nil {
			return nil, err
		}
	}
	l.verified = l.next
	if l.next < step {
		return nil, nil
	}
	return l.game.Save([]byte{})
}

// reviewRepairs forgets the repairs so far, once the latest has held.
func (l *Loop) reviewRepairs() {
	steps := l.reported - l.startedAt
	if float64(steps) >= l.s.steps(heldTime) && steps/l.s.options.FingerprintEvery >= heldFingerprints {
		l.repairs = 0
	}
}

// beyondRepair reports whether this member's game differs and will not be repaired. A
// repair after the game's last step would prove nothing, since no step is left to test it.
func (l *Loop) beyondRepair() bool {
	s := l.s
	over := l.game.Steps > 0 && s.step[confirmed] >= l.game.Steps
	return s.states.desynced && (l.repairs >= maxRepairs || over || s.states.noDonor)
}

// failure returns [ErrDesync] if a desync has ended this member's game. If
// its own is the game that differs, it tells the others.
func (l *Loop) failure() error {
	s := l.s
	switch {
	case l.done:
	case l.beyondRepair():
		seat := s.lastSeat(s.config.Self)
		if seat >= 0 && !s.failed && s.sendStep(failedEntry, s.desyncedAt) != nil {
			return nil // the log is busy, and the next advance tries again
		}
		l.game.Notify(Event{Kind: RepairFailed, Step: s.desyncedAt, Seat: seat})
		return ErrDesync
	case s.failed:
		return ErrDesync
	}
	return nil
}

// lastSeat returns the lowest seat that a present player holds or was the last to hold, or -1.
func (s *Streams) lastSeat(id ordering.ID) int {
	if seat := s.firstSeat(id); seat >= 0 {
		return seat
	}
	person := s.player(id)
	return slices.IndexFunc(s.seats, func(seat seat) bool { return person != "" && seat.person == person })
}

// hearFailed applies a player's entry which says that its game cannot be repaired. The run goes on
// only if that player came late, or two other machines agree. Those that won the latest verdict
// count even without a seat, which they give up after their last step.
func (s *Streams) hearFailed(author ordering.ID, r *wire.Reader) {
	step, seat := r.Count(maxStep), s.lastSeat(author)
	if r.End() != nil || seat < 0 {
		return
	}
	if author != s.config.Self {
		s.notify(Event{Kind: RepairFailed, Step: step, Seat: seat})
	}
	s.doubted = without(s.doubted, author)
	agreeing := slices.Clone(s.winners)
	for t := range s.holders {
		if !t.wrong && !slices.Contains(agreeing, t.owner) {
			agreeing = append(agreeing, t.owner)
		}
	}
	s.failed = s.failed || !s.seats[seat].late && len(without(agreeing, author)) < 2
}

func without(ids []ordering.ID, id ordering.ID) []ordering.ID {
	return slices.DeleteFunc(ids, func(other ordering.ID) bool { return other == id })
}
