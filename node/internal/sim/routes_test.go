package sim

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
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
	s.RestorePaths()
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

func limit(a, b *Node, limited bool) { a.Path(b).Limited, b.Path(a).Limited = limited, limited }

func TestAPairOnALimitedRelayPlaysThroughAThirdAndSparesIt(t *testing.T) {
	s, n := play(t, Setup{Run: rollback}, 3, 0)
	limit(n[1], n[2], true)
	s.Run(4 * time.Second)
	before := n[1].Sent(n[2])
	s.expectSpeed(5*time.Second, n...)
	s.expect(n[1].Sent(n[2]) == before && n[1].Room().Via("C") == "A", "B still sends to C by the relay")
	s.expect(n[0].Room().Status().Obstacle == room.Obstacle{}, "the host sees an obstacle")
	limit(n[1], n[2], false)
	s.within(3*time.Second, "they talk directly", func() bool { return n[1].Room().Via("C") == "" })
}

func TestAPairOnALimitedRelayWithNoThirdIsAnObstacle(t *testing.T) {
	s, n := meet(t, Setup{}, 2, 0)
	obstacle := func() room.Obstacle { return n[0].Room().Status().Obstacle }
	limit(n[0], n[1], true)
	s.Run(5 * time.Second)
	s.expect(obstacle() == room.Obstacle{Names: [2]string{"A", "B"}}, "at first the obstacle is %+v", obstacle())

	*n[0].Path(n[1]) = Path{Cut: true} // as between two circuits
	s.Run(1200 * ms)
	s.expect(obstacle() != room.Obstacle{}, "a cut circuit counts as a better path")
	s.RestorePaths()
	limit(n[0], n[1], true)
	s.within(10*time.Second, "it has lasted", func() bool { return obstacle().Lasting })
	limit(n[0], n[1], false)
	s.within(2*time.Second, "it has passed", func() bool { return obstacle() == room.Obstacle{} })
}
