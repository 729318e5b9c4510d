package lockstep

import (
	"fmt"
	"math"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

// Snapshot returns what a latecomer needs to follow the run from the last entry
// heard. It holds only the inputs that the log has, from the first unconfirmed step on.
func (s *Streams) Snapshot() []byte {
	var w wire.Writer
	w.Count(s.step[confirmed])
	w.Count(s.claims)
	w.Count(s.judged)
	w.Bytes([]byte(s.pausedBy))
	w.Count(len(s.seats))
	for i := range s.seats {
		seat := &s.seats[i]
		var live []*stream
		for _, t := range seat.streams {
			if t.open || t.start[confirmed] < 0 || t.start[confirmed]+t.logged >= s.step[confirmed] {
				live = append(live, t)
			}
		}
		w.Bytes([]byte(seat.person))
		w.Bool(seat.needsRepair)
		w.Bool(seat.late)
		w.Count(len(live))
		for _, t := range live {
			w.Fixed(uint64(t.owner))
			w.Bool(t.open)
			w.Bool(t.wrong)
			w.Count(t.repairedAt)
			w.Count(t.start[confirmed] + 1)
			from := max(t.inputs.first, t.logged-2*window)
			if t.start[confirmed] >= 0 {
				from = max(from, s.step[confirmed]-t.start[confirmed]-1)
			}
			writeBatch(&w, t, min(from, t.logged), t.logged, math.MaxInt)
		}
	}
	w.Count(len(s.tallies))
	for _, t := range s.tallies {
		w.Count(t.step)
		w.Count(len(t.votes))
		for _, v := range t.votes {
			w.Fixed(uint64(v.voter))
			w.Fixed(v.sum)
		}
	}
	w.Count(len(s.winners))
	for _, id := range s.winners {
		w.Fixed(uint64(id))
	}
	return w
}

// ResumeStreams gives a latecomer its streams from another member's snapshot.
func ResumeStreams(now time.Duration, config StreamsConfig, snapshot []byte) (*Streams, error) {
	const maxPerson, maxStreams = 128, 256
	s := emptyStreams(now, config)
	r := wire.NewReader(snapshot)
	s.floor = r.Count(maxStep - backlog)
	s.step = [2]int{s.floor, s.floor}
	s.claims, s.judged, s.pausedBy = r.Count(maxStep), r.Count(maxStep), string(r.Bytes(maxPerson))
	s.seats = make([]seat, r.Count(MaxSeats))
	for i := range s.seats {
		seat := &s.seats[i]
		seat.person, seat.needsRepair, seat.late, seat.awaited = string(r.Bytes(maxPerson)), r.Bool(), r.Bool(), -1
		for range r.Count(maxStreams) {
			t := &stream{seat: i, owner: ordering.ID(r.Fixed()), open: r.Bool(), wrong: r.Bool(), repairedAt: r.Count(maxStep)}
			start, b := r.Count(maxStep)-1, readBatch(r)
			if r.Err() != nil || seat.holder() != nil || b.claim > s.claims {
				r.Fail()
				break
			}
			t.claim, t.readFrom, t.start, t.inputs = b.claim, b.readFrom, [2]int{start, start}, ring{first: b.from, end: b.from}
			t.logged = b.addTo(&t.inputs, maxStep, s.claims)
			seat.streams = append(seat.streams, t)
		}
	}
	for range r.Count(fingerprintSpan + 1) {
		t := tally{step: r.Count(maxStep)}
		for range r.Count(ordering.MaxMembers) {
			t.votes = append(t.votes, vote{ordering.ID(r.Fixed()), r.Fixed()})
		}
		s.tallies = append(s.tallies, t)
	}
	for range r.Count(MaxSeats) {
		s.winners = append(s.winners, ordering.ID(r.Fixed()))
	}
	if err := r.End(); err != nil {
		return nil, fmt.Errorf("the run's snapshot: %w", err)
	}
	s.reviewDelay()
	return s, nil
}
