package discovery

import (
	"net/netip"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"
)

var neighbour, crowder = netip.MustParseAddr(onLAN + ".200"), netip.MustParseAddr(onLAN + ".201")

func keeps(s *Service, id peer.ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kept[id] != nil
}

// A starved node lets both ends' identify time out, and libp2p never asks again.
func TestLANPeersMeetThoughIdentifyFails(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.node(onLAN), w.node(onLAN)
		check(w, a.Advertise(den))
		time.Sleep(time.Second) // for identify to know what each speaks, and have nothing to push
		for _, s := range []*Service{a, b} {
			s.host.SetStreamHandler(identify.ID, func(stream network.Stream) {
				<-w.Context().Done()
				_ = stream.Reset()
			})
		}
		time.Sleep(time.Second)
		b.foundOnLAN(infoOf(a.host), neighbour)
		comesToList(w, b, "den")
	})
}

func TestLANPeerIsForgottenOnceAnotherHasItsAddress(t *testing.T) {
	simulate(t, func(w *world) {
		a, successor := w.node(onLAN), w.node(onLAN)
		_, dead := newKey(w)
		_, named := newKey(w)
		a.foundOnLAN(peer.AddrInfo{ID: dead, Addrs: successor.host.Addrs()}, neighbour)
		if a.Connect(w.Context(), peer.AddrInfo{ID: named, Addrs: successor.host.Addrs()}) == nil {
			w.Error("reached a node that does not exist")
		}
		time.Sleep(5 * time.Second)
		if keeps(a, dead) || !keeps(a, named) {
			w.Errorf("keeps the dead peer: %v; the one that the user named: %v", keeps(a, dead), keeps(a, named))
		}
	})
}

func TestMadeUpLANPeersPushOutOnlyEachOther(t *testing.T) {
	simulate(t, func(w *world) {
		a, early, late := w.node(onLAN), w.node(onLAN), w.node(onLAN)
		check(w, early.Advertise(den))
		check(w, late.Advertise(Advert{Room: 3, Name: "attic"}))
		flood := func() {
			for range 2 * maxLANPeers {
				_, id := newKey(w)
				a.foundOnLAN(peer.AddrInfo{ID: id, Addrs: addrsOf("/ip4/" + crowder.String() + "/udp/1/quic-v1")}, crowder)
			}
		}
		a.foundOnLAN(infoOf(early.host), neighbour)
		flood()
		a.foundOnLAN(infoOf(late.host), neighbour)
		flood()
		if !keeps(a, early.host.ID()) || !keeps(a, late.host.ID()) {
			w.Fatal("an honest peer has no place")
		}
		comesToList(w, a, "attic", "den")
	})
}
