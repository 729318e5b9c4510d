package play

import (
	"context"
	"errors"
)

// This file saves and loads states in a game with no room. Loading one ends the match, and
// [Alone] begins another.

// openAloneFrom is like [Config.openAlone], at solo.From.
func (c *Config) openAloneFrom(game *Game, solo Solo, seats int) (*match, error) {
	setup := solo.From.Setup
	setup.Options, setup.Devices = overlay(setup.Options, solo.Options), overlay(setup.Devices, solo.Devices)
	setup.Cheats = solo.Cheats
	game, err := solo.From.fit(game)
	if err != nil {
		return nil, err
	}
	on := power{seats: seats, alone: solo.From.Alone, seed: c.seed(), clock: c.clock()}
	from := solo.From
	if !from.tried {
		if from, err = c.try(game, from, setup, on); err != nil {
			return nil, err
		}
	}
	on.slot = c.slotFor(game, from)
	console, saver, err := c.openFrom(game, from, setup, on)
	if err != nil {
		return nil, err
	}
	m := newMatch(c, console)
	m.keep(console, saver)
	setup = describeConsole(game, console, setup.Devices)
	setup.Cheats = solo.Cheats
	c.warnAbout(console, setup)
	return m, m.keepAlone(game, setup, on)
}

// SaveState saves a state of the game. The channel gets the outcome once that is on the disk.
func (c *Controls) SaveState() (<-chan error, error) {
	k := c.match.keeper
	if k == nil {
		return nil, errNoStates
	}
	outcome := make(chan error, 1)
	k.write(k.take(outcome))
	return outcome, nil
}

// LoadState has the game go on from a state, with that state's options, after the next
// frame. If it fails, the game goes on as it was.
func (c *Controls) LoadState(from *State) error {
	m := c.match
	if m.keeper == nil {
		return errNoStates
	}
	if _, err := from.fit(m.alone); err != nil {
		return err
	}
	if err := from.checkCore(m.console.Info().Name); err != nil {
		return err
	}
	from, err := m.config.TryAlone(m.alone, from)
	for _, s := range m.savers {
		err = errors.Join(err, flushSave(s.slot))
	}
	if err == nil {
		m.loads, m.err = from, context.Canceled
	}
	return err
}
