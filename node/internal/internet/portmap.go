package internet

import (
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	basichost "github.com/libp2p/go-libp2p/p2p/host/basic"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// searchAgainAfter is how long nothing may be mapped before the router is looked for afresh.
const searchAgainAfter = 45 * time.Second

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
		udp, tcp := listeners{o.host.Network(), ma.P_UDP}, listeners{o.host.Network(), ma.P_TCP}
		if addrs := slices.Concat(udp.ListenAddresses(), tcp.ListenAddresses()); len(addrs) > 0 {
			o.mapByNATPMP(addrs)
			o.mapByUPnP(udp, tcp)
		}
	}
}

// mapByUPnP returns when nothing has been mapped for a while, or the internet goes off.
func (o *online) mapByUPnP(protocols ...listeners) {
	waiting := slices.DeleteFunc(protocols, func(l listeners) bool { return len(l.ListenAddresses()) == 0 })
	var mapping []listeners
	var managers []basichost.NATManager
	mappedAt, searchedAt := time.Now(), time.Time{}
	for ok := o.ctx.Err() == nil; ok && time.Since(mappedAt) < searchAgainAfter; ok = retry.Sleep(o.ctx, tick) {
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
	for _, manager := range managers {
		_ = manager.Close() // never fails
	}
}
