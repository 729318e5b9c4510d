package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/emu"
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
	s.offerSave(state)
	err := s.problem
	if s.console != nil {
		playRun := s.playRun
		if s.setup.Link != "" {
			playRun = s.playLinked
		}
		done, err = playRun(ctx, state)
		if errors.Is(err, lockstep.ErrDesync) && !s.config.Unattended {
			s.sittingOut, err = err, nil // the next game may do better
		}
		if err != nil {
			s.unload()
		} else if s.console == nil && !done && ctx.Err() == nil {
			err = s.reload()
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
	run   int
	game  string // its hash
	slot  *saves.Slot
	saver *saver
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
	ours := s.startedHere(state)
	follows := s.lineage.run == start.Run-1 && s.lineage.game == s.game.Hash
	switch {
	case s.game.file == nil:
		s.lineage = lineage{}
	case follows && s.opening.Continue:
	case follows && ours && fromHost && s.said.rematch:
		s.lineage.saver = nil
	case ours && fromHost && !s.opening.Continue:
		s.lineage = lineage{slot: s.config.ownSlot(s.game)}
	default:
		s.lineage = lineage{slot: s.config.store().Match(s.config.saved(s.game))}
	}
	s.lineage.run, s.lineage.game, on.slot = start.Run, s.game.Hash, s.lineage.slot
	switch {
	case ours && s.opening.Reset:
		return on, s.console.Reset()
	case ours && s.opening.Continue:
		return on, nil
	case ours && fromHost:
		if on.save, err = s.config.loadSave(on.slot); err != nil {
			return on, err
		}
	case on.slot == nil || follows && s.opening.Continue:
	case fromHost:
		s.config.report(Event{Kind: Save, Source: HostSave})
	default:
		s.config.report(Event{Kind: Save, Source: NoSave})
	}
	s.unload()
	s.console, err = s.config.open(s.game, s.setup, on)
	return on, err
}

// startedHere reports whether this machine made the start of the game that is running.
func (s *Session) startedHere(state *lobby.State) bool {
	return state.Running && s.said.startAt == state.Start.Run && state.Host == s.room.Self()
}

// goesOn reports whether the game that follows a start is to go on from this machine's console.
func (s *Session) goesOn(after *lobby.Start) bool {
	state := s.room.Lobby()
	if !s.startedHere(&state) || sameStart(state.Start, after) {
		return false
	}
	next, err := parseOpening(state.Start)
	return err == nil && next.Continue
}

func (s *Session) playRun(ctx context.Context, state *lobby.State) (done bool, err error) {
	on, err := s.switchOn(state)
	if err != nil {
		return false, err
	}
	s.warnOfHiddenMemory()
	start := state.Start
	r := s.newRoomMatch(s.console)
	if s.lineage.saver != nil {
		s.lineage.saver.console = s.console.(batteryConsole)
		r.savers = []*saver{s.lineage.saver}
	} else if r.keepSave(s.console, on.slot); on.slot != nil {
		s.lineage.saver = r.savers[0]
	}
	if err := s.record(r.match, header(s.setup, on, nil), state); err != nil {
		return false, err
	}

	run := s.room.Play(start, r.game())
	s.running = true
	progress, err := s.advance(ctx, run, r)
	s.running = false
	run.Stop()
	r.goesOn = errors.Is(err, node.ErrEnded) && s.goesOn(start)
	switch {
	case errors.Is(err, lockstep.ErrDesync):
		err = fmt.Errorf("%w: %s", err, r.differences())
	case errors.Is(err, node.ErrEnded) || errors.Is(err, s.room.Err()) || errors.Is(err, ctx.Err()):
		err = nil
	}
	err = r.conclude(err, progress.Rollbacks)
	if !r.goesOn {
		s.console = nil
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
		if r.failedSeat != nil {
			s.config.warn(fmt.Sprintf("player %d's game differs from the others', and cannot be repaired, so the game has taken that seat: %s", *r.failedSeat+1, r.differences()))
			r.failedSeat = nil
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

// awaitSave plays on until the room has confirmed what the game has saved.
func (r *roomMatch) awaitSave(run *node.Run) {
	ctx, cancel := context.WithTimeout(context.Background(), awaitSaveFor)
	defer cancel()
	quitAt := r.next
	awaits := func(s *saver) bool { return s.awaits(quitAt) }
	for r.started && r.err == nil && slices.ContainsFunc(r.savers, awaits) && run.Wait(ctx) == nil {
		if _, err := run.Advance(); err != nil {
			return
		}
	}
}

// roomMatch is a match whose frames a run decides.
type roomMatch struct {
	*match
	budget *budget
	err    error // from a callback that cannot return one

	roomTraits func() []traits
	traits     []traits // as of the latest desync: a member whose game fails may leave at once
	failedSeat *int     // that of another player whose game has just failed
}

func (s *Session) newRoomMatch(console emu.Console) *roomMatch {
	return &roomMatch{match: newMatch(&s.config, console), budget: newBudget(console.Info()), roomTraits: s.roomTraits}
}

func (r *roomMatch) noteTraits() {
	if now := r.roomTraits(); len(now) > 1 {
		r.traits = now
	}
}

func (r *roomMatch) differences() string {
	if r.traits == nil {
		r.noteTraits()
	}
	return differences(r.traits)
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
		if !r.started {
			r.config.report(Event{Kind: Started, Seat: e.Seat, Frame: e.Step})
		}
		r.err = cmp.Or(r.err, r.begin(e.Step, e.State))
		r.noteTraits()
	case lockstep.SeatTaken, lockstep.SeatDropped:
		r.config.report(Event{Kind: Seat, Seat: e.Seat, Playing: e.Kind == lockstep.SeatTaken, Frame: e.Step})
	case lockstep.DelayChanged:
		r.config.report(Event{Kind: Delay, Frames: e.Delay})
	case lockstep.RepairFailed:
		r.failedSeat = &e.Seat
	case lockstep.Desync:
		r.noteTraits()
		r.config.report(Event{Kind: Desync, Frame: e.Step})
	case lockstep.Repaired:
		r.config.report(Event{Kind: Repaired, Frame: e.Step, Text: r.config.keepDesync(e)})
	}
}
