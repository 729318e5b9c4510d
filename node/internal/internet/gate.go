package internet

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/control"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
	madns "github.com/multiformats/go-multiaddr-dns"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// maxNames bounds the host names that a gate remembers as allowed.
const maxNames = 256

// A gate limits the host's calls while the internet is off, whichever part of the
// node makes them. A neighbour that has it on gives out addresses beyond the LAN,
// its own and those of strangers. Whoever calls in is still answered.
type gate struct {
	open    func() bool
	mayCall func(peer.ID, ma.Multiaddr) bool
	relays  *lru.Cache[peer.ID, time.Time] // when a call through each was last allowed

	// The swarm resolves host names before it asks about an address, and does not
	// tell its resolver for whom. So those of a peer are vetted when it is dialled.
	book     peerstore.AddrBook
	names    *lru.Cache[string, bool]
	resolver network.MultiaddrDNSResolver
}

func newGate(open func() bool, mayCall func(peer.ID, ma.Multiaddr) bool) *gate {
	relays, _ := lru.New[peer.ID, time.Time](maxCandidates) // fails only for a size under 1
	names, _ := lru.New[string, bool](maxNames)
	return &gate{open: open, mayCall: mayCall, relays: relays, names: names, resolver: swarm.ResolverFromMaDNS{Resolver: madns.DefaultResolver}}
}

func (g *gate) shut() bool { return g.mayCall != nil && !g.open() }

func (g *gate) InterceptPeerDial(id peer.ID) bool {
	if g.shut() {
		g.allowNames(ma.FilterAddrs(g.book.Addrs(id), func(addr ma.Multiaddr) bool {
			return madns.Matches(addr) && g.InterceptAddrDial(id, addr)
		}))
	}
	return true
}

func (g *gate) allowNames(addrs []ma.Multiaddr) {
	for _, addr := range ma.FilterAddrs(addrs, madns.Matches) {
		g.names.Add(addr[0].Value(), true)
	}
}

func (g *gate) ResolveDNSAddr(ctx context.Context, id peer.ID, addr ma.Multiaddr, depth, most int) ([]ma.Multiaddr, error) {
	if g.shut() && !g.names.Contains(addr[0].Value()) {
		return nil, swarm.ErrGaterDisallowedConnection
	}
	addrs, err := g.resolver.ResolveDNSAddr(ctx, id, addr, depth, most)
	g.allowNames(addrs) // a record may name another host
	return addrs, err
}

func (g *gate) ResolveDNSComponent(ctx context.Context, addr ma.Multiaddr, most int) ([]ma.Multiaddr, error) {
	if g.shut() && !g.names.Contains(addr[0].Value()) {
		return nil, swarm.ErrGaterDisallowedConnection
	}
	return g.resolver.ResolveDNSComponent(ctx, addr, most)
}

func (g *gate) InterceptAddrDial(id peer.ID, addr ma.Multiaddr) bool {
	if !g.shut() {
		return true
	}
	if !g.mayCall(id, addr) {
		at, _ := g.relays.Get(id)
		return time.Since(at) < dialTimeout
	}
	if relay := p2p.RelayOf(addr); relay != "" {
		g.relays.Add(relay, time.Now())
	}
	return true
}

func (*gate) InterceptAccept(network.ConnMultiaddrs) bool { return true }

func (*gate) InterceptSecured(network.Direction, peer.ID, network.ConnMultiaddrs) bool { return true }

func (*gate) InterceptUpgraded(network.Conn) (bool, control.DisconnectReason) { return true, 0 }
