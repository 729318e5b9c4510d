// Package retry spaces out work that is repeated: at fixed or at doubling intervals.
// Its [Redialer] is the one loop that keeps a peer dialled.
package retry

import (
	"cmp"
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// A Backoff gives the pauses between attempts, each twice as long as the last.
type Backoff struct {
	// First is the first pause. Zero means a second.
	First time.Duration
	// Pause is the last that Next gave, and Due is when it ends. Both are zero before any.
	Pause time.Duration
	Due   time.Time

	pauses backoff.ExponentialBackOff
}

// Next begins a pause of at most longest, and returns its length.
func (b *Backoff) Next(longest time.Duration) time.Duration {
	b.pauses.InitialInterval, b.pauses.Multiplier, b.pauses.MaxInterval = cmp.Or(b.First, time.Second), 2, longest
	b.Pause = min(b.pauses.NextBackOff(), longest)
	b.Due = time.Now().Add(b.Pause)
	return b.Pause
}

// Ready reports whether the last pause is over.
func (b *Backoff) Ready() bool { return !time.Now().Before(b.Due) }

// Reset ends the pause, and makes the next one the first.
func (b *Backoff) Reset() { *b = Backoff{First: b.First} }

// Sleep reports whether ctx is still live after d.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err() == nil
}

// Every runs a loop's body at once, and again after each pause until ctx ends.
func Every(ctx context.Context, pause time.Duration) func(body func() bool) {
	return func(body func() bool) {
		for body() {
			if !Sleep(ctx, pause) {
				return
			}
		}
	}
}
