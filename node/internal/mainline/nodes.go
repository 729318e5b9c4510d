package mainline

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anacrolix/dht/v2/krpc"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

const (
	// maxNodes are kept to start lookups from. A client that answers nobody needs no buckets.
	maxNodes = 256
	// With fewer than enoughNodes, the routers are asked again, at intervals of up to rejoinEvery.
	// With none, the network may be about to come back, and the intervals are shorter.
	enoughNodes                   = 4
	rejoinEvery, rejoinAloneEvery = 5 * time.Minute, 30 * time.Second
	// maxReferrals are taken from one answer, and maxRouterIPs from one router's name.
	maxReferrals, maxRouterIPs = 8, 4
	// silentFor is how long an address that has never answered is left alone.
	silentFor = time.Minute
)

// publicRouters are the entry points of several operators, from anacrolix/dht's list.
var publicRouters = []string{
	"router.utorrent.com:6881", "router.bittorrent.com:6881", "dht.transmissionbt.com:6881",
	"dht.libtorrent.org:25401", "dht.anacrolix.link:42069", "router.bittorrent.cloud:42069",
}

// A knownNode has answered, or was named by a router.
type knownNode struct {
	id       krpc.ID
	answered bool
}

// CheckRouters refuses any that is not a HOST:PORT.
func CheckRouters(routers []string) error {
	for _, router := range routers {
		if _, _, err := splitRouter(router); err != nil {
			return err
		}
	}
	return nil
}

func splitRouter(router string) (host string, port uint16, err error) {
	host, portText, err := net.SplitHostPort(strings.Trim(router, " \t\r\n\"'"))
	number, badPort := strconv.ParseUint(portText, 10, 16)
	if err != nil || badPort != nil || number == 0 || host == "" || strings.ContainsAny(host, ":/ ") {
		return "", 0, fmt.Errorf("%.120q is not the address of a Mainline DHT node: give a host name or IPv4 address and a port, such as 192.0.2.1:6881", router)
	}
	return host, uint16(number), nil
}

// goodNodes returns those that have answered, the most recent last.
func (c *Client) goodNodes() []netip.AddrPort {
	return slices.DeleteFunc(c.nodes.Keys(), func(addr netip.AddrPort) bool {
		node, _ := c.nodes.Peek(addr)
		return !node.answered
	})
}

// ask sends one query within the limits, and notes what the outcome says of the node.
func (s *session) ask(ctx context.Context, p priority, to netip.AddrPort, method string, args krpc.MsgArgs) (krpc.Msg, error) {
	answer, err := s.send(ctx, p, to, method, args, s.socket.timeout())
	switch {
	case err == nil:
		s.nodes.Add(to, knownNode{id: answer.R.ID, answered: true})
	case errors.Is(err, errNoAnswer):
		if node, _ := s.nodes.Peek(to); !node.answered {
			s.silent.Add(to, time.Now())
		}
		s.nodes.Remove(to)
	}
	return answer, err
}

func (s *session) send(ctx context.Context, p priority, to netip.AddrPort, method string, args krpc.MsgArgs, timeout time.Duration) (krpc.Msg, error) {
	if err := s.limits.wait(ctx, to, p); err != nil {
		return krpc.Msg{}, err
	}
	args.ID = s.id
	answer, err := s.socket.exchange(ctx, to, method, args, timeout)
	if seen := addrOf(answer.IP); s.usable(seen) {
		s.locked(func() { s.reports = s.reports.with(report{by: networkOf(to), seen: seen, at: time.Now()}) })
	}
	return answer, err
}

// stayJoined enters the DHT, enters it again whenever too few nodes are known, and
// remembers the good ones.
func (s *session) stayJoined() {
	var pauses retry.Backoff
	saves := retry.Backoff{First: 5 * time.Second}
	defer s.remember()
	s.recall()
	for range retry.Every(s.ctx, 2*tick) {
		good := len(s.goodNodes())
		if good > 0 && saves.Ready() {
			saves.Next(rememberEvery)
			s.remember()
		}
		switch {
		case good >= enoughNodes:
			pauses.Reset()
		case pauses.Ready() || good == 0 && pauses.Pause > rejoinAloneEvery:
			s.join()
			longest := rejoinEvery
			if len(s.goodNodes()) == 0 {
				longest = rejoinAloneEvery
			}
			pauses.Next(longest)
		}
	}
}

// join asks the routers and the remembered nodes all at once, so that dead ones cost no time.
func (s *session) join() {
	s.silent.Purge() // it may be this node that was cut off
	ctx, cancel := context.WithTimeout(s.ctx, lookupTimeout)
	defer cancel()
	var asking sync.WaitGroup
	var walking atomic.Bool
	target := krpc.RandomNodeID()
	enter := func(at netip.AddrPort, stores bool) {
		answer, err := s.send(ctx, foreground, at, "find_node", krpc.MsgArgs{Target: target}, maxTimeout)
		if err != nil {
			return
		}
		if stores {
			s.nodes.Add(at, knownNode{id: answer.R.ID, answered: true})
		}
		for _, node := range s.referrals(answer) {
			s.nodes.ContainsOrAdd(addrOf(node.Addr), knownNode{id: node.ID})
		}
		already := walking.Swap(true)
		if !already {
			found := s.lookUp(ctx, foreground, target, nil)
			s.locked(func() { s.joined = s.joined || len(found) > 0 })
		}
	}
	routers, named := s.config.Routers, len(s.config.Routers) > 0
	if !named {
		routers = publicRouters
	}
	for _, router := range routers {
		asking.Go(func() {
			for _, at := range s.resolve(ctx, router, named) {
				asking.Go(func() { enter(at, named) }) // a public router only refers
			}
		})
	}
	for _, at := range s.someRemembered() {
		asking.Go(func() { enter(at, true) })
	}
	asking.Wait()
}

// resolve returns nothing for a name that cannot be found. Only a router that the
// user named may be at a private address.
func (c *Client) resolve(ctx context.Context, router string, named bool) (addrs []netip.AddrPort) {
	ctx, cancel := context.WithTimeout(ctx, 2*maxTimeout)
	defer cancel()
	host, port, _ := splitRouter(router) // New has checked it
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	for _, ip := range ips[:min(len(ips), maxRouterIPs)] {
		at := netip.AddrPortFrom(ip.Unmap(), port)
		if named && !isPublic(at.Addr()) {
			c.locked(func() { c.localRouter = at.Addr() })
		}
		if c.usable(at) {
			addrs = append(addrs, at)
		}
	}
	return addrs
}

// referrals returns the nodes that an answer names and that are worth asking.
func (c *Client) referrals(answer krpc.Msg) []krpc.NodeInfo {
	nodes := answer.R.Nodes[:min(len(answer.R.Nodes), maxReferrals)]
	return slices.DeleteFunc(nodes, func(node krpc.NodeInfo) bool {
		asked, silent := c.silent.Peek(addrOf(node.Addr))
		return !c.usable(addrOf(node.Addr)) || silent && time.Since(asked) < silentFor
	})
}
