package p2p

import (
	"net"
	"net/netip"

	"github.com/libp2p/go-netroute"
)

// Outward returns this machine's IPv4 address on its default route, if it has one. It reads
// the routing table, and sends nothing.
func Outward() netip.Addr {
	router, err := netroute.New()
	if err != nil {
		return netip.Addr{}
	}
	_, _, source, _ := router.Route(net.IPv4(192, 0, 2, 1)) // any address that is on no LAN; no route gives no source
	ip, _ := netip.AddrFromSlice(source)
	return ip.Unmap()
}
