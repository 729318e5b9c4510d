// Package p2p holds what discovery and the node both need on top of libp2p: the one
// ranking of paths and addresses, and the one way to dial a peer.
package p2p

import (
	"context"
	"errors"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
)

// DefaultPort is the port, for QUIC and TCP alike, of an address that names none.
const DefaultPort = 44900

// ErrVersion is the error of a peer that speaks only another version of a protocol.
var ErrVersion = errors.New("another protocol version")

// Dial connects to a peer now, unless it is connected. A limited relay will do.
//
// Workaround: after a failure the swarm refuses to dial an address again for a time
// that grows to five minutes. Callers have a retry.Backoff of their own.
func Dial(ctx context.Context, h host.Host, p peer.AddrInfo) error {
	if s, ok := h.Network().(*swarm.Swarm); ok {
		s.Backoff().Clear(p.ID)
	}
	return h.Connect(network.WithAllowLimitedConn(ctx, "to meet, and to punch a hole"), p)
}

// Connected reports whether a peer has a connection, even by a limited relay.
func Connected(n network.Network, id peer.ID) bool {
	return n.Connectedness(id) != network.NotConnected
}

// Speaks reports whether a peer has said that it speaks a protocol.
func Speaks(h host.Host, id peer.ID, p protocol.ID) bool {
	first, err := h.Peerstore().FirstSupportedProtocol(id, p)
	return err == nil && first != ""
}
