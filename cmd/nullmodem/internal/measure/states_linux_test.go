package measure

import (
	"fmt"
	"maps"
	"os/exec"
	"testing"
	"time"
)

// BenchmarkLargeStates plays a core with large states at 100 ms, with default settings. The
// delay is the one that the match has settled on, and the rollback the deepest that it ran.
func BenchmarkLargeStates(b *testing.B) {
	const length = 15 * time.Second
	for _, megabytes := range []int{4, 16} {
		start := func(m *match, players int) {
			output(m.b, exec.Command("gcc", "-O2", "-shared", "-fPIC", fmt.Sprint("-DMEGABYTES=", megabytes), "-o", m.core, "testdata/large.c"))
			nullmodem()(m, players)
		}
		b.Run(fmt.Sprint(megabytes, "MB"), func(b *testing.B) {
			measure(b, func() figures {
				m := startMatch(b, start, cell{2, 100 * time.Millisecond, clean}, length)
				s, f := m.play()
				m.await(func(tracks []track) error { return agree(tracks, s) })
				maps.Copy(f, m.judge(s, smoothness))
				for _, p := range m.players {
					if desyncs := p.Events("desync"); len(desyncs) > 0 {
						b.Fatalf("the games differed: %v", desyncs[0].Fields)
					}
					laps, err := parseLaps(read(b, p.laps))
					if err != nil {
						b.Fatal(err)
					}
					delays := p.Events("delay")
					f["delay-frames"] = max(f["delay-frames"], delays[len(delays)-1].Float("frames"))
					f["rollback-frames"] = max(f["rollback-frames"], float64(deepestRollback(laps, s)))
				}
				return f
			})
		})
	}
}

// deepestRollback returns the most frames that a core went back by within a span.
func deepestRollback(laps []lap, s span) (deepest int64) {
	for i := 1; i < len(laps); i++ {
		if s.holds(laps[i].At) {
			deepest = max(deepest, laps[i-1].Frame+1-laps[i].Frame)
		}
	}
	return deepest
}
