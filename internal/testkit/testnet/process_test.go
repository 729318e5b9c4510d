package testnet

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

var buildSpeaker = sync.OnceValues(func() (string, error) { return build("internal/testkit/testnet/testdata/speaker") })

func speaker(t *testing.T) string {
	t.Helper()
	path, err := buildSpeaker()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEvents(t *testing.T) {
	p := Start(t, Loopback(t).Command(speaker(t),
		`{"event":"ready","addrs":["a","b"],"id":"me"}`,
		`{"event":"seat","seat":1,"playing":true}`,
		`{"event":"seat","seat":2,"playing":false}`,
		"fail"))
	if e := p.WaitFor("seat", func(e Event) bool { return !e.Bool("playing") }); e.Int("seat") != 2 {
		t.Errorf("the wrong event matched: %v", e.Fields)
	}
	if e := p.Wait("ready"); e.Text("id") != "me" || !slices.Equal(e.Texts("addrs"), []string{"a", "b"}) {
		t.Errorf("ready is %v", e.Fields)
	}
	if status := p.ExitStatus(); status != 3 || p.Stderr() != "it broke" {
		t.Errorf("status %d, standard error %q", status, p.Stderr())
	}
	if all, seats := len(p.Events()), len(p.Events("seat")); all != 3 || seats != 2 {
		t.Errorf("%d events, %d of them seats", all, seats)
	}
}

func TestSignalReachesAProcessInAHost(t *testing.T) {
	p := Start(t, Offline(t).Command(speaker(t), `{"event":"ready"}`, "stay", `{"event":"done"}`))
	p.Wait("ready")
	p.Signal(os.Interrupt)
	p.Wait("done")
	if status := p.ExitStatus(); status != 0 {
		t.Errorf("status %d", status)
	}
}

func TestProcessEndsWithItsTest(t *testing.T) {
	var p *Process
	t.Run("owner", func(t *testing.T) {
		p = Start(t, Loopback(t).Command(speaker(t), `{"event":"ready"}`, "stay"))
		p.Wait("ready")
	})
	if state := p.cmd.ProcessState; state == nil || state.Success() {
		t.Errorf("after its test, the process is %v", state)
	}
}

// complaints stands in for a test that is meant to fail.
type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func (c *complaints) Fatalf(format string, args ...any) {
	c.Errorf(format, args...)
	runtime.Goexit()
}

func TestMisbehaviourFailsTheTest(t *testing.T) {
	for _, c := range []struct {
		says, want string
		test       func(*Process)
	}{
		{"fail", "it broke", func(p *Process) { p.Wait("done") }},
		{"Hello!", `not events: ["Hello!"]`, func(p *Process) { p.ExitStatus() }},
		{`{"event":"done"}`, `as "frames"`, func(p *Process) { p.Wait("done").Int("frames") }},
	} {
		var heard complaints
		t.Run(c.says, func(t *testing.T) {
			heard.TB = t
			p := Start(&heard, Loopback(t).Command(speaker(t), c.says))
			var test sync.WaitGroup
			test.Go(func() { c.test(p) })
			test.Wait()
		})
		if !strings.Contains(heard.text, c.want) {
			t.Errorf("after %s the test failed with %q, want %q", c.says, heard.text, c.want)
		}
	}
}

func TestDefaultFlags(t *testing.T) {
	h := &Host{name: "p0", home: "H"}
	for given, want := range map[string]string{
		"rooms": "rooms --json --headless --home H --name p0 --no-mdns " +
			"--listen /ip4/127.0.0.1/udp/0/quic-v1 --listen /ip4/127.0.0.1/tcp/0",
		"--no-browser --name=ann --listen L": "--no-browser --name=ann --listen L --json --home H --no-mdns",
	} {
		if got := strings.Join(h.withDefaults(strings.Fields(given)), " "); got != want {
			t.Errorf("%s became %s", given, got)
		}
	}
}
