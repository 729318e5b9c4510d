// Package doctor says what works on this machine and its network, and what to do
// about the rest.
//
// [Examine] gathers [Facts], and [Facts.Findings] judges them with no I/O, so
// that every system's advice can be tested on any one.
package doctor

import (
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/node"
)

// Status is how a check came out.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Note    Status = "note" // not tried, not known, or a matter for some players only
	Problem Status = "problem"
)

// Finding is the outcome of one check, or of one of its subjects.
type Finding struct {
	Check  string
	Status Status
	Text   string
	// Advice is empty only if there is nothing to do.
	Advice []string
}

// Facts are what was seen of a machine.
type Facts struct {
	Config
	// System is as runtime.GOOS, and Program is the path of nullmodem.
	System, Program string
	// Firewall is the command that manages a Linux machine's firewall, if it has one.
	Firewall   string
	Interfaces []Interface
	// Outward is this machine's address on its IPv4 default route, if it has one.
	Outward netip.Addr
	// Port is where the node listens, and PortTaken says that it wanted another.
	Port      int
	PortTaken bool
	// MDNSErr is why multicast could not be tried.
	MDNSErr error
	// Peers are the nodes that were met.
	Peers []node.Peer
	// Internet is nil unless the internet was tried.
	Internet *node.Network
	Cores    []libretro.Core
	// LobbyErr is why the lobby cannot listen, and ProbeErr why frontends' broadcasts cannot be heard.
	LobbyErr, ProbeErr error
}

// Interface is a network interface, other than loopback, that is up and has an address.
type Interface struct {
	device   *net.Interface
	Name     string
	Prefixes []netip.Prefix
	MTU      int
	// Multicast says that the interface claims to carry it, and Asked that a
	// question was sent there. Echo says that the question came back to this
	// machine, and Devices counts the others that were heard.
	Multicast, Asked, Echo bool
	Devices                int
}

// Findings has at least one finding for each check.
func (f Facts) Findings() []Finding {
	var all []Finding
	for _, check := range []struct {
		name  string
		judge func() []Finding
	}{
		{"interfaces", f.interfaces}, {"port", f.port}, {"multicast", f.multicast},
		{"mainline", f.mainline}, {"dht", f.ipfs}, {"nat", f.nat}, {"mapping", f.mapping}, {"relays", f.relays},
		{"cores", f.cores}, {"lobby", f.lobby},
	} {
		for _, finding := range check.judge() {
			finding.Check = check.name
			all = append(all, finding)
		}
	}
	return all
}

func found(status Status, text string, advice ...string) []Finding {
	return []Finding{{Status: status, Text: text, Advice: advice}}
}

func list[T any](items []T) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return strings.Join(texts, ", ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
