package punch

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// Router says how a router chooses the outside port of a socket.
type Router byte

// The kinds of router.
const (
	// Unknown has changed the port, and only one observer has seen it.
	Unknown Router = iota
	// Steady shows the same port to every address. So does a machine with no router.
	Steady
	// Symmetric picks a new port for each address.
	Symmetric
)

// An End is one node as the internet sees it. A Symmetric one's port is ignored.
type End struct {
	At     netip.AddrPort
	Router Router
}

// A Meeting is what two nodes must agree on to punch. Each has the other's Own as Theirs.
type Meeting struct {
	Own, Theirs End
	// Caller is set on one side, which should be the first to begin.
	Caller bool
	// Salt, if the two can agree on a new one, keeps them off the ports of an earlier attempt.
	Salt uint64
	// Background, if set, reports whether no player is waiting for the punch, which then
	// leaves half of each limit on trying many ports to others. Only this side knows it.
	Background func() bool
}

// TriesManyPorts reports whether the meeting may cost over a thousand packets, and not a hundred.
func (m Meeting) TriesManyPorts() bool { return m.scans() || m.spreads() }

// scans reports whether this side tries many of the other's ports.
func (m Meeting) scans() bool { return m.Own.Router != Symmetric && m.Theirs.Router != Steady }

// spreads reports whether this side opens many sockets for the other to find.
func (m Meeting) spreads() bool { return m.Own.Router != Steady && m.Theirs.Router != Symmetric }

// seed is the same on both sides.
func (m Meeting) seed() [32]byte {
	ends := []End{m.Theirs, m.Own}
	if m.Caller {
		ends = []End{m.Own, m.Theirs}
	}
	text := binary.BigEndian.AppendUint64([]byte("nullmodem punch 1"), m.Salt)
	for _, end := range ends {
		ip, port := end.At.Addr().As16(), end.At.Port()
		if end.Router == Symmetric {
			port = 0
		}
		text = binary.BigEndian.AppendUint16(append(text, ip[:]...), port)
	}
	return sha256.Sum256(text)
}

// agreedPort returns one of the ports that both sides bind. They are all different, and
// under those that any system hands out by itself.
func agreedPort(seed [32]byte, index int) uint16 {
	const lowest, each = 10000, 22000 / (groups * len(openingTTLs))
	hash := sha256.Sum256(append(seed[:], byte(index)))
	return uint16(lowest + index*each + int(binary.BigEndian.Uint16(hash[:]))%each)
}

// randomPorts returns different ports, from those that a router hands out.
func randomPorts(count int) []uint16 {
	ports := make([]uint16, count)
	for i, n := range rand.Perm(1<<16 - lowestPort)[:count] {
		ports[i] = uint16(lowestPort + n)
	}
	return ports
}

// A BlockedError says that no packet came through, and whose router is at fault.
type BlockedError struct {
	Own, Theirs Router
}

func (e *BlockedError) Error() string { return e.Explain("the other player") }

// Explain names the router at fault and the one thing to do, given the other player's name.
func (e *BlockedError) Explain(other string) string {
	const changes = "a new port for every connection (symmetric NAT)"
	remedy := fmt.Sprintf("turn on UPnP, or forward UDP port %d", p2p.DefaultPort)
	switch {
	case e.Own != Steady && e.Theirs != Steady:
		return fmt.Sprintf("your router and %s's both pick %s. In either one, %s", other, changes, remedy)
	case e.Own != Steady:
		return fmt.Sprintf("your router picks %s. In that router, %s", changes, remedy)
	case e.Theirs != Steady:
		return fmt.Sprintf("%s's router picks %s. In that router, %s", other, changes, remedy)
	}
	return fmt.Sprintf("a firewall or router, yours or %s's, drops the packets between you. In either router, %s", other, remedy)
}
