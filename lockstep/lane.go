package lockstep

import (
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// repeatAfter is when an input that changed is sent again. Two packets are
	// seldom both lost, and the next frame's is eight times further away.
	repeatAfter = 2 * time.Millisecond
	// laneHeartbeat is the longest gap between a seat's lane packets.
	laneHeartbeat = 100 * time.Millisecond
	// lanePacket is the size at which a packet's batches are cut.
	lanePacket = 900
)

// remote is what this member knows of another player.
type remote struct {
	id ordering.ID
	status
	heardAt  time.Duration
	gap      float64 // steps by which our clock leads its packets' clock, smoothed
	gapKnown bool

	acks     [MaxSeats]struct{ claim, held int } // of our seats
	owed     bool                                // it sent inputs that we have not acknowledged
	fresh    bool                                // we have inputs that it must be sent now
	unsent   bool                                // we have some that it has not been sent
	urgent   bool                                // the last that were put had changed
	sentAt   time.Duration
	repeatAt time.Duration // zero for none
}

func (s *Streams) remote(id ordering.ID) *remote {
	for _, r := range s.remotes {
		if r.id == id {
			return r
		}
	}
	return nil
}

// reviewRemotes keeps a remote for each other present player.
func (s *Streams) reviewRemotes() {
	members := s.config.Members()
	s.remotes = slices.DeleteFunc(s.remotes, func(r *remote) bool { return s.gone(r.id) })
	for i := range members {
		if m := &members[i]; m.Plays() && m.ID != s.config.Self && s.remote(m.ID) == nil {
			s.remotes = append(s.remotes, &remote{id: m.ID, status: status{waitingAt: -1}, heardAt: s.now - time.Hour})
		}
	}
}

// announce makes the inputs that were just put due to every other player. One that
// can guess a step more than it needs to is sent unchanged inputs every other step, since it
// guesses them right. A change goes at once, and with the next step too.
func (s *Streams) announce() {
	for _, r := range s.remotes {
		r.fresh = r.fresh || r.unsent || r.urgent || s.pace.changed || !r.canWait
		r.unsent, r.urgent = true, s.pace.changed
		if s.pace.changed {
			r.repeatAt = s.now + repeatAfter
		}
	}
	s.pace.changed = false
	s.moveFrontiers()
}

// Flush makes any inputs that a player has not been sent due now, for when a packet goes there anyway.
func (s *Streams) Flush(to ordering.ID) {
	if r := s.remote(to); r != nil {
		r.fresh = r.fresh || r.unsent
	}
}

// unacknowledged returns the index from which r lacks t's inputs.
func (r *remote) unacknowledged(t *stream) int {
	if ack := r.acks[t.seat]; ack.claim == t.claim {
		return min(max(ack.held, t.inputs.first), t.inputs.end)
	}
	return t.inputs.first
}

// laneDue returns when r should next be sent a packet.
func (s *Streams) laneDue(r *remote) (time.Duration, bool) {
	if !s.options.Lane || !s.settled {
		return 0, false
	}
	seated, behind := false, false
	for t := range s.mine {
		seated, behind = true, behind || r.unacknowledged(t) < t.inputs.end
	}
	gap := s.options.StepTime * 5 / 4
	if r.canWait {
		gap += s.options.StepTime
	}
	gap = min(gap, laneHeartbeat)
	switch {
	case seated && r.fresh:
		return s.now, true
	case seated && r.repeatAt != 0:
		return r.repeatAt, true
	case behind:
		return r.sentAt + gap, true
	case r.owed:
		return r.sentAt + 2*gap, true
	}
	return r.sentAt + laneHeartbeat, seated
}

// Deadline returns when the next lane packet is due, if one will be.
func (s *Streams) Deadline() (first time.Duration, ok bool) {
	for _, r := range s.remotes {
		if due, will := s.laneDue(r); will && (!ok || due < first) {
			first, ok = due, true
		}
	}
	return first, ok
}

// Packet appends to buf the lane packet that is due to a player, if any: this
// member's inputs that the player has not acknowledged, oldest first.
func (s *Streams) Packet(to ordering.ID, buf []byte) []byte {
	r := s.remote(to)
	if r == nil {
		return buf
	}
	if due, will := s.laneDue(r); !will || due > s.now {
		return buf
	}
	if r.repeatAt <= s.now {
		r.repeatAt = 0
	}
	r.sentAt, r.fresh, r.unsent, r.owed = s.now, false, false, false

	w := wire.Writer(buf)
	w.Count(s.config.Run)
	s.writeStatus(&w, to)
	for t := range s.holders {
		if t.owner == to {
			w.Count(t.seat + 1)
			w.Count(t.claim)
			w.Count(t.inputs.end)
		}
	}
	w.Count(0)
	left := s.ownSeats()
	for t := range s.mine {
		if from := r.unacknowledged(t); from < t.inputs.end {
			writeBatch(&w, t, from, min(t.inputs.end, from+2*window), len(w)+(len(buf)+lanePacket-len(w))/left)
		}
		left--
	}
	return w
}

// Receive takes in a lane packet from a player in this member's view.
func (s *Streams) Receive(now time.Duration, from ordering.ID, packet []byte) error {
	s.now = max(s.now, now)
	r, sender := wire.NewReader(packet), s.remote(from)
	if r.Count(maxStep) != s.config.Run || sender == nil || !s.options.Lane || !s.settled {
		return r.Err()
	}
	s.readStatus(r, from)
	for seat := r.Count(MaxSeats); seat > 0; seat = r.Count(MaxSeats) {
		claim, held := r.Count(maxStep), r.Count(maxStep)
		if ack := &sender.acks[seat-1]; claim > ack.claim || claim == ack.claim && held > ack.held {
			ack.claim, ack.held = claim, held
		}
	}
	for r.More() {
		b := readBatch(r)
		if t := s.holder(b.seat, b.claim); t != nil && t.owner == from && r.Err() == nil {
			t.noteReadFrom(b.readFrom)
			before := t.inputs.end
			b.addTo(&t.inputs, t.logged+window, s.claims)
			if t.inputs.end > before {
				s.changes++
			}
			sender.owed = true
		}
	}
	s.moveFrontiers()
	return r.Err()
}
