package node

import (
	"errors"
	"fmt"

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
func obstacleErr(o room.Obstacle) error {
	if !o.Lasting {
		return nil
	}
	return fmt.Errorf("%s and %s are %w. Any of these would help: turn on UPnP in either router, or forward UDP port %d; "+
		"bring in a third player who can be reached; or run `nullmodem relay` on a server and give both its --relay",
		o.Names[0], o.Names[1], ErrLimitedRelay, p2p.DefaultPort)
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
	return obstacleErr(obstacle)
}

// reviewObstacle warns once of an obstacle that has lasted, and makes a start that has waited.
func (r *Room) reviewObstacle() {
	obstacle := r.core.Status().Obstacle
	switch {
	case obstacle.Lasting && !r.obstructed:
		r.node.warn(obstacleErr(obstacle))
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
