package app

import (
	"context"
	"fmt"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
)

// Seek takes the recording on show to the point at which so many frames have run. It
// returns at once, and a later call takes its place.
func (a *App) Seek(frame int) {
	a.updateOffline(func(act *activity) { act.SeekTo = max(frame, 1) })
}

// StepBy pauses the recording on show, and moves it by some frames, which may be negative.
func (a *App) StepBy(frames int) {
	a.updateOffline(func(act *activity) {
		from := act.Position.Frame
		if act.SeekTo > 0 {
			from = act.SeekTo
		}
		act.Paused, act.SeekTo = true, max(from+frames, 1)
	})
}

// PlayFromHere has the viewer of a recording play on from the frame on show.
func (a *App) PlayFromHere() error {
	return a.control(func(c *play.Controls) error {
		err := c.PlayFromHere()
		if err == nil {
			a.updateOffline(func(act *activity) { act.Paused, act.Speed, act.SeekTo = false, 1, 0 })
		}
		return err
	})
}

// SetSpeed has a game with no room run so many times as fast as its console.
func (a *App) SetSpeed(speed float64) error {
	if speed < play.MinSpeed || speed > play.MaxSpeed {
		return fmt.Errorf("the speed must be from %v to %v", play.MinSpeed, play.MaxSpeed)
	}
	a.updateOffline(func(act *activity) { act.Speed = speed })
	return nil
}

// Rewind says whether the player holds the button that rewinds a game played alone.
func (a *App) Rewind(held bool) {
	a.updateOffline(func(act *activity) { act.Rewinding = held && !act.Replay })
}

// moveInTime does some of any seek or rewind that the player has asked for, and reports
// whether there was one.
func (a *App) moveInTime(ctx context.Context, act *activity, controls *play.Controls) (moved bool, err error) {
	a.mu.Lock()
	act.Position = controls.Position()
	speed, target, rewinding := act.Speed, act.SeekTo, act.Rewinding
	a.mu.Unlock()
	controls.SetSpeed(speed)
	switch {
	case target > 0:
		var arrived bool
		arrived, err = controls.Seek(target)
		a.update(func() {
			act.Position = controls.Position()
			if arrived && act.SeekTo == target {
				act.SeekTo = 0
			}
		})
	case rewinding:
		err = controls.Rewind(func() bool {
			a.mu.Lock()
			defer a.mu.Unlock()
			return act.Rewinding && a.watched && ctx.Err() == nil
		})
		a.update(func() { act.Rewinding = false })
	}
	return target > 0 || rewinding, err
}
