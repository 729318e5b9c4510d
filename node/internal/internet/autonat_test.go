package internet

import (
	"errors"
	"testing"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/protocol/autonatv2"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testidentify"
)

func TestServerThatWasConnectedEarlierIsAsked(t *testing.T) {
	t.Parallel()
	h, server := startHost(t), startHost(t)
	server.SetStreamHandler(autonatv2.DialProtocol, func(s network.Stream) { _ = s.Reset() }) // it calls nobody
	testidentify.Await(t, server)
	must(t, h.Connect(t.Context(), *host.InfoFromHost(server)))
	tester, err := startAutoNAT(h)
	must(t, err)
	defer tester.Close()
	eventually(t, "it is asked", func() bool {
		_, err := tester.GetReachability(t.Context(), []autonatv2.Request{{Addr: ma.StringCast("/ip6/3fff::1/tcp/1")}})
		return !errors.Is(err, autonatv2.ErrNoPeers) && !errors.Is(err, autonatv2.ErrPrivateAddrs)
	})
}
