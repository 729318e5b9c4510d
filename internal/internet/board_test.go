package internet

import (
	"fmt"
	"testing"

	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
)

func TestServerStoresWithinItsLimits(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	v := startVisit(t, Config{Relays: whole(s.mesh.Host())})
	eventually(t, "a place", func() bool { return v.holds(s.mesh.Host().ID()) })
	stored := func(place uint64) bool { return len(s.board.find(string(v.key(OfCode(place)).Hash()))) == 1 }
	for place := range uint64(MaxTopics + 1) {
		must(t, v.provide(OfCode(place)))
	}
	eventually(t, "the last topic is stored", func() bool { return stored(MaxTopics) })
	if stored(0) || !stored(1) {
		t.Errorf("of %d topics, only the oldest should have gone", MaxTopics+1)
	}
	for i := range 2 * MaxAnnouncers {
		s.board.post(peer.ID(fmt.Sprint(i)), "crowd", nil)
	}
	if len(s.board.notices) != MaxAnnouncers || len(s.board.find("crowd")) != maxFound || !stored(1) {
		t.Errorf("after a crowd, %d nodes are stored; the one that is connected: %v", len(s.board.notices), stored(1))
	}
}

func TestServerAdoptsNoCaller(t *testing.T) {
	t.Parallel()
	server, foreign := startServer(t).mesh.Host(), startHost(t)
	public, err := dht.New(foreign, dht.Mode(dht.ModeServer))
	must(t, err)
	defer public.Close()
	must(t, foreign.Connect(t.Context(), *host.InfoFromHost(server)))
	eventually(t, "the caller has queried the server", func() bool { return public.RoutingTable().Find(server.ID()) != "" })

	v := startVisit(t, Config{Relays: whole(server)})
	v.host.Peerstore().AddAddrs(foreign.ID(), foreign.Addrs(), lookupTimeout) // a lookup passes over loopback addresses
	v.find(t.Context(), OfCode(1), nil)
	if v.connected(foreign.ID()) {
		t.Error("the group's node was referred to a server of another DHT")
	}
}
