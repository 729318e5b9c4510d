package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// awaitSaveFor is how long a player who quits may wait for its save to be confirmed. In a
// mirror, both games must also have finished theirs.
const awaitSaveFor = 4 * time.Second

// run is this machine's part in one start of a room. It plays on a goroutine of its own,
// and belongs to the session again once that has ended.
type run struct {
	*shared
	*loaded
	state   *lobby.State // with the start
	opening opening
	lineage lineage
	// hostsSave says that this machine's save, or its console, is the one to start from.
	hostsSave bool
	from      *State   // if this machine has loaded one for the room
	seats     []Person // the last holder of each

	match *match
	// watches says that an error concerns only this game, which the machine does not play in.
	watches bool
	traits  []traits // as of the latest desync: a member whose game fails may leave at once
}

// shared is what a session's runs have in common with it and each other.
type shared struct {
	config Config
	room   *node.Room
	status guardedStatus
	peeks  atomic.Bool // the player wants to see both consoles of a mirror
	// stateRequests are for the keeper of the run that plays.
	stateRequests chan chan<- error

	// These belong to the run that plays.
	inbox                []node.Message    // about a start that has not been played yet
	slowCore, hiddenCore string            // the last of which the player was told so
	toldOfBIOS           map[string]string // the last warning about each member; the session's between runs
}

// lineage follows one save through the runs that go on from each other. Only what
// this session has seen for itself counts: after a restart, the player's own save
// may have moved on from the one that a match began with.
type lineage struct {
	slot    *saves.Slot
	saver   *saver
	console emu.Console // as the host's last run left it, if the next goes on from there
}

// play plays until the game ends here. Its match, if it has one, is still to be concluded.
func (r *run) play(ctx context.Context) error {
	if r.setup.Protocol != "" {
		return r.playByPackets(ctx)
	}
	if r.setup.Link != "" {
		return r.playLinked(ctx)
	}
	start := r.state.Start
	on := power{seats: len(start.Seats), seed: start.Seed, clock: r.opening.Clock, slot: r.lineage.slot}
	console, err := r.switchOn(on)
	if err != nil {
		return err
	}
	r.newMatch(console)
	if r.lineage.saver == nil {
		r.lineage.saver = newSaver(console, on.slot)
	}
	r.match.keep(console, r.lineage.saver)
	r.match.runAhead(r.game, r.setup, on)
	r.keepStates()
	r.warnOfHiddenMemory(console)
	if err := r.record(header(r.setup, on)); err != nil {
		return err
	}
	err = r.follow(ctx, r.notify)
	if errors.Is(err, lockstep.ErrDesync) {
		return fmt.Errorf("%w: %s", err, differences(r.traits))
	}
	return err
}

// switchOn readies the console. Only the host's state matters, unless the console cannot
// save: then everybody starts from the same blank one.
func (r *run) switchOn(on power) (console emu.Console, err error) {
	console, r.lineage.console = r.lineage.console, nil
	switch {
	case console != nil:
		return console, nil
	case r.from != nil:
		console, r.lineage.saver, err = r.config.openFrom(r.game, r.from, r.setup, on)
		return console, err
	case r.opening.State != 0:
		r.config.report(Event{Kind: StateLoaded, Source: HostSave})
	case r.hostsSave:
		if on.save, err = r.config.loadSave(on.slot); err != nil {
			return nil, err
		}
	case on.slot == nil || r.lineage.saver != nil:
	case r.state.Start.Settings.Options.FromHost:
		r.config.report(Event{Kind: Save, Source: HostSave})
	default:
		r.config.report(Event{Kind: Save, Source: NoSave})
	}
	return r.config.open(r.game, r.setup, on)
}

func (r *run) newMatch(console emu.Console) {
	r.match = newMatch(&r.config, console)
	r.match.advanced, r.match.roomPermits = r.showProgress, r.permit
}

func (r *run) showProgress(progress lockstep.Progress) {
	r.status.update(func(status *Status) {
		status.Playing, status.Frame, status.Rollbacks = r.match.started, progress.Step, r.match.rollbacks
		status.Depth = cmp.Or(progress.Reran, status.Depth)
	})
}

// record has the match recorded. Only a recording that was asked for must succeed.
func (r *run) record(h recording.Header) error {
	h.Room, h.Players = r.room.Name(), nil
	for _, person := range r.state.Start.Seats {
		member, _ := r.state.Member(person)
		h.Players = append(h.Players, member.Name)
	}
	err := r.match.record(h)
	if err != nil && r.config.Record == "" {
		r.config.warn(err.Error())
		return nil
	}
	return err
}

// follow plays the match in step with the room.
func (r *run) follow(ctx context.Context, notify func(lockstep.Event)) error {
	m := r.match
	m.budget = newBudget(m.console.Info())
	game := m.game()
	game.Notify = notify
	d := &roomDriver{Run: r.room.Play(r.state.Start, game), run: r}
	defer d.Stop()
	return m.run(ctx, d)
}

// release hands this machine's seats to the game, so that nobody waits for them.
func (r *run) release() { r.room.Play(r.state.Start, lockstep.Game{}).Stop() }

func (r *run) notify(e lockstep.Event) {
	m := r.match
	switch e.Kind {
	case lockstep.Started:
		if !m.started {
			r.config.report(Event{Kind: Started, Seat: e.Seat, Frame: e.Step})
		}
		m.err = cmp.Or(m.err, m.begin(e.Step, e.State))
		m.keeper.restart()
		r.noteTraits()
	case lockstep.SeatTaken, lockstep.SeatDropped:
		r.readTraits(r.loaded)
		r.noteSeats()
		r.config.report(Event{Kind: Seat, Seat: e.Seat, Playing: e.Kind == lockstep.SeatTaken, Frame: e.Step})
	case lockstep.DelayChanged:
		r.config.report(Event{Kind: Delay, Frames: e.Delay})
	case lockstep.Desync:
		r.noteTraits()
		r.config.report(Event{Kind: Desync, Frame: e.Step})
	case lockstep.Repaired:
		r.config.report(Event{Kind: Repaired, Frame: e.Step, Text: r.config.keepDesync(e)})
	case lockstep.RepairFailed:
		m.failedSeat = &e.Seat
	}
}

// roomDriver drives a match by the room's run.
type roomDriver struct {
	*node.Run
	run *run
	// Once the player has quit: before which frame, and until when a save may keep them.
	quitAt   int
	deadline time.Time
}

// Wait outlasts ctx until the room has confirmed what the game has saved.
func (d *roomDriver) Wait(ctx context.Context) error {
	if ctx.Err() == nil && d.Run.Wait(ctx) == nil {
		return nil
	}
	m := d.run.match
	if d.deadline.IsZero() {
		d.quitAt, d.deadline = m.next, time.Now().Add(awaitSaveFor)
	}
	saving := m.mirror != nil && m.mirror.Busy() || slices.ContainsFunc(m.savers, func(s *saver) bool { return s.awaits(d.quitAt) })
	if time.Now().After(d.deadline) || !saving {
		return ctx.Err()
	}
	return d.Run.Wait(context.Background())
}

func (d *roomDriver) Advance() (lockstep.Progress, error) {
	progress, err := d.Run.Advance()
	r, m := d.run, d.run.match
	if err == nil && m.failedSeat != nil {
		r.config.warn(fmt.Sprintf("player %d's game differs from the others', and cannot be repaired, so the game has taken that seat: %s",
			*m.failedSeat+1, differences(r.traits)))
		m.failedSeat = nil
	}
	if m.ahead != nil && progress.Ran > 0 && progress.Step%checkEvery < progress.Ran {
		status := r.room.Status()
		m.noteTrip(status.RoundTrip, status.Delay)
	}
	if limit, changed := m.budget.limit(); changed {
		d.LimitRollback(limit)
		if limit < r.state.Start.Settings.Options.Rollback && m.sampled && r.slowCore != r.setup.Core {
			r.slowCore = r.setup.Core
			r.config.warn(fmt.Sprintf("%s is too slow here to roll back more than %d frames: input delay makes up for it", r.setup.Core, limit))
		}
	}
	return progress, err
}
