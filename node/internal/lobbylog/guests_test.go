package lobbylog_test

import (
	"fmt"
	"testing"

	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func player(id int, name string) lobby.Guest {
	return lobby.Guest{ID: id, Name: name, Plays: true, Seat: id}
}

func (p *party) expectGuests(person, want string) {
	p.Helper()
	m := p.member(person)
	p.expect(person, fmt.Sprintf("%d own of %d, plays %t, %v", m.OwnLocals(), m.Locals, m.Player, m.Guests), want)
}

func TestOfTwoGuestsWhoAskForTheLastSeatOneWatches(t *testing.T) {
	p, ann, bob, _ := trio(t)
	before := ann.Copy()
	p.deliver(ann.SetGuest(player(1, "Gil")), bob.SetGuest(player(1, "Hal")))
	p.join("dan", 0)
	p.expectGuests("ann", "1 own of 2, plays true, [{1 Gil true 1}]")
	p.expectGuests("bob", "1 own of 1, plays true, [{1 Hal false -1}]")
	p.expect("an earlier copy", before.Members[0].Guests, "[]")

	p.deliver(ann.RemoveGuest(1), bob.SetGuest(player(1, "Hal")))
	p.expectGuests("ann", "1 own of 1, plays true, []")
	p.expectGuests("bob", "1 own of 2, plays true, [{1 Hal true 1}]")
}

func TestGuestsKeepTheirSeatsWhateverTheirMemberDoes(t *testing.T) {
	p, ann, _, _ := trio(t)
	p.deliver(ann.Play(0), ann.SetGuest(player(1, "Gil")), ann.SetGuest(player(2, "Hal")))
	if ann.Play(1) == nil {
		t.Error("a fifth player was not refused")
	}
	p.deliver()
	p.expectGuests("ann", "0 own of 2, plays true, [{1 Gil true 1} {2 Hal true 2}]")
}

func TestHostUnseatsGuests(t *testing.T) {
	p := newParty(t, 4, "ann", "bob")
	ann, bob := p.lobbies["ann"], p.lobbies["bob"]
	p.deliver(bob.SetGuest(player(1, "Gil")), bob.SetGuest(player(2, "Hal")), ann.Configure(lobby.Settings{Seats: 3}))
	p.expectGuests("bob", "1 own of 2, plays true, [{1 Gil true 1} {2 Hal false -1}]")
	p.deliver(ann.Arrange([]string{"ann"}))
	p.expectGuests("bob", "0 own of 0, plays false, [{1 Gil false -1} {2 Hal false -1}]")
}

func TestGuestsOutlastAReconnectionButNoRestart(t *testing.T) {
	p, _, bob, _ := trio(t)
	p.deliver(bob.SetGuest(player(1, "Gil")))
	p.reconnect("bob", bob)
	p.deliver()
	p.expectGuests("bob", "1 own of 2, plays true, [{1 Gil true 1}]")
	p.join("bob", 1)
	p.expectGuests("bob", "1 own of 1, plays true, []")
}

func TestGuestSpeaksUnderItsOwnName(t *testing.T) {
	p, ann, bob, _ := trio(t)
	p.deliver(bob.SetGuest(player(7, "Gil")), bob.SayAs(7, "hello"))
	line := ann.State().Chat[0]
	p.expect("line", fmt.Sprintf("%s %d %s %s", line.Person, line.Guest, line.Name, line.Text), "bob 7 Gil hello")
	if ann.SayAs(7, "not mine") == nil {
		t.Error("a member spoke for another's guest")
	}
}

func TestGuestPastTheLimitIsRefused(t *testing.T) {
	p, ann, _, _ := trio(t)
	for id := range lobby.MaxGuests {
		p.Must(ann.SetGuest(lobby.Guest{ID: id + 1}))
	}
	if ann.SetGuest(lobby.Guest{ID: 100}) == nil {
		t.Error("no error")
	}
}
