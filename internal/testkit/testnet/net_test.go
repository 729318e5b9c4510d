package testnet

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

const port = 7000

func listen(t *testing.T, h *Host) *net.UDPConn {
	t.Helper()
	var conn *net.UDPConn
	var err error
	h.Do(func() { conn, err = net.ListenUDP("udp4", &net.UDPAddr{Port: port}) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func send(t *testing.T, from *net.UDPConn, to netip.Addr, text string) {
	t.Helper()
	if _, err := from.WriteToUDPAddrPort([]byte(text), netip.AddrPortFrom(to, port)); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, conn *net.UDPConn, want string) {
	t.Helper()
	if err := conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
		t.Fatal(err)
	}
	buf := make([]byte, 1500)
	n, err := conn.Read(buf)
	if err != nil || string(buf[:n]) != want {
		t.Fatalf("received %q, %v; want %q", buf[:n], err, want)
	}
}

func interfaces(t *testing.T) []string {
	t.Helper()
	all, err := net.Interfaces()
	if err != nil {
		t.Fatal(err)
	}
	var up []string
	for _, one := range all {
		if one.Flags&net.FlagUp != 0 {
			up = append(up, one.Name)
		}
	}
	return up
}

func TestUnicastAndBroadcast(t *testing.T) {
	n := New(t, 3)
	a, b, c := listen(t, n.Host(0)), listen(t, n.Host(1)), listen(t, n.Host(2))
	before := n.Sent(0)
	long := strings.Repeat("x", 1400)
	send(t, a, n.Host(1).Addr(), long)
	send(t, a, netip.MustParseAddr("255.255.255.255"), "all")
	expect(t, b, long)
	expect(t, b, "all")
	expect(t, c, "all")
	const headers = 28
	if sent, least := n.Sent(0)-before, int64(1403+2*headers); sent < least || n.Sent(1) >= least {
		t.Errorf("the sender is said to have sent %d bytes and the receiver %d; the datagrams had %d", sent, n.Sent(1), least)
	}
}

func TestMulticast(t *testing.T) {
	n := New(t, 3)
	group := netip.MustParseAddr("224.0.0.251")
	var members []*net.UDPConn
	for _, i := range []int{1, 2} {
		n.Host(i).Do(func() {
			conn, err := net.ListenMulticastUDP("udp4", nil, &net.UDPAddr{IP: group.AsSlice(), Port: port})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { conn.Close() })
			members = append(members, conn)
		})
	}
	send(t, listen(t, n.Host(0)), group, "anybody?")
	for _, member := range members {
		expect(t, member, "anybody?")
	}
}

func TestBreakAndHeal(t *testing.T) {
	n := New(t, 3)
	a, b, c := listen(t, n.Host(0)), listen(t, n.Host(1)), listen(t, n.Host(2))
	n.Break(1, 0)
	send(t, a, netip.MustParseAddr("10.77.0.255"), "broken")
	expect(t, c, "broken")
	n.Heal()
	send(t, a, n.Host(1).Addr(), "healed")
	expect(t, b, "healed")
}

func TestFramesTakeHalfTheRoundTrip(t *testing.T) {
	n := New(t, 2)
	a, b := listen(t, n.Host(0)), listen(t, n.Host(1))
	n.SetRoundTrip(100 * time.Millisecond)
	began := time.Now()
	for i := range 20 {
		send(t, a, n.Host(1).Addr(), fmt.Sprint(i))
	}
	for i := range 20 {
		expect(t, b, fmt.Sprint(i))
		if took := time.Since(began); took < 50*time.Millisecond {
			t.Fatalf("a frame arrived after %v", took)
		}
	}
}

func TestConditions(t *testing.T) {
	n := &Net{sw: &netSwitch{conditions: newConditions()}}
	trip := n.sw.conditions.trip
	n.SetRoundTrip(100 * time.Millisecond)
	n.SetPairRoundTrip(2, 0, 20*time.Millisecond)
	if delay, _ := trip(0, 2); delay != 10*time.Millisecond {
		t.Errorf("the near pair is %v apart", delay)
	}

	n.Cut(1)
	_, from := trip(1, 0)
	_, to := trip(0, 1)
	_, others := trip(0, 2)
	if from || to || !others {
		t.Errorf("with a host cut, frames from it arrive: %v; to it: %v; between others: %v", from, to, others)
	}
	n.Heal()

	n.SetLoss(0.05)
	n.SetJitter(10 * time.Millisecond)
	var delays []time.Duration
	for range 10000 {
		if delay, arrives := trip(0, 1); arrives {
			delays = append(delays, delay.Round(time.Millisecond))
		}
	}
	if len(delays) < 9400 || len(delays) > 9600 {
		t.Errorf("%d of 10000 frames arrived at 5%% loss", len(delays))
	}
	if low, high := slices.Min(delays), slices.Max(delays); low != 50*time.Millisecond || high != 60*time.Millisecond {
		t.Errorf("frames took from %v to %v", low, high)
	}
}

func TestExtraLink(t *testing.T) {
	a, b := Offline(t), Offline(t)
	a.IP("link add wan type veth peer name wan netns "+b.Namespace(), "address add 10.78.0.1/24 dev wan", "link set wan up")
	b.IP("address add 10.78.0.2/24 dev wan", "link set wan up")
	far := listen(t, b)
	send(t, listen(t, a), netip.MustParseAddr("10.78.0.2"), "over the veth")
	expect(t, far, "over the veth")
}

func TestDoComesBack(t *testing.T) {
	h := Offline(t)
	where := func(path string) os.FileInfo {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		return info
	}
	const here = "/proc/thread-self/ns/net"
	home := where(here)
	h.Do(func() {
		if !os.SameFile(where(here), where(h.Namespace())) {
			t.Error("Do ran outside the host")
		}
	})
	if !os.SameFile(where(here), home) {
		t.Error("the thread stayed in the host")
	}
}

func TestInside(t *testing.T) {
	t.Run("a LAN (of one)", func(t *testing.T) {
		if !Inside(t) {
			return
		}
		addrs, err := net.InterfaceAddrs()
		if got := interfaces(t); err != nil || !slices.Equal(got, []string{"lo", "eth0"}) || !strings.Contains(fmt.Sprint(addrs), "10.77.0.1/24") {
			t.Errorf("interfaces %v with addresses %v, %v", got, addrs, err)
		}
	})
	t.Run("offline", func(t *testing.T) {
		if !InsideOffline(t) {
			return
		}
		if got := interfaces(t); !slices.Equal(got, []string{"lo"}) {
			t.Errorf("interfaces %v", got)
		}
	})
}

func TestInsidePassesFailureOn(t *testing.T) {
	const nested = "NULLMODEM_TEST_FAIL_INSIDE"
	if os.Getenv(nested) != "" {
		if Inside(t) {
			t.Error("failed on purpose")
		}
		return
	}
	cmd := New(t, 1).Host(0).Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), nested+"=1")
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), "failed on purpose") {
		t.Errorf("a test that fails inside gave %v:\n%s", err, out)
	}
}
