package internet

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"
	ma "github.com/multiformats/go-multiaddr"
)

func TestAnnouncementThatNoServerTookHasFailed(t *testing.T) {
	t.Parallel()
	o, gone := startOnline(t, Config{Bootstrap: whole(startHost(t))}), startHost(t).ID()
	_, err := o.dht.RoutingTable().TryAddPeer(gone, true, false)
	must(t, err)
	if o.provide(OfCode(1)) == nil {
		t.Error("it counts as made, and is not repeated for an hour")
	}
}

func TestDHTIsEnteredThoughIdentifyFails(t *testing.T) {
	t.Parallel()
	server := startServer(t).transport.Host()
	server.SetStreamHandler(identify.ID, func(s network.Stream) { _ = s.Reset() })
	o := startOnline(t, Config{Bootstrap: whole(server)})
	eventually(t, "the server is known", func() bool { return o.Status().Servers == 1 })
}

func TestPeerIsFoundThoughTheQuickestServerHasItsOldAddress(t *testing.T) {
	t.Parallel()
	quick, slow, friend := startServer(t), startServer(t), startHost(t)
	o := startOnline(t, Config{Bootstrap: slices.Concat(whole(quick.transport.Host()), whole(slow.transport.Host()))})
	_, err := client.Reserve(t.Context(), friend, *host.InfoFromHost(slow.transport.Host()))
	must(t, err)
	for _, s := range []*Server{quick, slow} {
		s.providers.post(friend.ID(), string(o.key(OfPeer(friend.ID())).Hash()), []ma.Multiaddr{ma.StringCast(whole(s.transport.Host())[0] + "/p2p-circuit")})
	}
	eventually(t, "both servers are known", func() bool { return o.dht.RoutingTable().Size() == 2 })
	slow.providers.mu.Lock()
	answer := sync.OnceFunc(slow.providers.mu.Unlock)
	defer answer()
	o.Seek(friend.ID(), time.Hour)
	eventually(t, "the old address is heard", func() bool { return len(o.host.Peerstore().Addrs(friend.ID())) > 0 })
	answer()
	eventually(t, "the friend is reached", func() bool { return o.connected(friend.ID()) })
}
