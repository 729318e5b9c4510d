package internet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"
	identifypb "github.com/libp2p/go-libp2p/p2p/protocol/identify/pb"
	"github.com/libp2p/go-msgio/pbio"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"github.com/multiformats/go-multistream"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
)

// seenAtKey is in the peerstore, with one of ipVersions after it.
const seenAtKey = "nullmodem seen at "

// askWhereTimeout is for a relay to say where it sees this node.
const askWhereTimeout = 3 * time.Second

var ipVersions = []string{"ip4", "ip6"}

// Who gives a node addresses.
const (
	byRelays = iota
	byRouter
	givers
)

// outside holds the addresses that the internet adds to the host's own.
type outside struct {
	host     host.Host
	changes  event.Emitter
	meetings event.Subscription
	watcher  sync.WaitGroup
	locating rate.Sometimes

	mu    sync.Mutex
	addrs [givers][]ma.Multiaddr
}

// attach notes from now on where each relay sees this node's QUIC port: a relay says
// so once, which may be before the internet is on. A TCP connection leaves from a
// port of its own, which tells nothing.
func (x *outside) attach(h host.Host) error {
	changes, err := h.EventBus().Emitter(new(event.EvtAutoRelayAddrsUpdated))
	if err != nil {
		return fmt.Errorf("tell of addresses: %w", err)
	}
	meetings, err := h.EventBus().Subscribe(new(event.EvtPeerIdentificationCompleted), eventbus.BufSize(256))
	if err != nil {
		return errors.Join(fmt.Errorf("watch connections: %w", err), changes.Close())
	}
	x.locating.Interval = time.Second
	x.host, x.changes, x.meetings = h, changes, meetings
	x.watcher.Go(func() {
		for e := range meetings.Out() {
			if met := e.(event.EvtPeerIdentificationCompleted); slices.Contains(met.Protocols, proto.ProtoIDv2Hop) {
				x.noteSeen(met.Peer, met.ObservedAddr)
			}
		}
	})
	return nil
}

func (x *outside) close() error {
	if x.host == nil {
		return nil
	}
	defer x.watcher.Wait()
	return errors.Join(x.meetings.Close(), x.changes.Close())
}

func (x *outside) noteSeen(relay peer.ID, addr ma.Multiaddr) {
	if isQUIC(addr) && manet.IsPublicAddr(addr) {
		_ = x.host.Peerstore().Put(relay, seenAtKey+addr[0].Protocol().Name, addr) // the store in memory cannot fail
	}
}

// Locate asks the relays again where they see this node. When its router gets another
// address, QUIC carries the connections to them over, and nobody says so. And a
// connection shows only one kind of IP address, which may not be a friend's kind.
func (n *Net) Locate(ctx context.Context) { n.locate(ctx, ipVersions) }

func (n *Net) locate(ctx context.Context, versions []string) {
	n.during(ctx, func(ctx context.Context, o *online) {
		o.mu.Lock()
		reservations := o.reservations
		o.mu.Unlock()
		var asking sync.WaitGroup
		defer asking.Wait()
		for _, p := range reservations {
			inUse := p.conn.RemoteMultiaddr()
			if !isQUIC(inUse) {
				continue
			}
			addrs := slices.Insert(ma.FilterAddrs(o.host.Peerstore().Addrs(p.relay), isQUIC, manet.IsPublicAddr), 0, inUse)
			for _, version := range versions {
				if i := slices.IndexFunc(addrs, func(addr ma.Multiaddr) bool { return addr[0].Protocol().Name == version }); i >= 0 {
					asking.Go(func() { n.outside.noteSeen(p.relay, o.askWhere(ctx, p.relay, addrs[i])) })
				}
			}
		}
	})
}

// Outside returns the IPv4 address at which the relays see this node now, or zero.
func (n *Net) Outside(ctx context.Context) (end punch.End) {
	n.outside.locating.Do(func() { n.locate(ctx, ipVersions[:1]) })
	var seen []ma.Multiaddr
	n.locked(func(o *online) {
		for _, p := range o.reservations {
			seen = append(seen, n.outside.seenBy(p.relay)...)
		}
	})
	return judgeRouter(quicOverIPv4(seen), quicOverIPv4(n.outside.get(byRouter)), quicOverIPv4(n.host.Network().ListenAddresses()))
}

// judgeRouter tells a node's router from where each relay sees the node.
func judgeRouter(seen, mapped, listening []netip.AddrPort) punch.End {
	if len(seen) == 0 {
		return punch.End{}
	}
	for _, at := range mapped {
		if at.Addr() == seen[0].Addr() { // or else there is a second router
			return punch.End{At: at, Router: punch.Steady}
		}
	}
	// A lax router shows another port to some, so one relay that sees the node's own is enough.
	for _, at := range seen {
		if slices.ContainsFunc(listening, func(own netip.AddrPort) bool { return own.Port() == at.Port() }) {
			return punch.End{At: at, Router: punch.Steady}
		}
	}
	switch {
	case len(seen) == 1:
		return punch.End{At: seen[0], Router: punch.Unknown}
	case slices.Contains(seen[1:], seen[0]):
		return punch.End{At: seen[0], Router: punch.Steady}
	}
	return punch.End{At: seen[0], Router: punch.Symmetric}
}

func quicOverIPv4(addrs []ma.Multiaddr) (all []netip.AddrPort) {
	for _, addr := range addrs {
		if ip := p2p.IP(addr); ip.Is4() && isQUIC(addr) {
			all = append(all, netip.AddrPortFrom(ip, binary.BigEndian.Uint16(addr[1].RawValue())))
		}
	}
	return all
}

// askWhere returns the address at which a relay sees this node, or nil.
//
// Workaround: identify reports the address at which a connection began, so this makes a new one.
func (o *online) askWhere(ctx context.Context, relay peer.ID, at ma.Multiaddr) ma.Multiaddr {
	ctx, cancel := context.WithTimeout(ctx, askWhereTimeout)
	defer cancel()
	conn, err := p2p.DialBy(ctx, o.host.Network().(*swarm.Swarm).TransportForDialing(at), at, relay)
	if err != nil {
		return nil
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	s, err := conn.OpenStream(ctx)
	if err != nil || multistream.SelectProtoOrFail(identify.ID, s) != nil {
		return nil
	}
	var answer identifypb.Identify
	if pbio.NewDelimitedReader(s, maxRequestBytes).ReadMsg(&answer) != nil {
		return nil
	}
	addr, _ := ma.NewMultiaddrBytes(answer.GetObservedAddr())
	return addr
}

func (x *outside) seenBy(relay peer.ID) (addrs []ma.Multiaddr) {
	for _, version := range ipVersions {
		if addr, err := x.host.Peerstore().Get(relay, seenAtKey+version); err == nil {
			addrs = append(addrs, addr.(ma.Multiaddr))
		}
	}
	return addrs
}

func (x *outside) addTo(own []ma.Multiaddr) []ma.Multiaddr {
	return slices.Concat(own, x.get(byRelays), x.get(byRouter))
}

func (x *outside) get(giver int) []ma.Multiaddr {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.addrs[giver])
}

func (x *outside) set(giver int, addrs []ma.Multiaddr) {
	x.mu.Lock()
	same := slices.EqualFunc(addrs, x.addrs[giver], ma.Multiaddr.Equal)
	x.addrs[giver] = addrs
	x.mu.Unlock()
	if !same {
		// Without an event, the host takes up to five seconds to tell its peers.
		_ = x.changes.Emit(event.EvtAutoRelayAddrsUpdated{}) // fails only once closed
	}
}

// publicAddrs are those at which a stranger might reach this node with no relay.
func (o *online) publicAddrs() []ma.Multiaddr {
	return ma.FilterAddrs(ma.Unique(o.outside.addTo(o.host.(basicHost).AllAddrs())), func(addr ma.Multiaddr) bool {
		return manet.IsPublicAddr(addr) && p2p.PathOf(addr) != p2p.Relayed
	})
}
