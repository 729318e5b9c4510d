package mesh

import (
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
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
	addrs := p2p.Merge(maxLearnedAddrs, info.Addrs, older)
	m.forget(info.ID, ma.FilterAddrs(older, func(addr ma.Multiaddr) bool { return !ma.Contains(addrs, addr) }))
	m.spareTrusted()
	m.learned.Add(info.ID, addrs)
	m.host.Peerstore().AddAddrs(info.ID, addrs, peerstore.PermanentAddrTTL)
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

// Addrs gives the few addresses worth telling a room's members of, the best first.
func (m *Mesh) Addrs() (addrs []ma.Multiaddr) {
	const endpoints = 6
	for _, e := range p2p.Best(slices.SortedFunc(slices.Values(m.host.Addrs()), p2p.ByPath), endpoints) {
		addrs = append(addrs, e.Addrs()...)
	}
	return addrs
}
