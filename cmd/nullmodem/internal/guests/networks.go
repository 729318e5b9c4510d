package guests

import (
	"net"
	"net/netip"
	"regexp"
	"slices"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// Network is one that guests could come from.
type Network struct {
	// Name is the interface's, and Addr this machine's address there.
	Name string
	Addr netip.Addr
	// VPN says that the network reaches beyond the house, or only to virtual machines. It is
	// used only if the member chooses it.
	VPN bool
}

// virtualName matches the interfaces of VPNs and virtual machines that pass for Ethernet.
var virtualName = regexp.MustCompile(`(?i)^(docker|br-|veth[0-9a-f]{4}|virbr|lx[cd]br|vmnet|vboxnet|tap|zt|feth|ham)|vpn|zerotier|hamachi|vmware|virtualbox|\((wsl|default switch)`)

// LocalNetworks lists this machine's private IPv4 addresses, the likeliest for a phone first.
// A public address is never among them, and IPv6 ones are too long to type.
func LocalNetworks() []Network {
	interfaces, _ := net.Interfaces() // a machine that will not say has no LAN
	var networks []Network
	for _, ifi := range interfaces {
		addrs, _ := ifi.Addrs() // fails if the interface has just gone
		networks = append(networks, networksOf(ifi, addrs)...)
	}
	sortNetworks(networks, p2p.Outward())
	return networks
}

func networksOf(ifi net.Interface, addrs []net.Addr) []Network {
	if ifi.Flags&(net.FlagUp|net.FlagRunning|net.FlagLoopback) != net.FlagUp|net.FlagRunning {
		return nil
	}
	tunnel := ifi.Flags&net.FlagPointToPoint != 0 || len(ifi.HardwareAddr) == 0 || virtualName.MatchString(ifi.Name)
	var networks []Network
	for _, addr := range addrs {
		prefix, _ := netip.ParsePrefix(addr.String()) // what fails is no IPv4 address
		if ip := prefix.Addr(); ip.Is4() && isPrivate(ip) {
			networks = append(networks, Network{Name: ifi.Name, Addr: ip, VPN: tunnel || !ip.IsPrivate()})
		}
	}
	return networks
}

// isPrivate reports whether the internet does not route an address. The shared range is
// Tailscale's, or a carrier's.
func isPrivate(ip netip.Addr) bool { return ip.IsPrivate() || p2p.SharedRange.Contains(ip) }

// sortNetworks puts the VPNs last, and otherwise the address of the default route first.
func sortNetworks(networks []Network, outward netip.Addr) {
	rank := func(n Network) int {
		switch {
		case n.VPN:
			return 2
		case n.Addr == outward:
			return 0
		}
		return 1
	}
	slices.SortStableFunc(networks, func(a, b Network) int { return rank(a) - rank(b) })
}
