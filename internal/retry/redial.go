package retry

import (
	"cmp"
	"context"
	"math"
	"time"
)

// A Redialer decides when to dial a peer that is to stay connected.
type Redialer struct {
	// Delay comes before the first dial.
	Delay time.Duration
	// Gap is the least time from the start of one dial to that of the next, so that a peer
	// which hangs up at once, or is announced without end, is not dialled in a tight loop.
	Gap time.Duration
	// First is the first pause after a dial. Zero means Gap.
	First time.Duration
	// Wake ends the delay or a pause.
	Wake <-chan struct{}
	// Needed, if set, holds dials back while it is false. It is asked again on waking, and
	// after the time that it returns, during pauses too.
	Needed func() (needed bool, askAgain time.Duration)
}

// Run calls dial at doubling intervals until ctx ends. dial returns whether the intervals
// start afresh, and the longest that the next may be; zero means to wait for Wake.
func (r Redialer) Run(ctx context.Context, dial func() (afresh bool, longest time.Duration)) {
	pauses := Backoff{First: cmp.Or(r.First, r.Gap)}
	var began time.Time
	for due := time.Now().Add(r.Delay); ctx.Err() == nil; {
		needed, askAgain := true, time.Duration(0)
		if r.Needed != nil {
			needed, askAgain = r.Needed()
		}
		wait := time.Until(due)
		if needed && wait <= 0 {
			began = time.Now()
			afresh, longest := dial()
			if afresh {
				pauses.Reset()
			}
			wait = math.MaxInt64
			if longest > 0 {
				wait = max(pauses.Next(longest), r.Gap-time.Since(began))
			}
			due = time.Now().Add(wait)
		}
		if r.Needed != nil && (wait <= 0 || wait > askAgain) {
			wait = askAgain
		}
		select {
		case <-ctx.Done():
		case <-r.Wake:
			due = began.Add(r.Gap)
		case <-time.After(wait):
		}
	}
}
