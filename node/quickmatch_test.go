package node_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/node"
)

// A seeker is a node that looks for an opponent.
type seeker struct {
	*node.Node
	match   node.QuickMatch
	offered []string
	room    *node.Room
	done    chan error
}

func newSeeker(n *node.Node, kind string) *seeker {
	s := &seeker{Node: n, done: make(chan error, 1)}
	s.match = node.QuickMatch{
		Game: node.Label{Hash: "tag", Kind: kind},
		Offer: func(_ context.Context, who node.Opponent) bool {
			s.offered = append(s.offered, who.Person)
			return true
		},
		Host: func(config node.RoomConfig) (_ *node.Room, err error) {
			s.room, err = n.Host(config, node.Entrance{})
			return s.room, err
		},
		Join: func(ctx context.Context, l node.Listing) (err error) {
			s.room, err = n.Join(ctx, l, node.Entrance{})
			return err
		},
	}
	return s
}

func (s *seeker) start(ctx context.Context) { go func() { s.done <- s.FindOpponent(ctx, s.match) }() }

func wantMatch(t *testing.T, a, b *seeker) {
	t.Helper()
	if err := errors.Join(<-a.done, <-b.done); err != nil {
		t.Fatal(err)
	}
	if a.room.ID() != b.room.ID() || len(a.Joined()) != 1 || len(b.Joined()) != 1 {
		t.Fatalf("they are in %d and %d rooms", len(a.Joined()), len(b.Joined()))
	}
}

func TestQuickMatchPassesOverTheBlockedAndOtherCores(t *testing.T) {
	ctx, nodes := party(t, 4)
	ann, bob, eve, other := newSeeker(nodes[0], "a"), newSeeker(nodes[1], "a"), newSeeker(nodes[2], "a"), newSeeker(nodes[3], "b")
	if err := errors.Join(ann.Block(eve.ID(), ""), eve.Block(bob.ID(), "")); err != nil {
		t.Fatal(err)
	}
	alone, giveUp := context.WithCancel(ctx)
	defer giveUp()
	eve.start(alone)
	other.start(alone)
	ann.start(ctx)
	bob.start(ctx)
	wantMatch(t, ann, bob)
	giveUp()
	for _, s := range []*seeker{eve, other} {
		if err := <-s.done; !errors.Is(err, context.Canceled) || len(s.offered) > 0 {
			t.Errorf("one who has no opponent was offered %v, and got %v", s.offered, err)
		}
	}
	until(ctx, t, other.Changed, func() bool { return len(other.Rooms()) == 1 })
	if _, err := other.Join(ctx, other.Rooms()[0], node.Entrance{}); !errors.Is(err, node.ErrPasswordNeeded) {
		t.Errorf("a neighbour who tried their room got %v", err)
	}
}

func TestOpponentWhoNeverComesIsGivenUp(t *testing.T) {
	ctx, nodes := party(t, 3)
	slices.SortFunc(nodes, func(a, b *node.Node) int { return strings.Compare(a.ID(), b.ID()) }) // the first hosts
	ann, bob, absent := newSeeker(nodes[0], "a"), newSeeker(nodes[1], "a"), newSeeker(nodes[2], "a")
	alone, giveUp := context.WithCancel(ctx)
	defer giveUp()
	absent.match.Join = func(context.Context, node.Listing) error {
		giveUp()
		bob.start(ctx)
		return errors.New("the console does not start")
	}
	absent.start(alone)
	ann.start(ctx)
	wantMatch(t, ann, bob)
	if err := <-absent.done; err == nil || !slices.Equal(ann.offered, []string{absent.ID(), bob.ID()}) {
		t.Errorf("the absent one got %v, and the host was offered %v", err, ann.offered)
	}
}
