package lockstep_test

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
	"github.com/nullmodem-net/nullmodem/ordering"
)

const (
	frame = time.Second / 60
	// quantum is the resolution of virtual time.
	quantum = frame / 8
)

// match is one run on virtual time. Its log is a relay that never fails, and that
// changes the view when a member reports a seat.
type match struct {
	testclock.Clock
	options lockstep.Options
	// trip is the round trip through the log, and between two players on the lane.
	trip     time.Duration
	host     ordering.ID
	members  []ordering.Member
	machines []*machine
	log      []logged
	lane     []lanePacket
	// lose says whether a lane packet is lost.
	lose func(lanePacket) bool
	// statesFrom is the time before which no state arrives.
	statesFrom time.Duration
}

type logged struct {
	ordering.Entry
	at      time.Duration // when it is heard
	members []ordering.Member
}

type lanePacket struct {
	from, to *machine
	data     []byte
	at       time.Duration
}

// machine is one member with its game. Change game before the match first runs.
type machine struct {
	*lockstep.Streams
	id      ordering.ID
	person  string
	seats   int
	members []ordering.Member
	heard   int
	unheard bool // its entries no longer reach the log

	game     lockstep.Game
	loop     *lockstep.Loop
	noLoop   bool // it uses the streams alone, or its game has hung
	frameAt  time.Duration
	vsync    func() time.Duration // if set, the time of its next frame, whatever the loop asks for
	progress lockstep.Progress
	err      error

	state       uint64
	corruptAt   int // the step that this machine alone computes wrong, if not zero
	differsFrom int // the step from which it computes every step wrong, or -1
	sampled     []int
	ran         []ranStep
	confirmed   []string
	events      []lockstep.Event
	sent        int // entries
}

type ranStep struct {
	number       int
	inputs       string
	again, shown bool
}

// newMatch starts a run with a person in each seat, or "" in an empty one. The
// first is the host.
func newMatch(t testing.TB, options lockstep.Options, trip time.Duration, seats ...string) *match {
	m := &match{options: options, trip: trip, host: 1}
	m.Clock = testclock.New(t, quantum, m.onTick)
	for _, person := range seats {
		if person != "" && m.machine(person) == nil {
			m.add(person, true)
		}
	}
	for _, c := range m.machines {
		for _, person := range seats {
			if person == c.person {
				c.seats++
			}
		}
		c.members = m.members
		c.Streams = lockstep.NewStreams(0, m.config(c), seats)
	}
	return m
}

func duel(t testing.TB, options lockstep.Options, trip time.Duration) (m *match, ann, bob *machine) {
	m = newMatch(t, options, trip, "ann", "bob")
	return m, m.machines[0], m.machines[1]
}

func (m *match) machine(person string) *machine {
	if i := slices.IndexFunc(m.machines, func(c *machine) bool { return c.person == person }); i >= 0 {
		return m.machines[i]
	}
	return nil
}

// add makes a machine whose players press their initial, and a number that
// changes every ten steps.
func (m *match) add(person string, player bool) *machine {
	c := &machine{id: ordering.ID(len(m.machines) + 1), person: person, frameAt: m.Now, differsFrom: -1}
	c.game = lockstep.Game{
		Sample: func(step, local int) []byte {
			c.sampled = append(c.sampled, step)
			return fmt.Appendf(nil, "%c%d", person[0]+byte(local), step/10)
		},
		Step: func(s lockstep.Step) error {
			inputs := spell(s.Inputs)
			c.ran = append(c.ran, ranStep{s.Number, inputs, s.Again, s.Shown})
			if c.state = xxh3.HashStringSeed(inputs, c.state); c.corruptAt != 0 && s.Number == c.corruptAt {
				c.state += uint64(c.id)
			}
			if c.differsFrom >= 0 && s.Number >= c.differsFrom {
				c.state += uint64(c.id)
			}
			return nil
		},
		Save: func(buf []byte) ([]byte, error) { return binary.LittleEndian.AppendUint64(buf, c.state), nil },
		Restore: func(state []byte) error {
			if len(state) != 8 {
				return errors.New("not a state")
			}
			c.state = binary.LittleEndian.Uint64(state)
			return nil
		},
		Fingerprint: func() (uint64, error) { return c.state, nil },
		Confirm:     func(s lockstep.Step) { c.confirmed = append(c.confirmed, fmt.Sprint(s.Number, " ", spell(s.Inputs))) },
		Notify:      func(e lockstep.Event) { c.events = append(c.events, e) },
	}
	m.machines = append(m.machines, c)
	m.members = append(slices.Clone(m.members), ordering.Member{ID: c.id, Person: person, Player: player})
	return c
}

// spell writes a step's inputs with - for a seat that the game plays.
func spell(inputs [][]byte) string {
	words := make([]string, len(inputs))
	for i, input := range inputs {
		if words[i] = string(input); input == nil {
			words[i] = "-"
		}
	}
	return strings.Join(words, ",")
}

func (m *match) config(c *machine) lockstep.StreamsConfig {
	return lockstep.StreamsConfig{
		Self: c.id, Run: 1, Options: m.options,
		Send: func(data []byte) error {
			if c.sent++; !c.unheard {
				m.write(ordering.Entry{Kind: ordering.Message, Member: m.members[c.id-1], Data: slices.Clone(data)})
			}
			return nil
		},
		Members: func() []ordering.Member { return c.members },
		Host:    func() ordering.ID { return m.host },
		Path:    func(ordering.ID) (time.Duration, bool, time.Duration) { return m.trip, m.Now > m.trip, 0 },
	}
}

func (m *match) write(entry ordering.Entry) {
	entry.Seq = uint64(len(m.log) + 1)
	m.log = append(m.log, logged{entry, m.Now + m.trip, m.members})
}

// join admits a latecomer that wants so many seats, with the first machine's snapshot.
func (m *match) join(person string, seats int) *machine {
	m.Helper()
	c := m.add(person, seats > 0)
	c.seats = seats
	m.write(ordering.Entry{Kind: ordering.Joined, Member: m.members[c.id-1]})
	m.readmit(c)
	return c
}

// readmit gives a machine new streams, from the end of the log.
func (m *match) readmit(c *machine) {
	m.Helper()
	door := m.machines[0]
	m.hear(door, time.Hour)
	c.heard, c.members = door.heard, door.members
	var err error
	c.Streams, err = lockstep.ResumeStreams(m.Now, m.config(c), door.Snapshot())
	m.Must(err)
}

// changeView gathers the players' notes into a new view, without those that are away.
func (m *match) changeView(away ...*machine) {
	m.members = slices.Clone(m.members)
	var notes [][]byte
	for i, c := range m.machines {
		if m.members[i].Away = m.members[i].Away || slices.Contains(away, c); m.members[i].Plays() {
			notes = append(notes, c.Note())
		}
	}
	m.write(ordering.Entry{Kind: ordering.NewView, Data: lockstep.Gather(notes)})
	m.lane = nil
	for _, c := range m.machines {
		m.hear(c, time.Hour)
	}
}

func (m *match) hear(c *machine, until time.Duration) {
	for ; c.heard < len(m.log) && m.log[c.heard].at <= until; c.heard++ {
		c.members = m.log[c.heard].members
		c.Hear(m.Now, m.log[c.heard].Entry)
	}
}

func (m *match) onTick() {
	for len(m.lane) > 0 && m.lane[0].at <= m.Now {
		p := m.lane[0]
		m.lane = m.lane[1:]
		m.Must(p.to.Receive(m.Now, p.from.id, p.data))
	}
	for _, c := range m.machines {
		m.hear(c, m.Now)
		c.Tick(m.Now, true)
		m.advance(c)
		m.carryState(c)
		for _, to := range m.machines {
			p := lanePacket{c, to, c.Packet(to.id, nil), m.Now + m.trip/2}
			if len(p.data) > 0 && (m.lose == nil || !m.lose(p)) {
				m.lane = append(m.lane, p)
			}
		}
		if c.Stalled() {
			m.changeView()
		}
	}
}

// advance gives a machine its frame, when its loop asked for the next or a frame has passed.
func (m *match) advance(c *machine) {
	if c.noLoop || c.err != nil || m.Now < c.frameAt {
		return
	}
	if c.loop == nil {
		c.loop = lockstep.NewLoop(c.game)
	}
	c.progress, c.err = c.loop.Advance(m.Now, c.Streams, c.seats)
	if errors.Is(c.err, lockstep.ErrDesync) {
		m.Must(c.ReleaseAll()) // as a node does
	}
	c.frameAt = m.Now + min(c.progress.Next, frame)
	if c.vsync != nil {
		c.frameAt = c.vsync()
	}
}

func (m *match) carryState(c *machine) {
	from, _, needed := c.NeedsState()
	for _, donor := range m.machines {
		if !needed || donor == c || m.Now < m.statesFrom {
			continue
		}
		if state, coming := donor.ShareState(from); coming {
			if state != nil {
				c.SupplyState(donor.id, *state)
			}
			return
		}
	}
}

// steps runs for a while, and returns how many steps a machine ran in it.
func (m *match) steps(c *machine, d time.Duration) int {
	before := c.progress.Step
	m.Run(d)
	return c.progress.Step - before
}

// agree checks that machines run on, and confirm the same inputs as the first
// of them without a desync.
func (m *match) agree(machines ...*machine) {
	m.Helper()
	first, before := machines[0], len(machines[0].told(lockstep.Desync))
	if steps := m.steps(first, 3*time.Second); steps < 175 {
		m.Fatalf("%s ran %d steps in 3 s", first.person, steps)
	}
	for _, c := range machines {
		m.Must(c.err)
		if c.progress.Confirmed < first.progress.Confirmed-70 {
			m.Fatalf("%s has confirmed %d steps, and %s %d", c.person, c.progress.Confirmed, first.person, first.progress.Confirmed)
		}
		for _, line := range c.confirmed {
			var step int
			_, err := fmt.Sscan(line, &step)
			if m.Must(err); step < len(first.confirmed) && first.confirmed[step] != line {
				m.Fatalf("%s confirmed %q, and %s %q", c.person, line, first.person, first.confirmed[step])
			}
		}
	}
	if desyncs := first.told(lockstep.Desync); len(desyncs) > before {
		m.Fatalf("a desync: %+v", desyncs)
	}
}

func (c *machine) told(kind lockstep.EventKind) []lockstep.Event {
	return slices.DeleteFunc(slices.Clone(c.events), func(e lockstep.Event) bool { return e.Kind != kind })
}

// inputsAt returns what a step last ran on.
func (c *machine) inputsAt(step int) string {
	for _, s := range slices.Backward(c.ran) {
		if s.number == step {
			return s.inputs
		}
	}
	return "not run"
}

// eachMode runs a test with and without the lane and rollback.
func eachMode(t *testing.T, test func(*testing.T, lockstep.Options)) {
	for name, options := range map[string]lockstep.Options{
		"log": {}, "log and rollback": {Rollback: 8}, "lane": {Lane: true}, "lane and rollback": {Lane: true, Rollback: 8},
	} {
		t.Run(name, func(t *testing.T) { test(t, options) })
	}
}
