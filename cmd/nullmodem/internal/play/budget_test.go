package play

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

func TestLargeStatesLimitRollbackByWhatTheyCost(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		name                string
		step, save, restore time.Duration
		want                int
	}{
		{"quick states", ms, 0, 0, 16},
		{"slow saves", ms, 2 * ms, 0, 6},
		{"slow restores too", ms, 2 * ms, 6 * ms, 4},
		{"no time for one guess", ms, 10 * ms, 10 * ms, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			var putOff time.Duration // as a libretro core does with its saves
			game := lockstep.Game{
				Step:          func(lockstep.Step) error { time.Sleep(putOff + c.step); putOff = 0; return nil },
				SaveBuffer:    func(int) error { putOff = c.save; return nil },
				RestoreBuffer: func(int) error { time.Sleep(c.restore); return nil },
			}
			b := newBudget(emu.Info{FrameRate: 60})
			b.measure(&game)
			_ = game.RestoreBuffer(0)
			for step := range len(b.steps.took) {
				if step%16 == 0 { // it seldom has to guess
					_ = game.SaveBuffer(0)
				}
				_ = game.Step(lockstep.Step{})
			}
			if got, _ := b.limit(); got != c.want {
				t.Errorf("%s: it guesses %d, want %d", c.name, got, c.want)
			}
		})
	}
}

func TestABusyMomentDoesNotEndRollbackForGood(t *testing.T) {
	b := newBudget(emu.Info{FrameRate: 60})
	run := func(steps int, save time.Duration) (limit int) {
		for range steps {
			if save > 0 {
				b.noteSave(save)
			}
			b.noteStep(time.Millisecond)
			limit, _ = b.limit()
		}
		return limit
	}
	run(1, 2*time.Millisecond)
	if busy, after := run(63, 20*time.Millisecond), run(firstRetry/2, 0); busy != 0 || after != 0 {
		t.Errorf("with saves longer than a frame it guesses %d, and soon after %d", busy, after)
	}
	if got := run(firstRetry, 0); got != 6 {
		t.Errorf("later it guesses %d, want 6", got)
	}
}

func TestACoarseClockDoesNotMakeAStepLookCheap(t *testing.T) {
	const step = 2750 * time.Microsecond
	var steps timings
	for i := range time.Duration(len(steps.took)) {
		steps.add(((i + 1) * step).Truncate(time.Millisecond) - (i * step).Truncate(time.Millisecond))
	}
	if got := steps.usual(); got != step {
		t.Errorf("steps of %v usually take %v", step, got)
	}
	for i := range len(steps.took) {
		steps.add(time.Duration(i%2) * time.Millisecond)
	}
	if got := steps.usual(); got != time.Millisecond/2 {
		t.Errorf("steps of half a millisecond usually take %v", got)
	}
}
