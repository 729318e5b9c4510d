// Package testidentify waits for libp2p's identify, which tells a host's peers what it speaks.
//
// It answers from a snapshot that another goroutine updates, so a peer that calls just after
// SetStreamHandler may be told the old protocols. A correction follows, but the peer may have
// acted by then, and may even take in the two messages in the wrong order.
package testidentify

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	quic "github.com/libp2p/go-libp2p/p2p/transport/quic"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// Await returns once a host tells callers just the protocols that it has now. The host
// must listen for QUIC.
func Await(t testing.TB, h host.Host) {
	t.Helper()
	caller, err := libp2p.New(libp2p.NoListenAddrs, libp2p.Transport(quic.NewTransport),
		libp2p.DisableMetrics(), libp2p.ResourceManager(&network.NullResourceManager{}))
	if err != nil {
		t.Fatal(err)
	}
	defer caller.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for range retry.Every(ctx, 50*time.Millisecond) {
		err = p2p.Dial(ctx, caller, *host.InfoFromHost(h))
		told, _ := caller.Peerstore().GetProtocols(h.ID()) // the store in memory cannot fail
		if slices.Equal(slices.Sorted(slices.Values(told)), slices.Sorted(slices.Values(h.Mux().Protocols()))) {
			return
		}
		_ = caller.Network().ClosePeer(h.ID()) // identify asks once on each connection
	}
	t.Fatalf("identify never told of the protocols %v; the last dial gave %v", h.Mux().Protocols(), err)
}
