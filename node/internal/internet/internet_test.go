package internet

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

const someID = "/p2p/12D3KooWMTcGfdbiMGhtwZ1TzHdL9GZoVR3PCLAtgSgBECWGuya8"

func TestGivenServersReplaceThePublicOnes(t *testing.T) {
	given := []string{" /ip4/127.0.0.1/tcp/1" + someID + "\r\n", `"/ip4/127.0.0.1/udp/1/quic-v1` + someID + `"`}
	for _, config := range []Config{{Bootstrap: given}, {Relays: given}} {
		n, err := New(config)
		if err != nil {
			t.Fatal(err)
		}
		if len(n.bootstrap) != 1 || len(n.bootstrap[0].Addrs) != 2 {
			t.Errorf("%+v would dial %v", config, n.bootstrap)
		}
	}
	for _, text := range []string{"", "example.com", "/ip4/127.0.0.1/tcp/1", someID} {
		if _, err := New(Config{Relays: []string{text}}); err == nil {
			t.Errorf("%q was taken for a relay", text)
		}
	}
}

func TestAGroupsNodeJoinsNoOtherDHT(t *testing.T) {
	foreign, second := startServer(t).transport.Host(), startServer(t).transport.Host()
	o := startOnline(t, Config{Relays: whole(startServer(t, whole(second)...).transport.Host())})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, o.host.Connect(ctx, *host.InfoFromHost(foreign)))
	o.host.Peerstore().AddAddrs(second.ID(), second.Addrs(), time.Hour) // a lookup passes over loopback addresses
	for o.dht.RoutingTable().Find(second.ID()) == "" {
		if !retry.Sleep(ctx, tick/5) {
			t.Fatal("the group's second server was never adopted")
		}
		o.find(ctx, OfCode(1), nil)
	}
	if o.dht.RoutingTable().Find(foreign.ID()) != "" {
		t.Error("a server of another DHT was adopted, and will be sent announcements")
	}
}

func TestTheDHTIsNotToldOfTheLAN(t *testing.T) {
	var all []ma.Multiaddr
	for _, text := range []string{
		"/ip6/3fff::1/tcp/1", "/ip4/10.0.0.1/tcp/1" + someID + "/p2p-circuit",
		"/ip4/192.168.1.20/tcp/1", "/ip4/127.0.0.1/tcp/1", "/ip6/fd00::1/tcp/1",
	} {
		all = append(all, ma.StringCast(text))
	}
	if got := worthAnnouncing(all); !slices.EqualFunc(got, all[:2], ma.Multiaddr.Equal) {
		t.Errorf("got %v, want %v", got, all[:2])
	}
}
