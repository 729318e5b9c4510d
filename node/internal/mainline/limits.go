package mainline

import (
	"context"
	"net/netip"

	manet "github.com/multiformats/go-multiaddr/net"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

const (
	// Packets a second to the whole DHT, after a burst that is enough for a few lookups.
	packetRate, packetBurst = 20, 400
	// And to one node. libtorrent bans an address that sends 50 in 10 s.
	nodeRate, nodeBurst = 2, 24

	// maxAddresses bounds each table that is keyed by an address from the DHT.
	maxAddresses = 1024
)

// A priority says whether a player is waiting for a query.
type priority bool

const (
	foreground priority = true
	// background work leaves half of each burst for the foreground.
	background priority = false
)

type limits struct {
	all  *rate.Limiter
	node func(netip.AddrPort) *rate.Limiter // by source
}

func newLimits() limits {
	return limits{
		all:  rate.NewLimiter(packetRate, packetBurst),
		node: p2p.Allowances[netip.AddrPort](maxAddresses, func() *rate.Limiter { return rate.NewLimiter(nodeRate, nodeBurst) }),
	}
}

// wait returns once a packet may be sent, or with the error of ctx.
func (l limits) wait(ctx context.Context, to netip.AddrPort, p priority) error {
	for _, limiter := range []*rate.Limiter{l.node(sourceOf(to)), l.all} {
		if p == background {
			waitUntil(ctx, func() bool { return spare(limiter, p) })
		}
		if err := limiter.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// spare reports whether a limiter has a token for work of some priority.
func spare(limiter *rate.Limiter, p priority) bool {
	if p == background {
		return limiter.Tokens() >= float64(limiter.Burst()/2+1)
	}
	return limiter.Tokens() >= 1
}

func isPublic(ip netip.Addr) bool {
	addr, err := manet.FromIP(ip.AsSlice())
	return err == nil && manet.IsPublicAddr(addr)
}

// sourceOf returns what limits count an address as. On the internet, ports cost
// nothing. In a private DHT, one machine may run every node.
func sourceOf(addr netip.AddrPort) netip.AddrPort {
	if isPublic(addr.Addr()) {
		return netip.AddrPortFrom(addr.Addr(), 0)
	}
	return addr
}

// networkOf is like sourceOf, for the whole /24.
func networkOf(addr netip.AddrPort) netip.AddrPort {
	if isPublic(addr.Addr()) {
		return netip.AddrPortFrom(netip.PrefixFrom(addr.Addr(), 24).Masked().Addr(), 0)
	}
	return addr
}

// MaySend reports whether an IP address that the DHT named may be sent to. It must be
// public, or private in the same way as a router that the user named.
func (c *Client) MaySend(ip netip.Addr) bool {
	var router netip.Addr
	c.locked(func() { router = c.localRouter })
	return isPublic(ip) || ip.IsLoopback() && router.IsLoopback() ||
		ip.IsPrivate() && router.IsPrivate() || p2p.SharedRange.Contains(ip) && p2p.SharedRange.Contains(router)
}

func (c *Client) usable(addr netip.AddrPort) bool {
	return addr.Addr().Is4() && addr.Port() != 0 && c.MaySend(addr.Addr())
}
