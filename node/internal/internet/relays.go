package internet

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// Workaround: this file stands in for libp2p's AutoRelay, which waits for AutoNAT's verdict
// and then for several candidates, and has none in a group with one server. An
// invite has to work within seconds. Nor does a reachable address make a relay
// needless: a friend may lack that kind of IP.

const (
	wantedRelays   = 2
	addrsPerRelay  = 4 // QUIC and TCP, over IPv4 and IPv6
	maxCandidates  = 256
	reserveTimeout = 5 * time.Second
	// A reservation is renewed this often at the least, which also shows that the relay lives.
	renewEvery = 10 * time.Minute

	relayTag = "nullmodem relay"
)

// A reservation lets others call this node through a relay. It ends with the last
// connection to that relay.
type reservation struct {
	relay          peer.ID
	conn           network.Conn   // the newest when it was granted
	addrs          []ma.Multiaddr // this node's, through the relay
	limited        bool
	renew, expires time.Time
}

type relayKeeper struct {
	*online
	held      []reservation
	protected map[peer.ID]bool // from the trimming of connections
	tried     *simplelru.LRU[peer.ID, retry.Backoff]
}

func (o *online) keepRelays() {
	tried, _ := simplelru.NewLRU[peer.ID, retry.Backoff](maxCandidates, nil) // fails only for a size under 1
	k := &relayKeeper{online: o, protected: map[peer.ID]bool{}, tried: tried}
	for retry.Sleep(o.ctx, tick) {
		k.review()
	}
	for id := range k.protected {
		o.host.ConnManager().Unprotect(id, relayTag)
	}
}

// review closes no connection. A relay that is slow to renew a reservation, or refuses
// to, still carries the circuits that it has.
func (k *relayKeeper) review() {
	k.held = slices.DeleteFunc(k.held, func(p reservation) bool { return !k.connected(p.relay) || time.Now().After(p.expires) })
	k.publishAddrs()
	for _, p := range slices.Clone(k.held) {
		// Another connection may be to a relay that has restarted.
		if p.conn.IsClosed() || time.Now().After(p.renew) {
			k.try(p.relay)
		}
	}
	for _, id := range k.candidates() {
		if k.wants(id) {
			k.try(id)
		}
	}
	for id := range k.protected {
		if !k.holds(id) && !slices.ContainsFunc(k.host.Network().ConnsToPeer(id), carriesCircuit) {
			k.host.ConnManager().Unprotect(id, relayTag)
			delete(k.protected, id)
		}
	}
}

// named reports whether the user gave a relay's address. Of any other, nothing that
// it says of itself is believed.
func (k *relayKeeper) named(id peer.ID) bool { return !k.public && among(k.bootstrap, id) }

func (k *relayKeeper) wants(id peer.ID) bool {
	return !k.holds(id) && (k.named(id) || len(k.held) < wantedRelays)
}

// candidates are the relays that were named, or else servers of the DHT that this
// node chose to call. Anybody can call it, and claim to be a relay.
func (k *relayKeeper) candidates() (ids []peer.ID) {
	for _, p := range k.relays {
		ids = append(ids, p.ID)
	}
	if len(ids) > 0 {
		return ids
	}
	for _, c := range k.host.Network().Conns() {
		id := c.RemotePeer()
		called := c.Stat().Direction == network.DirOutbound && p2p.PathOf(c.RemoteMultiaddr()) != p2p.Relayed
		if k.wants(id) && p2p.Speaks(k.host, id, proto.ProtoIDv2Hop) && (k.named(id) || called && k.dht.RoutingTable().Find(id) != "") {
			ids = append(ids, id)
		}
	}
	return ids
}

// try asks a relay for a reservation, or to renew one, unless it was asked too lately.
func (k *relayKeeper) try(id peer.ID) {
	again, _ := k.tried.Get(id)
	if !again.Ready() {
		return
	}
	granted, err := k.reserve(id)
	if err == nil {
		k.host.ConnManager().Protect(id, relayTag)
		k.protected[id] = true
		k.held = append(slices.DeleteFunc(k.held, func(p reservation) bool { return p.relay == id }), granted)
		slices.SortFunc(k.held, func(a, b reservation) int { return cmp.Compare(a.relay, b.relay) }) // so that a renewal changes no address
		k.publishAddrs()
		again.Reset()
	}
	again.Next(time.Minute)
	k.tried.Add(id, again)
}

func (k *relayKeeper) reserve(id peer.ID) (reservation, error) {
	ctx, cancel := context.WithTimeout(k.ctx, reserveTimeout)
	defer cancel()
	if err := k.connect(ctx, id); err != nil {
		return reservation{}, err
	}
	granted, err := client.Reserve(ctx, impatientHost{k.host}, peer.AddrInfo{ID: id})
	if err != nil {
		return reservation{}, err
	}
	conns := k.host.Network().ConnsToPeer(id)
	if len(conns) == 0 {
		return reservation{}, network.ErrNoConn
	}
	p := reservation{
		relay: id, conn: conns[len(conns)-1], limited: granted.LimitDuration > 0 || granted.LimitData > 0,
		renew: time.Now().Add(min(time.Until(granted.Expiration)/2, renewEvery)), expires: granted.Expiration,
	}
	circuit := ma.StringCast("/p2p/" + id.String() + "/p2p-circuit")
	usable := ma.FilterAddrs(slices.Insert(granted.Addrs, 0, p.conn.RemoteMultiaddr()), func(addr ma.Multiaddr) bool { return p2p.PathOf(addr) >= p2p.TCP })
	for _, addr := range p2p.Merge(addrsPerRelay, usable) {
		p.addrs = append(p.addrs, addr.Encapsulate(circuit))
	}
	return p, nil
}

func isQUIC(addr ma.Multiaddr) bool { return p2p.PathOf(addr) == p2p.QUIC }

// publishAddrs adds to the host's addresses those through its relays, and those at which
// the relays see it. Once each player knows the other's, their dials cross and open
// both NATs, at any time and not only when they first meet.
//
// Workaround: libp2p believes an address only from four observers, which a group does not have.
func (k *relayKeeper) publishAddrs() {
	var addrs []ma.Multiaddr
	fit := slices.ContainsFunc(k.held, func(p reservation) bool { return !p.limited && k.named(p.relay) })
	for _, p := range k.held {
		if !p.limited || !fit {
			addrs = append(addrs, p.addrs...)
		}
		addrs = append(addrs, k.outside.seenBy(p.relay)...)
	}
	k.outside.set(byRelays, addrs)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.reservations = slices.Clone(k.held)
}

func (o *online) holds(relay peer.ID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(o.reservations, func(p reservation) bool { return p.relay == relay })
}

// carriesCircuit reports whether closing a connection would cut another that is relayed over it.
func carriesCircuit(conn network.Conn) bool {
	return slices.ContainsFunc(conn.GetStreams(), func(s network.Stream) bool {
		return s.Protocol() == proto.ProtoIDv2Hop || s.Protocol() == proto.ProtoIDv2Stop
	})
}
