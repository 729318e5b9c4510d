package guests

import (
	"cmp"
	"slices"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// own stands in a seating for a player who is at this machine, and no guest.
const own = 0

// player is one of this machine's: a guest by its ID, or own.
type player struct{ guest, seat int }

// seating says which of this machine's players has which of its seats. The run only counts
// the seats in order, so by that count players would move whenever one came or went.
type seating struct {
	players []player // in the order of their seats; those with none, -1, come last
	start   *lobby.Start
	planned []int // the seats that a start would give this machine
}

// choose makes the players those that the lobby has for this machine. A lobby that admits
// this node afresh lacks its guests for a moment: those who are still here keep their places.
func (s *seating) choose(me lobby.Member, isHere func(id int) bool) {
	owners := me.OwnLocals()
	s.players = slices.DeleteFunc(s.players, func(p player) bool {
		if p.guest == own {
			owners--
			return owners < 0
		}
		if g, known := me.Guest(p.guest); known {
			return !g.Plays
		}
		return !isHere(p.guest)
	})
	for range owners {
		s.players = append(s.players, player{own, -1})
	}
	for _, g := range me.Guests {
		if g.Plays && !slices.ContainsFunc(s.players, func(p player) bool { return p.guest == g.ID }) {
			s.players = append(s.players, player{g.ID, -1})
		}
	}
}

// deal gives this machine's seats to its players, and returns them. Within a game nobody
// moves, and from one game to the next the order stays.
func (s *seating) deal(status *node.Status) []int {
	seats := s.planned
	if anyHeld(status.Seats) {
		seats = seatsWhere(status.Seats, func(seat lockstep.Seat) bool { return seat.Mine })
	}
	afresh := status.Start == nil || status.Start != s.start
	s.start = status.Start
	free := slices.Clone(seats)
	for i, p := range s.players {
		if at := slices.Index(free, p.seat); at >= 0 && !afresh {
			free = slices.Delete(free, at, at+1)
		} else {
			s.players[i].seat = -1
		}
	}
	for i, p := range s.players {
		if p.seat < 0 && len(free) > 0 {
			s.players[i].seat, free = free[0], free[1:]
		}
	}
	slices.SortStableFunc(s.players, func(a, b player) int { return cmp.Compare(uint(a.seat), uint(b.seat)) })
	return seats
}

// holder returns who has a seat: a guest's ID, or own and which of those it is.
func (s *seating) holder(seat int) (guest, local int, found bool) {
	for _, p := range s.players {
		if p.seat == seat {
			return p.guest, local, true
		}
		if p.guest == own {
			local++
		}
	}
	return 0, 0, false
}

// anyHeld is false between games, and for handhelds that are joined by a cable.
func anyHeld(seats []lockstep.Seat) bool {
	return slices.ContainsFunc(seats, func(seat lockstep.Seat) bool { return seat.Held })
}

func seatsWhere(seats []lockstep.Seat, wanted func(lockstep.Seat) bool) []int {
	var numbers []int
	for i, seat := range seats {
		if wanted(seat) {
			numbers = append(numbers, i)
		}
	}
	return numbers
}

// plannedSeats returns those that a start would give a person.
func plannedSeats(state *lobby.State, person string) []int {
	var seats []int
	next := 0
	for _, player := range state.Players {
		m, _ := state.Member(player)
		for range m.Locals {
			if player == person {
				seats = append(seats, next)
			}
			next++
		}
	}
	return seats
}

// OwnSeats returns a member's seats that are not its guests'.
func OwnSeats(state *lobby.State, status *node.Status, m lobby.Member) []int {
	seats := seatsWhere(status.Seats, func(seat lockstep.Seat) bool { return seat.Held && seat.Person == m.Person })
	if len(seats) == 0 {
		seats = plannedSeats(state, m.Person)
	}
	seats = slices.DeleteFunc(seats, func(seat int) bool {
		return slices.ContainsFunc(m.Guests, func(g lobby.Guest) bool { return g.Seat == seat })
	})
	return seats[:min(len(seats), m.OwnLocals())]
}

// SeatOf returns the seat of whoever said a line, or -1.
func SeatOf(state *lobby.State, status *node.Status, line lobby.Line) int {
	m, _ := state.Member(line.Person)
	if g, present := m.Guest(line.Guest); present {
		return g.Seat
	}
	if seats := OwnSeats(state, status, m); line.Guest == 0 && len(seats) > 0 {
		return seats[0]
	}
	return -1
}

// reseat brings the seating in line with the lobby, and tells the lobby who sits where.
// Its caller holds p.mu.
func (p *Party) reseat(state *lobby.State) {
	me, _ := state.Member(p.room.Self())
	status := p.room.Status()
	p.seating.planned = plannedSeats(state, me.Person)
	p.seating.choose(me, func(id int) bool { return p.guest(id) != nil })
	p.seating.deal(&status)
	for _, known := range me.Guests {
		if p.guest(known.ID) == nil {
			_ = p.room.RemoveGuest(known.ID) // it fails if that is under way, or is tried again
		}
	}
	for _, player := range p.seating.players {
		g := p.guest(player.guest)
		if g == nil || !g.said.Plays || g.said.Seat == player.seat {
			continue
		}
		seated := g.said
		seated.Seat = player.seat
		if p.room.SetGuest(seated) == nil {
			g.said = seated
		}
	}
}

func (p *Party) guest(id int) *guest {
	if i := slices.IndexFunc(p.guests, func(g *guest) bool { return g.id == id }); i >= 0 {
		return p.guests[i]
	}
	return nil
}

// Pads returns the pads of all this machine's players, given those of the ones who are at
// it, which may be nil.
func (p *Party) Pads(ownPads func(frame, local int) emu.Pad) func(frame, local int) emu.Pad {
	return func(frame, local int) emu.Pad {
		var pad emu.Pad
		if p.open.Load() {
			pad, local = p.pad(local)
		}
		if local >= 0 && ownPads != nil {
			return ownPads(frame, local)
		}
		return pad
	}
}

// pad returns the pad for one of this machine's seats and -1, or which of the players at
// this machine has that seat.
func (p *Party) pad(local int) (emu.Pad, int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	status := p.room.Status()
	seats := p.seating.deal(&status)
	if local >= len(seats) {
		return emu.Pad{}, -1
	}
	id, ownLocal, found := p.seating.holder(seats[local])
	if found && id == own {
		return emu.Pad{}, ownLocal
	}
	if g := p.guest(id); g != nil && g.socket != nil {
		return g.socket.readPad(), -1
	}
	return emu.Pad{}, -1
}
