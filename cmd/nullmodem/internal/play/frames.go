package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

// driver decides a match's frames: a room's run, this machine's players, or a recording.
type driver interface {
	// Wait returns when a frame is due, and Advance runs those that are.
	Wait(context.Context) error
	Advance() (lockstep.Progress, error)
}

// run is the frame loop. It returns nil once the driver is done.
func (m *match) run(ctx context.Context, d driver) error {
	for {
		if err := d.Wait(ctx); err != nil {
			return err
		}
		progress, err := d.Advance()
		m.rollbacks = max(m.rollbacks, progress.Rollbacks)
		if err = cmp.Or(err, m.err); err != nil {
			return err
		}
		m.showAhead()
		if progress.Done {
			return nil
		}
		m.keeper.review()
		if m.advanced != nil {
			m.advanced(progress)
		}
	}
}

func frameTime(info emu.Info) time.Duration {
	return time.Duration(float64(time.Second) / info.FrameRate)
}

// clock times the frames of a match that waits for no other machine.
type clock struct {
	frame time.Duration // zero to run as fast as it can
	due   time.Time
	// between is called before each frame. It may wait, which is a pause.
	between func(context.Context) error
}

// ownClock keeps the console's pace if somebody watches, and gives them its controls.
func (m *match) ownClock(r *replay) *clock {
	c := new(clock)
	if m.config.Screen != nil {
		c.frame = frameTime(m.console.Info())
	}
	if m.config.Between != nil {
		controls := &Controls{match: m, clock: c, replay: r}
		c.between = func(ctx context.Context) error { return m.config.Between(ctx, controls) }
	}
	return c
}

func (c *clock) Wait(ctx context.Context) error {
	if c.frame > 0 {
		const mostBehind = 4 // frames; more is forgiven rather than rushed through
		if time.Since(c.due) > mostBehind*c.frame {
			c.due = time.Now()
		}
		time.Sleep(time.Until(c.due))
		c.due = c.due.Add(c.frame)
	}
	if c.between != nil && ctx.Err() == nil {
		if err := c.between(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// local drives a match by this machine's players alone.
type local struct {
	*clock
	lockstep.Offline
	match *match
}

// playLocal runs frames until Config.Frames, or until ctx or the room's game ends. held
// says which seats are played here.
func (m *match) playLocal(ctx context.Context, c *clock, held []bool) error {
	l := &local{c, lockstep.Offline{Game: m.game(), Held: held, Rollback: DefaultRollback, Next: m.next}, m}
	last, drawAll := m.config.Frames-1, m.config.Screen != nil || m.config.Frames == 0
	l.Game.Step = func(step lockstep.Step) error {
		step.Shown = step.Shown && (drawAll || step.Number == last)
		return m.step(step)
	}
	err := m.run(ctx, l)
	if isOrderlyEnd(err) && m.config.Last != nil && m.picture == nil { // stopped in a frame that was not drawn
		drawAll = true
		_, err = l.Advance()
	}
	if err != nil && !isOrderlyEnd(err) {
		return err
	}
	final, err := m.checkpoint(m.next)
	if err == nil {
		m.commit(final)
	}
	return err
}

func (l *local) Advance() (lockstep.Progress, error) {
	m := l.match
	if m.wentBack {
		l.StateChanged()
		m.wentBack = false
	}
	if err := m.past.note(m.console); err != nil {
		return lockstep.Progress{}, err
	}
	progress, err := l.Offline.Advance()
	if m.check {
		m.rollbacks += progress.Ran
	}
	if errors.Is(err, lockstep.ErrNotDeterministic) {
		err = fmt.Errorf("%s: %w; host with --rollback 0", m.console.Info().Name, err)
	}
	return progress, err
}
