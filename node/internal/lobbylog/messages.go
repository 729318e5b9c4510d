package lobbylog

import (
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

// The first byte of a lobby's message. From settingsMessage on they are the host's.
const (
	pickMessage      byte = iota // the run after which it was said, readiness, the pick
	localsMessage                // how many play here, beside the guests
	idleMessage                  // whether nobody is here
	chatMessage                  // text
	takeOverMessage              // the host is absent, and the author takes over
	abandonMessage               // the run of which no member has a state
	guestMessage                 // a Guest of the author's
	guestLeftMessage             // its ID
	guestChatMessage             // its ID, text

	settingsMessage // Settings
	startMessage    // seed, seats with their picks, config
	endMessage      // nothing
	hostMessage     // the next host
	arrangeMessage  // the players in order
	removeMessage   // who must go
)

// Profile is how a member introduces itself: the Info of its [ordering.Member].
type Profile struct {
	Name   string
	Locals int
	// Reach says how to reach the member, in the transport's own terms.
	Reach []byte
}

const maxReach = ordering.MaxInfo - lobby.MaxName - 16

// Check returns an error if the profile is past a limit.
func (p Profile) Check() error {
	switch {
	case len(p.Name) > lobby.MaxName || !utf8.ValidString(p.Name):
		return fmt.Errorf("a name must be text of at most %d bytes", lobby.MaxName)
	case p.Locals < 0 || p.Locals > lockstep.MaxSeats:
		return fmt.Errorf("%d players on one machine are not within 0-%d", p.Locals, lockstep.MaxSeats)
	case len(p.Reach) > maxReach:
		return fmt.Errorf("a member's addresses are over the limit of %d bytes", maxReach)
	}
	return nil
}

// Info returns the profile as bytes.
func (p Profile) Info() []byte {
	var w wire.Writer
	w.Text(p.Name)
	w.Count(p.Locals)
	w.Bytes(p.Reach)
	return w
}

// ParseProfile reads what [Profile.Info] wrote.
func ParseProfile(info []byte) (Profile, error) {
	r := wire.NewReader(info)
	p := Profile{Name: r.Text(lobby.MaxName), Locals: r.Count(lockstep.MaxSeats), Reach: r.Bytes(maxReach)}
	if err := r.End(); err != nil {
		return Profile{}, fmt.Errorf("a member's profile: %w", err)
	}
	return p, nil
}

func writeSettings(w *wire.Writer, s lobby.Settings) {
	o := s.Options
	for _, n := range []int{s.Seats, o.Delay.Min, o.Delay.Max, o.Delay.Start, o.Rollback, int(o.StepTime), o.FingerprintEvery} {
		w.Count(n)
	}
	w.Bool(o.Lane)
	w.Bool(o.NoStates)
	w.Bool(o.FromHost)
	w.Bytes(s.Details)
}

func readSettings(r *wire.Reader) lobby.Settings {
	number := func() int { return r.Count(math.MaxInt32) } // Check knows the limits
	s := lobby.Settings{
		Seats: number(),
		Options: lockstep.Options{
			Delay:    lockstep.Delay{Min: number(), Max: number(), Start: number()},
			Rollback: number(), StepTime: time.Duration(number()), FingerprintEvery: number(),
			Lane: r.Bool(), NoStates: r.Bool(), FromHost: r.Bool(),
		},
		Details: r.Bytes(lobby.MaxDetails),
	}
	if s.Check() != nil {
		r.Fail()
	}
	return s
}

func writeStart(w *wire.Writer, s *lobby.Start) {
	w.Fixed(s.Seed)
	WritePersons(w, s.Seats)
	for _, pick := range s.Picks {
		w.Bytes(pick)
	}
	w.Bytes(s.Config)
}

func readStart(r *wire.Reader) *lobby.Start {
	s := &lobby.Start{Seed: r.Fixed(), Seats: ReadPersons(r, lockstep.MaxSeats)}
	for range s.Seats {
		s.Picks = append(s.Picks, r.Bytes(lobby.MaxPick))
	}
	s.Config = r.Bytes(lobby.MaxConfig)
	if len(s.Seats) == 0 {
		r.Fail()
	}
	return s
}

// WritePersons appends a list of persons to a message.
func WritePersons(w *wire.Writer, persons []string) {
	w.Count(len(persons))
	for _, person := range persons {
		w.Bytes([]byte(person))
	}
}

func readPerson(r *wire.Reader) string { return string(r.Bytes(maxPerson)) }

// ReadPersons reads a list of at most limit persons.
func ReadPersons(r *wire.Reader, limit int) []string {
	var persons []string
	for range r.Count(limit) {
		persons = append(persons, readPerson(r))
	}
	return persons
}
