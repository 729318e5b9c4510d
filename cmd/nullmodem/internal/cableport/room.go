package cableport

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

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// The two ends of a cable meet in a room of two seats. The first to name it opens it. If
// both open one at once, the end in the room with the higher ID moves to the other.

const (
	// roomKind marks a cable's room, in its label and as the Details of its settings.
	roomKind = "cable/1"
	// searchFor is how long a node listens for a room before it opens one.
	searchFor = time.Second
	// moveAfter is how long a node waits for the other end to move, when it is that end's
	// turn to. The other end may not be able to see this room.
	moveAfter = 5 * time.Second
	askFor    = 4 * time.Second
	// joinFor is how long a room gets to let this node in, and the far end to connect.
	joinFor   = 15 * time.Second
	lookEvery = 250 * time.Millisecond
)

var errNoAnswer = errors.New("the room does not answer")

// RoomConfig says where a port meets its friend's.
type RoomConfig struct {
	// Text is the room's name. It may also be anything else that [node.Node.Find] takes,
	// for which no room is opened: Run fails if it leads to none within Wait.
	Text string
	Wait time.Duration

	Password string
	Public   bool
	// Timeout is the silence after which the cable is unplugged, or zero for never.
	Timeout time.Duration
}

// cable keeps a port bridged to whoever else is in its room.
type cable struct {
	RoomConfig
	node    *node.Node
	port    *Port
	room    *node.Room
	seen    map[uint64]time.Time // when each other room of this name was first listed
	refused map[uint64]bool      // those that would not let this node in
}

// Run enters a room, and keeps the port bridged to its other player until ctx ends.
func (p *Port) Run(ctx context.Context, n *node.Node, config RoomConfig) error {
	c := &cable{RoomConfig: config, node: n, port: p, refused: map[uint64]bool{}}
	c.Text = strings.Join(strings.Fields(c.Text), " ")
	err := c.enter(ctx)
	for err == nil && ctx.Err() == nil {
		err = c.serve(ctx)
		retry.Sleep(ctx, lookEvery)
	}
	return cmp.Or(ctx.Err(), err)
}

// enter joins the room, or opens it if nobody has.
func (c *cable) enter(ctx context.Context) error {
	if discovery.ParseText(c.Text).Form != discovery.FormName {
		finding, cancel := context.WithTimeout(ctx, max(c.Wait, time.Second))
		defer cancel()
		listing, err := c.node.Find(finding, c.Text)
		if err != nil {
			return err
		}
		return c.join(ctx, listing)
	}
	for searched := time.After(searchFor); ; {
		changed := c.node.Changed()
		if err := c.joinSameName(ctx); err != nil || c.room != nil {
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

// entrance plays on, since there is no game to hold for a friend who is gone.
func (c *cable) entrance() node.Entrance { return node.Entrance{Password: c.Password, PlayOn: true} }

func (c *cable) open() (err error) {
	c.room, err = c.node.Host(node.RoomConfig{
		Name: c.Text, Label: node.Label{Title: "link cable", Kind: roomKind}, Public: c.Public, Timeout: c.Timeout, Patient: c.Timeout == 0,
		Settings: lobby.Settings{Seats: 2, Details: []byte(roomKind)},
	}, c.entrance())
	if err == nil {
		c.port.report(Event{Kind: Opened, Room: c.room})
	}
	return err
}

// join moves to a listed room.
func (c *cable) join(ctx context.Context, listing node.Listing) error {
	asking, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	details, err := c.node.Details(asking, listing)
	if err != nil {
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	if string(details) != roomKind {
		return errors.New("that room is for a game, not a cable: enter it with nullmodem join")
	}
	joining, cancel := context.WithTimeout(ctx, joinFor)
	defer cancel()
	room, err := c.node.Join(joining, listing, c.entrance())
	switch {
	case errors.Is(err, node.ErrFull):
		return errors.New("that room's cable has both its ends: choose another name")
	case errors.Is(err, node.ErrPasswordNeeded), errors.Is(err, node.ErrWrongPassword), errors.Is(err, node.ErrRemoved):
		return err
	case err != nil:
		return fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	if c.room != nil {
		c.room.Leave()
	}
	c.room = room
	c.port.report(Event{Kind: Joined, Room: room})
	return nil
}

// joinSameName moves to another cable room of this name, if it is this end's turn to move.
func (c *cable) joinSameName(ctx context.Context) error {
	others := slices.DeleteFunc(c.node.Rooms(), func(l node.Listing) bool {
		// A password is there to keep the cable from a stranger, whose room would have none.
		return c.Password != "" && !l.Protected || c.refused[l.ID] || l.Kind != roomKind ||
			!strings.EqualFold(l.Name, c.Text) || c.room != nil && l.ID == c.room.ID()
	})
	slices.SortFunc(others, func(a, b node.Listing) int { return cmp.Compare(a.ID, b.ID) })
	seen := map[uint64]time.Time{}
	for _, l := range others {
		seen[l.ID] = cmp.Or(c.seen[l.ID], time.Now())
	}
	c.seen = seen
	for _, l := range others {
		if c.room != nil && (l.Players > 1 || l.ID > c.room.ID() && time.Since(seen[l.ID]) < moveAfter) {
			continue
		}
		switch err := c.join(ctx, l); {
		case errors.Is(err, errNoAnswer): // a listing outlasts its node by some seconds
		case err != nil && c.room != nil:
			c.refused[l.ID] = true
			c.port.report(Event{Kind: Warning, Err: fmt.Errorf("there is another room called %q: %w", c.Text, err)})
		default:
			return err
		}
	}
	return nil
}

// farEnd is the other player in a cable's room, with the number that it has picked.
type farEnd struct {
	person, name string
	number       uint64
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

// serve follows the room until this end's stream fails or it moves to another room. Each
// call picks a new number, which tells the far end to drop the old stream.
func (c *cable) serve(ctx context.Context) error {
	room, number := c.room, rand.Uint64()
	if err := room.SetPick(binary.BigEndian.AppendUint64(nil, number)); err != nil {
		return room.Err() // nil if the log is only busy
	}
	var far farEnd
	var ended chan struct{}
	unplug := func() {}
	defer func() { unplug() }()
	for room == c.room && room.Err() == nil {
		changed := room.Changed()
		end, alone := c.farEnd()
		if end != far {
			unplug()
			far, ended, unplug = end, nil, func() {}
			if far.person != "" {
				ended, unplug = c.plugIn(ctx, room, far, number^far.number)
			}
		}
		if alone {
			if err := c.joinSameName(ctx); err != nil {
				return err
			}
		}
		select {
		case <-changed:
		case <-time.After(lookEvery):
		case <-ended:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	return c.room.Err()
}

// plugIn bridges the port to the far end in the background, until unplug is called.
func (c *cable) plugIn(ctx context.Context, room *node.Room, far farEnd, number uint64) (ended chan struct{}, unplug func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended = make(chan struct{})
	go func() {
		defer close(ended)
		connecting, stop := context.WithTimeout(ctx, joinFor)
		defer stop()
		stream, err := room.Connect(connecting, far.person, number)
		if err == nil {
			c.port.report(Event{Kind: Plugged, Person: far.person, Name: far.name})
			err = c.port.Bridge(ctx, stream)
			c.port.report(Event{Kind: Unplugged, Person: far.person, Name: far.name})
		}
		if err != nil && ctx.Err() == nil {
			c.port.report(Event{Kind: Warning, Err: err})
		}
	}()
	return ended, func() {
		cancel()
		<-ended
	}
}
