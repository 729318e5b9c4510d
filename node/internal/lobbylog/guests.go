package lobbylog

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/wire"
)

const maxGuestID = math.MaxInt32

var errNoGuest = errors.New("this member has no such guest")

// predictedSelf is this member as it will be once its own messages are heard.
func (l *Lobby) predictedSelf() lobby.Member {
	me, _ := l.predicted().Member(l.config.Person)
	return me
}

// SetGuest adds a guest of this member, or changes the one that has its ID.
func (l *Lobby) SetGuest(g lobby.Guest) error {
	me := l.predictedSelf()
	_, known := me.Guest(g.ID)
	switch {
	case g.ID < 1 || g.ID > maxGuestID:
		return fmt.Errorf("a guest's ID of %d is not within 1-%d", g.ID, maxGuestID)
	case len(g.Name) > lobby.MaxName || !utf8.ValidString(g.Name):
		return fmt.Errorf("a name must be text of at most %d bytes", lobby.MaxName)
	case g.Seat < -1 || g.Seat >= lockstep.MaxSeats:
		return fmt.Errorf("there is no seat %d", g.Seat)
	case !known && len(me.Guests) == lobby.MaxGuests:
		return fmt.Errorf("a member can have %d guests at most", lobby.MaxGuests)
	}
	w := wire.Writer{guestMessage}
	writeGuest(&w, g)
	return l.send(w)
}

// RemoveGuest takes one of this member's guests out of the room.
func (l *Lobby) RemoveGuest(id int) error {
	if _, known := l.predictedSelf().Guest(id); !known {
		return errNoGuest
	}
	w := wire.Writer{guestLeftMessage}
	w.Count(id)
	return l.send(w)
}

// SayAs adds a line to the chat for one of this member's guests.
func (l *Lobby) SayAs(id int, text string) error {
	if _, known := l.predictedSelf().Guest(id); !known {
		return errNoGuest
	}
	w := wire.Writer{guestChatMessage}
	w.Count(id)
	return l.sendChat(w, text)
}

func writeGuest(w *wire.Writer, g lobby.Guest) {
	w.Count(g.ID)
	w.Text(g.Name)
	w.Bool(g.Plays)
	w.Count(g.Seat + 1)
}

func readGuest(r *wire.Reader) lobby.Guest {
	g := lobby.Guest{ID: r.Count(maxGuestID), Name: r.Text(lobby.MaxName), Plays: r.Bool(), Seat: r.Count(lockstep.MaxSeats) - 1}
	if g.ID == 0 {
		r.Fail()
	}
	return g
}

func readGuests(r *wire.Reader) []lobby.Guest {
	var guests []lobby.Guest
	for range r.Count(lobby.MaxGuests) {
		guests = append(guests, readGuest(r))
	}
	return guests
}

// setGuest lets a guest play only if its whole machine then fits, so that a guest never
// costs anybody a seat.
func (s *state) setGuest(m *lobby.Member, g lobby.Guest) {
	was, known := m.Guest(g.ID)
	if !known && len(m.Guests) == lobby.MaxGuests {
		return
	}
	g.Plays = g.Plays && (was.Plays || s.HasRoom(m.Person, m.Locals+1))
	changeGuests(m, func(guests []lobby.Guest) []lobby.Guest {
		if !known {
			return append(guests, g)
		}
		guests[slices.Index(guests, was)] = g
		return guests
	})
}

func removeGuest(m *lobby.Member, id int) {
	changeGuests(m, func(guests []lobby.Guest) []lobby.Guest {
		return slices.DeleteFunc(guests, func(g lobby.Guest) bool { return g.ID == id })
	})
}

// unseatLastGuest makes a watcher of the latest guest who plays. There must be one.
func unseatLastGuest(m *lobby.Member) {
	changeGuests(m, func(guests []lobby.Guest) []lobby.Guest {
		last := len(guests) - 1
		for !guests[last].Plays {
			last--
		}
		guests[last].Plays = false
		return guests
	})
}

// changeGuests changes a copy of a member's guests, which earlier states share, and
// counts its players again.
func changeGuests(m *lobby.Member, change func([]lobby.Guest) []lobby.Guest) {
	m.Locals = m.OwnLocals()
	m.Guests = change(slices.Clone(m.Guests))
	for i, g := range m.Guests {
		if g.Plays {
			m.Locals++
		} else {
			m.Guests[i].Seat = -1
		}
	}
}

func playingGuests(m *lobby.Member) int { return m.Locals - m.OwnLocals() }

// setOwnLocals changes how many play on a machine beside its guests. It reports false,
// and changes nothing, if they would leave guests who play without seats.
func (s *state) setOwnLocals(m *lobby.Member, own int) bool {
	locals := own + playingGuests(m)
	fits := s.HasRoom(m.Person, locals)
	if !fits && playingGuests(m) > 0 && locals > m.Locals {
		return false
	}
	m.Locals = locals
	if m.Player && !fits {
		s.Players = slices.DeleteFunc(s.Players, func(p string) bool { return p == m.Person })
	}
	return true
}
