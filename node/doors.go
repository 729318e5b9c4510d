package node

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/joining"
)

// A room's doors are the other nodes that could let this one in, or back in.

const (
	// doorsEvery is how often a room is told who else advertises it.
	doorsEvery = time.Second
	// A node that has not shown itself a member is asked again at doubling intervals.
	maxCheckEvery = 16 * doorsEvery
)

// A claimant is a node that seems to be in a room. The room's lock guards it.
type claimant struct {
	key    []byte // the room's key as this node knows it, which the claimant must prove
	known  bool
	asking bool
	pauses retry.Backoff
}

// watchDoors tells the room, until it ends, of the other nodes that are in it: those
// that advertise it, and until this node is admitted those that it was given. The room
// takes a welcome from any of them, so each must first show that it has the key.
func (r *Room) watchDoors(given []peer.AddrInfo) {
	ctx, cancel := context.WithCancel(r.node.ctx)
	var checks sync.WaitGroup
	defer checks.Wait()
	defer cancel()
	var claimants map[peer.ID]*claimant
	for {
		peers := slices.Concat(given, r.node.advertisers(r.id))
		r.mu.Lock()
		if r.core.Lobby() != nil {
			given = nil
		}
		key, earlier := r.core.Charter().Key, claimants
		claimants = map[peer.ID]*claimant{}
		for _, p := range peers {
			if claimants[p.ID] != nil {
				continue
			}
			c := earlier[p.ID]
			if c == nil || !bytes.Equal(c.key, key) {
				c = &claimant{key: key, pauses: retry.Backoff{First: doorsEvery / 2}}
			}
			claimants[p.ID] = c
			r.node.transport.Learn(p)
			c.known = c.known || r.core.IsMember(p.ID.String())
			if c.known {
				r.core.AddDoors([]string{p.ID.String()})
			} else if !c.asking && c.pauses.Ready() {
				c.asking = true
				checks.Go(func() { r.checkDoor(ctx, p.ID, c) })
			}
		}
		r.unlock()
		select {
		case <-time.After(doorsEvery):
		case <-r.quit:
			return
		}
	}
}

func (r *Room) checkDoor(ctx context.Context, id peer.ID, c *claimant) {
	asking, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	err := joining.Check(asking, r.node.transport.Host(), id, r.id, c.key)
	r.mu.Lock()
	defer r.unlock()
	c.known, c.asking = err == nil, false
	if c.known && bytes.Equal(c.key, r.core.Charter().Key) {
		r.core.AddDoors([]string{id.String()})
	}
	c.pauses.Next(maxCheckEvery)
}
