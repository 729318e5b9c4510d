package play

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// answerFor is how long a room that has been found gets to answer, and to admit.
const answerFor = 30 * time.Second

// Session is this machine's console in one room, for as many games as the room
// plays. Its methods may be called from any goroutine while [Session.Run] runs.
//
// Run's goroutine follows the lobby, obeys commands and does all that is slow, such as
// trying out a core. A game's frames run on another.
type Session struct {
	shared
	id       uint64 // marks its starts
	commands chan func()
	over     chan struct{}

	// These belong to Run's goroutine.
	phase    phase
	loader   loader
	last     *run       // the latest that was played, or tried
	ended    chan error // gets the outcome of its play
	retries  bool       // the player has asked to play its start again
	failure  error      // why this machine sits out
	said     said
	starting *starting
	// sentStates are those of this host's starts, by their opening's number, until they are played.
	sentStates map[int]*State
	statesSent int
	// For the staged state: the host has seated the players by hand; the lobby shows their old seats.
	keepsOrder, showedSeats bool

	staged atomic.Pointer[State]          // see [Session.NextState]
	choice atomic.Pointer[lobby.Settings] // see [Session.AwaitChoice]
}

// Status is how this machine's console stands.
type Status struct {
	// Setup is the room's game, and Loaded says that this machine can play it.
	Setup  Setup
	Loaded bool
	// Problem is why it cannot, or why its part in the running game has ended. It
	// may wrap [ErrNoGame]. See [Session.Retry].
	Problem error
	// Settings are those that the console offers.
	Settings []emu.Setting
	// Offer is a save that the next game could start from, in place of the player's own.
	Offer *Offer

	// Playing says that a game runs here. Frame is its next, and Depth how many
	// frames the latest rollback ran again.
	Playing                 bool
	Frame, Rollbacks, Depth int
	// Link is how this machine's handheld is joined to another now, if it is.
	Link Link
	// Peeking says that both consoles of a mirror are shown.
	Peeking bool
	// Cartridge is the hash of the game that is loaded here, and Title its title. In a
	// linked room it may not be the host's.
	Cartridge, Title string
	// Console is that game's, as [emu.Game.Console].
	Console string
}

type guardedStatus struct {
	mu  sync.Mutex
	now Status
}

func (g *guardedStatus) update(change func(*Status)) Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	change(&g.now)
	return g.now
}

// Status returns how this machine's console stands now.
func (s *Session) Status() Status { return s.status.update(func(*Status) {}) }

// Room returns the session's room, for its lobby, chat, pause and the rest.
func (s *Session) Room() *node.Room { return s.room }

func newSession(config Config, game *Game) *Session {
	if config.Handover == nil {
		config.Handover = new(Handover)
	}
	if config.Panel == nil {
		config.Panel = new(Panel)
	}
	s := &Session{shared: shared{config: config, toldOfBIOS: map[string]string{}}, id: rand.Uint64(), commands: make(chan func()), over: make(chan struct{}), ended: make(chan error, 1)}
	s.sentStates, s.stateRequests = map[int]*State{}, make(chan chan<- error)
	s.loader = loader{config: &s.config, atHand: game}
	return s
}

// Host opens a room for a game. The room's Settings and Label are filled in here.
func Host(n *node.Node, config Config, game *Game, rules Rules, room node.RoomConfig, entrance node.Entrance) (*Session, error) {
	if err := config.adoptNamedSave(game, ""); err != nil {
		return nil, err
	}
	s := newSession(config, game)
	settings, chosen, err := s.chooseFirst(game, rules)
	if err != nil {
		return nil, err
	}
	s.loader.take(settings, chosen)
	s.settle()
	room.Settings, room.Label = settings, chosen.setup.label()
	if s.room, err = n.Host(room, entrance); err != nil {
		return nil, err
	}
	return s, nil
}

// Join enters a room. game may be nil, to find the room's by its hash. The game is
// loaded first, so that a wrong one takes nobody's seat. If none was named and
// somebody is at this machine, a missing game or core is only the [Status.Problem].
func Join(ctx context.Context, n *node.Node, config Config, game *Game, listing node.Listing, entrance node.Entrance) (*Session, error) {
	asking, cancel := context.WithTimeout(ctx, answerFor)
	defer cancel()
	details, err := n.Details(asking, listing)
	if err != nil {
		return nil, err
	}
	setup, err := ParseSetup(details)
	if err != nil {
		return nil, err
	}
	s := newSession(config, game)
	if running := config.Handover.Game(); game == nil && running != nil && setup.takesCartridge(running) {
		s.loader.own, s.loader.ownFor = running, setup.Hash
	}
	if err := s.loader.bring(game, setup); err != nil {
		return nil, err
	}
	s.loader.load(ctx, details)
	switch l := &s.loader; {
	case l.problem != nil && (game != nil || config.Unattended):
		return nil, l.problem
	case l.problem == nil && setup.Link != "":
		if err := config.adoptNamedSave(l.loaded.game, setup.Core); err != nil {
			return nil, err
		}
	case config.Save != "":
		config.warn("--save is not used: this match starts from the host's save")
	}
	s.settle()
	if s.room, err = config.enter(ctx, n, listing, entrance); err != nil {
		return nil, err
	}
	if config.Unattended {
		// The host's role then passes to somebody who can use it, if there is one.
		_ = s.room.SetIdle(true) // it fails only once the room is over
	}
	return s, nil
}
