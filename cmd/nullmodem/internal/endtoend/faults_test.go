//go:build unix

package endtoend

import (
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestFaults(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"the host dies and returns": hostDiesAndReturns,
		"the host leaves":           hostLeaves,
		"an outage splits the room": outageSplitsTheRoom,
		"a latecomer and a watcher": latecomerAndWatcher,
	})
}

// trio starts a match of three that lasts some frames, and waits until it runs.
func trio(wan *testnet.Net, frames string, hostFlags ...string) []*testnet.Process {
	wan.SetRoundTrip(30 * time.Millisecond)
	players := []*testnet.Process{wan.Host(0).Nullmodem(append([]string{
		"host", "--room", "den", "--players", "3", "--timeout", "2s", "--bot", "1", "--frames", frames,
	}, hostFlags...)...)}
	for i := 1; i < 3; i++ {
		players = append(players, wan.Host(i).Nullmodem("join", "den", "--bot", strconv.Itoa(i+1), "--frames", frames,
			"--record", filepath.Join(wan.Host(i).Home(), "match.nmrec")))
	}
	for _, p := range players {
		p.Wait("start")
	}
	return players
}

func hostDiesAndReturns(t *testing.T) {
	wan := testnet.New(t, 3)
	players := trio(wan, "900")
	dead := players[0].Wait("ready").Text("id")
	players[0].Kill()
	players[1].WaitFor("seat", seatEvent(0, false))
	players[1].WaitFor("sequencer", func(e testnet.Event) bool { return e.Text("id") != dead })
	players[0] = wan.Host(0).Nullmodem("join", "den", "--bot", "1", "--frames", "900")
	players[1].WaitFor("seat", seatEvent(0, true))
	end := agree(t, players...)

	recording := filepath.Join(wan.Host(1).Home(), "match.nmrec")
	if replayed := agree(t, wan.Host(1).Nullmodem("replay", recording)); replayed != end {
		t.Errorf("the recording ends on %s, and the match on %s", replayed, end)
	}
	whole := read(t, recording)
	cut := wan.Host(1).Nullmodem("replay", write(t, "cut.nmrec", string(whole[:len(whole)*3/4])))
	if frames := cut.Wait("done").Int("frames"); cut.ExitStatus() != 0 || frames < 300 || frames >= 900 || !strings.Contains(cut.Stderr(), "cut short") {
		t.Errorf("a truncated recording played %d frames and said %q", frames, cut.Stderr())
	}
}

func hostLeaves(t *testing.T) {
	wan := testnet.New(t, 3)
	// Only a polite hand-over can end this match: nobody would wait out the timeout.
	players := trio(wan, "480", "--timeout", "1h")
	players[0].Signal(syscall.SIGTERM)
	if status := players[0].ExitStatus(); status != 0 {
		t.Errorf("a player that was stopped exited with %d", status)
	}
	players[1].WaitFor("seat", seatEvent(0, false))
	agree(t, players[1:]...)
	if recordings, _ := filepath.Glob(filepath.Join(wan.Host(0).Home(), "recordings", "*.nmrec")); len(recordings) != 1 {
		t.Errorf("the player that left has the recordings %v", recordings)
	}
}

func outageSplitsTheRoom(t *testing.T) {
	wan := testnet.New(t, 3)
	players := trio(wan, "900")
	wan.Cut(0)
	players[0].WaitFor("seat", seatEvent(1, false))
	players[1].WaitFor("seat", seatEvent(0, false))
	wan.Heal()
	players[1].WaitFor("seat", seatEvent(0, true))
	agree(t, players...)
}

func latecomerAndWatcher(t *testing.T) {
	wan := testnet.New(t, 5)
	players := trio(wan, endless, "--seats", "4", "--timeout", "1m", underWay(t))
	for _, p := range players {
		p.Wait("reset")
	}
	late := wan.Host(3).Nullmodem("join", "den", "--bot", "4")
	players[0].WaitFor("seat", seatEvent(3, true))
	fails(t, wan.Host(4).Nullmodem("join", "den"), 1, "full", "4 seats", "--watch")
	watcher := wan.Host(4).Nullmodem("join", "den", "--watch")
	watcher.Wait("start")
	stopInAgreement(t, func(frames string) *testnet.Process {
		return wan.Host(1).Nullmodem("replay", filepath.Join(wan.Host(1).Home(), "match.nmrec"), "--frames", frames)
	}, players[1], players[0], watcher, late, players[2])
	if start := watcher.Wait("start"); start.Int("seat") != -1 || start.Int("frame") == 0 {
		t.Errorf("the watcher started with %v", start.Fields)
	}
}
