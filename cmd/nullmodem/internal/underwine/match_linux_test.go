package underwine

import (
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// player starts a node with the test cartridge, which copies its clock's seconds into
// RAM at each frame. So a core on its machine's own clock would desync.
type player func(t *testing.T, args ...string) *testnet.Process

func (m *machine) playerCommand(t *testing.T, home string, args ...string) []string {
	return append(append([]string{m.program()}, args...), onWindows(testgames.GB(t)), "--json", "--headless", "--no-mdns",
		"--home", onWindows(home), "--core", onWindows(filepath.Join(m.cores, "gambatte_libretro.dll")))
}

func (m *machine) windowsPlayer(t *testing.T, args ...string) *testnet.Process {
	return testnet.Start(t, m.command("wine", m.playerCommand(t, t.TempDir(), args...)...))
}

func (m *machine) linuxPlayer(t *testing.T, args ...string) *testnet.Process {
	args = append(args, testgames.GB(t), "--no-mdns", "--home", t.TempDir(), "--core", testgames.Core(t, "gambatte"))
	return testnet.Start(t, m.NullmodemCommand(args...))
}

// Everybody starts from the host's state, so each system loads the other's once.
func (m *machine) hostsLinux(t *testing.T) { match(t, m.windowsPlayer, m.linuxPlayer, 3600) }
func (m *machine) joinsLinux(t *testing.T) { match(t, m.linuxPlayer, m.windowsPlayer, 300) }

func match(t *testing.T, startHost, startGuest player, frames int) {
	host := startHost(t, "host", "--bot", "1", "--frames", strconv.Itoa(frames), "--timeout", "1m")
	guest := startGuest(t, "join", host.Wait("joined").Text("invite"), "--bot", "2", "--frames", strconv.Itoa(frames))
	host.Patience = 6 * time.Minute // on a loaded machine a match falls behind real time
	want := host.Wait("done").Text("fingerprint")
	for _, p := range []*testnet.Process{host, guest} {
		if done := p.Wait("done"); done.Text("fingerprint") != want || done.Int("frames") != frames {
			t.Errorf("ended on %v, want %s after %d frames", done.Fields, want, frames)
		}
		if status, desyncs := p.ExitStatus(), p.Events("desync"); status != 0 || len(desyncs) > 0 {
			t.Errorf("exit status %d after %d desyncs", status, len(desyncs))
		}
	}
	t.Log(guest.Wait("done").Fields)
}
