package play

import (
	"context"
	"errors"
	"fmt"
	"io"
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
	r, err := recording.NewReader(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	h := r.Header
	setup := Setup{Core: h.Core, Version: h.Version, Options: h.Options, Devices: h.Devices}
	console, err := config.openRecorded(ctx, h, setup, append([]*Game{game}, more...))
	if err != nil {
		return err
	}
	config.warnAbout(console, setup)
	p := &replay{match: newMatch(&config, console), reader: r, wrongAt: -1}
	p.clock = p.ownClock()
	if err := p.play(ctx); err != nil {
		return p.conclude(fmt.Errorf("%s: %w", path, err))
	}
	p.confirmed, err = p.checkpoint(p.next)
	return p.conclude(err)
}

// openRecorded switches on what a recording was made with.
func (c *Config) openRecorded(ctx context.Context, h recording.Header, setup Setup, named []*Game) (emu.Console, error) {
	for _, game := range named {
		if game != nil && !game.answers(h.Hash) && !game.answers(h.Second) {
			return nil, game.mismatch("the recording", h.Title, h.Hash)
		}
	}
	find := func(title, hash string) (*Game, error) {
		i := slices.IndexFunc(named, func(g *Game) bool { return g.answers(hash) })
		return c.findGame(ctx, named[max(i, 0)], title, hash)
	}
	game, err := find(h.Title, h.Hash)
	if err != nil {
		return nil, err
	}
	if game.Hash == h.Hash { // or else version 1 recorded this very file, with its own header
		game = game.withHeader(h.GameHeader)
	}
	if h.Second == "" {
		return c.open(game, setup, power{seats: len(h.Players), alone: h.Alone, seed: h.Seed, clock: h.Clock})
	}
	second, err := find(h.SecondTitle, h.Second)
	if err != nil {
		return nil, err
	}
	system, ok := c.System(game.file, h.Core).(emu.Linker)
	if !ok {
		return nil, fmt.Errorf("the recording is of two linked consoles, and %s has no link port", h.Core)
	}
	both := [2]linked.Handheld{game.handheld(""), second.handheld("")} // the first state has the rest
	return linked.OpenPair(system, both, h.Clock, c.warn)
}

// replay drives a match by a recording.
type replay struct {
	clock
	*match
	reader  *recording.Reader
	part    recording.Part // with the inputs that are still to run
	wrongAt int            // the frame after which the fingerprints first differed, or -1
	seated  [lockstep.MaxSeats]bool
}

func (p *replay) play(ctx context.Context) error {
	// The first state is loaded at once, so that a page has something to show and unpause.
	err := p.readSteps()
	if err == nil {
		err = p.run(ctx, p)
	}
	switch {
	case errors.Is(err, recording.ErrCutShort) && p.started:
		p.config.warn(fmt.Sprintf("%v: it ends at frame %d", err, p.next))
	case err != nil && !errors.Is(err, io.EOF) && !isOrderlyEnd(err):
		return fmt.Errorf("at frame %d: %w", p.next, err)
	}
	if p.wrongAt >= 0 {
		return fmt.Errorf("the game differs from the one recorded after frame %d: use the same core, version and BIOS files", p.wrongAt)
	}
	return nil
}

// readSteps reads on to the next inputs, and loads any state before them.
func (p *replay) readSteps() (err error) {
	for len(p.part.Inputs) == 0 {
		if p.part, err = p.reader.Next(); err != nil {
			return err
		}
		if p.part.Inputs == nil {
			if err := p.load(p.part); err != nil {
				return err
			}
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

func (p *replay) Advance() (progress lockstep.Progress, err error) {
	frame, limit := p.next, p.config.Frames
	if limit > 0 && frame >= limit {
		return lockstep.Progress{Done: true}, nil
	}
	inputs := p.part.Inputs[0]
	p.part.Inputs = p.part.Inputs[1:]
	for seat, input := range inputs {
		if playing := input != nil; playing != p.seated[seat] {
			p.seated[seat] = playing
			p.config.report(Event{Kind: Seat, Seat: seat, Playing: playing, Frame: frame})
		}
	}
	last := len(p.part.Inputs) == 0
	if err := p.step(lockstep.Step{Number: frame, Inputs: inputs, Shown: p.config.Screen != nil || last || frame+1 == limit}); err != nil || !last {
		return progress, err
	}
	sum, err := p.console.Fingerprint()
	if err == nil && sum != p.part.Fingerprint && p.wrongAt < 0 {
		p.wrongAt = frame
		p.config.report(Event{Kind: Desync, Frame: frame})
	}
	if err != nil || frame+1 == limit {
		return lockstep.Progress{Done: true}, err
	}
	return progress, p.readSteps()
}
