package internet

import (
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

// Status is how a node stands on the internet at one moment.
type Status struct {
	// Servers counts the nodes of the DHT that it knows to answer.
	Servers int
	// Relays are those on which it holds a reservation.
	Relays []Relay
	// SeenAt has the addresses at which relays see its QUIC port. Two ports on one IP
	// address mean a NAT that cannot be punched.
	SeenAt []ma.Multiaddr
	// Mapped are the addresses that the router forwards to it, by UPnP or NAT-PMP.
	Mapped []ma.Multiaddr
	// Reachable are those at which an AutoNAT server has called it.
	Reachable []ma.Multiaddr
}

// Relay is a relay that a node can be reached through.
type Relay struct {
	ID peer.ID
	// Limited says that it cuts a circuit too soon for a match.
	Limited bool
}

// Status returns how things stand now, which is all zero while the internet is off.
func (n *Net) Status() Status {
	o := n.online.Load()
	if o == nil {
		return Status{}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	s := Status{Servers: o.dht.RoutingTable().Size(), Mapped: n.outside.get(byRouter), Reachable: slices.Clone(o.reachable)}
	for _, p := range o.reservations {
		s.Relays = append(s.Relays, Relay{p.relay, p.limited})
		s.SeenAt = ma.Unique(append(s.SeenAt, n.outside.seenBy(p.relay)...))
	}
	return s
}
