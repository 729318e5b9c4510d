package node

import (
	"slices"

	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// SetGuest adds a guest of this member, or changes the one that has its ID. A guest who
// stops playing in a running game gives up the Seat that it was last said to have.
func (r *Room) SetGuest(guest lobby.Guest) error {
	return r.say(func(l *lobbylog.Lobby) error {
		me, _ := l.State().Member(r.Self())
		err := l.SetGuest(guest)
		if was, _ := me.Guest(guest.ID); err == nil && was.Plays && !guest.Plays {
			r.releaseSeats([]int{was.Seat})
		}
		return err
	})
}

// RemoveGuest takes one of this member's guests out of the room, and gives up its seat.
func (r *Room) RemoveGuest(id int) error {
	return r.say(func(l *lobbylog.Lobby) error {
		me, _ := l.State().Member(r.Self())
		err := l.RemoveGuest(id)
		if was, _ := me.Guest(id); err == nil && was.Plays {
			r.releaseSeats([]int{was.Seat})
		}
		return err
	})
}

// SayAs adds a line to the chat for one of this member's guests.
func (r *Room) SayAs(guest int, text string) error {
	return r.say(func(l *lobbylog.Lobby) error { return l.SayAs(guest, text) })
}

// heldSeats returns those that this node has in the running game.
func (r *Room) heldSeats() []int {
	var held []int
	if run := r.core.Streams(); run != nil {
		for i, seat := range run.Seats(nil) {
			if seat.Mine {
				held = append(held, i)
			}
		}
	}
	return held
}

// releaseSeats follows a message that lowers this machine's players. Left to itself, the
// run would give up the last seats, which may be those of players who stay.
func (r *Room) releaseSeats(seats []int) {
	for _, seat := range r.heldSeats() {
		if slices.Contains(seats, seat) {
			_ = r.core.Streams().Release(seat) // if the log is busy, the last seat goes after all
		}
	}
}

// releaseOwnSeats keeps the guests' seats, and so many others.
func (r *Room) releaseOwnSeats(me lobby.Member, keep int) {
	own := slices.DeleteFunc(r.heldSeats(), func(seat int) bool {
		return slices.ContainsFunc(me.Guests, func(g lobby.Guest) bool { return g.Seat == seat })
	})
	r.releaseSeats(own[min(keep, len(own)):])
}
