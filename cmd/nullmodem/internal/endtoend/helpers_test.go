package endtoend

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// together runs subtests all at once. Matches keep real time and mostly sleep, so
// they need not wait for a core each as t.Parallel would have them.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	t.Parallel()
	testnet.Binary(t)
	var group sync.WaitGroup
	for name, test := range tests {
		group.Go(func() { t.Run(name, test) })
	}
	group.Wait()
}

// length is n frames, or a third of that under -short.
func length(n int) string {
	if testing.Short() {
		n /= 3
	}
	return strconv.Itoa(n)
}

// agree waits for matches to end well, and returns their one fingerprint.
func agree(t *testing.T, players ...*testnet.Process) string {
	t.Helper()
	want := players[0].Wait("done")
	for i, p := range players {
		if got := p.Wait("done"); got.Text("fingerprint") != want.Text("fingerprint") || got.Int("frames") != want.Int("frames") {
			t.Fatalf("player %d ended on %v, and player 0 on %v", i, got.Fields, want.Fields)
		}
		if status := p.ExitStatus(); status != 0 {
			t.Fatalf("player %d exited with %d: %s", i, status, p.Stderr())
		}
		if events := p.Events(); events[len(events)-1].Name != "done" {
			t.Errorf("player %d's last line is %v, not done", i, events[len(events)-1].Fields)
		}
		if desyncs := p.Events("desync"); len(desyncs) > 0 {
			t.Errorf("player %d reported a desync: %v", i, desyncs[0].Fields)
		}
	}
	return want.Text("fingerprint")
}

// endless is more frames than any test waits for.
const endless = "100000"

// underWay returns a host's flag, with which its game gives the event "reset" once it has a checkpoint.
func underWay(t *testing.T) string { return "--inputs=" + write(t, "reset.txt", "60 reset") }

// stopInAgreement stops an endless match, which is one that cannot end before a latecomer is in.
// Each member must end where the recorder's recording is after as many frames.
func stopInAgreement(t *testing.T, replay func(frames string) *testnet.Process, recorder, host *testnet.Process, others ...*testnet.Process) {
	t.Helper()
	time.Sleep(3 * time.Second) // any moment must do: this only gives the games time to differ
	members := slices.Concat(others, []*testnet.Process{host, recorder})
	for _, p := range members {
		if p == recorder {
			p.WaitFor("seat", seatEvent(0, false)) // it has then played every frame that the others have
		}
		p.Signal(os.Interrupt)
		p.ExitStatus()
	}
	for _, p := range members {
		replayed, done := replay(strconv.Itoa(p.Wait("done").Int("frames"))), p.Wait("done")
		if agree(t, replayed) != done.Text("fingerprint") || p.ExitStatus() != 0 || len(p.Events("desync")) > 0 {
			t.Errorf("a member ended on %v after %d desyncs, and the recording on %v", done.Fields, len(p.Events("desync")), replayed.Wait("done").Fields)
		}
	}
}

// fails waits for a process to exit with a status, and a short message with these words.
func fails(t *testing.T, p *testnet.Process, status int, words ...string) {
	t.Helper()
	if got := p.ExitStatus(); got != status {
		t.Fatalf("exit status %d, want %d: %s", got, status, p.Stderr())
	}
	for _, word := range words {
		if !strings.Contains(p.Stderr(), word) {
			t.Errorf("the message lacks %q: %s", word, p.Stderr())
		}
	}
	if lines := strings.Count(p.Stderr(), "\n") - strings.Count(p.Stderr(), "nullmodem: warning: "); lines < 1 || lines > 2 {
		t.Errorf("the message has %d lines: %s", lines, p.Stderr())
	}
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func seatEvent(seat int, playing bool) func(testnet.Event) bool {
	return func(e testnet.Event) bool { return e.Int("seat") == seat && e.Bool("playing") == playing }
}
