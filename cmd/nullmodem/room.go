package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func (a *app) hostCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "host [GAME]", Short: "Open a room and play", Args: cobra.MaximumNArgs(1), ValidArgsFunction: inTurn(aGame),
		Long:    "Opens a room, prints the command that a friend should type, and plays. Your choices hold for all.\n" + gameUsage,
		Example: "  nullmodem host\n  nullmodem host game.nes --room den --seats 4 --password swordfish\n  nullmodem host game.nes --internet",
		RunE:    a.action(a.host),
	}
	a.addGameFlags(command.Flags())
	return command
}

func (a *app) joinCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "join ROOM [GAME]", Short: "Join a room and play", ValidArgsFunction: inTurn(typedByHand, aGame),
		Args: func(command *cobra.Command, args []string) error {
			return cobra.RangeArgs(1, 2)(command, gatherCode(args))
		},
		Long:    "Joins a room. ROOM is its name, its invite, its five words, or the address of a node that is in it.\nWithout GAME, the room's game is found by its hash under --games.",
		Example: "  nullmodem join den game.nes\n  nullmodem join 192.168.1.20 --games ~/roms\n  nullmodem join den --watch",
		RunE:    a.action(a.join),
	}
	a.addGameFlags(command.Flags())
	command.Flags().DurationVar(&a.wait, "wait", 30*time.Second, "how long to wait for the room to appear")
	return command
}

func (a *app) entrance() node.Entrance {
	return node.Entrance{
		Password: cmp.Or(a.password, os.Getenv("NULLMODEM_PASSWORD")), Locals: a.locals, Watch: a.watch, PlayOn: a.headless,
	}
}

func (a *app) host(ctx context.Context, args []string) error {
	game, err := play.LoadGame(append(args, "")[0])
	if err != nil {
		return err
	}
	rules := play.Rules{
		Seats: cmp.Or(a.seats, max(a.players, a.locals, 2)), Delay: a.delay.Delay, Rollback: &a.rollback,
		Options: a.options, Devices: a.devices, Link: play.Link(a.link),
	}
	if !a.watch && a.locals > rules.Seats {
		return usagef("--locals %d do not fit --seats %d", a.locals, rules.Seats)
	}
	room := node.RoomConfig{Name: a.room, Public: a.public, Timeout: a.timeout, Patient: a.timeout == 0, Knock: !a.headless}
	return a.withNode(func(n *node.Node) error {
		listening, stop := context.WithTimeout(ctx, namesakeFor)
		var listener sync.WaitGroup
		defer listener.Wait()
		defer stop()
		listener.Go(func() { a.warnOfNamesake(listening, n) })
		return a.present(ctx, activity{node: n, enter: func(_ context.Context, config play.Config) (*play.Session, error) {
			config.StartAt = min(config.StartAt, rules.Seats)
			s, err := play.Host(n, config, game, rules, room, a.entrance())
			if err == nil {
				a.joined(s.Room(), append(invitation(s.Room(), game, room.Knock && !room.Public), a.invitationFromAfar(n, s.Room(), game)...)...)
			}
			return s, err
		}})
	})
}

// namesakeFor is how long a new host listens for an older room of its room's name.
const namesakeFor = 10 * time.Second

// warnOfNamesake tells a host that has started again that its friends are still in the old room.
func (a *app) warnOfNamesake(ctx context.Context, n *node.Node) {
	for tick := time.Tick(time.Second / 2); ctx.Err() == nil; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		for _, own := range n.Joined() {
			for _, l := range n.Rooms() {
				if l.ID != own.ID() && strings.EqualFold(l.Name, own.Name()) {
					a.out.warn(fmt.Sprintf("another room is called %q, with %d of %d players. If you meant to go back to it, stop this and type: nullmodem join %q",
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

func (a *app) joined(r *node.Room, text ...string) {
	a.out.event("joined", fields{"room": r.Name(), "invite": r.Invite(), "code": r.Code()}, text...)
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

func (a *app) join(ctx context.Context, args []string) error {
	args = gatherCode(args)
	game, err := namedGame(args[1:])
	if err != nil {
		return err
	}
	return a.withNode(func(n *node.Node) error {
		return a.present(ctx, activity{node: n, enter: func(ctx context.Context, config play.Config) (*play.Session, error) {
			finding, cancel := context.WithTimeout(ctx, max(a.wait, time.Second))
			defer cancel()
			listing, err := n.Find(finding, args[0])
			if err != nil {
				return nil, cmp.Or(ctx.Err(), advise(err))
			}
			s, err := play.Join(ctx, n, config, game, listing, a.entrance())
			if err != nil {
				return nil, cmp.Or(ctx.Err(), advise(err))
			}
			a.joined(s.Room(), fmt.Sprintf("You are in the room %q.", s.Room().Name()))
			return s, nil
		}})
	})
}

// namedGame loads the game that an optional argument names, or returns nil.
func namedGame(args []string) (*play.Game, error) {
	if len(args) == 0 {
		return nil, nil
	}
	return play.LoadGame(args[0])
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

// runSession enters a room and plays there, saying what happens to the room meanwhile.
func (a *app) runSession(ctx context.Context, config play.Config, enter func(context.Context, play.Config) (*play.Session, error)) error {
	watching, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer stop()
	if config.Frames > 0 {
		// done is the last line, though the room goes on while this node leaves.
		config.Report = func(e play.Event) {
			if e.Kind == play.Done && e.Frames == config.Frames {
				stop()
				group.Wait()
			}
			a.out.report(e)
		}
	}
	s, err := enter(ctx, config)
	if err != nil {
		return err
	}
	group.Go(func() { a.watchRoom(watching, s.Room()) })
	return s.Run(ctx)
}

// watchRoom prints the changes of a room until ctx or the room ends.
func (a *app) watchRoom(ctx context.Context, r *node.Room) {
	var was node.Status
	var members []lobby.Member
	var knocks []node.Knock
	var said uint64
	var waited bool
	for first := true; ctx.Err() == nil && r.Err() == nil; first = false {
		changed, status, state := r.Changed(), r.Status(), r.Lobby()
		if _, member := state.Member(r.Self()); !member {
			return // this node has left
		}
		if status.Sequencer != was.Sequencer && status.Sequencer != "" {
			a.out.event("sequencer", fields{"id": status.Sequencer})
		}
		if waiting := status.Waiting || state.Running && state.Seated() == 0; waiting != waited {
			text := "The game goes on."
			if waited = waiting; waiting {
				text = "Waiting for the players to come back."
			}
			a.out.event("waiting", fields{"waiting": waiting}, text)
		}
		state.Members = slices.DeleteFunc(state.Members, func(m lobby.Member) bool { return m.Person == r.Self() })
		if !first {
			a.printMembers(members, state.Members, true)
			a.printMembers(state.Members, members, false)
		}
		knocks = a.printKnocks(knocks, r.Knocks())
		for _, line := range state.Chat {
			if line.Seq > said {
				said = line.Seq
				a.out.event("chat", fields{"id": line.Person, "name": line.Name, "text": line.Text}, line.Name+": "+line.Text)
			}
		}
		was, members = status, state.Members
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// printKnocks prints the knocks that have ended or begun, and returns those that wait now.
func (a *app) printKnocks(before, now []node.Knock) []node.Knock {
	for _, k := range before {
		if !slices.Contains(now, k) {
			a.out.event("knock", fields{"id": k.Person, "name": k.Name, "waiting": false}, k.Name+" is no longer knocking.")
		}
	}
	advice := "Let them in on the page, or give them the invite."
	if a.headless {
		advice = "A member with a page can let them in, or you can give them the invite."
	}
	for _, k := range now {
		if !slices.Contains(before, k) {
			a.out.event("knock", fields{"id": k.Person, "name": k.Name, "waiting": true}, k.Name+" is knocking. "+advice)
		}
	}
	return now
}

// printMembers prints those of some members that are not among others.
func (a *app) printMembers(others, members []lobby.Member, present bool) {
	for _, m := range members {
		if !slices.ContainsFunc(others, func(o lobby.Member) bool { return o.Person == m.Person }) {
			text := m.Name + " has left."
			if present {
				text = m.Name + " has joined."
			}
			a.out.event("member", fields{"id": m.Person, "name": m.Name, "present": present}, text)
		}
	}
}
