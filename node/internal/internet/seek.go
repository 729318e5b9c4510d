package internet

import (
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// A friend who comes back looks for this node too, so there is no hurry. Each is
// sought once when it is first missed, and the repeats of all share one allowance.
const (
	seekFriendEvery = 30 * time.Minute // at the longest, while the allowance lasts
	repeatBurst     = 24
	repeatEvery     = 2 * time.Minute
)

// absentees decides which missed friend is sought next.
type absentees struct {
	tries   map[peer.ID]retry.Backoff
	repeats *rate.Limiter
}

func newAbsentees() *absentees {
	return &absentees{repeats: rate.NewLimiter(rate.Every(repeatEvery), repeatBurst)}
}

// next takes the one that is the most overdue, so that each has its turn.
func (a *absentees) next(missed []peer.ID) (_ peer.ID, ok bool) {
	tries := make(map[peer.ID]retry.Backoff, len(missed))
	for _, id := range missed {
		tries[id] = a.tries[id]
	}
	if a.tries = tries; len(missed) == 0 {
		return "", false
	}
	id := slices.MinFunc(missed, func(x, y peer.ID) int { return tries[x].Due.Compare(tries[y].Due) })
	again := tries[id]
	if !again.Ready() || again.Pause > 0 && !a.repeats.Allow() {
		return "", false
	}
	again.Next(seekFriendEvery)
	tries[id] = again
	return id, true
}

// SeekFriends is Seek for all the friends that are missed, at a bounded cost. Call it
// often: it starts one search at most.
func (n *Net) SeekFriends(missed []peer.ID) {
	o := n.online.Load()
	if o == nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.canSeek() {
		return
	}
	if id, ok := o.absent.next(missed); ok {
		o.seeking++
		o.workers.Go(func() { o.seek(id) })
	}
}
