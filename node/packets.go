package node

import (
	"cmp"
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// This file carries a room's packets and keeps its time. A lock guards the room,
// rather than one goroutine that is sent everything: a press then leaves on the
// game's own goroutine, and a packet is taken in on the one that read it.

// maxKnown bounds the tables between persons and peer IDs, which strangers can fill.
const maxKnown = 1024

func (r *Room) keepTime() {
	defer r.finish()
	defer r.stop()
	unhook := context.AfterFunc(r.node.ctx, r.stop)
	defer unhook()
	for r.alarm.Wait() {
		r.mu.Lock()
		r.due = 0
		if r.stepDue != 0 && r.node.now() >= r.stepDue {
			r.stepDue = 0
			r.arrived.Fire()
		}
		r.unlock()
	}
}

// wakeBy has the alarm go off no later than at. The room's own timers and a run's frames share
// it, so that while a game runs the frames serve for both.
func (r *Room) wakeBy(at time.Duration) {
	if r.due == 0 || at < r.due {
		r.due = at
		r.alarm.Set(at - r.node.now())
	}
}

func (r *Room) finish() {
	r.mu.Lock()
	r.err = cmp.Or(r.core.Err(), ErrClosed)
	r.changed.Fire()
	r.arrived.Fire()
	r.mu.Unlock()
	r.node.discovery.Withdraw(r.id)
	r.node.mu.Lock()
	delete(r.node.rooms, r.id)
	r.node.mu.Unlock()
	close(r.done)
}

// unlock sends what is due and tells whoever waits, and then lets go of the lock.
func (r *Room) unlock() {
	defer r.mu.Unlock()
	if r.err != nil {
		return
	}
	next := r.core.Flush(r.node.now())
	r.wakeBy(min(next, cmp.Or(r.stepDue, next)))
	if version := r.core.Version(); version != r.version {
		r.version = version
		r.review()
		r.changed.Fire()
		r.arrived.Fire()
	}
	if s := r.core.Streams(); s != nil && s.Changes() != r.changes {
		r.changes = s.Changes()
		if s.Paused() != r.paused {
			r.paused = s.Paused()
			r.changed.Fire()
		}
		r.arrived.Fire()
	}
}

// review follows a change of the lobby or the members.
func (r *Room) review() {
	if r.core.Status().Closed {
		r.stop()
		return
	}
	if r.core.Lobby() == nil {
		return
	}
	r.admit()
	for _, m := range r.core.Log().Members() {
		if id, ok := r.peerID(m.Person); ok {
			r.trusted.Store(id, true)
			r.knocks.welcome.Add(id, struct{}{})
		}
	}
	if !r.core.Status().Rejoining {
		r.trusted.Range(func(id, _ any) bool {
			if !r.core.IsMember(r.person(id.(peer.ID))) {
				r.trusted.Delete(id)
			}
			return true
		})
	}
	r.reviewObstacle()
	r.advertise()
}

// advertise shows the room if this node is a player, its host or its sequencer.
func (r *Room) advertise() {
	state, charter, self := r.core.Lobby().State(), r.core.Charter(), r.node.id
	if me, _ := state.Member(self); !me.Player && state.Host != self && r.core.Status().Sequencer != self {
		r.node.discovery.Withdraw(r.id)
		return
	}
	// Gossip costs every node, so one member speaks for the room: any, while it has no sequencer.
	show := r.node.discovery.AdvertiseQuietly
	if status := r.core.Status(); status.Sequencer == self || status.Waiting {
		show = r.node.discovery.Advertise
	}
	err := show(discovery.Advert{
		Room: r.id, Name: charter.Name, Game: r.label.Title, Hash: r.label.Hash, Kind: r.label.Kind,
		Players: state.Seated(), Seats: state.Settings.Seats,
		Protected: charter.Locked, Running: state.Running, Public: charter.Public,
	})
	if err != nil && !r.warned {
		r.warned = true
		r.node.warn(err)
	}
}

func (r *Room) receive(from peer.ID, packet []byte) {
	r.mu.Lock()
	defer r.unlockAndHandle()
	if r.err == nil {
		_ = r.core.Receive(r.node.now(), r.person(from), packet) // a malformed packet changes nothing
	}
}

func (r *Room) send(to string, packet []byte) {
	id, ok := r.peerID(to)
	if !ok {
		return
	}
	// A welcome is a large packet, from somebody who is not yet a fellow member.
	if r.core != nil && (r.core.Lobby() == nil || r.core.Status().Rejoining) {
		r.trusted.Store(id, true)
	}
	r.node.transport.Send(id, packet)
}

func (r *Room) path(person string) (connected, limited bool) {
	id, _ := r.peerID(person) // there is no path to a malformed one
	path := r.node.transport.Path(id)
	return path != p2p.None, path == p2p.LimitedRelay
}

func (r *Room) seek(person string) {
	if id, ok := r.peerID(person); ok {
		r.node.transport.Want(id)
	}
}

func (r *Room) peerID(person string) (peer.ID, bool) {
	id, ok := r.ids[person]
	if !ok {
		var err error
		if id, err = peer.Decode(person); err != nil {
			return "", false
		}
		r.remember(id, person)
	}
	return id, true
}

func (r *Room) person(id peer.ID) string {
	person, ok := r.persons[id]
	if !ok {
		person = id.String()
		r.remember(id, person)
	}
	return person
}

func (r *Room) remember(id peer.ID, person string) {
	if len(r.ids) >= maxKnown {
		clear(r.ids)
		clear(r.persons)
	}
	r.ids[person], r.persons[id] = id, id.String()
}
