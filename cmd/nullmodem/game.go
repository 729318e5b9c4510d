package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

const gameUsage = "GAME is a file, which may be zipped, or paddles, the built-in game and the default."

func (p *program) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "run [GAME [GAME2]]", Short: "Play offline", Args: cobra.MaximumNArgs(2), ValidArgsFunction: inTurn(aGame, aGame),
		Long: "Plays a game on this machine alone. When headless, it runs as fast as it can.\n" + gameUsage + "\n" +
			"Two Neo Geo Pocket cartridges make two consoles, side by side and joined by a cable.",
		Example: "  nullmodem run paddles\n  nullmodem run first.ngc second.ngc\n  nullmodem run game.nes --headless --bot 1 --frames 600 --screenshot last.png",
		RunE: p.action(func(ctx context.Context, args []string) error {
			game, err := play.LoadGame(append(args, "")[0])
			if err != nil {
				return err
			}
			if p.watch {
				return usagef("there is nobody to --watch offline")
			}
			solo := play.Solo{Locals: p.locals, Seats: max(p.seats, p.players), Options: p.options, Devices: p.devices}
			if len(args) > 1 {
				if len(p.inputs) > 2 {
					return usagef("%d files of --inputs are too many for two consoles", len(p.inputs))
				}
				if solo.Second, err = play.LoadGame(args[1]); err != nil {
					return err
				}
			}
			return p.offline(ctx, func(ctx context.Context, config play.Config) error { return play.Alone(ctx, config, game, solo) })
		}),
	}
	p.addGameFlags(command.Flags())
	return command
}

func (p *program) replayCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "replay FILE [GAME [GAME2]]", Short: "Play a recording and check it", Args: cobra.RangeArgs(1, 3),
		ValidArgsFunction: inTurn(aRecording, aGame, aGame),
		Long:              "Plays a recording and checks its fingerprints. When headless, it runs as fast as it can.\nWithout GAME, the game is found by its hash under --games. GAME2 is a linked pair's other cartridge.",
		Example:           "  nullmodem replay match.nmrec game.nes\n  nullmodem replay match.nmrec --games ~/roms --headless --frames 600 --screenshot then.png",
		RunE: p.action(func(ctx context.Context, args []string) error {
			if p.record != "" {
				return usagef("a replay makes no recording, so it takes no --record")
			}
			game, err := namedGame(args[1:])
			if err != nil {
				return err
			}
			second, err := namedGame(args[min(len(args), 2):])
			if err != nil {
				return err
			}
			return p.offline(ctx, func(ctx context.Context, config play.Config) error {
				err := play.Replay(ctx, config, args[0], game, second)
				if err == nil && ctx.Err() == nil && !p.json && config.Frames == 0 {
					p.out.event("", nil, "It ended as it was recorded.")
				}
				return err
			})
		}),
	}
	p.addGameFlags(command.Flags())
	return command
}

// offline plays with no node, in the home folder.
func (p *program) offline(ctx context.Context, alone func(context.Context, play.Config) error) error {
	h, err := home.Open(p.home)
	if err != nil {
		return err
	}
	defer h.Close()
	return p.present(ctx, activity{home: h, alone: alone})
}

// playConfig says how the command line has this machine play.
func (p *program) playConfig(act activity) (play.Config, error) {
	h := act.home
	if act.node != nil {
		h = act.node.Home()
	}
	config := play.Config{
		Dir: h.Dir(), Save: p.save, Systems: systems.All(p.core, p.system), Report: p.out.report,
		Link: play.Link(p.link), Language: p.language,
		GameDirs:   func() []string { return slices.Concat(p.games, h.Settings().GameDirs) },
		Unattended: p.headless, StartAt: p.players, Frames: p.frames, Record: p.record, Check: p.checkDeterminism,
	}
	if p.headless && p.players == 0 {
		config.StartAt = 2
	}
	if len(p.inputs) > 0 {
		var err error
		if config.Pads, err = play.Scripts(p.inputs); err != nil {
			return config, err
		}
	}
	if p.given("bot") {
		config.Pads = play.Both(config.Pads, play.Bot(uint64(p.bot)))
	}
	if p.screenshot != "" || p.ram != "" {
		config.Last = p.writeLast
	}
	for _, dir := range p.games {
		if _, err := os.Stat(dir); err != nil {
			return config, fmt.Errorf("--games: %w", err)
		}
	}
	if h.Guest() > 0 && !p.json {
		p.out.event("", nil, "While another nullmodem is running, this one keeps its saves apart, in "+h.Dir())
	}
	var err error
	config.CheckGame, err = p.checkOutputs(h, config.GameDirs())
	return config, err
}

func (p *program) writeLast(picture *image.RGBA, ram []byte) error {
	if p.ram != "" {
		if err := os.WriteFile(p.ram, ram, 0o644); err != nil {
			return fmt.Errorf("cannot write the RAM: %w", err)
		}
	}
	if p.screenshot == "" {
		return nil
	}
	if picture == nil {
		return errors.New("cannot write the screenshot: the game has drawn nothing")
	}
	var encoded bytes.Buffer
	if err := errors.Join(png.Encode(&encoded, picture), os.WriteFile(p.screenshot, encoded.Bytes(), 0o644)); err != nil {
		return fmt.Errorf("cannot write the screenshot: %w", err)
	}
	return nil
}
