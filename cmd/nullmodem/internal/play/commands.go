package play

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// choiceFor is how long a change of the settings gets to come back through the log.
const choiceFor = 10 * time.Second

// starting is a start that the host has asked for and not yet sent.
type starting struct {
	rematch bool     // in place of a running game, and so from that one's save
	resume  bool     // from the console as it stands
	players []string // once the lobby has them in this order
	from    *State   // at once, from this state
}

// do runs a command on the session's goroutine.
func (s *Session) do(command func() error) error {
	result := make(chan error, 1)
	select {
	case s.commands <- func() { result <- command() }:
		return <-result
	case <-s.over:
		return node.ErrClosed
	}
}

func (s *Session) asHost(command func(*lobby.State) error) error {
	return s.do(func() error {
		state := s.room.Lobby()
		if state.Host != s.room.Self() {
			return lobby.ErrNotHost
		}
		return command(&state)
	})
}

// Choose changes the room's game or rules; a nil game keeps the one there is. A
// game that is running goes on until the next start. Only the host may.
func (s *Session) Choose(game *Game, rules Rules) error {
	return s.asHost(func(*lobby.State) error {
		if game == nil && s.loader.loaded == nil {
			return fmt.Errorf("choose a game: %w", s.loader.problem)
		}
		if from := s.NextState(); from != nil && game == nil && len(rules.Options) > 0 {
			rules.core = from.Setup.Core // whose options those are
		}
		settings, chosen, err := s.loader.choose(cmp.Or(game, s.loader.atHand), rules)
		if err != nil {
			return err
		}
		s.restage(settings, chosen)
		return s.configure(settings, chosen)
	})
}

// configure makes what the loader has chosen the room's settings.
func (s *Session) configure(settings lobby.Settings, chosen *loaded) error {
	s.loader.chosen, s.said.settings = chosen.game, settings.Details
	if s.phase != playing {
		s.loader.take(settings, chosen)
		s.settle()
	}
	s.choice.Store(&settings)
	return s.room.Configure(settings)
}

// AwaitChoice returns once the lobby has the settings that were last chosen here, so that the
// next change can build on them. It does not wait for a room that stands still.
func (s *Session) AwaitChoice() {
	choice, patience := s.choice.Load(), time.After(choiceFor)
	for choice != nil {
		changed, state := s.room.Changed(), s.room.Lobby()
		if reflect.DeepEqual(state.Settings, *choice) || state.Host != s.room.Self() || s.room.Err() != nil || s.room.Status().Waiting {
			return
		}
		select {
		case <-changed:
		case <-patience:
			return
		}
	}
}

// Start switches the consoles on afresh, for a first game or a rematch. It does not
// ask who is ready, but every player must have loaded the game. Only the host may.
func (s *Session) Start() error {
	return s.asHost(func(state *lobby.State) error {
		if state.Running {
			// The others load a new game only between runs.
			s.starting = &starting{rematch: true}
			return s.room.End()
		}
		if lacking := s.lacking(state, state.Players); len(lacking) > 0 {
			return fmt.Errorf("%s cannot play %s yet", strings.Join(lacking, " and "), s.loader.setup.Title)
		}
		s.starting = &starting{}
		return nil
	})
}

// Reset presses the reset button of the running game. Only the host may.
func (s *Session) Reset() error {
	return s.asHost(func(state *lobby.State) error {
		if state.Running && s.loader.setup.Link != "" {
			s.starting = &starting{rematch: true} // each is switched off and on, and keeps its save
			return s.room.End()
		}
		return s.config.Panel.Press(Reset)
	})
}

// Arrange makes exactly these persons the players, in this order, and the others
// watchers. A running game goes on from where it is, with the pads passed round.
// Only the host may.
func (s *Session) Arrange(players []string) error {
	return s.asHost(func(state *lobby.State) error {
		if lacking := s.lacking(state, players); len(lacking) > 0 && state.Running {
			return fmt.Errorf("%s cannot play %s", strings.Join(lacking, " and "), s.loader.setup.Title)
		}
		err := s.room.Arrange(players)
		s.keepsOrder = true
		if err == nil && s.resumable(state) {
			s.starting = &starting{resume: true, players: players}
		}
		return err
	})
}

// UseSave answers [Status.Offer]. If the player takes the save, it becomes their own.
func (s *Session) UseSave(take bool) error {
	return s.do(func() error {
		offer := s.Status().Offer
		if offer == nil || s.phase != waiting {
			return errors.New("no save is on offer now")
		}
		if err := offer.Answer(take); err != nil {
			return err
		}
		s.status.update(func(status *Status) { status.Offer = nil })
		return nil
	})
}

// Retry looks for the game and core again, and rejoins a game that is running. game
// may be a file that the player has picked, or nil. Where handhelds are linked, it
// may be any cartridge.
func (s *Session) Retry(game *Game) error {
	return s.do(func() error {
		l := &s.loader
		if err := l.bring(game, l.setup); err != nil {
			return err
		}
		if game != nil && l.setup.Link != "" {
			l.chosen, l.details = game, nil // it goes in between games
		}
		if s.phase == unable || s.phase == sittingOut {
			l.chosen, l.details, s.retries, s.failure = game, nil, true, nil
		}
		return nil
	})
}

// resumable reports whether a new run could go on from this machine's console.
func (s *Session) resumable(state *lobby.State) bool {
	return state.Running && s.phase == playing && s.Status().Playing && state.Settings.Options.FromHost &&
		state.Settings.Seats == len(s.last.state.Start.Seats) && string(state.Settings.Details) == string(s.last.state.Start.Settings.Details)
}

// lacking names those of the players who are present and have not loaded the game.
func (s *Session) lacking(state *lobby.State, players []string) []string {
	var names []string
	for _, m := range state.Members {
		if slices.Contains(players, m.Person) && !m.Away && !HasGame(m, s.loader.setup) {
			names = append(names, m.Name)
		}
	}
	return names
}

// startIfDue sends the start that has been asked for, once the lobby is fit for it.
func (s *Session) startIfDue(state *lobby.State) {
	wish := s.starting
	switch {
	case wish == nil:
		return
	case state.Host != s.room.Self(), s.phase == unable, wish.resume && !s.resumable(state):
		s.starting = nil
		return
	case wish.from != nil:
	case !wish.resume && (state.Running || s.phase == playing || len(s.lacking(state, state.Players)) > 0):
		return
	case wish.players != nil && !slices.Equal(wish.players, state.Players):
		return
	}
	o := opening{By: s.id, Clock: s.config.clock(), Continue: wish.resume, Rematch: wish.rematch}
	if wish.resume {
		o.Clock = s.last.opening.Clock
	}
	seats := s.openFromState(&o, wish, state)
	config, err := json.Marshal(o)
	if err == nil {
		err = s.room.Start(node.StartConfig{Seed: s.config.seed(), Config: config, Seats: seats})
	}
	s.starting, s.said.startAt = nil, runOf(state)+1
	if err != nil {
		s.config.warn(fmt.Sprintf("cannot start: %v", err))
	}
}
