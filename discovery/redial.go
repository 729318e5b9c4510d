package discovery

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
)

const (
	maxLANPeers = 256
	forgetAfter = 10 * time.Minute // for a LAN peer that is neither heard nor reached

	firstRedial  = 250 * time.Millisecond
	askedRedial  = 2 * time.Second  // the longest pause for a peer that is named or awaited
	steadyRedial = 20 * time.Second // and for the rest, who usually call when they come back

	// Two nodes hear of each other at the same moment. The one with the higher
	// ID holds back this long, so that they usually make one connection.
	giveWay = 100 * time.Millisecond
)

// keptPeer is a peer to stay connected to. Service.mu guards it.
type keptPeer struct {
	addrs   []ma.Multiaddr
	asked   bool      // named by the user in this run
	waiters int       // calls that wait for it to answer
	seen    time.Time // when last connected, or heard by mDNS
	failure error     // of the last dial
	fails   int       // dials that have failed, ever
	wake    chan struct{}
	stop    context.CancelFunc

	announcer    netip.Addr // whose mDNS packet first named it
	unidentified bool       // libp2p has given up asking what it speaks
}

func (k *keptPeer) poke() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// keep adds to what is known of a peer, and dials it after a delay.
func (s *Service) keep(p peer.AddrInfo, delay time.Duration) *keptPeer {
	k := s.kept[p.ID]
	if k == nil {
		ctx, stop := context.WithCancel(s.ctx)
		k = &keptPeer{wake: make(chan struct{}, 1), stop: stop}
		s.kept[p.ID] = k
		s.host.ConnManager().Protect(p.ID, string(s.protocol))
		if !s.closed {
			s.workers.Go(func() { s.redial(ctx, p.ID, k, delay) })
		}
	} else {
		k.poke()
	}
	k.addrs = mergeAddrs(p.Addrs, k.addrs)
	return k
}

func (s *Service) forget(id peer.ID) {
	if k := s.kept[id]; k != nil {
		k.stop()
		delete(s.kept, id)
		s.host.ConnManager().Unprotect(id, string(s.protocol))
	}
}

func (s *Service) foundOnLAN(p peer.AddrInfo, from netip.Addr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept[p.ID] == nil && len(s.kept) >= maxLANPeers+len(s.friends.byID) && !s.makePlace(from) {
		return
	}
	var delay time.Duration
	if s.host.ID() > p.ID {
		delay = giveWay
	}
	k := s.keep(p, delay)
	if k.seen = time.Now(); !k.announcer.IsValid() {
		k.announcer = from
	}
}

// makePlace forgets a peer of the machine that has announced the most. IDs cost
// nothing, so made-up peers push out only each other. Where no machine has more
// than the newcomer's, only a peer that does not answer gives way.
func (s *Service) makePlace(newcomer netip.Addr) bool {
	shares, most := map[netip.Addr]int{}, 0
	for id, k := range s.kept {
		if !s.chosen(id) {
			shares[k.announcer]++
			most = max(most, shares[k.announcer])
		}
	}
	var victim peer.ID
	for id, k := range s.kept {
		if s.chosen(id) || shares[k.announcer] < most {
			continue
		}
		if k.failure != nil || victim == "" && most > shares[newcomer]+1 {
			victim = id
		}
	}
	s.forget(victim)
	return victim != ""
}

func (s *Service) redial(ctx context.Context, id peer.ID, k *keptPeer, delay time.Duration) {
	pause, due := firstRedial, time.After(delay)
	for {
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-k.wake:
		}
		started := time.Now()
		s.mu.Lock()
		p := peer.AddrInfo{ID: id, Addrs: k.addrs}
		s.mu.Unlock()
		err := s.dial(ctx, p)

		s.mu.Lock()
		if k.failure = err; err == nil {
			pause, due, k.seen = firstRedial, nil, time.Now()
		} else {
			longest := steadyRedial
			if k.asked || k.waiters > 0 {
				longest = askedRedial
			}
			pause, due = min(2*pause, longest), time.After(pause)
			if k.fails++; s.chosen(id) {
				s.notify()
			} else if ctx.Err() == nil && (time.Since(k.seen) > forgetAfter || s.succeeded(err)) {
				s.forget(id)
			}
		}
		s.mu.Unlock()

		// A peer that hangs up at once, or is announced without end, is not dialled in a tight loop.
		select {
		case <-ctx.Done():
		case <-time.After(firstRedial - time.Since(started)):
		}
	}
}

// succeeded reports whether a dial found another node at the peer's address. Each
// further dial would cost that one a handshake. This node's own answer says nothing,
// since containers' bridges have the same address on every machine.
func (s *Service) succeeded(dial error) bool {
	mismatch, ok := errors.AsType[sec.ErrPeerIDMismatch](dial)
	return ok && mismatch.Actual != s.host.ID()
}

func (s *Service) dial(ctx context.Context, p peer.AddrInfo) error {
	if s.host.Network().Connectedness(p.ID) != network.NotConnected {
		return nil
	}
	// The swarm's own back-off grows to five minutes.
	if network, ok := s.host.Network().(*swarm.Swarm); ok {
		network.Backoff().Clear(p.ID)
	}
	return s.host.Connect(network.WithAllowLimitedConn(ctx, "adverts are small"), p)
}
