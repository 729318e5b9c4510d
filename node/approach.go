package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/ordering"
)

const (
	// maxApproaches bounds the nodes that one join turns to, and so the guesses that
	// impostors get at its password.
	maxApproaches = 8
	// askNextFor is how long the other members get to answer once one has refused.
	askNextFor = 2 * time.Second

	// A member that has not heard a knock is asked again every knockAgainEvery. It
	// counts as gone once that has failed goneAfter times.
	knockAgainEvery = time.Second
	goneAfter       = 4
)

// approach puts first in a listing a member that will admit this node, and gets the
// room's key by its password or by knocking. Anybody who sees a room can pose as its
// member, so one refusal of a password is not the room's.
func (n *Node) approach(ctx context.Context, l *Listing, entrance Entrance) error {
	if !l.answered {
		if _, err := n.ask(ctx, l); err != nil {
			return err
		}
	}
	var verifier []byte
	if l.Protected {
		verifier = joining.Verifier(l.ID, entrance.Password)
	}
	l.Public = false // a wrong password does not wait for the DHT
	var refusal error
	for range maxApproaches {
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
		if refusal = cmp.Or(refusal, err); errors.Is(err, ErrWrongPassword) {
			refusal = err
		}
		l.peers = without(l.peers, first)
		asking, cancel := context.WithTimeout(ctx, askNextFor)
		_, err = n.ask(asking, l)
		if cancel(); err != nil {
			break
		}
	}
	return refusal
}

// A knockAnswer is what one member has said to a knock.
type knockAnswer struct {
	from peer.AddrInfo
	wait bool // a person has been asked, and another answer follows
	key  []byte
	err  error
}

// knock asks all of a room's members for its key, and puts the one that gives it first
// in the listing. It also turns to those who begin to advertise the room meanwhile.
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
	turnToAll := func() {
		for _, p := range slices.Concat(l.peers, n.advertisers(l.ID)) {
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
	turnToAll()
	again := time.NewTicker(knockAgainEvery)
	defer again.Stop()
	giveUp := time.After(n.knockFor)
	for {
		select {
		case <-again.C:
			turnToAll()
		case a := <-answers:
			asking[a.from.ID] = a.wait
			switch {
			case a.wait, errors.Is(a.err, joining.ErrTooManyKnocks), errors.Is(a.err, ErrTooManyAttempts):
				delete(failures, a.from.ID)
				if knocking != nil {
					close(knocking)
					knocking = nil
				}
			case a.err == nil:
				l.key, l.peers = a.key, append([]peer.AddrInfo{a.from}, without(l.peers, a.from.ID)...)
				return nil
			case errors.Is(a.err, ErrTurnedAway):
				return a.err
			default:
				failures[a.from.ID]++
			}
			if !slices.ContainsFunc(slices.Collect(maps.Keys(asking)), func(id peer.ID) bool { return failures[id] < goneAfter }) {
				return errors.New("the room closed, or went out of reach, before anybody answered your knock")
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
