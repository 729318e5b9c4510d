package node

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/node/internal/joining"
)

const (
	// doorsEvery is how often a room is told who else advertises it.
	doorsEvery = time.Second
	// A node that has not shown itself a member is asked again at doubling intervals.
	maxCheckEvery = 16 * doorsEvery
)

// serveDoor answers for the node's rooms and its short codes.
func (n *Node) serveDoor() {
	joining.Serve(n.transport.Host(), joining.Keeper{
		Rooms: func() []uint64 {
			numbers := n.places()
			for _, r := range n.entered() {
				numbers = append(numbers, r.id)
			}
			return numbers
		},
		Lookup: func(number uint64) (joining.Room, bool) {
			if r := n.room(number); r != nil {
				return r.door()
			}
			return n.codeDoor(number)
		},
		Friend: n.discovery.IsFriend,
		HasPlace: func(number uint64, newcomer peer.ID, from joining.Origin) bool {
			r := n.room(number)
			return r == nil || r.hasPlace(newcomer, from)
		},
		Knock: func(ctx context.Context, number uint64, who joining.Knocker, waiting func()) error {
			if r := n.room(number); r != nil && slices.Contains(n.Joined(), r) {
				return r.hearKnock(ctx, who, waiting)
			}
			return joining.ErrNoRoom
		},
	})
}

// A claimant is a node that seems to be in a room. The room's lock guards it.
type claimant struct {
	key   []byte // that it is asked to know: none until this node has it
	known bool
	pause time.Duration
	due   time.Time // zero while it is being asked
}

// watchDoors tells the room, until it ends, of the other nodes that are in it: those
// that advertise it, and until this node is admitted those that it was given. The room
// takes a welcome from any of them, so each must first show that it has the key.
func (r *Room) watchDoors(given []peer.AddrInfo) {
	defer r.node.crowds.forget(r)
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
				c = &claimant{key: key, due: time.Now()}
			}
			claimants[p.ID] = c
			r.node.transport.Learn(p)
			if c.known = c.known || r.core.IsMember(p.ID.String()); c.known {
				r.core.AddDoors([]string{p.ID.String()})
			} else if !c.due.IsZero() && !time.Now().Before(c.due) {
				c.due = time.Time{}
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
	if c.known = err == nil; c.known && bytes.Equal(c.key, r.core.Charter().Key) {
		r.core.AddDoors([]string{id.String()})
	}
	c.due, c.pause = time.Now().Add(c.pause), min(max(2*c.pause, doorsEvery), maxCheckEvery)
}
