package play

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

// Replay plays a recording and checks its fingerprints. game may be nil, to find
// it by its hash, and more may have a linked pair's other cartridge. A recording that
// is cut short plays as far as it goes.
func Replay(ctx context.Context, config Config, path string, game *Game, more ...*Game) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot read the recording: %w", err)
	}
	defer file.Close()
	r, err := recording.NewSeeker(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	h := r.Header
	setup := Setup{Core: h.Core, Version: h.Version, Options: h.Options, Devices: h.Devices, Cheats: h.Cheats}
	game, console, err := config.openRecorded(ctx, h, setup, append([]*Game{game}, more...))
	if err != nil {
		return err
	}
	config.warnAbout(console, setup)
	p := &replay{match: newMatch(&config, console), reader: r, wrongAt: -1}
	p.clock = p.ownClock(p)
	err = p.play(ctx)
	if err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	if p.concluded {
		_ = console.Close() // it has nothing to store
	} else {
		err = p.finish(err)
	}
	if p.takenOver == nil || ctx.Err() != nil {
		return err
	}
	setup.Title, setup.Hash, setup.Header = game.Title, game.Hash, game.header
	from := &State{Name: "the recording", Data: p.takenOver, Apart: true, Setup: setup, Alone: h.Alone}
	return Alone(ctx, config, game, Solo{From: from, Seats: len(h.Players)})
}

// openRecorded switches on what a recording was made with, and returns its first game.
func (c *Config) openRecorded(ctx context.Context, h recording.Header, setup Setup, named []*Game) (*Game, emu.Console, error) {
	for _, game := range named {
		if game != nil && !game.answers(h.Hash) && !game.answers(h.Second) {
			return nil, nil, game.mismatch("the recording", h.Title, h.Hash)
		}
	}
	find := func(title, hash string) (*Game, error) {
		i := slices.IndexFunc(named, func(g *Game) bool { return g.answers(hash) })
		return c.findGame(ctx, named[max(i, 0)], title, hash)
	}
	game, err := find(h.Title, h.Hash)
	if err != nil {
		return nil, nil, err
	}
	if game.Hash == h.Hash { // or else version 1 recorded this very file, with its own header
		game = game.withHeader(h.GameHeader)
	}
	if h.Second == "" {
		on := power{seats: len(h.Players), alone: h.Alone, seed: h.Seed, clock: h.Clock}
		if c.Between != nil {
			// A state has the core's own files only if they are asked for, and "Play from here" needs them.
			on.keepFiles = func(fs.FS) error { return nil }
		}
		console, err := c.open(game, setup, on)
		return game, console, err
	}
	second, err := find(h.SecondTitle, h.Second)
	if err != nil {
		return nil, nil, err
	}
	emulator, err := c.emulator(game, setup)
	if err != nil {
		return nil, nil, err
	}
	both := [2]linked.Handheld{game.handheld("", h.Clock), second.handheld("", h.Clock)} // the first state has the rest
	console, err := linked.OpenPair(emulator, both, c.warn)
	return game, console, err
}

// replay drives a match by a recording.
type replay struct {
	*clock
	*match
	reader  *recording.Seeker
	part    recording.Part // with the inputs that are still to run
	frame   int            // how many of the recording's steps are behind
	wrongAt int            // the step after which the fingerprints first differed, or -1
	seated  [lockstep.MaxSeats]bool
	// ended says that no step is left, and concluded that the outcome has been reported. A
	// viewer may still go back.
	ended, concluded bool
	// takenOver is the state from which the viewer has chosen to play.
	takenOver []byte
}

func (p *replay) play(ctx context.Context) error {
	// The first state is loaded at once, so that a page has something to show and unpause.
	err := p.readSteps()
	if err == nil {
		err = p.run(ctx, p)
	}
	if err != nil && !isOrderlyEnd(err) {
		return fmt.Errorf("at frame %d: %w", p.next, err)
	}
	if p.wrongAt >= 0 {
		return fmt.Errorf("the game differs from the one recorded after frame %d: use the same core, version and BIOS files", p.wrongAt)
	}
	return nil
}

func (p *replay) finish(cause error) error {
	if cause == nil {
		p.confirmed, cause = p.checkpoint(p.next)
	}
	p.concluded = true
	return p.conclude(cause)
}

// readSteps reads on to the next inputs, and loads any state before them.
func (p *replay) readSteps() (err error) {
	for len(p.part.Inputs) == 0 {
		p.part, err = p.reader.Next()
		if errors.Is(err, recording.ErrCutShort) && p.started {
			p.config.warn(fmt.Sprintf("%v: it ends at frame %d", err, p.next))
			err = io.EOF
		}
		if errors.Is(err, io.EOF) {
			p.ended = true
			return nil
		}
		if err == nil && p.part.Inputs == nil {
			err = p.load(p.part)
		}
		if err != nil {
			return err
		}
		if !p.started {
			p.started = true
			p.config.report(Event{Kind: Started, Seat: -1, Frame: p.next, Text: p.reader.Header.Title})
		}
		if p.part.Step != p.next {
			return recording.ErrDamaged
		}
	}
	return nil
}

func (p *replay) load(part recording.Part) error {
	if err := p.console.Restore(part.State); err != nil {
		return err
	}
	p.next = part.Step
	if p.wrongAt >= 0 {
		p.wrongAt = -1
		p.config.report(Event{Kind: Repaired, Frame: part.Step})
	}
	return nil
}

func (p *replay) isAtLimit() bool { return p.config.Frames > 0 && p.next >= p.config.Frames }

func (p *replay) Advance() (progress lockstep.Progress, err error) {
	if p.takenOver != nil {
		return lockstep.Progress{Done: true}, nil
	}
	if !p.ended && !p.isAtLimit() {
		for seat, input := range p.part.Inputs[0] {
			if playing := input != nil; playing != p.seated[seat] {
				p.seated[seat] = playing
				p.config.report(Event{Kind: Seat, Seat: seat, Playing: playing, Frame: p.next})
			}
		}
		err = p.runStep(p.config.Screen != nil || len(p.part.Inputs) == 1 || p.next+1 == p.config.Frames)
	}
	staysOpen := p.config.Between != nil && p.started && p.wrongAt < 0
	if err == nil && p.ended && staysOpen && !p.concluded {
		p.goesOn = true
		err = p.finish(nil)
	}
	return lockstep.Progress{Done: p.isAtLimit() || p.ended && !staysOpen}, err
}

// runStep runs the next step, and checks the fingerprint if one follows it.
func (p *replay) runStep(shown bool) error {
	step := lockstep.Step{Number: p.next, Inputs: p.part.Inputs[0], Shown: shown}
	p.part.Inputs = p.part.Inputs[1:]
	p.frame++
	if err := p.step(step); err != nil || len(p.part.Inputs) > 0 {
		return err
	}
	sum, err := p.console.Fingerprint()
	if err == nil && sum != p.part.Fingerprint && p.wrongAt < 0 {
		p.wrongAt = step.Number
		p.config.report(Event{Kind: Desync, Frame: step.Number})
	}
	if err == nil && p.config.Between != nil && p.wrongAt < 0 {
		err = p.reader.Remember(p.frame, p.next, p.console.Save)
	}
	if err != nil || p.isAtLimit() {
		return err
	}
	return p.readSteps()
}
