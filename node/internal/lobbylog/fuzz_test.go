package lobbylog_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// sayEverything offers one message of each kind, all by ann.
func sayEverything(p *party, ann *lobbylog.Lobby) {
	p.Must(ann.SetGuest(lobby.Guest{ID: 1, Name: "Gil", Plays: true}), ann.SayAs(1, "hi"), ann.RemoveGuest(1))
	settings := lobby.Settings{Seats: 3, Options: lockstep.Options{Rollback: 8, Lane: true}, Details: []byte("game")}
	p.Must(ann.Pick([]byte("monk")), ann.Ready(true), ann.Say("hi"), ann.Configure(settings), ann.Arrange([]string{"cat", "ann"}),
		ann.Play(2), ann.Start(7, []byte("config")), ann.Abandon(), ann.End(), ann.Remove("cat"), ann.Idle(true), ann.PassHost("bob"))
}

// checkPlayers fails unless the state is one from which a game can be started.
func checkPlayers(t *testing.T, s *lobby.State) {
	t.Helper()
	seats := 0
	for _, m := range s.Members {
		if m.Player != slices.Contains(s.Players, m.Person) {
			t.Fatalf("%s's place is in doubt: %+v", m.Person, s)
		}
		if m.OwnLocals() < 0 || len(m.Guests) > lobby.MaxGuests {
			t.Fatalf("%s has too many guests: %+v", m.Person, m)
		}
		if m.Player {
			seats += m.Locals
		}
	}
	if _, hosted := s.Member(s.Host); !hosted || seats > s.Settings.Seats || s.Settings.Check() != nil {
		t.Fatalf("no game can start from %+v", s)
	}
}

func TestEveryOptionReachesTheOthers(t *testing.T) {
	p, ann, bob, _ := trio(t)
	for _, options := range []lockstep.Options{
		{Delay: lockstep.Delay{Min: 1, Max: 2, Start: 3}, Rollback: 4, StepTime: time.Second, FingerprintEvery: 5, Lane: true},
		{NoStates: true}, {FromHost: true},
	} {
		p.deliver(ann.Configure(lobby.Settings{Seats: 6, Options: options}))
		if got := bob.State().Settings; got.Options != options || got.Seats != 6 {
			t.Errorf("%+v arrived as %+v", options, got)
		}
	}
}

func TestMessageWithAByteTooManyIsIgnored(t *testing.T) {
	p, ann, bob, _ := trio(t)
	p.deliver(ann.Start(0, nil))
	sayEverything(p, ann)
	p.away("ann")
	bob.Tick(lobby.HostAway)
	before := bob.Copy()
	for i := range p.offered {
		p.offered[i].Data = append(p.offered[i].Data, 0)
	}
	if p.deliver(); !reflect.DeepEqual(before, bob.Copy()) {
		t.Errorf("the lobby went from %+v to %+v", before, bob.State())
	}
}

func FuzzMessages(f *testing.F) {
	p, ann, _, _ := trio(f)
	sayEverything(p, ann)
	for i, entry := range p.offered[1:] {
		f.Add(uint8(0), p.offered[i].Data, entry.Data)
	}
	f.Fuzz(func(t *testing.T, authors uint8, first, second []byte) {
		p, _, _, _ := trio(t)
		p.away("cat")
		persons := []string{"ann", "bob", "cat", "eve"}
		p.offer(persons[authors&3], first)
		p.offer(persons[authors>>2&3], second)
		p.deliver()
		p.join("dan", 1)
		checkPlayers(t, p.state())
		p.deliver(p.lobbies[p.state().Host].Start(0, nil))
		p.expect("running", p.state().Running, "true")
	})
}

func FuzzSnapshot(f *testing.F) {
	p, ann, _, _ := trio(f)
	sayEverything(p, ann)
	for _, entry := range p.offered {
		p.hear(entry)
		f.Add(ann.Snapshot())
	}
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		p, before, _, _ := trio(t)
		ann, err := lobbylog.Resume(0, p.config("ann"), snapshot, before)
		if err != nil {
			return
		}
		p.lobbies = map[string]*lobbylog.Lobby{"ann": ann}
		p.deliver()
		p.leave("bob")
		p.join("dan", 1)
		checkPlayers(t, p.state())
	})
}

func FuzzProfile(f *testing.F) {
	f.Add(lobbylog.Profile{Name: "Zoë", Locals: 2, Reach: []byte{4, 127, 0, 0, 1}}.Info())
	f.Fuzz(func(t *testing.T, info []byte) {
		profile, err := lobbylog.ParseProfile(info)
		if err != nil {
			return
		}
		if again, err := lobbylog.ParseProfile(profile.Info()); err != nil || profile.Check() != nil || !reflect.DeepEqual(again, profile) {
			t.Fatalf("%+v came back as %+v, %v", profile, again, err)
		}
	})
}
