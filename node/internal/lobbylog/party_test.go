package lobbylog_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testclock"
	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// party is some members' lobbies on one log. What they say waits until deliver.
type party struct {
	testclock.Clock
	seq     uint64
	members []ordering.Member
	lobbies map[string]*lobbylog.Lobby
	offered []ordering.Entry
	refuse  error // what the log says to every message, if set
}

// newParty returns a lobby of so many seats, made by the first person, with one
// player on each machine.
func newParty(t testing.TB, seats int, persons ...string) *party {
	p := &party{lobbies: map[string]*lobbylog.Lobby{}}
	p.Clock = testclock.New(t, 100*time.Millisecond, p.onTick)
	p.members = []ordering.Member{introduce(persons[0], 1)}
	p.lobbies[persons[0]] = lobbylog.Found(0, p.config(persons[0]), lobby.Settings{Seats: seats})
	for _, person := range persons[1:] {
		p.join(person, 1)
	}
	return p
}

func trio(t testing.TB) (p *party, ann, bob, cat *lobbylog.Lobby) {
	p = newParty(t, 4, "ann", "bob", "cat")
	return p, p.lobbies["ann"], p.lobbies["bob"], p.lobbies["cat"]
}

func introduce(person string, locals int) ordering.Member {
	profile := lobbylog.Profile{Name: strings.ToUpper(person), Locals: locals}
	return ordering.Member{Person: person, Info: profile.Info(), Player: locals > 0}
}

func (p *party) config(person string) lobbylog.Config {
	return lobbylog.Config{
		Person:  person,
		Members: func() []ordering.Member { return p.members },
		Send: func(message []byte) error {
			if p.refuse == nil {
				p.offer(person, message)
			}
			return p.refuse
		},
	}
}

func (p *party) offer(person string, message []byte) {
	p.offered = append(p.offered, ordering.Entry{Kind: ordering.Message, Member: ordering.Member{Person: person}, Data: slices.Clone(message)})
}

// join admits a person, in place of any earlier incarnation, as after a restart.
func (p *party) join(person string, locals int) *lobbylog.Lobby {
	return p.admit(person, locals, nil)
}

// reconnect admits afresh a person whose program has kept running.
func (p *party) reconnect(person string, before *lobbylog.Lobby) *lobbylog.Lobby {
	return p.admit(person, 1, before)
}

func (p *party) admit(person string, locals int, before *lobbylog.Lobby) *lobbylog.Lobby {
	p.Helper()
	delete(p.lobbies, person)
	p.members = append(slices.DeleteFunc(p.members, is(person)), introduce(person, locals))
	p.hear(ordering.Entry{Kind: ordering.Joined, Member: p.members[len(p.members)-1]})
	l, err := lobbylog.Resume(p.Now, p.config(person), p.any().Snapshot(), before)
	p.Must(err)
	p.lobbies[person] = l
	p.deliver()
	return l
}

func is(person string) func(ordering.Member) bool {
	return func(m ordering.Member) bool { return m.Person == person }
}

func (p *party) leave(person string) {
	delete(p.lobbies, person)
	p.members = slices.DeleteFunc(p.members, is(person))
	p.hear(ordering.Entry{Kind: ordering.Left, Member: ordering.Member{Person: person}})
}

// change makes an entry of the log that changes one member.
func (p *party) change(person string, kind ordering.Kind, change func(*ordering.Member)) {
	m := &p.members[slices.IndexFunc(p.members, is(person))]
	change(m)
	p.hear(ordering.Entry{Kind: kind, Member: *m})
}

func (p *party) away(person string) {
	p.change(person, ordering.WentAway, func(m *ordering.Member) { m.Away = true })
}

func (p *party) back(person string) {
	p.change(person, ordering.CameBack, func(m *ordering.Member) { m.Away = false })
}

func (p *party) hear(entry ordering.Entry) {
	p.seq++
	entry.Seq = p.seq
	for _, l := range p.lobbies {
		l.Hear(entry)
	}
}

// deliver checks that some actions were accepted, and has everybody hear all that was said.
func (p *party) deliver(errs ...error) {
	p.Helper()
	p.Must(errs...)
	for _, entry := range p.offered {
		p.hear(entry)
	}
	p.offered = nil
}

func (p *party) onTick() {
	for _, m := range p.members {
		if !m.Away {
			p.lobbies[m.Person].Tick(p.Now)
		}
	}
	p.deliver()
}

func (p *party) any() *lobbylog.Lobby { return p.lobbies[p.members[0].Person] }

// state returns the state, which must be the same for everybody but for the chat.
func (p *party) state() *lobby.State {
	p.Helper()
	first := p.any()
	for person, l := range p.lobbies {
		if !reflect.DeepEqual(l.Snapshot(), first.Snapshot()) {
			p.Fatalf("%s has %+v, and another %+v", person, l.State(), first.State())
		}
	}
	return first.State()
}

func (p *party) member(person string) lobby.Member {
	m, _ := p.state().Member(person)
	return m
}

// expect compares a value as it prints.
func (p *party) expect(what string, got any, want string) {
	p.Helper()
	format := "%v"
	switch got.(type) {
	case []byte, [][]byte:
		format = "%s"
	}
	if text := fmt.Sprintf(format, got); text != want {
		p.Errorf("%s: got %s, want %s", what, text, want)
	}
}
