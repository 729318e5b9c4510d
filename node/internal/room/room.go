// Package room joins a room's log, lobby and run, and adds what they need from
// the network: admission, routes, states and the meeting of branches.
//
// A [Room] is a plain value with no goroutine, clock or socket. Its owner passes
// in the time and the packets that arrive, calls [Room.Flush] after each change
// and when it asks, and sends the packets that come out. They may be lost,
// repeated or reordered. The node and the simulator both drive it this way.
//
// # Packets
//
// A packet is the room's ID, a header, and a payload:
//
//	header:  flags, [whom the sender hears], [the person to forward it to, or that it is from]
//	payload: the sender's incarnation, the low bytes of the receiver's, sections
//
// Each section is a kind and its bytes: a message of the log, a lane packet with
// its view, a request for part of a transfer or the reply, a branch's summary, or a
// datagram of the game's.
package room

import (
	"errors"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// tick is the longest that a room goes without looking at its timers. It is longer than a frame.
const tick = 25 * time.Millisecond

// ErrJoining refuses something that needs this node to be a member first.
var ErrJoining = errors.New("this node has not been admitted to the room yet")

// Config describes one node to a room.
type Config struct {
	// Person is this node as the transport authenticates it, and ID this
	// incarnation. A later incarnation should have a greater ID.
	Person  string
	ID      ordering.ID
	Profile lobbylog.Profile
	// App is the game ID. A room admits only nodes with its own.
	App string
	// PlayOn goes on without a majority, without being told to.
	PlayOn bool

	// Send passes a packet to the transport, which must not keep its memory.
	Send func(to string, packet []byte)
	// Learn, if set, is told how to reach a person.
	Learn func(person string, reach []byte)
	// Path, if set, says whether the transport is connected to a person, and whether only
	// by a relay too limited for a game. Seek then has it look for a better path to one
	// whom the room sends nothing.
	Path func(person string) (connected, limited bool)
	Seek func(person string)
	// Hear, if set, is called for each of the game's own messages.
	Hear func(ordering.Entry)
	// Datagram, if set, is called for each of the game's own datagrams, with memory of the packet's.
	Datagram func(from string, data []byte)
	// Trace, if set, is called for every entry of the log.
	Trace func(self ordering.ID, entry ordering.Entry)
}

// Room is one node's part in a room.
type Room struct {
	config  Config
	charter Charter
	now     time.Duration
	version uint64
	status  Status
	leaving bool
	err     error

	m           *membership // nil until admitted
	lastID      ordering.ID
	joining     *joining
	kept        []ordering.Entry // own, to be said again after being admitted afresh
	routes      routes
	paths       limitedPaths
	rivals      []*rival
	unsureUntil time.Duration // after being suspended, this node cannot tell who is present until then
	buffers     struct{ payload, lane, log, packet []byte }
}

// Found makes a new room, whose host and only member is this node.
func Found(now time.Duration, config Config, charter Charter, settings lobby.Settings) *Room {
	r := &Room{config: config, charter: charter, now: now, lastID: config.ID}
	m := &membership{Room: r, id: config.ID}
	m.log = ordering.Found(now, m.logConfig())
	m.lobby = lobbylog.Found(now, m.lobbyConfig(), settings)
	r.m = m
	r.Flush(now)
	return r
}

// Join asks to join a room by its doors, which are some of its members. key is
// needed only if the room is locked.
func Join(now time.Duration, config Config, id uint64, key []byte, doors []string) *Room {
	r := &Room{config: config, charter: Charter{ID: id, Key: key}, now: now, lastID: config.ID - 1}
	r.startJoining(doors)
	return r
}

// Charter returns what is fixed about the room. Only its ID is known before admission.
func (r *Room) Charter() Charter { return r.charter }

// Lobby returns the lobby, or nil before admission. It is another one each time
// that this node is admitted afresh.
func (r *Room) Lobby() *lobbylog.Lobby {
	if r.m == nil {
		return nil
	}
	return r.m.lobby
}

// Log returns the log, under the same terms as [Room.Lobby]. It is for reading only.
func (r *Room) Log() *ordering.Log {
	if r.m == nil {
		return nil
	}
	return r.m.log
}

// Streams returns those of the game that is running, or nil.
func (r *Room) Streams() *lockstep.Streams {
	if r.m == nil {
		return nil
	}
	return r.m.streams
}

// Seats returns how many seats this node should have in a run.
func (r *Room) Seats() int {
	if r.m == nil || r.leaving {
		return 0
	}
	if me, _ := r.m.lobby.State().Member(r.config.Person); me.Player {
		return me.Locals
	}
	return 0
}

// Version changes whenever the lobby, the members or [Room.Status] have.
func (r *Room) Version() uint64 { return r.version }

// Status is how things stand between this node and the room.
type Status struct {
	// ID is this node's incarnation in the room, or zero before admission.
	ID ordering.ID
	// Sequencer is the person that leads this node's view.
	Sequencer string
	// Settled says that the log is moving: there is no view change under way.
	Settled bool
	// Waiting says that the room stands still until somebody says to play on.
	Waiting bool
	// Rejoining says that this node is asking to be admitted afresh, and Rejoined
	// counts the times that it has been. Each time, it may have missed entries.
	Rejoining bool
	Rejoined  int
	// StateHave of StateSize bytes of a state have arrived.
	StateHave, StateSize int
	// Obstacle is why a game would not last.
	Obstacle Obstacle
	// Closed says that this node has left, or has been refused: see [Room.Err].
	Closed bool
}

// Status returns how things stood at the last flush.
func (r *Room) Status() Status { return r.status }

// Err says why the room has closed, unless it was left by choice.
func (r *Room) Err() error { return r.err }

// PlayOn goes on without whoever the room is waiting for.
func (r *Room) PlayOn() {
	if m := r.m; m != nil {
		m.log.PlayOn()
		if m.streams != nil && m.streams.Stalled() {
			m.log.Report()
		}
	}
}

// Leave starts to leave politely. Keep the room running until it has closed, or
// for as long as that is worth waiting for.
func (r *Room) Leave() { r.leaving, r.joining = true, nil }

// Flush looks at the room's timers and sends all that is due. It returns when it
// should be called again, if nothing happens before.
func (r *Room) Flush(now time.Duration) time.Duration {
	r.setClock(now)
	next := r.now + tick
	if r.status.Closed {
		return next
	}
	if m := r.m; m != nil {
		m.tick()
		r.reviewBranches()
		next = min(next, m.exchange())
		m.fetchState()
		m.dropTransfers()
	}
	r.reviewJoining()
	r.routes.forget(r.now)
	r.reviewStatus()
	return next
}

// setClock notes a gap in this node's own running. The log forgives everybody's
// silence after one, and packets that queued meanwhile look like signs of life.
func (r *Room) setClock(now time.Duration) {
	if now-r.now > maxSilence {
		r.unsureUntil = now + 2*maxSilence
	}
	r.now = max(r.now, now)
}

func (r *Room) reviewStatus() {
	s := Status{Rejoined: r.status.Rejoined, Closed: r.leaving, Obstacle: r.paths.obstacle}
	if m := r.m; m != nil {
		log := m.log.Status()
		s.ID, s.Settled, s.Rejoining, s.Closed = m.id, log.Settled, r.joining != nil, log.Left
		s.Waiting = log.Waiting || r.charter.Unanimous && m.streams != nil && m.streams.Stalled()
		s.Sequencer = r.status.Sequencer
		if log.Settled {
			if leader, ok := m.member(log.View.Leader); ok {
				s.Sequencer = leader.Person
			}
		}
		if r.status.ID != 0 && r.status.ID != m.id {
			s.Rejoined++
		}
		if m.fetch != nil {
			s.StateHave, s.StateSize = m.fetch.progress()
		}
	}
	s.Closed = s.Closed || r.err != nil && !r.leaving
	if s != r.status {
		r.status = s
		r.version++
	}
}
