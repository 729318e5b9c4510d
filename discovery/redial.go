package discovery

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/internal/wake"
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
	wake    chan struct{}
	stop    context.CancelFunc

	announcer    netip.Addr // whose mDNS packet first named it
	unidentified bool       // libp2p has given up asking what it speaks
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
			redialer := retry.Redialer{Delay: delay, Gap: firstRedial, Wake: k.wake}
			s.workers.Go(func() { redialer.Run(ctx, func() (bool, time.Duration) { return s.dial(ctx, p.ID, k) }) })
		}
	} else {
		wake.Poke(k.wake)
	}
	k.addrs = p2p.Merge(maxKeptAddrs, p.Addrs, k.addrs)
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
	if s.kept[p.ID] == nil && len(s.kept) >= maxLANPeers+len(s.friends.byID) && !s.makeSpace(from) {
		return
	}
	var delay time.Duration
	if s.host.ID() > p.ID {
		delay = giveWay
	}
	k := s.keep(p, delay)
	k.seen = time.Now()
	if !k.announcer.IsValid() {
		k.announcer = from
	}
}

// makeSpace forgets a peer of the machine that has announced the most. IDs cost
// nothing, so made-up peers push out only each other. Where no machine has more
// than the newcomer's, only a peer that does not answer gives way.
func (s *Service) makeSpace(newcomer netip.Addr) bool {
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

// dial is one try of a kept peer's [retry.Redialer]. It takes Service.mu.
func (s *Service) dial(ctx context.Context, id peer.ID, k *keptPeer) (connected bool, longestPause time.Duration) {
	s.mu.Lock()
	p := peer.AddrInfo{ID: id, Addrs: k.addrs}
	s.mu.Unlock()
	err := p2p.Dial(ctx, s.host, p)

	s.mu.Lock()
	defer s.mu.Unlock()
	k.failure = err
	if err == nil {
		k.seen = time.Now()
		return true, 0
	}
	if ctx.Err() == nil && !s.chosen(id) && (time.Since(k.seen) > forgetAfter || s.foundAnother(err)) {
		s.forget(id)
	}
	if k.asked || k.waiters > 0 {
		return false, askedRedial
	}
	return false, steadyRedial
}

// foundAnother reports whether a dial found another node at the peer's address. Each
// further dial would cost that one a handshake. This node's own answer says nothing,
// since containers' bridges have the same address on every machine.
func (s *Service) foundAnother(dial error) bool {
	mismatch, ok := errors.AsType[sec.ErrPeerIDMismatch](dial)
	return ok && mismatch.Actual != s.host.ID()
}
