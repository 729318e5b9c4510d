package app

import (
	"errors"
	"slices"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
)

// Unplug leaves a room of linked handhelds, and goes on with this player's game alone.
func (a *App) Unplug() error {
	session := a.Status().Session
	if session == nil || session.Status().Setup.Link == "" {
		return errors.New("no cable is plugged in")
	}
	a.endCurrent()
	game, state := a.Play.Handover.Take()
	if game == nil {
		return nil
	}
	return a.Begin(Alone(game, play.Solo{Locals: 1, From: state}))
}

// keepLink follows a change of a room's setup. Another cartridge of the same console stays
// linked. Plugging the cable in or out may change the core, whose options then do not apply.
func (a *App) keepLink(c *Choice, old play.Setup) {
	library, _ := a.Library()
	if c.Game != old.Hash && old.Link != "" && slices.ContainsFunc(library.Games, func(t Title) bool { return t.Hash == c.Game && t.Links == old.Console }) {
		c.Link = old.Link
	}
	if links := c.Link != "" && c.Link != play.Off && (c.Seats == 2 || old.LinksSeats(c.Seats)); links != (old.Link != "") {
		clear(c.Options)
		clear(c.Devices)
	}
}

// addLink says whether a title can be linked, and what that needs.
func (n coreNotes) addLink(title *Title, game emu.Game) {
	if system, ok := n.app.Play.System(game, "").(emu.Linker); !ok || !system.Links(game) {
		return
	}
	title.Links, title.LinkWay = game.Console, play.Mirror
	if cores, ok := n.app.Play.System(game, "").(libretro.System); ok && cores.LinksByPackets(game) {
		title.LinkWay = play.Cable
	}
	if !n.app.choosesCore(game) {
		return
	}
	able := libretro.TrustedToLink(game)
	mayLink := func(core libretro.Core) bool {
		is := func(t libretro.TrustedCore) bool { return t.ID == core.ID() }
		// Only trying shows what a picked core can do, unless it is a trusted one.
		return slices.ContainsFunc(able, is) || core.ID() == n.picks[title.Hash].Core && !slices.ContainsFunc(libretro.Trusted(game), is)
	}
	usual, err := coreFor(n.installed(), game, n.picks[title.Hash])
	title.LinkRestarts = err == nil && !mayLink(usual)
	if !slices.ContainsFunc(n.installed(), mayLink) {
		title.LinkNeeds, n.missing[able[0].ID] = able[0].ID, n.app.Buildbot.Describe(able[0])
	}
}
