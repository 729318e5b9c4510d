package play

import (
	"bytes"
	"context"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// loaded is a game that this machine has switched on under some settings, and so can
// play. That console is closed again: every run opens its own.
type loaded struct {
	game     *Game
	setup    Setup
	settings []emu.Setting
	traits   traits
}

func describeLoaded(game *Game, setup Setup, console emu.Console) *loaded {
	return &loaded{game, setup, settingsOf(console), traitsOf(console, setup)}
}

// loader finds and tries out the games that a room's settings name.
type loader struct {
	config *Config
	// details are the settings that were last tried, and setup is what they say.
	details []byte
	setup   Setup
	// loaded is the outcome, or nil if problem says why there is none.
	loaded  *loaded
	problem error

	atHand *Game // the last that was named or found
	chosen *Game // one that the player has picked for the next load
	// own is this player's cartridge for linking to the host's, whose hash is ownFor.
	own    *Game
	ownFor string
}

// load tries the game of some settings, and reports whether they were new.
func (l *loader) load(ctx context.Context, details []byte) bool {
	if bytes.Equal(details, l.details) {
		return false
	}
	l.details = details
	l.loaded, l.problem = l.try(ctx)
	return true
}

func (l *loader) try(ctx context.Context) (_ *loaded, err error) {
	if l.setup, err = ParseSetup(l.details); err != nil {
		return nil, err
	}
	game, err := l.find(ctx)
	if err != nil {
		return nil, err
	}
	game = game.withHeader(l.setup.Header)
	l.atHand = game
	seats := min(max(l.setup.Seats, 2), lockstep.MaxSeats)
	console, err := l.config.open(game, l.setup, power{seats: seats, clock: l.config.clock()})
	if err != nil {
		return nil, err
	}
	defer console.Close()
	if err := checkProtocol(console, l.setup); err != nil {
		return nil, err
	}
	l.config.warnAbout(console, l.setup)
	if seats > 2 && l.setup.Protocol == "" {
		l.config.warnOfSharedPorts(console.Info(), seats)
	}
	return describeLoaded(game, l.setup, console), nil
}

func (l *loader) find(ctx context.Context) (*Game, error) {
	switch {
	case l.chosen.answers(l.setup.Hash):
		return l.chosen.as(l.setup.Hash)
	case l.setup.Link != "" && l.ownFor == l.setup.Hash:
		return l.own, nil
	}
	return l.config.findGame(ctx, l.atHand, l.setup.Title, l.setup.Hash)
}

// bring checks a game that the player has named, if any, against the room's.
func (l *loader) bring(game *Game, setup Setup) error {
	switch {
	case game == nil:
	case setup.takesCartridge(game):
		l.own, l.ownFor = game, setup.Hash
	case !game.answers(setup.Hash):
		return game.mismatch("the room", setup.Title, setup.Hash)
	}
	return nil
}

// choose tries a game under the host's rules, and returns the room's settings for it.
func (l *loader) choose(game *Game, rules Rules) (settings lobby.Settings, _ *loaded, err error) {
	c, on := l.config, power{seats: rules.seats(), clock: l.config.clock()}
	if slot := c.ownSlot(game, ""); slot != nil {
		if on.save, err = slot.Load(); err != nil { // a bad save should not come to light only at the start
			return settings, nil, err
		}
	}
	if l.loaded != nil && l.loaded.game.Hash == game.Hash && on.seats != l.setup.Seats {
		rules = rules.withoutAdapter(l.loaded.settings)
	}
	asked := Setup{Core: rules.core, Options: rules.Options, Devices: rules.Devices, Cheats: rules.Cheats}
	if rules.asksForLink() {
		asked.Link = rules.Link
	}
	console, err := c.open(game, asked, on)
	if err != nil {
		return settings, nil, err
	}
	defer console.Close()
	setup, info := describeConsole(game, console, rules.Devices), console.Info()
	setup.Seats, setup.StartAt, setup.Cheats = on.seats, c.StartAt, rules.Cheats
	if err := c.chooseLink(&setup, game, console, rules); err != nil {
		return settings, nil, err
	}
	links := setup.Link != ""
	if links && game == l.own && l.ownFor == l.setup.Hash {
		// The host's role has passed here, and the former host keeps its own cartridge.
		setup.Title, setup.Hash = l.setup.Title, l.setup.Hash
	}
	if settings, err = rules.settings(setup, info); err != nil {
		return settings, nil, err
	}
	c.warnAbout(console, setup)
	if !links && (on.seats <= 2 || !canLink(console)) {
		c.warnOfSharedPorts(info, on.seats)
	}
	if !info.CanSave {
		c.warn(info.Name + " cannot save its state: there is no rollback, late joining or repair, and the game starts without a save")
	}
	return settings, describeLoaded(game, setup, console), nil
}

// take makes what choose returned the room's game.
func (l *loader) take(settings lobby.Settings, chosen *loaded) {
	l.details, l.setup, l.loaded, l.problem, l.atHand = settings.Details, chosen.setup, chosen, nil, chosen.game
}
