package matching

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

const (
	// MaxCandidates is how many other seekers one keeps in touch with, and fromOneOrigin
	// how many of them may share an address.
	MaxCandidates = 16
	fromOneOrigin = 4
	// When there is no space, a newcomer replaces the farthest candidate that has had
	// timeToMeasure, and that happens once in replaceEvery.
	timeToMeasure = 4 * time.Second
	replaceEvery  = time.Second

	// A candidate is forgotten after goneAfter without a message. One whose round trip is
	// unknown after unreachableAfter has no path that could carry a game.
	goneAfter        = 5 * time.Second
	unreachableAfter = 15 * time.Second

	// passFor is how long a seeker is ignored after it came to nothing, and maxPassed how
	// many are remembered so.
	passFor   = 30 * time.Second
	maxPassed = 256
	forever   = time.Duration(math.MaxInt64)
)

// A candidate is another seeker of the same game.
type candidate struct {
	person, origin string
	metAt, heardAt time.Duration
	heard          Message       // its latest
	measured       time.Duration // the round trip as timed here, or zero
	// slowUntil is set when it has left a pick unanswered. Until then it has to pick first.
	slowUntil time.Duration

	told   Message // the latest that it was sent, without the serial
	toldAt time.Duration
}

// trip is the longer of the two ends' timings, so that both have the same figure and neither
// can claim to be nearer than it is. It is forever until both are known.
func (c *candidate) trip() time.Duration {
	if c.measured == 0 || c.heard.Trip == 0 {
		return forever
	}
	return max(c.measured, c.heard.Trip)
}

// nearer orders candidates. Among equal trips it orders a seeker's pairs as it would order
// all pairs by their lower and then their higher person, so that all seekers agree.
func nearer(a, b *candidate) int {
	return cmp.Or(cmp.Compare(a.trip(), b.trip()), cmp.Compare(a.person, b.person))
}

// Candidates returns the persons with which the seeker is in touch.
func (s *Seeker) Candidates() []string {
	persons := make([]string, len(s.candidates))
	for i, c := range s.candidates {
		persons[i] = c.person
	}
	return persons
}

func (s *Seeker) find(person string) *candidate {
	if i := slices.IndexFunc(s.candidates, func(c *candidate) bool { return c.person == person }); i >= 0 {
		return s.candidates[i]
	}
	return nil
}

// admit returns a new candidate, or nil if there is no space for it.
func (s *Seeker) admit(now time.Duration, person, origin string) *candidate {
	alike := slices.DeleteFunc(slices.Clone(s.candidates), func(c *candidate) bool { return c.origin != origin })
	if s.passed[person] > now || len(alike) >= fromOneOrigin {
		return nil
	}
	if len(s.candidates) == MaxCandidates {
		spare := slices.DeleteFunc(slices.Clone(s.candidates), func(c *candidate) bool {
			return c == s.partner || c == s.picked || now-c.metAt < timeToMeasure
		})
		if len(spare) == 0 || now-s.replacedAt < replaceEvery {
			return nil
		}
		s.replacedAt = now
		s.pass(now, slices.MaxFunc(spare, nearer), now+passFor)
	}
	c := &candidate{person: person, origin: origin, metAt: now}
	s.candidates = append(s.candidates, c)
	return c
}

// pass tells a candidate that this seeker leaves it, and ignores it until a time.
func (s *Seeker) pass(now time.Duration, c *candidate, until time.Duration) {
	s.forget(now, c)
	s.left = append(s.left, c.person)
	s.ignore(c.person, until)
}

func (s *Seeker) ignore(person string, until time.Duration) {
	s.passed[person] = until
	if len(s.passed) > maxPassed {
		delete(s.passed, slices.MinFunc(slices.Collect(maps.Keys(s.passed)), func(a, b string) int {
			return cmp.Or(cmp.Compare(s.passed[a], s.passed[b]), cmp.Compare(a, b))
		}))
	}
}

func (s *Seeker) forget(now time.Duration, c *candidate) {
	s.candidates = slices.DeleteFunc(s.candidates, func(other *candidate) bool { return other == c })
	if c == s.picked {
		s.picked = nil
	}
	if c == s.partner {
		s.endOffer(now)
	}
}

// dropLost lets go of the candidates that are silent or cannot be reached.
func (s *Seeker) dropLost(now time.Duration) {
	for _, c := range slices.Clone(s.candidates) {
		switch {
		case c == s.partner && s.offer.Agreed: // it stops seeking as soon as it is in the room
		case now-c.heardAt > goneAfter:
			s.forget(now, c)
		case c.trip() == forever && now-c.metAt > unreachableAfter:
			s.pass(now, c, now+passFor)
		}
	}
}
