package room_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testjoin"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
)

func TestAnyMemberAdmitsALatecomerWhoGetsTheCharter(t *testing.T) {
	n, ann := found(t, room.Charter{Timeout: 5 * time.Second, Public: true, Verifier: []byte("v")}, lobby.Settings{Seats: 2})
	n.join("wes", "ann", watching)
	bob := n.join("bob", "wes")
	if !reflect.DeepEqual(bob.Charter(), ann.Charter()) {
		t.Errorf("bob has %+v, and ann %+v", bob.Charter(), ann.Charter())
	}
	if got := fmt.Sprint(ann.Lobby().State().Players); got != "[ann bob]" || bob.Seats() != 1 || bob.Status().Sequencer != "ann" {
		t.Errorf("the players are %s, and bob's status is %+v", got, bob.Status())
	}
}

func TestNothingCanBeSaidBeforeAdmission(t *testing.T) {
	n, _ := found(t, room.Charter{}, lobby.Settings{Seats: 2})
	bob := n.ask("bob", "nobody")
	n.Run(5 * time.Second)
	if !errors.Is(bob.Send(nil), room.ErrJoining) || !errors.Is(bob.Keep("k", nil), room.ErrJoining) || bob.Lobby() != nil {
		t.Error("bob acts as a member")
	}
	bob.AddDoors([]string{"ann"})
	n.Until("bob gets in by the next door", time.Second, func() bool { return bob.Status().ID != 0 })
}

func TestFullRoomRefusesAPlayerAndAdmitsAWatcher(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 3})
	n.join("bob", "ann")
	n.refused(n.answer("pair", "ann", func(c *room.Config, _ *[]byte) { c.Profile.Locals = 2 }), room.ErrFull, "3 seats")
	n.join("cat", "ann")
	n.refused(n.answer("dan", "bob"), room.ErrFull, "all 3 seats are taken")
	if n.join("dan", "ann", watching); ann.IsMember("pair") || !ann.IsMember("dan") {
		t.Errorf("the members are %+v", ann.Lobby().State().Members)
	}
}

func TestFullRoomAdmitsItsOwnPlayerAfterARestart(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 2})
	n.join("bob", "ann")
	if bob := n.join("bob", "ann"); bob.Seats() != 1 || len(ann.Log().Members()) != 2 {
		t.Errorf("bob has %d seats among %+v", bob.Seats(), ann.Log().Members())
	}
}

func TestTwoWhoRaceForTheLastSeatDoNotBothGetIt(t *testing.T) {
	n, _ := found(t, room.Charter{}, lobby.Settings{Seats: 2})
	bob, cat := n.ask("bob", "ann"), n.ask("cat", "ann")
	if n.Run(time.Second); bob.Seats()+cat.Seats() != 1 {
		t.Errorf("bob has %d seats, and cat %d", bob.Seats(), cat.Seats())
	}
}

func TestSixtyFifthMemberIsRefusedUntilAnotherIsAway(t *testing.T) {
	n, ann := found(t, room.Charter{Timeout: 500 * time.Millisecond}, lobby.Settings{Seats: 2})
	for i := 1; i < ordering.MaxMembers; i++ {
		n.ask(fmt.Sprint("watcher", i), "ann", watching)
	}
	n.Until("the room is full", time.Second, func() bool { return n.nodes[ordering.MaxMembers-1].Status().ID != 0 })
	n.refused(n.answer("late", "ann", watching), room.ErrFull, "64 members")
	n.nodes[1].dead = true
	n.Until("one is away", time.Second, func() bool { return ann.Log().Members()[1].Away })
	if n.join("late", "ann", watching); len(ann.Log().Members()) != ordering.MaxMembers {
		t.Errorf("%d members", len(ann.Log().Members()))
	}
}

func TestLockedRoomAdmitsOnlyWithItsKeyWhichNeverTravelsInARequest(t *testing.T) {
	n, ann := found(t, room.Charter{Locked: true}, lobby.Settings{Seats: 4})
	n.lose = func(p packet) bool {
		if (p.from == "bob" || p.to == "eve") && bytes.Contains(p.data, roomKey) {
			t.Errorf("%s sent %s the key", p.from, p.to)
		}
		return false
	}
	n.refused(n.answer("eve", "ann"), room.ErrLocked, "password")
	n.refused(n.answer("eve", "ann", withKey([]byte("a guess"))), room.ErrLocked, "password")
	if n.join("bob", "ann", withKey(roomKey)); ann.IsMember("eve") {
		t.Error("eve is a member")
	}
}

func TestAnothersRequestOpensNoLockedRoom(t *testing.T) {
	n, ann := found(t, room.Charter{Locked: true}, lobby.Settings{Seats: 4})
	n.garbled = true
	n.lose = func(p packet) bool {
		if p.from == "bob" {
			n.flying = append(n.flying, packet{"eve", p.to, p.data})
		}
		if p.to == "eve" && bytes.Contains(p.data, roomKey) {
			t.Error("eve was sent a welcome")
		}
		return false
	}
	if n.join("bob", "ann", withKey(roomKey)); ann.IsMember("eve") {
		t.Error("eve is a member")
	}
}

func TestAnotherGameIDIsRefusedWithBothNames(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 2})
	bob := n.answer("bob", "ann", func(c *room.Config, _ *[]byte) { c.App = "chess" })
	if n.refused(bob, nil, `the room is for another game, "paddles", and this is "chess"`); ann.IsMember("bob") {
		t.Error("bob is a member")
	}
}

func TestRemovedMemberIsToldAndKeptOutAtEveryDoor(t *testing.T) {
	for _, options := range [][]option{nil, {watching}} {
		n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 4})
		eve := n.join("eve", "ann", options...)
		n.Must(ann.Lobby().Remove("eve"))
		n.Until("eve is out", time.Second, func() bool { return eve.Status().Closed && !ann.IsMember("eve") })
		n.refused(eve, room.ErrRemoved, "removed")
		n.join("bob", "ann")
		n.refused(n.answer("eve", "bob"), room.ErrRemoved, "removed")
	}
}

func TestHostCanRemoveTheSequencer(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 2})
	bob := n.join("bob", "ann")
	n.Must(ann.Lobby().PassHost("bob"))
	n.Run(100 * time.Millisecond)
	n.Must(bob.Lobby().Remove("ann"))
	n.Until("ann is out", time.Second, func() bool { return ann.Status().Closed && !bob.IsMember("ann") })
	n.refused(ann, room.ErrRemoved, "removed")
}

func TestMemberRemovedWhileAwayIsToldWhenItComesBack(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 4})
	n.join("bob", "ann")
	eve := n.join("eve", "ann")
	n.unplug("eve")
	n.Run(5 * time.Second)
	n.Must(ann.Lobby().Remove("eve"))
	n.Run(5 * time.Second)
	n.lose = nil
	n.Until("eve is told", 3*time.Second, func() bool { return eve.Status().Closed })
	n.refused(eve, room.ErrRemoved, "removed")
}

func TestNodeWhoseClockWentBackIsAdmittedAboveItsOldIncarnation(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 2})
	old := n.join("bob", "ann").Status().ID
	bob := n.join("bob", "ann", func(c *room.Config, _ *[]byte) { c.ID = old - 500 })
	if bob.Status().ID <= old || bob.Seats() != 1 || len(ann.Log().Members()) != 2 {
		t.Errorf("bob was %d, and is %d among %+v", old, bob.Status().ID, ann.Log().Members())
	}
}

func TestTwoRestartsOnAClockThatWentBackAreTwoIncarnations(t *testing.T) {
	n, _ := found(t, room.Charter{}, lobby.Settings{Seats: 2})
	n.join("wes", "ann", watching)
	old := n.join("bob", "ann", watching).Status().ID
	n.unplug("wes") // so it knows only the oldest
	first := n.join("bob", "ann", watching, func(c *room.Config, _ *[]byte) { c.ID = old - 500 }).Status().ID
	n.lose = func(p packet) bool { return p.from == "ann" && p.to == "wes" }
	bob := n.ask("bob", "wes", watching, func(c *room.Config, _ *[]byte) { c.ID = old - 400 })
	n.Run(100 * time.Millisecond)
	n.lose = nil
	n.Until("bob is admitted", 5*time.Second, func() bool { return bob.Lobby() != nil })
	if bob.Status().ID == first {
		t.Errorf("both are %d", first)
	}
}

func TestLargeWelcomeArrivesDespiteLoss(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	settings := lobby.Settings{Seats: 2, Details: make([]byte, lobby.MaxDetails)}
	_, _ = random.Read(settings.Details)
	n, _ := found(t, room.Charter{}, settings)
	n.lose = func(packet) bool { return random.Uint64()%5 == 0 }
	bob := n.ask("bob", "ann")
	n.Until("bob is admitted", 10*time.Second, func() bool { return bob.Lobby() != nil })
	if !bytes.Equal(bob.Lobby().State().Settings.Details, settings.Details) {
		t.Error("the settings differ")
	}
}

func TestPacketForAnotherRoomIsIgnored(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 2})
	bob, config := n.add("bob")
	bob.Room = room.Join(0, config, roomID+1, nil, []string{"ann"})
	if n.Tick(); room.PacketRoom(n.flying[0].data) != roomID+1 {
		t.Error("the packet does not name its room")
	}
	if n.Run(time.Second); ann.IsMember("bob") {
		t.Error("bob is a member")
	}
}

func TestOneWhoAsksAsManyIncarnationsKeepsNobodyElseWaiting(t *testing.T) {
	n, _ := found(t, room.Charter{}, lobby.Settings{Seats: 2})
	for range 2 * ordering.MaxMembers {
		n.ask("eve", "ann", watching)
		n.Tick()
	}
	n.join("bob", "ann")
}

func TestRoomWhereStrangersKnockAdmitsNobodyWithoutItsKeyAtAnyMember(t *testing.T) {
	n, ann := found(t, room.Charter{Knock: true}, lobby.Settings{Seats: 4})
	bob := n.join("bob", "ann", withKey(roomKey))
	n.refused(n.answer("eve", "ann"), room.ErrLocked, "")
	ann.Leave()
	n.Until("ann has left", time.Second, func() bool { return !bob.IsMember("ann") })
	n.refused(n.answer("eve", "bob", watching), room.ErrLocked, "")
	if bob.IsMember("eve") {
		t.Error("eve is a member")
	}
}

func TestOneWhoGivesUpBeforeItsWelcomeHoldsNoSeat(t *testing.T) {
	n, ann := found(t, room.Charter{Timeout: time.Minute}, lobby.Settings{Seats: 2})
	n.lose = func(p packet) bool { return p.to == "bob" }
	bob := n.ask("bob", "ann")
	n.Until("bob has a seat", time.Second, func() bool { return ann.Lobby().State().Seated() == 2 })
	bob.GiveUpSeats()
	n.Tick()
	bob.dead = true
	n.Until("the seat is free", time.Second, func() bool { return ann.Lobby().State().Seated() == 1 })
	if cat := n.join("cat", "ann"); cat.Seats() != 1 {
		t.Error("cat has no seat")
	}
}

func TestTheTestKitsRequestIsAdmitted(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 2})
	n.Must(ann.Receive(n.Now, "bob", testjoin.Request(roomID, 5, "paddles", "Bob", 1)))
	n.Run(100 * time.Millisecond)
	if bob, _ := ann.Lobby().State().Member("bob"); bob.Name != "Bob" || bob.Locals != 1 {
		t.Errorf("bob is %+v", bob)
	}
}
