package mainline

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	p2ptest "github.com/libp2p/go-libp2p/core/test"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet/testdht"
)

const (
	oneWay = 75 * time.Millisecond
	// patience is how long a side of a call waits for the other, as a punch does.
	patience = 10 * time.Second
)

// A world is an internet in memory and in virtual time, with a DHT on it. No packet leaves the process.
type world struct {
	t   *testing.T
	dht *testdht.DHT

	mu      sync.Mutex
	conns   map[netip.Addr]*memoryConn
	waiting map[callKey]*half
}

// inWorld runs a test beside a DHT of 60 nodes, of which every fourth is dead.
func inWorld(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, conns: map[netip.Addr]*memoryConn{}, waiting: map[callKey]*half{}}
		var conns []net.PacketConn
		for i := range byte(60) {
			conns = append(conns, w.listen(netip.AddrPortFrom(netip.AddrFrom4([4]byte{11, 78, i, 2}), 6881)))
		}
		w.dht = testdht.Serve(t, conns)
		for i := 3; i < len(conns); i += 4 {
			w.dht.Nodes[i].Stop()
		}
		test(t, w)
	})
}

type datagram struct {
	data []byte
	from netip.AddrPort
}

// A memoryConn is the only socket at its IP address. World.mu guards what changes.
type memoryConn struct {
	net.PacketConn // for the methods that nobody calls
	world          *world
	at             netip.AddrPort
	symmetric      bool
	sent           map[netip.AddrPort]int
	queue          chan datagram
	closed         chan struct{}
	close          func()
}

func (w *world) listen(at netip.AddrPort) *memoryConn {
	c := &memoryConn{world: w, sent: map[netip.AddrPort]int{}, queue: make(chan datagram, 256), closed: make(chan struct{})}
	c.close = sync.OnceFunc(func() { close(c.closed) })
	c.moveTo(at)
	return c
}

func (c *memoryConn) moveTo(at netip.AddrPort) {
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	delete(c.world.conns, c.at.Addr())
	c.at, c.world.conns[at.Addr()] = at, c
}

func (c *memoryConn) WriteTo(packet []byte, addr net.Addr) (int, error) {
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	to, d := netip.MustParseAddrPort(addr.String()), datagram{slices.Clone(packet), c.at}
	c.sent[to]++
	if c.symmetric {
		d.from = netip.AddrPortFrom(c.at.Addr(), 20000+uint16(to.Addr().As4()[2]))
	}
	if receiver := c.world.conns[to.Addr()]; receiver != nil {
		time.AfterFunc(oneWay, func() {
			select {
			case receiver.queue <- d:
			default:
			}
		})
	}
	return len(packet), nil
}

func (c *memoryConn) ReadFrom(buffer []byte) (int, net.Addr, error) {
	select {
	case d := <-c.queue:
		return copy(buffer, d.data), net.UDPAddrFromAddrPort(d.from), nil
	case <-c.closed:
		return 0, nil, net.ErrClosed
	}
}

func (c *memoryConn) LocalAddr() net.Addr {
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	return net.UDPAddrFromAddrPort(c.at)
}

func (c *memoryConn) Close() error {
	c.close()
	return nil
}

// takeSent returns the packets sent to each address since the last call.
func (c *memoryConn) takeSent() (byAddr map[netip.AddrPort]int, all int) {
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	byAddr = maps.Clone(c.sent)
	clear(c.sent)
	for _, count := range byAddr {
		all += count
	}
	return byAddr, all
}

// A player is a client whose calls succeed when both sides make them alike.
type player struct {
	*Client
	world *world
	conn  *memoryConn
	card  peer.AddrInfo
	stop  func()
	calls []Call // guarded by World.mu
}

func siteAddr(site byte) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{11, 77, site, 2}), 44900)
}

// player starts one at a site, after any changes to it.
func (w *world) player(site byte, changes ...func(*player, *Config)) *player {
	p := &player{world: w, conn: w.listen(siteAddr(site))}
	p.card = peer.AddrInfo{ID: p2ptest.RandPeerIDFatal(w.t), Addrs: []ma.Multiaddr{ma.StringCast("/ip6/3fff::2/udp/44900/quic-v1")}}
	config := Config{
		App: "test", Routers: append([]string{"11.78.99.2:6881"}, w.dht.Routers()...), File: filepath.Join(w.t.TempDir(), "mainline.json"),
		Mapped: func() []netip.AddrPort { return nil }, Card: func() peer.AddrInfo { return p.card },
		Connect: p.connect, Connected: func(peer.ID) bool { return false },
	}
	for _, change := range changes {
		change(p, &config)
	}
	var err error
	if p.Client, err = New(config); err != nil {
		w.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { p.Run(ctx, p.conn) })
	p.stop = func() { cancel(); running.Wait() }
	w.t.Cleanup(p.stop)
	return p
}

// host starts a player, and waits until it is found under "den".
func (w *world) host(site byte, changes ...func(*player, *Config)) *player {
	w.t.Helper()
	p := w.player(site, changes...)
	p.Announce([]string{"den"}, true)
	w.within(10*time.Second, "the announcement", func() bool { return p.Announced("den") })
	return p
}

func (w *world) within(limit time.Duration, what string, holds func() bool) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), limit)
	defer cancel()
	if !waitUntil(ctx, holds) {
		w.t.Fatalf("%s took more than %v", what, limit)
	}
}

// A callKey is what both sides of a call must agree on.
type callKey struct {
	caller, callee netip.AddrPort
	nonce          uint64
}

type half struct {
	id    peer.ID
	other chan peer.ID
}

var errNobody = errors.New("nobody made the other half of the call")

func (p *player) connect(ctx context.Context, call Call, _ func(peer.ID)) (peer.ID, error) {
	key, own := callKey{call.Theirs, call.Own, call.Nonce}, &half{p.card.ID, make(chan peer.ID, 1)}
	if call.Caller {
		key.caller, key.callee = call.Own, call.Theirs
	}
	p.world.mu.Lock()
	p.calls = append(p.calls, call)
	if first := p.world.waiting[key]; first != nil {
		first.other <- own.id
		own.other <- first.id
	}
	p.world.waiting[key] = own
	p.world.mu.Unlock()
	defer func() {
		p.world.mu.Lock()
		defer p.world.mu.Unlock()
		delete(p.world.waiting, key)
	}()
	select {
	case id := <-own.other:
		return id, nil
	case <-time.After(patience):
		return "", errNobody
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (p *player) madeCalls() []Call {
	p.world.mu.Lock()
	defer p.world.mu.Unlock()
	return slices.Clone(p.calls)
}

// finds fails the test unless a search for "den" reaches the host in time.
func (p *player) finds(host *player, limit time.Duration) {
	p.world.t.Helper()
	ctx, cancel := context.WithTimeout(p.world.t.Context(), limit)
	defer cancel()
	p.Search(ctx, "den", func(id peer.ID) {
		if id == host.card.ID {
			cancel()
		}
	}, func([]error) {})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		p.world.t.Fatalf("the host was not reached in %v", limit)
	}
}
