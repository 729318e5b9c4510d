package internet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// This file stands in for libp2p's AutoRelay, which waits for AutoNAT's verdict
// and then for several candidates, and has none in a group with one server. An
// invite has to work within seconds. Nor does a reachable address make a relay
// needless: a friend may lack that kind of IP.

const (
	wantedRelays   = 2
	addrsPerRelay  = 4 // QUIC and TCP, over IPv4 and IPv6
	maxCandidates  = 256
	reserveTimeout = 5 * time.Second
	// A place is renewed this often at the least, which also shows that the relay lives.
	renewEvery = 10 * time.Minute

	relayTag  = "nullmodem relay"
	seenAtKey = "nullmodem seen at" // in the peerstore
)

// A place is a reservation on a relay. It ends with its connection.
type place struct {
	conn    network.Conn
	addrs   []ma.Multiaddr // this node's, through the relay
	limited bool
	renew   time.Time
}

type relayKeeper struct {
	*Net
	held    []place
	refused *simplelru.LRU[peer.ID, *retry]
}

func (n *Net) newRelayKeeper() *relayKeeper {
	refused, _ := simplelru.NewLRU[peer.ID, *retry](maxCandidates, nil) // fails only for a size under 1
	return &relayKeeper{Net: n, refused: refused}
}

func (k *relayKeeper) review() {
	k.held = slices.DeleteFunc(k.held, func(p place) bool {
		over := p.conn.IsClosed() || time.Now().After(p.renew)
		if over {
			k.host.ConnManager().Unprotect(p.conn.RemotePeer(), relayTag)
		}
		return over
	})
	for _, id := range k.candidates() {
		if len(k.held) >= max(wantedRelays, len(k.relays)) {
			break
		}
		again, _ := k.refused.Get(id)
		if again == nil {
			again = new(retry)
		}
		if !again.ready() || slices.ContainsFunc(k.held, func(p place) bool { return p.conn.RemotePeer() == id }) {
			continue
		}
		if p, err := k.reserve(id); err == nil {
			k.host.ConnManager().Protect(id, relayTag)
			k.held = append(k.held, p)
			k.show()
			*again = retry{}
		}
		again.postpone(time.Minute)
		k.refused.Add(id, again)
	}
	k.show()
}

// candidates puts the relays in use first, so that renewing changes no address.
func (k *relayKeeper) candidates() (ids []peer.ID) {
	for _, p := range k.relays {
		ids = append(ids, p.ID)
	}
	if len(ids) > 0 || len(k.held) >= wantedRelays {
		return ids
	}
	for _, r := range k.Status().Relays {
		ids = append(ids, r.ID)
	}
	for _, id := range k.host.Network().Peers() {
		if k.speaks(id, proto.ProtoIDv2Hop) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (k *relayKeeper) reserve(id peer.ID) (place, error) {
	ctx, cancel := context.WithTimeout(k.ctx, reserveTimeout)
	defer cancel()
	if err := k.connect(ctx, id); err != nil {
		return place{}, err
	}
	// Reserve would wait a minute for an answer, whatever ctx says.
	abandon := context.AfterFunc(ctx, func() { _ = k.host.Network().ClosePeer(id) })
	granted, err := client.Reserve(ctx, k.host, peer.AddrInfo{ID: id})
	abandon()
	if err != nil {
		return place{}, err
	}
	conns := k.host.Network().ConnsToPeer(id)
	if len(conns) == 0 {
		return place{}, network.ErrNoConn
	}
	p := place{
		conn: conns[len(conns)-1], limited: granted.LimitDuration > 0 || granted.LimitData > 0,
		renew: time.Now().Add(min(time.Until(granted.Expiration)/2, renewEvery)),
	}
	circuit := ma.StringCast("/p2p/" + id.String() + "/p2p-circuit")
	for _, addr := range slices.Concat([]ma.Multiaddr{p.conn.RemoteMultiaddr()}, granted.Addrs) {
		addr, _ = peer.SplitAddr(addr)
		if (isQUIC(addr) || isTCP(addr)) && len(p.addrs) < addrsPerRelay && !ma.Contains(p.addrs, addr.Encapsulate(circuit)) {
			p.addrs = append(p.addrs, addr.Encapsulate(circuit))
		}
	}
	return p, nil
}

func isQUIC(addr ma.Multiaddr) bool { return len(addr) == 3 && addr[2].Code() == ma.P_QUIC_V1 }
func isTCP(addr ma.Multiaddr) bool  { return len(addr) == 2 && addr[1].Code() == ma.P_TCP }

// show adds to the host's addresses those through its relays, and those at which
// the relays see it. libp2p believes four observers, which a group does not have.
// Once each player knows the other's, their dials cross and open both NATs, at
// any time and not only when they first meet.
func (k *relayKeeper) show() {
	var addrs []ma.Multiaddr
	unlimited := slices.ContainsFunc(k.held, func(p place) bool { return !p.limited })
	for _, p := range k.held {
		if !p.limited || !unlimited {
			addrs = append(addrs, p.addrs...)
		}
		if seen := k.seenBy(p.conn.RemotePeer()); seen != nil {
			addrs = append(addrs, seen)
		}
	}
	k.outside.Store(&addrs)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.places = slices.Clone(k.held)
}

func (n *Net) seenBy(id peer.ID) ma.Multiaddr {
	value, _ := n.host.Peerstore().Get(id, seenAtKey) // nil if it has not said
	addr, _ := value.(ma.Multiaddr)
	return addr
}

// watchObservers notes where each relay sees this node's QUIC port. A TCP
// connection leaves from a port of its own, which tells nothing.
func (n *Net) watchObservers() error {
	events, err := n.host.EventBus().Subscribe(new(event.EvtPeerIdentificationCompleted), eventbus.BufSize(256))
	if err != nil {
		return fmt.Errorf("watch connections: %w", err)
	}
	n.workers.Go(func() {
		defer events.Close()
		for {
			select {
			case <-n.ctx.Done():
				return
			case e := <-events.Out():
				met := e.(event.EvtPeerIdentificationCompleted)
				if isQUIC(met.ObservedAddr) && manet.IsPublicAddr(met.ObservedAddr) && slices.Contains(met.Protocols, proto.ProtoIDv2Hop) {
					_ = n.host.Peerstore().Put(met.Peer, seenAtKey, met.ObservedAddr) // the store in memory cannot fail
				}
			}
		}
	})
	return nil
}

// carriesCircuit reports whether closing a connection would cut another that is relayed over it.
func carriesCircuit(conn network.Conn) bool {
	return slices.ContainsFunc(conn.GetStreams(), func(s network.Stream) bool {
		return s.Protocol() == proto.ProtoIDv2Hop || s.Protocol() == proto.ProtoIDv2Stop
	})
}
