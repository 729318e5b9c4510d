package node

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// A public relay cuts a circuit after 128 KiB, which is seconds of a match. A member
// that has only such a path to another keeps a note in the log of whom it reaches
// well and whom not. So both ends know whether a third player can forward for them,
// and then leave the relay be; the host knows whether a game could last, and a
// latecomer whether it may sit down.

const (
	// pathsKey is that note's. Games do not hear it.
	pathsKey = "nullmodem/paths/1"
	// punchFor is how long a pair gets to find a better path before anybody is told.
	punchFor = 12 * time.Second
)

// ErrLimitedRelay refuses a start while two players are joined only by a relay that
// would cut them off within seconds.
var ErrLimitedRelay = errors.New("joined only by a public relay, which cannot carry a game")

// detours is what a room knows of its limited paths. The room's lock guards it.
type detours struct {
	noted    []byte            // this node's note, as last kept
	spared   map[string]bool   // members that are reached through a third instead
	barred   bool              // somebody in a seat is reached by neither
	run      *lockstep.Streams // in which that was found
	obstacle error             // for a pair of players with no third
	since    time.Duration     // when that arose
	told     bool              // it has lasted for punchFor
	start    func() error      // one that waits for it to pass
	seated   int               // when that was asked for
}

// notes returns every member's note, with this node's as of now.
func (r *Room) notes() map[string]internet.Paths {
	var own internet.Paths
	before := internet.ParsePaths(r.detours.noted)
	for _, m := range r.core.Log().Members() {
		if id, ok := r.peerID(m.Person); ok {
			own.Add(m, r.node.transport.Path(id), before)
		}
	}
	notes := map[string]internet.Paths{}
	for _, e := range r.core.Log().Kept() {
		if e.Key == pathsKey {
			notes[e.Member.Person] = internet.ParsePaths(e.Data)
		}
	}
	notes[r.node.id] = own
	return notes
}

// survey brings the detours up to date.
func (r *Room) survey() {
	d, self, notes := &r.detours, r.node.id, r.notes()
	if note := notes[self].Encode(); !bytes.Equal(note, d.noted) && r.core.Keep(pathsKey, note) == nil {
		d.noted = note
	}
	bridged := func(a, b string) bool { return notes[a].Meets(notes[b]) }
	d.spared, d.barred, d.run = map[string]bool{}, false, r.core.Streams()
	for _, person := range notes[self].Limited {
		if id, ok := r.peerID(person); ok && bridged(self, person) {
			d.spared[person] = true
			r.node.transport.Want(id) // a direct path is still sought
		} else if r.holdsSeat(person) {
			d.barred = true
		}
	}
	own := notes[self]
	if len(own.Limited) > 0 && len(own.Good) == 0 && !r.holdsSeat(self) {
		// Its way in may be through a watcher, with no path to any seat yet.
		d.barred = d.barred || slices.ContainsFunc(r.core.Log().Members(), func(m ordering.Member) bool { return r.holdsSeat(m.Person) })
	}
	var obstacle error
	members := r.core.Lobby().State().Members
	for _, a := range members {
		for _, b := range members {
			// Of its own paths, this node knows better than an old note does.
			if a.Player && b.Player && b.Person != self && slices.Contains(notes[a.Person].Limited, b.Person) && !bridged(a.Person, b.Person) {
				obstacle = fmt.Errorf("%s and %s are %w. Any of these would help: turn on UPnP in either router, or forward UDP port %d; "+
					"bring in a third player who can be reached; or run `nullmodem relay` on a server and give both its --relay",
					a.Name, b.Name, ErrLimitedRelay, p2p.DefaultPort)
			}
		}
	}
	if (obstacle == nil) != (d.obstacle == nil) {
		d.since, d.told = r.node.now(), false
		r.changed.fire()
	}
	d.obstacle = obstacle
}

func (r *Room) holdsSeat(person string) bool {
	run := r.core.Streams()
	return run != nil && slices.ContainsFunc(run.Seats(nil), func(s lockstep.Seat) bool { return s.Person == person && s.Held })
}

// barred reports whether this node should stay a watcher, and so out of the majority.
// A latecomer is asked on being admitted, before any review of its paths.
func (r *Room) barred() bool {
	if r.core == nil {
		return false // the room is being founded
	}
	if r.detours.run != r.core.Streams() {
		r.survey()
	}
	return r.detours.barred && !r.holdsSeat(r.node.id)
}

// seatsToClaim is none while a cut circuit would stall those who play. Asking for
// none gives up none.
func (r *Room) seatsToClaim() int {
	if r.detours.barred {
		return 0
	}
	return r.core.Seats()
}

// reviewPaths tells of an obstacle that has lasted, and makes a start that has waited.
func (r *Room) reviewPaths() {
	if r.err != nil || r.core.Lobby() == nil {
		return
	}
	r.survey()
	d, state := &r.detours, r.core.Lobby().State()
	switch {
	case d.obstacle != nil && !d.told && r.node.now()-d.since >= punchFor:
		d.told = true
		r.changed.fire()
		r.node.warn(d.obstacle)
		if !r.unattended { // who has been told can ask again
			d.start = nil
		}
	case d.obstacle == nil && d.start != nil && state.Seated() >= d.seated:
		if err := d.start(); err != nil {
			r.node.warn(fmt.Errorf("cannot start: %w", err))
		}
		d.start = nil
	}
}

// startWhenFit starts at once, unless two players have only a limited relay. Then it
// waits while a hole may yet be punched, and afterwards refuses.
func (r *Room) startWhenFit(start func() error) error {
	r.survey()
	d, state := &r.detours, r.core.Lobby().State()
	d.start = nil
	switch {
	case d.obstacle == nil || state.Host != r.node.id:
		return start()
	case d.told:
		return d.obstacle
	}
	d.start, d.seated = start, state.Seated()
	return nil
}
