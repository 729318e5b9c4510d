package p2p

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
)

const circuit = "/ip4/192.0.2.1/udp/1/quic-v1/p2p/12D3KooWMTcGfdbiMGhtwZ1TzHdL9GZoVR3PCLAtgSgBECWGuya8/p2p-circuit"

func TestPathOf(t *testing.T) {
	for text, want := range map[string]Path{
		"/ip4/192.0.2.1/udp/1/quic-v1": QUIC, "/dns4/a.invalid/tcp/1": TCP, "/ip4/192.0.2.1/udp/1/webrtc-direct": WebRTC, circuit: Relayed,
		"/ip4/192.0.2.1/udp/1/quic-v1/webtransport": None, "/ip4/192.0.2.1/tcp/1/tls/ws": None,
	} {
		if got := PathOf(ma.StringCast(text)); got != want {
			t.Errorf("%s is %v, want %v", text, got, want)
		}
	}
}

func TestBestHasOneOfEachKindBeforeASecond(t *testing.T) {
	want := []string{
		"/ip4/192.0.2.8/udp/1/quic-v1", "/ip4/192.168.1.2/udp/1/quic-v1", "/ip4/192.168.1.2/tcp/1",
		"/ip6/3fff::2/tcp/1", circuit, "/ip4/100.64.0.1/tcp/1", "/ip4/172.17.0.1/tcp/1",
	}
	var all, got []ma.Multiaddr
	for _, text := range slices.Backward(slices.Concat([]string{"/ip4/127.0.0.1/tcp/1", "/ip6/3fff::1/tcp/1", "/ip4/0.0.0.0/tcp/1"}, want)) {
		all = append(all, ma.StringCast(text))
	}
	for _, e := range Best(all, 6) {
		got = append(got, e.Addrs()...)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v", got)
	}
}

func TestUpstreamSwarmStillBacksOff(t *testing.T) {
	var hosts [2]host.Host
	for i := range hosts {
		h, err := libp2p.New(libp2p.ListenAddrStrings("/ip4/127.0.0.1/tcp/0"))
		if err != nil {
			t.Fatal(err)
		}
		defer h.Close()
		hosts[i] = h
	}
	caller, other := hosts[0], *host.InfoFromHost(hosts[1])
	caller.Network().(*swarm.Swarm).Backoff().AddBackoff(other.ID, other.Addrs[0]) // as after a failure
	if err := caller.Connect(t.Context(), other); !errors.Is(err, swarm.ErrDialBackoff) {
		t.Errorf("Dial need no longer clear the back-off: %v", err)
	}
	if err := Dial(t.Context(), caller, other); err != nil {
		t.Error(err)
	}
}

func TestADialAfterTheSwarmHasClosedIsAnError(t *testing.T) {
	h, err := libp2p.New(libp2p.NoListenAddrs)
	if err != nil {
		t.Fatal(err)
	}
	h.Close()
	addr := ma.StringCast("/ip4/127.0.0.1/udp/9/quic-v1")
	if _, err := DialBy(t.Context(), h.Network().(*swarm.Swarm).TransportForDialing(addr), addr, h.ID()); !errors.Is(err, swarm.ErrNoTransport) {
		t.Errorf("got %v", err)
	}
}
