package internet

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p-kad-dht/amino"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testidentify"
)

// fastClock is the real time, and as much more as a test has skipped.
type fastClock struct{ skipped atomic.Int64 }

func (c *fastClock) Now() time.Time { return time.Now().Add(time.Duration(c.skipped.Load())) }

// adopt puts a server in a node's table. Unlike a bootstrap node, it is not kept connected, and
// is dropped for good if identify does not yet name it as a server.
func adopt(t *testing.T, o *online, server host.Host) {
	t.Helper()
	o.host.Peerstore().AddAddrs(server.ID(), server.Addrs(), peerstore.PermanentAddrTTL)
	_, err := o.dht.RoutingTable().TryAddPeer(server.ID(), true, false)
	must(t, err)
}

// adoptSilentServer gives a node a server that never answers, and for which every lookup
// waits 20 s. It returns the number of lookups that have stopped waiting for it.
func adoptSilentServer(t *testing.T, o *online) (gaveUp *atomic.Int32) {
	t.Helper()
	silent, gaveUp := startHost(t), new(atomic.Int32)
	silent.SetStreamHandler(amino.ProtocolID, func(s network.Stream) {
		for buffer := make([]byte, 256); ; {
			if _, err := s.Read(buffer); err != nil {
				gaveUp.Add(1)
				return
			}
		}
	})
	testidentify.Await(t, silent)
	adopt(t, o, silent)
	return gaveUp
}

func TestCodeKeepsItsAddressesAtAServerThatWasHungUpOn(t *testing.T) {
	t.Parallel()
	clock := new(fastClock)
	book, err := pstoremem.NewPeerstore(pstoremem.WithClock(clock))
	must(t, err)
	server, err := libp2p.New(libp2p.Peerstore(book), libp2p.ListenAddrStrings(onLoopback...))
	must(t, err)
	defer server.Close()
	stock, err := dht.New(server, dht.Mode(dht.ModeServer), dht.DisableAutoRefresh())
	must(t, err)
	defer stock.Close()
	testidentify.Await(t, server)

	o := startOnline(t, Config{Relays: whole(startServer(t).transport.Host())})
	eventually(t, "the node has an address", func() bool { return len(worthAnnouncing(o.host.Addrs())) > 0 })
	adopt(t, o, server)
	o.Announce([]Topic{OfCode(1)})
	findable := func() bool {
		found, err := stock.ProviderStore().GetProviders(t.Context(), o.key(OfCode(1)).Hash())
		return err == nil && len(found) == 1 && len(found[0].Addrs) > 0
	}
	eventually(t, "the code is announced", findable)
	for minute := 1; minute <= 40; minute++ {
		o.publish()
		eventually(t, "the announcement is over", func() (over bool) {
			o.locked(func(o *online) {
				a := o.announced[OfCode(1)]
				over, a.Due = !a.pending, time.Now().Add(time.Hour) // so that none begins while the server hangs up
			})
			return over
		})
		if o.connected(server.ID()) {
			for _, conn := range server.Network().ConnsToPeer(o.host.ID()) {
				server.(interface{ IDService() identify.IDService }).IDService().IdentifyConn(conn) // which renews the addresses
			}
			must(t, server.Network().ClosePeer(o.host.ID()))
			eventually(t, "it has hung up", func() bool { return !o.connected(server.ID()) })
			time.Sleep(tick) // identify does not say when it has shortened the addresses' lives
		}
		clock.skipped.Add(int64(time.Minute))
		o.locked(func(o *online) {
			a := o.announced[OfCode(1)]
			a.at, a.Due = a.at.Add(-time.Minute), time.Time{}
		})
		if !findable() {
			t.Fatalf("after %d minutes the server names the code's holder with no address", minute)
		}
	}
}

func TestRoomsCodeWorksWhileLookupsWaitForASilentServer(t *testing.T) {
	t.Parallel()
	server := startServer(t)
	o := startOnline(t, Config{Relays: whole(server.transport.Host())})
	eventually(t, "the server that answers is known", func() bool { return o.dht.RoutingTable().Size() == 1 })
	gaveUp := adoptSilentServer(t, o)
	stored := func(topic Topic) func() bool {
		return func() bool { return len(server.providers.find(string(o.key(topic).Hash()))) > 0 }
	}
	// These are a new node's, and take all the lookups that may run at once.
	own := []Topic{OfCode(1), OfPeer(o.host.ID()), OfHour(time.Now())}
	o.Announce(own)
	eventually(t, "the node's own code is stored", stored(own[0]))
	o.Announce(slices.Insert(own, 0, OfCode(2)))
	eventually(t, "the room's code is stored", stored(OfCode(2)))
	if gaveUp.Load() > 0 {
		t.Error("it was stored only once a lookup had given up on the silent server")
	}
}

func TestRenewalDuringAnAnnouncementIsNotLost(t *testing.T) {
	t.Parallel()
	quick, slow := startServer(t), startServer(t)
	held, release := context.WithCancel(t.Context())
	defer release()
	slow.transport.Host().SetStreamHandler(amino.ProtocolID, func(s network.Stream) {
		<-held.Done()
		slow.providers.serve(s)
	})
	o := startOnline(t, Config{Relays: whole(quick.transport.Host())})
	eventually(t, "the quick server is known", func() bool { return o.dht.RoutingTable().Size() == 1 })
	adopt(t, o, slow.transport.Host())
	o.Announce([]Topic{OfCode(1)})
	stored := func() bool { return len(quick.providers.find(string(o.key(OfCode(1)).Hash()))) > 0 }
	eventually(t, "the code is stored", stored)

	quick.providers.mu.Lock()
	quick.providers.records = nil // as by a restart
	quick.providers.mu.Unlock()
	o.renew()
	release()
	eventually(t, "it is stored again", stored)
}

func TestSearchAsksAgainWithoutWaitingForASilentServer(t *testing.T) {
	t.Parallel()
	server, holder := startServer(t), startHost(t)
	_, err := client.Reserve(t.Context(), holder, *host.InfoFromHost(server.transport.Host()))
	must(t, err)
	o := startOnline(t, Config{Bootstrap: whole(startHost(t))})
	var asked atomic.Int32
	server.transport.Host().SetStreamHandler(amino.ProtocolID, func(s network.Stream) { server.providers.serve(countedStream{s, &asked}) })
	adoptSilentServer(t, o)
	adopt(t, o, server.transport.Host())

	ctx, met := context.WithCancel(t.Context())
	searched := make(chan struct{})
	go func() {
		defer close(searched)
		o.search(ctx, OfCode(1), func(peer.ID) { met() })
	}()
	eventually(t, "the server has said that it knows of nobody", func() bool { return asked.Load() > 0 })
	server.providers.post(holder.ID(), string(o.key(OfCode(1)).Hash()), []ma.Multiaddr{ma.StringCast(whole(server.transport.Host())[0] + "/p2p-circuit")})
	eventually(t, "it is asked again", func() bool { return asked.Load() > 1 })
	// The library drops a server from its table when a lookup has waited it out.
	if o.dht.RoutingTable().Size() < 2 {
		t.Error("the search waited out the silent server first")
	}
	<-searched
}

// countedStream counts a server's answers.
type countedStream struct {
	network.Stream
	answers *atomic.Int32
}

func (s countedStream) Write(b []byte) (int, error) {
	if len(b) > 2 { // not just the length that comes first
		s.answers.Add(1)
	}
	return s.Stream.Write(b)
}
