package node

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
)

// ErrLimitedRelay refuses a start while two players are joined only by a relay that
// would cut them off within seconds.
var ErrLimitedRelay = errors.New("joined only by a public relay, which cannot carry a game")

// heldStart is a start that waits for a [room.Obstacle] to pass.
type heldStart struct {
	start  func() error // nil if there is none
	seated int          // when it was asked for
}

// obstacleErr is nil while a hole may yet be punched.
func (r *Room) obstacleErr(o room.Obstacle) error {
	if !o.Lasting {
		return nil
	}
	why := fmt.Sprintf("their routers block a direct path. In either one, turn on UPnP, or forward UDP port %d", p2p.DefaultPort)
	for _, m := range r.core.Lobby().State().Members {
		id, _ := r.peerID(m.Person) // a malformed one has no path
		blocked := r.node.transport.Blocked(id)
		if blocked != nil && slices.Contains(o.Names[:], m.Name) && r.node.transport.Path(id) <= p2p.LimitedRelay {
			why = blocked.Explain(m.Name)
		}
	}
	return fmt.Errorf("%s and %s are %w: %s", o.Names[0], o.Names[1], ErrLimitedRelay, why)
}

// startWhenFit starts at once, unless there is an obstacle. Then it waits while a hole
// may yet be punched, and afterwards refuses.
func (r *Room) startWhenFit(start func() error) error {
	obstacle, state := r.core.ReviewPaths(), r.core.Lobby().State()
	r.held = heldStart{}
	if obstacle == (room.Obstacle{}) || state.Host != r.node.id {
		return start()
	}
	if !obstacle.Lasting {
		r.held = heldStart{start, state.Seated()}
	}
	return r.obstacleErr(obstacle)
}

// reviewObstacle warns once of an obstacle that has lasted, and makes a start that has waited.
func (r *Room) reviewObstacle() {
	obstacle := r.core.Status().Obstacle
	switch {
	case obstacle.Lasting && !r.obstructed:
		r.node.warn(r.obstacleErr(obstacle))
		if !r.unattended { // a person who has been told can ask again
			r.held = heldStart{}
		}
	case obstacle == room.Obstacle{} && r.held.start != nil && r.core.Lobby().State().Seated() >= r.held.seated:
		if err := r.held.start(); err != nil {
			r.node.warn(fmt.Errorf("cannot start: %w", err))
		}
		r.held = heldStart{}
	}
	r.obstructed = obstacle.Lasting
}
