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
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/node"
)

const gameUsage = "GAME is a file, which may be zipped, or paddles, the built-in game and the default."

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "run [GAME [GAME2]]", Short: "Play offline", Args: cobra.MaximumNArgs(2), ValidArgsFunction: inTurn(aGame, aGame),
		Long: "Plays a game on this machine alone. When headless, it runs as fast as it can.\n" + gameUsage + "\n" +
			"Two Neo Geo Pocket cartridges make two consoles, side by side and joined by a cable.",
		Example: "  nullmodem run paddles\n  nullmodem run first.ngc second.ngc\n  nullmodem run game.nes --headless --bot 1 --frames 600 --screenshot last.png",
		RunE: a.action(func(ctx context.Context, args []string) error {
			game, err := play.LoadGame(append(args, "")[0])
			if err != nil {
				return err
			}
			if a.watch {
				return usagef("there is nobody to --watch offline")
			}
			solo := play.Solo{Locals: a.locals, Seats: max(a.seats, a.players), Options: a.options, Devices: a.devices}
			if len(args) > 1 {
				if len(a.inputs) > 2 {
					return usagef("%d files of --inputs are too many for two consoles", len(a.inputs))
				}
				if solo.Second, err = play.LoadGame(args[1]); err != nil {
					return err
				}
			}
			return a.offline(ctx, func(ctx context.Context, config play.Config) error { return play.Alone(ctx, config, game, solo) })
		}),
	}
	a.addGameFlags(command.Flags())
	return command
}

func (a *app) replayCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "replay FILE [GAME [GAME2]]", Short: "Play a recording and check it", Args: cobra.RangeArgs(1, 3),
		ValidArgsFunction: inTurn(aRecording, aGame, aGame),
		Long:              "Plays a recording and checks its fingerprints. When headless, it runs as fast as it can.\nWithout GAME, the game is found by its hash under --games. GAME2 is a linked pair's other cartridge.",
		Example:           "  nullmodem replay match.nmrec game.nes\n  nullmodem replay match.nmrec --games ~/roms --headless --frames 600 --screenshot then.png",
		RunE: a.action(func(ctx context.Context, args []string) error {
			if a.record != "" {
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
			return a.offline(ctx, func(ctx context.Context, config play.Config) error {
				err := play.Replay(ctx, config, args[0], game, second)
				if err == nil && ctx.Err() == nil && !a.json && config.Frames == 0 {
					a.out.event("", nil, "It ended as it was recorded.")
				}
				return err
			})
		}),
	}
	a.addGameFlags(command.Flags())
	return command
}

// offline plays with no node, in the home folder.
func (a *app) offline(ctx context.Context, alone func(context.Context, play.Config) error) error {
	h, err := home.Open(a.home)
	if err != nil {
		return err
	}
	defer h.Close()
	return a.present(ctx, activity{home: h, alone: alone})
}

// playConfig says how the command line has this machine play.
func (a *app) playConfig(act activity) (play.Config, error) {
	h := act.home
	if act.node != nil {
		h = act.node.Home()
	}
	config := play.Config{
		Dir: h.Dir(), Save: a.save, Core: a.core, SystemDir: a.system, Report: a.out.report,
		Link: play.Link(a.link), Language: languages[a.language],
		GameDirs:   func() []string { return slices.Concat(a.games, h.Settings().GameDirs) },
		Unattended: a.headless, StartAt: a.players, Frames: a.frames, Record: a.record, Check: a.checkDeterminism,
	}
	if a.headless && a.players == 0 {
		config.StartAt = 2
	}
	if len(a.inputs) > 0 {
		var err error
		if config.Pads, err = play.Scripts(a.inputs); err != nil {
			return config, err
		}
	}
	if a.given("bot") {
		config.Pads = play.Both(config.Pads, play.Bot(uint64(a.bot)))
	}
	if a.screenshot != "" || a.ram != "" {
		config.Last = a.writeLast
	}
	for _, dir := range a.games {
		if _, err := os.Stat(dir); err != nil {
			return config, fmt.Errorf("--games: %w", err)
		}
	}
	if h.Guest() > 0 && !a.json {
		a.out.event("", nil, "While another nullmodem is running, this one keeps its saves apart, in "+h.Dir())
	}
	var err error
	config.CheckGame, err = a.checkOutputs(h, config.GameDirs())
	return config, err
}

func (a *app) writeLast(picture *image.RGBA, ram []byte) error {
	if a.ram != "" {
		if err := os.WriteFile(a.ram, ram, 0o644); err != nil {
			return fmt.Errorf("cannot write the RAM: %w", err)
		}
	}
	if a.screenshot == "" {
		return nil
	}
	if picture == nil {
		return errors.New("cannot write the screenshot: the game has drawn nothing")
	}
	var encoded bytes.Buffer
	if err := errors.Join(png.Encode(&encoded, picture), os.WriteFile(a.screenshot, encoded.Bytes(), 0o644)); err != nil {
		return fmt.Errorf("cannot write the screenshot: %w", err)
	}
	return nil
}
