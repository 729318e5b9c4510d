package retry

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestPausesDoubleUpToALimitThatMayChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b Backoff
		for i, step := range []struct{ longest, want time.Duration }{{5, 1}, {5, 2}, {5, 4}, {5, 5}, {5, 5}, {2, 2}} {
			pause := b.Next(step.longest * time.Second)
			early := b.Ready()
			time.Sleep(pause)
			if pause != step.want*time.Second || early || !b.Ready() {
				t.Errorf("pause %d is %v; ready before it: %v, and after: %v", i, pause, early, b.Ready())
			}
		}
		b.Reset()
		if pause := b.Next(time.Hour); pause != time.Second {
			t.Errorf("after a reset the pause is %v", pause)
		}
	})
}

func TestEveryRunsAtOnceAndEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		runs := 0
		for range Every(ctx, time.Second) {
			runs++
		}
		if runs != 3 {
			t.Errorf("%d runs", runs)
		}
	})
}
