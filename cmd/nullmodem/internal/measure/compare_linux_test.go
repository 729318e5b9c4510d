package measure

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

var long = flag.Bool("long", false, "give every match as many presses as the headline's, and run BenchmarkHour")

const shortMatch = 7 * time.Second

// compare runs a benchmark for each product.
func compare(b *testing.B, name string, our product, run func(*testing.B, product) figures) {
	b.Run(name+"/"+ours, func(b *testing.B) { measure(b, func() figures { return run(b, our) }) })
	b.Run(name+"/"+theirs, func(b *testing.B) { measure(b, func() figures { return run(b, retroArch) }) })
}

// BenchmarkMatch plays every cell with no input delay, as is RetroArch's default.
func BenchmarkMatch(b *testing.B) {
	undelayed := nullmodem("--delay", "0")
	for _, c := range headline {
		// These matches are long and their cost is not given, so both products play at once.
		b.Run(c.String(), func(b *testing.B) {
			length := timeForTail(c)
			our, their := startMatch(b, undelayed, c, length), startMatch(b, retroArch, c, length)
			s := span{now(), now() + length}
			time.Sleep(length)
			report(b, ours, our.judgePresses(s))
			report(b, theirs, their.judgePresses(s))
		})
	}
	for _, c := range slices.Concat(costed, varied) {
		length := shortMatch
		if *long {
			length = timeForTail(c)
		}
		compare(b, c.String(), undelayed, func(b *testing.B, start product) figures {
			m := startMatch(b, start, c, length)
			s, f := m.play()
			maps.Copy(f, m.judgePresses(s))
			return f
		})
	}
}

// timeForTail is how long a match takes to have enough presses for a 99th percentile.
// The spare tenth makes up for presses that merge during a freeze.
func timeForTail(c cell) time.Duration {
	return enoughForTail * meanHold / time.Duration(c.players) * 11 / 10
}

// report gives figures that are already measured as those of a part of the benchmark.
func report(b *testing.B, name string, f figures) {
	b.Run(name, func(b *testing.B) { measure(b, func() figures { return f }) })
}

// judgePresses gives the latency and smoothness of a span on which all the players agree.
func (m *match) judgePresses(s span) figures {
	m.await(func(tracks []track) error { return agree(tracks, s) })
	f := m.judge(s, latency)
	maps.Copy(f, m.judge(s, smoothness))
	return f
}

// BenchmarkFreeze watches the two who remain when the host of three players goes. Both
// products play at once.
func BenchmarkFreeze(b *testing.B) {
	ways := []struct {
		name string
		// aftermath is long enough for both products to give the host up.
		aftermath time.Duration
		befall    func(*match)
	}{
		{"quits", 3 * time.Second, func(m *match) { m.players[0].Signal(syscall.SIGTERM) }},
		{"killed", 6 * time.Second, func(m *match) { m.players[0].Kill() }},
		{"unplugged", 14 * time.Second, func(m *match) { m.net.Cut(0) }},
	}
	for _, way := range ways {
		b.Run(way.name, func(b *testing.B) {
			c := cell{3, trips[1], clean}
			our, their := startMatch(b, nullmodem(), c, way.aftermath), startMatch(b, retroArch, c, way.aftermath)
			s := span{now(), now() + way.aftermath}
			for _, m := range []*match{our, their} {
				way.befall(m)
				m.players = m.players[1:]
			}
			time.Sleep(way.aftermath)
			report(b, ours, our.judge(s, aftermath))
			report(b, theirs, their.judge(s, aftermath))
		})
	}
}

// aftermath gives a span's longest gap, and whether its players are together at its end.
func aftermath(tracks []track, s span) (figures, error) {
	f, err := smoothness(tracks, s)
	f = figures{"gap-ms": f["gap-ms"], "together": 0}
	if together(tracks, span{s.to - time.Second, s.to}) {
		f["together"] = 1
	}
	return f, err
}

var libraryPath = regexp.MustCompile(`=> (/\S+)`)

// BenchmarkSize weighs each program without its symbols, as Debian ships RetroArch,
// and the shared libraries that it needs in order to start.
func BenchmarkSize(b *testing.B) {
	for _, name := range []string{ours, theirs} {
		b.Run(name, func(b *testing.B) {
			program := map[string]func(testing.TB) string{ours: testnet.Binary, theirs: retroArchPath}[name](b)
			megabytes := func(path string) float64 {
				info, err := os.Stat(path)
				if err != nil {
					b.Fatal(err)
				}
				return float64(info.Size()) / 1e6
			}
			measure(b, func() figures {
				stripped := filepath.Join(b.TempDir(), name)
				output(b, exec.Command("strip", "-o", stripped, program))
				f := figures{"program-MB": megabytes(stripped), "libraries-MB": 0}
				needs, _ := exec.Command("ldd", program).Output() // it fails on a program that needs none
				for _, library := range libraryPath.FindAllStringSubmatch(string(needs), -1) {
					f["libraries-MB"] += megabytes(library[1])
				}
				return f
			})
		})
	}
}
