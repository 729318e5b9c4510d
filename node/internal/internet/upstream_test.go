package internet

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/host/observedaddrs"
	"github.com/libp2p/go-libp2p/p2p/protocol/autonatv2"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testidentify"
)

// Each of these shows libp2p doing what a workaround answers. When one fails, remove that.

func TestUpstreamClientOutwaitsItsContext(t *testing.T) {
	t.Parallel()
	h, relay := startHost(t), startHost(t)
	stalled, ended := make(chan network.Stream, 1), make(chan error, 1)
	relay.SetStreamHandler(proto.ProtoIDv2Hop, func(s network.Stream) { stalled <- s })
	testidentify.Await(t, relay)
	must(t, h.Connect(t.Context(), *host.InfoFromHost(relay)))
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, err := client.Reserve(ctx, h, *host.InfoFromHost(relay))
		ended <- err
	}()
	s := <-stalled
	cancel()
	select {
	case err := <-ended:
		t.Errorf("impatientHost is needless: %v", err)
	case <-time.After(time.Second):
		_ = s.Reset()
		if <-ended == nil {
			t.Error("a relay that never answered gave a reservation")
		}
	}
}

func TestUpstreamAutoNATServesAndMissesEarlierServers(t *testing.T) {
	t.Parallel()
	h, server := startHost(t), startHost(t)
	h.RemoveStreamHandler(identify.IDPush) // a late one would tell of the server
	connected, err := h.EventBus().Subscribe(new(event.EvtPeerConnectednessChanged))
	must(t, err)
	defer connected.Close()
	must(t, h.Connect(t.Context(), *host.InfoFromHost(server)))
	<-connected.Out() // and so would this event
	must(t, h.Peerstore().AddProtocols(server.ID(), autonatv2.DialProtocol))
	tester, err := autonatv2.New(startHost(t))
	must(t, err)
	must(t, tester.Start(h))
	defer tester.Close()
	if !slices.Contains(h.Mux().Protocols(), autonatv2.DialProtocol) {
		t.Error("autoNATClient is needless")
	}
	_, err = tester.GetReachability(t.Context(), []autonatv2.Request{{Addr: ma.StringCast("/ip6/3fff::1/tcp/1")}})
	if !errors.Is(err, autonatv2.ErrNoPeers) {
		t.Errorf("startAutoNAT need not tell it of servers: %v", err)
	}
}

func TestUpstreamDHTAdoptsAnyServerAndProvidesToNone(t *testing.T) {
	t.Parallel()
	h, server := startHost(t), startServer(t).transport.Host()
	table, err := dht.New(h, dht.Mode(dht.ModeClient), dht.DisableAutoRefresh())
	must(t, err)
	defer table.Close()
	must(t, h.Connect(t.Context(), *host.InfoFromHost(server)))
	eventually(t, "it adopts the server, or else belongs is needless", func() bool { return table.RoutingTable().Size() == 1 })

	table.RoutingTable().RemovePeer(server.ID())
	_, err = table.RoutingTable().TryAddPeer(startHost(t).ID(), true, false) // with no address
	must(t, err)
	if err := table.Provide(t.Context(), new(Net).key(OfCode(1)), true); err != nil {
		t.Errorf("provide could call Provide: %v", err)
	}
}

func TestUpstreamNeedsManyObserversOfAnAddress(t *testing.T) {
	if observedaddrs.ActivationThresh <= wantedRelays {
		t.Error("publishAddrs need not add where the relays see the node")
	}
}
