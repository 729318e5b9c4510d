package play

import (
	"context"
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/emu"
)

// linkedRun is a run whose players each have a handheld.
type linkedRun struct {
	*run
	meeting *linked.Meeting
	seat    int // -1 for a watcher
}

func (r *run) playLinked(ctx context.Context) (err error) {
	emulator, err := r.config.emulator(r.game, r.setup)
	if err != nil {
		return err
	}
	l := &linkedRun{run: r}
	l.meeting = &linked.Meeting{
		Room: r.room, State: r.state, Inbox: &r.inbox, Emulator: emulator, Mine: r.game.handheld(r.config.Language, r.config.clock()),
		WantsCable: r.setup.Link != Mirror || r.config.Link == Cable,
		Find:       l.findCartridge, Warn: r.config.warn, Unplugged: l.cableUnplugged,
	}
	l.seat, err = l.meeting.Seat()
	r.watches = l.seat < 0
	switch persons := r.state.Start.Seats; {
	case err != nil:
		return err
	case r.watches:
		p, err := l.meeting.Watch(ctx)
		if err != nil {
			return err
		}
		return l.mirror(ctx, p)
	case persons[0] == persons[1]:
		if r.match, err = r.config.sideBySide(r.game, r.game, r.setup, r.opening.Clock); err != nil {
			return err
		}
		return l.playOwn(ctx)
	}
	return l.playWithPartner(ctx)
}

func (l *linkedRun) playWithPartner(ctx context.Context) error {
	l.lineage.slot = l.config.ownSlot(l.game, l.setup.Core)
	save, err := l.config.loadSave(l.lineage.slot)
	if err != nil {
		return err
	}
	mine := &l.meeting.Mine
	mine.Save, mine.State = save.Battery, l.config.Handover.takeState(l.game, l.lineage.slot)
	if l.opening.Rematch {
		mine.State = nil
	}
	l.meeting.Home = linkHome{&l.config, l.lineage.slot}
	if l.lineage.slot == nil {
		l.meeting.Home = noHome{}
	}
	console, own, err := l.meeting.Link(ctx)
	if isOrderlyEnd(err) {
		l.config.Handover.put(l.game, l.setup, mine.State, mine.Save)
		return err
	}
	if err != nil {
		return l.playUnlinked(ctx, err)
	}
	if p, ok := console.(*linked.Pair); ok {
		return l.mirror(ctx, p)
	}
	if l.config.Record != "" || l.config.Check {
		l.config.warn("a game over the cable depends on when its bytes arrive, so it is neither recorded nor checked")
	}
	l.newMatch(console)
	l.match.check = false
	l.match.keepSave(own, l.lineage.slot)
	l.showWay(Cable)
	return l.playOwn(ctx)
}

// playUnlinked plays this player's console alone, since it could not be linked for a cause.
func (l *linkedRun) playUnlinked(ctx context.Context, cause error) error {
	l.release()
	own, err := l.meeting.Mine.Open(l.meeting.Emulator)
	if err != nil {
		return err
	}
	if l.state.Start.Seats[1-l.seat] != "" {
		l.warnUnplugged(cause)
	}
	l.newMatch(own)
	l.match.keepSave(own, l.lineage.slot)
	if err := l.record(header(describeConsole(l.game, own, nil), power{clock: l.meeting.Mine.Clock})); err != nil {
		return err
	}
	return l.playOwn(ctx)
}

func (l *linkedRun) findCartridge(ctx context.Context, title, hash string) (emu.Game, error) {
	game, err := l.config.findGame(ctx, l.game, title, hash)
	if err != nil {
		return emu.Game{}, err
	}
	return game.file, nil
}

func (l *linkedRun) showWay(way linked.Way) {
	l.status.update(func(status *Status) { status.Link, status.Peeking = way, false })
}

func (l *linkedRun) warnUnplugged(cause error) {
	l.showWay("")
	l.config.warn(fmt.Sprintf("the cable is unplugged, and your console plays on until the next start: %v", cause))
}

func (l *linkedRun) cableUnplugged(cause error) {
	l.release()
	l.config.report(Event{Kind: Seat, Seat: 1 - l.seat, Frame: l.match.next})
	l.warnUnplugged(cause)
}

// playOwn plays, in real time and from where they stand, consoles that no other machine runs.
func (l *linkedRun) playOwn(ctx context.Context) error {
	m := l.match
	if !m.started {
		l.config.report(Event{Kind: Started, Seat: l.seat})
	}
	if err := m.begin(m.next, nil); err != nil {
		return err
	}
	m.advanced, m.alone = l.showProgress, l.game
	frame := frameTime(m.console.Info())
	awaitUnpause := func(ctx context.Context) error {
		paused, err := l.meeting.Look()
		for paused && ctx.Err() == nil {
			time.Sleep(frame)
			paused, err = l.meeting.Look()
		}
		return err
	}
	persons := l.state.Start.Seats
	held := []bool{persons[0] == persons[l.seat], persons[1] == persons[l.seat]}
	err := m.playLocal(ctx, &clock{frame: frame, between: awaitUnpause}, held)
	if m.isDone() {
		l.meeting.Linger(ctx)
	}
	return err
}
