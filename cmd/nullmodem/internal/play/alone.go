package play

import (
	"context"
	"errors"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/emu"
)

// Solo says how a game is played with no room.
type Solo struct {
	// Locals is how many play, at least one. Seats beyond theirs are the game's.
	Locals, Seats int
	Options       map[string]string
	Devices       map[int]string
	// Second, if set, is the cartridge of a second handheld, which is linked to the
	// first and shown beside it. The second player on this machine has it.
	Second *Game
}

// Alone plays a game on this machine, until ctx ends or config.Frames have run.
func Alone(ctx context.Context, config Config, game *Game, solo Solo) error {
	if err := config.adoptNamedSave(game, ""); err != nil {
		return err
	}
	config.offerSave(game, "")
	title, held := game.Title, make([]bool, max(solo.Seats, solo.Locals, 2))
	for seat := range max(solo.Locals, 1) {
		held[seat] = true
	}
	var m *match
	var err error
	if solo.Second == nil {
		m, err = config.openAlone(game, solo, len(held))
	} else {
		title, held = title+" and "+solo.Second.Title, []bool{true, true}
		m, err = config.sideBySide(game, solo.Second, "", config.clock())
	}
	if m == nil {
		return err
	}
	if err == nil {
		err = m.begin(0, nil)
	}
	if err == nil {
		config.report(Event{Kind: Started, Text: title})
		if config.Between != nil && m.console.Info().CanSave {
			m.past = new(past)
		}
		err = m.playLocal(ctx, m.ownClock(nil), held)
	}
	return m.conclude(err)
}

// openAlone returns a match on the player's own save. If there is one, it must be concluded.
func (c *Config) openAlone(game *Game, solo Solo, seats int) (_ *match, err error) {
	on := power{seats: seats, alone: !c.Check, seed: c.seed(), clock: c.clock(), slot: c.ownSlot(game, "")}
	if on.save, err = c.loadSave(on.slot); err != nil {
		return nil, err
	}
	console, err := c.open(game, Setup{Options: solo.Options, Devices: solo.Devices}, on)
	if err != nil {
		return nil, err
	}
	c.warnAbout(console, Setup{})
	c.warnOfSharedPorts(console.Info(), solo.Locals)
	m := newMatch(c, console)
	m.keepSave(console, on.slot)
	if c.Record != "" {
		err = m.record(header(describeConsole(game, console, solo.Devices), on))
	}
	return m, err
}

// sideBySide is like openAlone, for two handhelds that are both played on this machine.
func (c *Config) sideBySide(first, second *Game, emulator string, clock time.Time) (*match, error) {
	system, ok := c.System(first.file, emulator).(emu.Linker)
	if !ok {
		return nil, errors.New("only the built-in Neo Geo Pocket has a link port: name two of its cartridges, and no --core")
	}
	c.tellOfPatches(first)
	c.tellOfPatches(second)
	both := [2]linked.Handheld{first.handheld(c.Language), second.handheld(c.Language)}
	slots := [2]*saves.Slot{c.ownSlot(first, emulator), c.ownSlot(second, emulator)}
	if first.Hash == second.Hash {
		slots[1] = c.store().Second(c.saved(second, emulator))
	}
	for port, slot := range slots {
		save, err := c.loadSave(slot)
		if err != nil {
			return nil, err
		}
		both[port].Save = save.Battery
	}
	p, err := linked.OpenPair(system, both, clock, c.warn, 0, 1)
	if err != nil {
		return nil, err
	}
	m := newMatch(c, p)
	for port, slot := range slots {
		m.keepSave(p.Consoles[port], slot)
	}
	if c.Record != "" {
		err = m.record(pairHeader(p, clock))
	}
	return m, err
}
