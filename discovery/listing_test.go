package discovery

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
)

var epoch = time.Unix(0, 0)

func testListing(t testing.TB) *listing {
	book := pstoremem.NewAddrBook()
	t.Cleanup(func() { book.Close() })
	return newListing(book, func() {})
}

func said(author peer.ID, room, seq uint64) *notice {
	return &notice{Advert: Advert{Room: room, Public: true}, author: author, seq: seq, lifetime: 10 * time.Second, addrs: testPeer.Addrs}
}

func gossipFrom(via peer.ID) arrival { return arrival{via: via, gossip: true, remaining: maxLifetime} }
func streamOf(via peer.ID) arrival   { return arrival{via: via, near: true, remaining: maxLifetime} }

func holds(t *testing.T, l *listing, rooms int) {
	t.Helper()
	if got := len(l.rooms()); got != rooms {
		t.Fatalf("%d rooms are listed, want %d", got, rooms)
	}
}

func TestReplayNeitherRevivesNorProlongs(t *testing.T) {
	l := testListing(t)
	replay := func(n *notice, at time.Time) {
		t.Helper()
		l.hear(n, arrival{via: "eve", remaining: maxLifetime}, at)
		if l.hear(n, gossipFrom("eve"), at) {
			t.Error("a replay was passed on")
		}
	}
	l.hear(said("ann", 1, 5), gossipFrom("bob"), epoch)
	replay(said("ann", 1, 5), epoch.Add(9*time.Second))
	holds(t, l, 1)
	l.expire(epoch.Add(10 * time.Second))
	replay(said("ann", 1, 5), epoch.Add(time.Hour))
	holds(t, l, 0)

	withdrawal := said("ann", 2, 7)
	withdrawal.lifetime = 0
	l.hear(withdrawal, gossipFrom("bob"), epoch) // it overtook the advert
	replay(said("ann", 2, 6), epoch)
	holds(t, l, 0)
	if addrs := l.addrs.Addrs("ann"); len(addrs) > 0 {
		t.Errorf("%v outlived the adverts", addrs)
	}
}

func TestRestartedNodeReplacesItsAdverts(t *testing.T) {
	l := testListing(t)
	l.hear(said("ann", 1, 500), streamOf("ann"), epoch)
	again := said("ann", 2, 1)
	again.incarnation = 1
	l.hear(again, streamOf("ann"), epoch)
	l.hear(said("ann", 1, 500), gossipFrom("eve"), epoch)
	if rooms := l.rooms(); len(rooms) != 1 || rooms[0].Room != 2 {
		t.Fatalf("got %v, want room 2 alone", rooms)
	}
}

func TestStrangerCannotRenameARoom(t *testing.T) {
	l := testListing(t)
	for i := range 2 * maxPlayers {
		fake := said(peer.ID(fmt.Sprint(i)), 1, 1)
		fake.Name = "fake"
		l.hear(fake, gossipFrom("eve"), epoch)
	}
	l.hear(said("ann", 1, 1), streamOf("ann"), epoch)
	if room := l.rooms()[0]; room.Name != "" || room.Peers[0].ID != "ann" || len(room.Peers) > maxPlayers+1 {
		t.Fatalf("got %q, from %d peers led by %s", room.Name, len(room.Peers), room.Peers[0].ID)
	}
}

func TestFullListingPushesOutOnlyTheFlood(t *testing.T) {
	l := testListing(t)
	for room := range uint64(100) {
		l.hear(said("eve", 1000+room, 1), gossipFrom("eve"), epoch)
	}
	holds(t, l, maxRoomsPerPeer)
	next := uint64(2000)
	flood := func(rooms int) {
		for range rooms {
			next++
			l.hear(said(peer.ID(fmt.Sprint(next)), next, 1), gossipFrom("eve"), epoch)
		}
	}
	l.hear(said("early", 1, 1), gossipFrom("eve"), epoch)
	flood(maxRooms)
	l.hear(said("late", 2, 1), gossipFrom("bob"), epoch)
	l.hear(said("ann", 3, 1), streamOf("ann"), epoch)
	flood(100)
	holds(t, l, maxRooms)
	for room := range uint64(3) {
		if l.byRoom[room+1] == nil {
			t.Errorf("honest room %d is not listed", room+1)
		}
	}
}

// BenchmarkFullListing fills a listing with adverts of the longest texts, and
// times one more from the flood: parsed, verified and turned away.
func BenchmarkFullListing(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / 1e6
	}
	text := strings.Repeat("x", maxTextBytes)
	l, before := testListing(b), heap()
	var sealed []byte
	hear := func() {
		n, err := parseNotice(sealed)
		if err != nil || !n.genuine(testApp) {
			b.Fatal("the advert was not read: ", err)
		}
		l.hear(n, gossipFrom("eve"), epoch)
	}
	for i := range uint64(maxAdverts + 1) {
		key, _ := newKey(b)
		advert := Advert{Room: i % maxRooms, Name: text, Game: text, Hash: text, Kind: text, Public: true}
		sealed = sealAs(b, key, notice{Advert: advert, seq: 1, lifetime: maxLifetime, addrs: testPeer.Addrs})
		hear()
	}
	full := heap() - before
	for b.Loop() {
		hear()
	}
	b.ReportMetric(full, "MB")
}
