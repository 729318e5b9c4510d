package app

import (
	"errors"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
)

// Reset presses the console's reset button.
func (a *App) Reset() error {
	if session := a.Status().Session; session != nil {
		return session.Reset()
	}
	return a.press(play.Reset)
}

// InsertDisc changes to the disc with an index, in a room for everybody.
func (a *App) InsertDisc(disc int) error {
	if disc < 0 || disc >= emu.MaxDiscs {
		return errors.New("there is no such disc")
	}
	return a.press(play.InsertDisc(disc))
}

// press also ends the pause of an offline game, so that the player sees what happens.
func (a *App) press(action play.Action) error {
	err := a.Play.Panel.Press(action)
	if err == nil {
		a.updateOffline(func(act *activity) { act.Paused = false })
	}
	return err
}
