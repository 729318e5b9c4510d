package play

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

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
	defer console.Close()
	config.warnAbout(console, setup)
	p := replay{match: newMatch(&config, console), title: h.Title, wrongAt: -1}
	p.pace = p.pacer()
	if err := p.play(ctx, r); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	p.confirmed, err = p.checkpoint(p.frame)
	p.started = true
	return p.conclude(err, 0)
}

// openRecorded switches on what a recording was made with.
func (c *Config) openRecorded(ctx context.Context, h recording.Header, setup Setup, named []*Game) (emu.Console, error) {
	for _, game := range named {
		if game != nil && game.Hash != h.Hash && game.Hash != h.Second {
			return nil, game.mismatch("the recording", h.Title, h.Hash)
		}
	}
	find := func(title, hash string) (*Game, error) {
		i := slices.IndexFunc(named, func(g *Game) bool { return g != nil && g.Hash == hash })
		return c.findGame(ctx, named[max(i, 0)], title, hash)
	}
	game, err := find(h.Title, h.Hash)
	if err != nil {
		return nil, err
	}
	if h.Second == "" {
		return c.open(game, setup, power{seats: len(h.Players), seed: h.Seed, clock: h.Clock})
	}
	second, err := find(h.SecondTitle, h.Second)
	if err != nil {
		return nil, err
	}
	return openPair([2]handheld{{game: game}, {game: second}}, h.Clock) // the first state has the rest
}

type replay struct {
	*match
	title     string
	pace      *pacer
	frame     int
	announced bool
	wrongAt   int // the frame after which the fingerprints first differed, or -1
	seated    [lockstep.MaxSeats]bool
}

func (p *replay) over(ctx context.Context) bool {
	return ctx.Err() != nil || p.config.Frames > 0 && p.frame >= p.config.Frames
}

func (p *replay) play(ctx context.Context, r *recording.Reader) error {
	for !p.over(ctx) {
		part, err := r.Next()
		if errors.Is(err, recording.ErrCutShort) && p.announced {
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
	if !p.announced {
		p.announced = true
		p.config.report(Event{Kind: Started, Seat: -1, Frame: p.frame, Text: p.title})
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
