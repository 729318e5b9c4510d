package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/cableport"
	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

const (
	// cableKind marks a cable's room, in its listing and as the Game of its settings.
	cableKind = "cable/1"
	// cableSearchFor is how long a node listens for a room before it opens one.
	cableSearchFor = time.Second
	// cablePatience is how long a room waits for a rival that ought to give way to it.
	cablePatience = 5 * time.Second
	cableAskFor   = 4 * time.Second
	cableLookEach = 250 * time.Millisecond
)

func (p *program) cableCommand() *cobra.Command {
	var config cableport.Config
	command := &cobra.Command{
		Use: "cable ROOM", Short: "Join another emulator's link port to a friend's", Args: cobra.ExactArgs(1),
		Long: "Opens a port for an emulator's link cable, and joins it to that of a friend who names the same ROOM.\n" +
			"The first to name ROOM opens it. ROOM may also be that room's invite, or the address of its node.",
		Example: "  nullmodem cable den\n  nullmodem cable den --port ws://127.0.0.1:7788 --origin https://example.com",
		RunE: p.action(func(ctx context.Context, args []string) error {
			config.Report = p.reportPort
			port, err := cableport.Listen(config)
			if err != nil {
				return err
			}
			defer port.Close()
			p.out.event("port", fields{"addr": port.Addr()}, "Connect your emulator's link cable to "+port.Addr())
			return p.withNode(func(n *node.Node) error {
				p.ready(n, "", "")
				c := &cable{program: p, node: n, port: port, name: strings.Join(strings.Fields(args[0]), " "), refused: map[uint64]bool{}}
				return c.run(ctx)
			})
		}),
	}
	set := command.Flags()
	set.StringVar(&config.Addr, "port", "tcp://127.0.0.1:7788", "the `address` to which the emulator connects: tcp:// for raw bytes, ws:// for tagged messages")
	set.StringArrayVar(&config.Origins, "origin", nil, "a web `page` that may use a ws:// port, such as https://example.com; repeatable")
	set.StringVar(&p.password, "password", "", passwordUsage)
	set.BoolVar(&p.public, "public", false, "show the room to everybody, not only to the LAN and friends")
	set.DurationVar(&p.timeout, "timeout", 3*time.Second, "silence before the cable is unplugged; 0 for never")
	set.DurationVar(&p.wait, "wait", 30*time.Second, "how long to wait for a room that is named by an invite or address")
	return command
}

func (p *program) reportPort(e cableport.Event) {
	switch e.Kind {
	case cableport.Connected:
		p.out.event("emulator", fields{"connected": true}, "Your emulator is connected.")
	case cableport.Disconnected:
		p.out.event("emulator", fields{"connected": false}, "Your emulator has disconnected.")
	}
	if e.Err != nil {
		p.out.warn(e.Err.Error())
	}
}

// cable keeps a local port joined to whoever else is in its room.
type cable struct {
	*program
	node    *node.Node
	port    *cableport.Port
	name    string
	room    *node.Room
	seen    map[uint64]time.Time // when each rival was first listed
	refused map[uint64]bool      // the rivals that would not have this node
}

func (c *cable) run(ctx context.Context) error {
	if err := c.enter(ctx); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	for ctx.Err() == nil {
		// Each end picks a new turn when its stream fails or its program restarts,
		// which tells the other to let go of the old stream.
		turn := rand.Uint64()
		if err := c.room.SetPick(binary.BigEndian.AppendUint64(nil, turn)); err != nil && c.room.Err() != nil {
			return c.room.Err()
		} else if err == nil {
			if err := c.serve(ctx, turn); err != nil {
				return cmp.Or(ctx.Err(), err)
			}
		}
		select {
		case <-time.After(cableLookEach):
		case <-ctx.Done():
		}
	}
	return nil
}

// enter joins the room, or opens it if nobody has.
func (c *cable) enter(ctx context.Context) error {
	if discovery.ParseText(c.name).Form != discovery.FormName {
		finding, cancel := context.WithTimeout(ctx, max(c.wait, time.Second))
		defer cancel()
		listing, err := c.node.Find(finding, c.name)
		if err == nil {
			err = c.join(ctx, listing)
		}
		return err
	}
	for searched := time.After(cableSearchFor); ; {
		changed := c.node.Changed()
		if err := c.joinRival(ctx); err != nil || c.room != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-searched:
			return c.open()
		}
	}
}

func (c *cable) entrance() node.Entrance {
	entrance := c.program.entrance()
	entrance.PlayOn = true // there is no game to hold for a friend who is gone
	return entrance
}

func (c *cable) open() (err error) {
	c.room, err = c.node.Host(node.RoomConfig{
		Name: c.name, Label: node.Label{Title: "link cable", Kind: cableKind}, Public: c.public, Timeout: c.timeout, Patient: c.timeout == 0,
		Settings: lobby.Settings{Seats: 2, Details: []byte(cableKind)},
	}, c.entrance())
	if err == nil {
		c.joined(c.room, fmt.Sprintf("The room %q is open. A friend names it too, or types:", c.name), "    nullmodem cable "+c.room.Invite())
	}
	return err
}

// joinFor is how long a cable's room gets to let this node in, and its far end to be met.
const joinFor = 15 * time.Second

var errNoAnswer = errors.New("the room does not answer")

// join moves to a listed room.
func (c *cable) join(ctx context.Context, listing node.Listing) error {
	asking, cancel := context.WithTimeout(ctx, cableAskFor)
	defer cancel()
	details, err := c.node.Details(asking, listing)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	if string(details) != cableKind {
		return errors.New("that room is for a game, not a cable: enter it with nullmodem join")
	}
	joining, cancel := context.WithTimeout(ctx, joinFor)
	defer cancel()
	room, err := c.node.Join(joining, listing, c.entrance())
	switch {
	case errors.Is(err, node.ErrFull):
		return errors.New("that room's cable has both its ends: choose another name")
	case errors.Is(err, node.ErrPasswordNeeded), errors.Is(err, node.ErrWrongPassword), errors.Is(err, node.ErrRemoved):
		return advise(err)
	case err != nil:
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	if c.room != nil {
		c.room.Leave()
	}
	c.room = room
	c.joined(room, fmt.Sprintf("You are in the room %q.", room.Name()))
	return nil
}

// joinRival moves to another cable room of this name, if there is one to give way to.
// Of two that were opened at once the lower ID stays, unless the other cannot see it.
func (c *cable) joinRival(ctx context.Context) error {
	// A password is there to keep the cable from a stranger, whose room would have none.
	protected := c.entrance().Password != ""
	rivals := slices.DeleteFunc(c.node.Rooms(), func(l node.Listing) bool {
		return protected && !l.Protected || c.refused[l.ID] || l.Kind != cableKind || !strings.EqualFold(l.Name, c.name) || c.room != nil && l.ID == c.room.ID()
	})
	slices.SortFunc(rivals, func(a, b node.Listing) int { return cmp.Compare(a.ID, b.ID) })
	seen := map[uint64]time.Time{}
	for _, l := range rivals {
		seen[l.ID] = cmp.Or(c.seen[l.ID], time.Now())
	}
	c.seen = seen
	for _, l := range rivals {
		if c.room != nil && (l.Players > 1 || l.ID > c.room.ID() && time.Since(seen[l.ID]) < cablePatience) {
			continue
		}
		// A listing outlasts its node by some seconds.
		switch err := c.join(ctx, l); {
		case errors.Is(err, errNoAnswer):
		case err != nil && c.room != nil:
			c.refused[l.ID] = true
			c.out.warn(fmt.Sprintf("there is another room called %q: %v", c.name, err))
		default:
			return err
		}
	}
	return nil
}

// farEnd is the other member of a cable's room, at one of its turns.
type farEnd struct {
	person, name string
	turn         uint64
}

func (c *cable) farEnd() (end farEnd, alone bool) {
	for _, m := range c.room.Lobby().Members {
		if m.Player && !m.Away && m.Person != c.room.Self() {
			if len(m.Pick) == 8 {
				end = farEnd{m.Person, m.Name, binary.BigEndian.Uint64(m.Pick)}
			}
			return end, false
		}
	}
	return end, true
}

// serve follows the room for one of this end's turns.
func (c *cable) serve(ctx context.Context, turn uint64) error {
	var far farEnd
	var ended chan struct{}
	hangUp := func() {}
	defer func() { hangUp() }()
	for room := c.room; room == c.room; {
		changed := room.Changed()
		if err := room.Err(); err != nil {
			return err
		}
		end, alone := c.farEnd()
		if end != far {
			hangUp()
			if far, ended, hangUp = end, nil, func() {}; end.person != "" {
				ended, hangUp = c.plugIn(ctx, room, end, turn^end.turn)
			}
		}
		if alone {
			if err := c.joinRival(ctx); err != nil {
				return err
			}
		}
		select {
		case <-changed:
		case <-time.After(cableLookEach):
		case <-ended:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// plugIn bridges the port to the far end in the background, until hangUp.
func (c *cable) plugIn(ctx context.Context, room *node.Room, far farEnd, turn uint64) (ended chan struct{}, hangUp func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended = make(chan struct{})
	go func() {
		defer close(ended)
		meeting, stop := context.WithTimeout(ctx, joinFor)
		defer stop()
		stream, err := room.Connect(meeting, far.person, turn)
		if err == nil {
			c.out.event("cable", fields{"plugged": true, "id": far.person}, "The cable leads to "+far.name+".")
			err = c.port.Bridge(ctx, stream)
			c.out.event("cable", fields{"plugged": false, "id": far.person}, "The cable is unplugged.")
		}
		if err != nil && ctx.Err() == nil {
			c.out.warn(err.Error())
		}
	}()
	return ended, func() {
		cancel()
		<-ended
	}
}
