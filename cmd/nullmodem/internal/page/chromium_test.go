package page

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testbrowser"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// patience is far more than a passing test needs, so that a loaded machine fails none.
const patience = time.Minute

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type object = map[string]any

// chromium is a browser whose windows know the page.
type chromium struct {
	t       testing.TB
	browser *testbrowser.Browser
}

func startChromium(t testing.TB) *chromium {
	t.Helper()
	return startChromiumOn(t, testnet.Loopback(t))
}

func startChromiumOn(t testing.TB, host *testnet.Host) *chromium {
	t.Helper()
	return &chromium{t, testbrowser.Start(t, host)}
}

func (c *chromium) try(session, method string, params object, result any) error {
	c.t.Helper()
	return c.browser.Call(session, method, params, result)
}

// window is one that shows the page.
type window struct {
	*chromium
	session, target string
	call            func(method string, params object)
	evaluate        func(expression string, result any) error
	await           func(format string, args ...any)
	key             func(code string, down bool)
}

// noteNotices remembers the notices since the last key. Each goes after some seconds,
// which on a busy machine can be before a test looks.
const noteNotices = `
	window.noted = new Set();
	new MutationObserver(() => document.querySelectorAll(".notice").forEach((n) => n.awaited || noted.add(n)))
		.observe(document, { childList: true, subtree: true });
	addEventListener("keydown", () => noted.forEach((n) => n.isConnected || noted.delete(n)), true);`

func (c *chromium) open(url string) *window {
	w := c.newWindow(object{"url": "about:blank", "newWindow": true})
	w.call("Page.navigate", object{"url": url})
	return w
}

func (c *chromium) newWindow(target object) *window {
	b := c.browser.NewWindow(target)
	w := &window{c, b.Session, b.Target, b.Call, b.Evaluate, b.Await, b.Key}
	w.call("Page.enable", nil)
	w.call("Page.addScriptToEvaluateOnNewDocument", object{"source": noteNotices})
	return w
}

// see waits until the page shows a text, or has shown it in a notice that no earlier call saw.
func (w *window) see(text string) {
	w.t.Helper()
	w.await(`[document.getElementById("app"), ...(window.noted ?? [])]
		.filter((e) => e.textContent.replace(/[\u2068\u2069]/g, "").includes(%s))
		.map((e) => (e.awaited = true, window.noted?.delete(e))).length`, encode(text))
}

// seeGuestReady waits until a host's page shows the other player as ready. The words alone
// are also there while that one is coming in, and has no seat yet.
func (w *window) seeGuestReady() {
	w.t.Helper()
	w.await(`document.querySelector(".seats .mark.good")`)
	w.see("Everybody is ready.")
}

// reload returns once the old page is gone.
func (w *window) reload() {
	w.t.Helper()
	must(w.t, w.evaluate("window.old = true", nil))
	w.call("Page.reload", nil)
	w.await("!window.old")
}

// press works a button by keyboard: the one that has this label, in the dialog if one is open.
func (w *window) press(label string) {
	w.t.Helper()
	w.await(`[...(document.querySelector("dialog") ?? document).querySelectorAll("button:enabled")]
		.filter((b) => (b.ariaLabel ?? (b.labels[0] ?? b).textContent) === %s).some((b) => (b.focus(), true))`, encode(label))
	w.key("Enter", true)
	w.key("Enter", false)
}

// fill types over what the field with this name holds.
func (w *window) fill(name, text string) {
	w.t.Helper()
	w.await(`[...(document.querySelector("dialog") ?? document).querySelectorAll("input[name=%s]")].some((i) => (i.focus(), i.select(), true))`, name)
	w.call("Input.insertText", object{"text": text})
}
