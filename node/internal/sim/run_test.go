package sim

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

// far is a round trip of 100 ms that loses one packet in twenty.
var far = Path{Delay: 50 * ms, Loss: 0.05}

func TestMembersOfOneBranchConfirmTheSameInputs(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		s, n := play(t, Setup{Run: options, Path: Path{Delay: 20 * ms, Jitter: 60 * ms, Loss: 0.1, Echo: 0.1}}, 3, 1)
		s.playing(2*time.Second, n...)
		s.Run(3 * time.Second)
		s.must(n[1].Room().Streams().Pause(true))
		s.Run(2 * time.Second)
		for _, other := range n {
			s.expect(other.Room().Streams().Confirmed() == n[0].Room().Streams().Confirmed(), "%s confirmed another number of steps", other)
		}
		for step := range n[3].Game().confirmed {
			for _, c := range n[0].Game().rules.steps[step] {
				s.expect(c.outcome == n[0].Game().rules.steps[step][0].outcome, "step %d was confirmed in two ways", step)
			}
		}
	})
}

func TestAPlayerThatKeepsItsSeatNeverHasAKnownStepTakenBack(t *testing.T) {
	// Without rollback or states, a step taken back would end the game with an error.
	for victim := range 3 {
		s, n := play(t, Setup{Run: lockstep.Options{Lane: true, NoStates: true}}, 3, 0)
		rest := without(n, n[victim])
		n[victim].Cut(rest[0])
		s.Run(60 * ms)
		n[victim].Kill()
		s.Run(200 * ms)
		known := rest[1].Room().Streams().Known()
		s.expect(known > rest[0].Room().Streams().Known(), "only one of them was to know the last steps")
		s.playing(timeout+time.Second, rest...)
		s.expect(rest[0].dropsSeen()[0] >= known, "the seat was dropped at %v, and %d steps were known", rest[0].dropsSeen(), known)
	}
}

func TestASeatIsTakenFromAStepThatNobodyHasRunAsKnown(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 3, 0)
	n[0].Path(n[2]).Delay = 200 * ms // C hears of the claim long after the others
	s.Run(2 * time.Second)
	late := s.Add(1)
	late.Join(n[0])
	known := 0
	for _, other := range n {
		s.within(2*time.Second, "the claim is heard", func() bool { return other.Room().Streams().Seats(nil)[3].Held })
		known = max(known, other.Room().Streams().Known())
	}
	s.playing(3*time.Second, s.Nodes...)
	for _, other := range s.Nodes {
		taken := other.Game().Told(lockstep.SeatTaken)
		s.expect(len(taken) == 1 && taken[0].Step >= known, "%s saw %v, and %d steps were known", other, taken, known)
	}
}

func TestWhileNoSeatPlaysNoStepRunsAndAWaitingChangeStartsThere(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 1, 1)
	s.must(n[0].Room().Lobby().Play(0))
	s.Run(2 * time.Second)
	end := n[1].Game().Progress.Step
	s.Run(2 * time.Second)
	s.expect(n[1].Game().Progress.Step == end, "steps ran with no seat")
	s.must(n[1].Room().Lobby().Play(1))
	s.Run(time.Second)
	s.playing(time.Second, n...)
	taken := n[0].Game().Told(lockstep.SeatTaken)
	s.expect(len(taken) == 1 && taken[0].Step == end, "the seats taken were %v, and the run stood at %d", taken, end)
}

func TestASeatThatIsEmptyAtTheStartIsADroppedSeat(t *testing.T) {
	s, n := meet(t, Setup{Run: rollback}, 3, 0)
	n[1].Stop(true)
	s.Run(timeout + time.Second)
	s.must(n[0].Start())
	s.playing(time.Second, n[0], n[2])
	n[1].Stop(false)
	s.Run(2 * time.Second)
	s.playing(time.Second, n...)
	taken := n[0].Game().Told(lockstep.SeatTaken)
	s.expect(len(taken) == 1 && taken[0].Seat == 1, "the seats taken were %v", taken)
}

func TestWhoeverIsOutOfStepFetchesAStateCatchesUpAndAsksForTheSeat(t *testing.T) {
	for name, upset := range map[string]func(script, []*Node){
		"restarted": func(_ script, n []*Node) { n[2].Join(n[1]) },
		"desynced, and slow to get a state": func(s script, n []*Node) {
			n[2].Game().Corrupt()
			s.within(2*time.Second, "it is found", func() bool { _, _, needs := n[2].Room().Streams().NeedsState(); return needs })
			n[2].Stop(true)
			s.Run(time.Second)
			n[2].Stop(false)
		},
		"lost": func(s script, n []*Node) {
			n[2].Stop(true)
			s.Run(timeout + time.Second)
			for range 50 { // more than the log holds on to
				s.must(n[0].Say("", 200<<10))
				s.within(time.Second, "it is heard", n[0].hasHeardItself)
			}
			n[2].Stop(false)
			s.within(2*time.Second, "it is told that it is lost", func() bool { return n[2].Room().Status().Rejoining })
		},
		"ran steps that the others did not": func(s script, n []*Node) {
			n[2].Path(n[0]).Cut, n[2].Path(n[1]).Cut = true, true
			s.Run(timeout + time.Second)
			s.RestorePaths()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, n := play(t, Setup{Run: lane}, 3, 0)
			upset(s, n)
			s.within(3*time.Second, "it has its seat back", func() bool { return len(n[0].Game().Told(lockstep.SeatTaken)) == 1 })
			s.playing(time.Second, n...)
			started := n[2].Game().Told(lockstep.Started)
			s.expect(started[len(started)-1].State != nil && n[0].Game().Told(lockstep.SeatTaken)[0].Seat == 2, "it has no state, or another seat")
		})
	}
}

func TestWhereNoStateMayBeLoadedADropIsFinalAndThePlayerIsTold(t *testing.T) {
	s, n := play(t, Setup{Run: lockstep.Options{Lane: true, NoStates: true}}, 3, 0)
	n[2].Stop(true)
	s.Run(timeout + time.Second)
	n[2].Stop(false)
	s.expectSpeed(5*time.Second, n[:2]...)
	s.expect(errors.Is(n[2].Game().Err, lockstep.ErrDropped), "it was told %v", n[2].Game().Err)
}

// expectWinner waits for everybody to have the game that winner has.
func (s script) expectWinner(winner *Node) {
	s.t.Helper()
	s.Run(100 * ms)
	flaw := winner.Game().State.Flaw
	s.within(2900*ms, "everybody has the winner's game, and its seat", func() bool {
		return all(s.Nodes, func(n *Node) bool { return n.Game().State.Flaw == flaw && n.seats() == n.Room().Seats() })
	})
	s.expect(len(winner.Game().Told(lockstep.Started)) == 1, "the winner loaded a state")
}

func TestInADesyncTheMajorityWins(t *testing.T) {
	s, n := play(t, Setup{Run: rollback}, 3, 0)
	n[0].Game().Corrupt()
	s.expectWinner(n[2])
}

func TestInATieTheHostWins(t *testing.T) {
	s, n := play(t, Setup{Run: rollback}, 2, 1)
	s.must(n[0].Room().Lobby().PassHost("B"))
	n[1].Game().Corrupt()
	s.expectWinner(n[1])
}

func TestInATieWithoutTheHostTheLowestSeatWins(t *testing.T) {
	s, n := play(t, Setup{Run: rollback}, 2, 1)
	s.must(n[0].Room().Lobby().PassHost("C"))
	n[0].Game().Corrupt()
	s.expectWinner(n[0])
}

func TestADesyncIsRepairedWithinThreeSecondsWithBothStatesOfOneStep(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		s, n := play(t, Setup{Run: options, StateSize: 100 << 10}, 2, 0)
		at := n[1].Game().newest
		n[1].Game().Corrupt()
		s.expectWinner(n[0])
		found, repaired := n[0].Game().Told(lockstep.Desync), n[1].Game().Told(lockstep.Repaired)
		if len(found) != 1 || len(repaired) != 1 {
			t.Fatalf("%d desyncs were found and %d repaired", len(found), len(repaired))
		}
		s.expect(found[0].Seat == 1 && found[0].Step >= at && found[0].Step < at+60, "the desync of step %d was put at %d", at, found[0].Step)
		right, wrong := ReadState(repaired[0].State), ReadState(repaired[0].Wrong)
		s.expect(right.Step == wrong.Step && right.Chain == wrong.Chain && right.Flaw != wrong.Flaw, "the states are %+v and %+v", right, wrong)
	})
}

func TestAQuickRepairCostsNoSeatAndSlowsNobodyElse(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		s, n := play(t, Setup{Run: options, StateSize: 100 << 10, Path: Path{Delay: ms}}, 2, 0)
		n[1].Game().Corrupt()
		s.expectSpeed(3*time.Second, n...)
		t.Logf("the loser stood still for %v, and the winner for %v", n[1].Game().Freeze, n[0].Game().Freeze)
		s.expect(len(n[0].Game().Told(lockstep.Repaired)) == 1 && len(n[0].dropsSeen()) == 0, "the winner was told %v", n[0].Game().Events)
		s.expectFreeze(40*ms, n[0])
		s.expectFreeze(300*ms, n[1])
	})
}

func TestStoppedWatchersNeverSlowThePlayers(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		s, n := play(t, Setup{Run: options}, 2, 12)
		for _, watcher := range n[2:] {
			watcher.Stop(true)
		}
		s.expectSpeed(10*time.Second, n[:2]...)
		s.expectFreeze(60*ms, n[:2]...)
		for _, watcher := range n[2:] {
			watcher.Stop(false)
		}
		s.playing(3*time.Second, n...)
	})
}

func TestAStateTransferNeverSlowsThePlayers(t *testing.T) {
	s, n := play(t, Setup{Run: lane, StateSize: 4 << 20}, 2, 0)
	n[0].Uplink, n[1].Uplink = 1<<20, 1<<20
	late := s.Add(0)
	late.Join(n[0])
	s.expectSpeed(3*time.Second, n...)
	s.expect(late.Room().Status().StateHave > 1<<20, "only %d bytes have arrived", late.Room().Status().StateHave)
	s.playing(5*time.Second, s.Nodes...)
	s.expectFreeze(100*ms, n...)
}

func TestUnderDriftBothSidesGuessEquallyFar(t *testing.T) {
	s := newScript(t, Setup{Run: rollback, Path: Path{Delay: 60 * ms}})
	a, b := s.Add(1), s.Add(1)
	a.Drift = 0.005
	s.gather()
	s.start()
	s.Run(30 * time.Second)
	a.Game().Guessed, b.Game().Guessed = 0, 0
	s.forgetFreezes()
	s.expectSpeed(10*time.Second, a, b)
	fast, slow := float64(a.Game().Guessed)/600, float64(b.Game().Guessed)/600
	t.Logf("the fast clock guesses %.2f steps ahead, and the slow one %.2f", fast, slow)
	s.expect(slow > 1 && math.Abs(fast-slow) <= 1, "they guess %.2f and %.2f steps ahead", fast, slow)
	s.expectFreeze(20*ms, a, b) // it yields a fraction of a frame at a time
}

func TestALostPacketCostsNoSpeed(t *testing.T) {
	for name, options := range map[string]lockstep.Options{"lane": lane, "lane and rollback": rollback} {
		t.Run(name, func(t *testing.T) {
			for _, players := range []int{2, 4} {
				s, n := play(t, Setup{Run: options, Path: far}, players, 0)
				s.expectSpeed(20*time.Second, n...)
			}
		})
	}
}

func TestTheDelayIsHalfTheRoundTripAndAFrameLessWhatGuessingCovers(t *testing.T) {
	for options, most := range map[lockstep.Options]int{lane: 5, rollback: 2} {
		s, n := play(t, Setup{Run: options, Path: far}, 3, 0)
		s.Run(20 * time.Second)
		for _, e := range n[0].Game().Told(lockstep.DelayChanged) {
			s.expect(e.Delay <= most && e.Delay >= most-1, "with %+v the delay was %d at step %d", options, e.Delay, e.Step)
		}
	}
}

func TestAPlayerSendsAnotherUnder100BytesAFrame(t *testing.T) {
	for _, players := range []int{2, 4} {
		s, n := play(t, Setup{Run: rollback, Path: far}, players, 0)
		before := n[0].Sent(n[1]) // the sequencer sends the most
		s.Run(10 * time.Second)
		bytes := (n[0].Sent(n[1]).Bytes - before.Bytes) / 600
		t.Logf("%d players: %d bytes a frame", players, bytes)
		s.expect(bytes < 100, "of %d players, one sends another %d bytes a frame", players, bytes)
	}
}

func TestAPlayerThatLeavesBeforeItsLastStepIsComparedWithNobody(t *testing.T) {
	s, n := meet(t, Setup{Run: lockstep.Options{Lane: true, Delay: lockstep.FixedDelay(30), FingerprintEvery: 60}, Steps: 60}, 1, 1)
	s.must(n[0].Start())
	s.within(2*time.Second, "A nears the end", func() bool { return n[0].Game() != nil && n[0].Game().newest >= 59 })
	n[0].Game().Corrupt()
	n[0].Leave()
	s.within(2*time.Second, "both are done", func() bool { return n[0].Game().Progress.Done && n[1].Game().Progress.Done })
}
