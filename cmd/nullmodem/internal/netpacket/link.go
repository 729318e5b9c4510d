// Package netpacket carries the packets of consoles that have a link of their own, as
// libretro's netpacket interface describes it, in a room's datagrams.
//
// One player is the link's host, and its console is number 0. Each other player calls it,
// and is given the lowest free number if the host's console admits it. Packets between
// clients pass through the host, so every console hears them in an order that the host's
// could have. When the host changes, each console is told that the link has stopped, and
// then that another has started.
//
// A call that cannot keep its promises is ended: no reliable packet is ever skipped.
package netpacket

import (
	"slices"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/wake"
)

// Limits. Sizes are in bytes, and each packet or piece of one counts as packetCost more.
const (
	// MaxQueue is how much of one console's may wait for another console, or for the network.
	MaxQueue = 4 << 20
	// MaxRate is what a client may send in a second, after MaxBurst at once.
	MaxRate  = 2 << 20
	MaxBurst = 4 << 20
	// MaxSilence ends a call. The room usually drops a silent player long before.
	MaxSilence = 30 * time.Second

	packetCost = 128
)

const (
	callAgainAfter = time.Second
	// lingerFor is how long Close waits for the last packets to arrive.
	lingerFor = 500 * time.Millisecond
)

func cost(data []byte) int { return len(data) + packetCost }

// Cause is why a call has ended.
type Cause int

// The causes. After Left or Silent, a client calls again. After Refused, it does when
// the players change.
const (
	Left          Cause = iota + 1 // one end has gone, or is no longer a player
	Silent                         // it has not answered, or has not kept up
	Refused                        // by the host's console
	OtherProtocol                  // the consoles' packets differ in form
	Flooded                        // one end sent more than the limits allow
	Malformed                      // one end sent something that cannot be read

	lastCause = Malformed
)

// Change says that this console has been linked to a person's, or with a Cause that it is not.
type Change struct {
	Person string
	Cause  Cause
	// Linked is how many calls it is linked by now.
	Linked int
}

// Config describes one console to a link.
type Config struct {
	// Self is this machine's person, and Game a number that only this game has in its room.
	Self string
	Game uint64
	// Protocol must be the same for all.
	Protocol string
	// Send sends a datagram, Changed is told of each change, and Notice of what the console has
	// to say to its player. They must not call the link.
	Send    func(person string, datagram []byte)
	Changed func(Change)
	Notice  func(text string)
}

// Link is one console's end. It is an [emu.Network], and may be used from any goroutine.
type Link struct {
	config Config
	began  time.Time
	ready  chan struct{}

	mu      sync.Mutex
	timer   *time.Timer
	flushed wake.Signal
	closed  bool
	host    string
	players []string
	// calls has the last with each person, also one that is over. A client has one.
	calls  []*call
	callAt time.Duration // when a client calls again
	inbox  []emu.NetEvent
	// started says that the console has been told so. starts counts those that it has not
	// answered, and asked has the calls that it has not answered, in order.
	started bool
	starts  int
	asked   []*call
}

// New returns a link, which does nothing until it is told whom to [Link.Follow].
func New(config Config) *Link {
	// A time of 0 means none, on the wire.
	l := &Link{config: config, began: time.Now().Add(-time.Second), ready: make(chan struct{}, 1)}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timer = time.AfterFunc(time.Hour, func() {
		l.mu.Lock()
		l.unlock()
	})
	return l
}

func (l *Link) now() time.Duration { return time.Since(l.began) }

func (l *Link) hosts() bool { return l.host == l.config.Self }

// unlock sends what is due, and then lets go of the lock.
func (l *Link) unlock() {
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	now := l.now()
	next := now + callAgainAfter
	l.callIfDue(now)
	for _, c := range l.calls {
		if now-c.heardAt > MaxSilence {
			l.hangUp(c, Silent)
		}
		if c.cause == 0 {
			next = min(next, c.flush(now, func(datagram []byte) { l.config.Send(c.person, datagram) }))
		}
	}
	l.timer.Reset(next - now)
	l.flushed.Fire()
}

// Follow says who the players are, and which of them is the host. A machine that is not
// among them is linked to nobody.
func (l *Link) Follow(host string, players []string) {
	l.mu.Lock()
	defer l.unlock()
	if l.closed {
		return
	}
	if !slices.Contains(players, l.config.Self) {
		host = ""
	}
	if host != l.host {
		l.stop()
		if l.host = host; l.hosts() {
			l.start(0)
		}
	}
	for _, c := range l.calls {
		if !slices.Contains(players, c.person) {
			l.hangUp(c, Left)
		}
	}
	changed := !slices.Equal(players, l.players)
	l.calls = slices.DeleteFunc(l.calls, func(c *call) bool {
		return changed && !l.hosts() && c.cause == Refused || !slices.Contains(players, c.person)
	})
	l.players = slices.Clone(players)
}

func (l *Link) start(client uint16) {
	l.started, l.starts = true, l.starts+1
	l.deliver(emu.NetEvent{Kind: emu.NetStart, Client: client})
}

// stop ends every call, and forgets them.
func (l *Link) stop() {
	l.stopConsole()
	for _, c := range l.calls {
		l.hangUp(c, Left)
	}
	l.calls, l.asked, l.callAt = nil, nil, 0
}

func (l *Link) stopConsole() {
	if l.started {
		l.started = false
		l.deliver(emu.NetEvent{Kind: emu.NetStop})
	}
}

// Close gives the last packets a moment to arrive, and ends the link.
func (l *Link) Close() {
	patience := time.After(lingerFor)
	l.mu.Lock()
	defer l.mu.Unlock()
	for waits := true; waits && slices.ContainsFunc(l.calls, func(c *call) bool { return c.cause == 0 && c.linked && len(c.out.pieces) > 0 }); {
		flushed := l.flushed.Wait()
		l.mu.Unlock()
		select {
		case <-flushed:
		case <-patience:
			waits = false
		}
		l.mu.Lock()
	}
	l.closed = true
	l.stop()
	l.timer.Stop()
}

// hangUp ends a call, and tells the other end. That is said again to whatever it sends.
func (l *Link) hangUp(c *call, cause Cause) {
	if c.cause == 0 {
		l.end(c, cause)
		for range 3 { // a link that has closed says nothing more
			l.config.Send(c.person, c.write())
		}
	}
}

func (l *Link) end(c *call, cause Cause) {
	wasLinked := c.linked
	c.cause, c.linked, c.out, c.in = cause, false, sender{}, receiver{}
	if !l.hosts() {
		l.stopConsole()
		l.callAt = l.now() + callAgainAfter
	} else if wasLinked && l.started {
		l.deliver(emu.NetEvent{Kind: emu.NetDisconnected, Client: c.client})
	}
	if wasLinked || cause != Left {
		l.tell(c)
	}
}

func (l *Link) tell(c *call) {
	change := Change{Person: c.person, Cause: c.cause}
	for _, other := range l.calls {
		if other.linked {
			change.Linked++
		}
	}
	if !l.closed {
		l.config.Changed(change)
	}
}

func (l *Link) deliver(e emu.NetEvent) {
	l.inbox = append(l.inbox, e)
	wake.Poke(l.ready)
}

// Ready is as in [emu.Network].
func (l *Link) Ready() <-chan struct{} { return l.ready }

// Receive is as in [emu.Network].
func (l *Link) Receive() []emu.NetEvent {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.calls {
		c.unread = 0
	}
	events := l.inbox
	l.inbox = nil
	return events
}

// Send is as in [emu.Network].
func (l *Link) Send(events []emu.NetEvent) {
	l.mu.Lock()
	defer l.unlock()
	for _, e := range events {
		switch {
		case e.Kind == emu.NetNotice:
			l.config.Notice(string(e.Data))
		case e.Kind == emu.NetStart:
			l.starts = max(l.starts-1, 0)
		case !l.started || l.starts > 0: // it is about a link that is over
		case !e.Kind.IsPacket():
			l.takeAnswer(e)
		case l.hosts():
			l.distribute(nil, e)
		default:
			l.queue(l.calls[0], e, nil)
		}
	}
}

// Hear takes in a datagram from a member of the room, and does not keep its memory.
func (l *Link) Hear(from string, data []byte) {
	d, err := parseDatagram(data)
	if err != nil || d.game != l.config.Game {
		return
	}
	l.mu.Lock()
	defer l.unlock()
	switch c := l.callFor(from, &d); {
	case c == nil:
	case c.cause != 0 && d.cause == 0:
		l.config.Send(from, c.write())
	case c.cause != 0:
	case d.cause != 0:
		l.end(c, d.cause)
	default:
		l.hear(c, &d)
	}
}

// callFor returns the call that a datagram belongs to, or begins.
func (l *Link) callFor(from string, d *datagram) *call {
	var last *call
	if i := slices.IndexFunc(l.calls, func(c *call) bool { return c.person == from }); i >= 0 {
		last = l.calls[i]
	}
	if last != nil && last.call == d.call {
		return last
	}
	if l.closed || !l.hosts() || d.cause != 0 || !slices.Contains(l.players, from) {
		return nil
	}
	return l.answer(from, d, last)
}

func (l *Link) hear(c *call, d *datagram) {
	messages, ok := c.hear(l.now(), d)
	for _, message := range messages {
		var e emu.NetEvent
		if e, ok = parseMessage(message); ok && l.hosts() {
			ok = l.hearClient(c, e)
		} else if ok {
			ok = l.hearHost(c, e)
		}
		if !ok || c.cause != 0 {
			break
		}
	}
	if !ok {
		l.hangUp(c, Malformed)
	}
}

// deliverPacket gives this console a packet that came by a call.
func (l *Link) deliverPacket(c *call, e emu.NetEvent) {
	if c.unread+cost(e.Data) <= MaxQueue {
		c.unread += cost(e.Data)
		l.deliver(e)
	} else if e.Kind == emu.NetReliable {
		l.hangUp(c, Flooded)
	}
}
