package play

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/states"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// This file saves and loads states in a room. To load one, the host makes a new start, and
// switches its own console on at the state. Everybody else gets that as at any start.

// askFor is how long a running game gets to notice that a state is wanted.
const askFor = 5 * time.Second

// SaveState saves a state of the running game, and returns once that is on the disk. Any member may.
func (s *Session) SaveState() error {
	if status := s.Status(); !status.Playing {
		return errors.New("no game is running here")
	} else if !s.HasStates() {
		return errNoStates
	}
	outcome := make(chan error, 1)
	select {
	case s.stateRequests <- outcome:
		return <-outcome
	case <-time.After(askFor):
		return errors.New("the state is not saved, since the game has ended or is not in step")
	case <-s.over:
		return node.ErrClosed
	}
}

// HasStates reports whether the room's running game, or else its next, can save and load states.
// A quick match cannot, since a state holds its owner's save.
func (s *Session) HasStates() bool {
	if s.config.QuickMatch != nil {
		return false
	}
	state := s.room.Lobby()
	if state.Running {
		return state.Start.Settings.Options.FromHost
	}
	return state.Settings.Options.FromHost
}

// LoadState has the room play from a state, with that state's options and the room's cheats.
// If it fails, a running game goes on. Only the host may.
func (s *Session) LoadState(from *State) error {
	return s.asHost(func(state *lobby.State) error {
		l := s.loader.loaded
		if l == nil {
			return fmt.Errorf("choose a game: %w", s.loader.problem)
		}
		game, err := from.fit(l.game)
		if err != nil {
			return err
		}
		if !s.HasStates() {
			return errNoStates
		}
		if err := from.checkCore(l.setup.Core); err != nil {
			return err
		}
		if lacking := s.lacking(state, state.Players); len(lacking) > 0 && !state.Running {
			return fmt.Errorf("%s cannot play %s yet", strings.Join(lacking, " and "), l.setup.Title)
		}
		settings, chosen := state.Settings, l
		if game != l.game || !bytes.Equal(settings.Details, s.loader.details) ||
			!maps.Equal(from.Setup.Options, l.setup.Options) || !maps.Equal(from.Setup.Devices, l.setup.Devices) {
			next, _ := ParseSetup(settings.Details) // cheats that cannot be used are refused next
			rules := Rules{Seats: settings.Seats, Delay: settings.Options.Delay, Rollback: &settings.Options.Rollback, Cheats: next.Cheats}
			if settings, chosen, err = s.loader.choose(game, from.over(rules)); err != nil {
				return fmt.Errorf("cannot load %s: %w", from.Name, err)
			}
		}
		if from, err = s.tryState(from, settings, chosen); err != nil {
			return err
		}
		if s.phase == playing {
			err = flushSave(s.last.lineage.slot)
		}
		if err == nil && chosen != l {
			err = s.configure(settings, chosen)
		}
		if err == nil {
			s.starting = &starting{from: from}
		}
		return err
	})
}

// over returns rules on the state's core, with its options and devices where they have none.
func (s *State) over(rules Rules) Rules {
	rules.core, rules.Options, rules.Devices = s.Setup.Core, overlay(s.Setup.Options, rules.Options), overlay(s.Setup.Devices, rules.Devices)
	return rules
}

func overlay[K comparable](under, over map[K]string) map[K]string {
	both := map[K]string{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

func (s *Session) tryState(from *State, settings lobby.Settings, on *loaded) (*State, error) {
	if !settings.Options.FromHost {
		return nil, fmt.Errorf("cannot load %s: %w", from.Name, errNoStates)
	}
	return s.config.try(on.game, from, on.setup, power{seats: settings.Seats, clock: s.config.clock()})
}

// chooseFirst is [loader.choose] for a new room, which may go on from a state.
func (s *Session) chooseFirst(game *Game, rules Rules) (settings lobby.Settings, chosen *loaded, err error) {
	from := rules.From
	if from == nil {
		return s.loader.choose(game, rules)
	}
	if game, err = from.fit(game); err != nil {
		return settings, nil, err
	}
	if len(rules.Cheats) == 0 {
		rules.Cheats = from.Setup.Cheats
	}
	if settings, chosen, err = s.loader.choose(game, from.over(rules)); err != nil {
		return settings, nil, s.config.whyNotOpen(game, from, err)
	}
	from, err = s.tryState(from, settings, chosen)
	s.stage(from)
	return settings, chosen, err
}

// stage sets the state, or nil, from which the room's next game goes on.
func (s *Session) stage(from *State) {
	s.staged.Store(from)
	s.keepsOrder, s.showedSeats = false, false
}

// NextState returns the state from which the room's next game goes on, if there is one.
func (s *Session) NextState() *State { return s.staged.Load() }

// ForgetState has the room's next game start afresh.
func (s *Session) ForgetState() error {
	return s.do(func() error {
		s.stage(nil)
		return nil
	})
}

// restage tries the next game's state under new settings, and drops it if it no longer loads.
func (s *Session) restage(settings lobby.Settings, chosen *loaded) {
	from := s.NextState()
	if from == nil {
		return
	}
	_, err := from.fit(chosen.game)
	if err == nil {
		_, err = s.tryState(from, settings, chosen)
	}
	if err != nil {
		s.config.warn(fmt.Sprintf("the game will start afresh: %v", err))
		s.stage(nil)
	}
}

// openFromState has a start that is about to be sent load a state, if it is to. It
// returns the start's seats, or nil for the usual ones.
func (s *Session) openFromState(o *opening, wish *starting, state *lobby.State) (seats []string) {
	from := wish.from
	if from == nil && !wish.resume && !wish.rematch {
		from = s.NextState()
	}
	if from == nil {
		return nil
	}
	s.statesSent++
	o.State, s.sentStates[s.statesSent] = s.statesSent, from
	var before []string
	switch {
	case state.Running:
		for _, seat := range s.room.Status().Seats {
			before = append(before, seat.Person)
		}
	case !s.keepsOrder:
		before = from.persons()
	}
	seats = reseat(state, before)
	s.orderAs(seats, state)
	return seats
}

func (s *State) persons() (ids []string) {
	for _, person := range s.Seats {
		ids = append(ids, person.ID)
	}
	return ids
}

// showSeats puts the lobby in the order of the next game's state, once all of its players are
// back. Any sooner, it could make a watcher of one who is just coming in.
func (s *Session) showSeats(state *lobby.State) {
	from := s.NextState()
	if from == nil || s.keepsOrder || s.showedSeats || s.config.Unattended || state.Running || state.Host != s.room.Self() {
		return
	}
	if !slices.ContainsFunc(from.Seats, func(p Person) bool { return p.ID != "" && !slices.Contains(state.Players, p.ID) }) {
		s.showedSeats = true
		s.orderAs(reseat(state, from.persons()), state)
	}
}

// orderAs puts the lobby's players in the order of some seats.
func (s *Session) orderAs(seats []string, state *lobby.State) {
	order := slices.SortedStableFunc(slices.Values(state.Players), func(a, b string) int { return slices.Index(seats, a) - slices.Index(seats, b) })
	if !slices.Equal(order, state.Players) {
		_ = s.room.Arrange(order) // a start from a state names its seats in any case
	}
}

// reseat gives the players the seats that they had before, and the others those that are left.
func reseat(state *lobby.State, before []string) []string {
	seats, wanted := make([]string, state.Settings.Seats), map[string]int{}
	for _, m := range state.Members {
		if m.Player {
			wanted[m.Person] = m.Locals
		}
	}
	for seat, person := range before[:min(len(before), len(seats))] {
		if wanted[person] > 0 {
			seats[seat] = person
			wanted[person]--
		}
	}
	for _, person := range state.Players {
		for range wanted[person] {
			if free := slices.Index(seats, ""); free >= 0 {
				seats[free] = person
			}
		}
	}
	return seats
}

// stateOf returns the state that this machine has to load for a start, if any. It forgets earlier ones.
func (s *Session) stateOf(o opening) *State {
	s.stage(nil)
	if o.By != s.id {
		return nil
	}
	maps.DeleteFunc(s.sentStates, func(number int, _ *State) bool { return number < o.State })
	return s.sentStates[o.State]
}

// keepStates has a run's match keep states.
func (r *run) keepStates() {
	start := r.state.Start
	options := start.Settings.Options.WithDefaults()
	about := State{Setup: r.setup, Room: r.room.Name(), Delay: [2]int{options.Delay.Min, options.Delay.Max}, Rollback: &options.Rollback}
	about.Setup.StartAt = 0
	if r.config.QuickMatch == nil {
		r.match.keepStates(about, states.InRoom, r.stateRequests)
	}
	for _, person := range start.Seats {
		member, _ := r.state.Member(person)
		r.seats = append(r.seats, Person{person, member.Name})
	}
	r.noteSeats()
}

// noteSeats tells the match's states and saves who plays.
func (r *run) noteSeats() {
	state, now := r.room.Lobby(), r.room.Status().Seats
	r.seats = slices.Clone(r.seats) // a state that is being written has the last
	var others []string
	for seat := range r.seats {
		if seat < len(now) && state.Start != nil && sameStart(state.Start, r.state.Start) {
			if member, ok := state.Member(now[seat].Person); ok {
				r.seats[seat] = Person{member.Person, member.Name}
			}
		}
		if p := r.seats[seat]; p.ID != "" && p.ID != r.room.Self() && !slices.Contains(others, p.Name) {
			others = append(others, p.Name)
		}
	}
	if k := r.match.keeper; k != nil {
		k.about.Seats = r.seats
	}
	for _, s := range r.match.savers {
		s.slot.SetPlayers(others)
	}
}
