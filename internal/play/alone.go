package play

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

// Solo says how a game is played with no room.
type Solo struct {
	// Locals is how many play, at least one. Seats beyond theirs are the game's.
	Locals, Seats int
	Options       map[string]string
	Devices       map[int]string
}

// Alone plays a game on this machine, until ctx ends or config.Frames have run.
func Alone(ctx context.Context, config Config, game *Game, solo Solo) error {
	locals := max(solo.Locals, 1)
	on := power{seats: max(solo.Seats, locals, 2), seed: config.seed(), clock: config.clock()}
	var err error
	if on.battery, err = config.loadSave(game); err != nil {
		return err
	}
	console, err := config.open(game, Setup{Options: solo.Options, Devices: solo.Devices}, on)
	if err != nil {
		return err
	}
	defer console.Close()
	config.warnAbout(console, Setup{})
	m := newMatch(&config, console)
	if game.file != nil {
		m.keepSave(config.savePath(game, true))
	}
	if config.Record != "" {
		if err := m.record(header(describeConsole(game, console, solo.Devices), on, make([]string, on.seats))); err != nil {
			return err
		}
	}
	return m.playAlone(ctx, locals, on.seats)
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

func (m *match) playAlone(ctx context.Context, locals, seats int) error {
	rollbacks, err := m.runAlone(ctx, locals, seats)
	if err = errors.Join(err, m.store()); err != nil {
		return err
	}
	return m.finish(rollbacks)
}

func (m *match) runAlone(ctx context.Context, locals, seats int) (rollbacks int, err error) {
	if err := m.begin(0, nil); err != nil {
		return 0, err
	}
	m.config.report(Event{Kind: Started})
	step := lockstep.Step{Inputs: make([][]byte, seats)}
	for local := range locals {
		step.Inputs[local] = make([]byte, 0, padSize)
	}
	var state []byte
	pace, limit := m.pacer(), m.config.Frames
	for ; (limit == 0 || step.Number < limit) && pace.wait(ctx); step.Number++ {
		if err := m.between(ctx); err != nil {
			return rollbacks, err
		}
		for local := range locals {
			step.Inputs[local] = append(step.Inputs[local][:0], m.sample(step.Number, local)...)
		}
		step.Shown = m.config.Screen != nil || limit == 0 || step.Number == limit-1
		if m.config.Check {
			state, err = m.stepTwice(step, state)
			rollbacks++
		} else {
			err = m.step(step)
		}
		if err != nil {
			return rollbacks, err
		}
		m.confirm(step)
	}
	last, err := m.checkpoint(step.Number)
	if err == nil {
		m.commit(last)
	}
	return rollbacks, err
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
	return &pacer{frameTime(m.console.Info()), time.Now()}
}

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
