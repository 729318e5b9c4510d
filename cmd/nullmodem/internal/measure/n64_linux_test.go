package measure

import (
	"os/exec"
	"testing"
)

// BenchmarkN64 runs one case of lobbycompat's BenchmarkDelay, which has the real cores.
// Player 1 is the one who would be near a central server.
func BenchmarkN64(b *testing.B) {
	const name = "Delay/rtt=100ms/loss=0.05/work=0s"
	measure(b, func() figures {
		// One processor keeps a suffix off the name.
		out := output(b, exec.Command("go", "test", "../../../../lobbycompat", "-run=^$", "-bench=^Benchmark"+name, "-benchtime=1x", "-cpu=1"))
		r, err := parseResults(out)
		f := r.figures[name]
		if err != nil {
			b.Fatal(err)
		} else if f == nil {
			b.Skip("needs root, and Debian's gcc, libmupen64plus2 and libmupen64plus-dev")
		}
		return figures{"near-frames": f["player1-frames"], "far-frames": f["player2-frames"], "speed": f["speed"], "stutter-%": f["stutter-%"]}
	})
}
