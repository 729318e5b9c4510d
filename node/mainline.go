package node

import (
	"context"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/mainline"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
)

// cardAfter is how long a punch gets before the other addresses on the peer's card are dialled.
const cardAfter = 2 * time.Second

// usesMainline reports whether the node enters a Mainline DHT. A group that names only
// its own relay or bootstrap nodes joins no public network.
func (c Config) usesMainline() bool {
	return len(c.Mainline) > 0 || len(c.Bootstrap)+len(c.Relays) == 0
}

func (n *Node) newMainline() (*mainline.Client, error) {
	return mainline.New(mainline.Config{
		App: n.config.App, Routers: n.config.Mainline, File: filepath.Join(n.home.Dir(), "mainline.json"),
		Mapped: n.mappedUDP, Card: n.card, Connect: n.connect, Connected: n.hasDirectPath,
	})
}

// useMainline keeps the node in the Mainline DHT until ctx ends.
func (n *Node) useMainline(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { n.meetMembers(ctx) })
	group.Go(func() { n.meetFriends(ctx) })
	group.Go(func() { n.meetNeighbours(ctx) })
	n.mainline.Run(ctx, n.transport.DHTConn())
	group.Wait()
}

func (n *Node) mappedUDP() []netip.AddrPort {
	return endpoints(ma.FilterAddrs(n.internet.Status().Mapped, func(addr ma.Multiaddr) bool { return p2p.PathOf(addr) == p2p.QUIC }))
}

func (n *Node) hasDirectPath(id peer.ID) bool {
	n.transport.Want(id) // so that a connection to a peer that has gone is found out
	return n.transport.Path(id) > p2p.Relayed
}

// card has the addresses that a stranger could dial: IPv6, mapped ports, and circuits through relays.
func (n *Node) card() peer.AddrInfo {
	return peer.AddrInfo{ID: n.transport.Host().ID(), Addrs: ma.FilterAddrs(n.transport.Addrs(), n.fitsCard)}
}

// fitsCard keeps the LAN's addresses off cards. A forged one could otherwise have a
// node call its own LAN, or look up any host name.
func (n *Node) fitsCard(addr ma.Multiaddr) bool {
	if len(addr) == 0 || !manet.IsThinWaist(addr[:1]) {
		return false
	}
	return n.mainline.MaySend(p2p.IP(addr[:1]))
}

// connect makes this node's half of a call through the Mainline DHT.
func (n *Node) connect(ctx context.Context, call mainline.Call, met func(peer.ID)) (peer.ID, error) {
	ctx, cancel := context.WithCancel(ctx)
	var fallback sync.WaitGroup
	defer fallback.Wait()
	defer cancel()
	fallback.Go(func() {
		if retry.Sleep(ctx, cardAfter) {
			n.dialCard(ctx, call, met)
		}
	})
	return n.punchCall(ctx, call)
}

func endOf(record netip.AddrPort) punch.End {
	if mainline.Symmetric(record) {
		return punch.End{At: record, Router: punch.Symmetric}
	}
	return punch.End{At: record, Router: punch.Steady}
}

// dialCard tries the other node's other addresses. It tries twice, since two IPv6
// firewalls open only while both sides dial.
func (n *Node) dialCard(ctx context.Context, call mainline.Call, met func(peer.ID)) {
	card := call.Card(ctx)
	card.Addrs = slices.DeleteFunc(card.Addrs, func(addr ma.Multiaddr) bool {
		// A stray packet could spoil the port that is being punched.
		return !n.fitsCard(addr) || p2p.PathOf(addr) == p2p.QUIC && p2p.IP(addr) == call.Theirs.Addr()
	})
	for range 2 {
		if len(card.Addrs) > 0 && p2p.Dial(ctx, n.transport.Host(), card) == nil {
			met(card.ID)
			return
		}
	}
}
