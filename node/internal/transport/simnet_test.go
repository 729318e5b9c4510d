package transport

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/x/simlibp2p"
	"github.com/marcopolo/simnet"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// These tests run real QUIC over a simulated network, in virtual time.

const (
	oneWay    = 50 * time.Millisecond
	frameTime = time.Second / 60
)

type world struct {
	t   *testing.T
	net *simnet.Simnet

	mu     sync.Mutex
	random *rand.Rand
	loss   float64
	dead   string // an IP address whose packets vanish
}

func simulate(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, random: rand.New(rand.NewPCG(1, 2))}
		w.net = &simnet.Simnet{LatencyFunc: w.latency}
		w.net.Start()
		t.Cleanup(w.net.Close)
		test(t, w)
	})
}

func (w *world) latency(p *simnet.Packet) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.random.Float64() < w.loss || p.From.(*net.UDPAddr).IP.String() == w.dead || p.To.(*net.UDPAddr).IP.String() == w.dead {
		return 24 * time.Hour
	}
	return oneWay
}

func (w *world) set(loss float64, dead string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.loss, w.dead = loss, dead
}

// A player sends packets that hold their time of sending, and notes their delays.
type player struct {
	*Transport
	conns atomic.Int32 // ever made
	wary  atomic.Bool  // it takes everybody for a stranger

	mu         sync.Mutex
	delays     []time.Duration
	largeBytes int
}

func (w *world) player(key crypto.PrivKey, ip string) *player {
	p := &player{}
	fast := simnet.LinkSettings{BitsPerSecond: 1000 * simnet.Mibps}
	var err error
	p.Transport, err = Start(Config{
		Key:     key,
		Member:  func(peer.ID) bool { return !p.wary.Load() },
		Listen:  []string{"/ip4/" + ip + "/udp/44900/quic-v1"},
		Options: []libp2p.Option{simlibp2p.QUICSimnet(w.net, simnet.NodeBiDiLinkSettings{Downlink: fast, Uplink: fast})},
		Receive: func(_ peer.ID, packet []byte) {
			p.mu.Lock()
			defer p.mu.Unlock()
			if len(packet) > MaxDatagram {
				p.largeBytes += len(packet)
			} else {
				p.delays = append(p.delays, time.Since(time.Unix(0, int64(binary.BigEndian.Uint64(packet)))))
			}
		},
	})
	must(w.t, err)
	p.swarm.Notify(&network.NotifyBundle{ConnectedF: func(network.Network, network.Conn) { p.conns.Add(1) }})
	w.t.Cleanup(func() { must(w.t, p.Close()) })
	return p
}

func (w *world) pair(key crypto.PrivKey) (a, b *player) {
	a, b = w.player(nil, "10.0.0.1"), w.player(key, "10.0.0.2")
	a.Learn(b.info())
	play(time.Second, a, b)
	a.take()
	b.take()
	return a, b
}

func (p *player) press(to *player) {
	packet := make([]byte, 60)
	binary.BigEndian.PutUint64(packet, uint64(time.Now().UnixNano()))
	p.Send(to.host.ID(), packet)
}

// take returns what has arrived since it was last called, with the delays sorted.
func (p *player) take() (delays []time.Duration, largeBytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delays, largeBytes = p.delays, p.largeBytes
	p.delays, p.largeBytes = nil, 0
	slices.Sort(delays)
	return delays, largeBytes
}

func (p *player) wireBytes(to *player) int {
	p.Transport.mu.Lock()
	defer p.Transport.mu.Unlock()
	const udpAndIPHeaders = 28
	stats := p.remotes[to.host.ID()].current.quic.ConnectionStats()
	return int(stats.BytesSent + udpAndIPHeaders*stats.PacketsSent)
}

func play(d time.Duration, a, b *player) {
	for range d / frameTime {
		a.press(b)
		b.press(a)
		time.Sleep(frameTime)
	}
}

// resumes plays until fresh packets cross both ways, which must take at most limit.
func resumes(t *testing.T, limit time.Duration, a, b *player) {
	t.Helper()
	a.take()
	b.take()
	start := time.Now()
	for waiting := []*player{a, b}; len(waiting) > 0; play(frameTime, a, b) {
		if time.Since(start) > limit {
			t.Fatalf("play did not resume within %v", limit)
		}
		waiting = slices.DeleteFunc(waiting, func(p *player) bool {
			delays, _ := p.take()
			return len(delays) > 0 && delays[0] < 2*oneWay
		})
	}
	t.Log("resumed after", time.Since(start))
	play(3*time.Second, a, b)
	settled := a.conns.Load()
	play(2*time.Second, a, b)
	if open := len(a.swarm.Conns()); a.conns.Load() != settled || open > 3 {
		t.Errorf("%d connections are open, and %d were made late", open, a.conns.Load()-settled)
	}
}

func TestLossDelaysNothingAndChurnsNothing(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		a, b := w.pair(nil)
		w.set(0.05, "")
		const seconds = 20
		before := a.wireBytes(b)
		for frame := range 60 * seconds {
			a.press(b)
			b.press(a)
			time.Sleep(2 * time.Millisecond)
			if frame%12 == 0 {
				a.press(b)
			}
			time.Sleep(frameTime - 2*time.Millisecond)
		}
		delays, _ := b.take()
		cost := (a.wireBytes(b) - before) / seconds
		t.Logf("%d arrived, the slowest in %v, for %d B/s", len(delays), slices.Max(delays), cost)
		if len(delays) < 65*seconds*9/10 || slices.Max(delays) > oneWay+time.Millisecond || cost > 16000 {
			t.Error("packets were lost, held back or too dear")
		}
		if conns := a.swarm.Conns(); a.conns.Load() != 1 || len(conns[0].GetStreams()) != 0 {
			t.Errorf("%d connections, with streams %v", a.conns.Load(), conns[0].GetStreams())
		}
	})
}

func TestLargePacketsLeaveRoomForSmallOnes(t *testing.T) {
	for _, c := range []struct {
		loss     float64
		minBytes int
		maxExtra time.Duration // at the 95th percentile
	}{{0, 2 * MaxPacket, time.Millisecond}, {0.05, 32 << 10, 2 * frameTime}} {
		simulate(t, func(t *testing.T, w *world) {
			a, b := w.pair(nil)
			w.set(c.loss, "")
			const seconds = 8
			for range 2 * seconds {
				for range 16 {
					a.Send(b.host.ID(), make([]byte, 16<<10))
				}
				play(time.Second/2, a, b)
			}
			delays, largeBytes := b.take()
			n := len(delays)
			t.Logf("loss %v: %d B/s; small packets %v, %v, %v", c.loss, largeBytes/seconds, delays[n/2], delays[n*95/100], delays[n*99/100])
			if largeBytes < c.minBytes || delays[n*95/100] > oneWay+c.maxExtra {
				t.Error("one size starved the other")
			}
		})
	}
}

func TestPlayResumesAfterAnOutage(t *testing.T) {
	for _, outage := range []time.Duration{time.Second, 2 * time.Second, 5 * time.Second, 12300 * time.Millisecond} {
		t.Run(fmt.Sprint(outage), func(t *testing.T) {
			simulate(t, func(t *testing.T, w *world) {
				a, b := w.pair(nil)
				w.set(0.05, "")
				play(2*time.Second, a, b)
				w.set(1, "")
				play(outage, a, b)
				if path := a.Path(b.host.ID()); outage > time.Second && path != p2p.None {
					t.Errorf("the path is %v in an outage", path)
				}
				w.set(0, "")
				resumes(t, 1200*time.Millisecond, a, b)
			})
		})
	}
}

func TestPlayResumesAtAnotherAddress(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		key, _, err := crypto.GenerateEd25519Key(nil)
		must(t, err)
		a, _ := w.pair(key)
		w.set(0, "10.0.0.2")
		b := w.player(key, "10.0.0.3")
		b.Learn(a.info())
		resumes(t, 1200*time.Millisecond, a, b)
		if conns := a.swarm.Conns(); len(conns) != 1 {
			t.Errorf("the dead connection was kept: %v", conns)
		}
	})
}

func TestPeerWithNothingToSayIsNotSilent(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		a, b := w.pair(nil)
		for range 20 {
			a.press(b)
			time.Sleep(2 * time.Second)
		}
		if delays, _ := b.take(); len(delays) < 20 || a.conns.Load() != 1 {
			t.Errorf("%d packets on %d connections", len(delays), a.conns.Load())
		}
	})
}

func TestStoppedPeerIsBoundedAndThenForgotten(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		a, b := w.pair(nil)
		id := b.host.ID()
		w.set(1, "")
		for range 50 {
			a.Send(id, make([]byte, MaxPacket))
			play(100*time.Millisecond, a, b)
		}
		a.Transport.mu.Lock()
		held := a.remotes[id].queues[small].bytes + a.remotes[id].queues[large].bytes
		a.Transport.mu.Unlock()
		if held > 3*MaxPacket || !a.host.ConnManager().IsProtected(id, "") {
			t.Errorf("holding %d bytes, or not protected", held)
		}
		time.Sleep(5 * time.Second)
		a.Transport.mu.Lock()
		defer a.Transport.mu.Unlock()
		if len(a.remotes) != 0 || a.host.ConnManager().IsProtected(id, "") {
			t.Error("the peer is remembered")
		}
	})
}

func TestStrangersAreLimited(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		a, b := w.pair(nil)
		for _, member := range []bool{false, true} {
			b.wary.Store(!member)
			for i := range 1000 {
				if i%100 == 0 {
					a.Send(b.host.ID(), make([]byte, MaxDatagram+1))
				}
				a.press(b)
				time.Sleep(time.Millisecond)
			}
			time.Sleep(time.Second)
			delays, largeBytes := b.take()
			if len(delays) < StrangerRate || (len(delays) > 3*StrangerRate) != member || (largeBytes > 0) != member {
				t.Errorf("member %v: %d small packets, %d large bytes", member, len(delays), largeBytes)
			}
		}
	})
}

func TestTransportThatOnlyAnswersCallsNobody(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		server, client := w.player(nil, "10.0.0.1"), w.player(nil, "10.0.0.2")
		server.noDial = true
		server.Learn(client.info())
		server.Want(client.host.ID())
		time.Sleep(5 * time.Second)
		if n := client.conns.Load(); n != 0 {
			t.Errorf("it made %d connections", n)
		}
	})
}
