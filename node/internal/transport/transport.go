// Package transport is a node's libp2p host, and an unreliable packet service on it.
//
// Packets may be lost or reordered, and are dropped rather than delivered late.
// Sending to a peer is what keeps it connected: while packets flow, the transport
// dials, notices silence, dials again and moves to better connections.
//
// On the wire, a QUIC datagram is the protocol's version in one byte and then a
// packet. A stream carries packets that each follow their length in four
// big-endian bytes; small and large packets have a stream each. An empty packet
// is a probe. The reader of a stream writes one byte back for each probe, and
// for each 8 KiB of large packets.
package transport

import (
	"context"
	"errors"
	"fmt"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
)

const (
	// MaxDatagram is the largest packet that travels as a datagram. QUIC can
	// carry 1,163 bytes on any path that it works on.
	MaxDatagram = 1100
	// MaxPacket is the largest packet.
	MaxPacket = 512 << 10

	// ProtocolID names the packets' protocol, and its version.
	ProtocolID protocol.ID = "/nullmodem/room/2"

	datagramVersion = 2
)

// Config says how to start a Transport.
type Config struct {
	// Key is the node's identity; nil makes one for this start.
	Key crypto.PrivKey
	// Listen holds multiaddrs, all of which must be free. None means QUIC and
	// TCP on every interface, on DefaultPort if it is free.
	Listen []string
	// Receive is called for each packet, from many goroutines at once, and maybe
	// before Start returns. It must not block, nor keep packet after it returns.
	Receive func(from peer.ID, packet []byte)
	// Member, if set, names the members of rooms. Only they may send packets over MaxDatagram,
	// or more than StrangerRate a second. It runs for each packet, under the same rules as Receive.
	Member func(peer.ID) bool
	// Known, if set, tells friends and members from strangers, who then cannot use up the
	// host's streams or connections. It is called from many goroutines at once, maybe
	// before Start returns, and must not wait for the network.
	Known func(peer.ID) bool
	// NoDial leaves all calling to the peers: Send and Want only watch their connections.
	NoDial bool
	// Options are added to the host's, for relays, port mapping and the like.
	Options []libp2p.Option
}

// Transport is a running host. It is safe for concurrent use.
type Transport struct {
	host      host.Host
	swarm     *swarm.Swarm
	inlet     *inlet
	sockets   sockets
	holes     holes
	receive   func(peer.ID, []byte)
	noDial    bool
	trusts    func(peer.ID) bool
	knows     func(peer.ID) bool
	strangers *rate.Limiter
	allowance func(source string) *rate.Limiter // of all the strangers at an address

	made     chan struct{} // closed once host is set
	arrivals chan struct{} // wakes trimStrangers

	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	hostOpen   context.Context // ends after ctx, once the host has closed
	hostClosed context.CancelFunc

	learnMu sync.Mutex
	learned *lru.Cache[peer.ID, []ma.Multiaddr]

	// mu guards remotes and all that is in them. Nothing waits while holding it.
	mu      sync.Mutex
	remotes map[peer.ID]*remote
	closed  bool
}

// Start makes the host and listens.
func Start(config Config) (*Transport, error) {
	addrs, err := parseListen(config.Listen)
	if err != nil {
		return nil, err
	}
	t, err := newTransport(config)
	if err != nil {
		return nil, fmt.Errorf("cannot start the network: %w", err)
	}
	if len(addrs) == 0 {
		err = t.listenPreferring(p2p.DefaultPort, "/ip4/0.0.0.0", "/ip6/::")
	} else {
		err = t.listen(addrs)
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func newTransport(config Config) (*Transport, error) {
	t := &Transport{
		receive:   config.Receive,
		trusts:    config.Member,
		knows:     config.Known,
		sockets:   sockets{puncher: punch.New()},
		made:      make(chan struct{}),
		arrivals:  make(chan struct{}, 1),
		noDial:    config.NoDial,
		strangers: rate.NewLimiter(allStrangersRate, allStrangersRate),
		remotes:   map[peer.ID]*remote{},
	}
	if t.receive == nil {
		t.receive = func(peer.ID, []byte) {}
	}
	if t.trusts == nil {
		t.trusts = func(peer.ID) bool { return false }
	}
	if t.knows == nil {
		t.knows = t.trusts
	}
	t.learned, _ = lru.NewWithEvict(maxLearnedPeers, t.forget) // fails only for a size under 1
	t.allowance = p2p.Allowances[string](maxConns, func() *rate.Limiter { return rate.NewLimiter(addressRate, addressRate) })
	var err error
	if t.host, err = newHost(config, &t.sockets, t.circuitsAllowed, t.knownSources(config.Known)); err != nil {
		return nil, err
	}
	close(t.made)
	t.swarm = t.host.Network().(*swarm.Swarm)
	t.ctx, t.stop = context.WithCancel(context.Background())
	t.hostOpen, t.hostClosed = context.WithCancel(context.Background())
	t.swarm.Notify(&network.NotifyBundle{ConnectedF: t.connected, DisconnectedF: t.disconnected})
	t.host.SetStreamHandler(ProtocolID, t.serveStream)
	if config.Known != nil {
		t.workers.Go(func() { t.trimStrangers(config.Known) })
	}
	if t.inlet, err = openInlet(t.swarm); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// Host is the libp2p host, which the Transport closes.
func (t *Transport) Host() host.Host { return t.host }

// Close ends all connections, and drops the packets that have not left. Receive
// is not called after it returns.
func (t *Transport) Close() error {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.stop()
	err := t.host.Close()
	t.hostClosed()
	t.workers.Wait()
	return err
}

// Send copies packet and sends it when it can, dialling if need be. It never
// blocks. Packets that are empty, over MaxPacket or for this node are dropped.
func (t *Transport) Send(to peer.ID, packet []byte) {
	if len(packet) == 0 || len(packet) > MaxPacket || to == t.swarm.LocalPeer() {
		return
	}
	size := small
	if len(packet) > MaxDatagram {
		size = large
	}
	frame := newFrame(packet)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return
	}
	t.remote(to).send(size, frame)
}

// Want does for a peer what Send does, but for sending: for the next three seconds
// it is dialled, better paths are sought, and silent connections are closed.
func (t *Transport) Want(p peer.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.closed && p != t.swarm.LocalPeer() {
		r := t.remote(p)
		r.probeAll()
		r.want()
	}
}

// Path says how packets reach a peer now.
func (t *Transport) Path(p peer.ID) p2p.Path {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.remotes[p]; r != nil {
		return r.path()
	}
	return p2p.None
}

// Speaks connects to a peer and checks that it speaks ProtocolID. If it does
// not, the error is ErrVersion and names both versions.
func (t *Transport) Speaks(ctx context.Context, p peer.ID) error {
	if err := p2p.Dial(ctx, t.host, peer.AddrInfo{ID: p}); err != nil {
		return p2p.Explain(t.host, p, ProtocolID, err)
	}
	s, err := t.host.NewStream(network.WithAllowLimitedConn(ctx, "version check"), p, ProtocolID)
	if err == nil {
		_ = s.Reset() // the answer is in hand
		return nil
	}
	return p2p.Explain(t.host, p, ProtocolID, err)
}
