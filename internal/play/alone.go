package play

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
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
	if solo.Second != nil {
		m, err := config.sideBySide(game, solo.Second, config.clock())
		if err != nil {
			return err
		}
		return m.playAlone(ctx, game.Title+" and "+solo.Second.Title, 2, 2)
	}
	locals := max(solo.Locals, 1)
	on := power{seats: max(solo.Seats, locals, 2), seed: config.seed(), clock: config.clock()}
	var err error
	if on.battery, err = config.loadSave(game, ownSaves); err != nil {
		return err
	}
	// A recording could not be played without those files as they were.
	if game.file != nil && !config.builtIn(game) && config.Record == "" {
		on.files = config.coreFolder(game)
	}
	console, err := config.open(game, Setup{Options: solo.Options, Devices: solo.Devices}, on)
	if err != nil {
		return err
	}
	defer console.Close()
	config.warnAbout(console, Setup{})
	m := newMatch(&config, console)
	if game.file != nil {
		m.keepSave(console, config.savePath(game, ownSaves))
	}
	if config.Record != "" {
		if err := m.record(header(describeConsole(game, console, solo.Devices), on, make([]string, on.seats))); err != nil {
			return err
		}
	}
	return m.playAlone(ctx, game.Title, locals, on.seats)
}

func (c *Config) seed() uint64 {
	if c.Frames > 0 {
		return 1
	}
	return rand.Uint64()
}

func header(setup Setup, on power, players []string) recording.Header {
	return recording.Header{
		Title: setup.Title, Hash: setup.Hash, Core: setup.Core, Version: setup.Version,
		Options: setup.Options, Devices: setup.Devices, Seed: on.seed, Clock: on.clock, Players: players,
	}
}

func (m *match) playAlone(ctx context.Context, title string, locals, seats int) error {
	alone := stint{seats: seats, locals: locals, pace: m.pacer(), between: m.between}
	rollbacks, err := 0, m.begin(0, nil)
	if err == nil {
		m.config.report(Event{Kind: Started, Text: title})
		rollbacks, err = m.runAlone(ctx, alone)
	}
	if err = errors.Join(err, m.store()); err != nil {
		return err
	}
	return m.finish(rollbacks)
}

// stint is a stretch of frames that this machine decides by itself.
type stint struct {
	// Of so many seats, locals are played here, from seat first on.
	seats, first, locals int
	pace                 *pacer
	// between is called before each frame. node.ErrEnded ends the stint in good order.
	between func(context.Context) error
}

func (m *match) runAlone(ctx context.Context, s stint) (rollbacks int, err error) {
	step := lockstep.Step{Number: m.next, Inputs: make([][]byte, s.seats)}
	mine := step.Inputs[s.first:][:s.locals]
	for local := range mine {
		mine[local] = make([]byte, 0, padSize)
	}
	var state []byte
	for limit := m.config.Frames; (limit == 0 || step.Number < limit) && s.pace.wait(ctx); step.Number++ {
		if err := s.between(ctx); errors.Is(err, node.ErrEnded) || ctx.Err() != nil {
			break
		} else if err != nil {
			return rollbacks, err
		}
		for local := range mine {
			mine[local] = append(mine[local][:0], m.sample(step.Number, local)...)
		}
		step.Shown = m.config.Screen != nil || limit == 0 || step.Number == limit-1
		if m.config.Check {
			state, err = m.stepTwice(step, state)
			rollbacks++
		} else {
			err = m.keepLastSaves(m.step(step))
		}
		if err == nil {
			err = m.confirm(step)
		}
		if err != nil {
			return rollbacks, err
		}
	}
	if err := m.finishSaving(&step, mine); err != nil {
		return rollbacks, err
	}
	if m.config.Last != nil && m.picture == nil && ctx.Err() != nil { // stopped in a frame that was not drawn
		step.Shown, step.Again = true, false
		if err := errors.Join(m.step(step), m.confirm(step)); err != nil {
			return rollbacks, err
		}
		step.Number++
	}
	last, err := m.checkpoint(step.Number)
	if err == nil {
		m.commit(last)
	}
	return rollbacks, err
}

// finishSaving runs silent frames with nothing pressed until no flash is midway through
// a save. People do quit the moment that a game says "saved".
func (m *match) finishSaving(step *lockstep.Step, mine [][]byte) error {
	end := step.Number + int(awaitSaveFor/frameTime(m.console.Info()))
	if m.config.Frames > 0 {
		end = min(end, m.config.Frames)
	}
	for ; step.Number < end && slices.ContainsFunc(m.savers, (*saver).midway); step.Number++ {
		for local := range mine {
			mine[local] = mine[local][:0]
		}
		step.Again = true
		if err := m.keepLastSaves(m.step(*step)); err != nil {
			return err
		}
		if err := m.confirm(*step); err != nil {
			return err
		}
	}
	return nil
}

func (m *match) between(ctx context.Context) error {
	if m.config.Between == nil {
		return nil
	}
	return m.config.Between(ctx, m.console)
}

// stepTwice runs a frame, takes it back and runs it again, as a rollback would.
func (m *match) stepTwice(step lockstep.Step, state []byte) ([]byte, error) {
	state, err := m.console.Save(state[:0])
	if err != nil {
		return nil, err
	}
	var sums [2]uint64
	for i := range sums {
		if step.Again = i > 0; step.Again {
			err = m.console.Restore(state)
		}
		if err == nil {
			err = m.step(step)
		}
		if err == nil {
			sums[i], err = m.console.Fingerprint()
		}
		if err != nil {
			return nil, err
		}
	}
	if sums[0] != sums[1] {
		return nil, fmt.Errorf("%s is not deterministic: frame %d gave fingerprint %016x, then %016x from the same state; host with --rollback 0",
			m.console.Info().Name, step.Number, sums[0], sums[1])
	}
	return state, nil
}

// pacer keeps a console's own pace while somebody watches it.
type pacer struct {
	frame time.Duration // zero for no pace
	next  time.Time
}

func (m *match) pacer() *pacer {
	if m.config.Screen == nil {
		return &pacer{}
	}
	return m.realTime()
}

func (m *match) realTime() *pacer { return &pacer{frameTime(m.console.Info()), time.Now()} }

// wait returns when the next frame is due, or false if ctx has ended.
func (p *pacer) wait(ctx context.Context) bool {
	if p.frame > 0 {
		const mostBehind = 4 // frames; more is forgiven rather than rushed through
		if time.Since(p.next) > mostBehind*p.frame {
			p.next = time.Now()
		}
		time.Sleep(time.Until(p.next))
		p.next = p.next.Add(p.frame)
	}
	return ctx.Err() == nil
}
