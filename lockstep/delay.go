package lockstep

import (
	"math"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// shrinkAfter is how long everybody must need less before the delay shrinks.
	shrinkAfter = 3 * time.Second
	// jitterSteps of guessing are not counted on to cover the trip.
	jitterSteps = 2
	// clockUnits divide a step on the wire.
	clockUnits = 256
)

// pace is this member's delay and clock.
type pace struct {
	guess       int // steps that this member's game is willing to run ahead
	need, delay int
	spare       bool // it can guess a step more than the trip needs
	rtt         time.Duration
	lately      int // the most that was wanted since shrinking began
	neededAt    time.Duration
	begun       bool

	clock   float64 // in steps; step n is due at n
	clockAt time.Duration
	ticking bool
	changed bool // an input that was just put differs from the one before
}

// status is what a seat tells the others about its pace.
type status struct {
	need      int
	canWait   bool    // for unchanged inputs, by a step
	waitingAt int     // the earliest step that it waits for, or -1
	clock     float64 // when it wrote this
	theirGap  float64 // its remote.gap for us
	hasGap    bool
}

// Delay returns the steps by which inputs are read ahead now. Everybody reads
// with the most that any seat needs, so nobody's controls answer later than another's.
func (s *Streams) Delay() int { return s.pace.delay }

// RoundTrip returns the trip that this member's inputs make: on the lane to the
// farthest seat and back, or else through the log. It is zero until timed.
func (s *Streams) RoundTrip() time.Duration { return s.pace.rtt }

func (s *Streams) steps(d time.Duration) float64 { return float64(d) / float64(s.options.StepTime) }

// trip returns how many steps this member's inputs take to reach everybody.
func (s *Streams) trip() int {
	if !s.options.Lane {
		s.pace.rtt = s.logging.rtt
		if !s.logging.timed {
			return s.options.Delay.Start
		}
		return int(math.Ceil(s.steps(s.logging.rtt))) + sendEvery
	}
	s.pace.rtt = 0
	for t := range s.holders {
		if t.owner != s.config.Self {
			rtt, timed, _ := s.config.Path(t.owner)
			if !timed {
				return s.options.Delay.Start
			}
			s.pace.rtt = max(s.pace.rtt, rtt)
		}
	}
	// A trip just over a whole number of steps is covered by the step added to it.
	return int(math.Ceil(s.steps(s.pace.rtt/2)-0.25)) + 1
}

func (s *Streams) reviewDelay() {
	p := &s.pace
	uncovered := s.trip() - max(p.guess-jitterSteps, 0)
	p.need, p.spare = min(max(uncovered, 0), MaxDelay), p.guess > jitterSteps && uncovered < p.delay
	wanted := 0
	for t := range s.holders {
		if t.owner == s.config.Self {
			wanted = max(wanted, p.need)
		} else if r := s.remote(t.owner); r != nil {
			wanted = max(wanted, r.need)
		}
	}
	wanted = min(max(wanted, s.options.Delay.Min), s.options.Delay.Max)
	p.lately = max(p.lately, wanted)
	switch {
	case wanted >= p.delay || !p.begun:
		p.delay, p.lately, p.neededAt = wanted, 0, s.now
	case s.now-p.neededAt >= shrinkAfter:
		p.delay, p.lately, p.neededAt = p.lately, 0, s.now
	}
	for t := range s.holders {
		p.begun = p.begun || t.inputs.end > 0
	}
}

// clockNow is this member's clock, run on a little from the game's last frame.
func (s *Streams) clockNow() float64 {
	if !s.pace.ticking {
		return s.pace.clock
	}
	return s.pace.clock + min(s.steps(s.now-s.pace.clockAt), 2)
}

// writeStatus writes this member's status for one player, or for all if to is 0.
func (s *Streams) writeStatus(w *wire.Writer, to ordering.ID) {
	w.Count(s.pace.need)
	w.Bool(s.pace.spare && s.waitingAt() < 0)
	w.Count(s.waitingAt() + 1)
	w.Uint(uint64(max(s.clockNow(), 0) * clockUnits))
	for _, r := range s.remotes {
		if seat := s.firstSeat(r.id); seat >= 0 && r.gapKnown && (to == 0 || to == r.id) {
			w.Count(seat + 1)
			w.Int(int64(r.gap * clockUnits))
		}
	}
	w.Count(0)
}

func (s *Streams) readStatus(r *wire.Reader, from ordering.ID) {
	said := status{need: r.Count(MaxDelay), canWait: r.Bool(), waitingAt: r.Count(maxStep) - 1, clock: float64(r.Uint()) / clockUnits}
	own := s.firstSeat(s.config.Self)
	for seat := r.Count(MaxSeats); seat > 0; seat = r.Count(MaxSeats) {
		if gap := float64(r.Int()) / clockUnits; seat-1 == own {
			said.theirGap, said.hasGap = gap, true
		}
	}
	sender := s.remote(from)
	if sender == nil || r.Err() != nil {
		return
	}
	sender.status, sender.heardAt = said, s.now
	gap := s.clockNow() - said.clock
	switch {
	case !s.pace.ticking || own < 0 || said.waitingAt >= 0 || s.waitingAt() >= 0:
		// A clock that stands still says nothing about who is ahead.
	case !sender.gapKnown || math.Abs(gap-sender.gap) > 8:
		sender.gap, sender.gapKnown = gap, true
	default:
		sender.gap += (gap - sender.gap) / 16
	}
}

// others returns by how many steps this member's clock leads the slowest other
// seat's, and the furthest that any other seat's clock is known to have got.
//
// Each side measures how far its clock leads the other's packets. The trip adds
// to both measures alike, so half their difference is the true lead.
func (s *Streams) others() (lead, furthest float64) {
	for _, r := range s.remotes {
		if s.firstSeat(r.id) < 0 || s.now-r.heardAt > statusEvery {
			continue
		}
		furthest = max(furthest, r.clock)
		if r.gapKnown && r.hasGap {
			lead = max(lead, (r.gap-r.theirGap)/2)
		}
	}
	return lead, furthest
}
