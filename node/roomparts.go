package node

import (
	"crypto/subtle"

	"github.com/nullmodem-net/nullmodem/internal/door"
	"github.com/nullmodem-net/nullmodem/internal/nodeparts"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func init() {
	nodeparts.OfRoom = func(r any) nodeparts.Room { return roomParts{r.(*Room)} }
}

// roomParts is a [nodeparts.Room].
type roomParts struct{ *Room }

func (r roomParts) UseStreams(start *lobby.Start, use func(*lockstep.Streams)) error {
	return r.do(func() error {
		s, err := r.streams(start)
		if err == nil {
			s.Tick(r.node.now(), r.core.Log().Status().Settled)
			use(s)
		}
		return err
	})
}

func (r roomParts) Arrived() <-chan struct{} { return r.await(&r.arrived) }

func (r roomParts) Opens(password string) bool {
	r.mu.Lock()
	charter := r.core.Charter()
	r.mu.Unlock()
	return !charter.Locked || subtle.ConstantTimeCompare(door.Verifier(r.id, password), charter.Verifier) == 1
}
