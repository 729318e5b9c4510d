package sim

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// expectWinners waits for one branch, which the losers and nobody else have had to join.
func (s script) expectWinners(winners ...*Node) {
	s.t.Helper()
	s.within(3*time.Second, "one branch", func() bool { return s.apart(s.Nodes) == "" })
	s.Heal()
	for _, n := range winners {
		s.expect(n.Room().Status().Rejoined == 0, "%s lost", n)
	}
	for _, n := range without(s.Nodes, winners...) {
		s.expect(n.Room().Status().Rejoined == 1, "%s was admitted afresh %d times", n, n.Room().Status().Rejoined)
	}
}

func TestTwoSidesThatBothPlayOnAreBranches(t *testing.T) {
	s, n := play(t, Setup{Run: rollback, PlayOn: true}, 4, 0)
	s.Split(n[0], n[1])
	s.playing(timeout+time.Second, n[0], n[1])
	s.playing(time.Second, n[2], n[3])
	s.expect(s.Forks() == 1 && !n[0].member.at.onePath(n[2].member.at), "there are %d forks", s.Forks())
}

func TestASideThatIsOnlyWaitingJoinsTheSideThatPlays(t *testing.T) {
	s, n := play(t, Setup{Run: rollback}, 4, 0)
	s.Split(n[0], n[1])
	s.Run(timeout + time.Second)
	n[3].SayPlayOn()
	s.playing(time.Second, n[2], n[3])
	played := n[2].member.at
	s.RestorePaths()
	s.playing(4*time.Second, n[2], n[3], n[0], n[1])
	s.expect(played.onePath(n[0].member.at), "the side that played gave way")
}

func TestTheBranchWithMorePlayersWins(t *testing.T) {
	s, n := play(t, Setup{Run: rollback, PlayOn: true}, 3, 2)
	s.Split(n[1], n[2])
	s.Run(timeout + time.Second)
	s.must(n[1].Room().Streams().Pause(true)) // so that it has fewer steps
	s.Run(2 * time.Second)
	s.RestorePaths()
	s.expectWinners(n[1], n[2])
}

func TestOfEqualBranchesThatWithMoreConfirmedStepsWins(t *testing.T) {
	for i := range 2 {
		s, n := play(t, Setup{Run: rollback, PlayOn: true}, 2, 0)
		s.Split(n[0])
		s.Run(timeout + time.Second)
		s.must(n[1-i].Room().Streams().Pause(true))
		s.Run(time.Second)
		s.RestorePaths()
		s.expectWinners(n[i])
	}
}

func TestOfBranchesEqualInBothThatWithTheLowerIDWins(t *testing.T) {
	s, n := meet(t, Setup{PlayOn: true}, 2, 0)
	s.Split(n[0])
	s.Run(timeout + time.Second)
	s.RestorePaths()
	s.expect(n[0].Room().Status().ID < n[1].Room().Status().ID, "A was to have the lower ID")
	s.expectWinners(n[0])
}

func TestALoserKeepsItsOwnBranchUntilItIsAdmittedAndIsTold(t *testing.T) {
	s, n := play(t, Setup{Run: rollback, PlayOn: true}, 3, 0)
	s.Split(n[2])
	s.Run(timeout + time.Second)
	s.RestorePaths()
	s.within(time.Second, "C is told", func() bool { return n[2].Room().Status().Rejoining })
	s.Split(n[2])
	s.expectSpeed(10*time.Second, n...)
	s.RestorePaths()
	s.expectWinners(n[0], n[1])
}

func TestWhereNoStateMayBeLoadedBranchesStayApartUntilTheRunEnds(t *testing.T) {
	s, n := play(t, Setup{Run: lockstep.Options{Lane: true, NoStates: true}, PlayOn: true}, 3, 0)
	s.Split(n[2])
	s.Run(timeout + lobby.HostAway + time.Second)
	s.RestorePaths()
	joined := listen(n[0], ordering.Joined)
	s.expectSpeed(10*time.Second, n...)
	s.expect(len(*joined) == 0, "the branches met")
	s.must(n[0].Room().Lobby().End())
	s.must(n[2].Room().Lobby().End())
	s.expectWinners(n[0], n[1])
}

func TestWaitingPlayersDoNotGiveWayToAWatcher(t *testing.T) {
	s, n := play(t, Setup{Run: lockstep.Options{Lane: true, NoStates: true}}, 2, 1)
	guest := s.Add(0)
	s.Split(n[0])
	s.Split(n[1])
	s.Run(3 * timeout)
	guest.Join(n[2])
	s.Run(time.Second)
	s.expectRoom(n[2], "A B C(watches)")
	n[2].SayPlayOn()
	s.Run(time.Second)
	n[2].Path(n[0]).Cut, n[0].Path(n[2]).Cut = false, false
	s.Run(time.Second)
	s.RestorePaths()
	s.playing(2*time.Second, n[:2]...)
	s.expect(len(n[0].dropsSeen()) == 0, "a seat was dropped")
}

func TestTheBranchOfSomebodyWhoWasRemovedLoses(t *testing.T) {
	s, n := play(t, Setup{Run: rollback, PlayOn: true}, 3, 0)
	s.Split(n[0])
	s.Run(timeout + time.Second)
	n[1].removed = true
	s.must(n[0].Room().Lobby().Remove("B"))
	s.Run(time.Second)
	s.RestorePaths()
	s.within(3*time.Second, "C comes over, and B is out", func() bool { return n[0].sees() == " A C" && !n[1].Alive() })
}

// removedByAWatcher splits C from A and B. C takes a seat, becomes the host if it is not, and removes A.
func removedByAWatcher(s script, a, c *Node) {
	s.t.Helper()
	s.Split(c)
	s.within(3*timeout, "C waits", func() bool { return c.Room().Status().Waiting })
	c.SayPlayOn()
	s.must(c.Room().Lobby().Play(1))
	s.within(lobby.HostAway+time.Second, "C is a host that plays", func() bool { return c.hosts() && c.Room().Seats() == 1 })
	a.removed = true
	s.must(c.Room().Lobby().Remove("A"))
	s.Run(time.Second)
	s.RestorePaths()
}

func TestAHostThatWatchedRemovesTheLeaderOfAnotherBranch(t *testing.T) {
	s, n := play(t, Setup{Run: rollback}, 2, 1)
	s.must(n[0].Room().Lobby().PassHost("C"))
	s.Run(time.Second)
	removedByAWatcher(s, n[0], n[2])
	s.within(3*time.Second, "B comes over, and A is out", func() bool { return n[2].sees() == " C B" && !n[0].Alive() })
}

func TestAWatcherThatMadeItselfHostRemovesNobodyFromAnotherBranch(t *testing.T) {
	s, n := play(t, Setup{Run: rollback}, 2, 1)
	s.Run(time.Second)
	removedByAWatcher(s, n[0], n[2])
	s.expectSpeed(10*time.Second, n...)
	s.expect(n[0].Room().Status().Rejoined == 0 && n[2].Room().Lobby().Removed("A"), "one of them gave way")
	s.Heal()
}

func TestAGameWithoutStatesIsOverForAPlayerThatIsAdmittedAfresh(t *testing.T) {
	s, n := play(t, Setup{Run: lockstep.Options{Lane: true, NoStates: true}, PlayOn: true}, 2, 0)
	s.Split(n[1])
	s.Run(timeout + time.Second)
	late := s.Add(1)
	late.Cut(n[1])
	late.Join(n[0])
	s.within(time.Second, "C cannot join the game", func() bool { return late.Game() != nil && late.Game().Err != nil })
	s.Split(late)
	s.Run(timeout + time.Second)
	n[0].Kill()
	s.Heal()
	s.expect(late.Room().Status().Rejoined == 1, "C was to be admitted afresh")
}
