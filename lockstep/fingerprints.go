package lockstep

import (
	"slices"

	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// fewTallies steps' fingerprints may always wait for a seat's, and fewFingerprints own
	// fingerprints and verdicts for each other.
	fewTallies, fewFingerprints = 16, 64
	// More are kept while they span no more than fingerprintSpan steps. When the log moves
	// again after a stall, one seat offers a window of them before any other does.
	fingerprintSpan = 2 * window
)

// fingerprint digests a game as it was after a step.
type fingerprint struct {
	step int
	sum  uint64
}

// tally collects the seats' fingerprints of one step.
type tally struct {
	step  int
	votes []vote
}

type vote struct {
	voter ordering.ID
	sum   uint64
}

// verdict is the fingerprint that counts for a step.
type verdict struct {
	fingerprint
	split bool // and so every member has said so
}

// votes reports whether a fingerprint of a step from t's owner counts.
func (t *stream) votes(step int) bool {
	return !t.wrong && t.start[confirmed] >= 0 && max(t.start[confirmed], t.repairedAt) <= step
}

// expects reports whether a step's verdict waits for t's owner. Between the regular
// fingerprints only a game that ends takes one, and such a game gives no later inputs.
func (s *Streams) expects(t *stream, step int) bool {
	return t.votes(step) && (s.regular(step) || t.start[confirmed]+t.logged <= step+1)
}

// regular reports whether every game takes a fingerprint after a step.
func (s *Streams) regular(step int) bool { return (step+1)%s.options.FingerprintEvery == 0 }

// addFingerprint notes this member's fingerprint of a known step.
func (s *Streams) addFingerprint(own fingerprint) {
	if len(s.fingerprints) >= fewFingerprints && own.step-s.fingerprints[0].step > fingerprintSpan {
		s.fingerprints = slices.Delete(s.fingerprints, 0, 1)
	}
	s.fingerprints = append(s.fingerprints, own)
	s.compare()
}

// unsent yields the own fingerprints that the log has confirmed and not been offered.
func (s *Streams) unsent(yield func(fingerprint) bool) {
	for t := range s.mine {
		for _, p := range s.fingerprints {
			if p.step >= s.fingerprinted && p.step < s.step[confirmed] && t.votes(p.step) && !yield(p) {
				return
			}
		}
		return
	}
}

func (s *Streams) writeFingerprints(w *wire.Writer) (end int) {
	end = s.fingerprinted
	for p := range s.unsent {
		end = p.step + 1
		w.Count(end)
		w.Fixed(p.sum)
	}
	w.Count(0)
	return end
}

func (s *Streams) readFingerprints(r *wire.Reader, author ordering.ID) {
	for next := r.Count(maxStep); next > 0; next = r.Count(maxStep) {
		step, sum := next-1, r.Fixed()
		seat := s.firstSeat(author)
		if r.Err() != nil || seat < 0 || step >= s.step[confirmed] || step < s.judged || !s.seats[seat].holder().votes(step) {
			continue
		}
		i, found := slices.BinarySearchFunc(s.tallies, step, func(t tally, step int) int { return t.step - step })
		if !found {
			s.tallies = slices.Insert(s.tallies, i, tally{step: step, votes: s.spare})
			s.spare = nil
		}
		if t := &s.tallies[i]; t.find(author) == nil {
			t.votes = append(t.votes, vote{author, sum})
		}
		s.judge(-1)
	}
}

func (t *tally) find(voter ordering.ID) *vote {
	if i := slices.IndexFunc(t.votes, func(v vote) bool { return v.voter == voter }); i >= 0 {
		return &t.votes[i]
	}
	return nil
}

// judge closes the tallies that every seat has voted in, and all those up to step overdue.
func (s *Streams) judge(overdue int) {
	for len(s.tallies) > 0 {
		first := &s.tallies[0]
		crowded := len(s.tallies) > fewTallies && s.tallies[len(s.tallies)-1].step-first.step > fingerprintSpan
		votes := make([]vote, 0, MaxSeats) // of those still seated, the lowest seat first
		for t := range s.holders {
			if !t.votes(first.step) || t.seat != s.firstSeat(t.owner) {
				continue
			}
			if v := first.find(t.owner); v != nil {
				votes = append(votes, *v)
			} else if s.expects(t, first.step) && !crowded && first.step > overdue {
				return
			}
		}
		if len(votes) > 0 {
			s.decide(first.step, votes)
		}
		s.judged, s.spare = first.step+1, first.votes[:0]
		s.tallies = slices.Delete(s.tallies, 0, 1)
	}
}

// decide gives a step to the majority; in a tie to the host, else the lowest seat.
func (s *Streams) decide(step int, votes []vote) {
	v := verdict{fingerprint: fingerprint{step: step}}
	best := 0
	for _, candidate := range votes {
		score := 0
		for _, other := range votes {
			if other.sum == candidate.sum {
				score += 2
				if other.voter == s.config.Host() {
					score++
				}
			}
		}
		if score > best {
			best, v.sum = score, candidate.sum
		}
	}
	s.winners = s.winners[:0]
	for _, cast := range votes {
		s.doubted = without(s.doubted, cast.voter)
		if cast.sum == v.sum {
			s.winners = append(s.winners, cast.voter)
			continue
		}
		s.doubted = append(s.doubted, cast.voter)
		if !v.split {
			s.notify(Event{Kind: Desync, Step: step, Seat: s.firstSeat(cast.voter)})
		}
		v.split = true
		for t := range s.holders {
			if t.owner == cast.voter {
				t.wrong, s.seats[t.seat].needsRepair = true, true
			}
		}
	}
	if len(s.verdicts) >= fewFingerprints && step-s.verdicts[0].step > fingerprintSpan {
		s.verdicts = slices.Delete(s.verdicts, 0, 1)
	}
	s.verdicts = append(s.verdicts, v)
	s.compare()
}

// compare looks for a verdict against this member's game.
func (s *Streams) compare() {
	for _, v := range s.verdicts {
		i, found := slices.BinarySearchFunc(s.fingerprints, v.step, func(p fingerprint, step int) int { return p.step - step })
		if !found || s.fingerprints[i].sum == v.sum || s.states.desynced || s.takenBack <= v.step {
			continue
		}
		if !v.split {
			s.notify(Event{Kind: Desync, Step: v.step, Seat: -1})
		}
		s.states.desynced, s.states.shared, s.desyncedAt = true, nil, v.step
		s.changes++
	}
}

// offerRepair tells the log of this member's repair, if that is still to do.
func (s *Streams) offerRepair() {
	if s.unsentRepair > 0 && (!s.seated() || s.sendStep(repairedEntry, s.unsentRepair) == nil) {
		s.unsentRepair = 0
	}
}

// hearRepaired applies a player's entry which says that it has loaded the state before a step, and
// has kept its seats. Its fingerprints count again from that step.
func (s *Streams) hearRepaired(author ordering.ID, r *wire.Reader) {
	step, first := r.Count(s.step[confirmed]), s.firstSeat(author)
	if r.End() != nil || first < 0 {
		return
	}
	if s.seats[first].needsRepair && author != s.config.Self {
		s.notify(Event{Kind: Repaired, Step: step, Seat: first})
	}
	for t := range s.holders {
		if t.owner == author {
			t.wrong, t.repairedAt, s.seats[t.seat].needsRepair = false, step, false
		}
	}
}
