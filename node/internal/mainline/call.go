package mainline

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/anacrolix/dht/v2/krpc"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/wake"
)

// A record may be forged, so these bound what a node can be made to send to a stranger.
const (
	// Calls to one IP address, and as many from one, until a node there answers.
	sourceCallEvery, sourceCallBurst = 30 * time.Second, 6
	// Calls to all addresses together.
	callEvery, callBurst = 3 * time.Second, 24
)

// rations limit the calls of each source.
type rations struct {
	*lru.Cache[netip.AddrPort, *rate.Limiter]
}

func newRations() rations {
	cache, _ := lru.New[netip.AddrPort, *rate.Limiter](maxAddresses) // fails only for a size under 1
	return rations{cache}
}

func (r rations) of(at netip.AddrPort) *rate.Limiter {
	ration, ok := r.Get(sourceOf(at))
	if !ok {
		ration = rate.NewLimiter(rate.Every(sourceCallEvery), sourceCallBurst)
		r.Add(sourceOf(at), ration)
	}
	return ration
}

// noteMet records who is at an address, which is then no bystander's.
func (c *Client) noteMet(at netip.AddrPort, id peer.ID) {
	c.met.Add(at, id)
	c.callsTo.Remove(sourceOf(at))
	c.callsBy.Remove(sourceOf(at))
}

// A Call is one attempt of two nodes to connect. Both sides are given it, the caller
// up to a poll's pause earlier.
type Call struct {
	// Own and Theirs are the two addresses as the records have them. See [Symmetric].
	Own, Theirs netip.AddrPort
	// Nonce is the same on both sides, and new for each call.
	Nonce  uint64
	Caller bool
	// Background, on the caller's side, reports whether no search is waiting for the call.
	Background func() bool
	// Card fetches the other side's card, which is empty if there is none.
	Card func(context.Context) peer.AddrInfo
}

func (c *Client) nonce(callee netip.AddrPort, ring uint16) uint64 {
	sum := c.hash("nonce", fmt.Sprint(callee, "/", ring))
	return binary.BigEndian.Uint64(sum[:])
}

// callerKey is where the caller of one ring leaves its address. It differs from the
// inbox's key only in its last bits, so it has the same holders.
func callerKey(inbox krpc.ID, ring uint16) krpc.ID {
	inbox[18] ^= byte(ring >> 8)
	inbox[19] ^= byte(ring)
	return inbox
}

// An outgoingCall is shared by all searches that find its address. Client.mu guards it.
type outgoingCall struct {
	priority priority
	met      []peer.ID
	done     bool
	err      error
	watchers []chan struct{} // poked when any of that changes
}

// startCall returns the call to an address, which it starts unless it is under way or
// needless. It returns nil if the limits allow none now. The call outlasts whoever
// wanted it, since the other side may have begun its half.
func (s *session) startCall(p priority, to netip.AddrPort, watcher chan struct{}) *outgoingCall {
	if id, ok := s.met.Get(to); ok && s.config.Connected(id) {
		wake.Poke(watcher)
		return &outgoingCall{met: []peer.ID{id}, done: true}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	call := s.calls[to]
	if call == nil {
		source := s.callsTo.of(to)
		if !spare(source, p) || !spare(s.outgoing, p) {
			return nil
		}
		source.Allow()
		s.outgoing.Allow()
		call = &outgoingCall{priority: p}
		s.calls[to] = call
		s.workers.Go(func() { s.runCall(call, p, to) })
	}
	if p == foreground {
		call.priority = p
	}
	call.watchers = append(call.watchers, watcher)
	return call
}

func (s *session) runCall(call *outgoingCall, p priority, to netip.AddrPort) {
	update := func(change func()) {
		s.mu.Lock()
		defer s.mu.Unlock()
		change()
		for _, watcher := range call.watchers {
			wake.Poke(watcher)
		}
	}
	met := func(id peer.ID) { update(func() { call.met = append(call.met, id) }) }
	half, err := s.ring(s.ctx, p, to)
	half.Background = func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return call.priority == background
	}
	var id peer.ID
	if err == nil {
		id, err = s.config.Connect(s.ctx, half, met)
	}
	if err == nil {
		s.noteMet(to, id)
		met(id)
	}
	update(func() {
		call.done, call.err = true, err
		delete(s.calls, to)
	})
}

var errNoAddress = errors.New("the Mainline DHT has not told this node its address")

// ring leaves a call in another node's inbox. If no holder takes it, the call is
// still worth making, since the other node may need no hole.
func (s *session) ring(ctx context.Context, p priority, to netip.AddrPort) (Call, error) {
	key := s.inboxKey(to)
	holders := s.lookUp(ctx, p, key, nil)
	own := s.address()
	if !own.IsValid() {
		return Call{}, errNoAddress
	}
	var ring uint16
	listed := func(h holder) bool { return slices.Contains(h.values, netip.AddrPortFrom(own.Addr(), ring)) }
	for ring == 0 || slices.ContainsFunc(holders, listed) {
		ring = firstRealPort + rand.N[uint16](1<<16-firstRealPort)
	}
	s.workers.Go(func() {
		atEach(holders, func(h holder) bool {
			forAddress, _, err := s.getPeers(ctx, foreground, h.addr, callerKey(key, ring)) // each key has its own token
			return err == nil && s.store(ctx, foreground, forAddress, callerKey(key, ring), own.Port()) && s.store(ctx, foreground, h, key, ring)
		})
	})
	call := Call{Own: own, Theirs: to, Nonce: s.nonce(to, ring), Caller: true}
	call.Card = func(ctx context.Context) peer.AddrInfo { return s.fetchCard(ctx, to, holders) }
	return call, nil
}
