package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
)

var errMirrorsDiffer = errors.New("the two machines' consoles have come to differ")

// linkedRun is a run whose players each have a handheld.
type linkedRun struct {
	*run
	meeting *linked.Meeting
	seat    int // -1 for a watcher
}

func (r *run) playLinked(ctx context.Context) (err error) {
	system, ok := r.config.System(r.game.file, r.setup.Core).(emu.Linker)
	if !ok {
		return fmt.Errorf("the room links two consoles, and %s has no link port", r.setup.Core)
	}
	l := &linkedRun{run: r}
	l.meeting = &linked.Meeting{
		Room: r.room, State: r.state, Inbox: &r.inbox, System: system, Clock: r.opening.Clock, Mine: r.game.handheld(r.config.Language),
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
		if r.match, err = r.config.sideBySide(r.game, r.game, r.setup.Core, r.opening.Clock); err != nil {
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
	l.meeting.Mine.Save = save.Battery
	own, err := l.meeting.Mine.Open(l.meeting.System, l.opening.Clock)
	if err != nil {
		return err
	}
	console, err := l.meeting.Link(ctx, own)
	if isOrderlyEnd(err) {
		return err
	}
	if err != nil {
		l.release()
		if l.state.Start.Seats[1-l.seat] != "" {
			l.warnUnplugged(err)
		}
		l.newMatch(own)
		l.match.keepSave(own, l.lineage.slot)
		if err := l.record(header(describeConsole(l.game, own, nil), power{clock: l.opening.Clock})); err != nil {
			return err
		}
		return l.playOwn(ctx)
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

func (l *linkedRun) findCartridge(ctx context.Context, title, hash string) (emu.Game, error) {
	game, err := l.config.findGame(ctx, l.game, title, hash)
	if err != nil {
		return emu.Game{}, err
	}
	return game.file, nil
}

func (l *linkedRun) showWay(way linked.Way) {
	l.status.update(func(status *Status) { status.Link = way })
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
	m.advanced = l.showProgress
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

// mirror plays both consoles in step with the room, and goes on alone if that fails.
func (l *linkedRun) mirror(ctx context.Context, p *linked.Pair) error {
	l.newMatch(p)
	m, plugged := l.match, !l.watches
	if !l.watches {
		m.keepSave(p.Consoles[l.seat], l.lineage.slot)
		m.history = &history{}
	}
	if err := l.record(pairHeader(p, l.opening.Clock)); err != nil {
		return err
	}
	l.showWay(Mirror)
	unplug := func(cause error) {
		if plugged {
			plugged = false
			l.warnUnplugged(cause)
		}
	}
	err := l.follow(ctx, func(e lockstep.Event) {
		l.notify(e)
		switch e.Kind {
		case lockstep.SeatDropped:
			unplug(linked.ErrPartnerGone)
		case lockstep.Desync:
			m.err = cmp.Or(m.err, errMirrorsDiffer)
		}
	})
	m.endsTogether = plugged && errors.Is(err, node.ErrEnded)
	if l.watches || !isAny(err, errMirrorsDiffer, lockstep.ErrDesync, lockstep.ErrDropped, lockstep.ErrLost) {
		return err
	}
	unplug(err)
	m.err = nil
	return l.playOwn(ctx) // the console is the player's own, so what they have seen stands, guessed or not
}
