package node

import (
	"net"
	"net/netip"
	"slices"

	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
)

// Network is what a node knows of its own connection at one moment.
type Network struct {
	// Port is where it listens. Addrs are the addresses that a friend can give [Node.Reach].
	Port  int
	Addrs []netip.AddrPort
	// MDNSErr is why it cannot look for others on the LAN.
	MDNSErr error
	// HiddenRooms counts the public rooms that it has heard of but does not list,
	// because the internet is off. The fields below are then zero.
	HiddenRooms int

	// Servers counts the nodes of both DHTs that answer.
	Servers  int
	Mainline Mainline
	// Relays counts those through which it can be called, and LimitedRelays those of
	// them that cut a connection too soon for a game.
	Relays, LimitedRelays int
	// SeenAt is where relays see it, Mapped is what the router forwards to it, and
	// Reachable is where others have succeeded in calling it.
	SeenAt, Mapped, Reachable []netip.AddrPort
}

// Mainline is how a node stands in BitTorrent's DHT.
type Mainline struct {
	// Used is false for a node that was given only relays or bootstrap nodes.
	Used bool
	// Nodes counts those that answer.
	Nodes int
	// SeenAt is where they see the node. Symmetric says that each sees another port.
	SeenAt    netip.AddrPort
	Symmetric bool
	// Published says that they have stored the node's own code, and pass on calls to it.
	Published bool
}

// Network returns how the node is connected now.
func (n *Node) Network() Network {
	host, status := n.transport.Host(), n.internet.Status()
	// Only a TCP address has two parts, and its port serves for QUIC too.
	tcp := slices.DeleteFunc(slices.Clone(host.Addrs()), func(addr ma.Multiaddr) bool { return len(addr) != 2 })
	network := Network{
		Addrs: endpoints(tcp), MDNSErr: n.discovery.MDNSErr(), Servers: status.Servers, Relays: status.Relays, LimitedRelays: status.LimitedRelays,
		SeenAt: endpoints(status.SeenAt), Mapped: endpoints(status.Mapped), Reachable: endpoints(status.Reachable),
	}
	if n.Internet() && n.config.usesMainline() {
		dht := n.mainline.Status()
		network.Servers += dht.Nodes
		network.Mainline = Mainline{
			Used: true, Nodes: dht.Nodes, SeenAt: dht.Outside, Symmetric: dht.Symmetric,
			Published: n.mainline.Announced(string(internet.OfCode(n.code().ID()))),
		}
	}
	for _, at := range endpoints(host.Network().ListenAddresses()) {
		if network.Port == 0 || at.Port() != p2p.DefaultPort {
			network.Port = int(at.Port())
		}
	}
	for _, r := range n.discovery.Rooms() {
		if n.hides(r) {
			network.HiddenRooms++
		}
	}
	return network
}

// endpoints returns the distinct IP addresses and ports with which addrs begin.
func endpoints(addrs []ma.Multiaddr) (all []netip.AddrPort) {
	for _, addr := range addrs {
		if len(addr) < 2 {
			continue
		}
		at, err := netip.ParseAddrPort(net.JoinHostPort(addr[0].Value(), addr[1].Value()))
		if err == nil && !slices.Contains(all, at) {
			all = append(all, at)
		}
	}
	return all
}
