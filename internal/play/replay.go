package play

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/nullmodem-net/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

// Replay plays a recording and checks its fingerprints. game may be nil, to find
// it by its hash. A recording that is cut short plays as far as it goes.
func Replay(ctx context.Context, config Config, path string, game *Game) error {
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
	if game != nil && game.Hash != h.Hash {
		return game.mismatch("the recording", h.Title, h.Hash)
	}
	if game, err = config.findGame(ctx, game, h.Title, h.Hash); err != nil {
		return err
	}
	setup := Setup{Core: h.Core, Version: h.Version, Options: h.Options, Devices: h.Devices}
	console, err := config.open(game, setup, power{seats: len(h.Players), seed: h.Seed, clock: h.Clock})
	if err != nil {
		return err
	}
	defer console.Close()
	config.warnAbout(console, setup)
	p := replay{match: newMatch(&config, console), wrongAt: -1}
	p.pace = p.pacer()
	if err := p.play(ctx, r); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := p.begin(p.frame, nil); err != nil {
		return err
	}
	return p.finish(0)
}

type replay struct {
	*match
	pace    *pacer
	frame   int
	started bool
	wrongAt int // the frame after which the fingerprints first differed, or -1
	seated  [lockstep.MaxSeats]bool
}

func (p *replay) over(ctx context.Context) bool {
	return ctx.Err() != nil || p.config.Frames > 0 && p.frame >= p.config.Frames
}

func (p *replay) play(ctx context.Context, r *recording.Reader) error {
	for !p.over(ctx) {
		part, err := r.Next()
		if errors.Is(err, recording.ErrCutShort) && p.started {
			p.config.warn(fmt.Sprintf("%v: it ends at frame %d", err, p.frame))
			break
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && part.Inputs == nil {
			err = p.load(part)
		} else if err == nil {
			err = p.run(ctx, part)
		}
		if err != nil {
			return fmt.Errorf("at frame %d: %w", p.frame, err)
		}
	}
	if p.wrongAt >= 0 {
		return fmt.Errorf("the game differs from the one recorded after frame %d: use the same core, version and BIOS files", p.wrongAt)
	}
	return nil
}

func (p *replay) load(part recording.Part) error {
	if err := p.console.Restore(part.State); err != nil {
		return err
	}
	if p.frame = part.Step; p.wrongAt >= 0 {
		p.wrongAt = -1
		p.config.report(Event{Kind: Repaired, Frame: p.frame})
	}
	p.start()
	return nil
}

func (p *replay) start() {
	if !p.started {
		p.started = true
		p.config.report(Event{Kind: Started, Seat: -1, Frame: p.frame})
	}
}

func (p *replay) run(ctx context.Context, part recording.Part) error {
	if p.start(); part.Step != p.frame {
		return recording.ErrDamaged
	}
	for i, inputs := range part.Inputs {
		if p.over(ctx) || !p.pace.wait(ctx) {
			return nil
		}
		if err := p.between(ctx); err != nil {
			return err
		}
		for seat, input := range inputs {
			if playing := input != nil; playing != p.seated[seat] {
				p.seated[seat] = playing
				p.config.report(Event{Kind: Seat, Seat: seat, Playing: playing, Frame: p.frame})
			}
		}
		shown := p.config.Screen != nil || i == len(part.Inputs)-1 || p.frame+1 == p.config.Frames
		if err := p.step(lockstep.Step{Number: p.frame, Inputs: inputs, Shown: shown}); err != nil {
			return err
		}
		p.frame++
	}
	sum, err := p.console.Fingerprint()
	if err == nil && sum != part.Fingerprint && p.wrongAt < 0 {
		p.wrongAt = p.frame - 1
		p.config.report(Event{Kind: Desync, Frame: p.wrongAt})
	}
	return err
}
