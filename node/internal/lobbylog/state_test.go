package lobbylog_test

import (
	"fmt"
	"testing"

	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func TestFreeSeatGoesToWhoeverHasWaitedLongest(t *testing.T) {
	p := newParty(t, 2, "ann", "bob", "cat", "dan")
	p.expect("players", p.state().Players, "[ann bob]")
	p.leave("bob")
	p.expect("players", p.state().Players, "[ann cat]")
	p.deliver(p.lobbies["ann"].Play(0))
	p.expect("players", p.state().Players, "[cat dan]")
}

func TestSeveralPlayersOnOneMachineSitTogetherOrNotAtAll(t *testing.T) {
	p := newParty(t, 4, "ann")
	p.join("bob", 2)
	p.join("cat", 2)
	p.join("dan", 1)
	p.deliver(p.lobbies["ann"].Start(0, nil))
	p.expect("seats", p.state().Start.Seats, "[ann bob bob dan]")
	p.expect("seated", p.state().Seated(), "4")
}

func TestAskingForMoreSeatsTakesNobodyElses(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.deliver(ann.Play(2))
	p.expect("players", p.state().Players, "[ann bob cat]")
	p.deliver(ann.Play(3))
	p.expect("players", p.state().Players, "[bob cat]")
}

func TestPlayerAwayKeepsItsSeatUntilSomebodyPresentNeedsIt(t *testing.T) {
	p, _, _, _ := trio(t)
	p.away("bob")
	p.join("dan", 1)
	p.expect("players", p.state().Players, "[ann bob cat dan]")
	p.join("eve", 1)
	p.back("bob")
	p.expect("players", p.state().Players, "[ann cat dan eve]")
}

func TestFewerSeatsUnseatTheLast(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.deliver(ann.Configure(lobby.Settings{Seats: 2}))
	p.expect("players", p.state().Players, "[ann bob]")
}

func TestAtMostEightMachinesPlay(t *testing.T) {
	p := newParty(t, 16, "ann")
	for i := range 9 {
		p.join(fmt.Sprint("player", i), 1)
	}
	p.expect("players", len(p.state().Players), "8")
}

func TestArrangingReordersAndSwapsAPlayerWithAWatcher(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.join("wes", 0)
	p.deliver(ann.Arrange([]string{"wes", "cat", "ann"}))
	p.expect("bob plays", p.member("bob").Player, "false")
	p.deliver(ann.Start(0, nil))
	p.expect("seats", p.state().Start.Seats, "[wes cat ann ]")
}

func TestArrangementMustBeOfDifferentMembersWhoFit(t *testing.T) {
	p := newParty(t, 2, "ann", "bob", "cat")
	ann := p.lobbies["ann"]
	for _, players := range [][]string{{"ann", "ann"}, {"eve"}, {"ann", "bob", "cat"}} {
		if ann.Arrange(players) == nil {
			t.Errorf("%v was accepted", players)
		}
	}
	p.Must(ann.Arrange([]string{"cat", "bob"}))
	p.leave("cat")
	p.deliver()
	p.expect("players after one left meanwhile", p.state().Players, "[ann bob]")
}

func TestHostCanConfigureArrangeAndStartWithoutWaiting(t *testing.T) {
	p := newParty(t, 2, "ann", "bob", "cat")
	ann := p.lobbies["ann"]
	p.deliver(ann.Configure(lobby.Settings{Seats: 3}), ann.Arrange([]string{"cat", "bob", "ann"}), ann.Start(0, nil))
	p.expect("seats", p.state().Start.Seats, "[cat bob ann]")
}
