package transport

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
)

const (
	redialEvery     = time.Second
	slowRedialAfter = time.Minute
	slowRedialEvery = 5 * time.Second
	// A better path is sought at doubling intervals, up to this one.
	maxUpgradeEvery = time.Minute

	// Dials overlap: a slow handshake gets this long, while fresh ones keep the
	// retransmissions from backing off.
	dialTimeout = 4 * time.Second
	// QUIC has a head start, and each address one on the next, so that a round
	// of dials usually makes one connection.
	quicHeadStart = 200 * time.Millisecond
	addrHeadStart = 25 * time.Millisecond
	maxDialAddrs  = 6 // of each path, in one round
)

// A dialer seeks a better path to one peer than it has.
//
// Workaround: the swarm never dials a peer that it has a connection to, even a silent
// one, and makes a new dial wait for one that is already backing off. So a dialer
// calls libp2p's transports itself, and gives the swarm the result through an [inlet].
type dialer struct {
	ctx       context.Context
	transport *Transport
	peer      peer.ID

	path    p2p.Path
	since   time.Time      // when path was last another
	moved   bool           // that was after the last round
	addrs   []ma.Multiaddr // for the next round
	pending []attempt
	limited sync.Map // the IDs of relays that have proved to be
}

// An attempt is a dial under way. It ends early once the peer has as good a path.
type attempt struct {
	path   p2p.Path
	only   string // if set, no other attempt of this name begins meanwhile
	ctx    context.Context
	cancel context.CancelFunc
}

// redial seeks better paths to the peer until ctx ends.
func (r *remote) redial(ctx context.Context) {
	d := &dialer{ctx: ctx, transport: r.transport, peer: r.peer, since: time.Now()}
	needed := func() (bool, time.Duration) {
		r.transport.mu.Lock()
		path, lastQUIC := r.soundPath(), r.lastQUIC
		r.transport.mu.Unlock()
		askAgain := tick // for addresses that the peerstore has gained
		if path == p2p.QUIC {
			askAgain = math.MaxInt64 // there is no better path, and losing this one wakes the redialer
		}
		return d.review(path, lastQUIC), askAgain
	}
	retry.Redialer{Gap: redialEvery, First: redialEvery / 2, Wake: r.changed, Needed: needed}.Run(ctx, func() (bool, time.Duration) {
		moved := d.moved
		d.moved = false
		d.round(d.addrs)
		return moved, d.longestPause()
	})
}

// review ends the attempts that the current path makes needless, and reports whether
// a round could find a better one.
func (d *dialer) review(path p2p.Path, lastQUIC ma.Multiaddr) bool {
	if path != d.path {
		d.path, d.since, d.moved = path, time.Now(), true
	}
	d.pending = slices.DeleteFunc(d.pending, func(a attempt) bool {
		if a.path <= path {
			a.cancel()
		}
		return a.ctx.Err() != nil
	})
	if path == p2p.QUIC {
		return false
	}
	d.addrs = p2p.Merge(math.MaxInt, []ma.Multiaddr{lastQUIC}, d.transport.host.Peerstore().Addrs(d.peer))
	return len(d.addrs) > 0
}

func (d *dialer) longestPause() time.Duration {
	switch {
	case d.path != p2p.None:
		return maxUpgradeEvery
	case time.Since(d.since) > slowRedialAfter:
		return slowRedialEvery
	}
	return redialEvery
}

// round dials the addresses that would be an improvement. The peerstore lists
// them in random order, so those past the limit get their turn in later rounds.
func (d *dialer) round(addrs []ma.Multiaddr) {
	slices.SortStableFunc(addrs, p2p.ByPath)
	conns := d.transport.swarm.ConnsToPeer(d.peer)
	var dialled [p2p.QUIC + 1]int
	for _, addr := range addrs {
		path, relay := p2p.PathOf(addr), p2p.RelayOf(addr)
		switch {
		case d.path == p2p.None && (path == p2p.Relayed && len(conns) == 0 || path != p2p.Relayed && !manet.IsThinWaist(addr)):
			// Only the swarm resolves host names. And a hole is punched only if it knows
			// a relayed connection as outbound.
			d.begin(p2p.QUIC, "swarm", 0, func(ctx context.Context) { _ = p2p.Dial(ctx, d.transport.host, peer.AddrInfo{ID: d.peer}) })
		case path <= d.path || !manet.IsThinWaist(addr) && path != p2p.Relayed || !d.transport.swarm.CanDial(d.peer, addr):
		case path == p2p.Relayed && d.path == p2p.None:
			// The connections are silent. When both ends have moved, a relay is the only
			// way. Direct dials get a head start, since after a mere outage they succeed.
			d.begin(p2p.LimitedRelay, string(relay), 2*quicHeadStart, func(ctx context.Context) {
				if d.transport.Path(d.peer) == p2p.None {
					d.dial(ctx, addr, true)
				}
			})
		case path == p2p.Relayed:
			// Another relay may carry a match. Only a circuit tells whether it is limited.
			_, limited := d.limited.Load(relay)
			if !limited && countCircuits(conns)[relay] == 0 {
				d.begin(p2p.Relayed, string(relay), 0, func(ctx context.Context) { d.dial(ctx, addr, false) })
			}
		case dialled[path] < maxDialAddrs:
			delay := time.Duration(dialled[path]) * addrHeadStart
			if path != p2p.QUIC && dialled[p2p.QUIC] > 0 {
				delay += quicHeadStart
			}
			dialled[path]++
			d.begin(path, "", delay, func(ctx context.Context) { d.dial(ctx, addr, false) })
		}
	}
}

// begin starts an attempt after a delay.
func (d *dialer) begin(path p2p.Path, only string, delay time.Duration, dial func(context.Context)) {
	if only != "" && slices.ContainsFunc(d.pending, func(a attempt) bool { return a.only == only }) {
		return
	}
	ctx, cancel := context.WithTimeout(d.ctx, delay+dialTimeout)
	d.pending = append(d.pending, attempt{path, only, ctx, cancel})
	d.transport.workers.Go(func() {
		defer cancel()
		if retry.Sleep(ctx, delay) {
			dial(ctx)
		}
	})
}

// dial has nobody to report a failure to: the next round follows anyway.
func (d *dialer) dial(ctx context.Context, addr ma.Multiaddr, keepLimited bool) {
	// The handshake fails unless the other end holds the peer's key.
	conn, err := p2p.DialBy(ctx, d.transport.transportFor(addr), addr, d.peer)
	if err != nil {
		return
	}
	if stat, ok := conn.(network.ConnStat); ok && stat.Stat().Limited && !keepLimited {
		d.limited.Store(p2p.RelayOf(addr), true)
		_ = conn.Close()
		return
	}
	d.transport.inlet.add(conn)
}
