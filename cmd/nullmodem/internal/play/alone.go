package play

import (
	"cmp"
	"context"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/states"
	"github.com/nullmodem-net/nullmodem/emu"
)

// Solo says how a game is played with no room.
type Solo struct {
	// Locals is how many play, at least one. Seats beyond theirs are the game's.
	Locals, Seats int
	Options       map[string]string
	Devices       map[int]string
	// Cheats, if there are none, are those of From. They stay when a state is loaded.
	Cheats []emu.Cheat
	// Second, if set, is the cartridge of a second handheld, which is linked to the
	// first and shown beside it. The second player on this machine has it.
	Second *Game
	// From is a state to go on from, and Save the path of a listed save to start from in place of
	// the player's own. Either may be set, for one console.
	From *State
	Save string
}

// Alone plays a game on this machine, until ctx ends or config.Frames have run.
func Alone(ctx context.Context, config Config, game *Game, solo Solo) error {
	if err := config.adoptNamedSave(game, ""); err != nil {
		return err
	}
	if solo.From == nil && solo.Save == "" {
		config.offerSave(game, "")
	}
	if solo.From != nil && len(solo.Cheats) == 0 {
		solo.Cheats = solo.From.Setup.Cheats
	}
	for {
		next, err := config.matchAlone(ctx, game, solo)
		if next == nil || err != nil || ctx.Err() != nil {
			return err
		}
		solo.From, solo.Options, solo.Devices = next, nil, nil
	}
}

// matchAlone plays one match. It returns the state that the player has loaded, if that ended it.
func (c *Config) matchAlone(ctx context.Context, game *Game, solo Solo) (*State, error) {
	seats := max(solo.Seats, solo.Locals, 2)
	if solo.From != nil {
		seats = cmp.Or(solo.From.Setup.Seats, seats)
	}
	title, held := game.Title, make([]bool, seats)
	for seat := range min(max(solo.Locals, 1), seats) {
		held[seat] = true
	}
	var m *match
	var err error
	switch {
	case solo.Second != nil && solo.From != nil:
		return nil, errNoStates
	case solo.Second != nil && len(solo.Cheats) > 0:
		return nil, errLinkedCheats
	case solo.Second != nil:
		title, held = title+" and "+solo.Second.Title, []bool{true, true}
		m, err = c.sideBySide(game, solo.Second, Setup{Options: solo.Options}, c.clock())
	case solo.From != nil:
		m, err = c.openAloneFrom(game, solo, len(held))
	default:
		m, err = c.openAlone(game, solo, len(held))
	}
	if m == nil {
		return nil, err
	}
	if err == nil {
		err = m.begin(0, nil)
	}
	if err == nil {
		c.report(Event{Kind: Started, Text: title})
		if c.Between != nil && m.console.Info().CanSave {
			m.past = new(past)
		}
		err = m.playLocal(ctx, m.ownClock(nil), held)
	}
	return m.loads, m.conclude(err)
}

// openAlone returns a match that starts from a save. If there is one, it must be concluded.
func (c *Config) openAlone(game *Game, solo Solo, seats int) (_ *match, err error) {
	on := power{seats: seats, alone: !c.Check, seed: c.seed(), clock: c.clock()}
	if on.save, on.slot, err = c.aloneSave(game, solo.Save); err != nil {
		return nil, err
	}
	console, err := c.open(game, Setup{Options: solo.Options, Devices: solo.Devices, Cheats: solo.Cheats}, on)
	if err != nil {
		return nil, err
	}
	c.warnAbout(console, Setup{Cheats: solo.Cheats})
	c.warnOfSharedPorts(console.Info(), solo.Locals)
	m := newMatch(c, console)
	m.keepSave(console, on.slot)
	setup := describeConsole(game, console, solo.Devices)
	setup.Cheats = solo.Cheats
	return m, m.keepAlone(game, setup, on)
}

// keepAlone has a match with no room keep its states, and its recording if one was asked for.
// Only a game that somebody plays at their own pace has automatic states.
func (m *match) keepAlone(game *Game, setup Setup, on power) error {
	kind := states.Made
	if m.config.Between != nil {
		kind = states.Alone
	}
	m.alone, setup.Seats = game, on.seats
	m.runAhead(game, setup, on)
	m.keepStates(State{Setup: setup, Alone: on.alone}, kind, nil)
	if m.config.Record == "" {
		return nil
	}
	return m.record(header(setup, on))
}

// sideBySide is like openAlone, for two handhelds that are both played on this machine.
func (c *Config) sideBySide(first, second *Game, setup Setup, clock time.Time) (*match, error) {
	setup.Link = Mirror
	single, err := c.open(first, setup, power{clock: clock}) // that chooses the core, and checks the options
	if err != nil {
		return nil, err
	}
	setup = describeConsole(first, single, nil)
	_ = single.Close() // it has run no frame
	emulator, err := c.emulator(first, setup)
	if err = cmp.Or(err, c.checkGame(second)); err != nil {
		return nil, err
	}
	c.tellOfPatches(second)
	both := [2]linked.Handheld{first.handheld(c.Language, clock), second.handheld(c.Language, clock)}
	slots := [2]*saves.Slot{c.ownSlot(first, setup.Core), c.ownSlot(second, setup.Core)}
	if first.Hash == second.Hash {
		slots[1] = c.store().Second(c.saved(second, setup.Core))
	}
	for port, slot := range slots {
		save, err := c.loadSave(slot)
		if err != nil {
			return nil, err
		}
		both[port].Save = save.Battery
	}
	p, err := linked.OpenPair(emulator, both, c.warn, 0, 1)
	if err != nil {
		return nil, err
	}
	m := newMatch(c, p)
	for port, slot := range slots {
		m.keepSave(p.Consoles[port], slot)
	}
	if c.Record != "" {
		err = m.record(pairHeader(p))
	}
	return m, err
}
