package netpacket

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/node"
)

const (
	// ackAfter is how long an acknowledgement waits for a datagram to ride on, unless it
	// is for ackBytes or more.
	ackAfter = 10 * time.Millisecond
	ackBytes = 4 << 10
	// speakEvery keeps a quiet call timed, and its route through the room in use.
	speakEvery = 100 * time.Millisecond
)

// call is one client's connection to the host, at either end.
type call struct {
	header // with a cause once it is over
	person string
	// client is the number of the console at the client's end, or 0 until it has one.
	client uint16
	// linked says that the host's console has admitted the client.
	linked bool

	out     sender
	in      receiver
	unread  int // the cost of its packets in the inbox
	allowed *rate.Limiter

	heard            bool
	heardAt, theirAt time.Duration // the last datagram, by this clock and by the other's
	speakAt          time.Duration // when a datagram is due, even with no items
	unacked          int           // bytes
}

func newCall(now time.Duration, h header, person string) *call {
	return &call{
		header: h, person: person, out: newSender(), in: receiver{ahead: map[uint64]item{}},
		allowed: rate.NewLimiter(MaxRate, MaxBurst), heardAt: now,
	}
}

// hear takes in a datagram, and returns the messages that it completes. It reports false
// for one that is too large.
func (c *call) hear(now time.Duration, d *datagram) (messages [][]byte, ok bool) {
	c.heard, c.heardAt, c.theirAt = true, now, d.sentAt
	c.out.hear(now, d)
	for _, it := range d.items {
		if messages, ok = c.in.hear(it, messages); !ok {
			return nil, false
		}
		if it.kind <= lastPiece {
			c.speakAt, c.unacked = min(c.speakAt, now+ackAfter), c.unacked+len(it.data)
		}
	}
	return messages, true
}

// flush sends what is due, and returns when more will be.
func (c *call) flush(now time.Duration, send func([]byte)) time.Duration {
	due, spare, next := c.out.take(now)
	// The host takes a datagram without the first message for one of a call that it has forgotten.
	if len(due) == 0 && !c.heard {
		return next
	}
	if len(due) == 0 && now < c.speakAt && c.unacked < ackBytes {
		return min(next, c.speakAt)
	}
	d := datagram{header: c.header, sentAt: now, next: c.in.next, has: c.in.bitmap()}
	if c.heard {
		d.echo = c.theirAt + now - c.heardAt
	}
	w := d.writeStart()
	start := len(w)
	fits := func(it item) bool { return len(w)+maxItemHeader+len(it.data) <= node.MaxDatagram }
	for _, it := range due {
		if !fits(it) {
			send(w)
			w = w[:start]
		}
		w = it.appendTo(w)
	}
	for _, it := range spare {
		// An acknowledgement carries none, or each would call for another.
		if len(due) > 0 && fits(it) {
			w = it.appendTo(w)
		}
	}
	send(w)
	c.speakAt, c.unacked = now+speakEvery, 0
	return min(next, c.speakAt)
}
