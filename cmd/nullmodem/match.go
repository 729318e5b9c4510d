package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/node"
)

func (p *program) matchCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "match [GAME]", Short: "Find a stranger to play against", Args: cobra.MaximumNArgs(1), ValidArgsFunction: inTurn(aGame),
		Long: "Opponents learn your IP address. Looks for others who want the same game on the same core, and offers\n" +
			"the nearest in the page; with --headless, accepts it. Your saves are neither used nor changed.\n" + gameUsage,
		Example: "  nullmodem match game.nes --internet\n  nullmodem match paddles --internet --headless --json --bot 1",
		RunE:    p.action(p.match),
	}
	p.addGameFlags(command.Flags())
	return command
}

func (p *program) match(ctx context.Context, args []string) error {
	if p.given("save") || p.given("state") || p.watch || p.locals > 1 {
		return usagef("a quick match has one player on each machine and no save, so it takes none of --save, --state, --watch and --locals")
	}
	games, err := p.loadGames(orPaddles(args))
	if err != nil {
		return err
	}
	if !p.json {
		p.out.event("", nil, "Everybody who is looking for this game learns your IP address. Your opponent also learns your name.")
	}
	errOffline := errors.New("without the internet, only those on this LAN can be found")
	mayAsk := p.canOfferInternet()
	seek := func(n *node.Node) error {
		if !n.Internet() && mayAsk {
			return errOffline
		}
		if !n.Internet() {
			p.out.warn("looking only on this LAN: for opponents beyond it, add --internet")
		}
		p.out.event("seeking", fields{"game": games[0].Title, "hash": games[0].Hash}, fmt.Sprintf("Looking for an opponent at %s; Ctrl-C gives up.", games[0].Title))
		activity := app.QuickMatch(n, games[0], p.headless, p.printOpponent)
		return p.carryOut(ctx, job{home: n.Home(), node: n, activity: &activity, needsPage: true, greeting: func(*node.Room) []string {
			return []string{"You have both accepted."}
		}})
	}
	if err = p.withNode(seek); errors.Is(err, errOffline) {
		mayAsk, p.internet = false, p.wantsInternet(ctx, errOffline.Error())
		return p.withNode(seek)
	}
	return err
}

func (p *program) printOpponent(who node.Opponent, offered bool) {
	var text []string
	if offered {
		advice := "Accept or decline in the page."
		if p.headless {
			advice = "Waiting for them to accept."
		}
		text = []string{fmt.Sprintf("An opponent is %d ms away: %s. %s", who.RoundTrip.Milliseconds(), who.Person, advice)}
	}
	p.out.event("opponent", fields{"id": who.Person, "ping": who.RoundTrip.Milliseconds(), "offered": offered}, text...)
}

func (p *program) blockCommand() *cobra.Command {
	var undo bool
	command := &cobra.Command{
		Use: "block [ID]", Short: "Shut somebody out for good, or list those who are", Args: cobra.MaximumNArgs(1),
		Long:    "Blocks the node with that ID: it is never offered as an opponent, and cannot join your rooms.\nThen lists those who are blocked.",
		Example: "  nullmodem block\n  nullmodem block 12D3KooW…\n  nullmodem block --undo 12D3KooW…",
	}
	command.RunE = p.action(func(_ context.Context, args []string) error {
		if undo && len(args) == 0 {
			return usagef("--undo needs an ID")
		}
		// This node is only a way to the home folder, and calls nobody but those on it and its friends.
		n, err := node.Start(node.Config{App: appID, Home: p.home, NoMDNS: true, NoInternet: true, Listen: []string{"/ip4/127.0.0.1/tcp/0"}})
		if err != nil {
			return err
		}
		defer n.Close()
		switch {
		case len(args) == 0:
		case n.Guest():
			err = errors.New("another nullmodem is using this home folder: use its page, or stop it first")
		case undo:
			err = n.Unblock(args[0])
		default:
			err = n.Block(args[0], "")
		}
		if err == nil {
			p.listBlocked(n.Home().Settings())
		}
		return err
	})
	command.Flags().BoolVar(&undo, "undo", false, "unblock that ID")
	return command
}

func (p *program) listBlocked(settings node.Settings) {
	if len(settings.Blocked) == 0 && !p.json {
		p.out.event("", nil, "Nobody is blocked.")
	}
	for _, person := range settings.Blocked {
		p.out.event("blocked", fields{"id": person.ID, "name": person.Name}, "Blocked: "+person.ID+" "+person.Name)
	}
}
