package lockstep

import (
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// maxRepairs is how many repairs in a row may fail to hold. The next desync ends the game.
	maxRepairs = 3
	// A repair has held once the game has run for heldTime, and for heldPrints fingerprints.
	heldTime   = 10 * time.Second
	heldPrints = 3
)

// reviewRepairs forgets the repairs so far, once the latest has held.
func (l *Loop) reviewRepairs() {
	steps := l.reported - l.startedAt
	if float64(steps) >= l.s.steps(heldTime) && steps/l.s.options.FingerprintEvery >= heldPrints {
		l.repairs = 0
	}
}

// beyondRepair reports whether this member's game differs and will not be repaired. A
// repair after the game's last step would prove nothing, since no step is left to test it.
func (l *Loop) beyondRepair() bool {
	s := l.s
	over := l.game.Steps > 0 && s.step[confirmed] >= l.game.Steps
	return s.states.desynced && (l.repairs >= maxRepairs || over || s.states.stranded)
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
		l.notify(Event{Kind: RepairFailed, Step: s.desyncedAt, Seat: seat})
		return ErrDesync
	case s.failed:
		return ErrDesync
	}
	return nil
}

// Ended takes the place of [Loop.Advance] once the room has ended the run. It returns
// [ErrDesync] if a desync had ended the game since the last advance.
func (l *Loop) Ended() error {
	if l.s == nil || l.done || !l.s.failed && !l.beyondRepair() {
		return nil
	}
	l.passEvents()
	l.s.failed = true // there is no run left to tell
	return l.failure()
}

// lastSeat returns the lowest seat that a present player holds or was the last to hold, or -1.
func (s *Streams) lastSeat(id ordering.ID) int {
	if seat := s.firstSeat(id); seat >= 0 {
		return seat
	}
	for _, m := range s.config.Members() {
		if m.ID == id && m.Plays() {
			return slices.IndexFunc(s.seats, func(seat seat) bool { return seat.person == m.Person })
		}
	}
	return -1
}

// hearFailed folds in a player's word that its game cannot be repaired. The run goes on
// only if two other machines agree. Those that won the latest verdict count even without
// a seat, which they give up after their last step.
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
	s.failed = s.failed || len(without(agreeing, author)) < 2
}

func without(ids []ordering.ID, id ordering.ID) []ordering.ID {
	return slices.DeleteFunc(ids, func(other ordering.ID) bool { return other == id })
}
