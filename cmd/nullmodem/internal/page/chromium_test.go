package page

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// patience is far more than a passing test needs, so that a loaded machine fails none.
const patience = time.Minute

// chromium is a headless browser, driven by the DevTools protocol over a pair of pipes.
type chromium struct {
	t        testing.TB
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	calls    int
}

func startChromium(t testing.TB) *chromium {
	t.Helper()
	return startChromiumOn(t, testnet.Loopback(t))
}

func startChromiumOn(t testing.TB, host *testnet.Host) *chromium {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs Chromium: install the package chromium")
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--mute-audio", "--window-size=1100,800",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE 10.77.0.*", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	theirIn, commands, err := os.Pipe()
	must(t, err)
	answers, theirOut, err := os.Pipe()
	must(t, err)
	cmd := host.Command(path, args...)
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	must(t, cmd.Start())
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() {
		commands.Close() // which ends the browser
		hung := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
		defer hung.Stop()
		_ = cmd.Wait() // its status says nothing of the page
		answers.Close()
	})
	return &chromium{t: t, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type object = map[string]any

// try calls a method and waits for its result. A page's uncaught exception fails the test.
func (c *chromium) try(session, method string, params object, result any) error {
	c.t.Helper()
	c.calls++
	call := object{"id": c.calls, "method": method, "params": params}
	if session != "" {
		call["sessionId"] = session
	}
	_, err := c.commands.Write(append(encode(call), 0))
	must(c.t, err)
	must(c.t, c.answers.SetReadDeadline(time.Now().Add(3*patience)))
	for {
		line, err := c.reader.ReadBytes(0)
		must(c.t, err)
		var answer struct {
			ID                    int
			Method                string
			Result, Params, Error json.RawMessage
		}
		must(c.t, json.Unmarshal(line[:len(line)-1], &answer))
		switch {
		case answer.Method == "Runtime.exceptionThrown":
			c.t.Errorf("a page threw: %s", answer.Params)
		case answer.ID != c.calls:
		case answer.Error != nil:
			return fmt.Errorf("%s: %s", method, answer.Error)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(answer.Result, result)
		}
	}
}

// window is one page in a window of its own, which believes that it has the focus.
type window struct {
	*chromium
	target, session string
}

func (c *chromium) open(url string) *window {
	c.t.Helper()
	w := c.newWindow(object{"url": "about:blank", "newWindow": true})
	w.call("Page.navigate", object{"url": url})
	return w
}

func (c *chromium) newWindow(target object) *window {
	c.t.Helper()
	var made struct{ TargetID, SessionID string }
	must(c.t, c.try("", "Target.createTarget", target, &made))
	must(c.t, c.try("", "Target.attachToTarget", object{"targetId": made.TargetID, "flatten": true}, &made))
	w := &window{c, made.TargetID, made.SessionID}
	w.call("Runtime.enable", nil)
	w.call("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	return w
}

func (w *window) call(method string, params object) {
	w.t.Helper()
	must(w.t, w.try(w.session, method, params, nil))
}

// evaluate runs an expression, awaits it, and decodes its value into result.
func (w *window) evaluate(expression string, result any) error {
	w.t.Helper()
	var answer struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	if err := w.try(w.session, "Runtime.evaluate", object{"expression": expression, "awaitPromise": true, "returnByValue": true}, &answer); err != nil {
		return err
	}
	if answer.ExceptionDetails != nil {
		return fmt.Errorf("%s", answer.ExceptionDetails)
	}
	if result == nil || answer.Result.Value == nil {
		return nil
	}
	return json.Unmarshal(answer.Result.Value, result)
}

// await waits until an expression is true. It may fail meanwhile, as while the page loads.
func (w *window) await(format string, args ...any) {
	w.t.Helper()
	condition := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		var holds bool
		err := w.evaluate("(async () => !!("+condition+"))()", &holds)
		if holds {
			return
		}
		if time.Now().After(deadline) {
			var text string
			must(w.t, w.evaluate("document.body.innerText", &text))
			w.t.Fatalf("never true: %s (%v)\nThe page says:\n%s", condition, err, text)
		}
	}
}

// see waits until the page shows a text.
func (w *window) see(text string) {
	w.t.Helper()
	w.await("document.getElementById('app').textContent.replace(/[\\u2068\\u2069]/g, '').includes(%s)", encode(text))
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

func (w *window) key(code string, down bool) {
	w.t.Helper()
	event := object{"type": "keyUp", "code": code, "key": strings.TrimPrefix(code, "Key")}
	if down {
		event["type"] = "keyDown"
	}
	if code == "Enter" {
		event["text"], event["windowsVirtualKeyCode"] = "\r", 13
	}
	w.call("Input.dispatchKeyEvent", event)
}
