package transport

import (
	"context"
	"sync/atomic"

	pool "github.com/libp2p/go-buffer-pool"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/quic-go/quic-go"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/wake"
)

// A connection is one of the swarm's, with what is known of its health. It has writers of its own, because a
// write to a silent connection blocks until that is closed.
type connection struct {
	remote *remote
	conn   network.Conn
	quic   *quic.Conn // nil without datagrams
	path   p2p.Path
	ctx    context.Context
	stop   context.CancelFunc

	allowance *rate.Limiter // shared with the other connections from its address

	heard       atomic.Uint64 // counts signs of life on streams
	gotDatagram atomic.Bool   // since the last tick

	// Guarded by Transport.mu.
	writers    [2]chan struct{} // nil until first needed
	lastHeard  uint64
	awaited    bool // something was sent since the peer was last heard
	unanswered int  // ticks for which that has been so
	probe      bool // a probe is due
	suspect    int  // ticks for which it stays suspect, having been silent
	followed   bool // the peer sends on it, and it is for this node to do likewise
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

// tick counts the connection's silence, and probes it when that is due.
func (c *connection) tick() {
	if heard := c.signsOfLife(); heard != c.lastHeard {
		c.lastHeard, c.awaited, c.unanswered = heard, false, 0
	} else if c.awaited {
		c.unanswered++
		if c.unanswered >= probeAfter {
			c.probe = true
			c.wake(small)
		}
	}
	c.suspect = max(c.suspect-1, 0)
	if c.unanswered >= silentAfter {
		c.suspect = suspectFor
	}
	inUse := c.gotDatagram.Swap(false)
	c.followed = inUse && c.suspect == 0 && c.conn.LocalPeer() > c.conn.RemotePeer()
}

// wake needs Transport.mu.
func (c *connection) wake(size size) {
	if c.writers[size] == nil {
		if c.remote.transport.closed {
			return
		}
		woken := make(chan struct{}, 1)
		c.writers[size] = woken
		c.remote.transport.workers.Go(func() { c.write(size, woken) })
	}
	wake.Poke(c.writers[size])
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

func (c *connection) write(size size, woken <-chan struct{}) {
	stream := outStream{connection: c, size: size}
	datagrams := datagramWriter{conn: c.quic}
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-woken:
		}
		for frame := c.next(size); frame != nil; frame = c.next(size) {
			if size == small && c.quic != nil {
				frame[headerSize-1] = datagramVersion
				datagrams.send(frame[headerSize-1:])
			} else {
				stream.send(frame)
			}
			pool.Put(frame)
		}
	}
}
