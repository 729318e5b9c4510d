package internet

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/control"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

// A gate limits the host's calls while the internet is off, whichever part of the
// node makes them. A neighbour that has it on gives out addresses beyond the LAN,
// its own and those of strangers. Whoever calls in is still answered.
type gate struct {
	open    func() bool
	mayCall func(peer.ID, ma.Multiaddr) bool
	relays  *lru.Cache[peer.ID, time.Time] // when a call through each was last allowed
}

func newGate(open func() bool, mayCall func(peer.ID, ma.Multiaddr) bool) *gate {
	relays, _ := lru.New[peer.ID, time.Time](maxCandidates) // fails only for a size under 1
	return &gate{open, mayCall, relays}
}

func (g *gate) InterceptAddrDial(id peer.ID, addr ma.Multiaddr) bool {
	if g.mayCall == nil || g.open() {
		return true
	}
	if !g.mayCall(id, addr) {
		at, _ := g.relays.Get(id)
		return time.Since(at) < dialTimeout
	}
	through, _ := ma.SplitFunc(addr, func(c ma.Component) bool { return c.Code() == ma.P_CIRCUIT })
	if _, relay := peer.SplitAddr(through); relay != "" {
		g.relays.Add(relay, time.Now())
	}
	return true
}

func (*gate) InterceptPeerDial(peer.ID) bool              { return true }
func (*gate) InterceptAccept(network.ConnMultiaddrs) bool { return true }

func (*gate) InterceptSecured(network.Direction, peer.ID, network.ConnMultiaddrs) bool { return true }

func (*gate) InterceptUpgraded(network.Conn) (bool, control.DisconnectReason) { return true, 0 }
