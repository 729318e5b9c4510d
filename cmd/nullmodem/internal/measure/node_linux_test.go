package measure

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// BenchmarkIdle watches the bare command, which serves the page and the lobby, on a
// LAN where it finds one more like it.
func BenchmarkIdle(b *testing.B) {
	const length = 30 * time.Second
	measure(b, func() figures {
		lan := testnet.New(b, 2)
		lan.Host(1).Nullmodem("--no-browser").Wait("ready")
		idler := lan.Host(0).Nullmodem("--no-browser")
		if ready := idler.Wait("ready"); ready.Text("page") == "" || ready.Text("lobby") == "" {
			b.Fatalf("the node does not serve both page and lobby: %v", ready.Fields)
		}
		time.Sleep(settling)
		processes := familyOf(idler.Pid())
		cpu, sent := processes.cpu(b), lan.Sent(0)
		time.Sleep(length)
		return figures{
			"cpu-%": 100 * (processes.cpu(b) - cpu).Seconds() / length.Seconds(),
			"kB/s":  float64(lan.Sent(0)-sent) / 1000 / length.Seconds(),
			"MB":    processes.megabytes(b),
		}
	})
}

// BenchmarkHour plays and records an hour's frames at a thousand a second, which is
// the most that a run allows. Each figure is the larger of the two players'.
func BenchmarkHour(b *testing.B) {
	const minute = 60 * frameRate
	if !*long {
		b.Skip("it takes four minutes, and so needs -long")
	}
	measure(b, func() figures {
		m := newMatch(b, cell{players: 2, trip: 4 * time.Millisecond}, 0)
		m.net.SetLoss(0.01)
		for range 2 {
			// The spare minute keeps the last sample clear of the match's end.
			probe{Frames: (hourMarks[len(hourMarks)-1] + 1) * minute, SampleEvery: minute}.add(m, "STOPWATCH_RATE=1000")
		}
		f := figures{}
		for _, mark := range hourMarks {
			for _, p := range m.players {
				sample := p.WaitFor("sample", func(e testnet.Event) bool { return e.Int("frame") == mark*minute })
				for unit, value := range (figures{"heap-MB": sample.Float("heap") / 1e6, "goroutines": sample.Float("goroutines")}) {
					unit = fmt.Sprint(unit, "@", mark)
					f[unit] = max(f[unit], value)
				}
			}
		}
		host, guest := m.players[0].Wait("done"), m.players[1].Wait("done")
		if host.Float("fingerprint") != guest.Float("fingerprint") {
			b.Fatalf("the host ended on %v, and the guest on %v", host.Fields, guest.Fields)
		}
		recordings, err := os.ReadDir(play.RecordingsDir(m.net.Host(0).Home()))
		if err != nil || len(recordings) != 1 {
			b.Fatalf("the host has the recordings %v: %v", recordings, err)
		}
		recording := read(b, filepath.Join(play.RecordingsDir(m.net.Host(0).Home()), recordings[0].Name()))
		f["recording-kB"], f["rollbacks"] = float64(len(recording))/1000, host.Float("rollbacks")
		return f
	})
}

// BenchmarkSteadyStep runs the benchmark of that name beside the code that it measures.
func BenchmarkSteadyStep(b *testing.B) {
	measure(b, func() figures {
		// The count is fixed, and one processor keeps a suffix off the name.
		out := output(b, exec.Command("go", "test", "../../../../lockstep", "-run=^$", "-bench=^BenchmarkSteadyStep$", "-benchtime=200000x", "-cpu=1"))
		r, err := parseResults(out)
		f := r.figures["SteadyStep"]
		if _, counted := f["allocs/op"]; err != nil || !counted {
			b.Fatalf("no allocations were counted (%v):\n%s", err, out)
		}
		return figures{"allocations": f["allocs/op"], "bytes": f["B/op"], "step-µs": f["ns/op"] / 1000}
	})
}

// BenchmarkStoppedWatchers gives the speed of two players whose twelve watchers are all stopped.
func BenchmarkStoppedWatchers(b *testing.B) {
	const watchers, frames = 12, 600
	measure(b, func() figures {
		lan := testnet.New(b, 2+watchers)
		host := lan.Host(0).Nullmodem("host", "--room", "den", "--bot", "1", "--frames", strconv.Itoa(frames))
		var stopped []*testnet.Process
		for i := range watchers {
			stopped = append(stopped, lan.Host(2+i).Nullmodem("join", "den", "--watch"))
			stopped[i].Wait("joined")
		}
		friend := lan.Host(1).Nullmodem("join", "den", "--bot", "2", "--frames", strconv.Itoa(frames))
		for _, watcher := range stopped {
			watcher.Wait("start")
			watcher.Signal(syscall.SIGSTOP)
		}
		return figures{"speed": frames / frameRate / max(host.Wait("done").Float("seconds"), friend.Wait("done").Float("seconds"))}
	})
}

// BenchmarkRooms gives the time from starting `rooms` to its listing an open room.
func BenchmarkRooms(b *testing.B) {
	const tries = 20
	measure(b, func() figures {
		lan := testnet.New(b, 2)
		lan.Host(0).Nullmodem("host").Wait("joined")
		var worst time.Duration
		for range tries {
			began := time.Now()
			rooms := lan.Host(1).Nullmodem("rooms")
			worst = max(worst, rooms.Wait("room").At.Sub(began))
			rooms.Kill()
		}
		return figures{"max-ms": ms(worst)}
	})
}
