package page

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/coder/websocket/wsjson"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
)

// BenchmarkPressToCanvas times a press from its event in Chromium until the picture
// of the first frame that read it is on the canvas. The game runs in a room with no
// input delay; a mark on the picture stands for its answer.
func BenchmarkPressToCanvas(b *testing.B) {
	for _, device := range []string{"key", "gamepad"} {
		b.Run(device, func(b *testing.B) {
			s := run(b, listen(b, "ada"))
			w := startChromium(b).open(s.URL())
			w.see("No rooms yet")
			must(b, s.app.Begin(app.Activity{Enter: s.hostMarkingPresses}))
			w.press("Start")
			w.seeGameMove()
			must(b, w.evaluate(plugIn+stopwatch, nil))
			var took []float64
			for b.Loop() {
				var millis float64
				must(b, w.evaluate(fmt.Sprintf("timePress(%q)", device), &millis))
				took = append(took, millis)
			}
			slices.Sort(took)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took[0], "least-ms") // a press just before a frame: the path alone
			b.ReportMetric(took[len(took)/2], "median-ms")
			b.ReportMetric(took[len(took)*95/100], "p95-ms")
		})
	}
}

// hostMarkingPresses hosts paddles, and sets the first pixel of each picture by whether A is down.
func (s *Server) hostMarkingPresses(_ context.Context, config play.Config) (*play.Session, error) {
	pads, screen := config.Pads, config.Screen
	var mark byte
	config.Pads = func(frame, local int) emu.Pad {
		pad := pads(frame, local)
		mark = byte(min(pad.Buttons&emu.A, 1))
		return pad
	}
	config.Screen = func(frame emu.Frame) {
		if frame.Picture != nil {
			frame.Picture.Pix[0] = mark
		}
		screen(frame)
	}
	game, err := play.LoadGame(play.Paddles)
	if err != nil {
		return nil, err
	}
	return play.Host(s.app.Node, config, game, play.Rules{Delay: lockstep.FixedDelay(0)}, node.RoomConfig{}, node.Entrance{})
}

// stopwatch turns A over at a random moment of the frame, and waits for the mark.
const stopwatch = `{
	let mark, down = false, seen;
	const { putImageData } = OffscreenCanvasRenderingContext2D.prototype, { drawImage } = CanvasRenderingContext2D.prototype;
	OffscreenCanvasRenderingContext2D.prototype.putImageData = function (image, ...rest) {
		mark = image.data[0] === 1;
		putImageData.call(this, image, ...rest);
	};
	CanvasRenderingContext2D.prototype.drawImage = function (...args) {
		drawImage.apply(this, args);
		if (mark === down) seen?.(performance.now());
	};
	window.timePress = async (device) => {
		await new Promise((done) => setTimeout(done, 20 + Math.random() * 50));
		const began = performance.now();
		down = !down;
		if (device === "gamepad") stick.buttons[1].pressed = down;
		else dispatchEvent(new KeyboardEvent(down ? "keydown" : "keyup", { code: "KeyX" }));
		return await new Promise((done) => seen = done) - began;
	};
}`

// BenchmarkSpeedBesideAnIdleTab gives one player's speed while the other's tab is
// hidden, closed, or hung so that it reads nothing at all.
func BenchmarkSpeedBesideAnIdleTab(b *testing.B) {
	for _, how := range []string{"hidden", "closed", "hung"} {
		b.Run(how, func(b *testing.B) {
			s := run(b, listen(b, "ada"))
			host, guest := dial(b, s.URL(), nil), dial(b, run(b, listen(b, "bob")).URL(), nil)
			host.do("host", object{"game": play.Paddles})
			host.until("the invite", func() bool { return host.State.Room != nil })
			guest.do("join", object{"text": host.State.Room.Invite})
			host.untilMembers("the guest", bothLoaded)
			host.do("start", nil)
			guest.untilFrame(30)
			must(b, wsjson.Write(b.Context(), guest.conn, object{"do": "attend", "watching": how == "hung"}))
			if how == "closed" {
				must(b, guest.conn.CloseNow())
			}
			first := s.frame()
			for b.Loop() {
				time.Sleep(time.Second)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(s.frame()-first)/b.Elapsed().Seconds(), "frames/s")
		})
	}
}
