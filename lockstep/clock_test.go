package lockstep_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

// calls counts a machine's frames, and those among them that ran no step or several.
type calls struct{ all, uneven, steps int }

// callAt gives a machine frames at a rate of its own, each up to 3 ms early or late.
// They are counted once the run has had five seconds to settle.
func callAt(m *match, c *machine, hertz float64, phase time.Duration) *calls {
	var count calls
	random, n := rand.New(rand.NewPCG(uint64(c.id), uint64(phase))), 0.0
	c.frameAt = phase
	c.vsync = func() time.Duration {
		if m.Now > 5*time.Second {
			count.all++
			count.steps += c.progress.Ran
			if c.progress.Ran != 1 {
				count.uneven++
			}
		}
		n++
		return phase + time.Duration(n/hertz*float64(time.Second)) + time.Duration(random.Int64N(int64(6*ms))) - 3*ms
	}
	return &count
}

func TestCallerAtSixtyHertzRunsOneStepACall(t *testing.T) {
	for name, c := range map[string]struct {
		options lockstep.Options
		waits   int // calls that may be uneven because an input is late
	}{
		"lane and rollback":      {options: lockstep.Options{Lane: true, Rollback: 8}},
		"log and rollback":       {options: lockstep.Options{Rollback: 8}},
		"lane, a step to spare":  {options: lockstep.Options{Lane: true, Delay: lockstep.FixedDelay(3)}},
		"log, a step to spare":   {options: lockstep.Options{Delay: lockstep.FixedDelay(6)}},
		"lane, nothing to spare": {lockstep.Options{Lane: true}, 30},
	} {
		for phase := time.Duration(0); phase < frame; phase += frame / 4 {
			for _, hertz := range []float64{60, 59.94, 60.1} {
				m, ann, bob := duel(t, c.options, 30*ms)
				counts := []*calls{callAt(m, ann, 60, 0), callAt(m, bob, hertz, phase)}
				m.Run(25 * time.Second)
				// A caller that drifts must skip or double a step for each that it gains or loses.
				drift := int(math.Ceil(math.Abs(hertz-60) * 20))
				for _, got := range counts {
					if got.uneven > drift+2+c.waits || got.steps < 1198 || got.steps > 1202 {
						t.Errorf("%s, against %v Hz, %v out of phase: %+v in 20 s", name, hertz, phase, *got)
					}
				}
			}
		}
	}
}

func TestCallerAtAnyRateKeepsTheRunsSpeed(t *testing.T) {
	for _, hertz := range []float64{30, 50, 58, 62, 75, 144} {
		m, ann, bob := duel(t, lockstep.Options{Lane: true, Rollback: 8}, 30*ms)
		got := callAt(m, bob, hertz, 0)
		m.Run(15 * time.Second)
		if got.steps < 597 || got.steps > 603 {
			t.Errorf("at %v Hz: %+v in 10 s", hertz, *got)
		}
		m.agree(ann, bob)
	}
}

func TestCallerThatWaitsForNextLosesNoTimeToAStepThatWasPutOff(t *testing.T) {
	m := newMatch(t, lockstep.Options{Lane: true}, 0, "ann")
	ann := m.machines[0]
	m.Run(time.Second)
	ann.noLoop = true
	advance := func(after time.Duration) lockstep.Progress {
		m.Now += after
		progress, err := ann.loop.Advance(m.Now, ann.Streams, 1)
		m.Must(err)
		return progress
	}
	// It is woken just before a step is due, and then oversleeps the next one too.
	advance(advance(advance(0).Next).Next - ms)
	if late := advance(frame + 2*ms); late.Ran != 1 || late.Next != 0 {
		t.Errorf("the late call gave %+v", late)
	}
	if next := advance(0); next.Ran != 1 || next.Next < frame-2*ms {
		t.Errorf("the call after it gave %+v", next)
	}
}
