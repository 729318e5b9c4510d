package mesh

import (
	"context"
	"time"
)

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
