package sim

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

func TestPlayersForwardForEachOther(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		s, n := play(t, Setup{Run: options}, 4, 0)
		n[0].Cut(n[3])
		n[1].Cut(n[2])
		s.Run(2 * time.Second)
		s.expectSpeed(10*time.Second, n...)
		s.expect(len(n[0].dropsSeen()) == 0, "a seat was dropped")
	})
}

func TestEachSaysWhomItHearsSoTheThirdIsOneThatReachesBoth(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 4, 0)
	n[3].Cut(n[0], n[1])
	s.Run(time.Second)
	for _, other := range n[:2] {
		s.expect(other.Room().Via("D") == "C" && n[3].Room().Via(other.person) == "C", "%s and D do not talk through C", other)
	}
}

func TestAPairSilentForAQuarterOfASecondTalksThroughAThird(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 3, 0)
	n[1].Cut(n[2])
	s.Run(200 * ms)
	s.expect(n[1].Room().Via("C") == "", "it gave up the direct path too soon")
	s.Run(100 * ms)
	s.expect(n[1].Room().Via("C") == "A", "it does not talk through A")
	s.Run(time.Second)
	s.expectFreeze(400*ms, n...)
}

func TestAPathThatWorksOnlyOneWayIsGoneRound(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 3, 0)
	n[1].Path(n[2]).Cut = true
	s.Run(2 * time.Second)
	s.expectSpeed(5*time.Second, n...)
}

func TestAPairTalksDirectlyAgainOnceItCan(t *testing.T) {
	s, n := play(t, Setup{Run: lane}, 3, 0)
	n[1].Cut(n[2])
	s.Run(5 * time.Second)
	s.Mend()
	s.within(500*ms, "they talk directly", func() bool { return n[1].Room().Via("C") == "" && n[2].Room().Via("B") == "" })
}

func TestANewcomerTalksThroughWhoeverAdmittedIt(t *testing.T) {
	for locals := range 2 {
		s, n := play(t, Setup{Run: rollback}, 3, 0)
		late := s.Add(locals)
		late.Cut(n[0], n[1])
		late.Join(n[2])
		s.playing(3*time.Second, s.Nodes...)
		s.Run(3 * timeout)
		s.playing(2*time.Second, s.Nodes...)
		s.expect(late.Room().Via("A") == "C" && len(n[0].dropsSeen()) == 0, "it does not play through C")
	}
}

func TestARestartedNodeIsNoForwarderUntilItIsAMemberAgain(t *testing.T) {
	s, n := play(t, Setup{Run: rollback, PlayOn: true}, 2, 1)
	s.ForbidForks()
	n[0].Join(n[2]) // the watcher has only ever reached B through A
	// On a watcher's word alone, A's old incarnation has to time out.
	s.playing(2*timeout, n[1], n[0], n[2])
}
