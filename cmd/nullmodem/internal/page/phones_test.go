package page

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket/wsjson"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// phone is a window with a touch screen, and a storage of its own.
type phone struct {
	*window
	fingers map[int]object
}

func (c *chromium) newPhone(url string) *phone {
	c.t.Helper()
	var made struct{ BrowserContextID string }
	must(c.t, c.try("", "Target.createBrowserContext", nil, &made))
	p := &phone{c.newWindow(object{"url": "about:blank", "browserContextId": made.BrowserContextID}), map[int]object{}}
	p.call("Emulation.setTouchEmulationEnabled", object{"enabled": true, "maxTouchPoints": 5})
	p.turn(390, 750)
	p.call("Page.navigate", object{"url": url})
	return p
}

func (p *phone) turn(width, height int) {
	p.t.Helper()
	p.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": true})
	p.await("innerWidth > innerHeight === %t", width > height)
}

// middle returns that of the elements which a selector finds, or of those of them with a label.
func (p *phone) middle(selector, label string) object {
	p.t.Helper()
	boxes := fmt.Sprintf(`[...document.querySelectorAll(%q)].filter((e) => (e.ariaLabel ?? e.textContent).startsWith(%q)).map((e) => e.getBoundingClientRect())`, selector, label)
	p.await("%s.length", boxes)
	var at object
	must(p.t, p.evaluate(boxes+`.reduce((sum, b, _, { length }) => ({ x: sum.x + (b.x + b.width / 2) / length, y: sum.y + (b.y + b.height / 2) / length }), { x: 0, y: 0 })`, &at))
	return at
}

// touch puts a finger down at a place, or slides it there.
func (p *phone) touch(finger int, at object) {
	p.t.Helper()
	kind := "touchStart"
	if p.fingers[finger] != nil {
		kind = "touchMove"
	}
	p.fingers[finger] = object{"id": finger, "x": at["x"], "y": at["y"]}
	p.call("Input.dispatchTouchEvent", object{"type": kind, "touchPoints": slices.Collect(maps.Values(p.fingers))})
}

func (p *phone) hold(finger int, selector string) {
	p.t.Helper()
	p.touch(finger, p.middle(selector, ""))
}

func (p *phone) lift() {
	p.t.Helper()
	clear(p.fingers)
	p.call("Input.dispatchTouchEvent", object{"type": "touchEnd", "touchPoints": []object{}})
}

func (p *phone) tap(label string) {
	p.t.Helper()
	p.touch(0, p.middle("button, label", label))
	p.lift()
}

func (p *phone) enter(name, mode string) {
	p.t.Helper()
	p.fill("name", name)
	p.tap(mode)
	p.screenshot("guest-entrance")
	p.tap("Take a seat")
	p.await(`document.querySelector(".cross")`)
}

func (p *phone) seeSeat(seat int) {
	p.t.Helper()
	p.await(`document.querySelector(".who b")?.textContent === "P%d"`, seat)
}

// lamps reads the buttons that each player holds in [testgames.Scroller] off the canvas.
var lamps = fmt.Sprintf(`(() => {
	const canvas = document.querySelector("canvas"), scale = canvas.width / 256, cropped = (240 - canvas.height / scale) / 2;
	const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
	const place = (n) => %d + %d * n + 4;
	const light = (player, button) => data[4 * scale * ((place(player) - cropped) * canvas.width + place(button))];
	const names = "a b select start up down left right".split(" ");
	return scale >= 1 && [0, 1, 2, 3].map((player) => names.filter((_, button) => light(player, button) > 128).join(" ")).join("|");
})()`, testgames.LampsAt, testgames.LampsApart)

func (w *window) seeLamps(players ...string) {
	w.t.Helper()
	w.await("%s === %q", lamps, strings.Join(players, "|"))
}

// countSound notes the seconds of sound that is not silence, as it is queued.
const countSound = `{
	const { start } = AudioBufferSourceNode.prototype;
	window.sounded = 0;
	AudioBufferSourceNode.prototype.start = function (when) {
		if (this.buffer.getChannelData(1).some((sample) => Math.abs(sample) > 0.01)) sounded += this.buffer.duration;
		start.call(this, when);
	};
}`

// invite returns the guests' link.
func (c *client) invite() string {
	c.t.Helper()
	must(c.t, wsjson.Write(c.t.Context(), c.conn, object{"do": "inviteGuests"}))
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	var news struct {
		State struct{ Invitation *invitationView }
	}
	for news.State.Invitation == nil {
		var message json.RawMessage
		must(c.t, wsjson.Read(ctx, c.conn, &message))
		must(c.t, errors.Join(json.Unmarshal(message, c), json.Unmarshal(message, &news)))
	}
	return news.State.Invitation.URL
}

const padOnly, withPicture = "As a pad only", "With picture"

func TestFourPhonesPlayOnTwoNodes(t *testing.T) {
	t.Parallel()
	lan, game := testnet.New(t, 3), testgames.Scroller(t)
	args := []string{game, "--core", testgames.Core(t, "nestopia"), "--watch", "--no-mdns", "--timeout", "1m"}
	ada := lan.Host(0).Nullmodem(append([]string{"host", "--no-browser", "--seats", "4"}, args...)...)
	bob := lan.Host(1).Nullmodem(append([]string{"join", ada.Wait("joined").Text("invite"), "--guests"}, args...)...)
	if open := lan.Host(0).Run("", "ss", "-Hltn", "sport", "4490"); open != "" {
		t.Errorf("before any invitation, there is %s", open)
	}
	owner := dialOn(t, lan.Host(0), ada)
	adas, bobs, phones := owner.invite(), bob.Wait("guests").Text("url"), startChromiumOn(t, lan.Host(2))

	var all []*phone
	for i, guest := range []struct{ name, url, mode string }{{"Gil", adas, padOnly}, {"Hal", adas, padOnly}, {"Ivy", adas, padOnly}, {"Joy", bobs, withPicture}} {
		all = append(all, phones.newPhone(guest.url))
		all[i].enter(guest.name, guest.mode)
		all[i].seeSeat(i + 1)
	}
	gil, hal, ivy, joy := all[0], all[1], all[2], all[3]
	joy.await(`!isSecureContext && !navigator.wakeLock && document.querySelector("video").videoWidth && !document.querySelector("video").paused`)
	must(t, joy.evaluate(countSound, nil))
	owner.untilMembers("the other node's game", bothLoaded)
	owner.do("start", nil)

	// Joy's picture comes from the other node than the first three's presses go to.
	joy.seeLamps("", "", "", "")
	joy.await("sounded > 0.2")
	gil.hold(0, ".to-left")
	gil.hold(1, "[data-action=a]")
	hal.hold(0, "[data-action=a], [data-action=b]")
	ivy.turn(844, 390)
	ivy.hold(0, "[data-action=start]")
	joy.hold(0, ".to-up, .to-right")
	joy.seeLamps("a left", "a b", "start", "up right")
	gil.screenshot("guest-pad")
	ivy.screenshot("guest-pad-landscape")
	joy.screenshot("guest-picture")
	gil.hold(0, ".to-down")
	gil.hold(1, "[data-action=b]")
	ivy.lift()
	ivy.key("ArrowLeft", true)
	joy.lift()
	joy.turn(844, 390)
	joy.seeLamps("b down", "a b", "left", "")
	joy.screenshot("guest-picture-landscape")
	gil.await(`visualViewport.scale === 1 && scrollY === 0 && getSelection().isCollapsed`)

	// Gil reloads, and Hal is removed. Nobody else changes seats.
	gil.reload()
	owner.do("removeGuest", object{"guest": 2})
	hal.see("You were removed")
	joy.seeLamps("", "", "left", "")
	gil.seeSeat(1)
	gil.lift()
	must(t, gil.evaluate(plugIn+"stick.buttons[1].pressed = true", nil))
	joy.seeLamps("a", "", "left", "")

	// Hal's seat goes to him again, as the other node's guest.
	hal.lift()
	hal.call("Page.navigate", object{"url": bobs})
	hal.enter("Hal", padOnly)
	hal.seeSeat(2)
	hal.hold(0, "[data-action=select]")
	joy.hold(0, "[data-action=b]")
	joy.seeLamps("a", "select", "left", "b")

	ivy.tap("Players and chat")
	ivy.fill("text", "<b>well played</b>")
	ivy.tap("Send")
	joy.see("Ivy <b>well played</b>")
	ivy.screenshot("guest-chat")
	if desyncs := append(ada.Events("desync"), bob.Events("desync")...); len(desyncs) > 0 {
		t.Errorf("the games differed: %v", desyncs)
	}
	owner.do("leave", nil)
	gil.see("The room has closed")
	if open := lan.Host(0).Run("", "ss", "-Hltn", "sport", "4490"); open != "" {
		t.Errorf("after the room, there is %s", open)
	}
}

// BenchmarkTouchToGuestsCanvas times a touch in Chromium, from its event until the game's
// answer is on that guest's canvas. The phone is another machine on a LAN, and has sound.
// The first input delay is the default, and the second what a distant player may cause.
func BenchmarkTouchToGuestsCanvas(b *testing.B) {
	for _, delay := range []string{"0-20", "1"} {
		b.Run("delay="+delay, func(b *testing.B) {
			lan := testnet.New(b, 2)
			lan.SetRoundTrip(2 * time.Millisecond)
			host := lan.Host(0).Nullmodem("host", testgames.Scroller(b), "--core", testgames.Core(b, "nestopia"),
				"--guests", "--watch", "--players", "1", "--delay", delay, "--no-mdns")
			p := startChromiumOn(b, lan.Host(1)).newPhone(host.Wait("guests").Text("url"))
			p.enter("Gil", withPicture)
			must(b, p.evaluate(countSound+touchStopwatch, nil))
			p.await("sounded > 0.5 && drawn > 30")
			button := p.middle("[data-action=a]", "")
			must(b, p.evaluate("drawn = sounded = 0", nil))
			began, sent := time.Now(), lan.Sent(0)
			var took []float64
			for b.Loop() {
				time.Sleep(20*time.Millisecond + rand.N(50*time.Millisecond))
				if len(took)%2 == 0 {
					p.touch(0, button)
				} else {
					p.lift()
				}
				var millis float64
				must(b, p.evaluate(fmt.Sprintf("answers[%d].promise", len(took)), &millis))
				took = append(took, millis)
			}
			var got struct{ Drawn, Sounded float64 }
			must(b, p.evaluate("({ drawn, sounded })", &got))
			seconds := time.Since(began).Seconds()
			slices.Sort(took)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took[len(took)/2], "median-ms")
			b.ReportMetric(took[len(took)*95/100], "p95-ms")
			b.ReportMetric(got.Drawn/seconds, "frames/s")
			b.ReportMetric(got.Sounded/seconds, "sound-s/s")
			b.ReportMetric(float64(lan.Sent(0)-sent)*8/1e6/seconds, "Mbit/s")
		})
	}
}

// touchStopwatch counts the pictures, and times each touch and lift until the first
// player's lamp for A follows it.
var touchStopwatch = fmt.Sprintf(`{
	let lit, down = false, began, answered = 0;
	Object.assign(window, { drawn: 0, answers: [Promise.withResolvers()] });
	for (const name of ["pointerdown", "pointerup"]) addEventListener(name, (event) => [down, began] = [!down, event.timeStamp], { capture: true });
	const { putImageData } = OffscreenCanvasRenderingContext2D.prototype, { drawImage } = CanvasRenderingContext2D.prototype;
	OffscreenCanvasRenderingContext2D.prototype.putImageData = function (image, ...rest) {
		lit = image.data[4 * ((%[1]d - (240 - image.height) / 2) * image.width + %[1]d)] > 128;
		drawn++;
		putImageData.call(this, image, ...rest);
	};
	CanvasRenderingContext2D.prototype.drawImage = function (...args) {
		drawImage.apply(this, args);
		if (!began || lit !== down) return;
		answers.push(Promise.withResolvers());
		answers[answered++].resolve(performance.now() - began);
		began = 0;
	};
}`, testgames.LampsAt+4)
