package internet

import (
	"net"
	"strconv"
	"time"

	natpmp "github.com/jackpal/go-nat-pmp"
	"github.com/libp2p/go-libp2p/core/network"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	"github.com/libp2p/go-netroute"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

const (
	// unmapTimeout is how long a router gets to answer NAT-PMP, which it may not speak.
	unmapTimeout = 250 * time.Millisecond
	// searchAgainAfter is how long nothing may be mapped before the router is looked for afresh.
	searchAgainAfter = 45 * time.Second
)

// listeners shows a NAT manager those of one protocol.
//
// Workaround: a manager files its mappings by port number alone, so one that had both
// UDP and TCP would give up only the first.
type listeners struct {
	network.Network
	protocol int
}

func (l listeners) ListenAddresses() []ma.Multiaddr {
	return ma.FilterAddrs(l.Network.ListenAddresses(), func(addr ma.Multiaddr) bool {
		return len(addr) > 1 && addr[0].Code() == ma.P_IP4 && addr[1].Code() == l.protocol && !manet.IsIPLoopback(addr)
	})
}

// mapPorts has the router forward the node's ports for as long as the internet is on.
//
// Workaround: a NAT manager searches only once, and the network may come up later, or be another.
func (o *online) mapPorts() {
	for range retry.Every(o.ctx, tick) {
		o.mapByOneRouter()
	}
}

func (o *online) mapByOneRouter() {
	var waiting, mapping []listeners
	for _, protocol := range []int{ma.P_UDP, ma.P_TCP} {
		if l := (listeners{o.host.Network(), protocol}); len(l.ListenAddresses()) > 0 {
			waiting = append(waiting, l)
		}
	}
	var managers []basichost.NATManager
	mappedAt, searchedAt := time.Now(), time.Time{}
	for ok := len(waiting) > 0; ok && time.Since(mappedAt) < searchAgainAfter; ok = retry.Sleep(o.ctx, tick) {
		// Some routers cannot answer two searches at once.
		if len(waiting) > 0 && (len(managers) == 0 || managers[0].HasDiscoveredNAT()) {
			managers, mapping, waiting = append(managers, basichost.NewNATManager(waiting[0])), append(mapping, waiting[0]), waiting[1:]
			searchedAt = time.Now()
		}
		// A router that has answered one search may miss the next.
		if last := len(managers) - 1; last > 0 && !managers[last].HasDiscoveredNAT() && time.Since(searchedAt) > searchAgainAfter {
			_ = managers[last].Close() // never fails
			managers[last], searchedAt = basichost.NewNATManager(mapping[last]), time.Now()
		}
		var mapped []ma.Multiaddr
		for i, manager := range managers {
			for _, addr := range mapping[i].ListenAddresses() {
				if outer := manager.GetMapping(addr); outer != nil && !manet.IsIPUnspecified(outer) {
					mapped = append(mapped, outer)
				}
			}
		}
		o.outside.set(byRouter, ma.Unique(mapped))
		if len(mapped) > 0 {
			mappedAt = time.Now()
		}
	}
	o.outside.set(byRouter, nil)
	for i, manager := range managers {
		_ = manager.Close() // never fails
		if manager.HasDiscoveredNAT() {
			unmapNATPMP(mapping[i].ListenAddresses())
		}
	}
}

// unmapNATPMP deletes mappings, by asking for a lifetime of zero (RFC 6886, 3.4).
//
// Workaround: a closed NAT manager leaves them until their leases end.
func unmapNATPMP(addrs []ma.Multiaddr) {
	routes, err := netroute.New()
	if err != nil {
		return
	}
	_, router, _, err := routes.Route(net.IPv4zero)
	if err != nil || router == nil {
		return
	}
	for _, addr := range addrs {
		port, _ := strconv.Atoi(addr[1].Value()) // a multiaddr's port is a number
		// Failing that, the lease ends within a minute.
		_, _ = natpmp.NewClientWithTimeout(router, unmapTimeout).AddPortMapping(addr[1].Protocol().Name, port, 0, 0)
	}
}
