package internet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p-kad-dht/amino"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/core/protocol"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
)

const (
	tick        = 250 * time.Millisecond
	dialTimeout = 15 * time.Second
	// A lookup opens dozens of connections, each an entry in the router's table.
	// Afterwards this many stay, which is enough to learn one's address from.
	idleServers = 8
	idleAfter   = 20 * time.Second
)

// online holds all that runs from when the internet is switched on until it is switched off.
type online struct {
	*Net
	dht     *dht.IpfsDHT
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	lastUsed atomic.Pointer[time.Time] // of the DHT
	lookups  atomic.Int32              // under way

	mu           sync.Mutex
	reservations []reservation
	reachable    []ma.Multiaddr
	topics       []Topic
	announced    map[Topic]*announcement
	sought       *simplelru.LRU[peer.ID, retry.Backoff]
	absent       *absentees
	seeking      int
}

// basicHost is what libp2p's host has beyond its interface.
type basicHost interface {
	AllAddrs() []ma.Multiaddr
}

func (n *Net) begin() (err error) {
	o := &online{Net: n, announced: map[Topic]*announcement{}, absent: newAbsentees()}
	o.lastUsed.Store(new(time.Time))
	o.sought, _ = simplelru.NewLRU[peer.ID, retry.Backoff](maxSought, nil) // fails only for a size under 1
	o.dht, err = dht.New(n.host, dht.Mode(dht.ModeClient), dht.DisableAutoRefresh(), dht.AddressFilter(worthAnnouncing), dht.RoutingTableFilter(o.belongs))
	if err != nil {
		return fmt.Errorf("cannot start the DHT: %w", err)
	}
	tester, err := startAutoNAT(n.host)
	if err != nil {
		return errors.Join(fmt.Errorf("cannot start AutoNAT: %w", err), o.dht.Close())
	}
	o.ctx, o.cancel = context.WithCancel(context.Background())
	n.online.Store(o) // which opens the gate
	for _, p := range n.bootstrap {
		n.host.Peerstore().AddAddrs(p.ID, p.Addrs, peerstore.PermanentAddrTTL)
		o.workers.Go(func() { o.bootstrapFrom(p.ID) })
	}
	o.workers.Go(o.useRememberedServers)
	o.workers.Go(o.keepRelays)
	o.workers.Go(o.mapPorts)
	o.workers.Go(func() { o.testAddrs(tester) })
	o.workers.Go(o.keepAnnounced)
	o.workers.Go(func() {
		for retry.Sleep(o.ctx, idleAfter) {
			o.closeIdle()
		}
	})
	return nil
}

// enlist counts the caller among the workers, unless the internet has been switched off.
func (o *online) enlist() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.ctx.Err() != nil {
		return false
	}
	o.workers.Add(1)
	return true
}

// end also closes connections, which is the only way to give up a reservation on a relay.
func (o *online) end(keep func(network.Conn) bool) error {
	o.mu.Lock()
	o.cancel()
	o.mu.Unlock()
	o.workers.Wait()
	err := o.dht.Close()
	for _, id := range o.dht.RoutingTable().ListPeers() {
		o.dht.RoutingTable().RemovePeer(id) // else it stays protected from trimming
	}
	for _, c := range o.host.Network().Conns() {
		if keep == nil || !keep(c) || o.holds(c.RemotePeer()) {
			_ = c.Close() // it is gone either way
		}
	}
	o.outside.set(byRelays, nil)
	return err
}

// belongs keeps a group's node out of the public DHT, which has the same protocol.
// Servers that a lookup leads to enter the table without being asked about.
//
// Workaround: the DHT adopts any server that is connected, such as a friend's public relay.
func (o *online) belongs(d any, id peer.ID) bool {
	return o.public || among(o.bootstrap, id) || d.(*dht.IpfsDHT).RoutingTable().Find(id) != ""
}

func among(peers []peer.AddrInfo, id peer.ID) bool {
	return slices.ContainsFunc(peers, func(p peer.AddrInfo) bool { return p.ID == id })
}

// impatientHost resets each stream when the context that opened it ends.
//
// Workaround: libp2p's clients wait up to a minute for an answer, even once it has.
type impatientHost struct{ host.Host }

func (h impatientHost) NewStream(ctx context.Context, id peer.ID, protocols ...protocol.ID) (network.Stream, error) {
	s, err := h.Host.NewStream(ctx, id, protocols...)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = s.Reset() })
	}
	return s, err
}

// bootstrapFrom dials a bootstrap node whenever this node knows too few of the DHT's.
func (o *online) bootstrapFrom(id peer.ID) {
	// Others redial too, so that being connected does not show that it is the same server.
	var entered []network.Conn
	open := func(c network.Conn) bool { return !c.IsClosed() }
	table := o.dht.RoutingTable()
	needed := func() (bool, time.Duration) {
		return table.Size() < idleServers && (table.Find(id) == "" || !slices.ContainsFunc(entered, open)), tick
	}
	retry.Redialer{Gap: time.Second, Needed: needed}.Run(o.ctx, func() (bool, time.Duration) {
		serves := o.connect(o.ctx, id) == nil && o.isServer(id)
		if serves {
			_, _ = table.TryAddPeer(id, true, false) // a full table needs no more
			entered = o.host.Network().ConnsToPeer(id)
			if table.Size() < idleServers {
				o.renew() // a group's server keeps its records in memory, and may have restarted
			}
		}
		return serves, time.Minute
	})
}

// isServer reports whether a connected peer serves the DHT.
//
// Workaround: identify asks once on each connection. It may fail, or tell of a server
// that has just restarted as it was before it began to serve.
func (o *online) isServer(id peer.ID) bool {
	if p2p.Speaks(o.host, id, amino.ProtocolID) {
		return true
	}
	ctx, cancel := context.WithTimeout(network.WithNoDial(o.ctx, "it is connected"), dialTimeout)
	defer cancel() // which resets the stream
	_, err := impatientHost{o.host}.NewStream(ctx, id, amino.ProtocolID)
	return err == nil
}

func (o *online) connected(id peer.ID) bool { return p2p.Connected(o.host.Network(), id) }

func (o *online) connect(ctx context.Context, id peer.ID) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return p2p.Dial(ctx, o.host, peer.AddrInfo{ID: id})
}

// useDHT waits until there is somebody to ask, and holds off closeIdle until done is called.
func (o *online) useDHT(ctx context.Context) (done func(), err error) {
	for o.dht.RoutingTable().Size() == 0 {
		if !retry.Sleep(ctx, tick/5) {
			return nil, ctx.Err()
		}
	}
	o.lookups.Add(1)
	return func() {
		now := time.Now()
		o.lastUsed.Store(&now)
		o.lookups.Add(-1)
	}, nil
}

// closeIdle closes the connections that lookups have left behind, but for the oldest.
func (o *online) closeIdle() {
	if o.lookups.Load() > 0 || time.Since(*o.lastUsed.Load()) < idleAfter/2 {
		return
	}
	idle := slices.DeleteFunc(o.host.Network().Conns(), func(c network.Conn) bool {
		return !p2p.Speaks(o.host, c.RemotePeer(), amino.ProtocolID) || o.host.ConnManager().IsProtected(c.RemotePeer(), relayTag) || carriesCircuit(c)
	})
	slices.SortFunc(idle, func(a, b network.Conn) int { return a.Stat().Opened.Compare(b.Stat().Opened) })
	for _, c := range idle[min(len(idle), idleServers):] {
		_ = c.Close() // it is no use either way
	}
}
