package play

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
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
	if err := config.adoptNamedSave(game); err != nil {
		return err
	}
	config.offerSave(game)
	if solo.Second != nil {
		m, err := config.sideBySide(game, solo.Second, config.clock())
		if err != nil {
			return err
		}
		return m.playAlone(ctx, game.Title+" and "+solo.Second.Title, 2, 2)
	}
	locals := max(solo.Locals, 1)
	on := power{seats: max(solo.Seats, locals, 2), seed: config.seed(), clock: config.clock()}
	on.slot = config.ownSlot(game)
	var err error
	if on.save, err = config.loadSave(on.slot); err != nil {
		return err
	}
	console, err := config.open(game, Setup{Options: solo.Options, Devices: solo.Devices}, on)
	if err != nil {
		return err
	}
	defer console.Close()
	config.warnAbout(console, Setup{})
	m := newMatch(&config, console)
	m.keepSave(console, on.slot)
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
	return m.conclude(err, rollbacks)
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
	run := m.step
	var checker *lockstep.Checker
	if m.config.Check {
		game := lockstep.Game{Step: m.step, Save: m.console.Save, Restore: m.console.Restore, Fingerprint: m.console.Fingerprint}
		checker = lockstep.NewChecker(game, DefaultRollback)
		run = checker.Step
	}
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
		if checker != nil && m.wasReset {
			checker.Reset()
		}
		err = run(step)
		if checker != nil {
			rollbacks++
		}
		if errors.Is(err, lockstep.ErrNotDeterministic) {
			err = fmt.Errorf("%s: %w; host with --rollback 0", m.console.Info().Name, err)
		}
		if err == nil {
			err = m.confirm(step)
		}
		if err != nil {
			return rollbacks, err
		}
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

// between lets whoever watches a game with no room pause it, or reset its console.
func (m *match) between(ctx context.Context) error {
	if m.wasReset = false; m.config.Between == nil {
		return nil
	}
	return m.config.Between(ctx, func() error {
		m.wasReset = true
		return m.console.Reset()
	})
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
