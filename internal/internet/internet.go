// Package internet takes a node beyond its LAN.
//
// A player's node is a client of a Kademlia DHT: it stores nothing for others, and
// asks only when it has something to announce or to find. It asks its router to
// map its ports, has its addresses tested by AutoNAT, and holds a place on a
// relay or two, through which others reach it for long enough to punch a hole.
//
// The DHT is IPFS's public one, unless the node is given bootstrap nodes or relays.
// Then it is theirs, and the node joins no other.
package internet

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	golog "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p"
	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p-kad-dht/amino"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/core/protocol"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	ma "github.com/multiformats/go-multiaddr"
)

const (
	tick        = 250 * time.Millisecond
	dialTimeout = 15 * time.Second
	// punchTimeout is for each of the four dials of a hole punch. libp2p's own ten
	// seconds would all be spent on the first, which a NAT drops.
	punchTimeout = 3 * time.Second
	// A lookup opens dozens of connections, each an entry in the router's table.
	// Afterwards this many stay, which is enough to learn one's address from.
	idleServers = 8
	idleAfter   = 20 * time.Second
)

// Config says which internet a node joins.
type Config struct {
	// App keeps the announcements of different games apart.
	App string
	// Bootstrap and Relays are multiaddrs that end in /p2p/ID. A relay is also a
	// bootstrap node. With no Relays, they are looked for among the DHT's nodes.
	Bootstrap, Relays []string
}

// Net is a node's presence on the internet. It is safe for concurrent use.
type Net struct {
	app       string
	bootstrap []peer.AddrInfo
	relays    []peer.AddrInfo
	public    bool // the DHT is IPFS's

	host    host.Host
	dht     *dht.IpfsDHT
	mapper  basichost.NATManager
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	outside  atomic.Pointer[[]ma.Multiaddr] // what the relays add to the host's addresses
	lastUsed atomic.Pointer[time.Time]      // of the DHT
	lookups  atomic.Int32                   // under way

	mu        sync.Mutex
	places    []place
	topics    []Topic
	announced map[Topic]*announcement
	sought    *simplelru.LRU[peer.ID, *retry]
	seeking   int
}

// ParsePeers reads multiaddrs that name their node, and gathers those of each.
func ParsePeers(texts []string) ([]peer.AddrInfo, error) {
	var addrs []ma.Multiaddr
	for _, text := range texts {
		addr, err := ma.NewMultiaddr(strings.Trim(text, " \t\r\n\"'"))
		if transport, id := peer.SplitAddr(addr); err != nil || id == "" || len(transport) == 0 {
			return nil, fmt.Errorf("%.120q is not the whole address of a bootstrap node or relay: copy one that `nullmodem relay` prints, with its /p2p/ part", text)
		}
		addrs = append(addrs, addr)
	}
	return peer.AddrInfosFromP2pAddrs(addrs...)
}

// New checks a config. Make the host with Options, and then call Start.
func New(config Config) (*Net, error) {
	n := &Net{app: config.App, announced: map[Topic]*announcement{}}
	var err error
	if n.bootstrap, err = ParsePeers(slices.Concat(config.Bootstrap, config.Relays)); err != nil {
		return nil, err
	}
	if n.relays, err = ParsePeers(config.Relays); err != nil {
		return nil, err
	}
	if n.public = len(n.bootstrap) == 0; n.public {
		n.bootstrap = dht.GetDefaultBootstrapPeerAddrInfos()
	}
	n.outside.Store(new([]ma.Multiaddr))
	n.lastUsed.Store(new(time.Time))
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.sought, err = simplelru.NewLRU[peer.ID, *retry](maxSought, nil)
	return n, err
}

// Options are what the host needs.
func (n *Net) Options() []libp2p.Option {
	return []libp2p.Option{
		libp2p.NATManager(func(network network.Network) basichost.NATManager {
			n.mapper = basichost.NewNATManager(network)
			return n.mapper
		}),
		libp2p.EnableAutoNATv2(),
		libp2p.EnableHolePunching(holepunch.DirectDialTimeout(punchTimeout)),
		libp2p.AddrsFactory(func(addrs []ma.Multiaddr) []ma.Multiaddr { return slices.Concat(addrs, *n.outside.Load()) }),
	}
}

// hush keeps the DHT off standard error, unless GOLOG_LOG_LEVEL asks for its logs.
var hush = sync.OnceFunc(func() {
	if os.Getenv("GOLOG_LOG_LEVEL") == "" {
		golog.SetAllLoggers(golog.LevelFatal)
	}
})

// Start joins the internet, without waiting for it.
func (n *Net) Start(h host.Host) (err error) {
	hush()
	n.host = h
	n.dht, err = dht.New(h, dht.Mode(dht.ModeClient), dht.DisableAutoRefresh(), dht.AddressFilter(worthAnnouncing), dht.RoutingTableFilter(n.belongs))
	if err != nil {
		return fmt.Errorf("cannot start the DHT: %w", err)
	}
	if err := n.watchObservers(); err != nil {
		return err
	}
	for _, p := range n.bootstrap {
		h.Peerstore().AddAddrs(p.ID, p.Addrs, peerstore.PermanentAddrTTL)
		n.workers.Go(func() { n.enterBy(p.ID) })
	}
	n.workers.Go(func() { n.every(tick, n.newRelayKeeper().review) })
	n.workers.Go(func() { n.every(tick, n.publish) })
	n.workers.Go(func() { n.every(idleAfter, n.hangUp) })
	return nil
}

// belongs keeps a group's node out of the public DHT, which has the same protocol.
// The library would adopt any server that is connected, such as a friend's public
// relay. Those that a lookup leads to enter the table without being asked about.
func (n *Net) belongs(d any, id peer.ID) bool {
	return n.public || slices.ContainsFunc(n.bootstrap, func(p peer.AddrInfo) bool { return p.ID == id }) ||
		d.(*dht.IpfsDHT).RoutingTable().Find(id) != ""
}

// Close stops all that Start began. Call it before closing the host.
func (n *Net) Close() error {
	n.mu.Lock()
	n.cancel()
	n.mu.Unlock()
	n.workers.Wait()
	if n.dht == nil {
		return nil
	}
	return n.dht.Close()
}

func (n *Net) every(interval time.Duration, do func()) {
	for sleep(n.ctx, interval) {
		do()
	}
}

// sleep reports whether ctx is still live after d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// A retry spaces out attempts, at doubling intervals.
type retry struct {
	pause time.Duration
	due   time.Time
}

func (r *retry) ready() bool { return !time.Now().Before(r.due) }

func (r *retry) postpone(longest time.Duration) {
	r.pause = min(max(2*r.pause, time.Second), longest)
	r.due = time.Now().Add(r.pause)
}

// enterBy dials a bootstrap node whenever this node knows too few of the DHT's.
func (n *Net) enterBy(id peer.ID) {
	var again retry
	for ok := true; ok; ok = sleep(n.ctx, tick) {
		table := n.dht.RoutingTable()
		if table.Size() >= idleServers || table.Find(id) != "" && n.connected(id) || !again.ready() {
			continue
		}
		if n.connect(n.ctx, id) == nil && n.speaks(id, amino.ProtocolID) {
			_, _ = table.TryAddPeer(id, true, false) // a full table needs no more
			again = retry{}
			if table.Size() < idleServers {
				n.renew() // a group's server keeps its records in memory, and may have restarted
			}
		}
		again.postpone(time.Minute)
	}
}

func (n *Net) connected(id peer.ID) bool {
	return n.host.Network().Connectedness(id) != network.NotConnected
}

func (n *Net) speaks(id peer.ID, p protocol.ID) bool {
	first, err := n.host.Peerstore().FirstSupportedProtocol(id, p)
	return err == nil && first != ""
}

// connect ignores the swarm's back-off, which grows to five minutes.
func (n *Net) connect(ctx context.Context, id peer.ID) error {
	ctx, cancel := context.WithTimeout(network.WithAllowLimitedConn(ctx, "to punch a hole"), dialTimeout)
	defer cancel()
	if s, ok := n.host.Network().(*swarm.Swarm); ok {
		s.Backoff().Clear(id)
	}
	return n.host.Connect(ctx, peer.AddrInfo{ID: id})
}

// useDHT waits until there is somebody to ask, and holds off hangUp until done is called.
func (n *Net) useDHT(ctx context.Context) (done func(), err error) {
	for n.dht.RoutingTable().Size() == 0 {
		if !sleep(ctx, tick/5) {
			return nil, ctx.Err()
		}
	}
	n.lookups.Add(1)
	return func() {
		now := time.Now()
		n.lastUsed.Store(&now)
		n.lookups.Add(-1)
	}, nil
}

// hangUp closes the connections that lookups have left behind, but for the oldest.
func (n *Net) hangUp() {
	if n.lookups.Load() > 0 || time.Since(*n.lastUsed.Load()) < idleAfter/2 {
		return
	}
	idle := slices.DeleteFunc(n.host.Network().Conns(), func(c network.Conn) bool {
		return !n.speaks(c.RemotePeer(), amino.ProtocolID) || n.host.ConnManager().IsProtected(c.RemotePeer(), relayTag) || carriesCircuit(c)
	})
	slices.SortFunc(idle, func(a, b network.Conn) int { return a.Stat().Opened.Compare(b.Stat().Opened) })
	for _, c := range idle[min(len(idle), idleServers):] {
		_ = c.Close() // it is no use either way
	}
}
