package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

func TestFriendsPlayAtFullSpeed(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		s, nodes := play(t, Setup{Run: options}, 4, 1)
		s.ForbidForks()
		s.expectSpeed(10*time.Second, nodes[:4]...)
	})
}

// expectSpeed lets time pass, in which the nodes must run at 0.99 of full speed or more.
func (s script) expectSpeed(d time.Duration, nodes ...*Node) {
	s.t.Helper()
	var before []int
	for _, n := range nodes {
		before = append(before, n.Game().newest)
	}
	s.Run(d)
	for i, n := range nodes {
		speed := float64(n.Game().newest-before[i]) / 60 / d.Seconds()
		s.expect(speed >= 0.99 && speed <= 1.02, "%s ran at %.3f of full speed", n, speed)
	}
}

func TestEverybodyStartsFromTheHostsState(t *testing.T) {
	options := rollback
	options.FromHost = true
	s, nodes := play(t, Setup{Run: options, StateSize: 100 << 10}, 3, 1)
	for _, n := range nodes[1:3] {
		started := n.Game().Told(lockstep.Started)
		s.expect(len(started) == 1 && started[0].Step == 0 && started[0].State != nil, "%s did not start once, from a state of step 0", n)
		s.expect(len(n.Game().Told(lockstep.SeatDropped)) == 0, "%s saw a seat dropped", n)
	}
}

// eachVictim runs a test for each player of rooms of two and four.
func eachVictim(t *testing.T, test func(s script, victim *Node, rest []*Node)) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		for _, players := range []int{2, 4} {
			for i := range players {
				t.Run(fmt.Sprint(i+1, " of ", players), func(t *testing.T) {
					s, nodes := play(t, Setup{Run: options, PlayOn: true}, players, 1)
					s.ForbidForks()
					test(s, nodes[i], without(nodes[:players], nodes[i]))
					s.playing(time.Second, without(nodes, nodes[i])...)
				})
			}
		}
	})
}

func (s script) expectFreeze(limit time.Duration, nodes ...*Node) {
	s.t.Helper()
	for _, n := range nodes {
		g := n.Game()
		s.expect(max(g.Freeze, s.Now()-g.steppedAt) <= limit, "%s froze for %v, which is over %v", n, max(g.Freeze, s.Now()-g.steppedAt), limit)
	}
}

func TestAKillFreezesTheOthersForTheTimeoutAndHalfASecond(t *testing.T) {
	eachVictim(t, func(s script, victim *Node, rest []*Node) {
		victim.Kill()
		s.Run(5 * time.Second)
		s.expectFreeze(s.setup.Timeout+500*ms, rest...)
	})
}

func TestAPoliteLeaveFreezesTheOthersForAThirdOfASecond(t *testing.T) {
	eachVictim(t, func(s script, victim *Node, rest []*Node) {
		victim.Leave()
		s.within(500*ms, "the room lets it go", func() bool { return !victim.Alive() })
		s.Run(2 * time.Second)
		s.expectFreeze(300*ms, rest...)
	})
}

func TestEverybodyLeavesAtTheEndWithTheSameGame(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		for players := 1; players <= 4; players++ {
			s, nodes := play(t, Setup{Run: options, Steps: 200}, players, 2)
			s.within(4*time.Second, "everybody has left", func() bool { return all(nodes, func(n *Node) bool { return !n.Alive() }) })
			for _, n := range nodes {
				s.expect(n.Game().Progress.Done && n.Game().State == nodes[0].Game().State, "%s ended with %+v", n, n.Game().State)
				s.expect(n.Room().Status().Closed, "%s of %d players was not let go", n, players)
			}
		}
	})
}

func TestALatecomerPlaysWithinTwoSeconds(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		s, nodes := play(t, Setup{Run: options, StateSize: 100 << 10}, 2, 0)
		late := s.Add(1)
		late.Join(nodes[1])
		s.within(2*time.Second, "it gives inputs", func() bool { return late.seats() == 1 })
		s.playing(time.Second, s.Nodes...)
		s.expectFreeze(100*ms, nodes...)
	})
}

func TestAnyPlayerPausesEverybody(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		s, n := play(t, Setup{Run: options}, 3, 0)
		s.must(n[2].Room().Streams().Pause(true))
		s.Run(500 * ms)
		step := n[0].Game().newest
		s.Run(3 * timeout)
		s.expect(n[0].Game().newest == step && n[0].Room().Streams().Paused() == "C", "A is not paused by C")
		s.must(n[1].Room().Streams().Pause(false))
		s.playing(time.Second, n...)
	})
}

func TestAPlayerAndAWatcherSwapWithoutRejoining(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		s, n := play(t, Setup{Run: options, Seats: 2}, 2, 1)
		s.ForbidForks()
		s.must(n[0].Room().Lobby().Arrange([]string{"C", "B"}))
		s.within(2*time.Second, "C has A's seat", func() bool { return n[2].seats() == 1 })
		s.playing(time.Second, n...)
		s.expectRoom(n[1], "A(watches) B C")
		s.expectFreeze(300*ms, n[1])
		s.must(n[0].Start())
		s.Run(time.Second)
		s.playing(time.Second, n...)
		s.expect(n[1].Game().start.Run == 2 && n[1].Game().start.Seats[0] == "C", "the rematch is %+v", n[1].Game().start)
	})
}

func TestTheHostPassesOnAfterTenSecondsAway(t *testing.T) {
	s, n := meet(t, Setup{Seats: 5}, 3, 0)
	n[0].Kill()
	s.Run(timeout + 9*time.Second)
	s.expect(!n[1].hosts(), "B took over too soon")
	s.within(2*time.Second, "B is the host", n[1].hosts)
	s.expect(n[1].Room().Lobby().State().Settings.Seats == 5, "the settings were lost")
}

func TestAPlayerThatLeavesAsTheGameStartsGivesNoInputs(t *testing.T) {
	s, n := meet(t, Setup{Run: lane}, 3, 0)
	n[2].Path(n[0]).Delay = 150 * ms // the lane to B is quicker than the leaving
	s.must(n[0].Start())
	n[2].Leave()
	s.Run(time.Second)
	s.playing(time.Second, n[:2]...)
	s.expect(n[1].reaches(2) == 0 && n[2].Game().sampled == 0, "C gave inputs that it could not log")
}

func TestAMachineGainsAndLosesPlayersInARunningGame(t *testing.T) {
	s, n := play(t, Setup{Run: rollback, Seats: 4}, 2, 0)
	for _, locals := range [][2]int{{3, 1}, {1, 3}, {2, 2}} {
		fewer := min(locals[0]-1, 1)
		s.must(n[fewer].Room().Lobby().Play(locals[fewer]))
		s.Run(500 * ms)
		s.must(n[1-fewer].Room().Lobby().Play(locals[1-fewer]))
		s.within(2*time.Second, "each has its seats", func() bool { return n[0].seats() == locals[0] && n[1].seats() == locals[1] })
	}
}

func TestAPauseEndsWhenItsPlayerLeaves(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 3, 0)
	s.must(n[2].Room().Streams().Pause(true))
	s.Run(time.Second)
	n[2].Leave()
	s.playing(time.Second, n[:2]...)
}

func TestARunWhoseHostNeverLoadsItsStateIsAbandoned(t *testing.T) {
	s, n := meet(t, Setup{Run: lockstep.Options{FromHost: true}}, 2, 0)
	n[0].Hang(true)
	s.must(n[0].Start())
	s.Run(30 * time.Second)
	s.expect(n[1].Room().Streams() != nil, "it was abandoned too soon")
	s.within(40*time.Second, "the run ends", func() bool { return n[1].Room().Streams() == nil })
}

func TestALatecomerAsksAPlayerWithASeatBeforeAHungHost(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 3, 0)
	n[0].Hang(true)
	s.Run(timeout + time.Second)
	late := s.Add(1)
	late.Join(n[1])
	s.within(2*time.Second, "it gives inputs", func() bool { return late.seats() == 1 })
}
