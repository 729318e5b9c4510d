// Package lobbylog folds a room's log into a [lobby.State], and writes the entries
// that change it. It keeps the invariants that package lobby states. A [Lobby] is a
// plain value with no goroutine, clock or socket.
package lobbylog

import (
	"slices"

	"github.com/nullmodem-net/nullmodem/node/lobby"
)

const (
	chatLines  = 200
	maxRemoved = 256
	maxPerson  = 128
)

// state is a lobby with the rules by which it changes.
type state struct{ lobby.State }

func (s *state) find(person string) *lobby.Member {
	if i := slices.IndexFunc(s.Members, func(m lobby.Member) bool { return m.Person == person }); i >= 0 {
		return &s.Members[i]
	}
	return nil
}

func (s *state) run() int {
	if s.Start == nil {
		return 0
	}
	return s.Start.Run
}

// clone returns a copy that later entries do not change.
func (s *state) clone() state {
	c := *s
	c.Members, c.Players, c.Chat = slices.Clone(s.Members), slices.Clone(s.Players), slices.Clone(s.Chat)
	return c
}
