package sim

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/ordering"
)

const timeout = ordering.DefaultTimeout

// hasty returns three players, of whom the second has a clock so fast that it
// loses patience a second before the others.
func hasty(t *testing.T, setup Setup) (s script, a, b, c *Node) {
	s = newScript(t, setup)
	a, b, c = s.Add(1), s.Add(1), s.Add(1)
	b.Drift = 0.5
	s.gather()
	s.Run(500 * ms)
	return s, a, b, c
}

func unsettled(nodes ...*Node) func() bool {
	return func() bool { return all(nodes, func(n *Node) bool { return !n.Room().Status().Settled }) }
}

// Names.

func TestAViewIsNamedByAHigherNumberAndItsLeader(t *testing.T) {
	s, n := meet(t, Setup{}, 5, 0)
	for i := range 3 {
		before := n[4].view()
		n[i].Kill()
		s.ledBy(timeout+500*ms, n[i+1], n[i+1:]...)
		after := n[4].view()
		s.expect(after.Number > before.Number && after.Leader == n[i+1].Room().Status().ID, "view %v follows %v", after, before)
	}
}

func TestEntriesAndLaneInputsFromAnotherViewAreIgnored(t *testing.T) {
	s, a, b, c := hasty(t, Setup{Run: lockstep.Options{Lane: true, NoStates: true}, PlayOn: true})
	s.start()
	s.Split(b)
	s.ledBy(timeout, b, b)
	heard, inputs := listen(c, ordering.Message), c.reaches(1)
	s.RestorePaths()
	s.must(b.Say("", 0))
	s.Run(500 * ms)
	s.expect(a.view() == c.view() && c.sees() == " A B C", "the others were to be waiting for B still")
	s.expect(b.hasHeardItself() && len(*heard) == 0, "C heard an entry of B's view")
	s.expect(c.reaches(1) == inputs, "C took inputs from B's view")
}

// Silence.

func TestAPlayerThatAcknowledgesNothingIsSilentThoughItIsHeard(t *testing.T) {
	s, n := meet(t, Setup{}, 3, 0)
	n[0].Path(n[2]).Cut, n[1].Path(n[2]).Cut = true, true
	s.Run(timeout - 200*ms)
	s.expectRoom(n[0], "A B C")
	s.Run(700 * ms)
	s.expectRoom(n[0], "A B C(away)")
}

func TestAPlayerThatAnswersAndTakesNoEntriesIsLeftOutUntilItDoes(t *testing.T) {
	s, n := meet(t, Setup{}, 3, 0)
	n[0].Path(n[2]).Largest, n[1].Path(n[2]).Largest = 1200, 1200
	for range 15 { // more than the sequencer runs ahead of a player
		s.must(n[0].Say("", 200<<10))
		s.within(30*time.Second, "the log moves", n[0].hasHeardItself)
	}
	s.expectRoom(n[0], "A B C(away)")
	s.RestorePaths()
	s.within(20*time.Second, "C is back", func() bool { return n[2].sees() == " A B C" && n[2].view() == n[0].view() })
}

func TestAPlayerThatAcknowledgesByAnyPathIsNotSilent(t *testing.T) {
	s, n := meet(t, Setup{}, 3, 0)
	views := listen(n[1], ordering.NewView)
	n[0].Cut(n[2])
	s.Run(3 * timeout)
	s.expect(len(*views) == 0, "the view changed")
}

func TestAPlayerThatSpeaksFromAnotherViewIsSilent(t *testing.T) {
	s, a, b, _ := hasty(t, Setup{Run: lockstep.Options{NoStates: true}, PlayOn: true})
	s.start()
	s.Split(b)
	s.ledBy(timeout, b, b)
	s.RestorePaths()
	s.within(1500*ms, "B is left out", func() bool { return a.sees() == " A B(away) C" })
}

func TestANewIncarnationSilencesTheOldAtOnceAndIsALatecomer(t *testing.T) {
	for i := range 2 {
		s, n := play(t, Setup{Run: rollback}, 2, 0)
		restarted, other := n[i], n[1-i]
		restarted.Join(other)
		// Without the old one, the other is all the players there are: nobody has to say to play on.
		s.playing(timeout-500*ms, other, restarted)
		s.expectFreeze(500*ms, other)
		s.expectRoom(other, other.person+" "+restarted.person)
		s.expect(restarted.Game().Told(lockstep.Started)[0].State != nil, "it did not fetch a state")
	}
}

func TestInvitationsFromAPlayerThatIsAwayAreIgnored(t *testing.T) {
	s, n := meet(t, Setup{}, 3, 0)
	s.Split(n[1])
	s.Run(2 * timeout)
	s.expect(n[1].Room().Status().Waiting, "B was to be inviting")
	view := n[0].view()
	s.RestorePaths()
	s.Run(timeout)
	s.expect(all(n, func(n *Node) bool { return n.view() == view }), "the view changed")
	s.expectRoom(n[1], "A B C")
}

// Start.

func TestTheSequencerStartsAChangeWhenAPlayerIsSilent(t *testing.T) {
	s, n := meet(t, Setup{}, 3, 0)
	views := listen(n[2], ordering.NewView)
	n[1].Kill()
	s.Run(timeout + 500*ms)
	s.expect(len(*views) == 1 && (*views)[0].Member.Person == "A", "the views were %v", *views)
}

func TestTheSequencerStartsAChangeWhenAPlayerSaysThatItHasStopped(t *testing.T) {
	s, a, b, c := hasty(t, Setup{})
	before := a.view()
	s.Split(b)
	s.within(timeout, "B stops", unsettled(b))
	s.RestorePaths()
	s.ledBy(600*ms, a, a, b, c)
	s.expect(a.view() != before, "B took up a view that it had stopped following")
	s.expectRoom(a, "A B C")
}

func TestASeatThatKeepsTheRunWaitingIsDroppedAndItsPlayerStaysPresent(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		for i := range 3 {
			s, n := play(t, Setup{Run: options}, 3, 0)
			rest := without(n, n[i])
			n[i].Hang(true)
			s.Run(timeout + time.Second)
			s.expect(len(rest[0].dropsSeen()) == 1, "the drops were at %v", rest[0].dropsSeen())
			s.expectFreeze(timeout+500*ms, rest...)
			s.expectRoom(rest[0], "A B C")
			n[i].Hang(false)
			s.playing(2*time.Second, n...)
		}
	})
}

func TestAReportedSeatIsKeptIfItsInputWasInTheLog(t *testing.T) {
	s, n := play(t, Setup{}, 3, 0)
	views := listen(n[0], ordering.NewView)
	n[0].Path(n[1]).Cut = true // B alone misses a batch that is slow to be sent again
	s.must(n[0].Say("", 250<<10))
	s.Run(50 * ms)
	s.RestorePaths()
	s.Run(timeout + 500*ms)
	s.playing(5*time.Second, n...)
	s.expect(len(*views) > 0 && len(n[0].dropsSeen()) == 0, "%d views dropped seats at %v", len(*views), n[0].dropsSeen())
}

func TestAWaitIsCountedAfreshInEachView(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 4, 0)
	n[3].Hang(true)
	s.Run(2 * time.Second)
	n[0].Leave()
	s.Run(timeout - 100*ms)
	s.expect(n[1].Room().Streams().Seats(nil)[3].Held, "the wait before the view change was counted")
	s.playing(time.Second, n[1], n[2])
}

func TestAWaitIsNotCountedInAPause(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 3, 0)
	n[2].Hang(true)
	s.Run(time.Second)
	s.must(n[1].Room().Streams().Pause(true))
	s.Run(3 * timeout)
	s.must(n[0].Room().Streams().Pause(false))
	s.Run(time.Second)
	n[2].Hang(false)
	s.playing(time.Second, n...)
	s.expect(len(n[0].dropsSeen()) == 0, "a seat was dropped")
}

func TestAWaitIsNotCountedBeforeACoreHasStarted(t *testing.T) {
	s, n := meet(t, Setup{Run: lane}, 3, 0)
	n[2].Hang(true)
	s.must(n[0].Start())
	s.Run(4 * timeout)
	n[2].Hang(false)
	s.playing(time.Second, n...)
	s.expect(len(n[0].dropsSeen()) == 0, "a seat was dropped")
}

func TestTheLongestStandingPlayerLeadsThenTheNext(t *testing.T) {
	s := newScript(t, Setup{})
	a, watcher, c, d, e, f := s.Add(1), s.Add(0), s.Add(1), s.Add(1), s.Add(1), s.Add(1)
	g := s.Add(1)
	s.gather()
	a.Kill()
	s.ledBy(timeout+500*ms, c, watcher, c, d, e, f, g)
	c.Kill()
	d.Kill()
	s.ledBy(timeout+time.Second, e, watcher, e, f, g)
}

func TestAPlayerThatStillHasTheSequencerFollowsNobodyElse(t *testing.T) {
	s, a, b, c := hasty(t, Setup{})
	s.Split(b)
	s.within(timeout, "B invites", unsettled(b))
	b.Path(c).Cut = false // C hears the invitations, and cannot bring B and A together
	s.Run(600 * ms)
	s.expect(c.Room().Status().Settled && c.view() == a.view(), "C stopped following A")
}

// Answer.

func TestTheLeaderInvitesUntilAnswered(t *testing.T) {
	s, n := meet(t, Setup{}, 4, 0)
	n[0].Kill()
	s.Run(timeout - 200*ms)
	s.Split(n[3])
	s.Run(500 * ms)
	s.expect(!n[1].Room().Status().Settled, "B was to be inviting")
	s.RestorePaths()
	s.ledBy(400*ms, n[1], n[1:]...)
	s.expectRoom(n[1], "A(away) B C D")
}

func TestOfTwoLeadersOnlyTheHigherViewBegins(t *testing.T) {
	s, n := meet(t, Setup{}, 5, 0)
	s.ForbidForks()
	views := listen(n[4], ordering.NewView)
	n[0].Kill()
	s.Split(n[1], n[4])
	s.within(2*timeout, "B and C both lead", func() bool { return n[1].Room().Status().Waiting && n[2].Room().Status().Waiting })
	s.RestorePaths()
	s.Run(2 * timeout)
	s.expect(len(*views) == 1, "%d views began", len(*views))
	s.ledBy(0, s.node(n[4].Room().Status().Sequencer), n[1:]...)
	s.expectRoom(n[4], "A(away) B C D E")
}

func TestAnsweringStopsTheLane(t *testing.T) {
	s, n := play(t, Setup{Run: rollback}, 4, 0)
	n[0].Leave()
	s.within(time.Second, "C answers", unsettled(n[2]))
	n[1].Stop(true)
	held, given := n[2].reaches(3), n[3].reaches(3)
	s.Run(300 * ms)
	s.expect(n[3].reaches(3) > given, "D was to go on giving inputs")
	s.expect(n[2].reaches(3) == held, "C took inputs after it had answered")
}

func TestAnAnswerCarriesEntriesAndTheLongestLogIsChosen(t *testing.T) {
	s, n := meet(t, Setup{}, 3, 0)
	s.ForbidForks()
	heard := listen(n[1], ordering.Message)
	n[0].Cut(n[1])
	s.must(n[0].Say("", 0))
	s.within(100*ms, "A hears itself", n[0].hasHeardItself)
	n[0].Kill()
	s.expect(len(*heard) == 0, "only C was to hold the entry")
	s.ledBy(timeout+500*ms, n[1], n[1:]...)
	s.expect(len(*heard) == 1, "B heard the entry %d times", len(*heard))
}

func TestAnAnswerCarriesLaneInputsAndADropStartsAtTheFirstMissing(t *testing.T) {
	s, n := play(t, Setup{Run: rollback}, 4, 0)
	n[3].Cut(n[0], n[1])
	s.Run(120 * ms)
	n[3].Kill()
	s.Run(100 * ms)
	most := n[2].reaches(3)
	s.expect(most > n[0].reaches(3), "only C was to hold D's last inputs")
	s.Run(timeout + 500*ms)
	for _, n := range n[:3] {
		s.expect(len(n.dropsSeen()) == 1 && n.dropsSeen()[0] == most, "%s saw drops at %v, not at %d", n, n.dropsSeen(), most)
	}
}

func TestIfNoViewComesTheLongestStandingLeadsOneItself(t *testing.T) {
	s, n := meet(t, Setup{}, 5, 0)
	n[0].Kill()
	s.within(timeout+500*ms, "the others answer B", unsettled(n[1:]...))
	n[1].Kill()
	s.ledBy(timeout, n[2], n[2:]...)
	s.expectRoom(n[2], "A(away) B(away) C D E")
}

// Begin.

func TestAfterAShortWaitOneEntryMarksTheOthersAwayAndDropsTheirSeats(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 5, 0)
	views := listen(n[1], ordering.NewView)
	n[0].Kill()
	s.Run(timeout - 300*ms)
	n[4].Kill() // too late to be silent
	s.Run(2 * time.Second)
	s.expect(len(*views) == 1 && len(n[1].dropsSeen()) == 2, "%d views dropped seats at %v", len(*views), n[1].dropsSeen())
	s.expectRoom(n[1], "A(away) B C D E(away)")
	s.expectFreeze(timeout+1500*ms, n[1:4]...) // nobody waits a second timeout
}

func TestALeaderThatWasOutOfTouchItselfWaitsForTheSilent(t *testing.T) {
	for name, lose := range map[string]func(a, c *Node, lost bool){
		"cut off": func(a, c *Node, lost bool) { a.Path(c).Cut, c.Path(a).Cut = lost, lost },
		"stopped": func(a, _ *Node, lost bool) { a.Stop(lost) },
	} {
		t.Run(name, func(t *testing.T) {
			s, n := play(t, Setup{Run: lane, Timeout: time.Second}, 3, 0)
			s.log.culprit = n[0]
			s.Split(n[1]) // so that A hears from C first
			lose(n[0], n[2], true)
			s.Run(700 * ms)
			lose(n[0], n[2], false)
			s.within(500*ms, "A leads", unsettled(n[0]))
			s.Run(60 * ms) // C has answered
			s.RestorePaths()
			s.playing(time.Second, n...)
			s.expect(len(n[0].dropsSeen()) == 0, "a seat was dropped")
		})
	}
}

// eachRetirement runs a test in which A has died just after numbering the entry that ends
// B's playing. Only the last player holds it.
func eachRetirement(t *testing.T, setup Setup, players int, test func(script, []*Node)) {
	for name, retire := range map[string]func(script, *Node){
		"leaves": func(_ script, b *Node) { b.Leave() },
		"watches": func(s script, b *Node) {
			s.must(b.Room().Lobby().Play(0))
			s.within(time.Second, "B has no seat", func() bool { return b.Room().Seats() == 0 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, n := meet(t, setup, players, 0)
			s.ForbidForks()
			retire(s, n[1])
			for _, other := range n[1 : players-1] {
				n[0].Path(other).Cut = true
			}
			s.within(time.Second, "A hears it", func() bool { return !plays(n[0].member.log.Members(), n[1].member.id) })
			n[0].Kill()
			s.expect(plays(n[1].member.log.Members(), n[1].member.id), "B was not to hear it")
			test(s, n)
		})
	}
}

func TestAPlayerThatMissedItsOwnRetirementLeadsNoViewWithoutIt(t *testing.T) {
	eachRetirement(t, Setup{Timeout: time.Second}, 5, func(s script, n []*Node) {
		s.Run(3 * time.Second)
		s.expect(players(n[2].member.log.Members()) == 3 && n[4].view() == n[2].view(), "C sees%s", n[2].sees())
	})
}

func TestAPlayerThatMissedItsOwnRetirementOutbidsNobody(t *testing.T) {
	eachRetirement(t, Setup{Timeout: time.Second, Unanimous: true}, 4, func(s script, n []*Node) {
		s.Run(3 * time.Second)
		stoppedAsking := s.Until(5*time.Second, func() bool { return !n[2].Room().Status().Waiting })
		s.expect(!stoppedAsking, "the question whether to play on comes and goes")
		s.Heal()
	})
}

func TestTheLogOfANewerViewOutranksALongerOne(t *testing.T) {
	s, n := meet(t, Setup{}, 3, 0)
	heard := listen(n[0], ordering.Message)
	s.Split(n[0])
	for range 100 {
		s.must(n[0].Say("", 0)) // which it numbers, and nobody else holds
	}
	s.ledBy(timeout+500*ms, n[1], n[1:]...)
	begun := n[1].member.at
	s.RestorePaths()
	s.within(time.Second, "A's messages are heard", n[0].hasHeardItself)
	s.expect(len(*heard) == 100 && (*heard)[0].Seq > begun.seq && begun.onePath(n[0].member.at), "A kept its own log")
}

func TestGatheredInputsEndAtOneThatNamesASeatChangeMissingFromTheLog(t *testing.T) {
	s, n := play(t, Setup{Run: rollback}, 6, 0)
	late := s.Add(1)
	late.Join(n[0])
	s.within(2*time.Second, "it has a state", func() bool { return late.Game() != nil && len(late.Game().Told(lockstep.Started)) > 0 })
	n[0].Cut(n[2:]...)
	n[0].Path(late).Cut = true
	s.within(200*ms, "B hears the claim", func() bool { return n[1].Room().Streams().Seats(nil)[6].Held })
	naming := n[1].reaches(1)
	s.Run(100 * ms)
	s.expect(n[1].reaches(1) > naming, "B was to give inputs that name the claim")
	n[0].Kill()
	n[1].Kill()
	s.playing(timeout+3*time.Second, append(n[2:], late)...)
	for _, e := range n[2].Game().Told(lockstep.SeatDropped) {
		s.expect(e.Seat != 1 || e.Step == naming, "B's seat was dropped at step %d, not %d", e.Step, naming)
	}
}

// Majority.

func TestNoViewBeginsWithoutAMajorityUntilSomebodySaysToPlayOn(t *testing.T) {
	for name, begin := range map[string]func(*testing.T, Setup, int, int) (script, []*Node){"lobby": meet, "run": play} {
		t.Run(name, func(t *testing.T) {
			s, n := begin(t, Setup{Run: lane}, 4, 2) // watchers do not count
			n[0].Kill()
			n[3].Kill()
			s.Run(time.Second)
			seq := n[1].member.at.seq
			s.must(n[1].Say("", 0))
			s.Run(5 * timeout)
			s.expect(n[1].Room().Status().Waiting && n[2].Room().Status().Waiting, "nobody is asked whether to play on")
			s.expect(n[1].member.at.seq <= seq+1 && !n[1].hasHeardItself(), "something was written")
			s.expectRoom(n[1], "A B C D E(watches) F(watches)")
			n[2].SayPlayOn()
			s.ledBy(time.Second, n[1], n[1], n[2], n[4], n[5])
			s.expectRoom(n[1], "A(away) B C D(away) E(watches) F(watches)")
		})
	}
}

func TestAnOutageBetweenTwoFriendsIsOnlyAPause(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		s, n := play(t, Setup{Run: options}, 2, 1)
		s.ForbidForks()
		s.Split(n[1])
		s.Run(10 * time.Second)
		s.RestorePaths()
		s.playing(time.Second, n[:2]...)
		for _, n := range n[:2] {
			s.expect(len(n.dropsSeen()) == 0 && len(n.Game().Told(lockstep.Started)) == 1, "%s saw a drop, or loaded a state", n)
		}
		s.playing(2*time.Second, n...)
	})
}

func TestAHeadlessNodePlaysOnByItself(t *testing.T) {
	s, n := play(t, Setup{Run: lane, PlayOn: true}, 3, 0)
	n[0].Kill()
	n[1].Kill()
	s.playing(timeout+1500*ms, n[2])
}

func TestAUnanimousRoomWaitsForEveryPlayer(t *testing.T) {
	s, n := play(t, Setup{Run: lane, PlayOn: true, Unanimous: true}, 3, 0)
	n[2].Kill()
	s.Run(3 * timeout)
	s.expectRoom(n[0], "A B C")
	n[1].SayPlayOn()
	s.playing(time.Second, n[:2]...)
}

// Coming back.

func TestAPlayerThatWasLeftOutHearsWhatItMissed(t *testing.T) {
	s, n := play(t, Setup{}, 3, 0)
	heard := listen(n[2], ordering.Message)
	s.Split(n[2])
	s.Run(timeout + time.Second)
	s.must(n[0].Say("", 0))
	s.Run(time.Second)
	s.RestorePaths()
	s.playing(3*time.Second, n...)
	s.expect(len(*heard) == 1 && n[2].Room().Status().Rejoined == 0, "it did not hear what it missed")
	s.expect(len(n[2].Game().Told(lockstep.Started)) == 1, "it loaded a state")
}

func TestAWaitingPlayerJoinsASequencerThatItNeverMet(t *testing.T) {
	s, n := meet(t, Setup{}, 3, 0)
	s.Split(n[2])
	s.Run(timeout + time.Second)
	late := s.Add(1)
	late.Cut(n[2])
	late.Join(n[0])
	s.Run(time.Second)
	n[0].Leave()
	n[1].Leave()
	s.ledBy(time.Second, late, late)
	s.Run(time.Second)
	s.RestorePaths()
	s.ledBy(2*time.Second, late, late, n[2])
	s.expect(n[2].Room().Status().Rejoined == 1, "it was not admitted afresh")
}

func TestAPlayerThatHeardWhatTheRoomDidNotIsALatecomer(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 5, 0)
	s.Split(n[0], n[1])
	s.must(n[0].Say("", 0))
	s.Run(timeout + time.Second)
	s.expect(n[0].hasHeardItself(), "A and B were to hear an entry of their own")
	s.RestorePaths()
	s.playing(4*time.Second, n[2], n[0], n[1], n[3], n[4])
	s.expect(n[0].Room().Status().Rejoined == 1 && n[1].Room().Status().Rejoined == 1, "they were not admitted afresh")
}

func TestAPlayerThatFollowedAViewWithoutHearingItBelievesThatItIsLost(t *testing.T) {
	s, n := meet(t, Setup{}, 3, 0)
	n[0].Path(n[2]).Largest, n[1].Path(n[2]).Largest = 1200, 1200
	s.must(n[0].Say("", 3000)) // C gets no entry from here on
	n[2].removed = true
	s.must(n[0].Room().Lobby().Remove("C"))
	s.within(time.Second, "C follows the view", func() bool { return n[0].sees() == " A B" && n[2].view() == n[0].view() })
	s.Split(n[2])
	s.Run(timeout - 500*ms)
	n[1].Path(n[2]).Cut, n[2].Path(n[1]).Cut = false, false // B is never silent, and never answers
	n[0].Stop(true)
	s.Run(2 * time.Second)
	n[0].Stop(false)
	s.RestorePaths()
	s.within(2*time.Second, "C is told that it was removed", func() bool { return !n[2].Alive() })
}

func TestAMemberThatComesBackAsTheLastOtherLeavesCarriesOn(t *testing.T) {
	s, n := meet(t, Setup{}, 1, 2)
	n[2].Stop(true)
	s.Split(n[2])
	s.Run(timeout + time.Second)
	n[0].Leave()
	s.ledBy(time.Second, n[1], n[1])
	s.Run(time.Second)
	s.RestorePaths()
	s.Run(300 * ms) // a beat of B's waits for C
	n[1].Path(n[2]).Cut = true
	s.Run(50 * ms)
	n[2].Stop(false)
	s.Run(50 * ms)
	s.RestorePaths()
	n[1].Leave()
	s.within(time.Second, "C hears it all at once", func() bool { return n[2].sees() == " C(watches)(away)" })
	s.ledBy(2*timeout, n[2], n[2])
}
