package underwine

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

var pageLink = regexp.MustCompile(`url=(http://127\.0\.0\.1:\d+/)#(\w+)`)

// opened waits for the browser to copy a file to note, and returns the link in it.
func opened(ctx context.Context, t *testing.T, note string) (base, secret string) {
	t.Helper()
	for range retry.Every(ctx, 100*time.Millisecond) {
		file, _ := os.ReadFile(note)
		if link := pageLink.FindSubmatch(file); link != nil {
			check(t, os.Remove(note))
			return string(link[1]), string(link[2])
		}
	}
	t.Fatal("the browser was given no page")
	return "", ""
}

func (m *machine) doubleClicks(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	types := map[string]string{"index.html": "text/html", "main.js": "text/javascript", "base.css": "text/css", "icon.svg": "image/svg+xml"}
	for name := range types { // as an editor's installer may
		run(t, m.command("wine", "reg", "add", `HKCR\`+filepath.Ext(name), "/v", "Content Type", "/d", "text/plain", "/f"))
	}
	home, note := onWindows(t.TempDir()), filepath.Join(m.programs, "opened.html")
	run(t, m.command("wine", "reg", "add", `HKCR\.html`, "/ve", "/d", "browser", "/f"))
	run(t, m.command("wine", "reg", "add", `HKCR\browser\shell\open\command`, "/ve", "/d", `cmd.exe /c copy "%1" `+onWindows(note), "/f"))

	first := m.command("timeout", "5m", "wine", m.program(), "--home", home)
	check(t, first.Start())
	base, _ := opened(ctx, t, note)

	run(t, m.command("timeout", "2m", "wine", m.program(), "--home", home))
	again, ticket := opened(ctx, t, note)
	if again != base {
		t.Fatalf("the second start opened %s, and the first %s", again, base)
	}

	client := &http.Client{Transport: &http.Transport{DialContext: func(_ context.Context, network, address string) (conn net.Conn, err error) {
		m.Do(func() { conn, err = net.Dial(network, address) })
		return conn, err
	}}}
	for name, want := range types {
		response, err := client.Get(base + name)
		check(t, err)
		response.Body.Close()
		if got := response.Header.Get("Content-Type"); !strings.HasPrefix(got, want) {
			t.Errorf("%s is served as %s", name, got)
		}
	}
	response, err := client.Post(base+"token", "", strings.NewReader(ticket))
	check(t, err)
	defer response.Body.Close()
	token, err := io.ReadAll(response.Body)
	check(t, err)
	socket, _, err := websocket.Dial(ctx, base+"socket/1?token="+string(token), &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial closes it
	check(t, err)
	defer func() { _ = socket.CloseNow() }()
	check(t, socket.Write(ctx, websocket.MessageText, []byte(`{"do": "quit"}`)))
	check(t, first.Wait())
}

func (m *machine) closesTheWindow(t *testing.T) {
	window := filepath.Join(m.programs, "window.exe")
	run(t, exec.Command(mingw, "-o", window, "testdata/window.c"))
	home := t.TempDir()
	cmd := m.command("wine", append([]string{window, "--"}, m.playerCommand(t, home, "host", "--bot", "1")...)...)
	closeButton, err := cmd.StdinPipe()
	check(t, err)
	host := testnet.Start(t, cmd)
	guest := m.linuxPlayer(t, "join", host.Wait("joined").Text("invite"))
	guest.Wait("start")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for range retry.Every(ctx, 100*time.Millisecond) { // until the game has something to save
		if saves, _ := filepath.Glob(filepath.Join(home, "saves", "*.srm")); len(saves) > 0 {
			break
		}
	}

	began := time.Now()
	closeButton.Close()
	if status := host.ExitStatus(); status != 0 || len(host.Events("saved")) == 0 || len(host.Events("done")) == 0 {
		t.Errorf("exit status %d, after %v", status, host.Events("saved", "done"))
	}
	t.Log("it ended in", time.Since(began), "and Windows allows 5 s")
	guest.WaitFor("member", func(e testnet.Event) bool { return !e.Bool("present") })
}
