package main

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// finding is what the doctor should say of one check.
type finding struct{ check, status, text string }

// lacking waits for the doctor to end, and returns the findings that it has not made.
func lacking(p *testnet.Process, findings ...finding) []finding {
	p.Wait("checked")
	p.ExitStatus()
	return slices.DeleteFunc(slices.Clone(findings), func(f finding) bool {
		return slices.ContainsFunc(p.Events("check"), func(e testnet.Event) bool {
			return e.Text("check") == f.check && e.Text("status") == f.status &&
				strings.Contains(e.Text("text")+strings.Join(e.Texts("advice"), "\n"), f.text)
		})
	})
}

// doctorFinds runs the doctor for longer and longer, since it goes by the clock and the
// machine may be loaded. It returns the run that has made all the findings.
func doctorFinds(t *testing.T, start func(wait string) *testnet.Process, findings ...finding) (p *testnet.Process) {
	t.Helper()
	for _, wait := range []string{"1s", "4s", "30s"} {
		if p = start(wait); len(lacking(p, findings...)) == 0 {
			return p
		}
	}
	t.Fatalf("the doctor did not find %q", lacking(p, findings...))
	return nil
}

func TestDoctorOnALAN(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	lan.Host(1).Nullmodem().Wait("ready")
	p := doctorFinds(t, func(wait string) *testnet.Process { return lan.Host(0).Nullmodem("doctor", "--wait", wait) },
		finding{"interfaces", "ok", "eth0 has 10.77.0.1/24"},
		finding{"port", "ok", "44900"},
		finding{"multicast", "ok", "eth0 hears 1 other device"},
		finding{"multicast", "ok", "1 other node"},
		finding{"nat", "note", "10.77.0.1 is a private address"},
		finding{"cores", "ok", "built in"},
		finding{"lobby", "ok", "127.0.0.1:45000"},
	)
	if problems, status := p.Wait("checked").Int("problems"), p.ExitStatus(); problems != 0 || status != 0 {
		t.Errorf("%d problems and exit status %d, want neither", problems, status)
	}
}

func TestDoctorFindsAFirewallAndTakenPorts(t *testing.T) {
	t.Parallel()
	h := testnet.New(t, 1).Host(0)
	dropInbound(t, h, noMulticast)
	for _, addr := range []string{"0.0.0.0:44900", "127.0.0.1:45000"} {
		var listener net.Listener
		var err error
		if h.Do(func() { listener, err = net.Listen("tcp4", addr) }); err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
	}
	doctorFinds(t, func(wait string) *testnet.Process { return h.Nullmodem("doctor", "--wait", wait) },
		finding{"multicast", "problem", "firewall drops it"},
		finding{"port", "note", "44900 is taken"},
		finding{"lobby", "note", "address already in use"},
	)
}

func TestDoctorSpeaksToAPersonOffline(t *testing.T) {
	t.Parallel()
	text := testnet.Offline(t).Run("", testnet.Binary(t), "doctor", "--wait", "100ms")
	t.Log(text)
	for _, want := range []string{"problem  interfaces  This machine is on no network", "> Plug in a cable", "no route to the internet", "Problems found: 1."} {
		if !strings.Contains(text, want) {
			t.Errorf("the report lacks %q", want)
		}
	}
}

// The home folder has a friend beyond the LAN and the internet switched on.
func TestDoctorKeepsToTheLAN(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	h, far := lan.Host(0), lan.Host(1)
	far.IP("address flush dev eth0", "address add 198.18.0.2/24 dev eth0", "route replace default dev eth0")
	friend := far.Nullmodem("host", "--room", "den", "--no-mdns")
	contact := friend.Wait("ready").Text("contact")
	user := h.Nullmodem("rooms", "--peer", contact, "--wait", "1m")
	user.Wait("room")
	user.Signal(os.Interrupt)
	user.ExitStatus()
	friend.Kill()
	settings := filepath.Join(h.Home(), "settings.json")
	if err := os.WriteFile(settings, []byte(`{"version": 1, "internet": true}`), 0o600); err != nil {
		t.Fatal(err)
	}
	loadRules(t, h, `table inet watch {
		counter beyond {}
		chain out {
			type filter hook output priority 0
			ip daddr != { 10.77.0.0/24, 127.0.0.0/8, 224.0.0.0/24 } counter name beyond
			ip6 daddr != { ::1, fe80::/10, ff02::/16 } counter name beyond
		}
	}
	`)
	sentBeyond := func() bool {
		return !strings.Contains(h.Run("", "nft", "list", "counter", "inet", "watch", "beyond"), "packets 0 ")
	}
	p := h.Nullmodem("doctor", "--peer", contact, "--wait", "1s")
	if missing := lacking(p, finding{"relays", "note", "not tried"}); len(missing) > 0 {
		t.Errorf("the doctor did not find %q", missing)
	}
	if sentBeyond() {
		t.Error("the doctor sent packets beyond the LAN")
	}
	// With the internet switched on, an ordinary node would turn to the public DHT.
	if err := os.Remove(settings); err != nil {
		t.Fatal(err)
	}
	h.Nullmodem("rooms", "--wait", "1m")
	for deadline := time.Now().Add(time.Minute); !sentBeyond(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the counter missed an ordinary node's call to its friend")
		}
	}
}

func TestDoctorBehindANAT(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		internet func(*testing.T) *sealedInternet
		relays   string
	}{
		"with the group's relay": {withOwnRelay, "1 relay, fit for a match"},
		"with a public relay":    {withPublicServer, "1 limited relay"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := c.internet(t)
			h := in.behind(testnet.HomeNAT)
			doctorFinds(t, func(wait string) *testnet.Process { return in.start(h, "doctor", "--wait", wait) },
				finding{"nat", "ok", "behind a NAT, and is seen at 11.77."},
				finding{"mapping", "note", "forward UDP and TCP port 44900 to 192.168."},
				finding{"relays", "ok", c.relays},
			)
		})
	}
}
