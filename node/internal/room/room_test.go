package room_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

var withRollback = lockstep.Options{Lane: true, Rollback: 8}

// playing returns a room of four seats in which ann, bob and cat have just started a game.
func playing(t testing.TB, charter room.Charter, options lockstep.Options) (n *network, ann, bob, cat *node) {
	n, ann = found(t, charter, lobby.Settings{Seats: 4, Options: options})
	bob, cat = n.join("bob", "ann"), n.join("cat", "ann")
	n.Must(ann.Lobby().Start(1, nil))
	n.Run(300 * time.Millisecond)
	return n, ann, bob, cat
}

func TestGamesOwnMessagesShareTheLogWhateverTheirFirstByte(t *testing.T) {
	n, ann, bob, cat := playing(t, room.Charter{}, lockstep.Options{})
	want := []string{"bob:"}
	n.Must(bob.Send(nil))
	for first := range 256 {
		n.Must(bob.Send([]byte{byte(first), 1}))
		want = append(want, "bob:"+string([]byte{byte(first), 1}))
	}
	n.inStep(ann, bob, cat)
	for _, c := range n.nodes {
		if !slices.Equal(c.heard, want) {
			t.Errorf("%s heard %q", c.person, c.heard)
		}
	}
}

func TestLargestMessageArrivesAndALargerIsRefused(t *testing.T) {
	n, ann, bob, cat := playing(t, room.Charter{}, withRollback)
	if bob.Send(make([]byte, room.MaxMessage+1)) == nil {
		t.Error("a message over the limit was accepted")
	}
	n.Must(bob.Send(make([]byte, room.MaxMessage)))
	if n.inStep(ann, bob, cat); len(cat.heard) != 1 || len(cat.heard[0]) != len("bob:")+room.MaxMessage {
		t.Errorf("cat heard %d messages", len(cat.heard))
	}
}

func TestLostMemberIsAdmittedAfreshAndSaysItsPickAndKeptMessagesAgain(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 4})
	n.join("bob", "ann")
	cat := n.join("cat", "ann")
	n.unplug("cat")
	n.Must(cat.Lobby().Pick([]byte("ninja")))
	n.Must(cat.Keep("hat", []byte("red")))
	n.Run(4 * time.Second)
	for range 40 { // more than the log holds
		n.Must(ann.Send(make([]byte, room.MaxMessage)))
		n.Run(50 * time.Millisecond)
	}
	n.lose = nil
	n.Until("cat is back", 2*time.Second, func() bool { return cat.Status().Rejoined == 1 })
	n.Run(time.Second)
	member, _ := ann.Lobby().State().Member("cat")
	if kept := ann.Log().Kept(); string(member.Pick) != "ninja" || !member.Player || len(kept) != 1 || string(kept[0].Data) != "red" {
		t.Errorf("ann has %+v, and %+v kept", member, kept)
	}
}

func TestPlayerWhoseConnectionDroppedHearsWhatItMissedAndGetsItsSeatBack(t *testing.T) {
	for _, options := range []lockstep.Options{{}, {NoStates: true}, withRollback} {
		n, ann, bob, cat := playing(t, room.Charter{}, options)
		n.unplug("cat")
		n.Must(cat.Send([]byte("unsent")))
		n.Must(bob.Send([]byte("missed")))
		n.Until("cat's seat is the game's", 3500*time.Millisecond, func() bool { return ann.seated() == "ann bob - -" })
		n.Run(3 * time.Second)
		n.lose = nil
		n.Until("cat has its seat", 3*time.Second, func() bool { return ann.seated() == "ann bob cat -" })
		n.inStep(ann, bob, cat)
		if got := fmt.Sprint(cat.heard); got != "[bob:missed cat:unsent]" || cat.Status().Rejoined != 0 {
			t.Errorf("%+v: cat heard %s, and has the status %+v", options, got, cat.Status())
		}
	}
}

func TestSeatOfAPlayerWhoLeavesIsHandedToTheGameAndTheHostPasses(t *testing.T) {
	n, ann, bob, cat := playing(t, room.Charter{}, withRollback)
	ann.Leave()
	n.Until("ann has left", 300*time.Millisecond, func() bool { return ann.Status().Closed && cat.seated() == "- bob cat -" })
	if n.inStep(bob, cat); ann.Err() != nil || cat.Lobby().State().Host != "bob" {
		t.Errorf("ann left with %v, and the host is %s", ann.Err(), cat.Lobby().State().Host)
	}
}

func TestHostPassesTenSecondsAfterItIsAway(t *testing.T) {
	n, ann, bob, cat := playing(t, room.Charter{}, withRollback)
	ann.dead = true
	n.Until("ann is away", 3500*time.Millisecond, func() bool { return cat.Lobby().State().Members[0].Away })
	if took := n.Until("bob hosts", 10200*time.Millisecond, func() bool { return bob.Lobby().State().Host == "bob" }); took < 9900*time.Millisecond {
		t.Errorf("after %v", took)
	}
	n.Must(bob.Lobby().Start(2, nil))
	if n.Run(time.Second); cat.run != 2 || cat.seated() != "- bob cat -" {
		t.Errorf("run %d has %s", cat.run, cat.seated())
	}
}

func TestPersonWithNoSeatWatchesAndALatecomerTakesTheEmptyOne(t *testing.T) {
	n, ann, _, _ := playing(t, room.Charter{}, withRollback)
	n.Run(2 * time.Second)
	n.join("wes", "bob", watching)
	n.join("dan", "cat")
	n.Run(time.Second)
	if n.inStep(n.nodes...); ann.seated() != "ann bob cat dan" {
		t.Errorf("the seats are %s", ann.seated())
	}
}

func TestRematchSeatsAWatcherInsteadOfAPlayer(t *testing.T) {
	n, ann, _, _ := playing(t, room.Charter{}, withRollback)
	n.join("wes", "ann", watching)
	n.Must(ann.Lobby().Arrange([]string{"wes", "cat", "ann"}))
	n.Must(ann.Lobby().Start(2, nil))
	n.Run(2 * time.Second)
	if n.inStep(n.nodes...); ann.run != 2 || ann.seated() != "wes cat ann -" {
		t.Errorf("run %d has %s", ann.run, ann.seated())
	}
}

func TestSeatWhoseGameHangsIsDroppedAndItsPlayerStays(t *testing.T) {
	n, ann, bob, cat := playing(t, room.Charter{}, withRollback)
	cat.hung = true
	if took := n.Until("a drop", 3600*time.Millisecond, func() bool { return bob.seated() == "ann bob - -" }); took < 3*time.Second {
		t.Errorf("after %v", took)
	}
	if member, _ := ann.Lobby().State().Member("cat"); member.Away || !member.Player {
		t.Errorf("cat is %+v", member)
	}
}

func TestUnanimousRoomWaitsForASeatForEverOrUntilPlayOn(t *testing.T) {
	n, ann, bob, cat := playing(t, room.Charter{Unanimous: true}, withRollback)
	cat.hung = true
	if n.Run(30 * time.Second); !bob.Status().Waiting || bob.seated() != "ann bob cat -" {
		t.Fatalf("bob has %+v, with %s", bob.Status(), bob.seated())
	}
	bob.PlayOn()
	n.Until("a drop", time.Second, func() bool { return ann.seated() == "ann bob - -" })
	n.inStep(ann, bob)
}

func TestEachPlayerIsSentAtMost16kBASecondInDatagrams(t *testing.T) {
	n, ann, bob, cat := playing(t, room.Charter{}, withRollback)
	sent := 0
	n.lose = func(p packet) bool {
		if len(p.data) > 1100 {
			t.Errorf("a packet of %d bytes", len(p.data))
		}
		if p.from == "ann" && p.to == "bob" {
			sent += len(p.data) + 60 // the headers of IP, UDP and QUIC
		}
		return false
	}
	if n.inStep(ann, bob, cat); sent > 3*16000 {
		t.Errorf("%d bytes in 3 s", sent)
	}
}

func TestSequencerThatWakesDoesNotCountThePlayersWhoWentOnWithoutIt(t *testing.T) {
	n, ann, bob, cat := playing(t, room.Charter{}, withRollback)
	ann.dead = true
	n.Until("ann's seat is the game's", 4*time.Second, func() bool { return bob.seated() == "- bob cat -" })
	dan := n.join("dan", "bob")
	n.Until("dan has a seat", 2*time.Second, func() bool { return dan.seated() == "- bob cat dan" })
	bob.Leave()
	cat.Leave()
	n.Run(20 * time.Second)
	reached := dan.progress.Confirmed
	ann.dead = false
	n.Until("ann has come over to dan's game", 8*time.Second, func() bool {
		if dan.Status().Rejoining {
			t.Fatal("dan gives up its game for ann's, which has no more players and is 20 s behind")
		}
		return dan.seated() == "ann - - dan"
	})
	if n.inStep(ann, dan); ann.progress.Confirmed < reached {
		t.Errorf("the game went back from step %d to %d", reached, ann.progress.Confirmed)
	}
}
