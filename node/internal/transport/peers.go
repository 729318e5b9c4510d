package transport

import (
	"context"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
)

// Silence is counted in ticks and not by the clock, so that a node which was
// itself stopped or starved does not blame its connections.
const (
	tick = 100 * time.Millisecond

	probeAfter  = 3  // ticks without an answer before a connection is probed
	silentAfter = 10 // before another is dialled; it is closed once another works
	deadAfter   = 30 // before it is closed, in any case
	idleAfter   = 30 // ticks without a Send before a peer is let be

	// A silent connection that is heard again is used, but for these ticks is
	// still to be replaced: it may be unable to send until a retransmission that
	// has backed off for a second or more.
	suspectFor = 20
)

// A remote is all that the transport holds for one peer. It exists while there is a
// connection, or packets are being sent. Transport.mu guards what changes in it.
type remote struct {
	transport *Transport
	peer      peer.ID
	stranger  *rate.Limiter
	changed   chan struct{} // wakes redial

	conns      []*connection // oldest first
	current    *connection   // the one to send on, or nil
	queues     [2]queue
	lastQUIC   ma.Multiaddr        // through a NAT, the only address known to work
	routers    *punch.BlockedError // as of the last punch through a relay
	maintained bool
	idle       int // ticks since the last Send
}

// remote needs t.mu.
func (t *Transport) remote(p peer.ID) *remote {
	r := t.remotes[p]
	if r == nil {
		r = &remote{
			transport: t,
			peer:      p,
			stranger:  rate.NewLimiter(StrangerRate, StrangerRate),
			changed:   make(chan struct{}, 1),
			queues:    [2]queue{{size: small}, {size: large}},
		}
		t.remotes[p] = r
	}
	return r
}

func (t *Transport) connected(_ network.Network, conn network.Conn) {
	wake.Poke(t.arrivals)
	c := newConnection(t.ctx, conn)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return
	}
	r := t.remote(conn.RemotePeer())
	c.remote, c.allowance = r, t.allowance(sourceOf(conn.RemoteMultiaddr()))
	// A second connection may mean that the peer has restarted.
	r.probeAll()
	for _, old := range r.conns {
		old.followed = false
		if old.suspect > 0 {
			r.close(old)
		}
	}
	r.conns = append(r.conns, c)
	if c.quic != nil {
		r.lastQUIC = conn.RemoteMultiaddr()
		t.workers.Go(c.readDatagrams)
		t.workers.Go(c.discardFiller)
	}
	r.choose()
	wake.Poke(r.changed)
}

func (t *Transport) disconnected(_ network.Network, conn network.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.connection(conn)
	if c == nil {
		return
	}
	c.stop()
	r := c.remote
	r.conns = slices.DeleteFunc(r.conns, func(other *connection) bool { return other == c })
	r.choose()
	wake.Poke(r.changed)
	r.dropIfUnused()
}

// connection needs t.mu, and gives nil for a connection that has closed.
func (t *Transport) connection(conn network.Conn) *connection {
	if r := t.remotes[conn.RemotePeer()]; r != nil {
		for _, c := range r.conns {
			if c.conn == conn {
				return c
			}
		}
	}
	return nil
}

func (r *remote) dropIfUnused() {
	if !r.maintained && len(r.conns) == 0 {
		delete(r.transport.remotes, r.peer)
	}
}

func (r *remote) path() p2p.Path {
	if r.current == nil {
		return p2p.None
	}
	return r.current.path
}

// soundPath is path, or None while the connection in use is to be replaced.
func (r *remote) soundPath() p2p.Path {
	if r.current == nil || r.current.suspect > 0 {
		return p2p.None
	}
	return r.current.path
}

func (r *remote) send(size size, frame []byte) {
	r.queues[size].push(frame)
	if r.current != nil {
		r.current.awaited = true // even if its writer is blocked
		r.current.wake(size)
	}
	r.want()
}

func (r *remote) want() {
	r.idle = 0
	if !r.maintained {
		r.maintained = true
		r.transport.workers.Go(r.maintain)
	}
}

// probeAll makes every connection show that it works, in use or not.
func (r *remote) probeAll() {
	for _, c := range r.conns {
		c.awaited = true
	}
}

// choose picks the newest of the best connections that are not silent. Peers that dialled
// each other at once disagree on which that is, and each packet would need another for its
// acknowledgement. So the one with the higher ID follows the other.
func (r *remote) choose() {
	r.current = nil
	for _, c := range r.conns {
		outranked := r.current != nil && c.path == r.path() && r.current.followed && !c.followed
		if c.unanswered < silentAfter && c.path >= r.path() && !outranked {
			r.current = c
		}
	}
	for size := range r.queues {
		if q := &r.queues[size]; r.current != nil && !q.empty() {
			r.current.wake(q.size)
		}
	}
}

// maintain keeps the peer connected for as long as packets are sent to it.
func (r *remote) maintain() {
	t := r.transport
	// A goroutine that is ending must not unprotect the peer for its successor.
	tag := time.Now().String()
	t.host.ConnManager().Protect(r.peer, tag)
	defer t.host.ConnManager().Unprotect(r.peer, tag)
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()

	if !t.noDial {
		t.workers.Go(func() { r.redial(ctx) })
	}
	for maintained := true; maintained; maintained = r.tick() {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// tick ages the connections and queues, and reports whether the peer is still wanted.
func (r *remote) tick() bool {
	r.transport.mu.Lock()
	defer r.transport.mu.Unlock()
	if r.transport.closed {
		return false
	}
	before := r.soundPath()
	for _, c := range r.conns {
		c.tick()
	}
	if r.current != nil && r.current.unanswered == probeAfter {
		r.probeAll()
	}
	r.choose()
	if r.soundPath() != before {
		wake.Poke(r.changed)
	}
	r.queues[small].expire()
	r.queues[large].expire()
	r.idle++
	r.maintained = r.idle < idleAfter

	limit := deadAfter
	if r.current != nil && r.current.unanswered < probeAfter || !r.maintained {
		limit = silentAfter
	}
	for _, c := range r.conns {
		if c.unanswered >= limit {
			r.close(c)
		}
	}
	r.dropIfUnused()
	return r.maintained
}

// close ends a silent connection, on which the swarm would go on opening
// streams, and beside which it dials no relay.
func (r *remote) close(c *connection) {
	r.transport.workers.Go(func() { _ = c.conn.Close() })
}
