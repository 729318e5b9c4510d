package lobbycompat

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/lobbycompat/internal/gameplay"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/wire"
)

// Nobody hands out seats. A node keeps a claim in the log for each of its frontends,
// under the seat's key, and the earliest claim to a seat or a name wins. Every member
// works out the same seating from what is kept, and a loser claims the next seat.

const seats = gameplay.Seats

func seatKey(seat int) string { return fmt.Sprint("seat", seat) }

// claim is one frontend's request for a seat. The zero claim is an empty seat.
type claim struct {
	person string
	ticket uint64 // tells it from any earlier claim of that person
	name   string
}

func (c claim) write(w *wire.Writer) {
	w.Fixed(c.ticket)
	w.Text(c.name)
}

func readClaim(r *wire.Reader, person string) claim {
	return claim{person, r.Fixed(), plain(r.Text(lobby.MaxName))}
}

// seating is who sits where.
type seating [seats]claim

func (s *seating) names() []string {
	names := make([]string, seats)
	for i, c := range s {
		names[i] = c.name
	}
	return names
}

// start fixes the seating for a game.
func (s *seating) start() node.StartConfig {
	var w wire.Writer
	persons := make([]string, seats)
	for i, c := range s {
		persons[i] = c.person
		c.write(&w)
	}
	return node.StartConfig{Seats: persons, Config: w}
}

func seatingOf(start *lobby.Start) (s seating, ok bool) {
	if len(start.Seats) != seats || !start.Settings.Options.NoStates || !start.Settings.Options.Lane {
		return s, false
	}
	r := wire.NewReader(start.Config)
	for i, person := range start.Seats {
		s[i] = readClaim(r, person)
	}
	return s, r.End() == nil
}

// resolveClaims returns the seating that the kept claims give, and those that lost.
// It leaves out any for which counts is false.
func resolveClaims(kept []node.Message, counts func(claim) bool) (s seating, lost []claim) {
	for _, m := range kept {
		for seat := range seats {
			if m.Key != seatKey(seat) {
				continue
			}
			r := wire.NewReader(m.Data)
			switch c := readClaim(r, m.From); {
			case r.End() != nil || c.name == "" || !counts(c):
			case s[seat].name != "" || slices.Contains(s.names(), c.name):
				lost = append(lost, c)
			default:
				s[seat] = c
			}
		}
	}
	return s, lost
}

// player is a frontend in a room. Its room's lock guards it.
type player struct {
	frontend  *frontend
	room      *room
	replyType string     // of the request by which it enters
	seated    chan error // gets the outcome of that request

	claim        claim
	seat         int  // that it has claimed, or -1
	entered      bool // it has been told that it has a seat
	disconnected bool // its WebSocket has closed
}

// reviewSeats finds each of this node's players a seat, or turns it away.
func (r *room) reviewSeats(state *lobby.State) {
	kept := r.Kept()
	seated, lost := resolveClaims(kept, func(c claim) bool {
		if c.person == r.Self() {
			return slices.ContainsFunc(r.players, func(p *player) bool { return p.claim == c })
		}
		member, ok := state.Member(c.person)
		return ok && !member.Away
	})
	for _, p := range slices.Clone(r.players) {
		if slices.Contains(lost, p.claim) {
			p.seat = -1
		}
		if p.seat < 0 {
			if err := r.choose(p, &seated); err != nil {
				r.eject(p, err)
			}
		} else if seated[p.seat] == p.claim && !p.entered {
			p.entered = true
			p.frontend.send(reply{Type: p.replyType, Player: p.claim.name, Room: r.shown()})
			p.seated <- nil
		}
	}
	r.keepClaims(kept)
	r.setSeating(seated)

	// Both requests are repeated, at intervals, until the lobby shows them.
	if first := seated[0].person; state.Host == r.Self() && first != "" && first != r.Self() && time.Since(r.passedAt) >= reviewEvery {
		r.passedAt = time.Now()
		_ = r.PassHost(first)
	}
	// Listings count the players by this.
	me, _ := state.Member(r.Self())
	here := len(slices.DeleteFunc(seated[:], func(c claim) bool { return c.person != r.Self() }))
	if here > 0 && here != me.Locals && state.HasRoom(r.Self(), here) && time.Since(r.countedAt) >= reviewEvery {
		r.countedAt = time.Now()
		_ = r.SetLocals(here)
	}
}

// choose claims the first seat that is free.
func (r *room) choose(p *player, seated *seating) error {
	expected := *seated
	for _, other := range r.players {
		if other.seat >= 0 && expected[other.seat].name == "" {
			expected[other.seat] = other.claim
		}
	}
	free := slices.Index(expected.names(), "")
	if free < 0 {
		return errFull
	}
	if slices.Contains(expected.names(), p.claim.name) {
		return refuse(nameTaken, "A player in the room has that name already.")
	}
	p.seat, p.claim.person, p.claim.ticket = free, r.Self(), rand.Uint64()
	return nil
}

// keepClaims writes the claims of this node's players to the log, where they differ. It also
// clears any claims from before a restart.
func (r *room) keepClaims(kept []node.Message) {
	for seat := range seats {
		var wanted claim
		var w wire.Writer
		if i := slices.IndexFunc(r.players, func(p *player) bool { return p.seat == seat }); i >= 0 {
			wanted = r.players[i].claim
			wanted.write(&w)
		}
		said := r.said[seat]
		inLog := slices.ContainsFunc(kept, func(m node.Message) bool { return m.From == r.Self() && m.Key == seatKey(seat) })
		if said == nil && wanted == (claim{}) && !inLog || said != nil && *said == wanted {
			continue
		}
		if err := r.Keep(seatKey(seat), w); err == nil {
			r.said[seat] = &wanted
		}
	}
}

// setSeating tells the frontends when somebody has gone, or is back from an outage.
// A new player asks for the list of players itself.
func (r *room) setSeating(next seating) {
	for seat, c := range r.seating {
		if next[seat] == c {
			continue
		}
		if c.name != "" {
			r.departed[seat], r.playersDue = c.name, true
		} else if slices.Contains(r.departed[:], next[seat].name) {
			r.playersDue = true
		}
	}
	r.seating = next
}

// eject takes a player out of the room, and tells it why.
func (r *room) eject(p *player, err error) {
	r.remove(p)
	if p.entered {
		// Frontends show the message of this reply, and have no other for being put out.
		p.frontend.send(refusalOf("reply_begin_game", fmt.Errorf("you have lost your seat: %w", err)))
	} else {
		p.seated <- err
	}
}
