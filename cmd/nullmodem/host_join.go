package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node"
)

func (p *program) hostCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "host [GAME]", Short: "Open a room and play", Args: cobra.MaximumNArgs(1), ValidArgsFunction: inTurn(aGame),
		Long:    "Opens a room, prints the command that a friend should type, and plays. Your choices hold for all.\n" + gameUsage,
		Example: "  nullmodem host\n  nullmodem host game.nes --room den --seats 4 --password swordfish\n  nullmodem host game.nes --internet",
		RunE:    p.action(p.host),
	}
	p.addGameFlags(command.Flags())
	return command
}

func (p *program) joinCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "join ROOM [GAME]", Short: "Join a room and play", ValidArgsFunction: inTurn(typedByHand, aGame),
		Args: func(command *cobra.Command, args []string) error {
			return cobra.RangeArgs(1, 2)(command, gatherCode(args))
		},
		Long:    "Joins a room. ROOM is its name, its invite, its five words, or the address of a node that is in it.\nWithout GAME, the room's game is found by its hash under --games.",
		Example: "  nullmodem join den game.nes\n  nullmodem join 192.168.1.20 --games ~/roms\n  nullmodem join den --watch",
		RunE:    p.action(p.join),
	}
	p.addGameFlags(command.Flags())
	command.Flags().DurationVar(&p.wait, "wait", 30*time.Second, "how long to wait for the room to appear; a code or invite on the internet gets 1m")
	return command
}

func (p *program) entrance() node.Entrance {
	return node.Entrance{
		Password: cmp.Or(p.password, os.Getenv("NULLMODEM_PASSWORD")), Locals: p.locals, Watch: p.watch, PlayOn: p.headless,
	}
}

func (p *program) host(ctx context.Context, args []string) error {
	games, err := p.loadGames(orPaddles(args))
	if err != nil {
		return err
	}
	rules := play.Rules{
		Seats: cmp.Or(p.seats, max(p.players, p.locals, 2)), Delay: p.delay, Rollback: &p.rollback,
		Options: p.options, Devices: p.devices, Link: play.Link(p.link), NoPeek: p.noPeek,
	}
	if rules.Cheats, err = p.pickCheats(games[0]); err != nil {
		return err
	}
	if rules.From, err = p.readState(); err != nil {
		return err
	}
	if rules.From != nil {
		rules = p.overState(rules)
	}
	if !p.watch && p.locals > rules.Seats {
		return usagef("--locals %d do not fit --seats %d", p.locals, rules.Seats)
	}
	room := node.RoomConfig{Name: p.room, Public: p.public, Timeout: p.timeout, Patient: p.timeout == 0, Knock: !p.headless}
	return p.withNode(func(n *node.Node) error {
		listening, stop := context.WithCancel(ctx)
		var listener sync.WaitGroup
		defer listener.Wait()
		defer stop()
		listener.Go(func() { p.warnOfNamesake(listening, n) })
		opened := make(chan *node.Room, 1)
		listener.Go(func() { p.printRoomCode(listening, opened, n, games[0]) })
		activity := app.Host(n, games[0], rules, room, p.entrance())
		return p.carryOut(ctx, job{home: n.Home(), node: n, activity: &activity, greeting: func(r *node.Room) []string {
			wake.Offer(opened, r)
			return append(invitation(r, games[0], room.Knock && !room.Public), invitationFromAfar(n)...)
		}})
	})
}

// overState takes from rules.From whatever no flag has given.
func (p *program) overState(rules play.Rules) play.Rules {
	then := rules.From.Rules()
	if !p.given("seats") {
		rules.Seats = max(rules.Seats, then.Seats)
	}
	if !p.given("delay") {
		rules.Delay = then.Delay
	}
	if !p.given("rollback") {
		rules.Rollback = then.Rollback
	}
	return rules
}

// namesakeFor is how long a new host listens for an older room of its room's name.
const namesakeFor = 10 * time.Second

// warnOfNamesake tells a host that has started again that its friends are still in the old room.
func (p *program) warnOfNamesake(ctx context.Context, n *node.Node) {
	ctx, cancel := context.WithTimeout(ctx, namesakeFor)
	defer cancel()
	for range retry.Every(ctx, time.Second/2) {
		for _, own := range n.Joined() {
			for _, l := range n.Rooms() {
				if l.ID != own.ID() && strings.EqualFold(l.Name, own.Name()) {
					p.out.warn(fmt.Sprintf("another room is called %q, with %d of %d players. If you meant to go back to it, stop this and type: nullmodem join %q",
						l.Name, l.Players, l.Seats, l.Tag()))
					return
				}
			}
		}
	}
}

// plainWord matches a room's name that every shell passes on as it is.
var plainWord = regexp.MustCompile(`^[\pL\pN][\pL\pN_-]*$`)

// invitation says what a friend should type. knock says that strangers must knock.
func invitation(r *node.Room, game *play.Game, knock bool) []string {
	suffix := ""
	if game.Hash != play.Paddles {
		suffix = " GAME"
	}
	lines := []string{fmt.Sprintf("The room %q is open for %s. A friend types:", r.Name(), game.Title)}
	if plainWord.MatchString(r.Name()) && !r.Status().Protected {
		otherwise := "or, if the room does not show up for them:"
		if knock {
			otherwise = "and you let them in on the page. This needs no knock, and works if the room does not show up for them:"
		}
		lines = append(lines, "    nullmodem join "+r.Name()+suffix, otherwise)
	}
	return append(lines, "    nullmodem join "+r.Invite()+suffix)
}

func (p *program) joined(r *node.Room, text ...string) {
	p.out.event("joined", fields{"room": r.Name(), "invite": r.Invite(), "code": r.Code()}, text...)
}

// gatherCode makes one argument of a code that was typed as it was heard, with spaces.
func gatherCode(args []string) []string {
	// The last of six words may be the game's name, after a mistyped invite.
	for _, n := range []int{6, 5} {
		words := strings.Join(args[:min(n, len(args))], " ")
		form := discovery.ParseText(words).Form
		if len(args) >= n && (form == discovery.FormContactCode || n == 5 && form.IsCode()) {
			return append([]string{words}, args[n:]...)
		}
	}
	return args
}

func (p *program) join(ctx context.Context, args []string) error {
	if p.state != "" {
		p.out.warn("--state is not used: only the host loads states")
	}
	args = gatherCode(args)
	games, err := p.loadGames(args[1:])
	if err != nil {
		return err
	}
	return p.withNodeForCode(ctx, func(n *node.Node) error {
		activity := app.Join(n, app.Target{Text: args[0], Wait: max(p.waitFor(n, args[0]), time.Second)}, games[0], p.entrance())
		return advise(p.carryOut(ctx, job{home: n.Home(), node: n, activity: &activity, greeting: func(r *node.Room) []string {
			return []string{fmt.Sprintf("You are in the room %q.", r.Name())}
		}}))
	})
}

// waitFor gives a code or an invite a minute on the internet, since this node and its maker may both have just joined the DHT.
func (p *program) waitFor(n *node.Node, text string) time.Duration {
	if form := discovery.ParseText(text).Form; !p.given("wait") && n.Internet() && (form.IsCode() || form == discovery.FormInvite) {
		return time.Minute
	}
	return p.wait
}

// advise adds what to try to a room's refusal.
func advise(err error) error {
	switch {
	case errors.Is(err, node.ErrNoInternet):
		return fmt.Errorf("%w (--internet)", err)
	case errors.Is(err, node.ErrFull):
		return fmt.Errorf("%w; you can still --watch", err)
	case errors.Is(err, node.ErrUnanswered):
		return fmt.Errorf("%w: try again, or ask for an invite", err)
	case errors.Is(err, node.ErrWrongPassword):
		return fmt.Errorf("%w: check its letter case, or ask for an invite", err)
	case errors.Is(err, node.ErrPasswordNeeded):
		return fmt.Errorf("%w: give --password, or ask for an invite", err)
	}
	return err
}
