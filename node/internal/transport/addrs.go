package transport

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
func (t *Transport) Learn(info peer.AddrInfo) {
	if info.ID == t.host.ID() {
		return
	}
	t.learnMu.Lock()
	defer t.learnMu.Unlock()
	older, _ := t.learned.Peek(info.ID)
	addrs := p2p.Merge(maxLearnedAddrs, info.Addrs, older)
	t.forget(info.ID, ma.FilterAddrs(older, func(addr ma.Multiaddr) bool { return !ma.Contains(addrs, addr) }))
	t.spareTrusted()
	t.learned.Add(info.ID, addrs)
	t.host.Peerstore().AddAddrs(info.ID, addrs, peerstore.PermanentAddrTTL)
}

// spareTrusted sees to it that the next to be forgotten is a stranger, if there is one.
func (t *Transport) spareTrusted() {
	for range t.learned.Len() {
		oldest, _, _ := t.learned.GetOldest()
		if t.learned.Len() < maxLearnedPeers || !t.trusts(oldest) {
			return
		}
		t.learned.Get(oldest)
	}
}

func (t *Transport) forget(p peer.ID, addrs []ma.Multiaddr) {
	t.host.Peerstore().SetAddrs(p, addrs, 0)
}

// Addrs gives the few addresses worth telling a room's members of, the best first.
func (t *Transport) Addrs() (addrs []ma.Multiaddr) {
	const endpoints = 6
	for _, e := range p2p.Best(slices.SortedFunc(slices.Values(t.host.Addrs()), p2p.ByPath), endpoints) {
		addrs = append(addrs, e.Addrs()...)
	}
	return addrs
}
