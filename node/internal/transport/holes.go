package transport

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	quictransport "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/quic-go/quic-go"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
)

const (
	// maxHoles bounds the sockets that punches have left open.
	maxHoles = 128
	// A known peer's hole outlasts its connection by keepHoleFor, so that after an
	// outage the two can dial through it again.
	keepHoleFor     = time.Minute
	reviewHoleEvery = 5 * time.Second

	choiceEvery = 100 * time.Millisecond
)

// Punch opens a path through both routers while the other node does the same, and returns
// that node's ID once the host has a QUIC connection to it. If no packet comes through,
// the error is a [*punch.BlockedError].
func (t *Transport) Punch(ctx context.Context, m punch.Meeting) (peer.ID, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	shared := t.sockets.toward(m.Theirs.At.Addr())
	if shared == nil {
		return "", errNoSocket
	}
	began := time.Now()
	opened, err := t.sockets.puncher.Open(ctx, shared, []byte(t.host.ID()), m)
	if err != nil {
		return "", err
	}
	ctx, stop := context.WithTimeout(ctx, dialTimeout)
	defer stop()
	remote, conn := quicAddr(opened.To), net.PacketConn(shared)
	if opened.Conn != nil {
		if err := t.serveHole(opened.Conn, remote); err != nil {
			return "", fmt.Errorf("cannot use the path to %v: %w", opened.To, err)
		}
		conn = opened.Conn
	}
	if m.Caller {
		if err := t.dialCallee(ctx, opened); err != nil {
			return "", fmt.Errorf("cannot connect to %v: %w", opened.To, err)
		}
	}
	choices := rate.Sometimes{Interval: choiceEvery}
	for range retry.Every(ctx, choiceEvery/10) {
		for _, c := range t.swarm.Conns() {
			if c.RemoteMultiaddr().Equal(remote) && !c.Stat().Opened.Before(began) {
				return c.RemotePeer(), nil
			}
		}
		if !m.Caller {
			choices.Do(func() { _, _ = conn.WriteTo(opened.Choice, net.UDPAddrFromAddrPort(opened.To)) }) // it is repeated
		}
	}
	return "", fmt.Errorf("no connection came from %v: %w", opened.To, ctx.Err())
}

func (t *Transport) dialCallee(ctx context.Context, opened punch.Hole) error {
	id, err := peer.IDFromBytes(opened.Callee)
	if err != nil {
		return err
	}
	if id == t.host.ID() {
		return errors.New("that is this node")
	}
	remote := quicAddr(opened.To)
	through := t.swarm.TransportForDialing(remote)
	if opened.Conn != nil {
		through = t.transportFor(remote)
	}
	conn, err := p2p.DialBy(ctx, through, remote, id)
	if err == nil {
		t.inlet.add(conn)
	}
	return err
}

func quicAddr(at netip.AddrPort) ma.Multiaddr {
	return p2p.Endpoint{At: at, Transports: p2p.OverQUIC}.Addrs()[0]
}

// A hole is a socket that a punch has won, with a QUIC transport of its own. It leads to
// one address, and the host does not advertise it.
type hole struct {
	remote   ma.Multiaddr
	quic     transport.Transport
	listener transport.Listener
	manager  *quicreuse.ConnManager
}

// holes are those that are open, the oldest first.
type holes struct {
	mu   sync.Mutex
	open []*hole
}

// transportFor returns the newest hole to an address, or else the swarm's transport.
func (t *Transport) transportFor(addr ma.Multiaddr) transport.Transport {
	t.holes.mu.Lock()
	defer t.holes.mu.Unlock()
	for _, h := range slices.Backward(t.holes.open) {
		if h.remote.Equal(addr) {
			return h.quic
		}
	}
	return t.swarm.TransportForDialing(addr)
}

// serveHole listens on conn, and closes it once it is of no more use.
func (t *Transport) serveHole(conn *net.UDPConn, remote ma.Multiaddr) error {
	h, err := t.newHole(conn, remote)
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	t.mu.Lock()
	t.holes.mu.Lock()
	admitted := !t.closed && len(t.holes.open) < maxHoles
	if admitted {
		t.holes.open = append(t.holes.open, h)
		t.workers.Go(func() { t.acceptFrom(h) })
		t.workers.Go(func() { t.keepHole(h) })
	}
	t.holes.mu.Unlock()
	t.mu.Unlock()
	if !admitted {
		return errors.Join(punch.ErrBusy, h.close())
	}
	return nil
}

func (t *Transport) newHole(conn *net.UDPConn, remote ma.Multiaddr) (_ *hole, err error) {
	var reset quic.StatelessResetKey
	var token quic.TokenGeneratorKey
	rand.Read(reset[:])
	rand.Read(token[:])
	var taken atomic.Bool
	h, resources := &hole{remote: remote}, t.swarm.ResourceManager()
	h.manager, err = newQUICManager(reset, token, resources, func(string, *net.UDPAddr) (net.PacketConn, error) {
		if taken.Swap(true) {
			return nil, errNoSocket
		}
		return conn, nil
	})
	if err != nil {
		return nil, err
	}
	keepPacketsSmall(h.manager)
	key := t.host.Peerstore().PrivKey(t.host.ID())
	h.quic, err = quictransport.NewTransport(key, h.manager, nil, t.sockets.gater, resources, quictransport.WithTLSIdentityOption(timeless))
	if err == nil {
		h.listener, err = h.quic.Listen(quicAddr(addrPort(conn.LocalAddr())))
	}
	if err != nil {
		return nil, errors.Join(err, h.manager.Close())
	}
	return h, nil
}

func (h *hole) close() error { return errors.Join(h.listener.Close(), h.manager.Close()) }

func (t *Transport) acceptFrom(h *hole) {
	for {
		conn, err := h.listener.Accept()
		if err != nil {
			return
		}
		t.inlet.add(conn)
	}
}

func (t *Transport) keepHole(h *hole) {
	through := func(c network.Conn) bool { return c.LocalMultiaddr().Equal(h.listener.Multiaddr()) }
	var keepUntil time.Time
	// The host closes its connections first, so that their peers are told.
	for retry.Sleep(t.hostOpen, reviewHoleEvery) {
		conns := t.swarm.Conns()
		i := slices.IndexFunc(conns, through)
		if i < 0 && time.Now().After(keepUntil) {
			break
		}
		if i >= 0 && t.knows(conns[i].RemotePeer()) {
			keepUntil = time.Now().Add(keepHoleFor)
		}
	}
	t.holes.mu.Lock()
	t.holes.open = slices.DeleteFunc(t.holes.open, func(open *hole) bool { return open == h })
	t.holes.mu.Unlock()
	_ = h.close() // it is gone either way
}
