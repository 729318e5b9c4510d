package p2p

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strconv"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// IP returns the address of the machine at addr. It is invalid for a host name,
// and for an address through a relay, which says nothing of where a peer is.
func IP(addr ma.Multiaddr) netip.Addr {
	if len(addr) == 0 || addr[0].Code() != ma.P_IP4 && addr[0].Code() != ma.P_IP6 || PathOf(addr) == Relayed {
		return netip.Addr{}
	}
	ip, _ := netip.AddrFromSlice(addr[0].RawValue())
	return ip.Unmap()
}

// Merge joins lists of one peer's addresses, without repeats or the peer's ID, and
// keeps the first few. Unlike ma.Unique, it keeps their order.
func Merge(most int, lists ...[]ma.Multiaddr) (merged []ma.Multiaddr) {
	for _, addr := range slices.Concat(lists...) {
		addr, _ = peer.SplitAddr(addr)
		if len(merged) < most && len(addr) > 0 && !ma.Contains(merged, addr) {
			merged = append(merged, addr)
		}
	}
	return merged
}

// The bits of [Endpoint.Transports], which adverts and contacts hold as they are.
const (
	OverQUIC = 1 << iota
	OverTCP
)

// An Endpoint is an IP address and port with the transports that listen there, or
// else any other multiaddr.
type Endpoint struct {
	At         netip.AddrPort
	Transports byte
	Other      ma.Multiaddr
}

func endpointOf(addr ma.Multiaddr) Endpoint {
	var transport byte
	switch ip := IP(addr); {
	case ip.IsValid() && len(addr) == 2 && addr[1].Code() == ma.P_TCP:
		transport = OverTCP
	case ip.IsValid() && len(addr) == 3 && addr[1].Code() == ma.P_UDP && addr[2].Code() == ma.P_QUIC_V1:
		transport = OverQUIC
	default:
		return Endpoint{Other: addr}
	}
	return Endpoint{At: netip.AddrPortFrom(IP(addr), binary.BigEndian.Uint16(addr[1].RawValue())), Transports: transport}
}

// Addrs returns the endpoint's multiaddrs, QUIC's first.
func (e Endpoint) Addrs() (addrs []ma.Multiaddr) {
	if e.Other != nil {
		return []ma.Multiaddr{e.Other}
	}
	ip, err := manet.FromIP(e.At.Addr().AsSlice())
	if err != nil {
		return nil
	}
	port := strconv.Itoa(int(e.At.Port()))
	if e.Transports&OverQUIC != 0 {
		addrs = append(addrs, ip.Encapsulate(ma.StringCast("/udp/"+port+"/quic-v1")))
	}
	if e.Transports&OverTCP != 0 {
		addrs = append(addrs, ip.Encapsulate(ma.StringCast("/tcp/"+port)))
	}
	return addrs
}

// The kinds of endpoint, the likeliest to work first.
const (
	publicIPv4 = iota
	homeIPv4
	publicIPv6
	indirect
	sharedIPv4   // Tailscale's, or of no use
	vpnIPv4      // or a larger LAN
	otherPrivate // mostly containers' bridges
	lastResort   // loopback, and transports whose addresses are long and change with each certificate
	kinds
)

var (
	// SharedRange is the range of carriers' NATs, which Tailscale uses too.
	SharedRange = netip.MustParsePrefix("100.64.0.0/10")
	homeRange   = netip.MustParsePrefix("192.168.0.0/16")
	vpnRange    = netip.MustParsePrefix("10.0.0.0/8")
)

func (e Endpoint) kind() int {
	switch ip := e.At.Addr(); {
	case ip.IsLoopback() || slices.ContainsFunc(e.Other, func(c ma.Component) bool { return c.Code() == ma.P_CERTHASH }):
		return lastResort
	case e.Other != nil:
		return indirect
	case homeRange.Contains(ip):
		return homeIPv4
	case SharedRange.Contains(ip):
		return sharedIPv4
	case vpnRange.Contains(ip):
		return vpnIPv4
	case ip.IsPrivate() || !ip.IsGlobalUnicast():
		return otherPrivate
	case ip.Is4():
		return publicIPv4
	default:
		return publicIPv6
	}
}

// Best returns the few endpoints that are worth telling others of. Each kind serves
// other peers, so one of every kind comes before a second of any. A last resort is
// among them only if there is nothing else.
func Best(addrs []ma.Multiaddr, most int) []Endpoint {
	var byKind [kinds][]Endpoint
	for _, addr := range addrs {
		e := endpointOf(addr)
		list := byKind[e.kind()]
		same := slices.IndexFunc(list, func(o Endpoint) bool { return o.At == e.At && o.Other.Equal(e.Other) })
		if same >= 0 {
			list[same].Transports |= e.Transports
		} else if len(addr) > 0 && !e.At.Addr().IsUnspecified() {
			byKind[e.kind()] = append(list, e)
		}
	}
	var best []Endpoint
	for turn := range most {
		for _, list := range byKind[:lastResort] {
			if turn < len(list) {
				best = append(best, list[turn])
			}
		}
	}
	if len(best) == 0 {
		best = byKind[lastResort]
	}
	return best[:min(len(best), most)]
}
