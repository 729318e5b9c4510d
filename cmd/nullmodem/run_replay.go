package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

const gameUsage = "GAME is a file, which may be zipped, or paddles, the built-in game and the default."

func (p *program) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "run [GAME [GAME2]]", Short: "Play offline", Args: cobra.MaximumNArgs(2), ValidArgsFunction: inTurn(aGame, aGame),
		Long: "Plays a game on this machine alone. When headless, it runs as fast as it can.\n" + gameUsage + "\n" +
			"Two Game Boy or Neo Geo Pocket cartridges make two consoles, side by side and joined by a cable.",
		Example: "  nullmodem run paddles\n  nullmodem run first.ngc second.ngc\n  nullmodem run game.nes --headless --bot 1 --frames 600 --screenshot last.png",
		RunE: p.action(func(ctx context.Context, args []string) error {
			games, err := p.loadGames(orPaddles(args))
			if err != nil {
				return err
			}
			if p.watch {
				return usagef("there is nobody to --watch offline")
			}
			if len(args) > 1 && len(p.inputs) > 2 {
				return usagef("%d files of --inputs are too many for two consoles", len(p.inputs))
			}
			solo := play.Solo{Locals: p.locals, Seats: max(p.seats, p.players), Options: p.options, Devices: p.devices, Second: games[1]}
			if solo.Cheats, err = p.pickCheats(games[0]); err != nil {
				return err
			}
			if solo.From, err = p.readState(); err != nil {
				return err
			}
			return p.offline(ctx, app.Alone(games[0], solo))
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
			games, err := p.loadGames(args[1:])
			if err != nil {
				return err
			}
			p.replayed = args[0]
			replay := app.Replay(args[0], games[0], games[1])
			run := replay.Offline
			replay.Offline = func(ctx context.Context, config play.Config) error {
				err := run(ctx, config)
				if err == nil && ctx.Err() == nil && !p.json && config.Frames == 0 {
					p.out.event("", nil, "It ended as it was recorded.")
				}
				return err
			}
			return p.offline(ctx, replay)
		}),
	}
	p.addGameFlags(command.Flags())
	return command
}

// offline plays with no node, in the home folder.
func (p *program) offline(ctx context.Context, activity app.Activity) error {
	h, err := home.Open(p.home)
	if err != nil {
		return err
	}
	defer h.Close()
	return p.carryOut(ctx, job{home: h, activity: &activity})
}

// loadGames reads the games, two at most, that a command's arguments name. The others are nil.
func (p *program) loadGames(paths []string) (games [2]*play.Game, err error) {
	p.namedGames = paths
	for i, path := range paths {
		if games[i], err = play.LoadGame(path); err != nil {
			break
		}
	}
	return games, err
}

// readState reads the file of --state, if there is one.
func (p *program) readState() (*play.State, error) {
	if p.state == "" {
		return nil, nil
	}
	return play.ReadState(p.state)
}

// orPaddles names the built-in game if the arguments name none.
func orPaddles(args []string) []string {
	if len(args) == 0 {
		return []string{play.Paddles}
	}
	return args
}
