package internet

import (
	"errors"
	"net"
	"slices"
	"strconv"
	"time"

	natpmp "github.com/jackpal/go-nat-pmp"
	"github.com/libp2p/go-netroute"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

const (
	// pmpTimeout is how long a router gets to answer NAT-PMP, which it may not speak. It is asked twice meanwhile.
	pmpTimeout = 750 * time.Millisecond
	// A lease is short, since a node that is killed cannot give it up.
	pmpLease      = time.Minute
	pmpRenewEvery = pmpLease / 4
)

// faraway stands for any address on the internet. Nothing is sent to it.
var faraway = net.IPv4(192, 0, 2, 1)

// mapByNATPMP has the router forward addrs until it no longer answers or the internet goes off.
//
// Workaround: on Linux libp2p's NAT manager never finds the router for NAT-PMP, since it asks
// for the route to 0.0.0.0. Elsewhere it leaves its mappings behind when it is closed.
func (o *online) mapByNATPMP(addrs []ma.Multiaddr) {
	router, self := defaultRoute()
	addrs = ma.FilterAddrs(addrs, func(addr ma.Multiaddr) bool { return manet.IsIPUnspecified(addr) || addr[0].Value() == self.String() })
	if router == nil || !self.IsPrivate() || len(addrs) == 0 {
		return
	}
	client := natpmp.NewClientWithTimeout(router, pmpTimeout)
	var renewedAt time.Time
	for range retry.Every(o.ctx, pmpRenewEvery) {
		if mapped, err := leasePorts(client, addrs); err == nil {
			o.outside.set(byRouter, mapped)
			renewedAt = time.Now()
		}
		if time.Since(renewedAt) > pmpLease/2 { // one renewal may be lost
			break
		}
	}
	o.outside.set(byRouter, nil)
	if !renewedAt.IsZero() {
		for _, addr := range addrs {
			// A lease of zero deletes a mapping (RFC 6886, 3.4). Failing that, it ends by itself.
			_, _ = client.AddPortMapping(addr[1].Protocol().Name, portOf(addr), 0, 0)
		}
	}
}

// defaultRoute returns the router and this machine's address toward it, or nils.
func defaultRoute() (router, self net.IP) {
	if routes, err := netroute.New(); err == nil {
		_, router, self, _ = routes.Route(faraway)
	}
	return router, self
}

// leasePorts returns the outside forms of addrs. Asking again renews a mapping and keeps its port (RFC 6886, 3.3).
func leasePorts(client *natpmp.Client, addrs []ma.Multiaddr) (mapped []ma.Multiaddr, _ error) {
	outside, err := client.GetExternalAddress()
	if err != nil {
		return nil, err
	}
	ip := net.IP(outside.ExternalIPAddress[:])
	if ip.IsUnspecified() {
		return nil, errors.New("the router has no outside address")
	}
	for _, addr := range addrs {
		protocol := addr[1].Protocol().Name
		lease, err := client.AddPortMappingWithDuration(protocol, portOf(addr), portOf(addr), pmpLease)
		if err != nil {
			return nil, err
		}
		at := ma.StringCast("/ip4/" + ip.String() + "/" + protocol + "/" + strconv.Itoa(int(lease.MappedExternalPort)))
		mapped = append(mapped, slices.Concat(at, addr[2:]))
	}
	return mapped, nil
}

func portOf(addr ma.Multiaddr) int {
	port, _ := strconv.Atoi(addr[1].Value()) // a multiaddr's port is a number
	return port
}
