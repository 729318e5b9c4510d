package app

import (
	"cmp"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/guests"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
)

// beetleNeoPop has a touch pad of its own: its A and B are the built-in console's B and A.
const beetleNeoPop = "Beetle NeoPop"

// connectGuests has a room's console played by a party's guests too, and shown to them.
func (a *App) connectGuests(party *guests.Party, config *play.Config) {
	if a.Display == nil && a.Invite == nil {
		return // nobody could invite them, and a console with no screen need not draw
	}
	opened, screen := config.Opened, config.Screen
	config.Pads = party.Pads(config.Pads)
	config.Opened = func(info emu.Info) {
		party.Opened(info)
		if opened != nil {
			opened(info)
		}
	}
	config.Screen = func(frame emu.Frame) {
		party.Show(frame)
		if screen != nil {
			screen(frame)
		}
	}
}

func gameForGuests(status play.Status) guests.Game {
	game := guests.Game{Title: cmp.Or(status.Title, status.Setup.Title), Console: status.Console, Playing: status.Playing}
	switch {
	case status.Setup.Hash == play.Paddles:
		game.Console = play.Paddles
	case status.Setup.Core == beetleNeoPop:
		game.Console = beetleNeoPop
	}
	return game
}
