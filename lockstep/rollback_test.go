package lockstep_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

func TestRollbackRunsAheadOnTheLastInputUpToItsSteps(t *testing.T) {
	for _, lane := range []bool{false, true} {
		m, ann, bob := duel(t, lockstep.Options{Lane: lane, Rollback: 12}, 40*ms)
		m.Until("bob has given 60 inputs", 2*time.Second, func() bool { return len(bob.sampled) >= 60 })
		bob.noLoop = true
		m.Run(time.Second)
		if got := ann.inputsAt(71); ann.progress.Step != 72 || ann.progress.Confirmed != 60 || got != "a7,b5" {
			t.Errorf("lane %t: ann is at %+v, and ran step 71 on %s", lane, ann.progress, got)
		}
	}
}

func TestWrongGuessIsRestoredAndRunAgain(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Lane: true, Rollback: 8}, 160*ms)
	m.Run(time.Second)
	m.agree(ann, bob)
	var runs []string
	newest := 0
	for _, s := range ann.ran {
		if s.again != (s.number < newest) {
			t.Fatalf("step %d ran with Again %t after %d steps", s.number, s.again, newest)
		}
		if newest = max(newest, s.number+1); s.number >= 99 && s.number <= 101 {
			runs = append(runs, fmt.Sprintf("%d %s %t", s.number, s.inputs, s.again))
		}
	}
	want := []string{"99 a9,b9 false", "100 a10,b9 false", "101 a10,b9 false", "100 a10,b10 true", "101 a10,b10 true"}
	if !slices.Equal(runs, want) {
		t.Errorf("ran %q, want %q", runs, want)
	}
	if got, changes := ann.progress.Rollbacks, ann.Known()/10+1; got < changes-1 || got > changes {
		t.Errorf("%d rollbacks for %d changes of input", got, changes)
	}
}

func TestAgainIsNeverTrueWithoutRollbackOrWithoutSaves(t *testing.T) {
	for _, rollback := range []int{0, 8} {
		m, ann, bob := duel(t, lockstep.Options{Lane: true, Rollback: rollback}, 160*ms)
		if rollback > 0 {
			ann.game.Save, ann.game.Restore = nil, nil
		}
		m.Run(time.Second)
		if m.agree(ann, bob); len(ann.ran) != ann.progress.Step {
			t.Errorf("rollback %d: %d steps took %d runs", rollback, ann.progress.Step, len(ann.ran))
		}
	}
}

func TestPredictIsGivenTheLastInputAndTheSeat(t *testing.T) {
	m := newMatch(t, lockstep.Options{Lane: true, Rollback: 8}, 160*ms, "ann", "xia", "xia")
	ann, xia := m.machines[0], m.machines[1]
	ann.game.Predict = func(last []byte, seat int) []byte { return fmt.Appendf(nil, "%s?%d", last, seat) }
	m.Run(time.Second)
	m.agree(ann, xia)
	first := ann.ran[slices.IndexFunc(ann.ran, func(s ranStep) bool { return s.number == 100 })]
	if first.inputs != "a10,x9?1,y9?2" || ann.inputsAt(100) != "a10,x10,y10" {
		t.Errorf("step 100 ran on %s, and in the end on %s", first.inputs, ann.inputsAt(100))
	}
}

func TestPredictSparesRollbacksForInputsThatSayWhatWentDown(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Lane: true, Rollback: 8}, 160*ms)
	tap := func(step, _ int) []byte {
		if step%20 == 19 {
			return []byte("jump")
		}
		return nil
	}
	ann.game.Sample, bob.game.Sample = tap, tap
	ann.game.Predict = func([]byte, int) []byte { return nil }
	m.Run(10 * time.Second)
	if taps := ann.Known() / 20; ann.progress.Rollbacks > taps || bob.progress.Rollbacks < 2*taps-1 {
		t.Errorf("%d taps cost %d rollbacks with Predict, and %d without", taps, ann.progress.Rollbacks, bob.progress.Rollbacks)
	}
}

func TestGuessBeforeASeatsFirstInputIsEmpty(t *testing.T) {
	m, ann, _ := duel(t, lockstep.Options{Lane: true, Rollback: 8}, 160*ms)
	if m.Run(frame); ann.inputsAt(0) != "a0," {
		t.Errorf("step 0 ran on %q", ann.inputsAt(0))
	}
}

func TestConfirmedStepsAreInTheLogAndNeverRunAgain(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m, ann, _ := duel(t, options, 160*ms)
		step := ann.game.Step
		ann.game.Step = func(s lockstep.Step) error {
			if s.Number < len(ann.confirmed) {
				t.Fatalf("step %d ran after %d were confirmed", s.Number, len(ann.confirmed))
			}
			return step(s)
		}
		for m.Now < 3*time.Second {
			m.Tick()
			p := ann.progress
			if p.Confirmed != len(ann.confirmed) || p.Confirmed > min(p.Step, ann.Confirmed()) {
				t.Fatalf("%+v, with %d steps in the log", p, ann.Confirmed())
			}
			if options == (lockstep.Options{}) && p.Confirmed != p.Step {
				t.Fatalf("%+v without lane or rollback", p)
			}
		}
		if ann.progress.Confirmed < 140 {
			t.Errorf("only %d steps are confirmed", ann.progress.Confirmed)
		}
	})
}

func TestWatcherRunsConfirmedStepsAlone(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m, ann, _ := duel(t, options, 100*ms)
		wes := m.join("wes", 0)
		step := wes.game.Step
		wes.game.Step = func(s lockstep.Step) error {
			if s.Again || s.Number >= wes.Confirmed() {
				t.Fatalf("step %d ran (again: %t) with %d confirmed", s.Number, s.Again, wes.Confirmed())
			}
			return step(s)
		}
		m.Run(time.Second)
		if m.agree(ann, wes); len(wes.sampled) > 0 || wes.sent > 0 {
			t.Errorf("a watcher sampled %d inputs and sent %d entries", len(wes.sampled), wes.sent)
		}
	})
}

func TestGuessPastADropIsRunAgain(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Lane: true, Rollback: 8}, 40*ms)
	m.Run(time.Second)
	bob.noLoop = true
	m.Run(time.Second)
	step := len(bob.sampled)
	guessed := ann.inputsAt(step)
	m.Run(3 * time.Second)
	if strings.HasSuffix(guessed, ",-") || !strings.HasSuffix(ann.inputsAt(step), ",-") {
		t.Errorf("step %d ran on %s, then on %s", step, guessed, ann.inputsAt(step))
	}
}

func TestCheckPassesADeterministicGame(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m, ann, bob := duel(t, options, 100*ms)
		ann.game.Check = true
		m.Run(time.Second)
		if m.agree(ann, bob); len(ann.ran) < 2*ann.progress.Step {
			t.Errorf("%d steps took %d runs", ann.progress.Step, len(ann.ran))
		}
	})
}

func TestCheckNamesTheStepOfAGameThatIsNotDeterministic(t *testing.T) {
	m := newMatch(t, lockstep.Options{}, 0, "ann")
	ann := m.machines[0]
	var unsaved uint64
	ann.game.Check = true
	ann.game.Step = func(s lockstep.Step) error {
		if s.Number == 17 {
			unsaved++
			ann.state += unsaved
		}
		return nil
	}
	if m.Run(time.Second); ann.err == nil || !strings.Contains(ann.err.Error(), "not deterministic: step 17") {
		t.Errorf("got %v", ann.err)
	}
}

func TestCheckNeedsAGameThatCanSave(t *testing.T) {
	m := newMatch(t, lockstep.Options{}, 0, "ann")
	ann := m.machines[0]
	ann.game.Check, ann.game.Save = true, nil
	if m.Run(time.Second); ann.err == nil || !strings.Contains(ann.err.Error(), "Save") {
		t.Errorf("got %v", ann.err)
	}
}
