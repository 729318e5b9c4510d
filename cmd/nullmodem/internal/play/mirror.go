package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
)

var errMirrorsDiffer = errors.New("the two machines' consoles have come to differ")

// Peek shows the other player's console beside this player's in a mirror, or hides it.
func (s *Session) Peek(on bool) error {
	if on && s.Status().Setup.NoPeek {
		return errors.New("the host does not allow a look at the other player's console")
	}
	s.peeks.Store(on)
	return nil
}

// mirror plays both consoles in step with the room, and goes on alone if that fails.
func (l *linkedRun) mirror(ctx context.Context, p *linked.Pair) (err error) {
	l.newMatch(p)
	m := l.match
	if err := l.record(pairHeader(p)); err != nil {
		return err
	}
	if !l.watches {
		if m.mirror, err = l.meeting.Saver(p); err != nil {
			return err
		}
		if slot := l.lineage.slot; slot != nil {
			battery, _ := p.Consoles[l.seat].Battery() // a core that fails here fails its first step too
			slot.Begin(len(battery))
		}
		m.advanced = func(progress lockstep.Progress) {
			l.meeting.Hear()
			peeks := l.peeks.Load() && !l.setup.NoPeek
			p.Peek(peeks)
			l.status.update(func(status *Status) { status.Peeking = peeks })
			l.showProgress(progress)
		}
	}
	l.showWay(Mirror)
	cause := l.follow(ctx, func(e lockstep.Event) {
		l.notify(e)
		if e.Kind == lockstep.Desync {
			m.err = cmp.Or(m.err, errMirrorsDiffer)
		} else if e.Kind == lockstep.SeatDropped && !l.watches {
			m.err = cmp.Or(m.err, linked.ErrPartnerGone)
		}
	})
	if l.watches {
		return cause
	}
	parting, err := l.part(p, cause)
	unplugged := isAny(cause, linked.ErrPartnerGone, linked.ErrOutOfStep, errMirrorsDiffer, lockstep.ErrDesync, lockstep.ErrDropped, lockstep.ErrLost)
	if err == nil && unplugged {
		l.warnUnplugged(cause)
		return l.goOnAlone(ctx, parting)
	}
	var path string
	var endErr error
	if l.lineage.slot != nil {
		path, endErr = l.lineage.slot.End()
	}
	if path != "" {
		l.config.report(Event{Kind: Saved, Path: path})
	}
	if err = cmp.Or(err, endErr); err != nil && (cause == nil || unplugged || isOrderlyEnd(cause)) {
		return err
	}
	l.config.Handover.put(l.game, l.setup, parting.State, parting.Save)
	return cause
}

// part settles the saves of a mirror that has ended for a cause, and leaves the pair as it was.
func (l *linkedRun) part(p *linked.Pair, cause error) (linked.Parting, error) {
	how := linked.Cut
	if cause == nil {
		how = linked.Done
	} else if errors.Is(cause, node.ErrEnded) {
		how = linked.Ended
	}
	l.match.mirror = nil
	last, saveErr := p.Save(nil)
	parting, err := l.meeting.Part(how)
	if parting.InDoubt {
		l.config.warn("a trade was cut off, and your game is back before it. The other player may have kept it: link with them again before you play on, and both saves will agree")
	} else if parting.Undone {
		l.config.warn("a trade was cut off, and neither player keeps it: your game is back before it")
	}
	if err = cmp.Or(err, saveErr); err != nil {
		return parting, err
	}
	return parting, p.Restore(last)
}

// goOnAlone puts the player's own console in the place of a mirror's pair.
func (l *linkedRun) goOnAlone(ctx context.Context, parting linked.Parting) error {
	m := l.match
	own, err := parting.Open(l.meeting.Emulator)
	if err != nil {
		return err
	}
	_ = m.console.Close() // a pair has no files to keep
	err = m.store()       // the recording, which is of the pair
	m.console, m.ports, m.recorder, m.budget, m.next = own, 1, nil, nil, parting.Frames
	m.err, m.stopped, m.advanced = nil, nil, nil
	if err != nil {
		return err
	}
	m.keepSave(own, l.lineage.slot)
	return l.playOwn(ctx)
}

// LinksDir is where a node keeps the journals of its links.
func LinksDir(dir string) string { return filepath.Join(dir, "links") }

// noHome is the [linked.Home] of a game that keeps no save.
type noHome struct{}

func (noHome) ReadJournal(string) []byte         { return nil }
func (noHome) WriteJournal(string, []byte) error { return nil }
func (noHome) WriteSave([]byte) error            { return nil }
func (noHome) SetAside([]byte, string)           {}

// linkHome is a save's slot as a [linked.Home].
type linkHome struct {
	config *Config
	slot   *saves.Slot
}

func (h linkHome) path(name string) string {
	return filepath.Join(LinksDir(h.config.Dir), name+".json")
}

func (h linkHome) ReadJournal(name string) []byte {
	data, _ := os.ReadFile(h.path(name)) // there is none before the first trade
	return data
}

func (h linkHome) WriteJournal(name string, data []byte) error {
	return home.WriteFile(h.path(name), data)
}

func (h linkHome) WriteSave(save []byte) error {
	h.slot.Put(save)
	return h.slot.Flush()
}

func (h linkHome) SetAside(save []byte, cause string) {
	path, err := h.slot.SetAside(save)
	if err != nil {
		h.config.warn(fmt.Sprintf("%s, and the save with that trade cannot be kept: %v", cause, err))
	} else {
		h.config.warn(fmt.Sprintf("%s: the save with that trade is kept as %s", cause, path))
	}
}
