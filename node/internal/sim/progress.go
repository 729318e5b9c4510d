package sim

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/ordering"
)

const (
	// recovery is how long a healed room may take to get everybody playing.
	recovery = 30 * time.Second
	// provenSteps is how many steps it must then play without a hitch.
	provenSteps = 12
	// standOff is how long branches get to meet before their people take it that neither will give way.
	standOff = 10 * time.Second
)

func all(nodes []*Node, holds func(*Node) bool) bool {
	return !slices.ContainsFunc(nodes, func(n *Node) bool { return !holds(n) })
}

func (w *World) those(holds func(*Node) bool) []*Node {
	return slices.DeleteFunc(slices.Clone(w.Nodes), func(n *Node) bool { return !holds(n) })
}

// inRoom reports whether the node has been admitted and means to stay.
func (n *Node) inRoom() bool { return !n.dead && !n.leaving && n.member != nil }

func (n *Node) hosts() bool { return n.inRoom() && n.room.Lobby().State().Host == n.person }

// seats counts the seats for which the node has given inputs, and still does.
func (n *Node) seats() (held int) {
	if s := n.room.Streams(); s != nil && n.game != nil && n.game.streams == s {
		for _, seat := range s.Seats(nil) {
			if seat.Mine && seat.Next > 0 && n.game.sampled >= seat.Next {
				held++
			}
		}
	}
	return held
}

// Heal ends every fault, and makes it a broken rule unless all who are left come
// to play one game in one branch.
func (w *World) Heal() {
	w.RestorePaths()
	for _, n := range w.Nodes {
		n.SlowCalls = 0
		n.Stop(false)
		n.Hang(false)
	}
	var (
		lack    string
		proven  *Game
		from    int
		waiting time.Duration
	)
	const glance = 100 * time.Millisecond
	limit := recovery
	if slices.ContainsFunc(w.Nodes, func(n *Node) bool { return n.game != nil && n.game.alwaysWrong }) {
		limit *= 3 // its repairs must fail first, however slowly the run goes
	}
	for end := w.now + limit; w.err == nil; w.Run(glance) {
		nodes := w.those(func(n *Node) bool { return !n.dead })
		if !slices.ContainsFunc(nodes, (*Node).inRoom) {
			return
		}
		waiting += glance
		if all(nodes, func(n *Node) bool { return !n.room.Status().Waiting }) {
			waiting = 0
		}
		w.actAsPeople(nodes, waiting, limit-(end-w.now))
		lack = w.lack(nodes)
		switch {
		case lack != "":
			proven = nil
		case proven != nodes[0].game:
			proven, from = nodes[0].game, nodes[0].game.newest
		case all(nodes, func(n *Node) bool { return n.game.confirmed > from+provenSteps }):
			w.tell("all is well, %v after healing", limit-(end-w.now))
			return
		}
		if w.now > end {
			w.failf("no progress in %v: %s\n%s", limit, lack, w.describe())
		}
	}
}

// actAsPeople does what the room leaves to its people. waiting is how long some
// node has been asking whether to play on, and healed how long the faults have been over.
func (w *World) actAsPeople(nodes []*Node, waiting, healed time.Duration) {
	apart := w.apart(nodes) != ""
	for _, n := range nodes {
		if !n.inRoom() {
			continue
		}
		if n.room.Status().Waiting && waiting > time.Second && n.missesTheDead() {
			n.SayPlayOn()
		}
		if n.member.log.Status().Unheard > 0 && w.now%time.Second >= 100*time.Millisecond {
			continue // nobody presses a button ten times a second
		}
		s := n.room.Streams()
		switch {
		case s == nil && n.game != nil && w.innocent(n) && !w.setup.Run.NoStates && !w.setup.Run.FromHost:
			w.failf("%s's game was abandoned for %s's failure", n, w.log.culprit)
		case slices.ContainsFunc(nodes, n.feudsWith), healed > standOff && slices.ContainsFunc(nodes, n.usurps):
			n.Leave()
		case (n.hosts() && !apart || len(n.room.Lobby().State().Players) > 0) && n.room.Lobby().State().Seated() == 0:
			// A watcher must play before it can take over from players who are away.
			_ = n.Do(func(r *room.Room) error { return r.Lobby().Play(1) }) // tried again until it works
		case s == nil && n.hosts() && !apart:
			_ = n.Start()
		case s == nil:
		case n.hosts() && (s.Options().NoStates && (apart || !all(nodes, (*Node).inTheGame)) || n.gaveUp() && w.log.culprit == nil):
			w.tell("%s ends the game", n)
			_ = n.Do(func(r *room.Room) error { return r.Lobby().End() })
		case n.gaveUp():
			n.Leave()
		case s.Paused() != "" && n.room.Seats() > 0:
			_ = n.Do(func(*room.Room) error { return s.Pause(false) })
		}
	}
}

// feudsWith reports whether two nodes have each removed the other, in their own branches.
func (n *Node) feudsWith(other *Node) bool {
	return other != n && other.inRoom() && n.room.Lobby().Removed(other.person) && other.room.Lobby().Removed(n.person)
}

// usurps reports whether the node leads a branch that has removed another branch's leader, to
// whom it is only a watcher. Nobody gives way to a watcher, nor to somebody who was removed.
func (n *Node) usurps(other *Node) bool {
	if !n.leads() || !other.leads() || !n.room.Lobby().Removed(other.person) || other.room.Lobby().State().Host == n.person {
		return false
	}
	return !slices.ContainsFunc(other.member.log.Members(), func(m ordering.Member) bool { return m.Person == n.person && m.Player })
}

func (n *Node) leads() bool { return n.inRoom() && n.member.log.Status().View.Leader == n.member.id }

// missesTheDead reports whether the node listens for somebody who will never answer:
// who is gone, or has gone on in a view with no players.
func (n *Node) missesTheDead() bool {
	for peer := range n.member.log.Peers {
		if other := n.w.node(peer.Person); n.member.log.Silence(peer.ID) > 0 && (!other.inRoom() || other.member.id != peer.ID || players(other.member.log.Members()) == 0) {
			return true
		}
	}
	return false
}

// gameError returns what has ended the node's part in the game that is running, if anything
// has. That stands when the node is admitted afresh.
func (n *Node) gameError() error {
	if n.game == nil || n.room.Streams() == nil || n.game.start.Seed != n.room.Lobby().State().Start.Seed {
		return nil
	}
	return n.game.Err
}

// gaveUp reports whether a desync has ended the node's part in the game that is running.
func (n *Node) gaveUp() bool { return errors.Is(n.gameError(), lockstep.ErrDesync) }

// inTheGame reports whether a run without states still has a part for the node.
func (n *Node) inTheGame() bool {
	if n.member == nil || n.room.Streams() == nil || n.game == nil || n.game.streams != n.room.Streams() {
		return n.gameError() == nil // with no error, it is too early to tell
	}
	held := len(slices.DeleteFunc(n.room.Streams().Seats(nil), func(seat lockstep.Seat) bool { return !seat.Mine }))
	return n.game.Err == nil && (held >= n.room.Seats() || !dropsAreFinal(n.room.Streams().Options()))
}

// apart says why the nodes are not all present in one view, if they are not.
func (w *World) apart(nodes []*Node) string {
	for _, n := range nodes {
		if !n.inRoom() {
			return fmt.Sprint(n, " is not in the room")
		}
		first, status := nodes[0].member, n.room.Status()
		if !status.Settled || status.Rejoining || n.member.log.Status().View != first.log.Status().View || !n.member.at.onePath(first.at) {
			return fmt.Sprint(n, " is not settled in the view of ", nodes[0])
		}
		present := 0
		for _, m := range n.member.log.Members() {
			if other := w.node(m.Person); m.Away == (other.inRoom() && other.member.id == m.ID) {
				return fmt.Sprint(n, " is wrong about whether ", other, " is there")
			} else if !m.Away {
				present++
			}
		}
		if present != len(nodes) {
			return fmt.Sprint(n, " lacks a member")
		}
	}
	return ""
}

// lack says what keeps the nodes from being one room in one game, if anything does.
func (w *World) lack(nodes []*Node) string {
	if why := w.apart(nodes); why != "" {
		return why
	}
	first := nodes[0]
	for _, n := range nodes {
		m, s, g := n.member, n.room.Streams(), n.game
		switch {
		case m.at.last().said[m.id] != m.said:
			return fmt.Sprint(n, " has not heard all that it said")
		case !bytes.Equal(n.room.Lobby().Snapshot(), first.room.Lobby().Snapshot()):
			return fmt.Sprint(n, " has another lobby than ", first)
		case plays(m.log.Members(), m.id) != (n.room.Seats() > 0):
			return fmt.Sprint(n, " has another role in the log than in the lobby")
		case !plays(m.log.Members(), m.at.last().sequencer):
			return "the sequencer is no player"
		case s == nil || g == nil || g.streams != s || g.Err != nil:
			return fmt.Sprint(n, " has no game")
		case n.seats() != n.room.Seats():
			return fmt.Sprint(n, " does not have its seats")
		case g.State.Flaw != first.game.State.Flaw && !s.Options().NoStates:
			return fmt.Sprint(n, " has another game than ", first)
		}
	}
	return ""
}

// describe says where each node stands.
func (w *World) describe() string {
	var b strings.Builder
	for _, n := range w.those((*Node).Alive) {
		fmt.Fprintf(&b, "%s: rejoining %t", n, n.room.Status().Rejoining)
		if n.member != nil {
			fmt.Fprintf(&b, ", %+v;%s; host %s", n.member.log.Status(), roll(n.member.log.Members()), n.room.Lobby().State().Host)
		}
		if s := n.room.Streams(); s != nil && n.game != nil {
			_, _, needs := s.NeedsState()
			seats := slices.DeleteFunc(s.Seats(nil), func(seat lockstep.Seat) bool { return seat.Person == "" })
			fmt.Fprintf(&b, "\n   known %d, confirmed %d, at %d, paused by %q, needs a state %t, error %v, %d of %d seats: %v",
				s.Known(), s.Confirmed(), n.game.Progress.Step, s.Paused(), needs, n.game.Err, n.seats(), n.room.Seats(), seats)
		}
		b.WriteByte('\n')
	}
	return b.String()
}
