package lockstep_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

func TestCheckFindsUnsavedStateThatIsReadStepsLater(t *testing.T) {
	// Each changes what Save misses, at so many steps after the write.
	faults := map[string]func(unsaved *uint64, since, gap int){
		"counted": func(unsaved *uint64, since, _ int) {
			if since == 0 {
				*unsaved++
			}
		},
		"cleared after the read": func(unsaved *uint64, since, gap int) {
			switch since {
			case 0:
				*unsaved = 1
			case gap + 1:
				*unsaved = 0
			}
		},
		"overwritten after the read": func(unsaved *uint64, since, gap int) {
			if since == 0 || since == gap+1 {
				*unsaved = uint64(since + 1)
			}
		},
	}
	for name, fault := range faults {
		for _, c := range []struct{ rollback, gap int }{{0, 1}, {0, 2}, {0, 3}, {8, 3}, {8, 5}, {lockstep.MaxRollback, 25}} {
			for written := 40; written < 46; written++ {
				m := newMatch(t, lockstep.Options{Rollback: c.rollback}, 0, "ann")
				ann := m.machines[0]
				var unsaved uint64
				ann.game.Check = true
				ann.game.Step = func(s lockstep.Step) error {
					fault(&unsaved, s.Number-written, c.gap)
					if s.Number == written+c.gap {
						ann.state += unsaved
					}
					return nil
				}
				if m.Run(2 * time.Second); !errors.Is(ann.err, lockstep.ErrNotDeterministic) {
					t.Errorf("%s at step %d, with %+v: got %v", name, written, c, ann.err)
				}
			}
		}
	}
}

func TestCheckerRunsAStepAboutTenTimesAndShowsItOnce(t *testing.T) {
	const steps = 300
	ann := newMatch(t, lockstep.Options{}, 0, "ann").machines[0]
	ann.game.Check = true
	ann.game.Sample = func(step, local int) []byte { return []byte{byte(step)}[local:] }
	offline := lockstep.Offline{Game: ann.game, Held: []bool{true, false, true}}
	for n := range steps {
		before := len(ann.ran)
		if _, err := offline.Advance(); err != nil {
			t.Fatal(err)
		}
		for i, ran := range ann.ran[before:] {
			if ran.again != (i > 0) || ran.shown != (before+i == len(ann.ran)-1) || ran.inputs != spell([][]byte{{byte(ran.number)}, nil, {}}) {
				t.Fatalf("step %d ran as %+v", n, ann.ran[before:])
			}
		}
	}
	if len(ann.ran) < 9*steps || len(ann.ran) > 10*steps {
		t.Errorf("%d steps took %d runs", steps, len(ann.ran))
	}
}

func TestCheckDoesNotGoBackPastARepair(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m, ann, bob := duel(t, options, 40*ms)
		bob.game.Check, bob.corruptAt = true, 70
		m.Until("a repair", 4*time.Second, func() bool { return len(bob.told(lockstep.Repaired)) > 0 })
		m.agree(ann, bob)
	})
}
