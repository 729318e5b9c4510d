package discovery

import (
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// Near reports whether an address is on the LAN, or else its peer is a friend or
// was named by the user.
func (s *Service) Near(id peer.ID, addr ma.Multiaddr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.chosen(id) || s.lan().Near(p2p.IP(addr))
}

// HeardOf reports whether mDNS, an advert or a meeting has told of a peer. A call to
// any other comes from the user, as when a bare address is probed.
func (s *Service) HeardOf(id peer.ID) bool {
	protocols, _ := s.host.Peerstore().GetProtocols(id) // none, for an unknown peer
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(protocols) > 0 || s.kept[id] != nil || len(s.listing.byAuthor[id]) > 0
}
