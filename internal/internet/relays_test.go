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

	"github.com/nullmodem-net/nullmodem/internal/mesh"
	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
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
	return s
}

func startHost(t *testing.T) host.Host {
	t.Helper()
	m, err := mesh.Start(mesh.Config{Listen: onLoopback})
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m.Host()
}

func startVisit(t *testing.T, config Config) *visit {
	t.Helper()
	return startVisitOn(t, onLoopback, config)
}

func startVisitOn(t *testing.T, listen []string, config Config) *visit {
	t.Helper()
	n, err := New(config)
	must(t, err)
	m, err := mesh.Start(mesh.Config{Listen: listen, Options: n.Options()})
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()); must(t, m.Close()) })
	must(t, n.Attach(m.Host()))
	must(t, n.Set(true))
	return n.visit.Load()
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
	v, caller := startVisit(t, Config{Relays: whole(slow)}), startHost(t)
	eventually(t, "a place", func() bool { return v.holds(slow.ID()) })
	must(t, caller.Connect(t.Context(), peer.AddrInfo{ID: v.host.ID(), Addrs: []ma.Multiaddr{ma.StringCast(whole(slow)[0] + "/p2p-circuit")}}))
	circuit := caller.Network().ConnsToPeer(v.host.ID())[0]
	slow.stall.Store(true)
	if first, second := <-slow.stalled, <-slow.stalled; first.Conn() != second.Conn() || circuit.IsClosed() {
		t.Error("the renewal timed out, and took the circuit with it")
	}
	if !v.host.ConnManager().IsProtected(slow.ID(), relayTag) {
		t.Error("the circuit's connection may be trimmed")
	}
}

func TestCallersGetNoRelayPlace(t *testing.T) {
	t.Parallel()
	named, caller := startServer(t).mesh.Host(), startServer(t).mesh.Host()
	v := startVisit(t, Config{Bootstrap: whole(named)})
	direct := v.host.Network().ListenAddresses()
	must(t, caller.Connect(t.Context(), peer.AddrInfo{ID: v.host.ID(), Addrs: direct}))
	_, err := v.dht.RoutingTable().TryAddPeer(caller.ID(), true, false) // as in the public DHT
	must(t, err)
	eventually(t, "both are known as relays", func() bool {
		return v.holds(named.ID()) && p2p.Speaks(v.host, caller.ID(), "/libp2p/circuit/relay/0.2.0/hop")
	})
	if got := (&relayKeeper{visit: v}).candidates(); slices.Contains(got, caller.ID()) || v.holds(caller.ID()) {
		t.Error("a peer that called and claimed to be a relay is asked for a place")
	}
}

func TestOnlyANamedRelayHidesLimitedOnes(t *testing.T) {
	h := startHost(t)
	working, claimed := ma.StringCast("/ip4/127.0.0.1/tcp/1/p2p-circuit"), ma.StringCast("/ip4/127.0.0.1/tcp/2/p2p-circuit")
	for _, named := range [][]peer.AddrInfo{nil, {{ID: "unlimited"}}} {
		n := &Net{bootstrap: named, outside: new(outside), gate: new(gate)}
		must(t, n.Attach(h))
		k := relayKeeper{visit: &visit{Net: n}, held: []place{
			{relay: "limited", limited: true, addrs: []ma.Multiaddr{working}}, {relay: "unlimited", addrs: []ma.Multiaddr{claimed}},
		}}
		if k.show(); ma.Contains(n.outside.get(byRelays), working) != (named == nil) {
			t.Errorf("with %v named, the node is found at %v", named, n.outside.get(byRelays))
		}
		must(t, n.Close())
	}
}
