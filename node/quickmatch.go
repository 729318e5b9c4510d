package node

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node/internal/matching"
)

const (
	// meetFor is how long two who have accepted get to be in one room. Each starts a console first.
	meetFor = 30 * time.Second
	// maxMissedOffers in a row end a search, so that an absent player wastes nobody's time.
	maxMissedOffers = 3
)

var errAway = fmt.Errorf("the search has stopped, since %d offers in a row got no answer from you", maxMissedOffers)

// Opponent is a stranger who wants the same game. Its name comes only with the room.
type Opponent struct {
	Person    string
	RoundTrip time.Duration
	// Until is when the offer lapses, unless both have accepted.
	Until time.Time
}

// QuickMatch says what [Node.FindOpponent] looks for, and what to do on the way. Its
// functions are called one at a time.
type QuickMatch struct {
	// Game is compared by its Hash and Kind.
	Game Label
	// Offer asks the player, and reports whether they accept. ctx ends when the offer is
	// over, which after a yes is when the room is entered or the opponent is given up.
	Offer func(ctx context.Context, who Opponent) bool
	// Once both have accepted, one is told to Host and the other to Join. Host adds its
	// settings to the config and passes it to [Node.Host]. An error from it ends the search.
	Host func(RoomConfig) (*Room, error)
	// Join passes the listing to [Node.Join]. After an error the search goes on.
	Join func(context.Context, Listing) error
}

// FindOpponent offers the player the nearest node that wants the same game, and then the
// next, until both accept. It returns nil once the two are in the room of the last call of
// Host or Join, and leaves the rooms of earlier calls. It looks among the connected nodes,
// and while the internet is on among strangers, who learn this node's address. A node has
// one search at a time.
func (n *Node) FindOpponent(ctx context.Context, match QuickMatch) error {
	if !n.matching.TryLock() {
		return errors.New("this node is looking for an opponent already")
	}
	defer n.matching.Unlock()
	game := sha256.Sum256(fmt.Appendf(nil, "/nullmodem/match/1/%q/%q/%q", n.config.App, match.Game.Hash, match.Game.Kind))
	s := n.startSeeking(game)
	defer s.stop()
	ticker := time.NewTicker(seekTick)
	defer ticker.Stop()
	for {
		var current *offer
		for current == nil {
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return ctx.Err()
			case <-n.ctx.Done():
				return ErrClosed
			}
			standing, missed := s.step()
			if missed >= maxMissedOffers {
				return errAway
			}
			if standing.Number > 0 {
				current = &offer{Offer: standing, seeking: s, match: match, agreed: make(chan matching.Offer, 1)}
			}
		}
		met, err := current.follow(ctx, ticker.C)
		if met || err != nil {
			return err
		}
	}
}

// An offer is one opponent's way from the question to the room.
type offer struct {
	matching.Offer
	*seeking
	match  QuickMatch
	agreed chan matching.Offer
}

// follow keeps the search going while the player is asked and the room is entered.
func (o *offer) follow(ctx context.Context, ticks <-chan time.Time) (met bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(o.node.ctx, cancel)()
	done := make(chan struct{})
	go func() {
		defer close(done)
		met, err = o.carryOut(ctx)
	}()
	for {
		select {
		case <-ticks:
			switch standing, _ := o.step(); {
			case standing.Number != o.Number:
				cancel()
				ticks = nil // or the next offer would stand before this one is over
			case standing.Agreed:
				wake.Offer(o.agreed, standing)
			}
		case <-done:
			if met {
				o.opponent = o.Person
			} else {
				o.ifStanding(func() { o.seeker.Fail(o.node.now()) })
			}
			return met, err
		}
	}
}

// ifStanding changes the seeker, unless it has gone on from this offer.
func (o *offer) ifStanding(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.seeker.Offer().Number == o.Number {
		change()
	}
}

func (o *offer) carryOut(ctx context.Context) (met bool, err error) {
	accepted := o.match.Offer(ctx, Opponent{Person: o.Person, RoundTrip: o.Trip, Until: time.Now().Add(matching.OfferFor)})
	if !accepted {
		if ctx.Err() == nil {
			o.ifStanding(func() { o.seeker.Decline(o.node.now(), o.Person) })
		}
		return false, nil
	}
	var secret matching.Secret
	rand.Read(secret[:])
	o.ifStanding(func() { o.seeker.Accept(secret) })
	select {
	case agreed := <-o.agreed:
		meeting, cancel := context.WithTimeout(ctx, meetFor)
		defer cancel()
		room := &agreedRoom{binary.LittleEndian.Uint64(agreed.Secret[:8]), agreed.Secret[8:]}
		if agreed.Hosts {
			return o.host(meeting, room)
		}
		err := o.join(meeting, room)
		if err != nil && ctx.Err() == nil {
			o.node.warn(fmt.Errorf("the opponent's room cannot be joined, so the search goes on: %w", err))
		}
		return err == nil, nil
	case <-ctx.Done():
		return false, nil
	}
}

func (o *offer) host(ctx context.Context, room *agreedRoom) (met bool, err error) {
	r, err := o.match.Host(RoomConfig{Name: "Quick match", Label: o.match.Game, agreed: room})
	if err != nil {
		return false, err
	}
	for ctx.Err() == nil && r.Err() == nil {
		changed, state := r.Changed(), r.Lobby()
		if _, there := state.Member(o.Person); there {
			return true, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	r.Leave()
	return false, nil
}

// join waits for the opponent to open the room. It takes no address from the opponent, to
// which it is connected already.
func (o *offer) join(ctx context.Context, room *agreedRoom) (err error) {
	id, _ := peer.Decode(o.Person) // it came from a connection
	l := Listing{ID: room.id, Label: o.match.Game, key: room.key, peers: []peer.AddrInfo{{ID: id}}, quickMatch: true}
	for range retry.Every(ctx, findAgain) {
		if _, err = o.node.ask(ctx, &l); err == nil {
			return o.match.Join(ctx, l)
		}
	}
	return err
}
