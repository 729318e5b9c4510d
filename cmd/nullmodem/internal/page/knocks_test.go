package page

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestStrangersKnockDuringAGame(t *testing.T) {
	const eveName = `<img src=x onerror=alert(1)> and a name that goes on and on and on`
	adaPage := run(t, listen(t, "ada"))
	addrs := adaPage.app.Node.Addrs()
	browser := startChromium(t)
	ada := browser.open(adaPage.URL())
	bob, eve := browser.open(run(t, listen(t, "bob", addrs...)).URL()), browser.open(run(t, listen(t, eveName, addrs...)).URL())
	noKnocks := `!document.querySelector(".knock") && !document.title.includes("knocking")`
	ada.press("Host a room")
	ada.fill("name", "den")
	ada.press("Open the room")

	bob.press("Join den")
	bob.see("Waiting for somebody in the room to let you in")
	ada.see("bob is knocking")
	bob.press("Cancel")
	ada.await("%s", noKnocks)

	ada.press("Start")
	ada.seeGameMove()
	eve.press("Join den")
	bob.press("Join den")
	ada.see(eveName + " is knocking")
	ada.see("bob is knocking")
	ada.await(`!document.querySelector("img") && document.title.includes("knocking") && document.activeElement.matches(".stage")`)
	ada.await(`[...document.querySelectorAll(".knock button")].every((button) => {
		const { x, y, width, height } = button.getBoundingClientRect();
		return document.elementFromPoint(x + width / 2, y + height / 2) === button;
	})`)
	ada.press("Turn " + eveName + " away")
	eve.see("Somebody in the room turned you away")
	ada.press("Always let bob in")
	bob.seeGameMove()
	ada.await(`%s && document.activeElement.matches(".stage")`, noKnocks)

	ada.press("Friends")
	ada.see("Enters your rooms without knocking")
	ada.press("Make bob knock")
	eventually(t, "the choice to be undone", func() bool { return len(adaPage.app.Home.Settings().AlwaysLetIn) == 0 })
}

func TestBothTerminalsTellOfAKnock(t *testing.T) {
	lan := testnet.New(t, 2)
	host := lan.Host(0).Nullmodem("host", "--room", "den", "--no-browser")
	page := dialOn(t, lan.Host(0), host)
	knock := func() *testnet.Process {
		guest := lan.Host(1).Nullmodem("join", "den")
		guest.Wait(string(play.Knocking))
		page.until("the knock", func() bool { return len(page.State.Knocks) == 1 })
		return guest
	}
	told := func(want string) {
		eventually(t, "the events "+want, func() bool {
			var got []bool
			for _, e := range host.Events("knock") {
				got = append(got, e.Bool("waiting") && e.Text("name") == "p1")
			}
			return fmt.Sprint(got) == want
		})
	}
	guest := knock()
	told("[true]")
	guest.Signal(os.Interrupt)
	guest.ExitStatus()
	page.until("the knock to go", func() bool { return len(page.State.Knocks) == 0 })
	told("[true false]")

	guest = knock()
	page.do("turnAway", object{"person": page.State.Knocks[0].ID})
	if status := guest.ExitStatus(); status != 1 || !strings.Contains(guest.Stderr(), "turned you away") {
		t.Errorf("the guest ended with status %d and %q", status, guest.Stderr())
	}
}
