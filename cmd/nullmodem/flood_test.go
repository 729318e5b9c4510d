package main

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/node"
)

// runOnlooker reports, ten times a second, which rooms a node lists.
func runOnlooker(args []string) error {
	n, err := node.Start(node.Config{App: appID, Home: args[0]})
	if err != nil {
		return err
	}
	out := &printer{stdout: os.Stdout, json: true}
	out.event("ready", fields{"addrs": n.Addrs()})
	for range time.Tick(100 * time.Millisecond) {
		var honest []string
		// With the internet off the junk is not shown, but takes its places all the same.
		junk := n.Network().HiddenRooms
		for _, l := range n.Rooms() {
			if l.Name != junkName {
				honest = append(honest, l.Name)
			} else {
				junk++
			}
		}
		out.event("listing", fields{"honest": strings.Join(honest, " "), "junk": junk})
	}
	return nil
}

const floodFor = time.Minute // at most, as in testflood

// junkName is that of testflood's rooms.
var junkName = strings.Repeat("junk", 32)

// floodedMatch is two players in the room "den", another room "attic", an
// onlooker, and a stranger on their LAN who floods the players and the onlooker.
type floodedMatch struct {
	lan                *testnet.Net
	frames             int
	players            []*testnet.Process
	onlooker, stranger *testnet.Process
	// began is when the honest rooms were both listed, which was before the guest started.
	began time.Time
}

const honestRooms = "attic den"

func startFloodedMatch(t testing.TB, frames int, flags ...string) *floodedMatch {
	lan := testnet.New(t, 5)
	flooder := testnet.Build(t, "node/internal/testflood")
	f := &floodedMatch{lan: lan, frames: frames}
	f.onlooker = startRole(t, lan.Host(2), "onlooker", lan.Host(2).Home())
	lan.Host(3).Nullmodem("host", "--room", "attic")
	host := lan.Host(0).Nullmodem(botFlags(1, frames, append(flags, "host", "--room", "den")...)...)
	f.began = f.onlooker.WaitFor("listing", func(e testnet.Event) bool { return e.Text("honest") == honestRooms }).At
	f.players = append(f.players, host, lan.Host(1).Nullmodem(botFlags(2, frames, append(flags, "join", "den")...)...))

	invite, err := discovery.ParseInvite(host.Wait("joined").Text("invite"))
	if err != nil {
		t.Fatal(err)
	}
	var victims []*peer.AddrInfo
	for i, p := range append(f.players, f.onlooker) {
		_, id, _ := strings.Cut(p.Wait("ready").Texts("addrs")[0], "/p2p/")
		victim, err := peer.AddrInfoFromString(fmt.Sprintf("/ip4/%s/udp/%d/quic-v1/p2p/%s", lan.Host(i).Addr(), p2p.DefaultPort, id))
		if err != nil {
			t.Fatal(err)
		}
		victims = append(victims, victim)
	}
	listed, err := json.Marshal(victims)
	if err != nil {
		t.Fatal(err)
	}
	f.players[1].Wait("start")
	f.stranger = testnet.Start(t, lan.Host(4).Command(flooder, strconv.FormatUint(invite.Room, 10), string(listed)))
	return f
}

// finish waits for the match to end, and checks all that does not depend on timing.
func (f *floodedMatch) finish(t testing.TB) {
	endInAgreement(t, f.frames, f.players...)
	// The flood is only one if nodes understand it.
	f.onlooker.WaitFor("listing", func(e testnet.Event) bool { return e.Int("junk") > 256 })
	f.stranger.WaitFor("sent", func(e testnet.Event) bool { return e.Int("joins") > 0 && e.Int("oversized") > 0 })
	f.stranger.Kill()
	// The players withdraw their room as they end, which cannot be before this, however late that is told.
	ending := f.began.Add(time.Duration(f.players[0].Wait("done").Float("seconds") * float64(time.Second)))
	for _, e := range f.onlooker.Events("listing") {
		honest := e.Text("honest")
		if e.At.After(f.began) && honest != honestRooms && (e.At.Before(ending) || honest != "attic") {
			t.Fatalf("after %v the honest rooms listed were %q, want %q", e.At.Sub(f.began), honest, honestRooms)
		}
	}
}

func TestMatchAndRoomsOutlastAFlood(t *testing.T) {
	t.Parallel()
	frames := 11 * 60 // longer than an advert lives
	if testing.Short() {
		frames = 4 * 60
	}
	startFloodedMatch(t, frames).finish(t)
}

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// BenchmarkFlood plays 30 seconds under a flood. It gives the slower player's
// frame rate, the most memory that a flooded node held, and the flood's rates.
// An open room lets the stranger in as a watcher; a locked one does not.
func BenchmarkFlood(b *testing.B) {
	const frames = 30 * 60
	for name, flags := range map[string][]string{"open": nil, "locked": {"--password", "swordfish"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f := startFloodedMatch(b, frames, flags...)
				flooding, peak := time.Now(), 0
				for len(f.players[0].Events("done")) == 0 && time.Since(flooding) < floodFor {
					for _, p := range append(f.players, f.onlooker) {
						status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid())) // it may just have ended
						if match := peakResident.FindSubmatch(status); match != nil {
							kibibytes, _ := strconv.Atoi(string(match[1]))
							peak = max(peak, kibibytes<<10)
						}
					}
					time.Sleep(100 * time.Millisecond)
				}
				f.finish(b)
				b.ReportMetric(frames/max(f.players[0].Wait("done").Float("seconds"), f.players[1].Wait("done").Float("seconds")), "frames/s")
				b.ReportMetric(float64(peak)/1e6, "peak-MB")
				reports := f.stranger.Events("sent")
				last := reports[len(reports)-1]
				seconds := last.At.Sub(flooding).Seconds()
				for _, kind := range []string{"adverts", "joins", "oversized"} {
					b.ReportMetric(last.Float(kind)/seconds, kind+"/s")
				}
				b.ReportMetric(float64(f.lan.Sent(4))/1e6/seconds, "flood-MB/s")
			}
		})
	}
}
