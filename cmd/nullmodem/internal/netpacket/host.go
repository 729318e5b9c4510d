package netpacket

import (
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

const (
	// maxClient leaves numbers for calls that ended while the console was asked about them.
	maxClient = 2 * lockstep.MaxSeats
	// stuckAfter is how long a call may make no progress and not be to blame for its queue.
	stuckAfter = 3 * time.Second
)

// answer returns a new call for a datagram, in place of the person's last, or nil.
func (l *Link) answer(from string, d *datagram, last *call) *call {
	var refusal Cause
	switch {
	case last != nil && last.cause == 0 && d.call < last.call:
		return nil
	case last != nil && (last.cause == Flooded || last.cause == Malformed):
		refusal = last.cause
	case len(d.items) == 0 || d.items[0].kind > lastPiece || d.items[0].number != 0:
		refusal = Left // it is the middle of a call that this end has forgotten
	}
	if refusal != 0 {
		l.config.Send(from, header{d.game, d.call, refusal}.write())
		return nil
	}
	if last != nil {
		l.hangUp(last, Left)
	}
	c := newCall(l.now(), d.header, from)
	l.calls = append(slices.DeleteFunc(l.calls, func(c *call) bool { return c == last }), c)
	return c
}

// hearClient takes in a message, and reports whether a client may send it.
func (l *Link) hearClient(c *call, e emu.NetEvent) bool {
	switch {
	case c.client == 0 && e.Kind == emu.NetConnected:
		l.ask(c, string(e.Data))
	case !c.linked || !e.Kind.IsPacket():
		return false
	case c.allowed.AllowN(time.Now(), cost(e.Data)):
		l.distribute(c, e)
	default:
		l.hangUp(c, Flooded)
	}
	return true
}

// ask gives a client the lowest free number, and asks the console to admit it.
func (l *Link) ask(c *call, protocol string) {
	if protocol != l.config.Protocol {
		l.hangUp(c, OtherProtocol)
		return
	}
	for client := uint16(1); client <= maxClient; client++ {
		isAsked := slices.ContainsFunc(l.asked, func(other *call) bool { return other.client == client })
		if !isAsked && !slices.ContainsFunc(l.calls, func(other *call) bool { return other.linked && other.client == client }) {
			c.client, l.asked = client, append(l.asked, c)
			l.deliver(emu.NetEvent{Kind: emu.NetConnected, Client: client})
			return
		}
	}
	l.hangUp(c, Silent) // this console is the one that does not answer
}

// takeAnswer acts on what the console has said of the client that it was asked about first.
func (l *Link) takeAnswer(e emu.NetEvent) {
	if len(l.asked) == 0 || l.asked[0].client != e.Client {
		return
	}
	c := l.asked[0]
	l.asked = l.asked[1:]
	switch {
	case e.Kind != emu.NetConnected:
		l.hangUp(c, Refused)
	case c.cause != 0:
		l.deliver(emu.NetEvent{Kind: emu.NetDisconnected, Client: c.client})
	default:
		c.linked = true
		c.out.add(l.now(), emu.NetEvent{Kind: emu.NetStart, Client: c.client}, 0)
		l.tell(c)
	}
}

// distribute passes a packet to those whom it is for. from is nil for this console's own.
func (l *Link) distribute(from *call, e emu.NetEvent) {
	to := e.Client
	if e.Client = 0; from != nil {
		e.Client = from.client
		if to == 0 || to == emu.Broadcast {
			l.deliverPacket(from, e)
		}
	}
	for _, c := range l.calls {
		if c.linked && c != from && (to == c.client || to == emu.Broadcast) && (from == nil || from.linked) {
			l.queue(c, e, from)
		}
	}
}

// queue sends a packet by a call. If too much of its sender's waits there already, the sender
// is cut off, unless it is the call that is stuck. from is nil for this console's own.
func (l *Link) queue(c *call, e emu.NetEvent, from *call) {
	var origin uint16
	if from != nil {
		origin = from.client
	}
	switch now := l.now(); {
	case c.out.backlog[origin]+cost(e.Data) <= MaxQueue:
		c.out.add(now, e, origin)
	case e.Kind != emu.NetReliable:
	case now-c.out.movedAt > stuckAfter:
		l.hangUp(c, Silent)
	case from == nil:
		l.hangUp(c, Flooded)
	default:
		l.hangUp(from, Flooded)
	}
}
