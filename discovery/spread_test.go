package discovery

import (
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/x/simlibp2p"
	"github.com/marcopolo/simnet"
)

var crowd = flag.Int("crowd", 12, "how many hosts TestRoomSpreadsThroughACrowd simulates")

// mostBy returns the time by which 99% of the nodes had heard.
func mostBy(heard []time.Duration) time.Duration {
	slices.Sort(heard)
	return heard[int(math.Ceil(0.99*float64(len(heard))))-1]
}

// TestRoomSpreadsThroughACrowd is a test because virtual time serves no benchmark.
// With -v it gives the figures. The hosts are strangers to each other, 40 to 160 ms
// apart, and each has dialled a few at random.
func TestRoomSpreadsThroughACrowd(t *testing.T) {
	const (
		dials        = 4
		rooms        = 10
		udpIPHeaders = 28
		window       = 15 * time.Second // QUIC's keep-alive period, and five repeats
	)
	synctest.Test(t, func(t *testing.T) {
		var sent atomic.Int64
		internet := &simnet.Simnet{Logger: slog.New(slog.DiscardHandler), LatencyFunc: func(p *simnet.Packet) time.Duration {
			sent.Add(int64(reflect.ValueOf(*p).FieldByName("buf").Len() + udpIPHeaders)) // simnet exports no size
			distance := 0
			for _, c := range p.From.String() + p.To.String() {
				distance += int(c) * 37
			}
			return time.Duration(20+distance%61) * time.Millisecond
		}}
		internet.Start()
		t.Cleanup(internet.Close)
		link := simnet.LinkSettings{BitsPerSecond: 20 * simlibp2p.OneMbps}
		random := rand.New(rand.NewPCG(1, 1))
		nodes := make([]*Service, *crowd)
		for i := range nodes {
			nodes[i] = start(t, newHost(t,
				libp2p.ListenAddrStrings(fmt.Sprintf("/ip4/198.18.%d.%d/udp/%d/quic-v1", i/250, 1+i%250, DefaultPort)),
				simlibp2p.QUICSimnet(internet, simnet.NodeBiDiLinkSettings{Downlink: link, Uplink: link})), Config{})
			time.Sleep(repeatInterval / time.Duration(len(nodes))) // so that their clocks do not tick together
		}
		var group sync.WaitGroup
		for i, s := range nodes {
			for _, step := range random.Perm(len(nodes) - 1)[:dials] {
				group.Go(func() {
					if err := s.host.Connect(t.Context(), infoOf(nodes[(i+1+step)%len(nodes)].host)); err != nil {
						t.Error(err)
					}
				})
			}
		}
		group.Wait()
		perNode := func() float64 {
			time.Sleep(5 * time.Second) // for what is sent only once
			before := sent.Load()
			time.Sleep(window)
			return float64(sent.Load()-before) / window.Seconds() / float64(len(nodes))
		}
		idle := perNode()

		var slowest time.Duration
		for room := range uint64(rooms) {
			others := slices.Clone(nodes)
			random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
			opened, heard := time.Now(), make([]time.Duration, len(others)-1)
			check(t, others[0].Advertise(Advert{
				Room: room, Name: "Somebody's room", Game: "A Game of Usual Length", Hash: fmt.Sprintf("%064x", room),
				Kind: "Nestopia", Players: 1, Seats: 2, Public: true,
			}))
			for i, s := range others[1:] {
				group.Go(func() {
					defer func() { heard[i] = time.Since(opened) }()
					never := time.After(time.Minute)
					for changed := s.Changed(); !slices.ContainsFunc(s.Rooms(), func(r Room) bool { return r.Room == room }); changed = s.Changed() {
						select {
						case <-changed:
						case <-never:
							t.Errorf("a node never heard of room %d", room)
							return
						}
					}
				})
			}
			group.Wait()
			slowest = max(slowest, mostBy(heard))
		}
		if slowest > 2*time.Second {
			t.Errorf("a room took %v to reach 99%% of the nodes, want 2s at most", slowest)
		}
		busy := perNode()
		t.Logf("%d hosts: the slowest of %d rooms reached 99%% in %v", len(nodes), rooms, slowest.Round(time.Millisecond))
		t.Logf("a node sends %.0f B/s with no rooms and %.0f B/s with %d, so %.0f B for each advert repeated",
			idle, busy, rooms, (busy-idle)*repeatInterval.Seconds()/rooms)
	})
}
