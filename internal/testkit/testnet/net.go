// Package testnet gives tests a LAN of their own, and runs nullmodem on it.
//
// Each host is a Linux network namespace that holds loopback and one tap
// device, eth0. The taps meet in a switch in the test's process, which delays,
// drops and counts frames. No namespace has a way out, so multicast and
// broadcast reach the test's hosts and nothing else.
//
// All that a test makes here ends with that test. Where namespaces cannot be
// made, the test is skipped with the reason.
package testnet

import (
	"fmt"
	"net/netip"
	"os"
	"testing"
	"time"
)

// MaxHosts is how many hosts fit in the LAN's /24.
const MaxHosts = 254

// Net is a LAN, 10.77.0.0/24. It starts with no delay and no loss. Its methods
// may be called at any time from any goroutine, and apply to frames sent from
// then on. They name hosts by number, from 0.
type Net struct {
	hosts []*Host
	sw    *netSwitch
}

// New makes a LAN of that many hosts.
func New(t testing.TB, hosts int) *Net {
	t.Helper()
	if hosts < 1 || hosts > MaxHosts {
		t.Fatalf("a test network has 1 to %d hosts, not %d", MaxHosts, hosts)
	}
	n := &Net{}
	var taps []*os.File
	for i := range hosts {
		h := Offline(t)
		h.name, h.addr = fmt.Sprintf("p%d", i), addrOf(i)
		var tap *os.File
		var err error
		h.Do(func() { tap, err = openTap("eth0") })
		if err != nil {
			t.Skipf("the test network needs tap devices: %v", err)
		}
		t.Cleanup(func() { tap.Close() })
		h.IP(lanSetup(i, hosts)...)
		n.hosts, taps = append(n.hosts, h), append(taps, tap)
	}
	n.sw = startSwitch(taps)
	t.Cleanup(n.sw.stop)
	return n
}

func addrOf(host int) netip.Addr { return netip.AddrFrom4([4]byte{10, 77, 0, byte(host + 1)}) }

// macOf ends in the host's number, which is all that the switch forwards by.
func macOf(host int) string { return fmt.Sprintf("02:77:00:00:00:%02x", host) }

func lanSetup(host, hosts int) []string {
	lines := []string{
		"link set eth0 address " + macOf(host) + " up",
		fmt.Sprintf("address add %s/24 broadcast + dev eth0", addrOf(host)),
		// Multicast and 255.255.255.255 need a route.
		"route add default dev eth0",
	}
	// With ARP, a first packet would cost an extra round trip, or a second when lost.
	for other := range hosts {
		if other != host {
			lines = append(lines, fmt.Sprintf("neighbour add %s lladdr %s dev eth0", addrOf(other), macOf(other)))
		}
	}
	return lines
}

// Host returns a host by its number.
func (n *Net) Host(i int) *Host { return n.hosts[i] }

// SetRoundTrip sets the round trip between every two hosts.
func (n *Net) SetRoundTrip(d time.Duration) {
	n.sw.change(func(c *conditions) {
		c.roundTrip = d
		clear(c.pairRoundTrip)
	})
}

// SetPairRoundTrip sets the round trip between two hosts.
func (n *Net) SetPairRoundTrip(a, b int, d time.Duration) {
	n.sw.change(func(c *conditions) { c.pairRoundTrip[pairOf(a, b)] = d })
}

// SetJitter holds each frame for up to d longer, so frames may be reordered.
func (n *Net) SetJitter(d time.Duration) { n.sw.change(func(c *conditions) { c.jitter = d }) }

// SetLoss sets the share of frames, from 0 to 1, that is lost in each direction.
func (n *Net) SetLoss(share float64) { n.sw.change(func(c *conditions) { c.loss = share }) }

// Cut stops a host from reaching anybody, and from being reached.
func (n *Net) Cut(host int) { n.sw.change(func(c *conditions) { c.cut[host] = true }) }

// Break stops two hosts from reaching each other.
func (n *Net) Break(a, b int) { n.sw.change(func(c *conditions) { c.broken[pairOf(a, b)] = true }) }

// Heal undoes every Cut and Break.
func (n *Net) Heal() {
	n.sw.change(func(c *conditions) {
		clear(c.cut)
		clear(c.broken)
	})
}

// Sent returns how many bytes a host has sent, IP headers and lost frames included.
func (n *Net) Sent(host int) int64 { return n.sw.sent[host].Load() }
