package page

import "testing"

// Safari before 16.4 has neither of these, and picture.js fails to load without the first.
func TestOldBrowserIsToldSo(t *testing.T) {
	t.Parallel()
	_, link := inviteOnLoopback(t)
	old := startChromium(t).newPhone("about:blank")
	old.call("Page.addScriptToEvaluateOnNewDocument", object{"source": "delete window.OffscreenCanvas; delete window.DecompressionStream"})
	old.call("Page.navigate", object{"url": link.String()})
	old.see("This browser is too old")
}

func TestOwnerWhoOnlyWatchesPausesForItsGuests(t *testing.T) {
	t.Parallel()
	s, client := hostOnLoopback(t)
	client.do("locals", object{"locals": 0})
	browser := startChromium(t)
	gil := browser.newPhone(client.invite())
	gil.enter("Gil", padOnly)
	gil.seeSeat(1)
	client.do("start", nil)
	owner := browser.open(s.URL())
	owner.press("Pause (P)")
	gil.see("Paused")
	owner.press("Resume")
	gil.await(`!document.body.textContent.includes("Paused")`)
}

func TestFingerWhoseLiftWasMissedIsLetGoAtTheNextTouch(t *testing.T) {
	t.Parallel()
	_, link := inviteOnLoopback(t)
	gil := startChromium(t).newPhone(link.String())
	gil.enter("Gil", padOnly)
	const down = `[...document.querySelectorAll(".key.down")].map((key) => key.dataset.action).join() === %q`
	must(t, gil.evaluate(`addEventListener("pointerup", (event) => event.stopPropagation(), { capture: true, once: true })`, nil))
	gil.hold(0, "[data-action=a]")
	gil.await(down, "a")
	gil.lift()
	gil.hold(1, "[data-action=b]")
	gil.await(down, "b")
}

// The node removes a guest that acknowledges a frame which this connection has not brought.
func TestFrameOfALostConnectionIsNotAcknowledgedOnTheNext(t *testing.T) {
	t.Parallel()
	_, link := inviteOnLoopback(t)
	gil := startChromium(t).newPhone(link.String())
	gil.enter("Gil", padOnly)
	var acknowledged bool
	must(t, gil.evaluate(`(async () => {
		const [{ Decoder }, { takeFrame }, { abandon }, { connect }] = await Promise.all(
			["guest/decoder", "guest/frames", "socket", "guest/session"].map((name) => import("/files/" + name + ".js")));
		const decoded = Promise.withResolvers(), { send } = WebSocket.prototype;
		let acknowledged = false;
		Decoder.prototype.decode = () => decoded.promise;
		WebSocket.prototype.send = function (message) {
			acknowledged ||= message.byteLength === 1;
			send.call(this, message);
			if (String(message).includes("hello")) decoded.resolve();
		};
		takeFrame(Uint16Array.of(1, 1, 0, 0, 0, 0, 1, 0).buffer);
		abandon();
		connect();
		await decoded.promise;
		await new Promise((resolve) => setTimeout(resolve));
		return acknowledged;
	})()`, &acknowledged))
	if acknowledged {
		t.Error("the frame was acknowledged")
	}
}
