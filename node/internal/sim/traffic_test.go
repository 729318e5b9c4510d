package sim

import (
	"testing"
	"time"
)

// The promise is 16 kB/s to each player, of which QUIC's acknowledgements take about 2.
func TestTheSequencerOfEightSendsEachAtMost14kBASecond(t *testing.T) {
	const headers, seconds = 60, 5 // of IP, UDP and QUIC
	for _, delay := range []time.Duration{ms, 50 * ms, 100 * ms} {
		s, n := play(t, Setup{Run: rollback, Seats: 8, Path: Path{Delay: delay, Jitter: 5 * ms, Loss: 0.05}}, 8, 0)
		for _, hangs := range n {
			hangs.Hang(true)
			s.Run(230 * ms)
			hangs.Hang(false)
			s.Run(400 * ms)
		}
		before := n[0].Sent(n[1])
		s.Run(seconds * time.Second)
		after := n[0].Sent(n[1])
		if rate := (after.Bytes - before.Bytes + headers*(after.Packets-before.Packets)) / seconds; rate > 14000 {
			t.Errorf("%d bytes a second at a round trip of %v", rate, 2*delay)
		}
	}
}
