package lobbylog_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
)

func TestPickAndReadinessCountOnceHeard(t *testing.T) {
	p, _, bob, _ := trio(t)
	p.Must(bob.Ready(true), bob.Pick([]byte("ninja")))
	p.expect("pick before it is heard", p.member("bob").Pick, "")
	p.deliver()
	p.expect("pick", p.member("bob").Pick, "ninja")
	p.expect("waiting", p.state().Unready(), "[ann cat]")
	p.deliver(bob.Ready(false))
	p.expect("pick", p.member("bob").Pick, "ninja")
	p.expect("waiting", p.state().Unready(), "[ann bob cat]")
}

func TestLatecomerFindsPicksAndSettingsWithNothingSaidTwice(t *testing.T) {
	p, ann, bob, _ := trio(t)
	p.deliver(bob.Pick([]byte("ninja")), bob.Ready(true), ann.Configure(lobby.Settings{Seats: 4, Details: []byte("5 rounds")}))
	seq := p.seq
	dan := p.join("dan", 1).State()
	m, _ := dan.Member("bob")
	p.expect("bob", fmt.Sprintf("%s %s %t", m.Name, m.Pick, m.Ready), "BOB ninja true")
	p.expect("settings", dan.Settings.Details, "5 rounds")
	p.expect("entries since", p.seq-seq, "1")
}

func TestGameLoadedAgainPicksUpItsPickReadinessAndSettings(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.deliver(ann.Pick([]byte("monk")), ann.Ready(true), ann.Configure(lobby.Settings{Seats: 3, Details: []byte("5 rounds")}))
	ann = p.join("ann", 1)
	p.expect("ready", p.member("ann").Ready, "true")
	p.expect("host", p.state().Host, "ann")
	p.expect("settings", ann.State().Settings.Details, "5 rounds")
	p.expect("players", p.state().Players, "[ann bob cat]")
	p.deliver(ann.Ready(false))
	p.expect("pick", p.member("ann").Pick, "monk")
}

func TestStartCarriesRunSeedSeatsPicksAndConfigAtOneSeq(t *testing.T) {
	p, ann, bob, _ := trio(t)
	settings := lobby.Settings{Seats: 4, Options: lockstep.Options{Rollback: 8, Lane: true}}
	p.deliver(ann.Pick([]byte("monk")), bob.Pick([]byte("ninja")), ann.Configure(settings))
	p.deliver(ann.Start(42, []byte("dunes")))
	seq := p.seq
	p.join("dan", 0)
	for person, l := range p.lobbies {
		s := l.State().Start
		got := fmt.Sprintf("run %d, seed %d, %q, %q, %s", s.Run, s.Seed, s.Seats, s.Picks, s.Config)
		p.expect(person, got, `run 1, seed 42, ["ann" "bob" "cat" ""], ["monk" "ninja" "" ""], dunes`)
		if s.Seq != seq || s.Settings.Options != settings.Options || !l.State().Running {
			t.Errorf("%s has the start %+v", person, s)
		}
	}
}

func TestStartHasThePicksAsTheHostSawThem(t *testing.T) {
	p, ann, bob, _ := trio(t)
	p.deliver(bob.Pick([]byte("ninja")))
	p.deliver(bob.Pick([]byte("pirate")), ann.Pick([]byte("monk")), ann.Start(0, nil))
	p.expect("picks", p.state().Start.Picks[:2], "[monk ninja]")
	p.expect("bob's next", p.member("bob").Pick, "pirate")
}

func TestStartTakesTheSeatsThatItIsGiven(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.deliver(ann.Start(0, nil, "cat", "", "ann"))
	p.expect("seats", p.state().Start.Seats, "[cat  ann]")
	if ann.Start(0, nil, "eve") == nil {
		t.Error("a stranger was seated")
	}
}

func TestEachStartIsAnotherRun(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.deliver(ann.Start(0, nil), ann.Start(0, nil), ann.End())
	p.expect("run", p.state().Start.Run, "2")
	p.expect("running", p.state().Running, "false")
}

func TestRunningGameKeepsItsOwnSettings(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.deliver(ann.Start(0, nil), ann.Configure(lobby.Settings{Seats: 3}))
	p.expect("the start's seats", p.join("dan", 0).State().Start.Settings.Seats, "4")
}

func TestStartFromANonHostStartsNothing(t *testing.T) {
	p, ann, bob, _ := trio(t)
	if err := bob.Start(0, nil); !errors.Is(err, lobby.ErrNotHost) {
		t.Errorf("bob's start gave %v", err)
	}
	// Ann is still the host when she says this, and no longer when it is heard.
	p.deliver(ann.PassHost("bob"), ann.Start(0, nil))
	if p.state().Start != nil {
		t.Error("a game started")
	}
}

func TestOnlyTheHostsWordCounts(t *testing.T) {
	for name, act := range map[string]func(*lobbylog.Lobby) error{
		"configure": func(l *lobbylog.Lobby) error { return l.Configure(lobby.Settings{Seats: 1}) },
		"end":       (*lobbylog.Lobby).End,
		"pass":      func(l *lobbylog.Lobby) error { return l.PassHost("cat") },
		"arrange":   func(l *lobbylog.Lobby) error { return l.Arrange([]string{"cat"}) },
		"remove":    func(l *lobbylog.Lobby) error { return l.Remove("cat") },
	} {
		p, ann, bob, _ := trio(t)
		p.deliver(ann.Start(0, nil))
		before := ann.Snapshot()
		if err := act(bob); !errors.Is(err, lobby.ErrNotHost) {
			t.Errorf("%s by bob gave %v", name, err)
		}
		p.Must(act(ann))
		p.offered[0].Member.Person = "bob"
		if p.deliver(); !slices.Equal(before, ann.Snapshot()) {
			t.Errorf("%s by bob took effect", name)
		}
		if p.deliver(act(ann)); slices.Equal(before, ann.Snapshot()) {
			t.Errorf("%s by ann took no effect", name)
		}
	}
}

func TestReadinessResetsAtEachStart(t *testing.T) {
	p, ann, bob, cat := trio(t)
	p.deliver(ann.Ready(true), bob.Ready(true), cat.Ready(true))
	p.expect("waiting", p.state().Unready(), "[]")
	p.deliver(ann.Start(0, nil))
	p.expect("waiting", p.state().Unready(), "[ann bob cat]")
	p.deliver(bob.Pick([]byte("ninja")), cat.Ready(true))
	p.expect("waiting", p.state().Unready(), "[ann bob]")
}

func TestReadinessThatCrossedAStartDoesNotCountForTheNext(t *testing.T) {
	p, ann, bob, _ := trio(t)
	p.deliver(ann.Start(0, nil), bob.Ready(true))
	p.expect("ready", p.member("bob").Ready, "false")
}

func TestWaitingLeavesOutThoseAwayWhoAreSeatedAnyway(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.join("wes", 0)
	p.away("bob")
	p.expect("waiting", p.state().Unready(), "[ann cat]")
	p.expect("seated", p.state().Seated(), "2")
	p.deliver(ann.Start(0, nil))
	p.expect("seats", p.state().Start.Seats, "[ann bob cat ]")
}

func TestWaitingIncludesAPlayerThatTheLogDoesNotCountYet(t *testing.T) {
	p, ann, bob, cat := trio(t)
	p.change("cat", ordering.RoleChanged, func(m *ordering.Member) { m.Player = false })
	p.deliver(ann.Ready(true), bob.Ready(true), cat.Ready(true))
	p.expect("waiting", p.state().Unready(), "[cat]")
}

func TestAbandonEndsOnlyTheRunThatItNames(t *testing.T) {
	p, ann, bob, _ := trio(t)
	p.deliver(ann.Start(0, nil))
	p.deliver(ann.Start(0, nil), bob.Abandon())
	p.expect("running", p.state().Running, "true")
	p.deliver(bob.Abandon())
	p.expect("running", p.state().Running, "false")
}

func TestPickAndSettingsAreSaidAgainAfterAReconnect(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.deliver(ann.Configure(lobby.Settings{Seats: 3}))
	p.Must(ann.Pick([]byte("monk")), ann.Ready(true), ann.Idle(true), ann.Play(2))
	p.Must(ann.Configure(lobby.Settings{Seats: 4, Details: []byte("5 rounds")}))
	p.offered = nil // gone with the connection
	p.reconnect("ann", ann)
	m := p.member("ann")
	p.expect("ann", fmt.Sprintf("%s %t %t %d", m.Pick, m.Ready, m.Idle, m.Locals), "monk true true 2")
	p.expect("settings", p.state().Settings.Details, "5 rounds")
}

func TestLaterOfTwoSettingsIsSaidAgainWhenOnlyTheFirstWasHeard(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.Must(ann.Configure(lobby.Settings{Seats: 3}), ann.Configure(lobby.Settings{Seats: 5}))
	p.offered = p.offered[:1]
	p.deliver()
	p.reconnect("ann", ann)
	p.expect("seats", p.state().Settings.Seats, "5")
}

func TestWhatWasHeardIsNotSaidAgain(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.deliver(ann.Pick([]byte("monk")), ann.Play(2), ann.Configure(lobby.Settings{Seats: 5}))
	seq := p.seq
	p.reconnect("ann", ann)
	p.expect("entries since", p.seq-seq, "1")
}

func TestPickIsSaidAgainInABranchThatLacksIt(t *testing.T) {
	p, _, bob, _ := trio(t)
	p.deliver(bob.Pick([]byte("ninja")))
	bob = p.reconnect("bob", bob)
	other := newParty(t, 4, "ann")
	other.reconnect("bob", bob)
	other.expect("pick", other.member("bob").Pick, "ninja")
}

func TestReadinessIsNotSaidAgainAfterAMissedStart(t *testing.T) {
	p, ann, bob, _ := trio(t)
	p.deliver(bob.Ready(true))
	delete(p.lobbies, "bob")
	p.deliver(ann.Start(0, nil))
	p.reconnect("bob", bob)
	p.expect("ready", p.member("bob").Ready, "false")
}

func TestChatKeepsItsLatestLines(t *testing.T) {
	p, _, bob, cat := trio(t)
	for i := range 250 {
		p.deliver(bob.Say(fmt.Sprint("<b>", i)))
	}
	chat := p.reconnect("cat", cat).State().Chat
	p.expect("lines", len(chat), "200")
	p.expect("last", chat[199], fmt.Sprintf("{%d bob BOB <b>249 0}", p.seq-1))
}

func TestCloneOutlastsLaterEntries(t *testing.T) {
	p, ann, bob, _ := trio(t)
	clone := ann.Copy()
	p.deliver(bob.Ready(true), ann.Play(0))
	p.expect("waiting", clone.Unready(), "[ann bob cat]")
	p.expect("players", clone.Players, "[ann bob cat]")
}

func TestWhatIsPastALimitIsRefusedByName(t *testing.T) {
	p, ann, _, _ := trio(t)
	for _, c := range []struct {
		err  error
		want string
	}{
		{ann.Pick(make([]byte, lobby.MaxPick+1)), "1024"},
		{ann.Say(strings.Repeat("x", lobby.MaxChat+1)), "2048"},
		{ann.Say("\xff"), "text"},
		{ann.Play(-1), "0-16"},
		{ann.Play(17), "0-16"},
		{ann.Configure(lobby.Settings{}), "1-16"},
		{ann.Configure(lobby.Settings{Seats: 2, Details: make([]byte, lobby.MaxDetails+1)}), "196608"},
		{ann.Configure(lobby.Settings{Seats: 2, Options: lockstep.Options{Rollback: 31}}), "0-30"},
		{ann.Start(0, make([]byte, lobby.MaxConfig+1)), "65536"},
		{ann.Start(0, nil, make([]string, 17)...), "16"},
		{lobbylog.Profile{Name: strings.Repeat("x", lobby.MaxName+1)}.Check(), "128"},
		{lobbylog.Profile{Reach: make([]byte, ordering.MaxInfo)}.Check(), "addresses"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("got %v, want a refusal with %q", c.err, c.want)
		}
	}
	p.expect("messages sent", len(p.offered), "0")
}

func TestLargestMessagesFitAnEntry(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.Must(ann.Pick(make([]byte, lobby.MaxPick)), ann.Configure(lobby.Settings{Seats: 16, Details: make([]byte, lobby.MaxDetails)}))
	p.Must(ann.Start(0, make([]byte, lobby.MaxConfig), slices.Repeat([]string{"ann"}, 16)...))
	for _, entry := range p.offered {
		if len(entry.Data) >= ordering.MaxEntry {
			t.Errorf("a message has %d bytes", len(entry.Data))
		}
	}
	p.deliver()
	p.expect("the start's settings", len(p.state().Start.Settings.Details), "196608")
}

func TestMessageThatTheLogRefusesHasNoEffect(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.refuse = ordering.ErrBusy
	if err := ann.Arrange([]string{"cat"}); !errors.Is(err, ordering.ErrBusy) {
		t.Errorf("got %v, want ErrBusy", err)
	}
	p.refuse = nil
	p.deliver(ann.Start(0, nil))
	p.expect("seats", p.state().Start.Seats, "[ann bob cat ]")
}
