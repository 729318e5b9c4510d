package lockstep_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

// cores starts a run as N64 cores have it: streams, the lane and final drops, with no loop.
func cores(t testing.TB, seats ...string) (m *match, first, second *machine) {
	m = newMatch(t, lockstep.Options{Lane: true, NoStates: true}, 40*ms, seats...)
	for _, c := range m.machines {
		c.noLoop = true
	}
	m.Tick()
	return m, m.machines[0], m.machines[1]
}

func (m *match) put(c *machine, seat int, inputs ...string) {
	m.Helper()
	for _, input := range inputs {
		if ok, err := c.Put(seat, []byte(input)); !ok || err != nil {
			m.Fatalf("%s could not put %q in seat %d: %v", c.person, input, seat, err)
		}
	}
}

// expectInputs checks a seat's first inputs, with ? for missing, - for vacant and x for forgotten.
func (m *match) expectInputs(c *machine, seat int, want ...string) {
	m.Helper()
	marks := map[lockstep.Presence]string{lockstep.Missing: "?", lockstep.Vacant: "-", lockstep.Forgotten: "x"}
	for step := range want {
		if input, presence := c.Input(seat, step); string(input)+marks[presence] != want[step] {
			m.Errorf("%s has %s%s for seat %d at step %d, want %s", c.person, input, marks[presence], seat, step, want[step])
		}
	}
}

func TestEachSeatsStreamIsCountedSeparately(t *testing.T) {
	m, ann, bob := cores(t, "ann", "bob", "")
	m.put(ann, 0, "up", "down", "left")
	m.put(bob, 1, "start")
	m.expectInputs(ann, 0, "up", "down", "left", "?")
	m.expectInputs(bob, 0, "?")
	m.Run(m.trip/2 + 2*quantum)
	m.expectInputs(bob, 0, "up", "down", "left", "?")
	m.expectInputs(ann, 1, "start", "?")
	m.expectInputs(ann, 2, "-")
	m.expectInputs(ann, 16, "-")
	if ann.Known() != 1 || ann.Confirmed() != 0 {
		t.Errorf("by the lane, %d steps are known and %d confirmed", ann.Known(), ann.Confirmed())
	}
	if m.Run(300 * ms); ann.Confirmed() != 1 {
		t.Errorf("%d steps are confirmed", ann.Confirmed())
	}
}

func TestPutRefusesAnothersSeat(t *testing.T) {
	_, ann, _ := cores(t, "ann", "bob")
	for _, seat := range []int{-1, 1, 2} {
		if ok, err := ann.Put(seat, nil); ok || err != nil {
			t.Errorf("seat %d: got %t, %v", seat, ok, err)
		}
	}
}

func TestMemberThatMayLoseOneOfItsSeatsGivesNoInputsInAViewChange(t *testing.T) {
	m, ann, bob := cores(t, "ann", "bob", "bob")
	m.Run(20 * ms)
	ann.Tick(m.Now, false)
	bob.Tick(m.Now, false)
	if one, _ := ann.Put(0, nil); !one {
		t.Error("a member with one seat was held back")
	}
	if two, _ := bob.Put(1, nil); two {
		t.Error("a member with two seats gave an input that its note may lack")
	}
	m.Run(20 * ms)
	m.put(bob, 1, "after")
}

func TestPutStaysWithinReachOfTheLog(t *testing.T) {
	m, ann, _ := cores(t, "ann", "bob")
	for n, ok := 0, true; ok; n++ {
		if ok, _ = ann.Put(0, nil); n > 1000 {
			t.Fatal("a seat may be any distance ahead of the log")
		}
	}
	m.Run(200 * ms)
	m.put(ann, 0, "more")
}

func TestForgetLetsGoOfConfirmedInputsOnly(t *testing.T) {
	m, ann, _ := cores(t, "ann", "bob")
	m.put(ann, 0, "a", "b")
	m.Run(300 * ms)
	m.put(ann, 0, "c", "d")
	ann.Forget(0, 1)
	m.expectInputs(ann, 0, "x", "b", "c", "d")
	ann.Forget(0, 4)
	m.expectInputs(ann, 0, "x", "x", "c", "d")
}

func TestAwaitedSeatIsDroppedForGoodAfterTheTimeout(t *testing.T) {
	m, ann, bob := cores(t, "ann", "bob")
	m.put(bob, 1, "start")
	m.Run(time.Minute)
	m.expectInputs(ann, 1, "start", "?")
	ann.Await(1, 1)
	m.Run(2900 * ms)
	m.expectInputs(ann, 1, "start", "?")
	m.Run(200 * ms)
	m.expectInputs(ann, 1, "start", "-")
	if ok, _ := bob.Put(1, nil); ok || !bob.Dropped() || ann.Dropped() {
		t.Error("bob alone should be dropped, and unable to put")
	}
}

func TestAwaitEndsWhenTheInputComes(t *testing.T) {
	m, ann, bob := cores(t, "ann", "bob")
	m.put(bob, 1, "start")
	ann.Await(1, 1)
	m.Run(2 * time.Second)
	m.put(bob, 1, "late")
	if m.Run(5 * time.Second); bob.Dropped() || ann.Seats(nil)[1].Awaited != 0 {
		t.Errorf("bob's seat is %+v", ann.Seats(nil)[1])
	}
}

func TestSeatThatWaitsForAnotherIsNotBlamed(t *testing.T) {
	m, ann, bob := cores(t, "ann", "bob", "cat")
	cat := m.machines[2]
	m.put(bob, 1, "a", "b")
	m.put(cat, 2, "a")
	ann.Await(1, 2)
	m.Run(time.Second)
	bob.Await(2, 1)
	if m.Run(4 * time.Second); bob.Dropped() || !cat.Dropped() {
		t.Errorf("dropped: bob %t, cat %t", bob.Dropped(), cat.Dropped())
	}
}

func TestReleaseHandsOverOneSeatAfterItsLastInput(t *testing.T) {
	m, ann, bob := cores(t, "ann", "ann", "bob")
	m.put(ann, 1, "a", "b")
	m.Must(ann.Release(1))
	if ok, _ := ann.Put(1, nil); ok {
		t.Error("an input was put after the release")
	}
	m.put(ann, 0, "c")
	m.Run(100 * ms)
	m.expectInputs(bob, 1, "a", "b", "-")
	m.expectInputs(bob, 0, "c", "?")
	if ann.Dropped() {
		t.Error("a release counted as a drop")
	}
}

func TestCoresPlayLongOnStreamsAloneDespiteLoss(t *testing.T) {
	m, _, _ := cores(t, "ann", "bob")
	random := rand.New(rand.NewPCG(1, 2))
	m.lose = func(lanePacket) bool { return random.IntN(5) == 0 }
	for poll := range 2000 {
		for seat, c := range m.machines {
			m.put(c, seat, fmt.Sprint(seat, poll))
		}
		for seat, c := range m.machines {
			other := 1 - seat
			c.Await(other, poll)
			m.Until("the other's input", time.Second, func() bool { return c.Known() > poll })
			if input, _ := c.Input(other, poll); string(input) != fmt.Sprint(other, poll) {
				t.Fatalf("%s has %q at poll %d", c.person, input, poll)
			}
			c.Forget(0, poll+1)
			c.Forget(1, poll+1)
		}
	}
}

func TestALoopSendsOnlyChangedInputsAgain(t *testing.T) {
	m, ann, _ := duel(t, lockstep.Options{Lane: true}, 40*ms)
	m.Run(time.Second)
	packets := 0
	m.lose = func(p lanePacket) bool {
		if p.from == ann {
			packets++
		}
		return false
	}
	if m.Run(time.Second); packets < 64 || packets > 68 {
		t.Errorf("%d packets for 60 inputs, of which 6 changed", packets)
	}
}

func TestEveryInputThatIsPutIsSentAgainTwoMillisecondsLater(t *testing.T) {
	m, ann, bob := cores(t, "ann", "bob")
	for _, input := range []string{"up", "up", "down"} {
		m.Run(time.Second)
		m.put(ann, 0, input)
		if len(ann.Packet(bob.id, nil)) == 0 {
			t.Fatal("an input was not sent at once")
		}
		due, _ := ann.Deadline()
		ann.Tick(m.Now+2*ms, true)
		if repeated := len(ann.Packet(bob.id, nil)) > 0; !repeated || due != m.Now+2*ms {
			t.Errorf("%s: repeated %t, and due after %v", input, repeated, due-m.Now)
		}
	}
}

func TestNextPacketMakesUpForLostOnes(t *testing.T) {
	m, ann, bob := cores(t, "ann", "bob")
	for _, input := range []string{"a", "b"} {
		m.put(ann, 0, input)
		ann.Packet(bob.id, nil)
	}
	m.put(ann, 0, "c")
	m.Must(bob.Receive(m.Now, ann.id, ann.Packet(bob.id, nil)))
	m.expectInputs(bob, 0, "a", "b", "c")
}

func TestLaneIsShutDuringAViewChange(t *testing.T) {
	m, ann, bob := cores(t, "ann", "bob")
	m.put(ann, 0, "a")
	packet := ann.Packet(bob.id, nil)
	ann.Tick(m.Now, false)
	bob.Tick(m.Now, false)
	m.Must(bob.Receive(m.Now, ann.id, packet))
	m.expectInputs(bob, 0, "?")
	if m.put(ann, 0, "b"); len(ann.Packet(bob.id, nil)) > 0 {
		t.Error("a packet was sent")
	}
}

func TestLanePacketCannotFillAnothersSeat(t *testing.T) {
	m, ann, bob := cores(t, "ann", "bob", "cat")
	m.put(ann, 0, "a")
	m.Must(bob.Receive(m.Now, m.machines[2].id, ann.Packet(bob.id, nil)))
	m.expectInputs(bob, 0, "?")
}
