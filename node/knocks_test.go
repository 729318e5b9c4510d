package node_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func hostPrivate(t *testing.T, n *node.Node) *node.Room {
	t.Helper()
	r, err := n.Host(node.RoomConfig{Name: "den", Knock: true, Settings: lobby.Settings{Seats: 8}, Timeout: time.Minute}, node.Entrance{})
	succeed(t, err)
	return r
}

// neighbour starts a stranger on the LAN of some nodes.
func neighbour(ctx context.Context, t *testing.T, of ...*node.Node) *node.Node {
	t.Helper()
	n := loner(t)
	for _, other := range of {
		succeed(t, n.Reach(ctx, other.Addrs()[0]))
	}
	return n
}

// A visit is a join that is under way.
type visit struct {
	knocking, done chan struct{}
	cancel         func()
	room           *node.Room
	err            error
}

func startVisit(ctx context.Context, t *testing.T, n *node.Node, text string) *visit {
	t.Helper()
	listing, err := n.Find(ctx, text)
	succeed(t, err)
	v := &visit{knocking: make(chan struct{}, 1), done: make(chan struct{})}
	ctx, v.cancel = context.WithCancel(ctx)
	go func() {
		defer close(v.done)
		v.room, v.err = n.Join(ctx, listing, node.Entrance{Knocking: v.knocking})
	}()
	t.Cleanup(func() { v.cancel(); <-v.done })
	return v
}

func (v *visit) result() error { <-v.done; return v.err }

// knockAt starts a visit, and waits until it has been told to wait.
func knockAt(ctx context.Context, t *testing.T, n *node.Node, text string) *visit {
	t.Helper()
	v := startVisit(ctx, t, n, text)
	select {
	case <-v.knocking:
	case <-v.done:
		t.Fatalf("a stranger's join ended without a knock, with the error %v", v.err)
	}
	return v
}

// walkIn joins a room in which nobody answers knocks.
func walkIn(ctx context.Context, t *testing.T, n *node.Node, text string) *node.Room {
	t.Helper()
	node.ShortenKnocks(n, 20*time.Second)
	return joinBy(ctx, t, n, text)
}

func seeKnocks(ctx context.Context, t *testing.T, r *node.Room, from ...*node.Node) {
	t.Helper()
	until(ctx, t, r.Changed, func() bool {
		return slices.EqualFunc(r.Knocks(), from, func(k node.Knock, n *node.Node) bool { return k == node.Knock{Person: n.ID(), Name: n.Name()} })
	})
}

func TestStrangerWaitsAtEveryMemberAndIsLetInForOneRoom(t *testing.T) {
	ctx, nodes := party(t, 2)
	den := hostPrivate(t, nodes[0])
	sibling := walkIn(ctx, t, nodes[1], "den")
	stranger := neighbour(ctx, t, nodes...)
	v := knockAt(ctx, t, stranger, "den")
	seeKnocks(ctx, t, den, stranger)
	seeKnocks(ctx, t, sibling, stranger)
	if state := den.Lobby(); len(state.Members) != 2 {
		t.Fatalf("before any answer, the members are %+v", state.Members)
	}
	succeed(t, sibling.LetIn(stranger.ID(), false))
	succeed(t, v.result())
	seeKnocks(ctx, t, den)

	sibling.Leave()
	v.room.Leave()
	walkIn(ctx, t, stranger, "den").Leave() // by a member that did not let it in

	den.Leave()
	hostPrivate(t, nodes[1])
	knockAt(ctx, t, stranger, "den")
}

func TestAlwaysOutlastsARestartUntilItIsUndone(t *testing.T) {
	ctx, _ := party(t, 0)
	config := node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: onLoopback}
	stranger := loner(t)
	session := func(play func(*node.Node, *node.Room)) {
		n, err := node.Start(config)
		succeed(t, err)
		defer n.Close()
		succeed(t, stranger.Reach(ctx, n.Addrs()[0]))
		play(n, hostPrivate(t, n))
	}
	keyless := func(r *node.Room) string {
		invite, err := discovery.ParseInvite(r.Invite())
		succeed(t, err)
		invite.Key = nil
		return invite.String()
	}
	session(func(_ *node.Node, den *node.Room) {
		v := knockAt(ctx, t, stranger, keyless(den))
		succeed(t, den.LetIn(stranger.ID(), true))
		succeed(t, v.result())
		v.room.Leave()
	})
	session(func(n *node.Node, den *node.Room) {
		walkIn(ctx, t, stranger, keyless(den)).Leave()
		succeed(t, n.Home().StopLettingIn(stranger.ID()))
		knockAt(ctx, t, stranger, keyless(hostPrivate(t, n)))
	})
}

func TestFriendsAndHoldersOfTheInviteOrCodeDoNotKnock(t *testing.T) {
	ctx, nodes := party(t, 1)
	den, friend := hostPrivate(t, nodes[0]), loner(t)
	succeed(t, friend.Reach(ctx, nodes[0].Contact()))
	walkIn(ctx, t, friend, "den")
	walkIn(ctx, t, loner(t), den.Invite())
	holder := neighbour(ctx, t, nodes[0])
	node.BePatient(holder)
	walkIn(ctx, t, holder, den.Code())
}

func TestNobodyKnocksAtAPublicRoomOrOneWithAPassword(t *testing.T) {
	ctx, nodes := party(t, 1)
	stranger := neighbour(ctx, t, nodes[0])
	for name, password := range map[string]string{"public": "", "locked": "swordfish"} {
		_, err := nodes[0].Host(node.RoomConfig{Name: name, Knock: true, Public: password == ""}, node.Entrance{Password: password})
		succeed(t, err)
		listing, err := stranger.Find(ctx, name)
		succeed(t, err)
		_, err = stranger.Join(ctx, listing, node.Entrance{Password: password})
		succeed(t, err)
	}
}

func TestKnockEndsClearlyHoweverItEnds(t *testing.T) {
	ctx, nodes := party(t, 2)
	first := hostPrivate(t, nodes[0])
	den := walkIn(ctx, t, nodes[1], "den")
	node.BePatient(nodes[0])
	first.Leave() // the rule outlasts its maker
	stranger := neighbour(ctx, t, nodes[1])

	v := knockAt(ctx, t, stranger, "den")
	seeKnocks(ctx, t, den, stranger)
	v.cancel()
	seeKnocks(ctx, t, den)
	if err := v.result(); !errors.Is(err, context.Canceled) || den.LetIn(stranger.ID(), false) == nil {
		t.Errorf("a cancelled knock gave %v, or could still be answered", err)
	}

	node.ShortenKnocks(stranger, time.Second)
	if err := startVisit(ctx, t, stranger, "den").result(); !errors.Is(err, node.ErrUnanswered) {
		t.Errorf("an unanswered knock gave %v", err)
	}
	seeKnocks(ctx, t, den)
	node.ShortenKnocks(stranger, node.KnockFor)

	v = knockAt(ctx, t, stranger, "den")
	seeKnocks(ctx, t, den, stranger)
	succeed(t, den.TurnAway(stranger.ID()))
	if err, again := v.result(), startVisit(ctx, t, stranger, "den").result(); !errors.Is(err, node.ErrTurnedAway) || !errors.Is(again, node.ErrTurnedAway) {
		t.Errorf("a refused knock gave %v, and the next %v", err, again)
	}

	v = knockAt(ctx, t, neighbour(ctx, t, nodes[1]), "den")
	den.Leave()
	if err := v.result(); err == nil || !strings.Contains(err.Error(), "the room closed") {
		t.Errorf("a knock at a room that closed gave %v", err)
	}
}

func TestEntranceServesForAnotherKnock(t *testing.T) {
	ctx, nodes := party(t, 1)
	den, stranger, knocking := hostPrivate(t, nodes[0]), neighbour(ctx, t, nodes[0]), make(chan struct{}, 1)
	listing, err := stranger.Find(ctx, den.Name())
	succeed(t, err)
	for range 2 {
		waiting, giveUp := context.WithCancel(ctx)
		go func() { <-knocking; giveUp() }()
		if _, err := stranger.Join(waiting, listing, node.Entrance{Knocking: knocking}); !errors.Is(err, node.ErrUnanswered) || !errors.Is(err, context.Canceled) {
			t.Fatalf("a knock that was given up gave %v", err)
		}
	}
}

// answerKnocks makes a node pose as a member of a room, and give every knock one answer at once.
func answerKnocks(t *testing.T, room uint64, answer error) *impostor {
	i := newImpostor(t)
	joining.Serve(i.Host(), joining.Keeper{
		Rooms:  func() []uint64 { return []uint64{room} },
		Lookup: func(uint64) (joining.Room, bool) { return joining.Room{Key: []byte("a false key"), Knock: true}, true },
		Knock: func(context.Context, uint64, joining.Knocker, func()) error {
			i.requests.Add(1)
			return answer
		},
	})
	return i
}

func TestFalseMemberTurnsNobodyAway(t *testing.T) {
	ctx, nodes := party(t, 1)
	den, stranger := hostPrivate(t, nodes[0]), loner(t)
	fake := answerKnocks(t, den.ID(), joining.ErrTurnedAway)
	succeed(t, fake.meet(t, stranger).Advertise(discovery.Advert{Room: den.ID(), Name: "den"}))
	until(ctx, t, stranger.Changed, func() bool { return len(stranger.Rooms()) == 1 }) // so it is the longest known
	succeed(t, stranger.Reach(ctx, nodes[0].Addrs()[0]))
	until(ctx, t, stranger.Changed, func() bool { // a new room is advertised a moment after Host returns
		rooms := node.DiscoveryOf(stranger).Rooms()
		return len(rooms) == 1 && len(rooms[0].Peers) == 2
	})
	v := knockAt(ctx, t, stranger, "den")
	until(ctx, t, ticks, func() bool { return fake.requests.Load() > 0 })
	succeed(t, den.LetIn(stranger.ID(), false))
	succeed(t, v.result())
}

func TestFriendInTheRoomIsAskedBeforeAnybodyElse(t *testing.T) {
	ctx, nodes := party(t, 1)
	den, friend := hostPrivate(t, nodes[0]), loner(t)
	succeed(t, friend.Reach(ctx, nodes[0].Contact()))
	listing, err := friend.Find(ctx, "den")
	succeed(t, err)
	fake := answerKnocks(t, den.ID(), nil)
	node.MeshOf(friend).Learn(fake.info())
	node.BePatient(friend)
	soon, cancel := context.WithTimeout(ctx, 30*time.Second) // a false key leads nowhere
	defer cancel()
	_, err = friend.Join(soon, node.AnsweredBy(listing, fake.info()), node.Entrance{})
	if succeed(t, err); fake.requests.Load() > 0 {
		t.Error("the impostor was knocked at")
	}
}

func TestOneMemberTurnsAStrangerAwayForAll(t *testing.T) {
	ctx, nodes := party(t, 2)
	den := hostPrivate(t, nodes[0])
	sibling := walkIn(ctx, t, nodes[1], "den")
	stranger := neighbour(ctx, t, nodes...)
	v := knockAt(ctx, t, stranger, "den")
	seeKnocks(ctx, t, den, stranger)
	seeKnocks(ctx, t, sibling, stranger)
	succeed(t, sibling.TurnAway(stranger.ID()))
	if err := v.result(); !errors.Is(err, node.ErrTurnedAway) || len(den.Messages()) > 0 {
		t.Errorf("the knock gave %v, or the game got a message", err)
	}
	seeKnocks(ctx, t, den)
}

func TestKnockPastTheLimitWaitsItsTurnAndKeepsNoFriendOut(t *testing.T) {
	ctx, nodes := party(t, 2)
	den := hostPrivate(t, nodes[0])
	var strangers []*node.Node
	for i := range 3 {
		strangers = append(strangers, neighbour(ctx, t, nodes[0]))
		knockAt(ctx, t, strangers[i], "den")
	}
	seeKnocks(ctx, t, den, strangers[:2]...)
	succeed(t, den.TurnAway(strangers[0].ID()))
	seeKnocks(ctx, t, den, strangers[1:]...)
	walkIn(ctx, t, nodes[1], "den")
}

func TestJoinThatIsCancelledLeavesNobodyBehind(t *testing.T) {
	ctx, nodes := party(t, 2)
	den := hostDen(t, nodes[0], lobby.Settings{})
	listing, err := nodes[1].Find(ctx, "den")
	succeed(t, err)
	node.BePatient(nodes[1])
	isMember := func() bool { return len(den.Lobby().Members) > 1 }
	for range 10 {
		changed := den.Changed()
		v := &visit{done: make(chan struct{})}
		asking, cancel := context.WithCancel(ctx)
		go func() {
			defer close(v.done)
			v.room, v.err = nodes[1].Join(asking, listing, node.Entrance{})
		}()
		<-changed // the room has logged the newcomer, which has yet to hear of it
		cancel()
		if v.result() == nil {
			v.room.Leave()
		}
		soon, stop := context.WithTimeout(ctx, 20*time.Second) // well within the room's timeout
		until(soon, t, den.Changed, func() bool { return !isMember() })
		stop()
	}
}
