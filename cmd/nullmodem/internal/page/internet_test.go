package page

import (
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// seeSwitch waits until the internet switch stands as wanted, to the eye and to a screen reader.
func (w *window) seeSwitch(on bool, standing string) {
	w.t.Helper()
	w.await(`document.querySelector("[role=switch]").ariaChecked === "%t" && document.querySelector(".internet [role=status]").textContent === %q`, on, standing)
}

func TestInternetIsTurnedOnWhereItIsNeeded(t *testing.T) {
	in := testnet.NewInternet(t)
	relay := in.Server().Nullmodem("relay").Wait("ready").Texts("addrs")[0]
	far, _ := in.Behind(testnet.CarrierNAT)
	near, _ := in.Behind(testnet.CarrierNAT)
	host := far.Nullmodem("host", "--room", "den", "--players", "3", "--relay", relay)
	page := near.Nullmodem("--no-browser", "--lobby", "off", "--relay", relay).Wait("ready").Text("page")
	w := startChromiumOn(t, near).open(page)
	w.seeSwitch(true, "On")
	w.press("Use the internet")
	w.seeSwitch(false, "Off")

	code := host.Wait("joined").Text("code")
	w.fill("text", code)
	w.press("Go")
	w.see("Nobody on your network has that code")
	w.press("Turn it on and look")
	w.see("through a relay")
	w.seeCode(code)
	w.see("The code works from anywhere")
	w.press("Leave room")

	w.see("Plug in a friend")
	w.press("Use the internet")
	w.seeSwitch(false, "Off")
	w.press("Host a room")
	w.await(`document.querySelector("#public").click() ?? true`)
	w.see("A public room needs the internet")
	w.press("Turn it on and open")
	w.await(`document.querySelector(".heading .public")`)
	w.seeSwitch(true, "On")
	stranger := dialOn(t, far, far.Nullmodem("--no-browser", "--lobby", "off", "--relay", relay, "--home", t.TempDir()))
	stranger.until("one public room, beside the one on its LAN", func() bool {
		rooms := stranger.State.Rooms
		return len(rooms) == 2 && !rooms[0].Public && rooms[1].Public
	})
}

func TestPathsAreToldInWords(t *testing.T) {
	state := lobby.State{Members: []lobby.Member{{Person: "a", Player: true}, {Person: "b", Player: true}, {Person: "c"}}}
	state.Members[2].Name = "cy"
	for _, test := range []struct {
		to, via  string
		path     string
		want     string
		punching bool
	}{
		{"b", "", node.PathQUIC, "direct", false},
		{"b", "", node.PathTCP, "direct, over TCP", false},
		{"b", "", node.PathRelayed, "through a relay", false},
		{"b", "", node.PathLimitedRelay, "through a public relay", true},
		{"c", "", node.PathLimitedRelay, "through a public relay", false},
		{"b", "c", node.PathLimitedRelay, "through " + isolate("cy"), false},
		{"b", "", node.PathNone, "", false},
	} {
		route := node.Route{Person: test.to, Via: test.via, Path: test.path}
		got, waits := path(&state, route), punching(&state, &node.Status{Routes: []node.Route{route}}, "a")
		if got != test.want || waits != test.punching {
			t.Errorf("%+v: got %q and %t", test, got, waits)
		}
	}
}

func TestObstacleStandsInTheWayOfStart(t *testing.T) {
	w := startChromium(t).open(run(t, listen(t, "ada")).URL())
	w.press("Host a room")
	w.press("Open the room")
	w.see("Beyond it, the code needs the internet on")
	w.seeSwitch(false, "Off")
	w.await(`await import("./store.js").then(({ state, redraw }) => {
		state.room.obstacle = "ada and bob are joined only by a public relay";
		redraw();
	}).then(() => document.querySelector("[role=alert]").textContent.includes("only by a public relay") &&
		document.querySelector("[role=alert] + footer button").disabled)`)
}
