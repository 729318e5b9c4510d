package internet

import (
	"slices"

	ma "github.com/multiformats/go-multiaddr"
)

// Status is how a node stands on the internet at one moment.
type Status struct {
	// Servers counts the nodes of the DHT that it knows to answer.
	Servers int
	// Relays counts those on which it holds a reservation, and LimitedRelays those of
	// them that cut a circuit too soon for a match.
	Relays, LimitedRelays int
	// SeenAt has the addresses at which relays see its QUIC port. Two ports on one IP
	// address mean a NAT that cannot be punched.
	SeenAt []ma.Multiaddr
	// Mapped are the addresses that the router forwards to it, by UPnP or NAT-PMP.
	Mapped []ma.Multiaddr
	// Reachable are those at which an AutoNAT server has called it.
	Reachable []ma.Multiaddr
}

// Status returns how things stand now, which is all zero while the internet is off.
func (n *Net) Status() (s Status) {
	n.locked(func(o *online) {
		s = Status{Servers: o.dht.RoutingTable().Size(), Mapped: n.outside.get(byRouter), Reachable: slices.Clone(o.reachable)}
		for _, p := range o.reservations {
			s.Relays++
			if p.limited {
				s.LimitedRelays++
			}
			s.SeenAt = ma.Unique(append(s.SeenAt, n.outside.seenBy(p.relay)...))
		}
	})
	return s
}
