package room_test

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func TestAWatcherThatMakesItselfAPlayerGetsNoSay(t *testing.T) {
	n, ann, bob, cat := playing(t, room.Charter{}, withRollback)
	wes := n.join("wes", "ann", watching)
	wes.Log().SetPlayer(true)
	n.Must(wes.Streams().Pause(true))
	n.Must(wes.Lobby().Abandon())
	wes.Log().Remove(bob.Status().ID)
	wes.Log().Report()
	wes.PlayOn()
	n.inStep(ann, bob, cat)
	if got := ann.seated(); got != "ann bob cat -" {
		t.Errorf("the seats are %s", got)
	}
}

func TestWatchersWhoPlayOnApartDoNotEndThePlayersGame(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 4, Options: withRollback})
	wes, wil := n.join("wes", "ann", watching), n.join("wil", "ann", watching)
	n.Must(ann.Lobby().Start(1, nil))
	n.Run(2 * time.Second)
	n.unplug("ann")
	n.Until("they wait", 10*time.Second, func() bool { return wes.Status().Waiting })
	wes.PlayOn()
	n.Must(wes.Lobby().Play(1))
	n.Must(wil.Lobby().Play(1))
	n.Until("one is their host", 30*time.Second, func() bool { return wes.Lobby().State().Host == "wes" })
	n.Must(wes.Lobby().End())
	n.Run(time.Second)
	n.lose = nil
	n.Run(5 * time.Second)
	if ann.Status().Rejoined > 0 || !ann.Lobby().State().Running || wes.Status().Sequencer != "ann" {
		t.Errorf("ann has %+v, and wes %+v", ann.Status(), wes.Status())
	}
}

func TestAHostThatWatchesRunsItsRoom(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 2, Options: withRollback})
	n.Must(ann.Lobby().Play(0))
	bob, cat := n.join("bob", "ann"), n.join("cat", "ann")
	n.Run(time.Second)
	n.Must(ann.Lobby().Start(1, nil))
	n.inStep(bob, cat)
	cat = n.join("cat", "ann") // a restart
	n.Must(ann.Lobby().Remove("cat"))
	n.Must(ann.Lobby().End())
	n.Run(time.Second)
	n.refused(cat, room.ErrRemoved, "")
	if bob.Lobby().State().Running {
		t.Error("the game was not ended")
	}
}

func TestABarredLatecomerIsNotWaitedFor(t *testing.T) {
	n, ann := found(t, room.Charter{}, lobby.Settings{Seats: 2, Options: withRollback})
	n.Must(ann.Lobby().Start(1, nil))
	barred := true
	n.join("bob", "ann", func(c *room.Config, _ *[]byte) {
		c.Path = func(person string) (connected, limited bool) { return person == "ann", person == "ann" && barred }
	})
	n.unplug("bob")
	n.Run(5 * time.Second)
	n.inStep(ann)
	n.lose, barred = nil, false
	n.Until("bob sits down", 5*time.Second, func() bool { return ann.seated() == "ann bob" })
}
