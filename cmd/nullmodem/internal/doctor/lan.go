package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node"
)

// leastMTU is IPv6's minimum, and the least on which QUIC is known to work.
const leastMTU = 1280

func (f Facts) interfaces() (all []Finding) {
	if len(f.Interfaces) == 0 {
		return found(Problem, "This machine is on no network, so only its own nodes can play together.",
			"Plug in a cable or join a Wi-Fi network.")
	}
	for _, ifi := range f.Interfaces {
		text := fmt.Sprintf("%s has %s, with an MTU of %d.", ifi.Name, list(ifi.Prefixes), ifi.MTU)
		switch {
		case !slices.ContainsFunc(ifi.Prefixes, func(p netip.Prefix) bool { return !p.Addr().IsLinkLocalUnicast() }):
			all = append(all, found(Note, text+" No router has given it an address.",
				"That serves for a cable between two machines. Otherwise reconnect, or restart the router.")...)
		case ifi.MTU < leastMTU:
			all = append(all, found(Note, text+" That is too small for QUIC, so games there use TCP, which stutters when packets are lost.",
				fmt.Sprintf("Raise the MTU to %d or more, usually in the VPN's settings.", leastMTU))...)
		default:
			all = append(all, found(OK, text)...)
		}
	}
	return all
}

func (f Facts) port() []Finding {
	if f.PortTaken {
		return found(Note, fmt.Sprintf("Port %d is taken, so a new node gets another, which a bare address does not reach.", discovery.DefaultPort),
			"If nullmodem is running already, all is well. Otherwise see what has the port: "+f.whoHas(discovery.DefaultPort))
	}
	return found(OK, fmt.Sprintf("A node can listen on port %d.", f.Port),
		"One of each two players must take calls there. If nobody can join this machine:", f.openFirewall())
}

func (f Facts) multicast() (all []Finding) {
	if f.NoMDNS {
		return found(Note, "Not tried, because of --no-mdns.", f.byAddress())
	}
	if errors.Is(f.MDNSErr, fs.ErrPermission) && f.System == "darwin" {
		return found(Problem, "The system keeps this program off the local network.", f.MDNSErr.Error()+".")
	}
	if f.MDNSErr != nil {
		return found(Problem, fmt.Sprintf("Rooms cannot be found by themselves: %v.", f.MDNSErr),
			"See whether a program keeps the mDNS port to itself: "+f.whoHas(mdnsPort), f.byAddress())
	}
	for _, ifi := range f.Interfaces {
		switch {
		case !ifi.Multicast:
			all = append(all, found(Note, ifi.Name+" carries no multicast, as is usual for a VPN, so rooms there do not appear by themselves.",
				"Join by the host's address on that network, or give it in --peer.")...)
		case ifi.Devices > 0:
			all = append(all, found(OK, fmt.Sprintf("%s hears %s.", ifi.Name, count(ifi.Devices, "other device")))...)
		case ifi.Asked && !ifi.Echo:
			all = append(all, found(Problem, ifi.Name+" does not hear even its own multicast: this machine's firewall drops it.",
				f.openFirewall(), f.byAddress())...)
		case len(f.Peers) == 0:
			all = append(all, found(Note, ifi.Name+" hears no other device. There may be none, or something drops multicast.",
				"Start nullmodem on a second machine and try again. If it is still not heard:",
				"Leave a guest Wi-Fi, or turn off the router's client isolation.", f.openFirewall(), f.byAddress())...)
		}
	}
	if other := slices.IndexFunc(f.Peers, func(p node.Peer) bool { return p.Err != nil }); other >= 0 {
		return append(all, found(Problem, "A node nearby cannot share its rooms.",
			fmt.Sprintf("To play together: %v.", f.Peers[other].Err))...)
	}
	if len(f.Peers) > 0 {
		return append(all, found(OK, fmt.Sprintf("Found and connected to %s.", count(len(f.Peers), "other node")))...)
	}
	if len(all) == 0 {
		return found(Note, "There is no network to try it on.", "Join a network, and try again.")
	}
	return all
}

func (f Facts) byAddress() string {
	example := "192.168.1.20"
	if f.Outward.IsValid() {
		example = f.Outward.String()
	}
	return "Joining by the host's address needs no multicast: nullmodem join " + example
}
