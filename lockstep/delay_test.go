package lockstep_test

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

func TestDelayStartsAtSixByDefault(t *testing.T) {
	for options, want := range map[lockstep.Options]int{
		{}:           6,
		{Lane: true}: 6,
		{Delay: lockstep.Delay{Min: 1, Max: 9, Start: 4}}: 4,
		{Rollback: 5}: 3, // guessing takes its share, less two steps for jitter
	} {
		m, ann, _ := duel(t, options, 100*ms)
		m.Tick()
		if told := ann.told(lockstep.DelayChanged); ann.Delay() != want || len(told) != 1 || told[0].Delay != want {
			t.Errorf("%+v: a delay of %d, want %d; told %+v", options, ann.Delay(), want, told)
		}
	}
}

func TestDelayIsAtLeastOneByDefaultWithTheLaneAndRollback(t *testing.T) {
	m, ann, _ := duel(t, lockstep.Options{Lane: true, Rollback: 8}, 100*ms)
	if m.Run(time.Second); ann.Delay() != 1 {
		t.Errorf("the delay is %d", ann.Delay())
	}
}

func TestDelayIsAtLeastTwoByDefault(t *testing.T) {
	m, ann, _ := duel(t, lockstep.Options{Lane: true}, 0)
	if m.Run(10 * time.Second); ann.Delay() != 2 {
		t.Errorf("a delay of %d", ann.Delay())
	}
}

func TestDelayIsAtMostTwentyByDefaultAndLongerTripsSlowTheMatch(t *testing.T) {
	m, ann, _ := duel(t, lockstep.Options{}, 700*ms)
	m.Run(5 * time.Second)
	if steps := m.steps(ann, 10*time.Second); ann.Delay() != 20 || steps < 200 || steps > 400 {
		t.Errorf("a delay of %d, and %d steps in 10 s", ann.Delay(), steps)
	}
}

func TestDelayCoversTheRoundTripAtFullSpeed(t *testing.T) {
	for _, c := range []struct {
		options     lockstep.Options
		trip        time.Duration
		least, most int
	}{
		{lockstep.Options{}, 90 * ms, 7, 8},
		{lockstep.Options{}, 240 * ms, 16, 17},
		{lockstep.Options{Lane: true}, 100 * ms, 4, 4}, // half the trip, and a frame
		{lockstep.Options{Lane: true}, 300 * ms, 10, 10},
		{lockstep.Options{Rollback: 8}, 90 * ms, 2, 2},
		{lockstep.Options{Rollback: 8}, 240 * ms, 10, 11},
		{lockstep.Options{Lane: true, Rollback: 8}, 300 * ms, 4, 4},
	} {
		m, ann, bob := duel(t, c.options, c.trip)
		m.Run(8 * time.Second)
		steps := m.steps(ann, 10*time.Second)
		if d := ann.Delay(); d < c.least || d > c.most || d != bob.Delay() || steps < 598 {
			t.Errorf("%+v: delays of %d and %d, and %d steps in 10 s", c, d, bob.Delay(), steps)
		}
		if rtt := ann.RoundTrip(); rtt < c.trip || rtt > c.trip+2*quantum {
			t.Errorf("%+v: a round trip of %v", c, rtt)
		}
	}
}

func TestEverybodyReadsWithTheMostThatAnyPlayerNeeds(t *testing.T) {
	for lane, least := range map[bool]int{false: 2, true: 1} {
		m, ann, bob := duel(t, lockstep.Options{Lane: lane, Rollback: 12}, 140*ms)
		m.Run(5 * time.Second)
		before := ann.Delay()
		bob.loop.LimitRollback(0)
		m.Run(500 * ms)
		if before != least || ann.Delay() < 5 || ann.Delay() != bob.Delay() || len(ann.sampled)-ann.progress.Step != ann.Delay() {
			t.Errorf("lane %t: ann went from %d to %d, and bob has %d", lane, before, ann.Delay(), bob.Delay())
		}
	}
}

func TestDelayGrowsAtOnceAndShrinksAfterAFewSeconds(t *testing.T) {
	m, ann, _ := duel(t, lockstep.Options{Lane: true}, 20*ms)
	m.Run(5 * time.Second)
	m.trip = 200 * ms
	if m.Tick(); ann.Delay() != 7 {
		t.Fatalf("a delay of %d, want 7", ann.Delay())
	}
	m.Run(time.Second)
	m.trip = 20 * ms
	if took := m.Until("it shrinks", 4*time.Second, func() bool { return ann.Delay() < 7 }); took < 2*time.Second || ann.Delay() != 2 {
		t.Errorf("a delay of %d after %v", ann.Delay(), took)
	}
}

func TestMinEqualToMaxHoldsTheDelayFixed(t *testing.T) {
	for _, delay := range []int{0, 3} {
		m, ann, _ := duel(t, lockstep.Options{Lane: true, Rollback: 8, Delay: lockstep.FixedDelay(delay)}, 0)
		for _, m.trip = range []time.Duration{0, 500 * ms, 20 * ms} {
			m.Run(5 * time.Second)
		}
		told := ann.told(lockstep.DelayChanged)
		if ahead := len(ann.sampled) - ann.progress.Step; len(told) != 1 || told[0].Delay != delay || ahead != delay {
			t.Errorf("fixed at %d: reading %d ahead, and told %+v", delay, ahead, told)
		}
	}
}

func TestMachineThatRunsAheadSlowsUntilBothGuessEquallyFar(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Lane: true, Rollback: 12, Delay: lockstep.FixedDelay(0)}, 160*ms)
	bob.frameAt = 60 * ms
	m.Run(300 * ms)
	if lead := ann.progress.Step - bob.progress.Step; lead < 3 {
		t.Fatalf("ann starts only %d steps ahead", lead)
	}
	for range 10 {
		if steps := m.steps(ann, time.Second); steps < 54 {
			t.Fatalf("ann ran %d steps in a second", steps)
		}
	}
	if lead := ann.progress.Step - bob.progress.Step; lead < -1 || lead > 1 {
		t.Errorf("ann is still %d steps ahead", lead)
	}
}
