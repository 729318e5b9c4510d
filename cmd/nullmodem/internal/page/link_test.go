package page

import (
	"bytes"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testbuildbot"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

// gameBoyOwner is a node and its page, with a pad that the test holds for a number of frames.
type gameBoyOwner struct {
	*window
	node         *Server
	held, frames atomic.Int32
}

func (o *gameBoyOwner) hold(buttons emu.Buttons, frames int32) {
	o.held.Store(int32(buttons))
	end := o.frames.Load() + frames
	eventually(o.t, "the game to run", func() bool { return o.frames.Load() >= end })
	o.held.Store(0)
}

func (o *gameBoyOwner) hasSaved(want ...byte) bool {
	files, _ := filepath.Glob(filepath.Join(o.node.app.Home.Dir(), "saves", "*.srm"))
	if len(files) != 1 {
		return false
	}
	save, _ := os.ReadFile(files[0]) // it may be in the middle of being replaced
	return bytes.HasPrefix(save, want)
}

// stop ends the game, and returns its work RAM.
func (o *gameBoyOwner) stop() []byte {
	o.node.app.Leave()
	game, state := o.node.app.Play.Handover.Take()
	console, err := o.node.app.Play.System(game.File(), "").Open(emu.Config{Game: game.File()})
	must(o.t, err)
	defer console.Close()
	must(o.t, console.Restore(state.Data))
	ram, err := console.RAM()
	must(o.t, err)
	return ram
}

func TestTwoFriendsPlugInTradeAndGoOnAlone(t *testing.T) {
	t.Setenv(retroarch.Variable, "off")
	core, boot := testgames.LinkedCore(t), int32(3)
	if cores := filepath.SplitList(os.Getenv(testgames.LinkCoresVariable)); len(cores) > 0 {
		core, boot = cores[0], 200
	}
	library, err := os.ReadFile(core)
	must(t, err)
	server, browser := testbuildbot.Start(t), startChromium(t)
	folders := []string{filepath.Dir(testgames.Trader(t, 1, false)), filepath.Dir(testgames.Trader(t, 2, false))}
	var peers []string
	playAlone := func(name, game string) *gameBoyOwner {
		o := &gameBoyOwner{node: newPlayer(t, server, name, peers...)}
		a := o.node.app
		a.Play.Pads = func(int, int) emu.Pad {
			o.frames.Add(1)
			return emu.Pad{Buttons: emu.Buttons(o.held.Load())}
		}
		must(t, home.WriteFile(filepath.Join(a.CoreDir, "sameboy_libretro.so"), library))
		must(t, a.Home.Update(func(settings *home.Settings) { settings.GameDirs = folders }))
		a.Scan()
		o.window, peers = browser.open(o.node.URL()), a.Node.Addrs()
		o.press("Library")
		o.see(game)
		o.screenshot("link-library")
		o.press("Play " + game)
		o.hold(0, boot)
		o.hold(emu.Up, 3) // the game counts that, and never saves it
		return o
	}
	ada, bob := playAlone("ada", "trader1"), playAlone("bob", "trader2")

	ada.press("Link")
	ada.fill("name", "den")
	ada.screenshot("link-dialog")
	ada.press("Open the room")
	bob.press("Play")
	bob.see("den")
	bob.press("Join den")
	ada.press("Let bob in")
	bob.press("Ready")
	ada.seeGuestReady()
	bob.screenshot("link-room")
	ada.press("Start")
	eventually(t, "the mirror", func() bool { return ada.node.app.Status().Session.Status().Link == play.Mirror })
	ada.hold(0, 10)
	ada.hold(emu.A, 5)
	eventually(t, "both to keep the trade", func() bool { return ada.hasSaved('T', 2, 1) && bob.hasSaved('T', 1, 1) })

	const aspect = `Number(document.querySelector("canvas").style.getPropertyValue("--aspect")).toFixed(1)`
	bob.await(aspect + ` === "1.1"`)
	bob.press("Peek")
	bob.await(aspect + ` !== "1.1"`)
	bob.screenshot("link-peek")

	bob.press("Unplug")
	ada.see("cable is unplugged")
	ada.press("Unplug")
	for i, o := range []*gameBoyOwner{ada, bob} {
		eventually(t, "the game to go on alone", func() bool { return o.node.app.Status().Offline })
		o.hold(0, 10)
		o.screenshot("link-alone")
		if ram := o.stop(); ram[testgames.TraderPresses] != 1 || int(ram[testgames.TraderItem]) != 2-i {
			t.Errorf("player %d's game has restarted, or lost the trade: its RAM is %v", i+1, ram[:5])
		}
	}
}

func TestAPlayerIsAskedBeforeLinkingRestartsTheGame(t *testing.T) {
	node := newPlayer(t, testbuildbot.Start(t), "ada")
	library, err := os.ReadFile(testgames.Core(t, "gambatte"))
	must(t, err)
	must(t, home.WriteFile(filepath.Join(node.app.CoreDir, "gambatte_libretro.so"), library))
	must(t, node.app.SetFolder(filepath.Dir(testgames.Trader(t, 1, false)), true))
	w := startChromium(t).open(node.URL())
	w.press("Library")
	w.press("Play trader1")
	w.press("Link")
	w.see("Gambatte has no link cable, so the game starts again from its save")
}
