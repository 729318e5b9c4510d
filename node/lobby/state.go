// Package lobby is what a room has between its games: who plays, what each has
// picked and whether it is ready, the host and its settings, chat, and the start
// of each game.
//
// All of it is folded from the room's log, so members that have heard the same
// entries have the same [State]. A game reads it from a room of package node, and
// changes it through that room's methods.
//
// # Invariants
//
//   - Only the host's settings, seating and start count.
//   - Everybody hears a start at the same seq of the log, and builds the same
//     game from it alone. Nobody is ready for the next until they say so again.
//   - The host is the room's maker, then whoever it is handed to. When the host
//     leaves, or has been away or idle for [HostAway], it is the player that joined
//     first, and the settings stay. A watcher takes over only in a room with no
//     players. Idle members come last, and never replace a host that is only idle.
//   - A person's pick, and its being a player or the host, outlast a restart.
package lobby

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// HostAway is how long the host may be away or idle and stay the host.
const HostAway = 10 * time.Second

// Limits, in bytes. MaxConfig is that of [Start.Config].
const (
	MaxName    = 128
	MaxChat    = 2 << 10
	MaxPick    = 1 << 10
	MaxDetails = 192 << 10
	MaxConfig  = 64 << 10
)

// ErrNotHost refuses something that only the host may do.
var ErrNotHost = errors.New("only the host can do that")

// Member is one person in a room.
type Member struct {
	// Person is the member's lasting identity, and Name what it calls itself.
	Person, Name string
	// Locals is how many want to play on its machine, guests included. With none it only watches.
	Locals int
	// Guests are in the order in which they came. They must not be changed.
	Guests []Guest
	// Player says that the room has seats for all of them. Otherwise it gets the next that are free.
	Player bool
	// Pick is the game's own: a character, say. It must not be changed.
	Pick  []byte
	Ready bool
	// Away says that its connection is down, and Idle that nobody is at its machine.
	Away, Idle bool
	// Seatable says that a start would give it its seats. That follows Player by a
	// round trip or so.
	Seatable bool
}

// Settings are the host's choices.
type Settings struct {
	// Seats is the most players, counting each on a shared machine.
	Seats int
	// Options are the rules of the next run.
	Options lockstep.Options
	// Details are the game's own, and must not be changed. Anybody who sees the room
	// can read them, without its password.
	Details []byte
}

// Check returns an error that names the first setting which is out of range.
func (s Settings) Check() error {
	switch {
	case s.Seats < 1 || s.Seats > lockstep.MaxSeats:
		return fmt.Errorf("%d seats are not within 1-%d", s.Seats, lockstep.MaxSeats)
	case len(s.Details) > MaxDetails:
		return fmt.Errorf("a game's settings of %d bytes are over the limit of %d", len(s.Details), MaxDetails)
	}
	return s.Options.Check()
}

// Start is all that a member needs to build a game. It must not be changed.
type Start struct {
	// Run counts the room's games from 1, and Seq is the start's number in the log.
	Run int
	Seq uint64
	// Seed is random, unless the host chose it.
	Seed uint64
	// Seats has a person for each seat, or "" for an empty one. A person with
	// several players has several. Picks has each seat's pick as the host saw it.
	Seats []string
	Picks [][]byte
	// Settings are those in force at the start, and Config is what the host added.
	Settings Settings
	Config   []byte
}

// Line is one line of chat.
type Line struct {
	Seq                uint64
	Person, Name, Text string
	// Guest is the ID of the person's guest who said it under that name, or zero.
	Guest int
}

// State is a lobby after one entry of the log.
type State struct {
	// Members are in the order in which they joined.
	Members []Member
	// Players are the persons who play, in the order in which they will sit.
	Players  []string
	Host     string
	Settings Settings
	// Start is that of the latest game, or nil, and Running says that it has not ended.
	Start   *Start
	Running bool
	// Chat has the latest lines that this member heard.
	Chat []Line
}

// Member returns a person's entry, if it is a member.
func (s State) Member(person string) (Member, bool) {
	if i := slices.IndexFunc(s.Members, func(m Member) bool { return m.Person == person }); i >= 0 {
		return s.Members[i], true
	}
	return Member{}, false
}

// Unready returns the players that a start should wait for: those that are present
// and not ready. One that is away is seated anyway, and the game plays for it.
func (s State) Unready() []string {
	var waiting []string
	for _, m := range s.Members {
		if m.Player && !m.Away && (!m.Ready || !m.Seatable) {
			waiting = append(waiting, m.Person)
		}
	}
	return waiting
}

// Seated counts the players that are present, each on a shared machine.
func (s State) Seated() int {
	n := 0
	for _, m := range s.Members {
		if m.Player && !m.Away {
			n += m.Locals
		}
	}
	return n
}

// HasRoom reports whether a person with so many local players would be made a player.
func (s State) HasRoom(person string, locals int) bool {
	players := 1
	for _, m := range s.Members {
		if m.Player && !m.Away && m.Person != person {
			locals, players = locals+m.Locals, players+1
		}
	}
	return locals <= s.Settings.Seats && players <= ordering.MaxPlayers
}
