package measure

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testbrowser"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

const (
	// pressEvery has the golden ratio as its fraction of a frame, which spreads any
	// number of presses evenly over the time between two frames.
	pressEvery = nesFrame * 12618 / 1000
	// pressRest follows each answer, so that no rollback draws an earlier picture during the next press.
	pressRest = 6 * nesFrame
	// answerTime is left undisturbed after a press, before its answer is asked for.
	answerTime = 11 * nesFrame / 2
	// canvasPresses last for the 10 s in which a NES's frames slide once past those of a 60 Hz screen.
	canvasPresses = 48
	// corePresses are enough where there is no screen.
	corePresses = 21
)

// BenchmarkKeyToCanvas times a key in Chromium until the game's answer is on its canvas, with
// default settings. RetroArch has no browser, and is timed from its gamepad to its core's picture.
func BenchmarkKeyToCanvas(b *testing.B) {
	for _, way := range []string{alone, inMatch} {
		for lag := range mostLag + 1 {
			run := func(name string, presses int, start func(*match) presser) {
				b.Run(keyCase(way, lag)+"/"+name, func(b *testing.B) {
					measure(b, func() figures {
						m := &match{b: b, net: testnet.New(b, 2), core: testgames.Core(b, "nestopia"), game: testgames.Lagging(b, byte(lag))}
						m.net.SetRoundTrip(trips[2])
						return timePresses(presses, start(m))
					})
				})
			}
			run(ours, canvasPresses, func(m *match) presser { return m.inBrowser(way) })
			run(theirs, corePresses, func(m *match) presser { return m.inRetroArch(way, "") })
			if way == alone && lag > 0 { // its netplay has no run-ahead
				// A second instance would be a copy of the camera, and share the first's Nestopia.
				settings := fmt.Sprintf("run_ahead_enabled = \"true\"\nrun_ahead_secondary_instance = \"false\"\nrun_ahead_frames = \"%d\"\n", lag)
				run(byHand, corePresses, func(m *match) presser { return m.inRetroArch(way, settings) })
			}
		}
	}
}

// presser presses or releases A, and returns how long the picture took to follow.
type presser func(down bool) time.Duration

func timePresses(count int, press presser) figures {
	time.Sleep(settling / 2)
	var times []time.Duration
	for began := time.Now(); len(times) < count; {
		slot := (time.Since(began)+pressRest)/pressEvery + 1
		time.Sleep(time.Until(began.Add(slot * pressEvery)))
		times = append(times, press(len(times)%2 == 0))
	}
	slices.Sort(times)
	frames := func(i int) float64 { return float64(times[i]) / float64(nesFrame) }
	return figures{"presses": float64(count), "min-frames": frames(0), "p50-frames": frames(count / 2), "max-frames": frames(count - 1)}
}

// inBrowser plays in nullmodem's page. In a match, the other player is a bot.
func (m *match) inBrowser(way string) presser {
	browser := testbrowser.Start(m.b, m.net.Host(0))
	browser.Open("about:blank")
	time.Sleep(settling) // a browser is busy at first, and drops its requests if the new network changes
	own := []string{"run"}
	if way == inMatch {
		own = []string{"host", "--players", "2"}
	}
	node := m.net.Host(0).Nullmodem(append(own, m.game, "--core", m.core, "--no-browser")...)
	node.Patience = patience
	w := browser.Open(node.Wait("ready").Text("page"))
	if way == inMatch {
		m.net.Host(1).Nullmodem("join", node.Wait("joined").Text("invite"), m.game, "--core", m.core, "--bot", "1")
		w.Await(`[...document.querySelectorAll("button:enabled")].some((b) => b.textContent === "Ready" && (b.click(), true))`)
	}
	node.Wait("runahead") // the game's lag has been measured
	w.Await(`document.querySelector("canvas").height >= 224 && !document.querySelector(".hold")`)
	evaluate := func(expression string, result any) {
		if err := w.Evaluate(expression, result); err != nil {
			m.b.Fatal(err)
		}
	}
	evaluate(keyStopwatch, nil)
	return func(down bool) time.Duration {
		w.Key("KeyX", down)
		time.Sleep(answerTime)
		var millis float64
		evaluate("answer", &millis)
		if seats := node.Events("seat"); slices.ContainsFunc(seats, func(e testnet.Event) bool { return !e.Bool("playing") }) {
			m.b.Fatalf("a player lost its seat: %v", seats)
		}
		return time.Duration(millis * float64(time.Millisecond))
	}
}

// keyStopwatch makes answer, at each key, a promise of the milliseconds from the browser's own
// time of that event until the page has drawn a picture of the other colour on its canvas.
const keyStopwatch = `{
	let white, drawn;
	for (const name of ["keydown", "keyup"]) addEventListener(name, ({ timeStamp }) => {
		window.answer = new Promise((resolve, reject) => {
			drawn = () => white === (name === "keydown") && resolve(performance.now() - timeStamp);
			if (white === (name === "keydown")) reject(new Error("the picture changed before the key"));
			setTimeout(reject, 30000, new Error("the picture never followed the key"));
		});
	}, { capture: true });
	const { putImageData } = OffscreenCanvasRenderingContext2D.prototype, { drawImage } = CanvasRenderingContext2D.prototype;
	OffscreenCanvasRenderingContext2D.prototype.putImageData = function (image, ...rest) {
		white = image.data[4 * (100 * image.width + 100)] > 128;
		putImageData.call(this, image, ...rest);
	};
	CanvasRenderingContext2D.prototype.drawImage = function (...args) {
		drawImage.apply(this, args);
		drawn?.();
	};
}`

// inRetroArch plays with testdata/camera.c around the core. In a match, the other player presses buttons too.
func (m *match) inRetroArch(way, settings string) presser {
	m.core = buildCore(m.b, "camera", "-Wl,--no-as-needed", m.core)
	if way == alone {
		m.addRetroArch(settings)
	} else {
		m.addRetroArch(settings, m.netplayRole())
		m.addRetroArch(settings, m.netplayRole())
		startHand(m.b, m.net.Host(1), 1)
		m.await(func(tracks []track) error {
			if len(tracks[0].presses(1, span{0, now()})) == 0 {
				return fmt.Errorf("%w: the guest is not playing", errEarly)
			}
			return nil
		})
	}
	finger := newHand(m.b, m.net.Host(0))
	return func(down bool) (took time.Duration) {
		var pad emu.Buttons
		if down {
			pad = emu.A
		}
		at := now()
		finger.flip(pad, emu.A)
		time.Sleep(answerTime)
		m.await(func(tracks []track) (err error) {
			took, err = tracks[0].answer(at, uint16(pad))
			return err
		})
		return took
	}
}
