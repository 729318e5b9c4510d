// Package matching pairs those who want an opponent for the same game. It has no I/O.
//
// A seeker keeps in touch with a few others, its candidates, and picks the nearest that is
// free. Two that have picked each other make an offer to their players, and are busy to
// everybody else. When both players accept, one hosts a room and the other joins it.
//
// # Invariants
//
//   - Both ends of a pair have the same figure for its round trip, and ties are broken alike
//     everywhere. So the nearest pair of free seekers picks each other, and picks form no cycle.
//   - A seeker has one offer at a time.
//   - Every wait for another seeker ends by a timeout.
//   - Messages may be lost, repeated or reordered. Each is sent again after a second.
//   - Whatever it receives, a seeker keeps [MaxCandidates], and sends each one message a Flush at most.
package matching

import (
	"slices"
	"time"
)

const (
	// OfferFor is how long the players have to accept.
	OfferFor = 20 * time.Second

	// A seeker picks nobody until gatherFor after it has timed its first candidate, since a
	// nearer one may be on its way. For those that it has met but not timed it waits up to twice that.
	gatherFor = 4 * time.Second
	// pickFor is how long a pick may go unanswered. The other seeker may still be gathering.
	pickFor = 2*gatherFor + 2*time.Second

	repeatEvery = time.Second
)

// An Offer is an opponent that the player is asked about.
type Offer struct {
	// Number counts the offers from 1. It is zero while there is none.
	Number int
	Person string
	Trip   time.Duration
	// Agreed says that both players have accepted. The offer then lasts until either leaves
	// the other. Hosts says that this one opens the room, and Secret is that room's.
	Agreed, Hosts bool
	Secret        Secret
}

// Outgoing is a message to send.
type Outgoing struct {
	To string
	Message
}

// A Seeker is one node's search for an opponent. Times are since any fixed moment before the first.
type Seeker struct {
	self   string
	game   Game
	serial uint64

	candidates []*candidate
	passed     map[string]time.Duration // until when each is ignored
	left       []string                 // those who are yet to be told so
	replacedAt time.Duration
	timedAt    time.Duration // when a candidate was first timed, or zero while none is

	picked   *candidate
	pickedAt time.Duration

	partner   *candidate // it and this seeker have picked each other
	partnerAt time.Duration
	offer     Offer
	accepted  bool
	secret    Secret

	offers, missed int
}

// New makes a seeker. serial must be above any that this person has sent lately.
func New(self string, game Game, serial uint64) *Seeker {
	return &Seeker{self: self, game: game, serial: serial, passed: map[string]time.Duration{}}
}

// Greeting returns a message for a person who may be a seeker. It becomes a candidate if it
// answers. ok is false if it is one already, or is being ignored.
func (s *Seeker) Greeting(now time.Duration, person string) (_ Outgoing, ok bool) {
	if s.find(person) != nil || s.passed[person] > now {
		return Outgoing{}, false
	}
	return s.address(person, Message{Stance: s.stance(nil)}), true
}

func (s *Seeker) address(person string, m Message) Outgoing {
	s.serial++
	m.Game, m.Serial = s.game, s.serial
	return Outgoing{person, m}
}

// Receive takes a person's message. origin names the address that it came from.
func (s *Seeker) Receive(now time.Duration, person, origin string, m Message) {
	if m.Game != s.game || person == s.self {
		return
	}
	c := s.find(person)
	if c == nil && m.Stance != Leaves {
		c = s.admit(now, person, origin)
	}
	switch {
	case c == nil || m.Serial <= c.heard.Serial:
	case m.Stance == Leaves:
		s.forget(now, c)
	default:
		c.heard, c.heardAt = m, now
	}
}

// Measure takes the round trip to a candidate, on a path that could carry a game.
func (s *Seeker) Measure(person string, trip time.Duration) {
	if c := s.find(person); c != nil {
		c.measured = min(max(trip.Truncate(time.Microsecond), time.Microsecond), maxTrip) // as a message has it
	}
}

// Offer returns the offer that stands since the last call that changed the seeker.
func (s *Seeker) Offer() Offer { return s.offer }

// Missed counts the offers in a row that the player has had time to answer, and has not.
func (s *Seeker) Missed() int { return s.missed }

// Accept accepts the offer that stands. secret must be random, and new.
func (s *Seeker) Accept(secret Secret) {
	if s.offer.Number > 0 {
		s.accepted, s.secret, s.missed = true, secret, 0
	}
}

// Decline leaves a candidate for as long as this search lasts.
func (s *Seeker) Decline(now time.Duration, person string) {
	if c := s.find(person); c != nil {
		s.pass(now, c, forever)
	}
	s.ignore(person, forever)
	s.missed = 0
}

// Fail ends an offer that has led to no game.
func (s *Seeker) Fail(now time.Duration) {
	if s.partner != nil {
		s.pass(now, s.partner, now+passFor)
	}
}

// Farewells returns the last messages of a search that ends.
func (s *Seeker) Farewells() (out []Outgoing) {
	for _, person := range slices.Concat(s.left, s.Candidates()) {
		out = append(out, s.address(person, Message{Stance: Leaves}))
	}
	return out
}

// Flush acts on what the seeker knows, and returns the messages that are due.
func (s *Seeker) Flush(now time.Duration) (out []Outgoing) {
	s.dropLost(now)
	if s.partner == nil {
		s.pick(now)
	}
	if s.partner != nil {
		s.reviewOffer(now)
	}
	for _, person := range s.left {
		out = append(out, s.address(person, Message{Stance: Leaves}))
	}
	s.left = nil
	for _, c := range s.candidates {
		m := Message{Stance: s.stance(c), Trip: c.measured}
		if m.Stance == Accepts {
			m.Secret = s.secret
		}
		if m != c.told || now-c.toldAt >= repeatEvery {
			c.told, c.toldAt = m, now
			out = append(out, s.address(c.person, m))
		}
	}
	return out
}

// stance is the one towards a candidate, or towards anybody else for nil.
func (s *Seeker) stance(c *candidate) Stance {
	switch {
	case s.partner == nil && c != nil && c == s.picked:
		return Picks
	case s.partner == nil:
		return Free
	case c != s.partner:
		return Busy
	case s.accepted:
		return Accepts
	}
	return Offers
}

func (s *Seeker) pick(now time.Duration) {
	if s.picked != nil && s.picked.heard.Stance < Picks && now-s.pickedAt > pickFor {
		s.picked.slowUntil = now + passFor
	}
	free := slices.DeleteFunc(slices.Clone(s.candidates), func(c *candidate) bool {
		return c.trip() == forever || c.heard.Stance == Busy || c.heard.Stance < Picks && now < c.slowUntil
	})
	gathering := s.gather(now)
	if gathering || len(free) == 0 {
		s.picked = nil
		return
	}
	nearest := slices.MinFunc(free, nearer)
	if nearest != s.picked {
		s.picked, s.pickedAt = nearest, now
	}
	if nearest.heard.Stance >= Picks {
		s.picked, s.partner, s.partnerAt = nil, nearest, now
	}
}

// gather starts the wait for nearer candidates when it is due, and reports whether it lasts.
func (s *Seeker) gather(now time.Duration) bool {
	untimed := 0
	for _, c := range s.candidates {
		if c.trip() == forever {
			untimed++
		}
	}
	if untimed == len(s.candidates) {
		s.timedAt = 0
		return true
	}
	if s.timedAt == 0 {
		s.timedAt = now
	}
	return now-s.timedAt < gatherFor || untimed > 0 && now-s.timedAt < 2*gatherFor
}

func (s *Seeker) reviewOffer(now time.Duration) {
	c, shown := s.partner, s.offer.Number > 0
	switch theirs := c.heard.Stance; {
	case theirs < Picks && !shown: // its pick had moved on before it heard of this one's
		s.partner = nil
	case theirs < Picks, !shown && now-s.partnerAt > goneAfter:
		s.Fail(now)
	case !shown && theirs >= Offers:
		s.offers++
		s.offer, s.partnerAt = Offer{Number: s.offers, Person: c.person, Trip: c.trip()}, now
	case s.offer.Agreed:
	case s.accepted && theirs == Accepts:
		s.offer.Agreed, s.offer.Hosts, s.offer.Secret = true, s.self < c.person, c.heard.Secret
		if s.offer.Hosts {
			s.offer.Secret = s.secret
		}
	case now-s.partnerAt > OfferFor:
		s.Fail(now)
	}
}

// endOffer also ignores the partner for a while, so that it cannot make and withdraw offers without end.
func (s *Seeker) endOffer(now time.Duration) {
	if s.offer.Number > 0 {
		s.ignore(s.partner.person, now+passFor)
		if !s.accepted && now-s.partnerAt > OfferFor/2 {
			s.missed++
		}
	}
	s.partner, s.offer, s.accepted, s.secret = nil, Offer{}, false, Secret{}
}
