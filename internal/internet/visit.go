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
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"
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

// A visit is all that runs from when the internet is switched on until it is switched off.
type visit struct {
	*Net
	dht     *dht.IpfsDHT
	puncher *puncher
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	lastUsed atomic.Pointer[time.Time] // of the DHT
	lookups  atomic.Int32              // under way

	mu        sync.Mutex
	places    []place
	reachable []ma.Multiaddr
	topics    []Topic
	announced map[Topic]*announcement
	sought    *simplelru.LRU[peer.ID, *retry.Backoff]
	absent    *absentees
	seeking   int
}

// basicHost is what libp2p's host has beyond its interface.
type basicHost interface {
	IDService() identify.IDService
	AllAddrs() []ma.Multiaddr
}

func (n *Net) begin() (err error) {
	v := &visit{Net: n, announced: map[Topic]*announcement{}, absent: newAbsentees()}
	v.lastUsed.Store(new(time.Time))
	if v.sought, err = simplelru.NewLRU[peer.ID, *retry.Backoff](maxSought, nil); err != nil {
		return err
	}
	v.dht, err = dht.New(n.host, dht.Mode(dht.ModeClient), dht.DisableAutoRefresh(), dht.AddressFilter(worthAnnouncing), dht.RoutingTableFilter(v.belongs))
	if err != nil {
		return fmt.Errorf("cannot start the DHT: %w", err)
	}
	v.puncher, err = startPuncher(n.host, n.host.(basicHost).IDService(), v.publicAddrs)
	if err != nil {
		return errors.Join(fmt.Errorf("cannot start hole punching: %w", err), v.dht.Close())
	}
	tester, err := startAutoNAT(n.host)
	if err != nil {
		return errors.Join(fmt.Errorf("cannot start AutoNAT: %w", err), v.puncher.Close(), v.dht.Close())
	}
	v.ctx, v.cancel = context.WithCancel(context.Background())
	n.visit.Store(v) // which opens the gate
	for _, p := range n.bootstrap {
		n.host.Peerstore().AddAddrs(p.ID, p.Addrs, peerstore.PermanentAddrTTL)
		v.workers.Go(func() { v.enterBy(p.ID) })
	}
	v.workers.Go(v.keepRelays)
	v.workers.Go(v.mapPorts)
	v.workers.Go(func() { v.testAddrs(tester) })
	v.workers.Go(v.keepAnnounced)
	v.workers.Go(func() {
		for retry.Sleep(v.ctx, idleAfter) {
			v.hangUp()
		}
	})
	return nil
}

// enlist counts the caller among the workers, unless the visit is over.
func (v *visit) enlist() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ctx.Err() != nil {
		return false
	}
	v.workers.Add(1)
	return true
}

// end also closes connections, which is the only way to give up a place on a relay.
func (v *visit) end(keep func(network.Conn) bool) error {
	v.mu.Lock()
	v.cancel()
	v.mu.Unlock()
	v.workers.Wait()
	err := v.dht.Close()
	for _, id := range v.dht.RoutingTable().ListPeers() {
		v.dht.RoutingTable().RemovePeer(id) // else it stays protected from trimming
	}
	for _, c := range v.host.Network().Conns() {
		if keep == nil || !keep(c) || v.holds(c.RemotePeer()) {
			_ = c.Close() // it is gone either way
		}
	}
	v.outside.set(byRelays, nil)
	return errors.Join(err, v.puncher.Close())
}

// belongs keeps a group's node out of the public DHT, which has the same protocol.
// The library would adopt any server that is connected, such as a friend's public
// relay. Those that a lookup leads to enter the table without being asked about.
func (v *visit) belongs(d any, id peer.ID) bool {
	return v.public || among(v.bootstrap, id) || d.(*dht.IpfsDHT).RoutingTable().Find(id) != ""
}

func among(peers []peer.AddrInfo, id peer.ID) bool {
	return slices.ContainsFunc(peers, func(p peer.AddrInfo) bool { return p.ID == id })
}

// impatientHost resets each stream when the context that opened it ends. libp2p's
// clients would wait up to a minute for an answer, whatever that says.
type impatientHost struct{ host.Host }

func (h impatientHost) NewStream(ctx context.Context, id peer.ID, protocols ...protocol.ID) (network.Stream, error) {
	s, err := h.Host.NewStream(ctx, id, protocols...)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = s.Reset() })
	}
	return s, err
}

// enterBy dials a bootstrap node whenever this node knows too few of the DHT's.
func (v *visit) enterBy(id peer.ID) {
	var again retry.Backoff
	// Others redial too, so that being connected does not show that it is the same server.
	var entered []network.Conn
	open := func(c network.Conn) bool { return !c.IsClosed() }
	for range retry.Every(v.ctx, tick) {
		table := v.dht.RoutingTable()
		if table.Size() >= idleServers || table.Find(id) != "" && slices.ContainsFunc(entered, open) || !again.Ready() {
			continue
		}
		if v.connect(v.ctx, id) == nil && p2p.Speaks(v.host, id, amino.ProtocolID) {
			_, _ = table.TryAddPeer(id, true, false) // a full table needs no more
			again.Reset()
			entered = v.host.Network().ConnsToPeer(id)
			if table.Size() < idleServers {
				v.renew() // a group's server keeps its records in memory, and may have restarted
			}
		}
		again.Next(time.Minute)
	}
}

func (v *visit) connected(id peer.ID) bool { return p2p.Connected(v.host.Network(), id) }

func (v *visit) connect(ctx context.Context, id peer.ID) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return p2p.Dial(ctx, v.host, peer.AddrInfo{ID: id})
}

// useDHT waits until there is somebody to ask, and holds off hangUp until done is called.
func (v *visit) useDHT(ctx context.Context) (done func(), err error) {
	for v.dht.RoutingTable().Size() == 0 {
		if !retry.Sleep(ctx, tick/5) {
			return nil, ctx.Err()
		}
	}
	v.lookups.Add(1)
	return func() {
		now := time.Now()
		v.lastUsed.Store(&now)
		v.lookups.Add(-1)
	}, nil
}

// hangUp closes the connections that lookups have left behind, but for the oldest.
func (v *visit) hangUp() {
	if v.lookups.Load() > 0 || time.Since(*v.lastUsed.Load()) < idleAfter/2 {
		return
	}
	idle := slices.DeleteFunc(v.host.Network().Conns(), func(c network.Conn) bool {
		return !p2p.Speaks(v.host, c.RemotePeer(), amino.ProtocolID) || v.host.ConnManager().IsProtected(c.RemotePeer(), relayTag) || carriesCircuit(c)
	})
	slices.SortFunc(idle, func(a, b network.Conn) int { return a.Stat().Opened.Compare(b.Stat().Opened) })
	for _, c := range idle[min(len(idle), idleServers):] {
		_ = c.Close() // it is no use either way
	}
}
