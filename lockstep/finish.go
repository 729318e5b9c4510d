package lockstep

import (
	"slices"
	"time"
)

// finishTimeouts is for how many of the room's timeouts a finished game waits for
// fingerprints that it has no vote on, and for other players' repairs.
const finishTimeouts = 3

// mostAfterEnd bounds the steps that a game runs after its run has ended. A player is
// behind the log by no more than its delay.
const mostAfterEnd = 2 * MaxDelay

// End is called instead of [Loop.Advance] once the room has ended the run. It runs and
// confirms the steps that the log had by then, so that all players end on the same
// confirmed step. It returns [ErrDesync] if a desync had ended the game first.
func (l *Loop) End() (Progress, error) {
	s, before := l.s, l.newest
	if s == nil {
		return Progress{}, nil
	}
	l.reran = 0
	var err error
	if l.started && l.inSync {
		err = l.runTo(l.game.limit(min(s.step[confirmed], l.next+mostAfterEnd)))
		if err == nil && l.inSync {
			l.confirm()
		}
	}
	if !l.done && (s.failed || l.beyondRepair()) {
		l.passEvents()
		s.failed = true // there is no run left to tell
		err = l.failure()
	}
	return l.progress(before), err
}

// finish decides whether a game that has a last step is done. It is done once its last
// fingerprint has been compared with the seats', and no player's repair is still untested.
func (l *Loop) finish(now time.Duration) {
	s, last := l.s, l.game.Steps-1
	if l.done || last < 0 || l.reported <= last || s.states.desynced || s.failed {
		return
	}
	if l.game.Fingerprint == nil {
		l.done = true
		return
	}
	l.waited += min(now-l.at, maxSilence) // a longer gap was this machine's own
	if !s.settled {
		l.waited = 0
	}
	seat := s.firstSeat(s.config.Self)
	lastRegular := last - l.game.Steps%s.options.FingerprintEvery
	switch {
	case s.judged <= last && seat >= 0 && s.seats[seat].holder().votes(last):
		// Only the log can end this wait. Whoever votes too late then compares with the verdict.
		if l.waited > s.config.Timeout && s.sendStep(closeEntry, last) == nil {
			l.waited = 0
		}
	case l.waited > finishTimeouts*s.config.Timeout:
		l.done = true
	case s.verdictDue(last) || s.verdictDue(lastRegular):
	case len(without(slices.Clone(s.doubted), s.config.Self)) > 0:
		// The doubted player may need further steps to test its repair.
		_ = s.ReleaseAll() // if the log is busy, the next advance tries again
	default:
		l.done = true
	}
}

// verdictDue reports whether a step may yet get a verdict.
func (s *Streams) verdictDue(step int) bool {
	if step < s.judged {
		return false
	}
	for t := range s.holders {
		if s.expects(t, step) {
			return true
		}
	}
	return len(s.tallies) > 0 && s.tallies[0].step <= step
}
