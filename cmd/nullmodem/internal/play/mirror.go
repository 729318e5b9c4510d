package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
)

var errDesync = errors.New("the two machines' consoles have come to differ")

// openMirror switches on both consoles as their owners described them.
func (l *linkedRun) openMirror(own ...int) (*pair, error) {
	var both [2]handheld
	for seat, side := range l.talk.sides {
		save, err := side.save()
		if err != nil {
			return nil, err
		}
		both[seat] = handheld{l.games[seat], save, side.offer.language}
	}
	p, err := openPair(both, l.clock, own...)
	if err != nil {
		return nil, fmt.Errorf("the other player's console cannot be run here: %w", err)
	}
	return p, nil
}

// watch follows a mirror from its start, and shows both consoles.
func (l *linkedRun) watch(ctx context.Context) (done bool, err error) {
	before := handshake{seq: l.talk.seq, seats: l.talk.seats}
	for _, m := range l.room.Kept() {
		if m.Key == offerKey {
			_ = before.hear(m.From, m.Data) // one that is malformed only counts as no offer
		}
	}
	err = l.await(ctx, func() (bool, error) {
		_, err := l.listen()
		for seat, side := range before.sides {
			if side.offer != nil && l.talk.sides[seat].offer == nil && !errors.Is(err, node.ErrEnded) {
				err = errLatecomer
			}
		}
		return l.talk.link() != "", err
	})
	if err != nil {
		return false, err
	}
	if l.talk.link() == Cable {
		return false, errors.New("the players are linked by cable, which cannot be watched")
	}
	for seat, side := range l.talk.sides {
		if l.games[seat], err = l.config.findGame(ctx, l.mine.game, side.offer.title, side.offer.hash); err != nil {
			return false, err
		}
	}
	p, err := l.openMirror()
	if err != nil {
		return false, err
	}
	return l.mirror(ctx, p)
}

// mirror plays both consoles in step with the room, and goes on alone if that fails.
func (l *linkedRun) mirror(ctx context.Context, p *pair) (done bool, err error) {
	r := l.newRoomMatch(p)
	if l.seat >= 0 {
		r.keepSave(p.Console(l.seat), l.slot)
		r.history = &history{}
	}
	if err := l.record(r.match, p.header(l.clock), l.state); err != nil {
		return false, err
	}
	l.update(func(status *Status) { status.Link = Mirror })
	plugged := l.seat >= 0
	unplug := func(cause error) {
		if plugged {
			plugged = false
			l.warnUnplugged(cause)
		}
	}
	game := r.game()
	game.Notify = func(e lockstep.Event) {
		switch r.notify(e); e.Kind {
		case lockstep.SeatDropped:
			unplug(errPartnerGone)
		case lockstep.Desync:
			r.err = cmp.Or(r.err, errDesync)
		}
	}
	run := l.room.Play(l.start, game)
	progress, err := l.advance(ctx, run, r)
	run.Stop()
	r.endedByHost = errors.Is(err, node.ErrEnded) && plugged

	switch apart := errors.Is(err, errDesync) || errors.Is(err, lockstep.ErrDesync) || errors.Is(err, lockstep.ErrDropped) || errors.Is(err, lockstep.ErrLost); {
	case errors.Is(err, node.ErrEnded) || errors.Is(err, l.room.Err()) || errors.Is(err, ctx.Err()):
		err = nil
	case apart && l.seat >= 0:
		unplug(err)
		if !r.started {
			l.config.report(Event{Kind: Started, Seat: l.seat})
		}
		// The console is the player's own, so what they have seen stands, guessed or not.
		if err = r.begin(r.next, nil); err == nil {
			err = l.runOn(ctx, r.match, stint{seats: 2, first: l.seat, locals: 1}, nil)
		}
	}
	return l.conclude(r.match, progress.Rollbacks, err)
}

// history is a mirror's confirmed pads since its last checkpoint. A nil one keeps nothing.
type history struct{ pads [][2]emu.Pad }

func (h *history) restart() {
	if h != nil {
		h.pads = h.pads[:0]
	}
}

func (h *history) add(inputs [][]byte) {
	if h != nil {
		h.pads = append(h.pads, [2]emu.Pad{readPad(inputs[0]), readPad(inputs[1])})
	}
}

// endTogether puts a mirror back to the frame at which the host ended it, which is the
// same on both machines, and runs it on past any frame that a player can have seen. Both
// machines then finish the same saves, so a trade is kept by both players or by neither.
func (m *match) endTogether() error {
	if m.next-m.final > restFor {
		return nil // the log was too far behind, and what the player saw stands
	}
	if err := m.console.Restore(m.confirmed.state); err != nil {
		return err
	}
	m.next = m.confirmed.frames
	for _, pads := range append(m.history.pads, make([][2]emu.Pad, restFor)...) {
		if err := m.stepUnseen(pads[:]); err != nil {
			return err
		}
	}
	return nil
}
