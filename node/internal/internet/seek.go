package internet

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// Seek looks for a peer's present addresses and dials it, without waiting. Call it
// for as long as the peer is missed: it acts at doubling intervals, up to longest.
func (n *Net) Seek(id peer.ID, longest time.Duration) {
	n.locked(func(o *online) {
		again, _ := o.sought.Get(id)
		if time.Since(again.Due) > time.Minute { // it has not been missed meanwhile
			again.Reset()
		}
		if !again.Ready() && again.Pause <= longest || !o.canSeek() {
			return
		}
		again.Next(longest)
		o.sought.Add(id, again)
		o.startSeeking(id)
	})
}

// canSeek needs o.mu.
func (o *online) canSeek() bool {
	return o.seeking < maxLookups && o.ctx.Err() == nil && o.dht.RoutingTable().Size() > 0
}

func (o *online) startSeeking(id peer.ID) {
	o.seeking++
	o.workers.Go(func() { o.seek(id) })
}

// seek dials at the first record, but looks on until that succeeds: the quickest
// server may have missed the peer's move. It is sought again if all fail.
func (o *online) seek(id peer.ID) {
	ctx, cancel := context.WithCancel(o.ctx)
	var first sync.WaitGroup
	defer first.Wait()
	defer cancel()
	found := false
	o.find(ctx, OfPeer(id), func(other peer.ID) {
		if other == id && !found {
			found = true
			first.Go(func() {
				if o.connect(ctx, id) == nil {
					cancel()
				}
			})
		}
	})
	o.mu.Lock()
	o.seeking--
	o.mu.Unlock()
	if found {
		_ = o.connect(ctx, id) // the library has put every record's addresses in the peerstore
	}
}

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
	a.tries = tries
	if len(missed) == 0 {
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
	n.locked(func(o *online) {
		if !o.canSeek() {
			return
		}
		id, ok := o.absent.next(missed)
		if ok {
			o.startSeeking(id)
		}
	})
}
