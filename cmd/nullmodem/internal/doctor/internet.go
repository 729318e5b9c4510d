package doctor

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

const (
	tryInternet = "To try it: nullmodem doctor --internet"
	waitLonger  = "Try again with a longer --wait."
	ownRelay    = "run nullmodem relay on a machine that can be reached, and give everybody its address in --relay."
)

func public(ip netip.Addr) bool {
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !p2p.SharedRange.Contains(ip)
}

func (f Facts) owns(matches func(netip.Addr) bool) bool {
	return slices.ContainsFunc(f.Interfaces, func(ifi Interface) bool {
		return slices.ContainsFunc(ifi.Prefixes, func(p netip.Prefix) bool { return matches(p.Addr()) })
	})
}

func (f Facts) forward() string {
	to := "this machine"
	if f.Outward.IsValid() {
		to = f.Outward.String()
	}
	return fmt.Sprintf("forward UDP and TCP port %d to %s", f.Port, to)
}

func (f Facts) nat() []Finding {
	if f.Internet == nil {
		return f.natByAddresses()
	}
	in := f.Internet
	seenAt := slices.Clone(in.SeenAt)
	if at := in.Mainline.SeenAt; at.IsValid() && !slices.Contains(seenAt, at) {
		seenAt = append(seenAt, at)
	}
	seen := slices.DeleteFunc(slices.Clone(seenAt), func(a netip.AddrPort) bool {
		return f.owns(func(own netip.Addr) bool { return own == a.Addr() })
	})
	symmetric := in.Mainline.Symmetric || !in.Mainline.SeenAt.IsValid() && slices.ContainsFunc(seen, func(a netip.AddrPort) bool {
		return slices.ContainsFunc(seen, func(b netip.AddrPort) bool { return a.Addr() == b.Addr() && a != b })
	})
	six := ""
	if f.hasPublicIPv6() {
		six = " It also has IPv6, which needs no NAT between two who both have it."
	}
	switch {
	case len(in.Reachable) > 0:
		return found(OK, fmt.Sprintf("Others can call this machine at %s.", list(in.Reachable)))
	case in.Servers == 0 && in.Relays == 0 && len(seenAt) == 0:
		return found(Problem, "No node on the internet answered.",
			"Check the connection, and any --bootstrap or --mainline address. A school or company network may block all but the web.")
	case len(seenAt) == 0:
		return found(Note, "Nobody has said at which public address it sees this machine's UDP port.",
			"Try again with a longer --wait. If that changes nothing, UDP may be blocked, and then no hole can be punched.")
	case len(seen) == 0:
		return found(Note, fmt.Sprintf("There is no NAT, but nobody was seen to reach this machine at %s.", list(seenAt)), f.openFirewall())
	case symmetric && !f.isMapped():
		return found(Note, fmt.Sprintf("This machine's NAT is symmetric: it uses another port for each peer (%s). "+
			"Connecting takes longer, and fails if the friend's is symmetric too.%s", list(seen), six),
			"Turn on UPnP in the router, or have it "+f.forward()+". Otherwise have a friend who can be called carry the room.")
	}
	return found(OK, fmt.Sprintf("This machine is behind a NAT, and is seen at %s. A hole can be punched through it.%s", list(seen), six))
}

func (f Facts) hasPublicIPv6() bool {
	return f.owns(func(ip netip.Addr) bool { return ip.Is6() && public(ip) })
}

func (f Facts) isMapped() bool {
	return slices.ContainsFunc(f.Internet.Mapped, func(a netip.AddrPort) bool { return public(a.Addr()) })
}

func (f Facts) natByAddresses() []Finding {
	six := ""
	if f.hasPublicIPv6() {
		six = " It has a public IPv6 address, which needs no NAT."
	}
	switch {
	case !f.Outward.IsValid() && six == "":
		return found(Note, "This machine has no route to the internet.", "Games on the LAN need none.")
	case !f.Outward.IsValid():
		return found(Note, "This machine has no IPv4 route to the internet."+six, "Friends without IPv6 need a relay: "+ownRelay)
	case public(f.Outward):
		return found(OK, fmt.Sprintf("This machine has the public address %s, so it needs no NAT.", f.Outward), tryInternet)
	case p2p.SharedRange.Contains(f.Outward):
		return found(Note, fmt.Sprintf("%s is behind a provider's NAT or a VPN, where no port can be forwarded.%s", f.Outward, six), tryInternet)
	}
	return found(Note, fmt.Sprintf("%s is a private address, so friends beyond the LAN need --internet.%s", f.Outward, six), tryInternet)
}

func (f Facts) mapping() []Finding {
	switch in := f.Internet; {
	case in == nil:
		return found(Note, "Port mapping was not tried.", tryInternet)
	case f.isMapped():
		return found(OK, fmt.Sprintf("The router forwards %s to this machine.", list(in.Mapped)))
	case len(in.Mapped) > 0:
		return found(Note, fmt.Sprintf("The router forwards %s, but is itself behind another NAT.", list(in.Mapped)),
			"If that is a second router of yours, put it in bridge mode. Otherwise ask your provider for a public address.")
	case len(in.Reachable) > 0 || public(f.Outward):
		return found(OK, "No port is mapped, and none needs to be.")
	}
	return found(Note, "No router offered to map a port.", "Turn on UPnP or NAT-PMP in the router, or have it "+f.forward()+".")
}

func (f Facts) relays() []Finding {
	switch in := f.Internet; {
	case in == nil:
		return found(Note, "Relays were not tried.", tryInternet)
	case in.Relays > in.LimitedRelays:
		return found(OK, fmt.Sprintf("Friends can call through %s, fit for a match.", count(in.Relays-in.LimitedRelays, "relay")))
	case in.Relays > 0:
		return found(OK, fmt.Sprintf("Friends can call through %s, to punch a hole but not for a match.", count(in.Relays, "limited relay")))
	case len(in.Reachable) > 0 && !f.NamedRelays:
		return found(OK, "This machine needs no relay.")
	case f.NamedRelays:
		return found(Problem, "No relay in --relay has taken this node.",
			"Check that it is running, that its address ends in its own /p2p/ ID, and that its UDP and TCP port are open.")
	case in.Mainline.Published:
		return found(OK, "No relay was found. Friends call through the Mainline DHT, which needs none.")
	}
	return found(Problem, "No relay was found, so a friend who is also behind a NAT cannot call this machine.",
		"Try again with a longer --wait, or "+ownRelay)
}
