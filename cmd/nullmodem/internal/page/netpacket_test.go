package page

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testbuildbot"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

func TestGameBoyAdvancesAreLinkedFromTheLibrary(t *testing.T) {
	t.Setenv(retroarch.Variable, "off")
	core, err := os.ReadFile(testgames.NetpacketCore(t))
	must(t, err)
	cartridge, err := os.ReadFile(testgames.GBA(t))
	must(t, err)
	games := t.TempDir()
	must(t, home.WriteFile(filepath.Join(games, "ruby.gba"), cartridge))
	server, browser := testbuildbot.Start(t), startChromium(t)
	var peers []string
	arrive := func(name string) (*window, *app.App) {
		node := newPlayer(t, server, name, peers...)
		a := node.app
		must(t, home.WriteFile(filepath.Join(a.CoreDir, "gpsp_libretro.so"), core))
		must(t, a.Home.Update(func(settings *home.Settings) { settings.GameDirs = []string{games} }))
		a.Scan()
		peers = a.Node.Addrs()
		return browser.open(node.URL()), a
	}
	ada, host := arrive("ada")
	bob, guest := arrive("bob")

	ada.press("Library")
	ada.press("Link ruby")
	ada.fill("name", "den")
	ada.press("Open the room")
	bob.press("Join den")
	ada.press("Let bob in")
	ada.see("own console")
	must(t, host.Choose(func(c *app.Choice) { c.Seats = 3 }))
	bob.press("Ready")
	ada.seeGuestReady()
	ada.screenshot("netpacket-room")

	// A watcher has nothing to see, and is linked once it has a seat.
	room := host.Status().Session.Room()
	players := room.Lobby().Players
	must(t, host.Status().Session.Arrange(players[:1]))
	eventually(t, "bob to watch", func() bool { return len(room.Lobby().Players) == 1 })
	must(t, host.Status().Session.Start())
	bob.see("nothing to watch")
	bob.screenshot("netpacket-watcher")
	must(t, host.Status().Session.Arrange(players))
	ada.see("Linked to")
	ada.screenshot("netpacket-game")
	eventually(t, "the cable", func() bool { return host.Status().Session.Status().Link == play.Cable })
	if host.Pause(true) == nil {
		t.Error("the linked game was paused")
	}
	ada.await(`!document.querySelector('[aria-label^="Pause"]')`)

	// Bob's console hears of the link later than ada's, in a frame of its own.
	bobs := guest.Status().Session
	eventually(t, "bob's end of the cable", func() bool { return bobs.Status().Link == play.Cable })
	linkedAt := bobs.Status().Frame
	eventually(t, "bob's console to run linked", func() bool { return bobs.Status().Frame > linkedAt+1 })
	bob.press("Unplug")
	ada.see("is down")
	eventually(t, "bob's game to go on alone", func() bool { return guest.Status().Offline })
	guest.Leave()
	_, state := guest.Play.Handover.Take()
	if !bytes.Contains(state.Data, []byte("start1")) {
		t.Error("bob's console was switched off in between")
	}
}
