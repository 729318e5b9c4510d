package app

import (
	"context"
	"errors"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
)

// errOtherSave ends an offline game before its first frame, so that it starts again.
var errOtherSave = errors.New("the player has taken another save")

var errNoControls = errors.New("no game is running that could do that")

// Alone plays a game with no room.
func Alone(game *play.Game, solo play.Solo) Activity {
	return Activity{
		busy: "Starting " + game.Title + "…", locals: solo.Locals,
		Offline: func(ctx context.Context, config play.Config) error { return play.Alone(ctx, config, game, solo) },
	}
}

// Replay plays the recording at a path. A game that is not given is found by its hash.
func Replay(path string, game, second *play.Game) Activity {
	return Activity{
		busy: "Opening the recording…",
		Offline: func(ctx context.Context, config play.Config) error {
			return play.Replay(ctx, config, path, game, second)
		},
	}
}

// playOffline plays from the save that the player chooses.
func (a *App) playOffline(ctx context.Context, what Activity, act *activity, config play.Config) error {
	err := what.Offline(ctx, config)
	if !errors.Is(err, errOtherSave) {
		return err
	}
	a.update(func() { act.tookSave = false })
	return what.Offline(ctx, config)
}

// awaitNextFrame holds an offline game while it is paused or out of sight, and meanwhile
// does what the player asks of it.
func (a *App) awaitNextFrame(ctx context.Context, act *activity, controls *play.Controls) error {
	for ctx.Err() == nil {
		select {
		case do := <-act.requests:
			do(controls)
		default:
		}
		moved, err := a.moveInTime(ctx, act, controls)
		if err != nil {
			return err
		}
		a.mu.Lock()
		free, otherSave := a.watched && !act.Paused && act.Offer == nil && !act.Position.Ended, act.tookSave
		a.mu.Unlock()
		switch {
		case otherSave:
			return errOtherSave
		case moved:
			continue
		case free:
			return nil
		}
		select {
		case do := <-act.requests:
			do(controls)
		case <-a.updated:
		case <-ctx.Done():
		}
	}
	return nil
}

// control uses the offline game's controls between two frames, and returns when that is done.
func (a *App) control(use func(*play.Controls) error) error {
	a.mu.Lock()
	act := a.current
	usable := act != nil && act.Offline && act.requests != nil
	a.mu.Unlock()
	if !usable {
		return errNoControls
	}
	result := make(chan error, 1)
	select {
	case act.requests <- func(c *play.Controls) { result <- use(c) }:
		return <-result
	case <-act.done:
		return errNoControls
	}
}

// SetWatched says whether the display has the game on show. An offline game runs only then.
func (a *App) SetWatched(watched bool) { a.update(func() { a.watched = watched }) }

// updateOffline changes the current activity, if there is one.
func (a *App) updateOffline(change func(*activity)) {
	a.update(func() {
		if a.current != nil {
			change(a.current)
		}
	})
}

// Pause pauses or resumes the game, in a room for everybody.
func (a *App) Pause(paused bool) error {
	if session := a.Status().Session; session != nil {
		return session.Pause(paused)
	}
	a.updateOffline(func(act *activity) { act.Paused = paused })
	return nil
}

// UseSave takes or declines the save that is on offer.
func (a *App) UseSave(take bool) error {
	if session := a.Status().Session; session != nil {
		return session.UseSave(take)
	}
	offer := a.Status().Offer
	if offer == nil {
		return nil
	}
	if err := offer.Answer(take); err != nil {
		return err
	}
	a.updateOffline(func(act *activity) { act.Offer, act.tookSave = nil, take })
	return nil
}
