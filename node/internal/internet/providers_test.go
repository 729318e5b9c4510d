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
	o := startOnline(t, Config{Relays: whole(s.transport.Host())})
	eventually(t, "a reservation", func() bool { return o.holds(s.transport.Host().ID()) })
	stored := func(number uint64) bool { return len(s.providers.find(string(o.key(OfCode(number)).Hash()))) == 1 }
	for number := range uint64(MaxTopics + 1) {
		must(t, o.provide(OfCode(number)))
	}
	eventually(t, "the last topic is stored", func() bool { return stored(MaxTopics) })
	if stored(0) || !stored(1) {
		t.Errorf("of %d topics, only the oldest should have gone", MaxTopics+1)
	}
	for i := range 2 * MaxAnnouncers {
		s.providers.post(peer.ID(fmt.Sprint(i)), "crowd", nil)
	}
	if len(s.providers.records) != MaxAnnouncers || len(s.providers.find("crowd")) != maxFound || !stored(1) {
		t.Errorf("after a crowd, %d nodes are stored; the one that is connected: %v", len(s.providers.records), stored(1))
	}
}

func TestServerAdoptsNoCaller(t *testing.T) {
	t.Parallel()
	server, foreign := startServer(t).transport.Host(), startHost(t)
	public, err := dht.New(foreign, dht.Mode(dht.ModeServer))
	must(t, err)
	defer public.Close()
	must(t, foreign.Connect(t.Context(), *host.InfoFromHost(server)))
	eventually(t, "the caller has queried the server", func() bool { return public.RoutingTable().Find(server.ID()) != "" })

	o := startOnline(t, Config{Relays: whole(server)})
	o.host.Peerstore().AddAddrs(foreign.ID(), foreign.Addrs(), lookupTimeout) // a lookup passes over loopback addresses
	o.find(t.Context(), OfCode(1), nil)
	if o.connected(foreign.ID()) {
		t.Error("the group's node was referred to a server of another DHT")
	}
}
