package netpacket

import (
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

const (
	// A piece of up to smallPiece bytes is sent a second time after repeatAfter, and then rides
	// with any later one until it is acknowledged. So a game seldom waits a round trip for a loss.
	smallPiece  = 256
	repeatAfter = 3 * time.Millisecond

	firstRoundTrip = 100 * time.Millisecond
	longestWait    = time.Second

	// The window is how many bytes may be under way. It halves at a loss, as TCP's does, which
	// keeps a large packet from crowding out the room's own.
	leastWindow, mostWindow = 16 << 10, 64 << 10
)

// piece is part of a reliable message that has not been acknowledged in order yet.
type piece struct {
	item
	origin uint16 // the client whose console sent it
	due    time.Duration
	sends  int
	acked  bool
}

// sender is the half of a call that sends.
type sender struct {
	pieces  []piece // in order; the first begun have been sent
	begun   int
	next    uint64         // the number of the next piece
	backlog map[uint16]int // the cost of the pieces, by origin
	loose   []item         // unreliable messages that wait for the next datagram
	counted uint64         // the number of the last of those

	roundTrip, variation time.Duration
	window, threshold    int
	underWay             int           // bytes
	shrunkAt, movedAt    time.Duration // movedAt is the last progress, or the last time with nothing to send
}

func newSender() sender {
	return sender{backlog: map[uint16]int{}, window: leastWindow, threshold: mostWindow}
}

// add queues a message. One that is too large for a datagram goes reliably, as libretro.h allows.
func (s *sender) add(now time.Duration, e emu.NetEvent, origin uint16) {
	message := writeMessage(e)
	if isUnreliable(e.Kind) && len(message) <= maxItem {
		s.counted++
		it := item{kind: sequenced, number: s.counted, after: s.next, data: message}
		if e.Kind == emu.NetUnsequenced {
			it.kind = unsequenced
		}
		s.loose = append(s.loose, it)
		return
	}
	if len(s.pieces) == 0 {
		s.movedAt = now
	}
	for data := range slices.Chunk(message, maxItem) {
		s.pieces = append(s.pieces, piece{item: item{kind: innerPiece, number: s.next, data: data}, origin: origin})
		s.next++
		s.backlog[origin] += cost(data)
	}
	s.pieces[len(s.pieces)-1].kind = lastPiece
}

func isUnreliable(kind emu.NetKind) bool {
	return kind == emu.NetSequenced || kind == emu.NetUnsequenced
}

// hear takes in the other side's clock and acknowledgements.
func (s *sender) hear(now time.Duration, d *datagram) {
	if trip := now - d.echo; d.echo > 0 && trip >= 0 {
		if s.roundTrip == 0 {
			s.roundTrip, s.variation = trip, trip/2
		}
		s.variation += ((s.roundTrip - trip).Abs() - s.variation) / 4
		s.roundTrip += (trip - s.roundTrip) / 8
	}
	for i := range s.pieces[:s.begun] {
		p := &s.pieces[i]
		if p.acked || !d.acknowledges(p.number) {
			continue
		}
		p.acked, s.underWay = true, s.underWay-len(p.data)
		growth := len(p.data)
		if s.window >= s.threshold {
			growth = growth * maxItem / s.window
		}
		s.window = min(s.window+growth, mostWindow)
	}
	for len(s.pieces) > 0 && s.pieces[0].acked {
		s.backlog[s.pieces[0].origin] -= cost(s.pieces[0].data)
		s.pieces[0] = piece{}
		s.pieces, s.begun, s.movedAt = s.pieces[1:], s.begun-1, now
	}
}

func (d *datagram) acknowledges(piece uint64) bool {
	bit := piece - d.next
	return piece < d.next || bit/8 < uint64(len(d.has)) && d.has[bit/8]&(1<<(bit%8)) != 0
}

// patience is how long to wait for the acknowledgement of something that has been lost so many times.
func (s *sender) patience(losses int) time.Duration {
	wait := 2 * firstRoundTrip
	if s.roundTrip > 0 {
		wait = s.roundTrip + max(4*s.variation, s.roundTrip/4) + ackAfter
	}
	return max(wait, min(wait<<min(losses, 8), longestWait))
}

// take returns the items that are due, others that may fill spare room, and when more will be due.
func (s *sender) take(now time.Duration) (due, spare []item, next time.Duration) {
	due, s.loose, next = s.loose, nil, now+time.Hour
	for s.begun < min(len(s.pieces), maxAhead) && s.underWay < s.window {
		s.underWay += len(s.pieces[s.begun].data)
		s.begun++
	}
	for i := range s.pieces[:s.begun] {
		p := &s.pieces[i]
		switch {
		case p.acked:
			continue
		case p.due <= now:
			due = append(due, p.item)
			s.schedule(now, p)
		case len(p.data) <= smallPiece:
			spare = append(spare, p.item)
		}
		next = min(next, p.due)
	}
	return due, spare, next
}

// schedule notes that a piece is being sent, and sets when it will be again.
func (s *sender) schedule(now time.Duration, p *piece) {
	losses := p.sends
	if len(p.data) <= smallPiece {
		losses--
	}
	p.sends++
	if losses < 0 {
		p.due = now + repeatAfter
		return
	}
	p.due = now + s.patience(losses)
	if losses > 0 && now-s.shrunkAt > s.patience(0) {
		s.window = max(s.window/2, leastWindow)
		s.threshold, s.shrunkAt = s.window, now
	}
}
