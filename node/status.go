package node

import (
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// Status is how things stand between this node and its room at one moment.
type Status struct {
	// Sequencer is the person that numbers the log's entries.
	Sequencer string
	// Protected and Public are as in the room's [Listing].
	Protected, Public bool
	// Waiting says that the room stands still for want of players, until they are
	// back or somebody calls [Room.PlayOn].
	Waiting bool
	// Rejoining says that this node is being let in afresh: it was cut off for long,
	// or has played on apart from the others.
	Rejoining bool
	// Gaps counts the times that this node has missed messages, by rejoining or by
	// not reading them. What was kept is never missed: see [Room.Kept].
	Gaps int
	// Routes has one for each other member.
	Routes []Route
	// Obstacle says why no game can start, or a latecomer cannot take its seat, and what
	// would help. It wraps [ErrLimitedRelay].
	Obstacle error

	// Start is that of the game that is running, or nil. The rest describes that game.
	Start *lobby.Start
	Seats []lockstep.Seat
	// Delay is the steps between reading an input and running it.
	Delay int
	// RoundTrip is the trip that this node's inputs make, or zero until timed.
	RoundTrip time.Duration
	// PausedBy is the person that has paused it.
	PausedBy string
	// StateHave of StateSize bytes of another member's state have arrived.
	StateHave, StateSize int
}

// The values of [Route.Path], from worst to best.
const (
	PathNone         = "none"
	PathLimitedRelay = "limited relay" // cuts a connection too soon for a game
	PathRelayed      = "relayed"
	PathWebRTC       = "WebRTC"
	PathTCP          = "TCP"
	PathQUIC         = "QUIC"
)

// Route is the path between this node and another member.
type Route struct {
	Person string
	// Path is [PathQUIC] or another of those. Via is the person that forwards, if any.
	Path, Via string
	// RoundTrip is zero until timed. Watchers time only their sequencer.
	RoundTrip time.Duration
	// Silence is how long the member has not answered.
	Silence time.Duration
}

// Status returns how things stand now.
func (r *Room) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	core, charter, log := r.core.Status(), r.core.Charter(), r.core.Log()
	s := Status{
		Sequencer: core.Sequencer, Protected: charter.Locked, Public: charter.Public, Waiting: core.Waiting,
		Rejoining: core.Rejoining, Gaps: core.Rejoined + r.overflow, StateHave: core.StateHave, StateSize: core.StateSize,
	}
	for _, m := range log.Members() {
		if id, ok := r.peerID(m.Person); ok && m.Person != r.node.id {
			route := Route{Person: m.Person, Path: r.node.transport.Path(id).String(), Via: r.core.Via(m.Person), Silence: log.Silence(m.ID)}
			route.RoundTrip, _ = log.RoundTrip(m.ID)
			s.Routes = append(s.Routes, route)
		}
	}
	s.Obstacle = r.obstacleErr(core.Obstacle)
	if run := r.core.Streams(); run != nil && r.err == nil {
		s.Start = r.core.Lobby().State().Start
		s.Seats, s.Delay, s.RoundTrip, s.PausedBy = run.Seats(nil), run.Delay(), run.RoundTrip(), run.Paused()
	}
	return s
}
