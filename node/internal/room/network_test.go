package room_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testclock"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
)

const (
	// hop is the virtual time between ticks, and what a packet takes to arrive.
	hop    = 10 * time.Millisecond
	roomID = 77
)

var roomKey = []byte("the room's secret")

// network is some nodes in one room, on virtual time.
type network struct {
	testclock.Clock
	nodes  []*node
	flying []packet
	lastID ordering.ID
	// lose says whether a packet is lost.
	lose func(packet) bool
	// garbled says that a test has forged a packet, whose results others may refuse.
	garbled bool
}

type packet struct {
	from, to string
	data     []byte
}

// node is one running program. Its game folds every input into a number.
type node struct {
	*room.Room
	person string
	heard  []string
	dead   bool
	hung   bool // its game gets no frames

	run      int
	loop     *lockstep.Loop
	progress lockstep.Progress
	err      error
	state    uint64
	padding  int // bytes after its saved state, which a game without as many refuses
	events   []lockstep.EventKind
}

// An option changes how a node joins.
type option func(config *room.Config, key *[]byte)

func watching(c *room.Config, _ *[]byte) { c.Profile.Locals = 0 }

func withKey(key []byte) option { return func(_ *room.Config, k *[]byte) { *k = key } }

func (n *network) add(person string) (*node, room.Config) {
	for _, old := range n.nodes {
		old.dead = old.dead || old.person == person
	}
	c := &node{person: person}
	n.nodes = append(n.nodes, c)
	n.lastID += 1000
	return c, room.Config{
		Person: person, ID: n.lastID, App: "paddles", Profile: lobbylog.Profile{Name: person, Locals: 1},
		Send: func(to string, data []byte) {
			if len(data) > room.MaxPacket {
				n.Fatalf("%s sent a packet of %d bytes", person, len(data))
			}
			if p := (packet{person, to, slices.Clone(data)}); n.lose == nil || !n.lose(p) {
				n.flying = append(n.flying, p)
			}
		},
		Hear: func(e ordering.Entry) { c.heard = append(c.heard, fmt.Sprintf("%s:%s", e.Member.Person, e.Data)) },
	}
}

// found returns a network on which ann has made a room.
func found(t testing.TB, charter room.Charter, settings lobby.Settings) (n *network, ann *node) {
	n = &network{}
	n.Clock = testclock.New(t, hop, n.onTick)
	ann, config := n.add("ann")
	charter.ID, charter.Name, charter.Key = roomID, "den", roomKey
	ann.Room = room.Found(0, config, charter, settings)
	return n, ann
}

// ask starts a node that asks at a door, in place of any earlier one of its person.
func (n *network) ask(person, door string, options ...option) *node {
	c, config := n.add(person)
	var key []byte
	for _, option := range options {
		option(&config, &key)
	}
	c.Room = room.Join(n.Now, config, roomID, key, []string{door})
	return c
}

// answer asks, and waits to be admitted or refused.
func (n *network) answer(person, door string, options ...option) *node {
	n.Helper()
	c := n.ask(person, door, options...)
	n.Until(person+" has an answer", 2*time.Second, func() bool { return c.Status().ID != 0 || c.Status().Closed })
	return c
}

// join asks, and waits until the node has its role.
func (n *network) join(person, door string, options ...option) *node {
	n.Helper()
	c := n.answer(person, door, options...)
	n.Must(c.Err())
	n.Run(150 * time.Millisecond)
	return c
}

func (n *network) onTick() {
	arriving := n.flying
	n.flying = nil
	for _, p := range arriving {
		for _, c := range n.nodes {
			if c.person != p.to || c.dead {
				continue
			}
			if err := c.Receive(n.Now, p.from, p.data); err != nil && !n.garbled {
				n.Fatalf("%s cannot read %s's packet: %v", p.to, p.from, err)
			}
		}
	}
	for _, c := range n.nodes {
		if !c.dead {
			c.play(n.Now)
			c.Flush(n.Now)
		}
	}
}

func (c *node) play(now time.Duration) {
	if c.Streams() == nil || c.hung {
		return
	}
	if start := c.Lobby().State().Start; start.Run != c.run {
		c.run, c.state, c.err, c.loop = start.Run, start.Seed, nil, lockstep.NewLoop(c.game())
	}
	if c.err == nil {
		c.progress, c.err = c.loop.Advance(now, c.Streams(), c.SeatsToClaim())
	}
}

func (c *node) game() lockstep.Game {
	return lockstep.Game{
		Sample: func(step, _ int) []byte { return []byte{c.person[0], byte(step / 10)} },
		Step: func(s lockstep.Step) error {
			for _, input := range s.Inputs {
				c.state = xxh3.HashSeed(input, c.state)
			}
			return nil
		},
		Save: func(buf []byte) ([]byte, error) {
			return append(binary.LittleEndian.AppendUint64(buf, c.state), make([]byte, c.padding)...), nil
		},
		Restore: func(state []byte) error {
			if len(state) != 8+c.padding {
				return errors.New("not a state")
			}
			c.state = binary.LittleEndian.Uint64(state)
			return nil
		},
		Fingerprint: func() (uint64, error) { return c.state, nil },
		Notify:      func(e lockstep.Event) { c.events = append(c.events, e.Kind) },
	}
}

// unplug loses every packet to or from a person, until n.lose is changed.
func (n *network) unplug(person string) {
	n.lose = func(p packet) bool { return p.from == person || p.to == person }
}

// inStep checks that nodes play on at full speed, past a fingerprint and with no desync.
func (n *network) inStep(nodes ...*node) {
	n.Helper()
	before := nodes[0].progress.Confirmed
	n.Run(3 * time.Second)
	for _, c := range nodes {
		if c.err != nil || c.progress.Confirmed < before+120 || slices.Contains(c.events, lockstep.Desync) {
			n.Fatalf("%s went from step %d to %+v, with the events %v and the error %v", c.person, before, c.progress, c.events, c.err)
		}
	}
}

func (n *network) refused(c *node, want error, text string) {
	n.Helper()
	if err := c.Err(); err == nil || want != nil && !errors.Is(err, want) || !strings.Contains(err.Error(), text) || !c.Status().Closed {
		n.Errorf("%s got %v, want to be closed with %v and %q", c.person, err, want, text)
	}
}

// seated lists who holds each seat of the run, with - for the game.
func (c *node) seated() string {
	var persons []string
	for _, seat := range c.Streams().Seats(nil) {
		if !seat.Held {
			seat.Person = "-"
		}
		persons = append(persons, seat.Person)
	}
	return strings.Join(persons, " ")
}
