package internet

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testidentify"
	"github.com/nullmodem-net/nullmodem/node/internal/transport"
)

var onLoopback = []string{"/ip4/127.0.0.1/udp/0/quic-v1"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func whole(h host.Host) []string { return []string{h.Addrs()[0].String() + "/p2p/" + h.ID().String()} }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for !holds() {
		if !retry.Sleep(ctx, tick/10) {
			t.Fatalf("never: %s", what)
		}
	}
}

func startServer(t *testing.T, others ...string) *Server {
	t.Helper()
	s, err := Serve(ServerConfig{Listen: onLoopback, Bootstrap: others})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	testidentify.Await(t, s.transport.Host())
	return s
}

func startHost(t *testing.T) host.Host {
	t.Helper()
	m, err := transport.Start(transport.Config{Listen: onLoopback})
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m.Host()
}

func startOnline(t *testing.T, config Config) *online {
	t.Helper()
	return startOnlineOn(t, onLoopback, config)
}

func startOnlineOn(t *testing.T, listen []string, config Config) *online {
	t.Helper()
	n, err := New(config)
	must(t, err)
	m, err := transport.Start(transport.Config{Listen: listen, Options: n.Options()})
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()); must(t, m.Close()) })
	must(t, n.Attach(m.Host()))
	must(t, n.Set(true))
	return n.online.Load()
}

// stallingHost hands over the requests that it would otherwise answer, once told to.
type stallingHost struct {
	host.Host
	stall   atomic.Bool
	stalled chan network.Stream
}

func (h *stallingHost) SetStreamHandler(id protocol.ID, handle network.StreamHandler) {
	h.Host.SetStreamHandler(id, func(s network.Stream) {
		if h.stall.Load() {
			h.stalled <- s
		} else {
			handle(s)
		}
	})
}

func TestFailedRenewalLeavesACircuitAlone(t *testing.T) {
	t.Parallel()
	slow := &stallingHost{Host: startHost(t), stalled: make(chan network.Stream, 16)}
	resources := relay.DefaultResources()
	resources.ReservationTTL = 6 * time.Second
	service, err := relay.New(slow, relay.WithResources(resources), relay.WithInfiniteLimits())
	must(t, err)
	defer service.Close()
	o, caller := startOnline(t, Config{Relays: whole(slow)}), startHost(t)
	eventually(t, "a reservation", func() bool { return o.holds(slow.ID()) })
	must(t, caller.Connect(t.Context(), peer.AddrInfo{ID: o.host.ID(), Addrs: []ma.Multiaddr{ma.StringCast(whole(slow)[0] + "/p2p-circuit")}}))
	circuit := caller.Network().ConnsToPeer(o.host.ID())[0]
	slow.stall.Store(true)
	if first, second := <-slow.stalled, <-slow.stalled; first.Conn() != second.Conn() || circuit.IsClosed() {
		t.Error("the renewal timed out, and took the circuit with it")
	}
	if !o.host.ConnManager().IsProtected(slow.ID(), relayTag) {
		t.Error("the circuit's connection may be trimmed")
	}
}

func TestCallersGetNoReservation(t *testing.T) {
	t.Parallel()
	named, caller := startServer(t).transport.Host(), startServer(t).transport.Host()
	o := startOnline(t, Config{Bootstrap: whole(named)})
	direct := o.host.Network().ListenAddresses()
	must(t, caller.Connect(t.Context(), peer.AddrInfo{ID: o.host.ID(), Addrs: direct}))
	_, err := o.dht.RoutingTable().TryAddPeer(caller.ID(), true, false) // as in the public DHT
	must(t, err)
	eventually(t, "both are known as relays", func() bool {
		return o.holds(named.ID()) && p2p.Speaks(o.host, caller.ID(), "/libp2p/circuit/relay/0.2.0/hop")
	})
	if got := (&relayKeeper{online: o}).candidates(); slices.Contains(got, caller.ID()) || o.holds(caller.ID()) {
		t.Error("a peer that called and claimed to be a relay is asked for a reservation")
	}
}

func TestOnlyANamedRelayHidesLimitedOnes(t *testing.T) {
	h := startHost(t)
	working, claimed := ma.StringCast("/ip4/127.0.0.1/tcp/1/p2p-circuit"), ma.StringCast("/ip4/127.0.0.1/tcp/2/p2p-circuit")
	for _, named := range [][]peer.AddrInfo{nil, {{ID: "unlimited"}}} {
		n := &Net{bootstrap: named, outside: new(outside), gate: new(gate)}
		must(t, n.Attach(h))
		k := relayKeeper{online: &online{Net: n}, held: []reservation{
			{relay: "limited", limited: true, addrs: []ma.Multiaddr{working}}, {relay: "unlimited", addrs: []ma.Multiaddr{claimed}},
		}}
		if k.publishAddrs(); ma.Contains(n.outside.get(byRelays), working) != (named == nil) {
			t.Errorf("with %v named, the node is found at %v", named, n.outside.get(byRelays))
		}
		must(t, n.Close())
	}
}
