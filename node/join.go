package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/ordering"
)

const (
	// maxMembersTried bounds the nodes that one join asks, and so the guesses that
	// impostors get at its password.
	maxMembersTried = 8
	// askNextFor is how long the other members get to answer once one has refused.
	askNextFor = 2 * time.Second

	// A member that has not heard a knock is asked again every knockAgainEvery. It
	// counts as gone once that has failed goneAfter times.
	knockAgainEvery = time.Second
	goneAfter       = 4
)

// Join enters a room from [Node.Rooms] or [Node.Find]. Any of its members can let
// this node in, also while a game is running. Where strangers must knock, it waits for
// an answer until ctx ends, and for [KnockFor] at most.
func (n *Node) Join(ctx context.Context, l Listing, entrance Entrance) (*Room, error) {
	if l.Protected && strings.TrimSpace(entrance.Password) == "" {
		return nil, ErrPasswordNeeded
	}
	if err := n.getKey(ctx, &l, entrance); err != nil {
		return nil, err
	}
	entrance.quickMatch = l.quickMatch
	r, err := n.enter(l.ID, l.Label, entrance, l.peers[1:], func(c room.Config) *room.Room {
		return room.Join(n.now(), c, l.ID, l.key, []string{l.peers[0].ID.String()})
	})
	if err != nil {
		return nil, err
	}
	select {
	case <-r.admitted:
		return r, nil
	case <-r.Done():
		if errors.Is(r.Err(), room.ErrOtherApp) {
			return nil, fmt.Errorf("%w: %w", ErrVersion, r.Err())
		}
		return nil, r.Err()
	case <-ctx.Done():
		r.Leave()
		return nil, fmt.Errorf("the room has not let this node in, perhaps because it waits for a missing player: %w", context.Cause(ctx))
	}
}

// getKey gets a room's key by its password or by knocking, and moves the member that gave
// it to the front of the listing's peers. Anybody who sees a room can pose as its
// member, so one refusal of a password is not final.
func (n *Node) getKey(ctx context.Context, l *Listing, entrance Entrance) error {
	if !l.answered {
		if _, err := n.ask(ctx, l); err != nil {
			return err
		}
	}
	n.preferFriend(ctx, l)
	var verifier []byte
	if l.Protected {
		verifier = joining.Verifier(l.ID, entrance.Password)
	}
	l.Public = false // a wrong password does not wait for the DHT
	var refusal error
	for range maxMembersTried {
		host, first := n.transport.Host(), l.peers[0].ID
		key, err := l.key, n.transport.Speaks(ctx, first)
		switch {
		case err == nil && l.Protected:
			key, err = joining.Prove(ctx, host, first, l.ID, verifier)
		case err == nil && key == nil:
			err = joining.Check(ctx, host, first, l.ID, nil)
		}
		if errors.Is(err, joining.ErrMustKnock) {
			return n.knock(ctx, l, entrance.Knocking)
		}
		if err == nil {
			l.key = key
			return nil
		}
		if refusal == nil || errors.Is(err, ErrWrongPassword) {
			refusal = err
		}
		l.peers = without(l.peers, first)
		asking, cancel := context.WithTimeout(ctx, askNextFor+n.grace)
		_, err = n.ask(asking, l)
		cancel()
		if err != nil {
			break
		}
	}
	return refusal
}

// preferFriend moves a friend who answers for the room to the front of the listing's peers.
func (n *Node) preferFriend(ctx context.Context, l *Listing) {
	if l.key != nil || n.discovery.IsFriend(l.peers[0].ID) {
		return
	}
	friends := Listing{ID: l.ID, peers: slices.DeleteFunc(slices.Clone(l.peers), func(p peer.AddrInfo) bool { return !n.discovery.IsFriend(p.ID) })}
	ctx, cancel := context.WithTimeout(ctx, askNextFor+n.grace)
	defer cancel()
	if _, err := n.ask(ctx, &friends); err == nil {
		l.putFirst(friends.peers[0])
	}
}

// A knockAnswer is what one member has said to a knock.
type knockAnswer struct {
	from peer.AddrInfo
	wait bool // a person has been asked, and another answer follows
	key  []byte
	err  error
}

// knock asks all of a room's members for its key, and puts the one that gives it first
// in the listing. It also asks those who begin to advertise the room meanwhile.
//
// Anybody who sees a room can pose as its member. So a friend at the front of the listing is
// asked alone first, and a stranger's refusal is final only once nobody else considers the
// knock. The true members refuse together: see [Room.TurnAway].
func (n *Node) knock(ctx context.Context, l *Listing, knocking chan<- struct{}) error {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()
	answers := make(chan knockAnswer)
	tell := func(a knockAnswer) {
		select {
		case answers <- a:
		case <-ctx.Done():
		}
	}
	asking, failures := map[peer.ID]bool{}, map[peer.ID]int{}
	friendFirst := n.discovery.IsFriend(l.peers[0].ID)
	ending := errors.New("the room closed, or went out of reach, before anybody answered your knock")
	knockAtAll := func() {
		peers := slices.Concat(l.peers, n.advertisers(l.ID))
		if friendFirst {
			peers = peers[:1]
		}
		for _, p := range peers {
			if _, known := asking[p.ID]; asking[p.ID] || !known && len(asking) == ordering.MaxMembers {
				continue
			}
			asking[p.ID] = true
			group.Go(func() {
				n.transport.Learn(p)
				key, err := joining.Knock(ctx, n.transport.Host(), p.ID, l.ID, n.Name(), func() { tell(knockAnswer{from: p, wait: true}) })
				tell(knockAnswer{from: p, key: key, err: err})
			})
		}
	}
	knockAtAll()
	again := time.NewTicker(knockAgainEvery)
	defer again.Stop()
	giveUp := time.After(n.knockFor)
	for {
		select {
		case <-again.C:
			knockAtAll()
		case a := <-answers:
			asking[a.from.ID], friendFirst = a.wait, false
			switch {
			case a.wait, errors.Is(a.err, joining.ErrTooManyKnocks), errors.Is(a.err, ErrTooManyAttempts):
				delete(failures, a.from.ID)
				wake.Poke(knocking)
				knocking = nil
			case a.err == nil:
				l.key = a.key
				l.putFirst(a.from)
				return nil
			case errors.Is(a.err, ErrTurnedAway) && n.discovery.IsFriend(a.from.ID):
				return a.err
			case errors.Is(a.err, ErrTurnedAway):
				asking[a.from.ID], failures[a.from.ID], ending = true, goneAfter, a.err // it is not asked again
			default:
				failures[a.from.ID]++
			}
			if !slices.ContainsFunc(slices.Collect(maps.Keys(asking)), func(id peer.ID) bool { return failures[id] < goneAfter }) {
				return ending
			}
		case <-giveUp:
			return ErrUnanswered
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ErrUnanswered, ctx.Err())
		}
	}
}

// advertisers returns the nodes that say that they are in a room.
func (n *Node) advertisers(room uint64) []peer.AddrInfo {
	for _, listed := range n.listings() {
		if listed.ID == room {
			return listed.peers
		}
	}
	return nil
}
