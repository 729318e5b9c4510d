package mesh

import (
	"context"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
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

// A link is all that the mesh holds for one peer. It exists while there is a
// connection, or packets are being sent. Mesh.mu guards what changes in it.
type link struct {
	mesh     *Mesh
	peer     peer.ID
	stranger *rate.Limiter
	changed  chan struct{} // wakes tend

	routes   []*route // oldest first
	current  *route   // the newest of the best that are not silent, or nil
	queues   [2]queue
	lastQUIC ma.Multiaddr // through a NAT, the only address known to work
	tended   bool
	idle     int // ticks since the last Send
}

// link needs m.mu.
func (m *Mesh) link(p peer.ID) *link {
	l := m.links[p]
	if l == nil {
		l = &link{
			mesh:     m,
			peer:     p,
			stranger: rate.NewLimiter(StrangerRate, StrangerRate),
			changed:  make(chan struct{}, 1),
			queues:   [2]queue{{size: small}, {size: large}},
		}
		m.links[p] = l
	}
	return l
}

func (m *Mesh) connected(_ network.Network, conn network.Conn) {
	signal(m.arrivals)
	r := newRoute(m.ctx, conn)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return
	}
	l := m.link(conn.RemotePeer())
	r.link, r.allowance = l, m.allowance(conn.RemoteMultiaddr())
	// A second connection may mean that the peer has restarted.
	l.doubtRoutes()
	for _, old := range l.routes {
		if old.lapsed > 0 {
			l.close(old)
		}
	}
	l.routes = append(l.routes, r)
	if r.quic != nil {
		l.lastQUIC = conn.RemoteMultiaddr()
		m.workers.Go(r.readDatagrams)
	}
	l.choose()
	signal(l.changed)
}

func (m *Mesh) disconnected(_ network.Network, conn network.Conn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.route(conn)
	if r == nil {
		return
	}
	r.stop()
	l := r.link
	l.routes = slices.DeleteFunc(l.routes, func(other *route) bool { return other == r })
	l.choose()
	signal(l.changed)
	l.dropIfUnused()
}

// route needs m.mu, and gives nil for a connection that has closed.
func (m *Mesh) route(conn network.Conn) *route {
	if l := m.links[conn.RemotePeer()]; l != nil {
		for _, r := range l.routes {
			if r.conn == conn {
				return r
			}
		}
	}
	return nil
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *link) dropIfUnused() {
	if !l.tended && len(l.routes) == 0 {
		delete(l.mesh.links, l.peer)
	}
}

func (l *link) path() p2p.Path {
	if l.current == nil {
		return p2p.None
	}
	return l.current.path
}

func (l *link) send(size size, frame []byte) {
	l.queues[size].push(frame)
	if l.current != nil {
		l.current.awaited = true // even if its writer is blocked
		l.current.wake(size)
	}
	l.want()
}

func (l *link) want() {
	l.idle = 0
	if !l.tended {
		l.tended = true
		l.mesh.workers.Go(l.tend)
	}
}

// doubtRoutes makes every connection show that it works, in use or not.
func (l *link) doubtRoutes() {
	for _, r := range l.routes {
		r.awaited = true
	}
}

func (l *link) choose() {
	l.current = nil
	for _, r := range l.routes {
		if r.unanswered < silentAfter && r.path >= l.path() {
			l.current = r
		}
	}
	for size := range l.queues {
		if q := &l.queues[size]; l.current != nil && !q.empty() {
			l.current.wake(q.size)
		}
	}
}

// tend keeps the peer connected for as long as packets are sent to it.
func (l *link) tend() {
	m := l.mesh
	// A tend that is ending must not unprotect the peer for its successor.
	tag := time.Now().String()
	m.host.ConnManager().Protect(l.peer, tag)
	defer m.host.ConnManager().Unprotect(l.peer, tag)
	ctx, cancel := context.WithCancel(m.ctx)
	defer cancel()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()

	dialer := newDialer(ctx, m, l.peer)
	for tended := true; tended; {
		m.mu.Lock()
		path, lastQUIC := l.path(), l.lastQUIC
		if path != p2p.None && l.current.lapsed > 0 {
			path = p2p.None
		}
		m.mu.Unlock()
		if !m.noDial {
			dialer.improve(path, lastQUIC)
		}

		select {
		case <-ctx.Done():
			return
		case <-l.changed:
		case <-ticker.C:
			tended = l.tick()
		}
	}
}

// tick ages the connections and queues, and reports whether the peer is still wanted.
func (l *link) tick() bool {
	l.mesh.mu.Lock()
	defer l.mesh.mu.Unlock()
	if l.mesh.closed {
		return false
	}
	for _, r := range l.routes {
		r.listen()
	}
	if l.current != nil && l.current.unanswered == probeAfter {
		l.doubtRoutes()
	}
	l.choose()
	l.queues[small].expire()
	l.queues[large].expire()
	l.idle++
	l.tended = l.idle < idleAfter

	limit := deadAfter
	if l.current != nil && l.current.unanswered < probeAfter || !l.tended {
		limit = silentAfter
	}
	for _, r := range l.routes {
		if r.unanswered >= limit {
			l.close(r)
		}
	}
	l.dropIfUnused()
	return l.tended
}

// close ends a silent connection, on which the swarm would go on opening
// streams, and beside which it dials no relay.
func (l *link) close(r *route) {
	l.mesh.workers.Go(func() { _ = r.conn.Close() })
}
