package discovery

import (
	"fmt"
	"time"
)

const (
	repeatInterval = 3 * time.Second

	// Gossip reaches everybody, so its repeats slow down as more is advertised,
	// to about gossipRate a second from all nodes together (as RTCP's do).
	gossipRate        = 5
	maxGossipInterval = time.Minute
)

// lifetimeFor lets an advert outlive two lost repeats.
func lifetimeFor(interval time.Duration) time.Duration { return 3*interval + time.Second }

// offer is an advert of this node's.
type offer struct {
	Advert
	quiet     bool // another player gossips the room
	sealed    []byte
	gossipDue time.Time
}

func (o *offer) gossiped() bool { return o.Public && !o.quiet }

// Advertise shows a room, or replaces what this node shows of it, until
// [Service.Withdraw]. It never waits for the network, and an unchanged advert
// costs nothing. A node may advertise 16 rooms.
func (s *Service) Advertise(a Advert) error { return s.advertise(a, false) }

// AdvertiseQuietly is [Service.Advertise] for a room that another player gossips.
// The advert goes only to the nodes that this one is connected to.
func (s *Service) AdvertiseQuietly(a Advert) error { return s.advertise(a, true) }

func (s *Service) advertise(a Advert, quiet bool) error {
	a, err := a.cleaned()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.offers[a.Room]
	switch {
	case s.closed:
		return errClosed
	case old == nil && len(s.offers) >= maxRoomsPerPeer:
		return fmt.Errorf("this node already advertises %d rooms, which is the most; leave one first", maxRoomsPerPeer)
	case old != nil && old.Advert == a && old.quiet == quiet:
		return nil
	case old != nil && old.Public && !a.Public:
		s.withdraw(old)
	}
	o := &offer{Advert: a, quiet: quiet}
	if err := s.announce(o, true); err != nil {
		return err
	}
	if old != nil && old.gossiped() && o.Public && quiet {
		// What was gossiped may live for minutes. This lasts until the next player's is out.
		s.gossip.publish(o.sealed)
	}
	s.offers[a.Room] = o
	return nil
}

// Withdraw ends this node's advert of a room, if it has one. Others list the
// room for as long as any of its players advertises it.
func (s *Service) Withdraw(room uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.offers[room]; o != nil {
		s.withdraw(o)
	}
}

func (s *Service) withdraw(o *offer) {
	delete(s.offers, o.Room)
	sealed, err := s.seal(&notice{Advert: Advert{Room: o.Room, Public: o.Public}})
	if err != nil {
		return // the advert will expire
	}
	s.spread(sealed, o.Public, true)
	if o.gossiped() {
		s.gossip.publish(sealed)
	}
}

func (s *Service) announce(o *offer, news bool) error {
	interval := repeatInterval
	if o.gossiped() {
		crowd := time.Duration(len(s.listing.entries)/gossipRate) * time.Second
		interval = min(max(interval, crowd), maxGossipInterval)
	}
	sealed, err := s.seal(&notice{Advert: o.Advert, lifetime: lifetimeFor(interval), addrs: s.addrs})
	if err != nil {
		return err
	}
	o.sealed = sealed
	s.spread(sealed, o.Public, news || o.quiet)
	if now := time.Now(); o.gossiped() && !now.Before(o.gossipDue) {
		// The next repeat is the last one that falls within the interval.
		o.gossipDue = now.Add(interval - repeatInterval + tickInterval/2)
		s.gossip.publish(sealed)
	}
	return nil
}

func (s *Service) seal(n *notice) ([]byte, error) {
	s.seq++
	n.incarnation, n.seq = s.incarnation, s.seq
	return n.seal(s.app, s.key)
}

// spread sends a notice on the streams of those who may see it. Strangers get
// the repeats of a public one by gossip alone, if that reaches them.
func (s *Service) spread(sealed []byte, public, news bool) {
	for _, x := range s.exchanges {
		if x.shared || public && (news || x.ungossiped) {
			x.sendOwn(sealed)
		}
	}
}
