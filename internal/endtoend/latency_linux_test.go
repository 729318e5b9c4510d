package endtoend

import (
	"encoding/binary"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testnet"
)

// settling is the frames at the start of a timed match that are not judged.
const settling = 180

// lap is one run of one frame, as testdata/stopwatch.c writes it.
type lap struct {
	At    time.Duration
	Frame int64
	Pads  [8]uint16
}

// timedMatch is a match on the stopwatch core, with a machine for each player.
type timedMatch struct {
	b       *testing.B
	wan     *testnet.Net
	players []*testnet.Process
}

func startTimedMatch(b *testing.B, players, frames int, rtt time.Duration, hostFlags ...string) *timedMatch {
	m := &timedMatch{b: b, wan: testnet.New(b, players)}
	core, game := filepath.Join(b.TempDir(), "stopwatch_libretro.so"), filepath.Join(b.TempDir(), "game.lap")
	if out, err := exec.Command("sh", "-c", `gcc -O2 -shared -fPIC -o "$0" testdata/stopwatch.c && echo lap > "$1"`, core, game).CombinedOutput(); err != nil {
		b.Skipf("the stopwatch core needs gcc and Debian's retroarch-dev: %s", out)
	}
	m.wan.SetRoundTrip(rtt)
	for i := range players {
		args := []string{"join", "den"}
		if i == 0 {
			args = append([]string{"host", "--room", "den", "--players", strconv.Itoa(players)}, hostFlags...)
		}
		cmd := m.wan.Host(i).NullmodemCommand(append(args, game, "--core", core, "--bot", strconv.Itoa(i+1), "--frames", strconv.Itoa(frames))...)
		cmd.Env = append(cmd.Environ(), "STOPWATCH="+m.lapsFile(i))
		m.players = append(m.players, testnet.Start(b, cmd))
	}
	for _, p := range m.players {
		p.Wait("start")
	}
	return m
}

func (m *timedMatch) lapsFile(player int) string {
	return filepath.Join(m.wan.Host(player).Home(), "laps")
}

// laps waits for a player to finish, and returns every run of each frame.
func (m *timedMatch) laps(player int) [][]lap {
	frames := make([][]lap, m.players[player].Wait("done").Int("frames"))
	data := read(m.b, m.lapsFile(player))
	all := make([]lap, len(data)/binary.Size(lap{}))
	if _, err := binary.Decode(data, binary.NativeEndian, all); err != nil {
		m.b.Fatal(err)
	}
	for _, l := range all {
		frames[l.Frame] = append(frames[l.Frame], l)
	}
	return frames[settling:]
}

func longestFreeze(frames [][]lap) (longest time.Duration) {
	for i := 1; i < len(frames); i++ {
		longest = max(longest, frames[i][0].At-frames[i-1][0].At)
	}
	return longest
}

// pressTimes returns, for each change of a player's pad, how long after its own
// machine another first ran it.
func pressTimes(own, other [][]lap, port int) (times []time.Duration) {
	for i := 1; i < len(own); i++ {
		pad := own[i][0].Pads[port]
		if pad != own[i-1][0].Pads[port] {
			seen := other[i][slices.IndexFunc(other[i], func(l lap) bool { return l.Pads[port] == pad })]
			times = append(times, max(seen.At-own[i][0].At, 0))
		}
	}
	return times
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// BenchmarkPressToPeer plays for 105 s, some 950 presses for two players, at
// 100 ms round trip with 5% loss and no input delay.
func BenchmarkPressToPeer(b *testing.B) {
	const frames = 105 * 60
	for _, players := range []int{2, 4} {
		b.Run(fmt.Sprintf("players=%d", players), func(b *testing.B) {
			for b.Loop() {
				m := startTimedMatch(b, players, frames, 100*time.Millisecond, "--delay", "0")
				m.wan.SetLoss(0.05)
				began, sent := time.Now(), m.wan.Sent(0)
				time.Sleep((frames - settling) * time.Second / 60) // the window over which traffic is counted
				b.ReportMetric(float64(m.wan.Sent(0)-sent)/time.Since(began).Seconds()/1000/float64(players-1), "kB/s/peer")
				kB, _ := strconv.Atoi(string(peakMemory.FindSubmatch(read(b, fmt.Sprintf("/proc/%d/status", m.players[0].Pid())))[1]))
				b.ReportMetric(float64(kB)/1024, "peak-MB")

				var times []time.Duration
				laps := make([][][]lap, players)
				for i := range laps {
					laps[i] = m.laps(i)
				}
				for i, own := range laps {
					for _, other := range slices.Delete(slices.Clone(laps), i, i+1) {
						times = append(times, pressTimes(own, other, m.players[i].Wait("start").Int("seat"))...)
					}
				}
				slices.Sort(times)
				first, last := laps[0][0][0], laps[0][len(laps[0])-1][0]
				b.ReportMetric(ms(times[len(times)/2]), "p50-ms")
				b.ReportMetric(ms(times[len(times)*99/100]), "p99-ms")
				b.ReportMetric(float64(len(times)), "presses")
				b.ReportMetric(float64(last.Frame-first.Frame)/60/(last.At-first.At).Seconds(), "speed")
			}
		})
	}
}

// BenchmarkFreeze gives the longest gap between frames when the host of three
// players goes, at 50 ms round trip.
func BenchmarkFreeze(b *testing.B) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		b.Run(signal.String(), func(b *testing.B) {
			for b.Loop() {
				m := startTimedMatch(b, 3, 3*settling, 50*time.Millisecond)
				time.Sleep(2 * settling * time.Second / 60) // well into the frames that are judged
				m.players[0].Signal(signal)
				b.ReportMetric(ms(max(longestFreeze(m.laps(1)), longestFreeze(m.laps(2)))), "freeze-ms")
			}
		})
	}
}
