package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/node"
)

// conclude ends a match for a cause, which is nil if nothing went wrong. Whatever that
// is, it stores the saves and the recording. It closes the console, unless m.goesOn.
func (m *match) conclude(cause error) error {
	m.disconnectPanel()
	if m.ahead != nil {
		defer m.ahead.Close() // last, since it may wait for a core that is still loading, or hangs
	}
	err := cause
	if err == nil && m.started && m.config.Last != nil {
		var ram []byte
		if ram, err = m.console.RAM(); err == nil {
			err = m.config.Last(m.picture, ram)
		}
	}
	if !m.goesOn {
		m.finishSaving()
	}
	if cause == nil {
		m.handOver()
	}
	last := m.keeper.takeLast(cause)
	if !m.goesOn {
		_ = m.console.Close() // that hands a core's files to their slot, which reports any error
	}
	err = errors.Join(err, m.store())
	m.keeper.finish(last) // after the saves, which come first for the room on the disk
	if err != nil || !m.started {
		return err
	}
	m.config.report(Event{
		Kind: Done, Frames: m.confirmed.frames, Fingerprint: m.confirmed.sum, Rollbacks: m.rollbacks,
		Took: cmp.Or(m.ended, time.Now()).Sub(m.began),
	})
	return nil
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// isOrderlyEnd reports whether an error only says that the player or the host has ended the game.
func isOrderlyEnd(err error) bool { return isAny(err, context.Canceled, node.ErrEnded) }

// saving reports whether the game is in the middle of a save.
func (m *match) saving() bool {
	if flash, ok := m.console.(emu.Flash); ok {
		return flash.Saving()
	}
	return slices.ContainsFunc(m.savers, func(s *saver) bool { return s.saving(m.next) })
}

// finishSaving keeps a save that the game has begun, or that the room has not confirmed:
// people do stop the moment that a game says "saved". The console plays on alone for
// that, unseen and with nothing pressed, and so confirms its own frames.
func (m *match) finishSaving() {
	if !m.started || m.isDone() || len(m.savers) == 0 {
		return
	}
	if !m.saving() && !slices.ContainsFunc(m.savers, (*saver).savedUnconfirmed) {
		return
	}
	idle := make([]emu.Pad, m.ports)
	for end := m.next + longestSave; m.next < end && m.saving(); {
		if err := m.stepUnseen(idle); errors.Is(err, emu.ErrStopped) {
			break
		} else if err != nil {
			return // a core that has crashed cannot finish
		}
	}
	for _, s := range m.savers {
		s.confirmAll()
	}
}

// stepUnseen runs a frame that is neither shown nor recorded.
func (m *match) stepUnseen(pads []emu.Pad) error {
	_, err := m.console.Step(pads, 0)
	m.next++
	return m.noteSaves(m.next-1, err)
}

// store writes out the saves and the recording, and says where they went.
func (m *match) store() error {
	var errs []error
	for _, s := range m.savers {
		s.put()
		path, err := s.slot.End()
		if errs = append(errs, err); path != "" {
			m.config.report(Event{Kind: Saved, Path: path})
		}
	}
	if m.recorder == nil {
		return errors.Join(errs...)
	}
	switch err := m.recorder.Close(); {
	case err == nil:
		m.config.report(Event{Kind: Recorded, Path: m.recordPath})
	case m.config.Record == "":
		m.config.warn(fmt.Sprintf("the recording is cut short: %v", err)) // nobody asked for it
	default:
		errs = append(errs, fmt.Errorf("cannot write the recording: %w", err))
	}
	return errors.Join(errs...)
}
