package mesh

import (
	"context"
	"sync/atomic"

	pool "github.com/libp2p/go-buffer-pool"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/quic-go/quic-go"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// A route is one connection to a peer. It has writers of its own, because a
// write to a silent connection blocks until that is closed.
type route struct {
	link *link
	conn network.Conn
	quic *quic.Conn // nil without datagrams
	path p2p.Path
	ctx  context.Context
	stop context.CancelFunc

	allowance *rate.Limiter // shared with the other routes from its address

	heard atomic.Uint64 // counts signs of life on streams

	// Guarded by Mesh.mu.
	writers    [2]chan struct{} // nil until first needed
	lastHeard  uint64
	awaited    bool // something was sent since the peer was last heard
	unanswered int  // ticks for which that has been so
	probe      bool // a probe is due
	lapsed     int  // ticks for which it stays suspect, having been silent
}

func newRoute(ctx context.Context, conn network.Conn) *route {
	r := &route{conn: conn, path: p2p.PathOfConn(conn)}
	r.ctx, r.stop = context.WithCancel(ctx)
	if r.path == p2p.QUIC && conn.As(&r.quic) && !r.quic.ConnectionState().SupportsDatagrams.Remote {
		r.quic = nil
	}
	r.lastHeard = r.signsOfLife()
	return r
}

// signsOfLife counts QUIC's acknowledgements too, so that a peer which merely
// has nothing to say is not silent.
func (r *route) signsOfLife() uint64 {
	if r.quic != nil {
		return r.quic.ConnectionStats().PacketsReceived
	}
	return r.heard.Load()
}

// listen is the route's part of a tick.
func (r *route) listen() {
	if heard := r.signsOfLife(); heard != r.lastHeard {
		r.lastHeard, r.awaited, r.unanswered = heard, false, 0
	} else if r.awaited {
		if r.unanswered++; r.unanswered >= probeAfter {
			r.probe = true
			r.wake(small)
		}
	}
	if r.lapsed = max(r.lapsed-1, 0); r.unanswered >= silentAfter {
		r.lapsed = suspectFor
	}
}

// wake needs Mesh.mu.
func (r *route) wake(size size) {
	if r.writers[size] == nil {
		if r.link.mesh.closed {
			return
		}
		wake := make(chan struct{}, 1)
		r.writers[size] = wake
		r.link.mesh.workers.Go(func() { r.write(size, wake) })
	}
	signal(r.writers[size])
}

// next gives the frame to write on this route, or nil.
func (r *route) next(size size) []byte {
	l := r.link
	l.mesh.mu.Lock()
	defer l.mesh.mu.Unlock()
	if size == small && r.probe {
		r.probe = false
		return newFrame(nil)
	}
	if l.current != r {
		return nil
	}
	return l.queues[size].pop()
}

func (r *route) write(size size, wake <-chan struct{}) {
	stream := outStream{route: r, size: size}
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-wake:
		}
		for frame := r.next(size); frame != nil; frame = r.next(size) {
			if size == small && r.quic != nil {
				// quic-go puts one datagram in each UDP packet and never holds one
				// back to fill it. It fails only on a connection that has closed.
				frame[headerSize-1] = datagramVersion
				_ = r.quic.SendDatagram(frame[headerSize-1:])
			} else {
				stream.send(frame)
			}
			pool.Put(frame)
		}
	}
}
