package page

import (
	"testing"
	"time"

	"github.com/coder/websocket/wsjson"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
)

// BenchmarkSpeedBesideAnIdleTab gives one player's speed while the other's tab is
// hidden, closed, or hung so that it reads nothing at all.
func BenchmarkSpeedBesideAnIdleTab(b *testing.B) {
	for _, how := range []string{"hidden", "closed", "hung"} {
		b.Run(how, func(b *testing.B) {
			s := run(b, listen(b, "ada"))
			host, guest := dial(b, s.URL(), nil), dial(b, run(b, listen(b, "bob")).URL(), nil)
			host.do("host", object{"game": play.Paddles})
			host.until("the invite", func() bool { return host.State.Room != nil })
			guest.do("join", object{"text": host.State.Room.Invite})
			host.untilMembers("the guest", bothLoaded)
			host.do("start", nil)
			guest.untilFrame(30)
			must(b, wsjson.Write(b.Context(), guest.conn, object{"do": "attend", "watching": how == "hung"}))
			if how == "closed" {
				must(b, guest.conn.CloseNow())
			}
			first := s.frame()
			for b.Loop() {
				time.Sleep(time.Second)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(s.frame()-first)/b.Elapsed().Seconds(), "frames/s")
		})
	}
}
