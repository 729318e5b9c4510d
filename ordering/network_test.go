package ordering_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testclock"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// hop is the virtual time between ticks, and what a message takes to arrive.
const hop = 10 * time.Millisecond

// network is some members' logs and the messages between them, on virtual time.
type network struct {
	testclock.Clock
	members []*member
	flying  []packet
	lastID  ordering.ID
	// tune changes the config of each member that is added.
	tune func(*ordering.Config)
	// copies says how many times a packet arrives. Without it, once.
	copies func(packet) int
	// jitter, if set, holds packets back at random, which reorders them.
	jitter *rand.Rand
}

type member struct {
	*ordering.Log
	ordering.Peer
	heard   []ordering.Entry
	offline bool // it runs, and nothing reaches or leaves it
	dead    bool
	lies    bool // so its messages may be refused
}

type packet struct {
	from, to *member
	data     []byte
}

func newNetwork(t testing.TB) *network {
	n := &network{}
	n.Clock = testclock.New(t, hop, n.onTick)
	return n
}

func (n *network) add(person string) (*member, ordering.Config) {
	n.lastID++
	m := &member{Peer: ordering.Peer{ID: n.lastID, Person: person}}
	config := ordering.Config{
		Self: ordering.Member{ID: m.ID, Person: person, Player: true},
		Hear: func(e ordering.Entry) { m.heard = append(m.heard, e) },
	}
	if n.tune != nil {
		n.tune(&config)
	}
	return m, config
}

func (n *network) found(person string) *member {
	m, config := n.add(person)
	m.Log = ordering.Found(n.Now, config)
	n.members = append(n.members, m)
	return m
}

// watcher has door admit a person, and hands over the snapshot.
func (n *network) watcher(door *member, person string) *member {
	n.Helper()
	m, config := n.add(person)
	n.Must(door.Admit(config.Self))
	n.Until(person+" is admitted", time.Second, func() bool { return door.sees(m).ID != 0 })
	var err error
	m.Log, err = ordering.Resume(n.Now, config, door.Snapshot())
	n.Must(err)
	n.members = append(n.members, m)
	return m
}

func (n *network) player(door *member, person string) *member {
	n.Helper()
	m := n.watcher(door, person)
	m.SetPlayer(true)
	n.Run(300 * time.Millisecond)
	return m
}

// trio returns three players, of whom ann is the sequencer.
func (n *network) trio() (ann, bob, cat *member) {
	ann = n.found("ann")
	return ann, n.player(ann, "bob"), n.player(ann, "cat")
}

func (n *network) onTick() {
	arriving := n.flying
	n.flying = nil
	for _, p := range arriving {
		if n.jitter != nil && n.jitter.IntN(2) == 0 {
			n.flying = append(n.flying, p)
		} else if !p.to.dead && !p.to.offline {
			if err := p.to.Receive(n.Now, p.from.Peer, p.data); !p.from.lies {
				n.Must(err)
			}
		}
	}
	for _, from := range n.members {
		if !from.dead {
			from.Tick(n.Now)
			n.flush(from)
		}
	}
}

func (n *network) flush(from *member) {
	for peer := range from.Peers {
		data := from.Message(n.Now, peer.ID, nil)
		i := slices.IndexFunc(n.members, func(m *member) bool { return m.ID == peer.ID })
		if len(data) == 0 || i < 0 || from.offline {
			continue
		}
		p, copies := packet{from, n.members[i], data}, 1
		if n.copies != nil {
			copies = n.copies(p)
		}
		n.flying = append(n.flying, slices.Repeat([]packet{p}, copies)...)
	}
}

// lose drops the packets that match, from now on. With nil, none.
func (n *network) lose(match func(packet) bool) {
	n.copies = func(p packet) int {
		if match != nil && match(p) {
			return 0
		}
		return 1
	}
}

func (n *network) say(m *member, texts ...string) {
	n.Helper()
	for _, text := range texts {
		n.Must(m.Send([]byte(text)))
	}
}

// expect checks the messages that each of some members has heard.
func (n *network) expect(want string, members ...*member) {
	n.Helper()
	for _, m := range members {
		if got := transcript(m.heard); got != want {
			n.Errorf("%s heard %q, want %q", m.Person, got, want)
		}
	}
}

// transcript lists messages as author:text, or author:key=text.
func transcript(entries []ordering.Entry) string {
	var lines []string
	for _, e := range entries {
		switch {
		case e.Kind != ordering.Message:
		case e.Key != "":
			lines = append(lines, fmt.Sprintf("%s:%s=%s", e.Member.Person, e.Key, e.Data))
		default:
			lines = append(lines, fmt.Sprintf("%s:%s", e.Member.Person, e.Data))
		}
	}
	return strings.Join(lines, " ")
}

// sees returns other as m's log has it, or the zero Member.
func (m *member) sees(other *member) ordering.Member {
	for _, logged := range m.Members() {
		if logged.ID == other.ID {
			return logged
		}
	}
	return ordering.Member{}
}

func (m *member) follows(leader *member) bool {
	return m.Status().Settled && m.Status().View.Leader == leader.ID
}
