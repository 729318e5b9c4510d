package discovery

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
)

var (
	den   = Advert{Room: 1, Name: "den", Game: "Paddles", Hash: "abc", Kind: "built-in", Players: 1, Seats: 4, Protected: true}
	plaza = Advert{Room: 2, Name: "plaza", Public: true}
)

// moment is several round trips, and much less than a repeat.
const moment = 200 * time.Millisecond

func TestNewcomerIsToldAtOnceAndSharesBack(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.node(onLAN), w.node(onLAN)
		check(w, a.Advertise(den))
		check(w, b.Advertise(Advert{Room: 3, Name: "attic"}))
		check(w, b.Connect(w.Context(), infoOf(a.host)))
		if got, want := b.Rooms(), []Room{{den, []peer.AddrInfo{infoOf(a.host)}, true}}; !reflect.DeepEqual(got, want) {
			w.Fatalf("got %v, want %v", got, want)
		}
		time.Sleep(moment)
		lists(w, a, "attic")
	})
}

func TestChangesWakeEveryWaiterAndRepeatsWakeNone(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.node(onLAN), w.node(onLAN)
		check(w, b.Connect(w.Context(), infoOf(a.host)))
		var waiters sync.WaitGroup
		for range 3 {
			changed := b.Changed()
			waiters.Go(func() { <-changed })
		}
		check(w, a.Advertise(den))
		waiters.Wait()
		select {
		case <-b.Changed():
			w.Fatal("a repeat counted as a change")
		case <-time.After(time.Minute):
		}
		lists(w, b, "den")
		running := den
		running.Running = true
		check(w, a.Advertise(running))
		time.Sleep(moment)
		if got := b.Rooms()[0].Advert; got != running {
			w.Fatalf("got %+v, want %+v", got, running)
		}
	})
}

func TestRoomLastsAsLongAsAnyPlayerAdvertisesIt(t *testing.T) {
	simulate(t, func(w *world) {
		reader, players := w.node(onLAN), []*Service{w.node(onLAN), w.node(onLAN), w.node(onLAN)}
		for _, p := range players {
			check(w, p.Advertise(den))
			check(w, reader.Connect(w.Context(), infoOf(p.host)))
		}
		expectPeers := func(want int) {
			w.Helper()
			time.Sleep(moment)
			if rooms := reader.Rooms(); len(rooms) != 1 || len(rooms[0].Peers) != want {
				w.Fatalf("got %v, want one room with %d peers", rooms, want)
			}
		}
		expectPeers(3)
		players[0].Withdraw(den.Room)
		expectPeers(2)
		check(w, players[1].Close())
		check(w, players[1].host.Close())
		expectPeers(1)
		players[2].cancel() // dies without a word
		time.Sleep(11 * time.Second)
		lists(w, reader)
	})
}

func TestOnlyPublicRoomsReachStrangersAndTravelOn(t *testing.T) {
	simulate(t, func(w *world) {
		a, neighbour, friend := w.node(onLAN), w.node(onLAN), w.node(faraway)
		stranger, friendsFriend, distant := w.node(faraway), w.node(faraway), w.node(faraway)
		check(w, a.Advertise(den))
		w.join(neighbour.host, a.host)
		w.join(stranger.host, a.host)
		w.join(stranger.host, neighbour.host)
		check(w, friend.befriend(w.Context(), a.Contact()))
		check(w, friendsFriend.befriend(w.Context(), friend.Contact()))
		w.join(distant.host, friendsFriend.host)
		time.Sleep(2 * time.Second) // for the mesh
		outsiders := []*Service{stranger, friendsFriend, distant}
		expect := func(inside []string, outside ...string) {
			w.Helper()
			for _, wait := range []time.Duration{moment, 12 * time.Second} {
				time.Sleep(wait)
				lists(w, neighbour, inside...)
				lists(w, friend, inside...)
				for _, s := range outsiders {
					lists(w, s, outside...)
				}
			}
		}
		check(w, a.Advertise(plaza))
		expect([]string{"den", "plaza"}, "plaza")

		late := w.node(faraway)
		check(w, late.Connect(w.Context(), infoOf(friend.host)))
		lists(w, late, "plaza")
		if len(late.host.Peerstore().Addrs(a.host.ID())) == 0 {
			w.Error("the advertiser's addresses are not in the peerstore")
		}

		closed := plaza
		closed.Public = false
		check(w, a.Advertise(closed))
		expect([]string{"den", "plaza"})
		check(w, a.Advertise(plaza))
		expect([]string{"den", "plaza"}, "plaza")
		check(w, a.Close())
		expect(nil)
	})
}

func TestDiallingFromAfarShowsPrivateRoomsOnlyIfBothAsk(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := start(w, w.host(faraway), Config{Name: "ann"}), w.node(faraway)
		check(w, a.Advertise(den))
		p, err := b.Reach(w.Context(), faraway+".1")
		check(w, err)
		if want := (Peer{ID: a.host.ID(), Connected: true}); p != want {
			w.Fatalf("got %+v, want %+v", p, want)
		}
		time.Sleep(5 * time.Second)
		lists(w, b)
		check(w, a.Connect(w.Context(), infoOf(b.host)))
		time.Sleep(moment)
		lists(w, b, "den")
	})
}

func TestPeerIsDialledUntilItStartsAndAfterItRestarts(t *testing.T) {
	simulate(t, func(w *world) {
		key, _ := newKey(w)
		h := w.host(onLAN, libp2p.Identity(key))
		address := infoOf(h)
		check(w, h.Close())
		b := start(w, w.host(onLAN), Config{Peers: []peer.AddrInfo{address}})
		if err := b.Connect(w.Context(), address); err == nil || !strings.Contains(err.Error(), "no node answers") {
			w.Fatalf("got %v, want that no node answers", err)
		}
		for _, name := range []string{"first", "second"} {
			time.Sleep(5 * time.Minute)
			w.hosts = 0
			a := start(w, w.host(onLAN, libp2p.Identity(key)), Config{})
			check(w, a.Advertise(Advert{Room: 1, Name: name}))
			time.Sleep(6 * time.Second)
			lists(w, b, name)
			check(w, a.host.Close())
			check(w, a.Close())
		}
	})
}

func TestAppsSeeOnlyTheirOwnRooms(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.node(onLAN)
		check(w, a.Advertise(plaza))
		h := w.host(onLAN)
		other := start(w, h, Config{App: "another/game"})
		ctx, cancel := context.WithTimeout(w.Context(), 5*time.Second)
		defer cancel()
		if err := other.Connect(ctx, infoOf(a.host)); err == nil || !strings.Contains(err.Error(), "not as another/game") {
			w.Fatalf("got %v, want an error that names the app", err)
		}
		same := start(w, h, Config{})
		time.Sleep(moment)
		lists(w, same, "plaza")
		lists(w, other)
	})
}

func TestAnotherVersionIsReportedWithBoth(t *testing.T) {
	simulate(t, func(w *world) {
		a, newer := w.node(onLAN), w.host(onLAN)
		newer.SetStreamHandler(protocolID(testApp, "discovery", 7), func(s network.Stream) { s.Close() })
		err := a.Connect(w.Context(), infoOf(newer))
		if !errors.Is(err, ErrVersion) || !strings.Contains(err.Error(), "version 7 and this one version 1; update this one") {
			w.Fatalf("got %v, want versions 1 and 7", err)
		}
		if peers := a.Peers(); len(peers) != 1 || !errors.Is(peers[0].Err, versionError(7)) {
			w.Fatalf("got %+v, want one peer of version 7", peers)
		}
		check(w, newer.Close())
		time.Sleep(moment)
		if peers := a.Peers(); len(peers) != 0 {
			w.Fatalf("got %+v after it left", peers)
		}
	})
}

func TestAdvertiseRefusesWhatIsPastALimit(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.node(onLAN)
		refused := func(advert Advert, cause string) {
			w.Helper()
			if err := a.Advertise(advert); err == nil || !strings.Contains(err.Error(), cause) {
				w.Errorf("got %v, want %q", err, cause)
			}
		}
		refused(Advert{Name: strings.Repeat("n", 129)}, "name has 129 bytes")
		refused(Advert{Seats: -1}, "-1 seats")
		for room := range uint64(maxRoomsPerPeer) {
			check(w, a.Advertise(Advert{Room: room, Name: fmt.Sprint(room)}))
		}
		refused(Advert{Room: 99}, "16 rooms")
		check(w, a.Advertise(den))
		check(w, a.Close())
		refused(den, "closed")
	})
}
