package transport

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// libp2p limits each peer, and all together. Identities cost nothing, so a stranger
// could reach the second limit. An invited guest is a stranger too until it has shown
// its invite, so strangers cannot simply be refused. Instead each connection has its
// own few streams, and a new connection replaces a stranger's old one.
const (
	// streamsPerConn may be opened by a stranger, and twice as many by a known peer.
	streamsPerConn = 12
	// maxStrangerConns is well under maxConnsPerAddress.
	maxStrangerConns = 160
	// A relay gives a node 64 circuits. Past crowdedRelay, only the newest fewCircuits
	// may be strangers'.
	crowdedRelay, fewCircuits = 56, 8
	// connsPerKnownPeer of a known peer's connections are never closed to make space.
	connsPerKnownPeer = 2
	// fewConns from one address are no sign of a flood.
	fewConns = 4
	// maxHandshakes bounds the calls from one address that have yet to name their peer.
	maxHandshakes = 64
	// Past manyHandshakes in all, an address with no known peer may have fewHandshakes. Past
	// maxStrangerHandshakes it may have none, which leaves part of maxConns to known peers.
	manyHandshakes, fewHandshakes = 128, 2
	maxStrangerHandshakes         = 192
)

var errShareSpent = fmt.Errorf("the caller has had its share: %w", network.ErrResourceLimitExceeded)

// shares is a resource manager that also applies the limits on streams and handshakes.
type shares struct {
	network.ResourceManager
	known func(peer.ID) bool
	// circuits returns how many more streams a relay may open, since each of its calls is one.
	circuits func(relay peer.ID) int
	// knownAt reports whether a known peer may call from a source.
	knownAt func(source string) bool

	mu         sync.Mutex
	handshakes map[string]int // by source
	total      int            // of handshakes
}

func (s *shares) OpenStream(p peer.ID, dir network.Direction) (network.StreamManagementScope, error) {
	scope, err := s.ResourceManager.OpenStream(p, dir)
	if err != nil || dir != network.DirInbound {
		return scope, err
	}
	used := scope.PeerScope().Stat()
	share := streamsPerConn * max(used.NumConnsInbound+used.NumConnsOutbound, 1)
	if over := used.NumStreamsInbound - share; over <= 0 || over <= share && s.known(p) || over <= s.circuits(p) {
		return scope, nil
	}
	scope.Done()
	return nil, errShareSpent
}

func (s *shares) OpenConnection(dir network.Direction, usesFD bool, from ma.Multiaddr) (network.ConnManagementScope, error) {
	scope, err := s.ResourceManager.OpenConnection(dir, usesFD, from)
	if err != nil || dir != network.DirInbound {
		return scope, err
	}
	source := sourceOf(from)
	h := handshake{scope, sync.OnceFunc(func() { s.countHandshakes(source, -1) })}
	pending, total := s.countHandshakes(source, 1)
	crowded := total > maxStrangerHandshakes || total > manyHandshakes && pending > fewHandshakes
	if pending > maxHandshakes || crowded && !s.knownAt(source) {
		h.Done()
		return nil, errShareSpent
	}
	return h, nil
}

func (s *shares) countHandshakes(source string, change int) (fromSource, total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.handshakes[source] + change
	s.handshakes[source] = n
	if n == 0 {
		delete(s.handshakes, source)
	}
	s.total += change
	return n, s.total
}

// knownSources returns a test for the sources at which known peers are connected, or have
// an address. A flood calls it for every call, so it looks them up once a second at most.
func (t *Transport) knownSources(known func(peer.ID) bool) func(source string) bool {
	var sources atomic.Pointer[map[string]bool]
	refresh := rate.Sometimes{Interval: time.Second}
	return func(source string) bool {
		<-t.made
		refresh.Do(func() {
			found := map[string]bool{}
			for _, p := range t.host.Peerstore().PeersWithAddrs() {
				if !known(p) {
					continue
				}
				for _, addr := range t.host.Peerstore().Addrs(p) {
					found[sourceOf(addr)] = true
				}
				for _, conn := range t.host.Network().ConnsToPeer(p) {
					found[sourceOf(conn.RemoteMultiaddr())] = true
				}
			}
			sources.Store(&found)
		})
		return (*sources.Load())[source]
	}
}

// A handshake is a connection's scope, which counts until the peer is known or the call fails.
type handshake struct {
	network.ConnManagementScope
	end func()
}

func (h handshake) SetPeer(p peer.ID) error {
	h.end()
	return h.ConnManagementScope.SetPeer(p)
}

func (h handshake) Done() {
	h.end()
	h.ConnManagementScope.Done()
}

// sourceOf names the address that a call comes from. An IPv6 household has a /56, and
// those that come through a relay count as the relay.
func sourceOf(addr ma.Multiaddr) string {
	if len(addr) == 0 {
		return ""
	}
	if addr[0].Code() == ma.P_IP6 {
		return string(addr[0].RawValue()[:56/8])
	}
	return string(addr[0].RawValue())
}

// circuitsAllowed is all that there can be for a relay in this node's addresses. Any
// other relay may keep those that it has.
func (t *Transport) circuitsAllowed(relay peer.ID) int {
	select {
	case <-t.made:
	default:
		return 0
	}
	if slices.ContainsFunc(t.host.Addrs(), func(addr ma.Multiaddr) bool { return p2p.RelayOf(addr) == relay }) {
		return maxStreamsPerPeer
	}
	return countCircuits(t.host.Network().Conns())[relay]
}

// countCircuits counts connections by their relay.
func countCircuits(conns []network.Conn) map[peer.ID]int {
	circuits := map[peer.ID]int{}
	for _, conn := range conns {
		circuits[p2p.RelayOf(conn.RemoteMultiaddr())]++
	}
	return circuits
}

// trimStrangers closes strangers' connections whenever they have too many.
func (t *Transport) trimStrangers(known func(peer.ID) bool) {
	for {
		select {
		case <-t.ctx.Done():
			return
		case <-t.arrivals:
		}
		conns := t.swarm.Conns()
		if len(conns) <= crowdedRelay {
			continue
		}
		circuits := countCircuits(conns)
		for _, conn := range t.surplus(t.strangersAmong(conns, known), circuits) {
			_ = conn.Close() // it is gone, whatever the error
		}
	}
}

// strangersAmong returns the connections that may be closed, the newest first.
func (t *Transport) strangersAmong(conns []network.Conn, known func(peer.ID) bool) []network.Conn {
	slices.SortFunc(conns, func(a, b network.Conn) int { return b.Stat().Opened.Compare(a.Stat().Opened) })
	relays := map[peer.ID]bool{} // that this node or a known peer needs
	for _, addr := range t.host.Addrs() {
		relays[p2p.RelayOf(addr)] = true
	}
	for _, conn := range conns {
		if relay := p2p.RelayOf(conn.RemoteMultiaddr()); relay != "" && known(conn.RemotePeer()) {
			relays[relay] = true
		}
	}
	seen := map[peer.ID]int{}
	return slices.DeleteFunc(conns, func(conn network.Conn) bool {
		p := conn.RemotePeer()
		seen[p]++
		return seen[p] <= connsPerKnownPeer && (relays[p] || known(p))
	})
}

// surplus returns the strangers' connections that are past the limits. conns has the newest
// first, and circuits counts everybody's. The first to go are the oldest of the addresses
// that have most, and then those not in use.
func (t *Transport) surplus(conns []network.Conn, circuits map[peer.ID]int) (surplus []network.Conn) {
	type ranked struct {
		network.Conn
		newer  int // from the same address, beyond fewConns
		unused int
	}
	var kept []ranked
	sources, strangers, seen := map[string]int{}, countCircuits(conns), map[peer.ID]int{}
	for _, conn := range conns {
		relay, source := p2p.RelayOf(conn.RemoteMultiaddr()), sourceOf(conn.RemoteMultiaddr())
		seen[relay]++
		if known := circuits[relay] - strangers[relay]; relay != "" && seen[relay] > max(crowdedRelay-known, fewCircuits) {
			surplus = append(surplus, conn)
			continue
		}
		sources[source]++
		r := ranked{Conn: conn, newer: max(sources[source]-fewConns, 0)}
		if !t.host.ConnManager().IsProtected(conn.RemotePeer(), "") {
			r.unused = 1
		}
		kept = append(kept, r)
	}
	slices.SortStableFunc(kept, func(a, b ranked) int { return cmp.Or(a.newer-b.newer, a.unused-b.unused) })
	for _, r := range kept[min(len(kept), maxStrangerConns):] {
		surplus = append(surplus, r.Conn)
	}
	return surplus
}
