package page

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/buildbot"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testbuildbot"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/node"
)

var nestopiaZip = testbuildbot.Latest + "nestopia_libretro.so.zip"

// newMachine hides this machine's cores, and gives its user a Downloads folder with a zipped game.
func newMachine(t *testing.T) {
	rom, err := os.ReadFile(testgames.LJ65(t))
	must(t, err)
	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv(retroarch.Variable, "off")
	must(t, home.WriteFile(filepath.Join(user, "Downloads", "LJ65.zip"), testbuildbot.Zip(t, map[string][]byte{"LJ65.nes": rom})))
}

// newPlayer runs a node with an empty home folder, whose cores come from a server.
func newPlayer(t *testing.T, server *testbuildbot.Server, name string, peers ...string) *Server {
	dir := t.TempDir()
	n, err := node.Start(node.Config{App: "page test", Home: dir, Name: name, NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}, Peers: peers})
	must(t, err)
	t.Cleanup(func() { n.Close() })
	s, err := Serve(app.New(t.Context(), app.Config{
		Node: n, Home: n.Home(), Buildbot: buildbot.Server(server.URL), CoreDir: systems.CoreDir(dir),
		Play: play.Config{Systems: systems.With(libretro.System{Home: dir})},
	}), Config{})
	must(t, err)
	return run(t, s)
}

// screenshot writes a picture of the window to the folder in $NULLMODEM_SHOTS, if that is set.
func (w *window) screenshot(name string) {
	dir := os.Getenv("NULLMODEM_SHOTS")
	if dir == "" {
		return
	}
	var shot struct{ Data string }
	must(w.t, w.try(w.session, "Page.captureScreenshot", object{}, &shot))
	png, err := base64.StdEncoding.DecodeString(shot.Data)
	must(w.t, err)
	must(w.t, home.WriteFile(filepath.Join(dir, name+".png"), png))
}

// choose picks a value in the open dialog's menu with this name.
func (w *window) choose(name, value string) {
	w.t.Helper()
	w.await(`[...document.querySelectorAll("dialog select[name=%s]")].some((s) => (s.value = %s, s.dispatchEvent(new Event("change"))))`, name, encode(value))
}

func TestFromADownloadedZipToAMatchByClicksAlone(t *testing.T) {
	server, browser := testbuildbot.Start(t, "nestopia"), startChromium(t)
	newMachine(t)
	ada := newPlayer(t, server, "ada")
	host := browser.open(ada.URL())
	host.see("Have a game of your own?")
	host.screenshot("1-start")
	host.press("Find games in Downloads")
	host.see("Needs Nestopia")
	host.screenshot("2-library")
	host.press("Host LJ65")
	host.see("Licence: GPLv2. It is downloaded from " + server.URL + nestopiaZip)
	host.screenshot("3-host")
	if server.Requests() > 0 {
		t.Error("the server was contacted before the player agreed")
	}

	// The first download stalls and is stopped, and the second is cut off.
	cut := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "1000")
		fmt.Fprintf(w, "%400s", "")
		_ = http.NewResponseController(w).Flush()
	}
	whole := server.Handle(nestopiaZip, func(w http.ResponseWriter, r *http.Request) { cut(w, r); <-r.Context().Done() })
	host.press("Get Nestopia and open")
	host.await(`document.querySelector("dialog progress").position === 0.4`)
	host.screenshot("3-progress")
	host.press("Stop the download")
	host.see("The download was stopped.")
	server.Handle(nestopiaZip, cut)
	host.press("Get Nestopia and open")
	host.see("nestopia_libretro.so.zip: it was cut off")
	host.screenshot("3-cut")
	server.Handle(nestopiaZip, whole)
	host.press("Get Nestopia and open")
	host.see("Free seat")

	bob := newPlayer(t, server, "bob", ada.app.Node.Addrs()...)
	guest := browser.open(bob.URL())
	guest.press("Join ada’s room")
	host.press("Let bob in")
	guest.see("You do not have “LJ65”")
	guest.screenshot("4-guest-game")
	guest.press("Find games in Downloads")
	guest.see("The host plays on Nestopia")
	guest.screenshot("5-guest-core")
	guest.press("Get Nestopia")
	eventually(t, "the guest to tell the room that it has loaded the game", func() bool {
		room := bob.app.Status().Session
		state := room.Room().Lobby()
		me, _ := state.Member(room.Room().Self())
		return play.HasGame(me, room.Status().Setup)
	})
	guest.press("Ready")
	host.seeGuestReady()
	host.screenshot("6-room")
	host.press("Start")
	eventually(t, "both to play", func() bool { return min(ada.frame(), bob.frame()) > 120 })
	guest.await(`document.querySelector("canvas").width >= 256 && !document.querySelector(".hold")`)
	guest.screenshot("7-match")
}

func TestAPickedCoreAndItsOptionsAreRemembered(t *testing.T) {
	server, browser := testbuildbot.Start(t, "nestopia", "fceumm"), startChromium(t)
	newMachine(t)
	s := newPlayer(t, server, "ada")
	w := browser.open(s.URL())
	w.press("Find games in Downloads")
	w.press("Play LJ65")
	w.press("Get Nestopia")
	w.press("Stop")

	w.press("Library")
	w.press("Core and options of LJ65")
	w.choose("core", "fceumm")
	w.press("Get FCEUmm")
	w.choose("nestopia_palette", "consumer") // the test's server has Nestopia under each name
	library, _ := s.app.Library()
	hash := library.Games[0].Hash
	eventually(t, "the pick to be stored", func() bool {
		pick := s.app.Home.Settings().Cores[hash]
		return pick.Core == "fceumm" && pick.Options["nestopia_palette"] == "consumer"
	})
	w.screenshot("options")
	w.press("Done")

	palette := func() string {
		choice, err := s.app.CoreChoice(hash)
		must(t, err)
		must(t, choice.Problem)
		for _, option := range choice.Options {
			if option.Key == "nestopia_palette" {
				return choice.Current + " " + option.Value
			}
		}
		return ""
	}
	w.press("Host LJ65")
	w.press("Open the room")
	w.see("Free seat")
	if got := s.app.Status().Session.Status().Setup.Options["nestopia_palette"]; got != "consumer" || palette() != "fceumm consumer" {
		t.Errorf("the room's palette is %q, and the game's %q", got, palette())
	}
	w.press("Change the core")
	w.choose("core", "nestopia")
	eventually(t, "the room to change its core", func() bool {
		return s.app.Status().Session.Status().Setup.Options["nestopia_palette"] != "consumer"
	})

	// A pick whose option or core has gone does not stop the game.
	usual := palette()
	for _, pick := range []home.CorePick{{Core: "nestopia", Options: map[string]string{"dropped": "on"}}, {Core: "deleted"}} {
		must(t, s.app.Home.Update(func(settings *home.Settings) { settings.Cores[hash] = pick }))
		if got := palette(); got != usual {
			t.Errorf("with %v the palette is %q, want %q", pick, got, usual)
		}
	}
}

func TestAGuestLooksUpACoreThatIsNotTrusted(t *testing.T) {
	server, browser := testbuildbot.Start(t, "nestopia"), startChromium(t)
	newMachine(t)
	const file = "nes_fork_libretro.so"
	fork := bytes.ReplaceAll(server.Library, []byte("Nestopia\x00"), []byte("NES Fork\x00"))
	server.Put(testbuildbot.Latest+file+".zip", testbuildbot.Zip(t, map[string][]byte{file: fork}))
	ada := newPlayer(t, server, "ada")
	must(t, home.WriteFile(filepath.Join(ada.app.CoreDir, file), fork))
	game, err := play.LoadGame(filepath.Join(downloadsFolder(), "LJ65.zip"))
	must(t, err)
	must(t, ada.app.Begin(app.Host(ada.app.Node, game, play.Rules{Seats: 2}, node.RoomConfig{Name: "den"}, node.Entrance{})))

	bob := newPlayer(t, server, "bob", ada.app.Node.Addrs()...)
	w := browser.open(bob.URL())
	w.press("Join den")
	w.see("You do not have")
	w.press("Find games in Downloads")
	w.press("Look for it at libretro")
	w.see(`has no core named "NES Fork"`)
	server.Put(testbuildbot.Index, fmt.Appendf(nil, "2026-01-31 %x %s.zip", crc32.ChecksumIEEE(fork), file))
	w.press("Look for it at libretro")
	w.see("Licence: not stated")
	w.press("Get nes_fork")
	eventually(t, "the guest to load the game", func() bool { return bob.app.Status().Session.Status().Loaded })
}
