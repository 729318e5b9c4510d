package page

import (
	"strings"
	"testing"

	"github.com/coder/websocket/wsjson"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/discovery"
)

// seeCode waits for the short code that the screen shows.
func (w *window) seeCode(code string) {
	w.t.Helper()
	w.await(`document.querySelector(".words p").textContent === %s`, encode(code))
}

func TestFriendsAreAddedByCodeAndRemoved(t *testing.T) {
	const name = `<i>bob</i>`
	adaPage := run(t, listen(t, "ada"))
	ada := adaPage.app.Node
	bob := listen(t, name, ada.Addrs()...)
	run(t, bob)
	w := startChromium(t).open(adaPage.URL())
	w.press("Friends")
	w.see("No friends yet")
	first := ada.Code()
	w.seeCode(first)
	w.await(`document.querySelector("details input").value === %s`, encode(ada.Contact()))

	w.fill("text", first)
	w.press("Add")
	w.see("That is your own code")
	w.fill("text", " “"+strings.ToUpper(strings.ReplaceAll(bob.app.Node.Code(), "-", " "))+"” ")
	w.press("Add")
	w.see(befriended)
	w.see(name + "Online")
	must(t, bob.app.Node.Close())
	w.see(name + "Offline")

	w.press("Remove " + name)
	w.press("Remove")
	w.see("No friends yet")
	if ada.Code() == first {
		t.Error("the code that the friend may hold is still good")
	}
	w.seeCode(ada.Code())
	w.await(`document.activeElement.name === "text"`)
}

func TestEachPastedTextLeadsWhereItShould(t *testing.T) {
	adaPage := run(t, listen(t, "ada"))
	ada, bob := dial(t, adaPage.URL(), nil), dial(t, run(t, listen(t, "bob", adaPage.app.Node.Addrs()...)).URL(), nil)
	ada.do("host", object{"game": play.Paddles, "password": "fish"})
	ada.until("the room", func() bool { return ada.State.Room != nil })
	room, me := *ada.State.Room, ada.State.Me
	fourWords := strings.Join(strings.Split(me.Code, "-")[:4], "-")
	for text, want := range map[string]string{
		room.Code:       "invite to a room",
		room.Invite:     "invite to a room",
		"127.0.0.1":     "no friend’s code",
		"hello":         "no friend’s code",
		fourWords:       "mistyped",
		me.Contact[:30]: "cut short",
	} {
		if got := bob.ask("befriend", object{"text": text}); !strings.Contains(got, want) || bob.Result != nil {
			t.Errorf("adding %q: got %q and %v, want a word of %q", text, got, bob.Result, want)
		}
	}
	if bob.do("join", object{"text": me.Code}); bob.Result != befriended {
		t.Errorf("a friend's code in the box for invites gave %v", bob.Result)
	}
	ada.until("the friend who added it", func() bool { return len(ada.State.Friends) == 1 && ada.State.Friends[0].Name == "bob" })
	bob.do("join", object{"text": room.Code})
	bob.untilMembers("the path to the host", func(m []memberView) bool { return len(m) == 2 && m[0].Path == "direct" })

	// A friend can be added from inside a room, by a contact and with no LAN between.
	cyPage := run(t, listen(t, "cy"))
	bob.do("befriend", object{"text": cyPage.app.Node.Contact()})
	bob.until("both friends", func() bool { return len(bob.State.Friends) == 2 && bob.State.Friends[1].Online })
}

func TestSearchForAFriendEndsQuietlyWhenCancelled(t *testing.T) {
	s := run(t, listen(t, "ada"))
	c := dial(t, s.URL(), nil)
	const search = 100
	must(t, wsjson.Write(t.Context(), c.conn, object{"id": search, "do": "befriend", "text": discovery.ContactCode(nil).String()}))
	// The first of these may overtake the search.
	for c.Reply != search {
		c.reply = reply{}
		must(t, wsjson.Write(t.Context(), c.conn, object{"id": 1, "do": "befriend"}))
		c.until("a reply", func() bool { return c.Reply != 0 })
	}
	if c.Error != "" || c.Result != nil {
		t.Errorf("got %+v", c.reply)
	}
}
