package lobbylog_test

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func TestHostIsTheMakerThenWhoeverItIsHandedTo(t *testing.T) {
	p, ann, _, cat := trio(t)
	p.expect("host", p.state().Host, "ann")
	if ann.PassHost("eve") == nil {
		t.Error("the role was passed to a stranger")
	}
	p.deliver(ann.PassHost("cat"))
	p.expect("host", p.state().Host, "cat")
	p.deliver(cat.Start(0, nil))
	p.expect("running", p.state().Running, "true")
}

func TestHostPassesAfterTenSecondsToTheLongestStandingWhoKeepsTheSettings(t *testing.T) {
	for name, absent := range map[string]func(*party){
		"disconnected": func(p *party) { p.away("ann") },
		"idle":         func(p *party) { p.deliver(p.lobbies["ann"].Idle(true)) },
	} {
		p, ann, _, _ := trio(t)
		p.deliver(ann.Configure(lobby.Settings{Seats: 3, Details: []byte("5 rounds")}))
		p.Run(time.Minute)
		absent(p)
		p.Run(9900 * time.Millisecond)
		p.expect(name+" for 9.9 s", p.state().Host, "ann")
		p.Run(100 * time.Millisecond)
		p.expect(name+" for 10 s", p.state().Host, "bob")
		p.expect("settings", p.state().Settings.Details, "5 rounds")
		p.back("ann")
		p.deliver(ann.Idle(false))
		p.Run(time.Minute)
		p.expect("once back", p.state().Host, "bob")
	}
}

func TestHostsAbsencesDoNotAddUp(t *testing.T) {
	p, _, _, _ := trio(t)
	for range 3 {
		p.away("ann")
		p.Run(8 * time.Second)
		p.back("ann")
		p.Run(time.Second)
	}
	p.expect("host", p.state().Host, "ann")
}

func TestHostWhoIsBackBeforeTheTakeoverIsHeardStays(t *testing.T) {
	p, _, bob, _ := trio(t)
	p.away("ann")
	bob.Tick(lobby.HostAway)
	p.expect("messages", len(p.offered), "1")
	p.back("ann")
	p.deliver()
	p.expect("host", p.state().Host, "ann")
}

func TestHostPassesAtOnceWhenItLeaves(t *testing.T) {
	p := newParty(t, 4, "ann")
	p.join("wes", 0)
	p.join("bob", 1)
	p.join("cat", 1)
	p.away("bob")
	p.leave("ann")
	p.expect("a player who is there", p.state().Host, "cat")
	p.leave("cat")
	p.expect("else one who is away", p.state().Host, "bob")
	p.leave("bob")
	p.expect("else a watcher", p.state().Host, "wes")
}

func TestAWatcherNeverTakesOverFromPlayers(t *testing.T) {
	p := newParty(t, 4, "ann", "bob")
	wes := p.join("wes", 0)
	p.deliver(p.lobbies["ann"].Idle(true), p.lobbies["bob"].Idle(true))
	p.Run(time.Minute)
	p.expect("while the players are idle", p.state().Host, "ann")
	p.away("ann")
	p.away("bob")
	p.Run(time.Minute)
	p.offer("wes", []byte{seizeMessage})
	p.deliver()
	p.expect("while they are away", p.state().Host, "ann")
	p.deliver(wes.Play(1))
	p.Run(time.Minute)
	p.expect("once it plays", p.state().Host, "wes")
}

// seizeMessage is the first byte of the message by which a member takes over.
const seizeMessage = 4

func TestAWatcherEndsARunOnlyAsHostOrWithNoPlayerPresent(t *testing.T) {
	p := newParty(t, 4, "ann", "bob")
	ann, wes := p.lobbies["ann"], p.join("wes", 0)
	p.deliver(ann.Play(0), ann.Start(0, nil))
	p.deliver(wes.Abandon())
	p.expect("running, after a watcher gave up", p.state().Running, "true")
	p.deliver(ann.End())
	p.expect("running, after a host that watches ended it", p.state().Running, "false")
	p.deliver(ann.Start(0, nil))
	p.leave("bob")
	p.deliver(wes.Abandon())
	p.expect("running, after a watcher gave up with no player left", p.state().Running, "false")
}

func TestRemovalIsRememberedByLatecomers(t *testing.T) {
	p, ann, bob, _ := trio(t)
	if ann.Remove("ann") == nil || ann.Remove("eve") == nil {
		t.Error("the host removed itself or a stranger")
	}
	p.deliver(ann.Remove("cat"))
	p.leave("cat")
	if dan := p.join("dan", 1); !bob.Removed("cat") || !dan.Removed("cat") || dan.Removed("bob") {
		t.Error("not exactly cat is removed")
	}
}

func TestIdleMemberTakesOverOnlyFromAHostThatIsOutOfReach(t *testing.T) {
	p, ann, bob, cat := trio(t)
	p.deliver(ann.Idle(true), bob.Idle(true), cat.Idle(true))
	p.Run(time.Minute)
	p.expect("while all are idle", p.state().Host, "ann")
	p.away("ann")
	p.Run(time.Minute)
	p.expect("once the host is away", p.state().Host, "bob")
}
