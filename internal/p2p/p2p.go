// Package p2p holds what discovery and the node both need on top of libp2p: the one
// ranking of paths and addresses, the one way to dial a peer, and the errors of versions.
package p2p

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/multiformats/go-multistream"

	"github.com/nullmodem-net/nullmodem/wire"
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

// Explain words the failure to open a stream to p. If p was reached but does not
// speak that version of the protocol, the result is ErrVersion.
func Explain(h host.Host, p peer.ID, ours protocol.ID, failure error) error {
	if !errors.Is(failure, multistream.ErrNotSupported[protocol.ID]{}) {
		return fmt.Errorf("cannot reach %s: %w", p, failure)
	}
	spoken, _ := h.Peerstore().GetProtocols(p) // the store in memory cannot fail
	slices.Sort(spoken)
	for _, theirs := range slices.Backward(spoken) {
		if path.Dir(string(theirs)) == path.Dir(string(ours)) {
			return fmt.Errorf("%w: the other node speaks %.40q and this one %q; update the older nullmodem", ErrVersion, theirs, ours)
		}
	}
	return fmt.Errorf("%w: the other node speaks none and this one %q; check that the address is a player's", ErrVersion, ours)
}

// ReadFrame reads a message that follows its length as a varint.
func ReadFrame(r *bufio.Reader, limit int) ([]byte, error) {
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	if size > uint64(limit) {
		return nil, wire.ErrMalformed
	}
	frame := make([]byte, size)
	_, err = io.ReadFull(r, frame)
	return frame, err
}

// DialBy dials on a transport that the swarm has given, which is nil once the swarm has closed.
func DialBy(ctx context.Context, t transport.Transport, addr ma.Multiaddr, id peer.ID) (transport.CapableConn, error) {
	if t == nil {
		return nil, swarm.ErrNoTransport
	}
	return t.Dial(ctx, addr, id)
}
