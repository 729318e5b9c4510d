package transport

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
)

const (
	reviewPathsEvery = 100 * time.Millisecond
	// carryAfter is how long a member may lack a path before carriers are asked.
	carryAfter      = time.Second
	maxCarryEvery   = 8 * time.Second
	maxPunchEvery   = 30 * time.Second
	maxCarriersEach = 8 // in one attempt
)

// Traversal is what a node knows that helps it past routers.
type Traversal struct {
	// Outside returns the node's present outside IPv4 address, or zero.
	Outside func(context.Context) punch.End
	// Carriers returns the peers that may be asked to carry a connection.
	Carriers func() []peer.ID
	// Serves names the peers for whom this node carries connections.
	Serves func(peer.ID) bool
}

type traverser struct {
	*Transport
	Traversal
	ctx       context.Context
	strangers *rate.Limiter // of their requests to punch
	circuits  circuits

	starting sync.Mutex // keeps a handler from joining the group once that is waited for
	group    sync.WaitGroup
}

// A retrial is one kind of attempt at a better path to one peer.
type retrial struct {
	busy   atomic.Bool
	pauses retry.Backoff // the attempt has it while busy
}

// A struggle is a peer that has no direct path.
type struggle struct {
	since        time.Time
	known        bool
	punch, carry retrial
}

// Traverse works on the paths that routers block, until ctx ends. It punches a hole to each
// peer that is connected through a relay, asks carriers for a way to members that have no
// fit path, and is a carrier itself.
func (t *Transport) Traverse(ctx context.Context, config Traversal) {
	v := &traverser{Transport: t, Traversal: config, ctx: ctx, strangers: rate.NewLimiter(strangerPunchRate, strangerPunchBurst)}
	v.circuits.pace = rate.NewLimiter(carriedRate, carriedRate/8)
	t.host.SetStreamHandler(punchProtocol, v.handler(v.answerPunch))
	t.host.SetStreamHandler(proto.ProtoIDv2Hop, v.handler(v.carry))
	var struggles map[peer.ID]*struggle
	for range retry.Every(ctx, reviewPathsEvery) {
		struggles = v.review(struggles)
	}
	t.host.RemoveStreamHandler(punchProtocol)
	t.host.RemoveStreamHandler(proto.ProtoIDv2Hop)
	v.starting.Lock()
	defer v.starting.Unlock()
	v.group.Wait()
}

// handler resets the stream when traversal ends.
func (v *traverser) handler(handle func(network.Stream)) network.StreamHandler {
	return func(s network.Stream) {
		v.starting.Lock()
		defer v.starting.Unlock()
		if v.ctx.Err() != nil {
			_ = s.Reset()
			return
		}
		v.group.Go(func() {
			defer context.AfterFunc(v.ctx, func() { _ = s.Reset() })()
			defer s.Close()
			handle(s)
		})
	}
}

// indirect is a peer's best path that is not direct.
type indirect struct {
	peer   peer.ID
	path   p2p.Path
	conn   network.Conn // nil for no path
	wanted bool
}

func (t *Transport) indirectPeers() (all []indirect) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, r := range t.remotes {
		switch {
		case r.current == nil:
			all = append(all, indirect{peer: id, wanted: r.maintained})
		case r.path() <= p2p.Relayed:
			all = append(all, indirect{id, r.path(), r.current.conn, r.maintained})
		}
	}
	return all
}

// review starts the attempts that are due, and returns the peers that still have no direct path.
func (v *traverser) review(earlier map[peer.ID]*struggle) map[peer.ID]*struggle {
	struggles := map[peer.ID]*struggle{}
	for _, p := range v.indirectPeers() {
		s := earlier[p.peer]
		if s == nil {
			s = &struggle{since: time.Now()}
			s.punch.pauses.First = 2 * reviewPathsEvery
		}
		struggles[p.peer] = s
		if !s.known && !s.punch.busy.Load() && v.knows(p.peer) { // which allows a punch that tries many ports
			s.known = true
			s.punch.pauses.Reset()
		}
		if p.conn != nil && v.host.ID() < p.peer {
			v.retry(&s.punch, maxPunchEvery, func() { v.askToPunch(p.conn) })
		}
		if p.path < p2p.Relayed && p.wanted && time.Since(s.since) >= carryAfter && v.trusts(p.peer) {
			v.retry(&s.carry, maxCarryEvery, func() { v.askCarriers(p.peer) })
		}
	}
	return struggles
}

func (v *traverser) retry(r *retrial, longest time.Duration, attempt func()) {
	if r.busy.Load() || !r.pauses.Ready() {
		return
	}
	r.busy.Store(true)
	v.group.Go(func() {
		attempt()
		r.pauses.Next(longest)
		r.busy.Store(false)
	})
}

// askCarriers tries the nearest first.
func (v *traverser) askCarriers(to peer.ID) {
	carriers := slices.DeleteFunc(v.Carriers(), func(id peer.ID) bool {
		return id == to || v.Path(id) <= p2p.Relayed || !p2p.Speaks(v.host, id, proto.ProtoIDv2Hop)
	})
	book := v.host.Peerstore()
	slices.SortFunc(carriers, func(a, b peer.ID) int { return cmp.Compare(book.LatencyEWMA(a), book.LatencyEWMA(b)) })
	for _, carrier := range carriers[:min(len(carriers), maxCarriersEach)] {
		if v.DialThrough(v.ctx, carrier, to) == nil {
			return
		}
	}
}
