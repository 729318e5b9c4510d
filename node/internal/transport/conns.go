package transport

import (
	"context"
	"sync/atomic"

	pool "github.com/libp2p/go-buffer-pool"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/quic-go/quic-go"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// A connection is one connection to a peer. It has writers of its own, because a
// write to a silent connection blocks until that is closed.
type connection struct {
	remote *remote
	conn   network.Conn
	quic   *quic.Conn // nil without datagrams
	path   p2p.Path
	ctx    context.Context
	stop   context.CancelFunc

	allowance *rate.Limiter // shared with the other connections from its address

	heard atomic.Uint64 // counts signs of life on streams

	// Guarded by Transport.mu.
	writers    [2]chan struct{} // nil until first needed
	lastHeard  uint64
	awaited    bool // something was sent since the peer was last heard
	unanswered int  // ticks for which that has been so
	probe      bool // a probe is due
	lapsed     int  // ticks for which it stays suspect, having been silent
}

func newConnection(ctx context.Context, conn network.Conn) *connection {
	c := &connection{conn: conn, path: p2p.PathOfConn(conn)}
	c.ctx, c.stop = context.WithCancel(ctx)
	if c.path == p2p.QUIC && conn.As(&c.quic) && !c.quic.ConnectionState().SupportsDatagrams.Remote {
		c.quic = nil
	}
	c.lastHeard = c.signsOfLife()
	return c
}

// signsOfLife counts QUIC's acknowledgements too, so that a peer which merely
// has nothing to say is not silent.
func (c *connection) signsOfLife() uint64 {
	if c.quic != nil {
		return c.quic.ConnectionStats().PacketsReceived
	}
	return c.heard.Load()
}

// listen is the connection's part of a tick.
func (c *connection) listen() {
	if heard := c.signsOfLife(); heard != c.lastHeard {
		c.lastHeard, c.awaited, c.unanswered = heard, false, 0
	} else if c.awaited {
		if c.unanswered++; c.unanswered >= probeAfter {
			c.probe = true
			c.wake(small)
		}
	}
	if c.lapsed = max(c.lapsed-1, 0); c.unanswered >= silentAfter {
		c.lapsed = suspectFor
	}
}

// wake needs Transport.mu.
func (c *connection) wake(size size) {
	if c.writers[size] == nil {
		if c.remote.transport.closed {
			return
		}
		wake := make(chan struct{}, 1)
		c.writers[size] = wake
		c.remote.transport.workers.Go(func() { c.write(size, wake) })
	}
	signal(c.writers[size])
}

// next gives the frame to write on this connection, or nil.
func (c *connection) next(size size) []byte {
	r := c.remote
	r.transport.mu.Lock()
	defer r.transport.mu.Unlock()
	if size == small && c.probe {
		c.probe = false
		return newFrame(nil)
	}
	if r.current != c {
		return nil
	}
	return r.queues[size].pop()
}

func (c *connection) write(size size, wake <-chan struct{}) {
	stream := outStream{connection: c, size: size}
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-wake:
		}
		for frame := c.next(size); frame != nil; frame = c.next(size) {
			if size == small && c.quic != nil {
				// quic-go puts one datagram in each UDP packet and never holds one
				// back to fill it. It fails only on a connection that has closed.
				frame[headerSize-1] = datagramVersion
				_ = c.quic.SendDatagram(frame[headerSize-1:])
			} else {
				stream.send(frame)
			}
			pool.Put(frame)
		}
	}
}
