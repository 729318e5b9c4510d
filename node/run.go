package node

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// ErrEnded is the error of a run that the host has ended or replaced with another, or that
// was stopped, and of a pause while no game runs.
var ErrEnded = errors.New("the game has ended")

// Run is one game on this machine, in step with the room. It belongs to one
// goroutine at a time.
type Run struct {
	room  *Room
	start *lobby.Start
	loop  *lockstep.Loop
	last  lockstep.Progress
	err   error

	seen uint64        // the streams' changes when the last advance began
	next time.Duration // on the node's clock
}

// Play runs a game that was built from a start of the room's lobby. If the run is
// under way, the game is first given another member's state. While only a public
// relay joins this node to somebody in a seat, it takes none: see [Status.Obstacle].
func (r *Room) Play(start *lobby.Start, game lockstep.Game) *Run {
	r.mu.Lock()
	defer r.unlock()
	r.core.ReviewPaths() // a latecomer can catch up before the next review
	return &Run{room: r, start: start, loop: lockstep.NewLoop(r.unlocked(game))}
}

// streams returns those of a start, if its run is still on. The lock is held.
func (r *Room) streams(start *lobby.Start) (*lockstep.Streams, error) {
	if r.err != nil {
		return nil, r.err
	}
	now := r.core.Lobby().State().Start
	if s := r.core.Streams(); s != nil && start != nil && now.Seq == start.Seq && now.Seed == start.Seed {
		return s, nil
	}
	return nil, ErrEnded
}

// Advance runs every step that is due and ready, and never waits for the network.
// Call it once a frame: at the run's own rate, give or take jitter, that is one step
// a call. After an error the run is over on this machine, and its seats are handed to
// the game. The error comes with the game's last progress, also in later calls.
func (u *Run) Advance() (lockstep.Progress, error) {
	if u.err != nil {
		u.last.Ran, u.last.Reran, u.last.Next = 0, 0, 0
		return u.last, u.err
	}
	r := u.room
	r.mu.Lock()
	defer r.unlock()
	s, over := r.streams(u.start)
	var err error
	if over == nil {
		now := r.node.now()
		u.seen = s.Changes()
		u.last, err = u.loop.Advance(now, s, r.core.SeatsToClaim())
		u.next = now + u.last.Next
	} else {
		u.last, err = u.loop.End()
	}
	if err = cmp.Or(err, over); err != nil {
		u.end(err)
	}
	return u.last, err
}

// Wait returns when the next step is due, or sooner if an input has arrived that
// may put a guess right. It paces a game that has no frame loop of its own.
func (u *Run) Wait(ctx context.Context) error {
	r := u.room
	r.mu.Lock()
	s, err := r.streams(u.start)
	waits, arrived := err == nil && s.Changes() == u.seen && r.node.now() < u.next, r.arrived.Wait()
	if waits {
		r.stepDue = min(u.next, cmp.Or(r.stepDue, u.next))
		r.wakeBy(r.stepDue)
	}
	r.mu.Unlock()
	if waits {
		select {
		case <-arrived:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// LimitRollback limits how far this machine guesses, for a game that proves too
// slow to run as many steps again within a frame. The delay rises to make up for it.
// Each call replaces the last one's limit.
func (u *Run) LimitRollback(steps int) { u.loop.LimitRollback(steps) }

// Stop ends the run on this machine and hands its seats to the game. The node
// stays in the room.
func (u *Run) Stop() {
	u.room.mu.Lock()
	defer u.room.unlock()
	if u.err == nil {
		u.end(ErrEnded)
	}
}

func (u *Run) end(err error) {
	u.err = err
	if s, err := u.room.streams(u.start); err == nil {
		_ = s.ReleaseAll() // if the log is busy, the others drop the seats after the timeout
	}
}

// Pause stops or restarts everybody's clock. Any player may do either.
func (r *Room) Pause(paused bool) error {
	return r.do(func() error {
		if s := r.core.Streams(); s != nil {
			return s.Pause(paused)
		}
		return ErrEnded
	})
}

// unlocked wraps a game so that the room goes on while any of its functions runs.
// An input thus leaves before the step that it is for is run. Predict, which only
// maps bytes to bytes, is left under the lock.
func (r *Room) unlocked(g lockstep.Game) lockstep.Game {
	out := g
	out.Step = unlocked(r, g.Step)
	out.Restore = unlocked(r, g.Restore)
	out.SaveBuffer, out.RestoreBuffer = unlocked(r, g.SaveBuffer), unlocked(r, g.RestoreBuffer)
	if g.ReadBuffer != nil {
		out.ReadBuffer = func(buffer int) ([]byte, error) {
			r.unlock()
			defer r.mu.Lock()
			return g.ReadBuffer(buffer)
		}
	}
	if g.Sample != nil {
		out.Sample = func(step, local int) []byte {
			r.unlock()
			defer r.mu.Lock()
			return g.Sample(step, local)
		}
	}
	if g.Save != nil {
		out.Save = func(buf []byte) ([]byte, error) {
			r.unlock()
			defer r.mu.Lock()
			return g.Save(buf)
		}
	}
	if g.Fingerprint != nil {
		out.Fingerprint = func() (uint64, error) {
			r.unlock()
			defer r.mu.Lock()
			return g.Fingerprint()
		}
	}
	out.Confirm, out.Notify = unlockedNotice(r, g.Confirm), unlockedNotice(r, g.Notify)
	return out
}

func unlocked[T any](r *Room, f func(T) error) func(T) error {
	if f == nil {
		return nil
	}
	return func(v T) error {
		r.unlock()
		defer r.mu.Lock()
		return f(v)
	}
}

func unlockedNotice[T any](r *Room, f func(T)) func(T) {
	if f == nil {
		return nil
	}
	return func(v T) {
		r.unlock()
		defer r.mu.Lock()
		f(v)
	}
}
