package mesh

import (
	"cmp"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// Learn keeps the newest addresses of trusted peers, and of the others most recently named.
const (
	maxLearnedPeers = 1024
	maxLearnedAddrs = 16
)

// Learn adds addresses at which to dial a peer, which do not expire.
func (m *Mesh) Learn(info peer.AddrInfo) {
	if info.ID == m.host.ID() {
		return
	}
	m.learnMu.Lock()
	defer m.learnMu.Unlock()
	older, _ := m.learned.Peek(info.ID)
	addrs := distinct(slices.Concat(info.Addrs[:min(len(info.Addrs), maxLearnedAddrs)], older))
	kept := min(len(addrs), maxLearnedAddrs)
	m.forget(info.ID, addrs[kept:])
	m.spareTrusted()
	m.learned.Add(info.ID, addrs[:kept])
	m.host.Peerstore().AddAddrs(info.ID, addrs[:kept], peerstore.PermanentAddrTTL)
}

// spareTrusted sees to it that the next to be forgotten is a stranger, if there is one.
func (m *Mesh) spareTrusted() {
	for range m.learned.Len() {
		oldest, _, _ := m.learned.GetOldest()
		if m.learned.Len() < maxLearnedPeers || !m.trusts(oldest) {
			return
		}
		m.learned.Get(oldest)
	}
}

func (m *Mesh) forget(p peer.ID, addrs []ma.Multiaddr) {
	m.host.Peerstore().SetAddrs(p, addrs, 0)
}

// distinct keeps the order, which ma.Unique does not.
func distinct(addrs []ma.Multiaddr) []ma.Multiaddr {
	var kept []ma.Multiaddr
	for _, addr := range addrs {
		if addr, _ = peer.SplitAddr(addr); len(addr) > 0 && !ma.Contains(kept, addr) {
			kept = append(kept, addr)
		}
	}
	return kept
}

// Addrs gives the few addresses worth putting in an invite or advert, the best
// first. Loopback is among them only when there is nothing else.
func (m *Mesh) Addrs() []ma.Multiaddr { return bestAddrs(m.host.Addrs()) }

// A reach is a kind of address. Each serves other friends, so none may crowd out the rest.
type reach int

const (
	public4 reach = iota
	private4
	public6
	throughRelay
	private6
	loopback
)

// hostsPerReach counts IP addresses, each with all its transports. Two private
// ones are the Wi-Fi and a VPN.
var hostsPerReach = [...]int{public4: 1, private4: 2, public6: 1, throughRelay: 1, private6: 1, loopback: 1}

func reachOf(addr ma.Multiaddr) reach {
	six, public := addr[0].Code() == ma.P_IP6, manet.IsPublicAddr(addr)
	switch {
	case addrPath(addr) == Relayed:
		return throughRelay
	case manet.IsIPLoopback(addr):
		return loopback
	case public && six:
		return public6
	case public:
		return public4
	case six:
		return private6
	}
	return private4
}

// unlikeliness orders private addresses: homes use 192.168/16, while 172.16/12
// is mostly container bridges and 169.254/16 an interface that got no lease.
func unlikeliness(addr ma.Multiaddr) int {
	if addr[0].Code() != ma.P_IP4 || reachOf(addr) != private4 {
		return 1
	}
	switch addr[0].RawValue()[0] {
	case 192:
		return 0
	case 172:
		return 2
	case 169:
		return 3
	}
	return 1
}

func bestAddrs(all []ma.Multiaddr) []ma.Multiaddr {
	all = ma.FilterAddrs(all, func(addr ma.Multiaddr) bool {
		return len(addr) > 1 && !manet.IsIP6LinkLocal(addr) && !manet.IsIPUnspecified(addr)
	})
	slices.SortFunc(all, func(a, b ma.Multiaddr) int {
		return cmp.Or(cmp.Compare(reachOf(a), reachOf(b)), cmp.Compare(unlikeliness(a), unlikeliness(b)),
			a[0].Compare(&b[0]), cmp.Compare(addrPath(b), addrPath(a)), a.Compare(b))
	})
	var best []ma.Multiaddr
	left := hostsPerReach
	for i, addr := range all {
		r := reachOf(addr)
		if i == 0 || reachOf(all[i-1]) != r || !all[i-1][0].Equal(&addr[0]) {
			left[r]--
		}
		if left[r] >= 0 && (r != loopback || reachOf(all[0]) == loopback) {
			best = append(best, addr)
		}
	}
	return best
}
