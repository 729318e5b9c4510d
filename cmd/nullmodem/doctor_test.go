package main

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// doctorSays waits for the doctor to end, and looks for one finding.
func doctorSays(t *testing.T, p *testnet.Process, check, status, text string) {
	t.Helper()
	p.Wait("checked")
	if !slices.ContainsFunc(p.Events("check"), func(e testnet.Event) bool {
		return e.Text("check") == check && e.Text("status") == status &&
			strings.Contains(e.Text("text")+strings.Join(e.Texts("advice"), "\n"), text)
	}) {
		t.Errorf("want %s to be %s and say %q", check, status, text)
	}
}

// untilDoctorSays runs the doctor for longer and longer, since it goes by the
// clock and the machine may be loaded. It returns the last run.
func untilDoctorSays(t *testing.T, check, text string, start func(wait string) *testnet.Process) (p *testnet.Process) {
	t.Helper()
	for _, wait := range []string{"1s", "4s", "30s"} {
		p = start(wait)
		p.ExitStatus()
		if slices.ContainsFunc(p.Events("check"), func(e testnet.Event) bool {
			return e.Text("check") == check && strings.Contains(e.Text("text"), text)
		}) {
			break
		}
	}
	return p
}

func TestDoctorOnALAN(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	lan.Host(1).Nullmodem().Wait("ready")
	p := untilDoctorSays(t, "multicast", "1 other node", func(wait string) *testnet.Process {
		return lan.Host(0).Nullmodem("doctor", "--wait", wait)
	})
	doctorSays(t, p, "interfaces", "ok", "eth0 has 10.77.0.1/24")
	doctorSays(t, p, "port", "ok", "44900")
	doctorSays(t, p, "multicast", "ok", "eth0 hears 1 other device")
	doctorSays(t, p, "multicast", "ok", "1 other node")
	doctorSays(t, p, "nat", "note", "10.77.0.1 is a private address")
	doctorSays(t, p, "cores", "ok", "built in")
	doctorSays(t, p, "lobby", "ok", "127.0.0.1:45000")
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
	p := untilDoctorSays(t, "multicast", "firewall", func(wait string) *testnet.Process { return h.Nullmodem("doctor", "--wait", wait) })
	doctorSays(t, p, "multicast", "problem", "firewall drops it")
	doctorSays(t, p, "port", "note", "44900 is taken")
	doctorSays(t, p, "lobby", "note", "address already in use")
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
	doctorSays(t, p, "relays", "note", "not tried")
	if p.ExitStatus(); sentBeyond() {
		t.Error("the doctor sent packets beyond the LAN")
	}
	// With the internet switched on, an ordinary node would turn to the public DHT.
	if err := os.Remove(settings); err != nil {
		t.Fatal(err)
	}
	h.Nullmodem("rooms", "--wait", "1s").ExitStatus()
	if !sentBeyond() {
		t.Error("the counter missed an ordinary node's call to its friend")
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
			p := untilDoctorSays(t, "relays", c.relays, func(wait string) *testnet.Process { return in.start(h, "doctor", "--wait", wait) })
			doctorSays(t, p, "nat", "ok", "behind a NAT, and is seen at 11.77.")
			doctorSays(t, p, "mapping", "note", "forward UDP and TCP port 44900 to 192.168.")
			doctorSays(t, p, "relays", "ok", c.relays)
		})
	}
}
