package internet

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	ma "github.com/multiformats/go-multiaddr"
)

func TestAnnouncementThatNoServerTookHasFailed(t *testing.T) {
	t.Parallel()
	v, gone := startVisit(t, Config{Bootstrap: whole(startHost(t))}), startHost(t).ID()
	_, err := v.dht.RoutingTable().TryAddPeer(gone, true, false)
	must(t, err)
	if v.provide(OfCode(1)) == nil {
		t.Error("it counts as made, and is not repeated for an hour")
	}
}

func TestPeerIsFoundThoughTheQuickestServerHasItsOldAddress(t *testing.T) {
	t.Parallel()
	quick, slow, friend := startServer(t), startServer(t), startHost(t)
	v := startVisit(t, Config{Bootstrap: slices.Concat(whole(quick.mesh.Host()), whole(slow.mesh.Host()))})
	_, err := client.Reserve(t.Context(), friend, *host.InfoFromHost(slow.mesh.Host()))
	must(t, err)
	for _, s := range []*Server{quick, slow} {
		s.board.post(friend.ID(), string(v.key(OfPeer(friend.ID())).Hash()), []ma.Multiaddr{ma.StringCast(whole(s.mesh.Host())[0] + "/p2p-circuit")})
	}
	eventually(t, "both servers are known", func() bool { return v.dht.RoutingTable().Size() == 2 })
	slow.board.mu.Lock()
	answer := sync.OnceFunc(slow.board.mu.Unlock)
	defer answer()
	v.Seek(friend.ID(), time.Hour)
	eventually(t, "the old address is heard", func() bool { return len(v.host.Peerstore().Addrs(friend.ID())) > 0 })
	answer()
	eventually(t, "the friend is reached", func() bool { return v.connected(friend.ID()) })
}
