package mesh

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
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

// A dialer seeks a better path to one peer than it has. It dials transports
// itself, because the swarm never dials a peer that it has a connection to, even
// a silent one, and makes a new dial wait for one that is already backing off.
type dialer struct {
	ctx  context.Context
	mesh *Mesh
	peer peer.ID

	path      Path
	since     time.Time // when path was last another
	lastRound time.Time
	pending   []attempt
	viaSwarm  atomic.Bool // a dial by the swarm is under way
	bypassing sync.Map    // the IDs of the relays that bypass is dialling
	relays    sync.Map    // the IDs of those that are being tried, or are limited
}

type attempt struct {
	path   Path
	ctx    context.Context
	cancel context.CancelFunc
}

func newDialer(ctx context.Context, m *Mesh, p peer.ID) *dialer {
	return &dialer{ctx: ctx, mesh: m, peer: p, since: time.Now()}
}

// improve is told the current path, at each tick and change, and dials when that is due.
func (d *dialer) improve(path Path, lastQUIC ma.Multiaddr) {
	if path != d.path {
		d.path, d.since = path, time.Now()
	}
	d.pending = slices.DeleteFunc(d.pending, func(a attempt) bool {
		if a.path <= path {
			a.cancel()
		}
		return a.ctx.Err() != nil
	})
	if path == QUIC || time.Since(d.lastRound) < d.interval()-tick/2 {
		return
	}
	addrs := d.mesh.host.Peerstore().Addrs(d.peer)
	if lastQUIC != nil {
		addrs = distinct(slices.Insert(addrs, 0, lastQUIC))
	}
	if len(addrs) > 0 {
		d.lastRound = time.Now()
		d.round(addrs)
	}
}

func (d *dialer) interval() time.Duration {
	switch {
	case d.path != None:
		return min(max(d.lastRound.Sub(d.since), redialEvery), maxUpgradeEvery)
	case time.Since(d.since) > slowRedialAfter:
		return slowRedialEvery
	}
	return redialEvery
}

// round dials the addresses that would be an improvement. The peerstore lists
// them in random order, so those past the limit get their turn in later rounds.
func (d *dialer) round(addrs []ma.Multiaddr) {
	slices.SortStableFunc(addrs, func(a, b ma.Multiaddr) int { return cmp.Compare(addrPath(b), addrPath(a)) })
	var dialled [QUIC + 1]int
	for _, addr := range addrs {
		path := addrPath(addr)
		if path == Relayed || !manet.IsThinWaist(addr) {
			switch {
			case d.path == None && path == Relayed && len(d.mesh.swarm.ConnsToPeer(d.peer)) > 0:
				d.bypass(addr)
			case d.path == None:
				d.dialViaSwarm()
			case d.path == LimitedRelay && path == Relayed:
				d.tryRelay(addr)
			}
			continue
		}
		if path <= d.path || dialled[path] == maxDialAddrs || !d.mesh.swarm.CanDial(d.peer, addr) {
			continue
		}
		delay := time.Duration(dialled[path]) * addrHeadStart
		if path != QUIC && dialled[QUIC] > 0 {
			delay += quicHeadStart
		}
		dialled[path]++
		ctx, cancel := context.WithTimeout(d.ctx, delay+dialTimeout)
		d.pending = append(d.pending, attempt{path, ctx, cancel})
		d.mesh.workers.Go(func() {
			defer cancel()
			if Sleep(ctx, delay) {
				d.dial(ctx, addr)
			}
		})
	}
}

// dial has nobody to report a failure to: the next round follows anyway.
func (d *dialer) dial(ctx context.Context, addr ma.Multiaddr) {
	transport := d.mesh.swarm.TransportForDialing(addr)
	if transport == nil {
		return
	}
	// The handshake fails unless the other end holds the peer's key.
	if conn, err := transport.Dial(ctx, addr, d.peer); err == nil {
		d.mesh.inlet.add(conn)
	}
}

// bypass dials through a relay beside a silent connection, which the swarm would not
// do until that is closed. When both ends have moved, there is no other way. The
// direct dials get a head start, since after a mere outage they succeed.
func (d *dialer) bypass(addr ma.Multiaddr) {
	id, _ := addr.ValueForProtocol(ma.P_P2P) // without one, the dial fails
	if !d.mesh.swarm.CanDial(d.peer, addr) {
		return
	}
	if _, busy := d.bypassing.LoadOrStore(id, true); busy {
		return
	}
	ctx, cancel := context.WithTimeout(d.ctx, dialTimeout)
	d.pending = append(d.pending, attempt{LimitedRelay, ctx, cancel})
	d.mesh.workers.Go(func() {
		defer d.bypassing.Delete(id)
		defer cancel()
		if Sleep(ctx, 2*quicHeadStart) && d.mesh.Path(d.peer) == None {
			d.dial(ctx, addr)
		}
	})
}

// tryRelay looks for a relay that would carry a match. Only a circuit tells whether
// it is limited, and the swarm opens none beside the one that it has.
func (d *dialer) tryRelay(addr ma.Multiaddr) {
	id, _ := addr.ValueForProtocol(ma.P_P2P) // without one, the dial fails
	transport := d.mesh.swarm.TransportForDialing(addr)
	inUse := slices.ContainsFunc(d.mesh.swarm.ConnsToPeer(d.peer), func(c network.Conn) bool {
		through, _ := c.RemoteMultiaddr().ValueForProtocol(ma.P_P2P)
		return through == id
	})
	if _, tried := d.relays.LoadOrStore(id, true); tried || inUse || !d.mesh.swarm.CanDial(d.peer, addr) {
		return
	}
	d.mesh.workers.Go(func() {
		ctx, cancel := context.WithTimeout(d.ctx, dialTimeout)
		defer cancel()
		conn, err := transport.Dial(ctx, addr, d.peer)
		if err != nil {
			d.relays.Delete(id)
		} else if stat, ok := conn.(network.ConnStat); ok && stat.Stat().Limited {
			_ = conn.Close()
		} else {
			d.mesh.inlet.add(conn)
		}
	})
}

// dialViaSwarm serves host names, which the swarm resolves, and relays, whose
// connections must be known as outbound for a hole to be punched.
func (d *dialer) dialViaSwarm() {
	if d.viaSwarm.Swap(true) {
		return
	}
	d.mesh.workers.Go(func() {
		defer d.viaSwarm.Store(false)
		ctx, cancel := context.WithTimeout(d.ctx, dialTimeout)
		defer cancel()
		d.mesh.swarm.Backoff().Clear(d.peer)
		_, _ = d.mesh.swarm.DialPeer(ctx, d.peer)
	})
}
