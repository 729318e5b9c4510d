package sim

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

func TestEverybodyChangesDiscsAndLoadsAStateTogether(t *testing.T) {
	eachWay(t, func(t *testing.T, options lockstep.Options) {
		options.FromHost = true
		s, nodes := play(t, Setup{Run: options, Path: Path{Delay: 50 * ms, Loss: 0.05}}, 2, 1)
		host, guest := nodes[0], nodes[1]
		allHave := func(disc uint64) func() bool {
			return func() bool {
				return all(nodes, func(n *Node) bool { return n.Game().State.Drive == Drive{Disc: disc} })
			}
		}
		guest.Game().ChangeDisc(2)
		s.within(2*time.Second, "the tray opens", func() bool { return guest.Game().State.Open > 0 })
		saved := guest.Game().State
		host.Game().ChangeDisc(3)
		s.within(2*time.Second, "the later disc is in", allHave(3))

		s.must(host.Load(saved))
		s.within(5*time.Second, "the state's tray closes on its disc", allHave(2))
		s.playing(5*time.Second, nodes...)
	})
}
