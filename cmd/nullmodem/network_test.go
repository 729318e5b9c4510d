package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/node"
)

// networkRole makes the test binary a node that the program has no command for.
// Only namespaces run it so.
const networkRole = "NULLMODEM_TEST_NETWORK_ROLE"

func init() {
	roles := map[string]func(args []string) error{"onlooker": runOnlooker, "opener": runOpener, "puppet": runPuppet}
	if role := roles[os.Getenv(networkRole)]; role != nil {
		fmt.Fprintln(os.Stderr, role(os.Args[1:]))
		os.Exit(1)
	}
}

func startRole(t testing.TB, h *testnet.Host, role string, args ...string) *testnet.Process {
	t.Helper()
	return testnet.Start(t, roleCommand(t, h, role, args...))
}

func roleCommand(t testing.TB, h *testnet.Host, role string, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := h.Command(self, args...)
	cmd.Env = append(cmd.Environ(), networkRole+"="+role)
	return cmd
}

func loadRules(t testing.TB, h *testnet.Host, ruleset string) {
	t.Helper()
	if _, err := exec.LookPath("nft"); err != nil {
		t.Skipf("a firewall needs nftables: %v", err)
	}
	h.Run(ruleset, "nft", "-f", "-")
}

// dropInbound gives a host a firewall with these nftables rules, for all but loopback.
func dropInbound(t testing.TB, h *testnet.Host, rules ...string) {
	t.Helper()
	loadRules(t, h, "table inet wall {\nchain in {\ntype filter hook input priority 0\niif lo accept\n"+strings.Join(rules, "\n")+"\n}\n}\n")
}

const (
	noMulticast = "meta pkttype multicast drop"
	noUDP       = "meta l4proto udp drop"
	// A desktop's firewall lets mDNS in, and answers to what the machine sent.
	allowMDNS   = "udp dport 5353 accept"
	onlyAnswers = "ct state != established drop"
)

// botFlags make a node play that many frames, and drop nobody for being slow.
func botFlags(seed, frames int, args ...string) []string {
	return append(args, "--bot", strconv.Itoa(seed), "--frames", strconv.Itoa(frames), "--timeout", "1m")
}

// endInAgreement waits for a match that each player plays from start to end.
func endInAgreement(t testing.TB, frames int, players ...*testnet.Process) {
	t.Helper()
	want := players[0].Wait("done").Text("fingerprint")
	for i, p := range players {
		if done := p.Wait("done"); done.Int("frames") != frames || done.Text("fingerprint") != want {
			t.Errorf("player %d ended with %v, want %d frames and the fingerprint %s", i, done.Fields, frames, want)
		}
		if start := p.Wait("start"); start.Int("seat") < 0 || start.Int("frame") != 0 {
			t.Errorf("player %d began with %v, want a seat from the first frame", i, start.Fields)
		}
		for _, e := range p.Events("desync", "seat") {
			if e.Name == "desync" || !e.Bool("playing") && e.Int("frame") < frames {
				t.Errorf("player %d reported %v", i, e.Fields)
			}
		}
		if status := p.ExitStatus(); status != 0 {
			t.Errorf("player %d exited with status %d", i, status)
		}
	}
}

func TestMatchOnAnUnkindNetwork(t *testing.T) {
	t.Parallel()
	const frames = 90
	both := func(rules ...string) func(*testing.T, *testnet.Host, *testnet.Host) {
		return func(t *testing.T, host, guest *testnet.Host) {
			dropInbound(t, host, rules...)
			dropInbound(t, guest, rules...)
		}
	}
	for _, c := range []struct {
		name  string
		spoil func(t *testing.T, host, guest *testnet.Host)
		// nameless networks carry no mDNS, so the guest types the host's address.
		nameless bool
	}{
		{"multicast dropped", both(noMulticast), true},
		{"UDP blocked", both(noUDP), true},
		{"UDP blocked but for mDNS", both(allowMDNS, noUDP), false},
		{"MTU of 1280", func(_ *testing.T, host, guest *testnet.Host) {
			host.IP("link set eth0 mtu 1280")
			guest.IP("link set eth0 mtu 1280")
		}, false},
		{"host refuses inbound", func(t *testing.T, host, _ *testnet.Host) { dropInbound(t, host, allowMDNS, onlyAnswers) }, false},
		{"guest refuses inbound, mDNS too", func(t *testing.T, _, guest *testnet.Host) { dropInbound(t, guest, onlyAnswers) }, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			lan := testnet.New(t, 2)
			c.spoil(t, lan.Host(0), lan.Host(1))
			host := lan.Host(0).Nullmodem(botFlags(1, frames, "host", "--room", "den")...)
			host.Wait("joined")
			room := "den"
			if c.nameless {
				room = lan.Host(0).Addr().String()
			}
			endInAgreement(t, frames, host, lan.Host(1).Nullmodem(botFlags(2, frames, "join", room)...))
		})
	}
}

// A host that hears nobody's announcement is still heard, but cannot be dialled.
// It has to make the call.
func TestHostThatRefusesEverythingCallsItsGuest(t *testing.T) {
	t.Parallel()
	const frames = 90
	lan := testnet.New(t, 2)
	dropInbound(t, lan.Host(0), onlyAnswers)
	guest := lan.Host(1).Nullmodem(botFlags(2, frames, "join", "den", "--wait", "1m")...)
	host := lan.Host(0).Nullmodem(botFlags(1, frames, "host", "--room", "den", "--peer", lan.Host(1).Addr().String())...)
	endInAgreement(t, frames, host, guest)
}

// runOpener opens the room "0", and at each interrupt the next in its place.
func runOpener(args []string) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	n, err := node.Start(node.Config{App: appID, Home: args[0]})
	if err != nil {
		return err
	}
	for i := 0; ; i++ {
		r, err := n.Host(node.RoomConfig{Name: strconv.Itoa(i), Label: node.Label{Title: "paddles"}}, node.Entrance{})
		if err != nil {
			return err
		}
		<-interrupts
		r.Leave()
	}
}

// BenchmarkLANParty has 32 nodes on one LAN. Their traffic is counted while one
// has a room open. Then, in each operation, that one is told to open another: the
// time runs from then until the last of the other 31 has printed it.
func BenchmarkLANParty(b *testing.B) {
	const nodes, window = 32, 20 * time.Second // mDNS's period
	lan := testnet.New(b, nodes)
	lan.SetRoundTrip(2 * time.Millisecond)
	listed := func(p *testnet.Process, name string) time.Time {
		return p.WaitFor("room", func(e testnet.Event) bool { return e.Text("name") == name }).At
	}
	opener := startRole(b, lan.Host(0), "opener", lan.Host(0).Home())
	var listeners []*testnet.Process
	for i := 1; i < nodes; i++ {
		listeners = append(listeners, lan.Host(i).Nullmodem("rooms", "--wait", "1h"))
		listed(listeners[i-1], "0")
	}
	// QUIC looks for each path's MTU with one full packet every time that it wakes, and
	// an idle connection wakes every 15 s.
	time.Sleep(90 * time.Second)
	sent := func() (total int64) {
		for i := 1; i < nodes; i++ {
			total += lan.Sent(i)
		}
		return total
	}
	byListeners, byHost := sent(), lan.Sent(0)
	time.Sleep(window)
	byListeners, byHost = sent()-byListeners, lan.Sent(0)-byHost

	var times []time.Duration
	for b.Loop() {
		name, opened, slowest := strconv.Itoa(len(times)+1), time.Now(), time.Duration(0)
		opener.Signal(os.Interrupt)
		for _, p := range listeners {
			slowest = max(slowest, listed(p, name).Sub(opened))
		}
		times = append(times, slowest)
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Milliseconds()), "median-ms")
	b.ReportMetric(float64(times[len(times)-1].Milliseconds()), "worst-ms")
	b.ReportMetric(float64(byListeners)/float64(len(listeners))/window.Seconds(), "listener-B/s")
	b.ReportMetric(float64(byHost)/window.Seconds(), "host-B/s")
}
