package play

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// phase is what a session is doing.
type phase int

const (
	// unable: this machine cannot play the room's game, until the settings change or the
	// player tries again. The loader has the problem.
	unable phase = iota
	// waiting: it can, and no game runs here.
	waiting
	// playing: a run has the console.
	playing
	// sittingOut: it cannot follow the game that is running, but may play the next.
	sittingOut
	// finished: Config.Frames have been played.
	finished
)

// Run plays the room's games until ctx ends, the room is left or config.Frames
// have been played, and then leaves the room politely. It must be called once.
func (s *Session) Run(ctx context.Context) error {
	defer s.room.Leave()
	defer close(s.over)
	defer s.dropConsole()
	for {
		changed, quit := s.room.Changed(), ctx.Done()
		if ctx.Err() == nil && s.room.Err() == nil {
			s.review(ctx)
		} else if s.phase == playing {
			changed, quit = nil, nil // the run ends by itself
		}
		if over, err := s.outcome(ctx); over {
			return err
		}
		select {
		case <-changed:
		case <-quit:
		case command := <-s.commands:
			command()
		case err := <-s.ended:
			s.endRun(err)
		}
	}
}

// outcome reports whether the session is over, and with what error.
func (s *Session) outcome(ctx context.Context) (over bool, err error) {
	problem, roomErr := cmp.Or(s.loader.problem, s.failure), s.room.Err()
	switch {
	case s.phase == playing:
		return false, nil
	case s.config.Unattended && problem != nil && !errors.Is(problem, context.Canceled),
		s.config.Frames > 0 && errors.Is(problem, lockstep.ErrDesync):
		return true, problem
	case s.phase == finished || ctx.Err() != nil || errors.Is(roomErr, node.ErrClosed):
		return true, nil
	case roomErr != nil:
		return true, roomErr
	}
	if state := s.room.Lobby(); s.config.Unattended && s.config.Frames > 0 && s.last != nil && !state.Running && len(state.Members) == 1 {
		return true, fmt.Errorf("the game ended before frame %d, and the others have left", s.config.Frames)
	}
	return false, nil
}

// review brings this machine in line with the lobby.
func (s *Session) review(ctx context.Context) {
	state := s.room.Lobby()
	isNew := state.Running && (s.last == nil || s.retries || s.mayLinkNow(&state) || !sameStart(state.Start, s.last.state.Start))
	if s.phase == sittingOut && (isNew || !state.Running) {
		s.failure = nil
		s.settle()
	}
	switch {
	case s.phase == finished || s.config.Unattended && s.phase != waiting && s.phase != playing:
	case s.phase == playing:
		s.startIfDue(&state)
	case isNew:
		s.load(ctx, &state, state.Start.Settings.Details)
		s.beginRun(ctx, &state)
	case !s.said.awaitsSettings(&state, s.room.Self()):
		s.load(ctx, &state, state.Settings.Details)
		s.getReady(&state)
	}
}

func sameStart(a, b *lobby.Start) bool { return a.Seq == b.Seq && a.Seed == b.Seed }

func (s *Session) load(ctx context.Context, state *lobby.State, details []byte) {
	if s.loader.load(ctx, details) {
		s.settle()
	}
	s.announce(state)
	if s.loader.loaded != nil {
		s.readTraits(s.loader.loaded)
	}
	s.offerSave(state)
}

// settle enters the phase that follows from the loader, and says how things stand.
func (s *Session) settle() {
	l, problem := s.loader.loaded, cmp.Or(s.loader.problem, s.failure)
	switch {
	case l == nil:
		s.phase = unable
	case s.failure != nil:
		s.phase = sittingOut
	default:
		s.phase = waiting
	}
	if problem != nil && !s.config.Unattended {
		s.config.report(Event{Kind: Warning, Text: problem.Error(), Problem: problem})
	}
	s.status.update(func(status *Status) {
		*status = Status{Setup: s.loader.setup, Loaded: l != nil, Problem: problem, Offer: status.Offer}
		if l != nil {
			status.Cartridge, status.Title, status.Settings = l.game.Hash, l.game.Title, l.settings
			status.Console = l.game.file.Console
		}
	})
}

// beginRun starts to play the lobby's start, if this machine can.
func (s *Session) beginRun(ctx context.Context, state *lobby.State) {
	r := &run{shared: &s.shared, loaded: s.loader.loaded, state: state}
	var err error
	if r.opening, err = parseOpening(state.Start); err == nil && r.loaded != nil {
		s.inherit(r)
	}
	s.dropConsole()
	s.last, s.retries = r, false
	switch {
	case r.loaded == nil:
		r.release()
	case err != nil:
		s.endRun(err)
	default:
		s.phase = playing
		go func() { s.ended <- r.play(ctx) }()
	}
}

// inherit gives a run the save that it goes on from: the last run's, the player's own, or a new match's.
func (s *Session) inherit(r *run) {
	last, start := s.last, r.state.Start
	follows := last != nil && last.loaded != nil && last.setup.Link == "" && last.game.Hash == r.game.Hash && bytes.Equal(last.game.header, r.game.header) &&
		last.setup.Core == r.setup.Core &&
		(last.state.Start.Run == start.Run-1 || last.lineage.console != nil)
	r.hostsSave = r.opening.By == s.id && start.Settings.Options.FromHost
	r.from = s.stateOf(r.opening)
	switch {
	case r.from != nil:
		r.lineage.slot = s.config.slotFor(r.game, r.from)
	case last != nil && last.lineage.slot != nil && sameStart(last.state.Start, start):
		r.lineage.slot = last.lineage.slot
	case follows && r.opening.Continue && (r.hostsSave || last.lineage.console == nil):
		r.lineage, last.lineage.console = last.lineage, nil
	case follows && r.hostsSave && r.opening.Rematch:
		last.lineage.saver.putFirst()
		r.lineage.slot = last.lineage.slot
	case r.hostsSave && !r.opening.Continue:
		r.lineage.slot = s.config.ownSlot(r.game, r.setup.Core)
	default:
		r.lineage.slot = s.config.matchSlot(r.game, r.setup.Core)
	}
}

// endRun stores what a run has played, and enters the phase that follows from how it ended.
func (s *Session) endRun(err error) {
	r, state := s.last, s.room.Lobby()
	if isOrderlyEnd(err) || errors.Is(err, s.room.Err()) {
		err = nil
	}
	if r.match != nil {
		if err == nil && state.Running && !sameStart(state.Start, r.state.Start) {
			next, _ := parseOpening(state.Start) // one that cannot be read is not this machine's
			r.match.goesOn = next.By == s.id && next.Continue
		}
		if r.match.goesOn {
			r.lineage.console = r.match.console
		}
		err = r.match.conclude(err)
	}
	switch {
	case err == nil:
	case r.watches || errors.Is(err, lockstep.ErrDesync):
		s.failure = err
	default:
		s.loader.loaded, s.loader.problem = nil, err
	}
	if err != nil {
		r.release()
	}
	s.settle()
	if err == nil && r.match != nil && r.match.isDone() {
		s.phase = finished
	}
}

// dropConsole closes a console that was kept for a run which will not go on from it.
func (s *Session) dropConsole() {
	if s.last != nil && s.last.lineage.console != nil {
		s.last.lineage.console.Close()
		s.last.lineage.console = nil
	}
}
