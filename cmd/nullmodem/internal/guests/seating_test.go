package guests

import (
	"slices"
	"testing"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func TestGuestsKeepTheirSeatsWhenTheNodeIsAdmittedAfresh(t *testing.T) {
	before := []player{{2, 0}, {own, 1}, {1, 2}}
	s := seating{players: slices.Clone(before), start: new(lobby.Start)}
	status := node.Status{Start: new(lobby.Start), Seats: []lockstep.Seat{{}, {}, {}, {Held: true}}}
	guests := []lobby.Guest{{ID: 1, Plays: true}, {ID: 2, Plays: true}}
	// The lobby hears of the guests again, and the run gives the seats back, one at a time.
	for heard := range 3 {
		s.choose(lobby.Member{Locals: 1 + heard, Guests: guests[:heard]}, func(int) bool { return true })
		status.Seats[heard] = lockstep.Seat{Held: true, Mine: true}
		s.deal(&status)
	}
	if !slices.Equal(s.players, before) {
		t.Errorf("the guests and their seats were %v, and are %v", before, s.players)
	}
}
