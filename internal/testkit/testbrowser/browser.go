// Package testbrowser drives a headless Chromium, by the DevTools protocol over a pair of pipes.
// Where Chromium is not installed, the test is skipped with the reason.
package testbrowser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// patience is far more than a passing test needs, so that a loaded machine fails none.
const patience = time.Minute

// Browser is a running Chromium. Only the test's own goroutine may use it.
type Browser struct {
	t        testing.TB
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	calls    int
}

// Start starts a browser on a host. It ends with the test.
func Start(t testing.TB, host *testnet.Host) *Browser {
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
	// Its helper processes inherit this pipe, so Wait lasts until none can write in the folder any more.
	cmd.Stderr, cmd.WaitDelay = io.Discard, patience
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
	return &Browser{t: t, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type object = map[string]any

// Call calls a method, of a window's session or else of the browser, and waits
// for its result. A page's uncaught exception fails the test.
func (b *Browser) Call(session, method string, params object, result any) error {
	b.t.Helper()
	b.calls++
	call := object{"id": b.calls, "method": method, "params": params}
	if session != "" {
		call["sessionId"] = session
	}
	message, err := json.Marshal(call)
	must(b.t, err)
	_, err = b.commands.Write(append(message, 0))
	must(b.t, err)
	must(b.t, b.answers.SetReadDeadline(time.Now().Add(3*patience)))
	for {
		line, err := b.reader.ReadBytes(0)
		must(b.t, err)
		var answer struct {
			ID                    int
			Method                string
			Result, Params, Error json.RawMessage
		}
		must(b.t, json.Unmarshal(line[:len(line)-1], &answer))
		switch {
		case answer.Method == "Runtime.exceptionThrown":
			b.t.Errorf("a page threw: %s", answer.Params)
		case answer.ID != b.calls:
		case answer.Error != nil:
			return fmt.Errorf("%s: %s", method, answer.Error)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(answer.Result, result)
		}
	}
}

// Window is one page in a window of its own, which believes that it has the focus.
type Window struct {
	// Target and Session are its IDs in the protocol.
	Target, Session string

	t       testing.TB
	browser *Browser
}

// Open opens a page in a new window.
func (b *Browser) Open(url string) *Window {
	b.t.Helper()
	w := b.NewWindow(object{"url": "about:blank", "newWindow": true})
	w.Call("Page.navigate", object{"url": url})
	return w
}

// NewWindow makes a window from the parameters of Target.createTarget.
func (b *Browser) NewWindow(target object) *Window {
	b.t.Helper()
	var made struct{ TargetID, SessionID string }
	must(b.t, b.Call("", "Target.createTarget", target, &made))
	must(b.t, b.Call("", "Target.attachToTarget", object{"targetId": made.TargetID, "flatten": true}, &made))
	w := &Window{made.TargetID, made.SessionID, b.t, b}
	w.Call("Runtime.enable", nil)
	w.Call("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	return w
}

// Call calls a method of the window, and fails the test if that fails.
func (w *Window) Call(method string, params object) {
	w.t.Helper()
	must(w.t, w.browser.Call(w.Session, method, params, nil))
}

// Evaluate runs an expression, awaits it, and decodes its value into result.
func (w *Window) Evaluate(expression string, result any) error {
	w.t.Helper()
	var answer struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	if err := w.browser.Call(w.Session, "Runtime.evaluate", object{"expression": expression, "awaitPromise": true, "returnByValue": true}, &answer); err != nil {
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

// Await waits until an expression is true. It may fail meanwhile, as while the page loads.
func (w *Window) Await(format string, args ...any) {
	w.t.Helper()
	condition := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		var holds bool
		err := w.Evaluate("(async () => !!("+condition+"))()", &holds)
		if holds {
			return
		}
		if time.Now().After(deadline) {
			var text string
			must(w.t, w.Evaluate("document.body.innerText", &text))
			w.t.Fatalf("never true: %s (%v)\nThe page says:\n%s", condition, err, text)
		}
	}
}

// Key presses or releases the key with that code, such as "KeyX".
func (w *Window) Key(code string, down bool) {
	w.t.Helper()
	event := object{"type": "keyUp", "code": code, "key": strings.TrimPrefix(code, "Key")}
	if down {
		event["type"] = "keyDown"
	}
	if code == "Enter" {
		event["text"], event["windowsVirtualKeyCode"] = "\r", 13
	}
	w.Call("Input.dispatchKeyEvent", event)
}
