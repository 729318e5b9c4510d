// Package lan knows the networks that this machine is on, and finds the nodes
// on them by multicast DNS.
package lan

import (
	"net"
	"net/netip"
	"slices"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// Interface is a network interface that is up and has an address.
type Interface struct {
	net.Interface
	Prefixes []netip.Prefix // this machine's addresses, with their networks' lengths
}

// Interfaces is the machine's interfaces at one moment.
type Interfaces []Interface

// Scan reads the interfaces afresh. libp2p's own list will not do: it is up to
// a minute old, and follows the default route, which a VPN takes.
func Scan() Interfaces {
	listed, _ := net.Interfaces() // a machine that will not say has no LAN
	var interfaces Interfaces
	for _, ifi := range listed {
		if ifi.Flags&net.FlagUp == 0 || ifi.Flags&(net.FlagRunning|net.FlagLoopback) == 0 {
			continue
		}
		iface := Interface{Interface: ifi}
		addrs, _ := ifi.Addrs() // fails if the interface has just gone
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				iface.Prefixes = append(iface.Prefixes, prefix)
			}
		}
		if len(iface.Prefixes) > 0 {
			interfaces = append(interfaces, iface)
		}
	}
	return interfaces
}

// tailnet is the range of Tailscale's other addresses, which tells it from a carrier.
var tailnet = netip.MustParsePrefix("fd7a:115c:a1e0::/48")

// Near reports whether ip is on the LAN: in a range that the internet does not
// route, or on the network of one of the interfaces.
func (all Interfaces) Near(ip netip.Addr) bool {
	return ip.IsLoopback() || ip.IsPrivate() || ip.IsLinkLocalUnicast() ||
		slices.ContainsFunc(all, func(i Interface) bool { return i.holds(ip) })
}

// holds allows for Tailscale, whose interface has single addresses and no network.
func (i Interface) holds(ip netip.Addr) bool {
	return slices.ContainsFunc(i.Prefixes, func(p netip.Prefix) bool {
		return p.Contains(ip) || tailnet.Contains(p.Addr()) && p2p.SharedRange.Contains(ip)
	})
}

// own reports whether a packet from ip came from this machine. Linux sends
// multicast on the loopback interface from the unspecified address.
func (all Interfaces) own(ip netip.Addr) bool {
	return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(all, func(i Interface) bool {
		return slices.ContainsFunc(i.Prefixes, func(p netip.Prefix) bool { return p.Addr() == ip })
	})
}

// Addrs returns the addresses on the interfaces at which listeners can be dialled.
func (all Interfaces) Addrs(listeners []ma.Multiaddr) []ma.Multiaddr {
	listeners = slices.SortedFunc(slices.Values(listeners), ma.Multiaddr.Compare) // libp2p's come in any order
	var addrs []ma.Multiaddr
	for _, iface := range all {
		for _, prefix := range iface.Prefixes {
			ip := prefix.Addr()
			first, err := manet.FromIP(ip.AsSlice())
			if err != nil || ip.Is6() && ip.IsLinkLocalUnicast() { // libp2p dials no address with a zone
				continue
			}
			for _, listener := range listeners {
				if bound := p2p.IP(listener); bound == ip || bound.IsUnspecified() && bound.Is4() == ip.Is4() {
					addrs = append(addrs, first.Encapsulate(listener[1:]))
				}
			}
		}
	}
	return addrs
}
