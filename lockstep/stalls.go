package lockstep

import (
	"slices"
	"time"
)

const (
	// startTimeout is how long a seat may take over its very first input, while
	// its core loads or the host's state arrives.
	startTimeout = time.Minute
	// maxSilence is the silence up to which a wait is held against a seat. Past it the
	// trouble is the network's, and the log's own timeout deals with that.
	maxSilence = 500 * time.Millisecond
)

// Await says that this member's game cannot go on without a seat's input for a
// step. The wait ends by itself when the input comes. A [Loop] calls this itself.
func (s *Streams) Await(seat, step int) {
	if _, presence := s.Input(seat, step); presence == Missing && s.seats[seat].awaited != step {
		s.seats[seat].awaited, s.seats[seat].awaitedSince = step, s.now
		s.seats[seat].stalledFrom = s.now
	}
}

// Stalled reports whether a seat has kept the run waiting for the timeout. The
// next view change drops it, unless it finds the input that was awaited.
func (s *Streams) Stalled() bool {
	return slices.ContainsFunc(s.seats, func(seat seat) bool { return seat.stalled })
}

// waitingAt returns the earliest step that this member waits for, or -1.
func (s *Streams) waitingAt() int {
	first := -1
	for i := range s.seats {
		if step := s.seats[i].awaited; step >= 0 && (first < 0 || step < first) {
			first = step
		}
	}
	return first
}

func (s *Streams) restartWaits(now time.Duration) {
	for i := range s.seats {
		s.seats[i].stalledFrom = now
	}
}

func (s *Streams) stopWaiting() {
	for i := range s.seats {
		s.seats[i].awaited, s.seats[i].stalled = -1, false
	}
}

func (s *Streams) reviewWaits() {
	for i := range s.seats {
		seat := &s.seats[i]
		t := seat.holder()
		if _, presence := s.Input(i, seat.awaited); seat.awaited < 0 || presence != Missing || t == nil {
			seat.awaited, seat.stalled = -1, false
			continue
		}
		if s.excused(t, seat.awaited) {
			seat.stalledFrom = s.now
		}
		timeout := s.config.Timeout
		if t.claim == 0 && t.inputs.end == 0 {
			timeout = max(timeout, startTimeout)
		}
		if s.settled { // what was reported stands until the view change has used it
			seat.stalled = s.now-seat.stalledFrom >= timeout
		}
	}
}

// excused reports whether a wait for t at a step is not its owner's fault.
func (s *Streams) excused(t *stream, step int) bool {
	if s.pausedBy != "" || t.owner == s.config.Self || !s.seated() {
		return true
	}
	if _, _, silence := s.config.Path(t.owner); silence > maxSilence {
		return true
	}
	r := s.remote(t.owner)
	return r != nil && s.now-r.heardAt < 3*statusEvery && r.waitingAt >= 0 && r.waitingAt < step
}
