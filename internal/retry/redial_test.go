package retry

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestRedialer(t *testing.T) {
	const s = time.Second
	fails := func(time.Duration) (bool, time.Duration) { return false, 8 * s }
	for name, c := range map[string]struct {
		Redialer
		wakes    []time.Duration
		neededAt time.Duration
		dial     func(at time.Duration) (bool, time.Duration)
		want     []time.Duration // within 25 seconds
	}{
		"pauses double up to the longest": {dial: fails, want: []time.Duration{0, s, 3 * s, 7 * s, 15 * s, 23 * s}},
		"no pause is under the gap":       {Redialer: Redialer{Delay: 18 * s, First: s / 2}, dial: fails, want: []time.Duration{18 * s, 19 * s, 20 * s, 22 * s}},
		"waking ends the delay":           {Redialer: Redialer{Delay: time.Hour}, wakes: []time.Duration{21 * s}, dial: fails, want: []time.Duration{21 * s, 22 * s, 24 * s}},
		"waking keeps the doubling":       {wakes: []time.Duration{5 * s}, dial: fails, want: []time.Duration{0, s, 3 * s, 5 * s, 13 * s, 21 * s}},
		"a dial waits to be needed":       {neededAt: 15 * s, dial: fails, want: []time.Duration{20 * s, 21 * s, 23 * s}},
		"a success waits to be woken, and keeps the gap": {
			wakes: []time.Duration{s / 4, s / 2, 9 * s},
			dial:  func(time.Duration) (bool, time.Duration) { return true, 0 },
			want:  []time.Duration{0, s, 9 * s},
		},
		"pauses start afresh": {
			dial: func(at time.Duration) (bool, time.Duration) { return at == 15*s, 8 * s },
			want: []time.Duration{0, s, 3 * s, 7 * s, 15 * s, 16 * s, 18 * s, 22 * s},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 25*s)
			defer cancel()
			start, wake := time.Now(), make(chan struct{}, 1)
			for _, at := range c.wakes {
				time.AfterFunc(at, func() { wake <- struct{}{} })
			}
			c.Gap, c.Wake = s, wake
			if c.neededAt > 0 {
				c.Needed = func() (bool, time.Duration) { return time.Since(start) >= c.neededAt, 10 * s }
			}
			var got []time.Duration
			c.Run(ctx, func() (bool, time.Duration) {
				got = append(got, time.Since(start))
				return c.dial(time.Since(start))
			})
			if !slices.Equal(got, c.want) {
				t.Errorf("%s: dialled at %v, want %v", name, got, c.want)
			}
		})
	}
}
