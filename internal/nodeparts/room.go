package nodeparts

import (
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// Room is what the legacy lobby needs of a room beyond its API: its cores keep their
// own clock, and its frontends are further people behind one node.
type Room interface {
	// UseStreams calls use with the inputs of a start's run. The room is locked
	// meanwhile: use must be brief, must not call the room, and must not keep the streams.
	UseStreams(start *lobby.Start, use func(*lockstep.Streams)) error
	// Arrived returns a channel that is closed when inputs next arrive.
	Arrived() <-chan struct{}
	// Opens reports whether a password would let somebody into the room, as any does
	// into an open one. It takes some tens of milliseconds, and leaves it to the caller
	// to limit attempts.
	Opens(password string) bool
}

// OfRoom returns the parts of a *node.Room. Package node sets it.
var OfRoom func(room any) Room
