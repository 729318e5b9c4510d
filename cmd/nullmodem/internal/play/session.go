package play

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// answerFor is how long a room that has been found gets to answer, and to admit.
const answerFor = 30 * time.Second

// Session is this machine's console in one room, for as many games as the room
// plays. Its methods may be called from any goroutine while [Session.Run] runs.
type Session struct {
	config   Config
	node     *node.Node
	room     *node.Room
	commands chan func()
	over     chan struct{}

	// These belong to Run's goroutine.
	game       *Game
	chosen     *Game  // one that the player has picked for the next load
	loaded     []byte // the settings' Details that were last loaded, or tried
	setup      Setup
	console    emu.Console
	running    bool // a run has the console
	problem    error
	played     *lobby.Start // the last start that was played, or tried
	opening    opening      // of that start
	lineage    lineage
	sittingOut error // why this machine cannot follow the running game, though nothing is wrong with it
	said       said
	starting   *starting
	own        *Game // this player's cartridge for linking to the host's with hash ownFor
	ownFor     string
	slowCore   string         // the last that the player was told is too slow
	hiddenCore string         // the last that the player was told hides its memory
	offeredFor string         // the game and run for which a save was last looked for
	mail       []node.Message // about a start that has not been played yet

	mu     sync.Mutex
	status Status
}

// said is what this machine has told the lobby, which may not have come back yet.
type said struct {
	pick             string
	readyAt, startAt int // the run after which it said so, plus one
	settings         []byte
	traits           string // the settings for which it has
	rematch          bool   // its last start was in place of a running game
}

// Status is how this machine's console stands.
type Status struct {
	// Setup is the room's game, and Loaded says that this machine can play it.
	Setup  Setup
	Loaded bool
	// Problem is why it cannot, or why its part in the running game has ended. It
	// may wrap [ErrNoGame] or libretro.ErrNoCore. See [Session.Retry].
	Problem error
	// Options and Devices are those that the core offers.
	Options []libretro.Option
	Devices map[int][]string

	// Offer is a save that the next game could start from, in place of the player's own.
	Offer *Offer

	// Playing says that a game runs here. Frame is its next, and Depth how many
	// frames the latest rollback ran again.
	Playing                 bool
	Frame, Rollbacks, Depth int
	// Link is how this machine's handheld is joined to another now, if it is.
	Link Link
	// Cartridge is the hash of the game that is loaded here, and Title its title. In a
	// linked room it may not be the host's.
	Cartridge, Title string
}

func newSession(n *node.Node, config Config, game *Game) *Session {
	return &Session{node: n, config: config, game: game, commands: make(chan func()), over: make(chan struct{})}
}

// Host opens a room for a game. The room's Settings and Label are filled in here.
func Host(n *node.Node, config Config, game *Game, rules Rules, room node.RoomConfig, entrance node.Entrance) (_ *Session, err error) {
	if err := config.adoptNamedSave(game); err != nil {
		return nil, err
	}
	s := newSession(n, config, game)
	if room.Settings, err = s.choose(game, rules); err != nil {
		return nil, err
	}
	room.Label = s.setup.label()
	if s.room, err = n.Host(room, entrance); err != nil {
		s.unload()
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
	s := newSession(n, config, game)
	if err := s.bring(game, setup); err != nil {
		return nil, err
	}
	if s.load(ctx, details); s.problem != nil && (game != nil || config.Unattended) {
		return nil, s.problem
	}
	if setup.Link != "" && s.problem == nil {
		if err := config.adoptNamedSave(s.game); err != nil {
			s.unload()
			return nil, err
		}
	}
	if s.room, err = config.enter(ctx, n, listing, entrance); err != nil {
		s.unload()
		return nil, err
	}
	if config.Unattended {
		// The host's role then passes to somebody who can use it, if there is one.
		_ = s.room.SetIdle(true) // it fails only once the room is over
	}
	return s, nil
}

// bring checks a game that the player has named, if any, against the room's.
func (s *Session) bring(game *Game, setup Setup) error {
	switch {
	case game == nil:
	case setup.Link != "" && game.handheld():
		s.own, s.ownFor = game, setup.Hash
	case game.Hash != setup.Hash:
		return game.mismatch("the room", setup.Title, setup.Hash)
	}
	return nil
}

// Room returns the session's room, for its lobby, chat, pause and the rest.
func (s *Session) Room() *node.Room { return s.room }

// Status returns how this machine's console stands now.
func (s *Session) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

func (s *Session) update(change func(*Status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.status)
}

// Run plays the room's games until ctx ends, the room is left or config.Frames
// have been played, and then leaves the room politely. It must be called once.
func (s *Session) Run(ctx context.Context) error {
	defer s.unload()
	defer s.room.Leave()
	defer close(s.over)
	for ctx.Err() == nil {
		changed := s.room.Changed()
		if err := s.room.Err(); errors.Is(err, node.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		state := s.room.Lobby()
		if s.config.Unattended && s.config.Frames > 0 && s.played != nil && !state.Running && len(state.Members) == 1 {
			return fmt.Errorf("the game ended before frame %d, and the others have left", s.config.Frames)
		}
		if state.Running && !sameStart(state.Start, s.played) {
			if done := s.play(ctx, &state); done {
				return nil
			}
		} else if s.follow(ctx, &state); s.problem == nil || !s.config.Unattended {
			select {
			case <-changed:
			case command := <-s.commands:
				command()
			case <-ctx.Done():
			}
		}
		if s.problem != nil && s.config.Unattended && !errors.Is(s.problem, context.Canceled) {
			return s.problem
		}
	}
	return nil
}

func sameStart(a, b *lobby.Start) bool { return b != nil && a.Seq == b.Seq && a.Seed == b.Seed }

// follow keeps this machine in line with the lobby between games.
func (s *Session) follow(ctx context.Context, state *lobby.State) {
	if s.said.settings != nil && state.Host == s.room.Self() && !bytes.Equal(s.said.settings, state.Settings.Details) {
		return // our own choice is still on its way
	}
	if s.said.settings = nil; s.sittingOut != nil && !state.Running {
		s.rejoin()
	}
	s.load(ctx, state.Settings.Details)
	s.announce(state)
	s.offerSave(state)
	next := runOf(state) + 1
	if s.console != nil && s.config.Unattended && s.said.readyAt != next && s.room.SetReady(true) == nil {
		s.said.readyAt = next
	}
	due := s.config.StartAt > 0 && !state.Running && state.Seated() >= cmp.Or(s.setup.StartAt, s.config.StartAt) && len(state.Unready()) == 0
	if due && s.starting == nil && s.said.startAt != next && state.Host == s.room.Self() {
		s.starting = &starting{}
	}
	s.startIfDue(state)
}

// rejoin ends the sitting out of a game that is over.
func (s *Session) rejoin() {
	s.sittingOut = nil
	s.setProblem(nil)
}

func runOf(state *lobby.State) int {
	if state.Start == nil {
		return 0
	}
	return state.Start.Run
}

// announce tells the room which game this machine has loaded.
func (s *Session) announce(state *lobby.State) {
	s.room.SetLabel(s.setup.label())
	s.shareTraits()
	pick := "-"
	if s.console != nil {
		pick = s.setup.Hash
	}
	if pick == s.said.pick || s.room.SetPick([]byte(pick)) != nil {
		return
	}
	s.said.pick = pick
	if me, _ := state.Member(s.room.Self()); me.Ready && !s.config.Unattended {
		_ = s.room.SetReady(false) // that was for another game; it fails only once the room is over
	}
}

// HasGame reports whether a member has loaded the game of a setup, or a cartridge to link to it.
func HasGame(m lobby.Member, setup Setup) bool { return string(m.Pick) == setup.Hash }

// load makes sure that this machine can play the game of some settings, unless that has been tried.
func (s *Session) load(ctx context.Context, settings []byte) {
	if bytes.Equal(settings, s.loaded) {
		return
	}
	s.unload()
	s.loaded = settings
	var err error
	if s.setup, err = ParseSetup(settings); err == nil {
		var game *Game
		if game, err = s.findGame(ctx); err == nil {
			s.game = game
			s.console, err = s.config.open(game, s.setup, power{seats: 2, clock: s.config.clock()})
		}
	}
	if err == nil {
		s.config.warnAbout(s.console, s.setup)
	}
	s.setProblem(err)
}

// reload readies a console for the lobby, after a game has closed its own.
func (s *Session) reload() (err error) {
	s.console, err = s.config.open(s.game, s.setup, power{seats: 2, clock: s.config.clock()})
	return err
}

// offerSave looks for a better save than the player's own, once before each game that
// would start from that.
func (s *Session) offerSave(state *lobby.State) {
	var occasion string
	if s.console != nil && !state.Running && (state.Host == s.room.Self() || s.setup.Link != "") {
		occasion = fmt.Sprint(s.game.Hash, runOf(state))
	}
	if occasion == s.offeredFor {
		return
	}
	s.offeredFor = occasion
	var offer *Offer
	if occasion != "" {
		offer = s.config.offerSave(s.game)
	}
	s.update(func(status *Status) { status.Offer = offer })
}

func (s *Session) findGame(ctx context.Context) (*Game, error) {
	game := s.game
	if s.chosen != nil && s.chosen.Hash == s.setup.Hash {
		game = s.chosen
	} else if s.setup.Link != "" && s.ownFor == s.setup.Hash {
		return s.own, nil
	}
	return s.config.findGame(ctx, game, s.setup.Title, s.setup.Hash)
}

func (s *Session) unload() {
	if s.console != nil {
		s.console.Close()
		s.console = nil
	}
}

func (s *Session) setProblem(err error) {
	if s.problem = err; err != nil && !s.config.Unattended {
		s.config.warn(err.Error())
	}
	s.update(func(status *Status) {
		*status = Status{Setup: s.setup, Loaded: s.console != nil, Problem: err, Offer: status.Offer}
		if s.console != nil {
			status.Cartridge, status.Title = s.game.Hash, s.game.Title
		}
		if core, ok := s.console.(*libretro.Console); ok {
			status.Options, status.Devices = core.Options(), core.Devices()
		}
	})
}

// choose loads a game under the host's rules, and returns the room's settings for it.
func (s *Session) choose(game *Game, rules Rules) (lobby.Settings, error) {
	on := power{seats: rules.seats(), clock: s.config.clock()}
	link, err := s.config.linkFor(game, rules)
	if err != nil {
		return lobby.Settings{}, err
	}
	if slot := s.config.ownSlot(game); slot != nil {
		if on.save, err = slot.Load(); err != nil { // a bad save should not come to light only at the start
			return lobby.Settings{}, err
		}
	}
	console, err := s.config.open(game, Setup{Options: rules.Options, Devices: rules.Devices}, on)
	if err != nil {
		return lobby.Settings{}, err
	}
	setup, info := describeConsole(game, console, rules.Devices), console.Info()
	setup.Link, setup.StartAt = link, s.config.StartAt
	if link != "" && game == s.own && s.ownFor == s.setup.Hash {
		// The host's role has passed here, and the former host keeps its own cartridge.
		setup.Title, setup.Hash = s.setup.Title, s.setup.Hash
	}
	settings, err := rules.settings(setup, info)
	if err != nil {
		console.Close()
		return settings, err
	}
	s.config.warnAbout(console, setup)
	if on.seats > 2 && s.config.builtIn(game) {
		s.config.warn(fmt.Sprintf("with %d seats, all share one Neo Geo Pocket: choose 2 seats to link two", on.seats))
	} else if on.seats > info.Ports && link == "" {
		s.config.warn(fmt.Sprintf("%s has %d controller port(s), so some of the %d players share one", info.Name, info.Ports, on.seats))
	}
	if !info.CanSave {
		s.config.warn(info.Name + " cannot save its state: there is no rollback, late joining or repair, and the game starts without a save")
	}
	if s.running {
		console.Close() // the running game keeps its own, and this one is loaded when that ends
		return settings, nil
	}
	s.unload()
	s.game, s.loaded, s.setup, s.console = game, settings.Details, setup, console
	s.setProblem(nil)
	return settings, nil
}
