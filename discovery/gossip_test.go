package discovery

import (
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-msgio/pbio"

	"github.com/nullmodem-net/nullmodem/wire"
)

func TestValidatorPassesOnOnlyGenuinePublicAdverts(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.node(faraway)
		key, _ := newKey(w)
		good := sealAs(w, key, notice{Advert: plaza, seq: 1, lifetime: time.Minute})
		forged := slices.Clone(good)
		forged[len(forged)-1]++
		for i, c := range []struct {
			data []byte
			want pubsub.ValidationResult
		}{
			{nil, pubsub.ValidationReject},
			{make([]byte, maxAdvertBytes+1), pubsub.ValidationReject},
			{sealAs(w, key, notice{Advert: den, seq: 1, lifetime: time.Minute}), pubsub.ValidationReject},
			{forged, pubsub.ValidationReject},
			{good, pubsub.ValidationAccept},
			{good, pubsub.ValidationIgnore},
		} {
			if got := a.validate(w.Context(), testID, &pubsub.Message{Message: &pb.Message{Data: c.data}}); got != c.want {
				w.Errorf("case %d: got %d, want %d", i, got, c.want)
			}
		}
		lists(w, a, "plaza")
	})
}

func TestNeighbourThatGossipsRubbishIsShutOut(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.node(faraway), w.node(faraway)
		w.join(a.host, b.host)
		time.Sleep(2 * time.Second)
		key, _ := newKey(w)
		b.gossip.publish(sealAs(w, key, notice{Advert: plaza, seq: 1, lifetime: time.Minute}))
		time.Sleep(moment)
		for i := range 5 {
			b.gossip.publish([]byte{byte(i)})
		}
		time.Sleep(moment)
		b.gossip.publish(sealAs(w, key, notice{Advert: Advert{Room: 9, Public: true}, seq: 2, lifetime: time.Minute}))
		time.Sleep(moment)
		lists(w, a, "plaza")
	})
}

func TestNeighbourCannotHaveOthersCalled(t *testing.T) {
	simulate(t, func(w *world) {
		a, neighbour, far := w.node(onLAN), w.host(onLAN), w.host(faraway)
		w.join(neighbour, a.host)
		a.host.Peerstore().AddAddrs(far.ID(), far.Addrs(), time.Hour)
		stream, err := neighbour.NewStream(w.Context(), a.host.ID(), a.gossip.protocol)
		check(w, err)
		topic := a.gossip.topic.String()
		prune := &pb.ControlPrune{TopicID: &topic, Peers: []*pb.PeerInfo{{PeerID: []byte(far.ID())}}}
		check(w, pbio.NewDelimitedWriter(stream).WriteMsg(&pb.RPC{Control: &pb.ControlMessage{Prune: []*pb.ControlPrune{prune}}}))
		time.Sleep(2 * time.Second)
		if len(far.Network().Conns()) > 0 {
			w.Error("the node called a peer that gossipsub was referred to")
		}
	})
}

func TestFloodOfAdvertsLeavesHonestRoomsListed(t *testing.T) {
	simulate(t, func(w *world) {
		honest, middle, reader, flooder := w.node(faraway), w.node(faraway), w.node(faraway), w.node(faraway)
		for _, s := range []*Service{honest, reader, flooder} {
			w.join(s.host, middle.host)
		}
		check(w, honest.Advertise(plaza))
		comesToList(w, reader, "plaza")
		const seconds, perSecond = 12, 100
		room := uint64(100)
		for second := range seconds {
			for range perSecond {
				key, _ := newKey(w)
				room++
				flooder.gossip.publish(sealAs(w, key, notice{Advert: Advert{Room: room, Public: true}, seq: 1, lifetime: maxLifetime}))
				time.Sleep(time.Second / perSecond)
			}
			if !slices.Contains(names(reader), "plaza") {
				w.Fatalf("the honest room went in second %d", second)
			}
		}
		check(w, honest.Advertise(Advert{Room: 3, Name: "new", Public: true}))
		time.Sleep(moment)
		if got := names(middle); !slices.Contains(got, "new") || len(got) < 256 || len(got) > seconds*perSecond/2 {
			w.Fatalf("%d rooms are listed; want the new one, and the flood held to its allowance", len(got))
		}
	})
}

func TestBadFrameEndsOnlyItsOwnStream(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.node(onLAN), w.node(onLAN)
		check(w, b.Advertise(plaza))
		w.join(a.host, b.host)
		key, _ := newKey(w)
		framed := func(frame ...byte) (out wire.Writer) {
			out.Bytes(frame)
			return out
		}
		private := sealAs(w, key, notice{Advert: den, seq: 1, lifetime: time.Minute})
		for name, data := range map[string][]byte{
			"too long":                 {0xff, 0xff, 0xff, 0x7f},
			"empty":                    framed(),
			"short hello":              framed(frameHello, 9),
			"another's private advert": framed(append([]byte{frameAdvert, 100}, private...)...),
		} {
			h := w.host(onLAN)
			h.SetStreamHandler(a.protocol, discard)
			w.join(h, a.host)
			stream, err := h.NewStream(w.Context(), a.host.ID(), a.protocol)
			check(w, err)
			_, err = stream.Write(data)
			check(w, err)
			sent := time.Now()
			check(w, stream.SetReadDeadline(sent.Add(time.Minute)))
			if _, err := stream.Read(make([]byte, 1)); err == nil || time.Since(sent) > moment {
				w.Errorf("%s: the stream was not reset: %v", name, err)
			}
			lists(w, a, "plaza")
		}
	})
}

func TestGossipSlowsInACrowdAndRoomsStayListed(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.node(faraway), w.node(faraway)
		w.join(a.host, b.host)
		time.Sleep(2 * time.Second)
		a.mu.Lock()
		for i := range uint64(20 * gossipRate) {
			n := said(peer.ID(fmt.Sprint(i)), 100+i, 1)
			n.Public, n.lifetime = false, maxLifetime
			a.listing.hear(n, gossipFrom("crowd"), time.Now())
		}
		a.mu.Unlock()
		check(w, a.Advertise(plaza))
		heard := map[uint64]bool{}
		for range 100 {
			time.Sleep(time.Second)
			lists(w, b, "plaza")
			b.mu.Lock()
			heard[b.listing.byRoom[plaza.Room][0].seq] = true
			b.mu.Unlock()
		}
		if len(heard) < 5 || len(heard) > 7 {
			w.Errorf("%d repeats in 100 s, want one about every 20 s", len(heard))
		}
	})
}

func discard(stream network.Stream) { _, _ = io.Copy(io.Discard, stream) }

func TestQuietPlayerReachesItsNeighboursAndCanTakeOverTheGossip(t *testing.T) {
	simulate(t, func(w *world) {
		first, second, middle, far := w.node(faraway), w.node(faraway), w.node(faraway), w.node(faraway)
		for _, s := range []*Service{first, second, far} {
			w.join(s.host, middle.host)
		}
		time.Sleep(2 * time.Second)
		check(w, first.Advertise(plaza))
		check(w, second.AdvertiseQuietly(plaza))
		stayListed := func(gossiper *Service) {
			w.Helper()
			for range 300 {
				time.Sleep(100 * time.Millisecond)
				lists(w, far, "plaza")
			}
			if peers := far.Rooms()[0].Peers; len(peers) != 1 || peers[0].ID != gossiper.host.ID() {
				w.Fatalf("gossip names %v, want %v alone", peers, gossiper.host.ID())
			}
			if peers := middle.Rooms()[0].Peers; len(peers) != 2 {
				w.Fatalf("the players' neighbour knows of %v, want both", peers)
			}
		}
		comesToList(w, far, "plaza")
		stayListed(first)
		check(w, first.AdvertiseQuietly(plaza))
		time.Sleep(time.Second)
		check(w, second.Advertise(plaza))
		stayListed(second)
	})
}

// To the router, a replaced connection is a stream that ends while the peer stays connected.
func TestGossipOutlastsManyReplacedConnections(t *testing.T) {
	simulate(t, func(w *world) {
		a, b, c := w.node(faraway), w.node(faraway), w.node(faraway)
		w.join(a.host, b.host)
		w.join(b.host, c.host)
		check(w, a.Advertise(plaza))
		for range 8 {
			time.Sleep(5 * time.Second)
			for _, stream := range b.host.Network().ConnsToPeer(c.host.ID())[0].GetStreams() {
				if stream.Protocol() == b.gossip.protocol {
					check(w, stream.Reset())
				}
			}
		}
		time.Sleep(2 * time.Minute)
		lists(w, c, "plaza")
	})
}
