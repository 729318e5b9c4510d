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

// The room goes on during a step, so the count of seats that the frame began with is then too high.
func TestGuestWhoLeavesDuringAStepMovesNobody(t *testing.T) {
	t.Parallel()
	p := newParty(t, node.Entrance{})
	join(t, p, "Gil", 0, 1)
	join(t, p, "Hal", 0, 2)
	must(t, p.room.Start(node.StartConfig{}))
	eventually(t, "the start", func() bool { return p.room.Lobby().Running })
	steps := 0
	r := p.room.Play(p.room.Lobby().Start, lockstep.Game{Step: func(lockstep.Step) error {
		steps++
		if steps == 3 {
			must(t, p.Remove(1))
			eventually(t, "the seat to be free", func() bool { return !p.room.Status().Seats[1].Held })
		}
		return nil
	}})
	for steps < 30 {
		must(t, r.Wait(t.Context()))
		_, err := r.Advance()
		must(t, err)
	}
	if held := seatsWhere(p.room.Status().Seats, func(seat lockstep.Seat) bool { return seat.Held }); !slices.Equal(held, []int{0, 2}) {
		t.Errorf("the seats %v are held", held)
	}
}
