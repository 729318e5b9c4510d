package sim

import (
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/ordering"
)

var story = flag.Bool("story", false, "print everything that happens")

var (
	// near is a round trip of 50 ms.
	near     = Path{Delay: 25 * ms}
	lane     = lockstep.Options{Lane: true}
	rollback = lockstep.Options{Lane: true, Rollback: 8}
	// ways are the ways in which a run can be played.
	ways = map[string]lockstep.Options{
		"log": {}, "log and rollback": {Rollback: 8}, "lane": lane, "lane and rollback": rollback,
	}
)

// script is a world under a test's direction. A broken rule fails the test.
type script struct {
	*World
	t *testing.T
}

func newScript(t *testing.T, setup Setup) script {
	if *story {
		setup.Story = os.Stdout
	}
	if setup.Path == (Path{}) {
		setup.Path = near
	}
	s := script{New(1, setup), t}
	t.Cleanup(func() {
		if s.Err() != nil {
			t.Error(s.Err())
		}
	})
	return s
}

// gather starts the nodes that have been added, so that their standing is their order.
func (s script) gather() {
	s.t.Helper()
	first := s.Nodes[0]
	first.Found()
	for _, n := range s.Nodes[1:] {
		n.Join(first)
		s.within(5*time.Second, n.person+" is admitted", func() bool {
			return n.member != nil && (n.Locals == 0 || plays(first.Room().Log().Members(), n.member.id))
		})
	}
}

// meet returns a room of players and then watchers. The first is host and sequencer.
func meet(t *testing.T, setup Setup, players, watchers int) (script, []*Node) {
	t.Helper()
	s := newScript(t, setup)
	for i := range players + watchers {
		s.Add(min(max(players-i, 0), 1))
	}
	s.gather()
	s.Run(500 * ms)
	return s, s.Nodes
}

// play is meet with a game that has run for a second.
func play(t *testing.T, setup Setup, players, watchers int) (script, []*Node) {
	t.Helper()
	s, nodes := meet(t, setup, players, watchers)
	s.start()
	return s, nodes
}

func (s script) start() {
	s.t.Helper()
	s.must(s.Nodes[0].Start())
	s.within(5*time.Second, "everybody has played a second", func() bool {
		return all(s.Nodes, func(n *Node) bool { return n.Game() != nil && n.Game().Progress.Confirmed >= 60 })
	})
	s.forgetFreezes()
}

func (s script) forgetFreezes() {
	for _, n := range s.Nodes {
		if n.Game() != nil {
			n.Game().Freeze = 0
		}
	}
}

func (s script) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s script) within(limit time.Duration, what string, done func() bool) {
	s.t.Helper()
	if !s.Until(limit, done) {
		s.t.Fatalf("not within %v: %s\n%s", limit, what, s.describe())
	}
}

func (s script) expect(ok bool, format string, args ...any) {
	s.t.Helper()
	if !ok {
		s.t.Errorf(format, args...)
	}
}

// playing waits until the nodes are seated if they want to be, and have all
// confirmed steps that nobody had run when it was called.
func (s script) playing(limit time.Duration, nodes ...*Node) {
	s.t.Helper()
	newest := 0
	for _, n := range nodes {
		if n.Game() != nil {
			newest = max(newest, n.Game().newest)
		}
	}
	s.within(limit, "they play", func() bool {
		return all(nodes, func(n *Node) bool {
			return n.Game() != nil && n.Game().confirmed > newest+10 && n.seats() == n.Room().Seats() && n.member.at.onePath(nodes[0].member.at)
		})
	})
}

// view returns the view that a node follows or last followed.
func (n *Node) view() ordering.View { return n.member.log.Status().View }

// sees returns the members as the node has heard of them, such as " A(away) B C(watches)".
func (n *Node) sees() string { return roll(n.member.log.Members()) }

func (s script) expectRoom(n *Node, members string) {
	s.t.Helper()
	s.expect(n.sees() == " "+members, "%s sees%s, not %s", n, n.sees(), members)
}

// ledBy waits until the nodes are settled under a sequencer.
func (s script) ledBy(limit time.Duration, leader *Node, nodes ...*Node) {
	s.t.Helper()
	s.within(limit, leader.person+" leads", func() bool {
		return all(nodes, func(n *Node) bool {
			return n.Room().Status().Settled && n.view().Leader == leader.member.id && n.view() == leader.view()
		})
	})
}

// listen collects the entries of one kind that a node hears from now on.
func listen(n *Node, kind ordering.Kind) *[]ordering.Entry {
	var entries []ordering.Entry
	n.Hear = func(e ordering.Entry) {
		if e.Kind == kind && (kind != ordering.Message || numberOf(e) != 0) {
			entries = append(entries, e)
		}
	}
	return &entries
}

func (n *Node) hasHeardItself() bool { return n.member.at.last().said[n.member.id] == n.member.said }

// dropsSeen returns the steps from which a node has been told that the game plays a seat.
func (n *Node) dropsSeen() (steps []int) {
	for _, e := range n.Game().Told(lockstep.SeatDropped) {
		steps = append(steps, e.Step)
	}
	return steps
}

// reaches returns the first step for which a node lacks a seat's input.
func (n *Node) reaches(seat int) int { return n.Room().Streams().Seats(nil)[seat].Next }

func without(nodes []*Node, gone ...*Node) []*Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return slices.Contains(gone, n) })
}

func eachWay(t *testing.T, test func(*testing.T, lockstep.Options)) {
	for name, options := range ways {
		if !testing.Short() || options == rollback {
			t.Run(name, func(t *testing.T) { test(t, options) })
		}
	}
}
