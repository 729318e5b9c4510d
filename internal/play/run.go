package play

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// awaitSaveFor is how long a player who quits may wait for its save to be confirmed.
const awaitSaveFor = 3 * time.Second

// play plays one run of the room, and reports whether config.Frames have been played.
func (s *Session) play(ctx context.Context, state *lobby.State) (done bool) {
	if s.played = state.Start; s.sittingOut != nil {
		s.rejoin()
	}
	s.load(ctx, state.Start.Settings.Details)
	s.announce(state)
	err := s.problem
	if s.console != nil {
		playRun := s.playRun
		if s.setup.Link != "" {
			playRun = s.playLinked
		}
		if done, err = playRun(ctx, state); err != nil {
			s.unload()
		}
		s.setProblem(cmp.Or(err, s.sittingOut))
	}
	if err != nil {
		s.room.Play(state.Start, lockstep.Game{}).Stop() // nobody should wait for our seats
	}
	return done
}

// lineage follows one save through the runs that go on from each other. Only what
// this session has seen for itself counts: after a restart, the player's own save
// may have moved on from the one that a match began with.
type lineage struct {
	run     int
	shelf   shelf  // ownSaves, if it began as this player's own
	battery []byte // as last stored
	failed  bool   // but for an error, so that it is still to be written
}

// switchOn readies the console for a start. Only the host's state matters, unless
// the console cannot save: then everybody starts from the same blank one. A core
// is started afresh even so, in case it has died since it was loaded.
func (s *Session) switchOn(state *lobby.State) (on power, err error) {
	start := state.Start
	if s.opening, err = parseOpening(start); err != nil {
		return on, err
	}
	on = power{seats: len(start.Seats), seed: start.Seed, clock: s.opening.Clock}
	fromHost := start.Settings.Options.FromHost
	ours := s.said.startAt == start.Run && state.Host == s.room.Self()
	if !s.opening.Continue || s.lineage.run != start.Run-1 || s.lineage.shelf == "" {
		s.lineage = lineage{shelf: matchSaves()}
		if ours && fromHost && !s.opening.Continue {
			s.lineage.shelf = ownSaves
		}
	}
	switch s.lineage.run = start.Run; {
	case ours && s.opening.Reset:
		return on, s.console.Reset()
	case ours && s.opening.Continue:
		return on, nil
	case s.lineage.shelf == ownSaves && ours:
		if on.battery, err = s.config.loadSave(s.game, ownSaves); err != nil {
			return on, err
		}
	}
	s.unload()
	s.console, err = s.config.open(s.game, s.setup, on)
	return on, err
}

func (s *Session) playRun(ctx context.Context, state *lobby.State) (done bool, err error) {
	on, err := s.switchOn(state)
	if err != nil {
		return false, err
	}
	start := state.Start
	r := &roomMatch{match: newMatch(&s.config, s.console), budget: newBudget(s.console.Info())}
	if s.game.file != nil {
		r.keepSave(s.console, s.config.savePath(s.game, s.lineage.shelf))
		// The run before may have ended between a save and its checkpoint.
		saver := r.savers[0]
		saver.began, saver.written, saver.failed = s.lineage.battery != nil, s.lineage.battery, s.lineage.failed
		defer func() { s.lineage.battery, s.lineage.failed = saver.latest, saver.failed }()
	}
	if err := s.record(r.match, header(s.setup, on, nil), state); err != nil {
		return false, err
	}

	run := s.room.Play(start, r.game())
	s.running = true
	progress, err := s.advance(ctx, run, r)
	s.running = false
	run.Stop()
	if errors.Is(err, node.ErrEnded) || errors.Is(err, s.room.Err()) || errors.Is(err, ctx.Err()) {
		err = nil
	}
	if err = errors.Join(err, r.store()); err == nil && r.started {
		err = r.finish(progress.Rollbacks)
	}
	return progress.Done && err == nil, err
}

// record has a room's match recorded. Only a recording that was asked for must succeed.
func (s *Session) record(m *match, h recording.Header, state *lobby.State) error {
	h.Room, h.Version, h.Players = s.room.Name(), m.console.Info().Version, nil
	for _, person := range state.Start.Seats {
		member, _ := state.Member(person)
		h.Players = append(h.Players, member.Name)
	}
	err := m.record(h)
	if err != nil && s.config.Record == "" {
		s.config.warn(err.Error())
		return nil
	}
	return err
}

// attend does what has been asked of the session during a game.
func (s *Session) attend() {
	select {
	case command := <-s.commands:
		command()
	default:
	}
	if s.starting != nil {
		state := s.room.Lobby()
		s.startIfDue(&state)
	}
}

func (s *Session) advance(ctx context.Context, run *node.Run, r *roomMatch) (last lockstep.Progress, err error) {
	for {
		progress, err := run.Advance()
		if err = cmp.Or(err, r.err); err != nil {
			return last, err
		}
		if last = progress; progress.Done {
			return last, nil
		}
		if limit, changed := r.budget.limit(); changed {
			run.LimitRollback(limit)
			if limit < s.played.Settings.Options.Rollback && r.sampled && s.slowCore != s.setup.Core {
				s.slowCore = s.setup.Core
				s.config.warn(fmt.Sprintf("%s is too slow here to roll back more than %d frames: input delay makes up for it",
					s.setup.Core, limit))
			}
		}
		s.update(func(status *Status) {
			status.Playing, status.Frame, status.Rollbacks = r.started, progress.Step, progress.Rollbacks
			status.Depth = cmp.Or(progress.Reran, status.Depth)
		})
		s.attend()
		if err := run.Wait(ctx); err != nil {
			r.awaitSave(run)
			return last, err
		}
	}
}

// awaitSave plays on until a checkpoint is confirmed that has what the game has
// saved since the last. People do quit the moment that a game says "saved".
func (r *roomMatch) awaitSave(run *node.Run) {
	if !r.started || len(r.savers) == 0 {
		return
	}
	if battery, err := r.savers[0].read(); err != nil || battery != nil && bytes.Equal(battery, r.confirmed.batteries[0]) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), awaitSaveFor)
	defer cancel()
	saved := r.next
	whole := func() bool { return r.confirmed.frames >= saved && r.confirmed.batteries[0] != nil }
	for !whole() && r.err == nil && run.Wait(ctx) == nil {
		if _, err := run.Advance(); err != nil {
			return
		}
	}
}

// roomMatch is a match whose frames a run decides.
type roomMatch struct {
	*match
	budget  *budget
	started bool
	err     error // from a callback that cannot return one
}

func (r *roomMatch) game() lockstep.Game {
	game := lockstep.Game{
		Sample: r.sample, Step: r.timedStep, Fingerprint: r.console.Fingerprint, Notify: r.notify,
		Confirm: func(step lockstep.Step) { r.err = cmp.Or(r.err, r.confirm(step)) },
		Steps:   r.config.Frames, Check: r.config.Check,
	}
	if r.console.Info().CanSave {
		game.Save, game.Restore = r.timedSave, r.console.Restore
	}
	return game
}

func (r *roomMatch) timedStep(step lockstep.Step) error {
	defer r.budget.steps.measure()()
	return r.step(step)
}

func (r *roomMatch) timedSave(buf []byte) ([]byte, error) {
	defer r.budget.saves.measure()()
	return r.console.Save(buf)
}

func (r *roomMatch) notify(e lockstep.Event) {
	switch e.Kind {
	case lockstep.Started:
		r.err = cmp.Or(r.err, r.begin(e.Step, e.State))
		if !r.started {
			r.started, r.began = true, time.Now()
			r.config.report(Event{Kind: Started, Seat: e.Seat, Frame: e.Step})
		}
	case lockstep.SeatTaken, lockstep.SeatDropped:
		r.config.report(Event{Kind: Seat, Seat: e.Seat, Playing: e.Kind == lockstep.SeatTaken, Frame: e.Step})
	case lockstep.DelayChanged:
		r.config.report(Event{Kind: Delay, Frames: e.Delay})
	case lockstep.Desync:
		r.config.report(Event{Kind: Desync, Frame: e.Step})
	case lockstep.Repaired:
		r.config.report(Event{Kind: Repaired, Frame: e.Step, Text: r.config.keepDesync(e)})
	}
}
