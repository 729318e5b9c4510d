package page

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
)

// seeGameMove waits for two different pictures on the canvas.
func (w *window) seeGameMove() {
	w.t.Helper()
	w.await(`(() => {
		const canvas = document.querySelector("canvas");
		if (canvas.width < 320 || document.querySelector(".hold")) return false;
		const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
		const sum = pixels.reduce((sum, pixel) => (sum * 31 + pixel) | 0, 0);
		const before = window.lastPicture;
		window.lastPicture = before === undefined || before === sum ? sum : undefined;
		return window.lastPicture === undefined;
	})()`)
}

// eventually waits for something that has no event of its own.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// holds waits until the node has exactly these buttons down for a player.
func (s *Server) holds(t testing.TB, local int, want emu.Buttons) {
	t.Helper()
	eventually(t, fmt.Sprintf("buttons %b on pad %d", want, local), func() bool {
		s.tabs.pads.read(local) // that takes any tap which is over
		return s.tabs.pads.read(local).Buttons == want
	})
}

func (s *Server) frame() int {
	return s.app.Status().Session.Status().Frame
}

// seeLeftPaddleAt waits until the first player's paddle is at the top or bottom of its side.
func (w *window) seeLeftPaddleAt(top bool) {
	w.t.Helper()
	w.await(`(() => {
		const canvas = document.querySelector("canvas");
		const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
		const scale = canvas.width / 320, rows = [];
		for (let y = 40; y < 232; y++) for (let x = 12; x < 18; x++) {
			const [r, g, b] = data.subarray(4 * scale * (y * canvas.width + x));
			if (r === 0x35 && g === 0xb4 && b === 0xff) rows.push(y);
		}
		const middle = rows[rows.length >> 1];
		return %t ? middle < 80 : middle > 190;
	})()`, top)
}

func TestTwoPagesPlayAMatch(t *testing.T) {
	const roomName, greeting = `<img src=x onerror=document.title='run'>`, `<b>hello</b> &amp; welcome`
	adaPage := listen(t, "ada")
	bobPage := listen(t, "bob", adaPage.app.Node.Addrs()...)
	var troubles atomic.Int32
	adaPage.app.Play.Report = func(e play.Event) {
		if e.Kind == play.Desync || e.Kind == play.Seat && !e.Playing {
			troubles.Add(1)
		}
	}
	run(t, adaPage)
	run(t, bobPage)
	browser := startChromium(t)
	ada, bob := browser.open(adaPage.OneTimeURL()), browser.open(bobPage.OneTimeURL())

	bob.see("No rooms yet")
	ada.press("Host a room")
	ada.fill("name", roomName)
	ada.press("Open the room")
	bob.see(roomName)
	bob.press("Join " + roomName)
	ada.press("Let bob in")
	bob.see("Leave room")
	bob.fill("text", greeting)
	bob.press("Send")
	ada.see("bob " + greeting)
	for _, w := range []*window{ada, bob} {
		w.see(roomName)
		w.await(`!document.querySelector("img") && document.title !== "run"`)
	}
	bob.press("Ready")
	ada.seeGuestReady()
	ada.press("Start")
	ada.seeGameMove()
	bob.seeGameMove()

	steer := func(key string, button emu.Buttons) {
		ada.key(key, true)
		adaPage.holds(t, 0, button)
		ada.seeLeftPaddleAt(button == emu.Up)
		bob.seeLeftPaddleAt(button == emu.Up)
		ada.key(key, false)
	}
	steer("ArrowUp", emu.Up)
	bob.key("KeyX", true)
	bobPage.holds(t, 0, emu.A)

	ada.reload()
	ada.seeGameMove()
	steer("ArrowDown", emu.Down)

	// A frozen tab runs no script at all, which is the worst that hiding does to one.
	bob.call("Emulation.setFocusEmulationEnabled", object{"enabled": false})
	bob.call("Page.setWebLifecycleState", object{"state": "frozen"})
	bobPage.holds(t, 0, 0)
	playOn := func() {
		goal := adaPage.frame() + 60
		eventually(t, "the game to go on", func() bool { return adaPage.frame() >= goal })
		ada.seeGameMove()
	}
	playOn()
	must(t, browser.try("", "Target.closeTarget", object{"targetId": bob.target}, nil))
	playOn()
	if n := troubles.Load(); n > 0 {
		t.Errorf("%d desyncs or lost seats", n)
	}

	adaPage.app.Stop(nil)
	ada.see("nullmodem has stopped")
}

// plugIn gives the page a stick that the browser has no standard mapping for, with a hat.
const plugIn = `window.stick = { id: "Arcade stick", mapping: "", axes: [0, 0, -1, 1.286], buttons: Array.from({ length: 6 }, () => ({ pressed: false })) };
	navigator.getGamepads = () => [null, stick];
	dispatchEvent(new Event("gamepadconnected"));`

func TestControlsAreRemappedAndRemembered(t *testing.T) {
	s := run(t, listen(t, "ada"))
	w := startChromium(t).open(s.URL())
	w.press("Controls")
	w.press("AX")
	w.see("Press what should be A")
	w.key("Space", true)
	w.key("Space", false)
	must(t, w.evaluate(plugIn, nil))
	w.press("BButton 0")
	w.see("Press what should be B")
	must(t, w.evaluate("stick.axes[2] = 1", nil))
	w.see("BAxis 2 +")
	eventually(t, "the stick's layout to be stored", func() bool { return slices.Contains(s.app.Home.Settings().Controls, '+') })

	w.reload()
	w.press("Play paddles now")
	w.seeGameMove()
	w.key("KeyX", true)
	w.key("KeyS", true)
	s.holds(t, 0, emu.X)
	w.key("KeyS", false)
	w.key("Space", true)
	s.holds(t, 0, emu.A)
	must(t, w.evaluate(plugIn+"stick.axes[2] = 1", nil))
	s.holds(t, 0, emu.A|emu.B)
	must(t, w.evaluate("stick.axes[3] = -5 / 7", nil))
	s.holds(t, 0, emu.A|emu.B|emu.Up|emu.Right)
}

func TestFolderIsAddedScannedAgainAndForgotten(t *testing.T) {
	s, folder := run(t, listen(t, "ada")), t.TempDir()
	w := startChromium(t).open(s.URL())
	w.press("Library")
	w.press("Add a folder")
	w.await(`document.querySelector("dialog input").value`)
	w.fill("path", folder)
	w.press("Use this folder")
	w.see("No games in these folders")
	must(t, os.WriteFile(filepath.Join(folder, "Pong.nes"), []byte("a game"), 0o600))
	w.press("Scan again")
	w.see("Pong")
	w.press("Forget " + folder)
	w.see("Bring your own games")
}

// The worklet is given a tone by a clock that is 0.3% off, in frames that come up to
// 12 ms late, and then nothing. A gap or a skip shows as a jump between two samples.
func TestSoundFollowsTheNodesClockWithoutCrackle(t *testing.T) {
	s := run(t, listen(t, "ada"))
	w := startChromium(t).open(s.URL())
	w.see("No rooms yet")
	var heard []struct{ Jump, Gaps, Reserve float64 }
	must(t, w.evaluate(`(async () => {
		Object.assign(window, { sampleRate: 48000, AudioWorkletProcessor: class { port = {} }, registerProcessor: (_, made) => window.Speaker = made });
		await import("./speaker.js");
		return [0.997, 1.003].map((pace) => {
			const speaker = new Speaker(), output = [new Float32Array(128), new Float32Array(128)];
			let frame = 0, phase = 0, last = 0, jump = 0, gaps = 0, reserve = 0;
			for (let now = 0; now < 61; now += 128 / 48000) {
				for (; now < 60 && frame / 60 / pace + (frame * 7 % 13) / 1000 <= now; frame++) {
					const samples = Int16Array.from({ length: 2 * 735 }, (_, i) => 16384 * Math.sin((phase + (i >> 1)) / 32));
					speaker.port.onmessage({ data: { rate: 44100, samples } });
					phase += 735;
				}
				speaker.process([], [output]);
				for (const sample of output[0]) [jump, last] = [Math.max(jump, Math.abs(sample - last)), sample];
				if (now > 1 && now < 60 && output[0].every((sample) => Math.abs(sample) < 0.3)) gaps++;
				reserve = Math.max(reserve, (speaker.written - speaker.position) / 44100);
			}
			return { jump, gaps, reserve };
		});
	})()`, &heard))
	if len(heard) != 2 {
		t.Fatalf("got %v", heard)
	}
	for _, h := range heard {
		if h.Jump > 0.021 || h.Gaps > 0 || h.Reserve > 0.08 { // the tone itself moves by 0.0144
			t.Errorf("%+v", h)
		}
	}

	// An hour is played with a 32nd of the samples, in blocks that last as long as real ones.
	// Sound cards are off by about 0.01%. The delay is that of the sound in hand, in seconds.
	var hours []struct{ Pace, Gaps, FirstDelay, LastDelay, MostDelay float64 }
	must(t, w.evaluate(`[0.997, 1.0001, 1.003].map((pace) => {
		window.sampleRate = 1500;
		const speaker = new Speaker(), outputs = [[new Float32Array(4), new Float32Array(4)]];
		const message = { data: { rate: 1440, samples: new Int16Array(2 * 24) } }, minutes = new Float64Array(60);
		let frame = 0, gaps = 0, mostDelay = 0;
		for (let block = 0; block < 3600 * 375; block++) {
			const now = block / 375;
			for (; frame / 60 / pace + (frame * 7 % 13) / 1000 <= now; frame++) speaker.port.onmessage(message);
			speaker.process([], outputs);
			const delay = (speaker.written - speaker.position) / 1440;
			if (now > 1 && !speaker.playing) gaps++;
			minutes[Math.floor(now / 60)] += delay / (60 * 375);
			mostDelay = Math.max(mostDelay, delay);
		}
		return { pace, gaps, firstDelay: minutes[1], lastDelay: minutes[59], mostDelay };
	})`, &hours))
	if len(hours) != 3 {
		t.Fatalf("got %v", hours)
	}
	for _, h := range hours {
		if h.Gaps > 0 || math.Abs(h.LastDelay-h.FirstDelay) > 0.001 || h.MostDelay > 0.08 {
			t.Errorf("over an hour: %+v", h)
		}
	}
}

// A browser tells of a dialog's closing only at its next frame.
func TestDialogThatOpensJustAfterAnotherHasClosedStaysOpen(t *testing.T) {
	t.Parallel()
	w := startChromium(t).open(run(t, listen(t, "ada")).URL())
	w.press("Host a room")
	var open string
	must(t, w.evaluate(`import("./parts/dialogs.js").then(async ({ closeDialog, confirmFirst }) => {
		const told = new Promise((resolve) => document.querySelector("dialog").addEventListener("close", resolve));
		closeDialog();
		confirmFirst("The next", "", "", () => {});
		await told;
		return document.querySelector("dialog")?.ariaLabel;
	})`, &open))
	if open != "The next" {
		t.Errorf("the open dialog is %q", open)
	}
}
