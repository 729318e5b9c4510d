package main

import (
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anacrolix/dht/v2/krpc"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet/testdht"
)

func TestCodeIsPrintedOnceTheDHTHasIt(t *testing.T) {
	t.Parallel()
	in := testnet.NewInternet(t)
	dht := testdht.On(t, in, 4)
	var refusals atomic.Int32
	var stores atomic.Bool
	for _, n := range dht.Nodes {
		n.Tamper(func(query krpc.Msg, answer *krpc.Msg) bool {
			if query.Q == "announce_peer" && !stores.Load() {
				refusals.Add(1)
				*answer = krpc.Msg{T: query.T, Y: krpc.YError, E: &krpc.ErrorMethodUnknown}
			}
			return true
		})
	}
	machine, _ := in.Behind(testnet.HomeNAT)
	host := machine.Nullmodem("host", "--mainline", dht.Routers()[0])
	code := host.Wait("joined").Text("code")
	for deadline := time.Now().Add(time.Minute); refusals.Load() < 20 && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	if early := host.Events("published"); len(early) > 0 {
		t.Errorf("no node has stored the code, but the host says %v", early[0].Fields)
	}
	stores.Store(true)
	if printed := host.Wait("published").Text("code"); printed != code {
		t.Errorf("the code is %q, and %q was printed", code, printed)
	}
}

func TestDoctorReportsEachStageOfMeeting(t *testing.T) {
	t.Parallel()
	in := withMainline(t)
	h := in.behind(testnet.CarrierNAT)
	doctorFinds(t, func(wait string) *testnet.Process { return in.start(h, "doctor", "--wait", wait) },
		finding{"mainline", "ok", "have stored this node's code"},
		finding{"dht", "ok", "not used"},
		finding{"nat", "note", "symmetric"},
		finding{"relays", "ok", "needs none"},
	)
}

// A machine of the test's own sends the host's port some thousands of DHT packets a second.
func TestMatchGoesOnUnderAFloodOfDHTPackets(t *testing.T) {
	t.Parallel()
	const seconds = 2
	in := withMainline(t)
	hostAt, flooder := in.Server(), in.Server()
	var conn *net.UDPConn
	var err error
	flooder.Do(func() { conn, err = net.ListenUDP("udp4", nil) })
	if err != nil {
		t.Fatal(err)
	}
	var flooding sync.WaitGroup
	t.Cleanup(func() { flooding.Wait(); conn.Close() })
	flooding.Go(func() {
		packets := []string{"d1:ad2:id20:abcdefghij0123456789e1:q4:ping1:t2:aa1:y1:qe", "d2:ip0:1:y1:re", "d1:t99999999:" + strings.Repeat("x", 1200) + "1:y1:re"}
		for range retry.Every(t.Context(), 5*time.Millisecond) {
			for i := range 30 {
				_, _ = conn.WriteToUDPAddrPort([]byte(packets[i%len(packets)]), netip.AddrPortFrom(hostAt.Addr(), p2p.DefaultPort))
			}
		}
	})
	host, guest := in.meet(seconds, hostAt, in.behind(testnet.HomeNAT))
	in.finish(seconds, host, guest)
	if text := host.Stderr(); text != "" {
		t.Errorf("the host printed %.300q", text)
	}
}
