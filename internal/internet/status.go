package internet

import (
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// Status is how a node stands on the internet at one moment.
type Status struct {
	// Servers counts the nodes of the DHT that it knows to answer.
	Servers int
	// Relays are those on which it holds a place.
	Relays []Relay
	// SeenAt has the addresses at which relays see its QUIC port. Two ports on one IP
	// address mean a NAT that cannot be punched.
	SeenAt []ma.Multiaddr
	// Mapped are the addresses that the router forwards to it, by UPnP or NAT-PMP.
	Mapped []ma.Multiaddr
	// Reachable and Unreachable are AutoNAT's verdicts, which take several servers.
	Reachable, Unreachable []ma.Multiaddr
}

// Relay is a relay that a node can be reached through.
type Relay struct {
	ID peer.ID
	// Limited says that it cuts a circuit too soon for a match.
	Limited bool
}

// Status returns how things stand now.
func (n *Net) Status() Status {
	s := Status{Servers: n.dht.RoutingTable().Size()}
	n.mu.Lock()
	places := n.places
	n.mu.Unlock()
	for _, p := range places {
		s.Relays = append(s.Relays, Relay{p.conn.RemotePeer(), p.limited})
		if seen := n.seenBy(p.conn.RemotePeer()); seen != nil && !ma.Contains(s.SeenAt, seen) {
			s.SeenAt = append(s.SeenAt, seen)
		}
	}
	for _, addr := range n.host.Network().ListenAddresses() {
		if mapped := n.mapper.GetMapping(addr); mapped != nil && !manet.IsIPUnspecified(mapped) && !ma.Contains(s.Mapped, mapped) {
			s.Mapped = append(s.Mapped, mapped)
		}
	}
	if tested, ok := n.host.(interface {
		ConfirmedAddrs() (reachable, unreachable, unknown []ma.Multiaddr)
	}); ok {
		s.Reachable, s.Unreachable, _ = tested.ConfirmedAddrs()
	}
	return s
}
