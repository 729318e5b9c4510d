// Package internet takes a node beyond its LAN.
//
// A player's node is a client of a Kademlia DHT: it stores nothing for others, and
// asks only when it has something to announce or to find. It asks its router to
// map its ports, has its addresses tested by AutoNAT, and holds a reservation on a
// relay or two, through which others reach it for long enough to punch a hole.
//
// The DHT is IPFS's public one, unless the node is given bootstrap nodes or relays.
// Then it is theirs, and the node joins no other.
package internet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p"
	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/wake"
)

// Config says which internet a node joins.
type Config struct {
	// App keeps the announcements of different games apart.
	App string
	// Bootstrap and Relays are multiaddrs that end in /p2p/ID. A relay is also a
	// bootstrap node. With no Relays, they are looked for among the DHT's nodes.
	Bootstrap, Relays []string
	// NoPublic keeps a node that has neither of those out of IPFS's DHT too.
	NoPublic bool
	// Dir, if set, is the folder in which the node remembers good servers.
	Dir string
	// Keep, if set, names the connections that stay when the internet is switched off.
	Keep func(network.Conn) bool
	// MayCall, if set, names the calls that the host may make while it is off.
	MayCall func(peer.ID, ma.Multiaddr) bool
}

// Net is a node's way to the internet, which can be switched on and off. While it
// is off, it sends nothing. It is safe for concurrent use.
type Net struct {
	app       string
	dir       string
	bootstrap []peer.AddrInfo
	relays    []peer.AddrInfo
	public    bool // the DHT is IPFS's
	keep      func(network.Conn) bool

	host    host.Host
	gate    *gate
	outside *outside
	online  atomic.Pointer[online] // nil while off

	switching sync.Mutex
	closed    bool

	cameOnMu sync.Mutex // not switching, which is held while the router is waited for
	cameOn   wake.Signal
}

// ParsePeers reads multiaddrs that name their node, and gathers those of each.
func ParsePeers(texts []string) ([]peer.AddrInfo, error) {
	var addrs []ma.Multiaddr
	for _, text := range texts {
		addr, err := ma.NewMultiaddr(strings.Trim(text, " \t\r\n\"'"))
		if at, id := peer.SplitAddr(addr); err != nil || id == "" || len(at) == 0 {
			return nil, fmt.Errorf("%.120q is not the whole address of a bootstrap node or relay: copy one that `nullmodem relay` prints, with its /p2p/ part", text)
		}
		addrs = append(addrs, addr)
	}
	return peer.AddrInfosFromP2pAddrs(addrs...)
}

// New checks a config. Make the host with Options, and then call Attach.
func New(config Config) (*Net, error) {
	n := &Net{app: config.App, dir: config.Dir, keep: config.Keep, outside: new(outside)}
	n.gate = newGate(n.On, config.MayCall)
	var err error
	if n.bootstrap, err = ParsePeers(slices.Concat(config.Bootstrap, config.Relays)); err != nil {
		return nil, err
	}
	if n.relays, err = ParsePeers(config.Relays); err != nil {
		return nil, err
	}
	n.public = len(n.bootstrap) == 0 && !config.NoPublic
	if n.public {
		n.bootstrap = dht.GetDefaultBootstrapPeerAddrInfos()
	}
	return n, nil
}

// Options are what the host needs. libp2p's own options for port mapping, AutoNAT
// and hole punching would hold for the host's whole life.
func (n *Net) Options() []libp2p.Option {
	return []libp2p.Option{libp2p.AddrsFactory(n.outside.addTo), libp2p.ConnectionGater(n.gate), libp2p.MultiaddrResolver(n.gate)}
}

// Attach gives the Net its host, and leaves it off.
func (n *Net) Attach(h host.Host) error {
	n.host, n.gate.book = h, h.Peerstore()
	return n.outside.attach(h)
}

// On reports whether the internet is switched on.
func (n *Net) On() bool { return n.online.Load() != nil }

// Status is how a node stands on the internet at one moment.
type Status struct {
	// Servers counts the nodes of the DHT that it knows to answer.
	Servers int
	// Relays counts those on which it holds a reservation, and LimitedRelays those of
	// them that cut a circuit too soon for a match.
	Relays, LimitedRelays int
	// SeenAt has the addresses at which relays see its QUIC port. Two ports on one IP
	// address mean a NAT that cannot be punched.
	SeenAt []ma.Multiaddr
	// Mapped are the addresses that the router forwards to it, by UPnP or NAT-PMP.
	Mapped []ma.Multiaddr
	// Reachable are those at which an AutoNAT server has called it.
	Reachable []ma.Multiaddr
}

// Status returns how things stand now, which is all zero while the internet is off.
func (n *Net) Status() (s Status) {
	n.locked(func(o *online) {
		s = Status{Servers: o.dht.RoutingTable().Size(), Mapped: n.outside.get(byRouter), Reachable: slices.Clone(o.reachable)}
		for _, p := range o.reservations {
			s.Relays++
			if p.limited {
				s.LimitedRelays++
			}
			s.SeenAt = ma.Unique(append(s.SeenAt, n.outside.seenBy(p.relay)...))
		}
	})
	return s
}

// Set switches the internet on, without waiting for it, or off. Then it waits for
// the router to give up the ports that it mapped.
func (n *Net) Set(on bool) error {
	n.switching.Lock()
	defer n.switching.Unlock()
	switch {
	case n.closed:
		return errors.New("the node has been closed")
	case on == n.On():
		return nil
	case !on:
		return n.online.Swap(nil).end(n.keep)
	}
	err := n.begin()
	n.cameOnMu.Lock()
	defer n.cameOnMu.Unlock()
	n.cameOn.Fire()
	return err
}

// Close switches the internet off for good. Call it just before closing the host.
func (n *Net) Close() (err error) {
	n.switching.Lock()
	defer n.switching.Unlock()
	n.closed = true
	o := n.online.Swap(nil)
	if o != nil {
		err = o.end(nil)
	}
	return errors.Join(err, n.outside.close())
}

// WhileOn calls do whenever the internet comes on, with a context that ends when it
// goes off, and returns when ctx ends. Switching off waits for do.
func (n *Net) WhileOn(ctx context.Context, do func(context.Context)) {
	n.whileOn(ctx, func(ctx context.Context, _ *online) { do(ctx) })
}

func (n *Net) whileOn(ctx context.Context, do func(context.Context, *online)) {
	for ctx.Err() == nil {
		cameOn := n.nextOn()
		n.during(ctx, do)
		select {
		case <-ctx.Done():
		case <-cameOn:
		}
	}
}

// nextOn returns a channel that is closed when the internet is next switched on.
func (n *Net) nextOn() <-chan struct{} {
	n.cameOnMu.Lock()
	defer n.cameOnMu.Unlock()
	return n.cameOn.Wait()
}

// locked calls do with the lock of what is online, and does nothing while the internet is off.
func (n *Net) locked(do func(*online)) {
	if o := n.online.Load(); o != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		do(o)
	}
}

// during does nothing while the internet is off.
func (n *Net) during(ctx context.Context, do func(context.Context, *online)) {
	o := n.online.Load()
	if o == nil || !o.enlist() {
		return
	}
	defer o.workers.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(o.ctx, cancel)()
	do(ctx, o)
}
