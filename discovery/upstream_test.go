package discovery

import (
	"testing"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// Each of these shows libp2p doing what a workaround answers. When one fails, remove that.

func TestUpstreamGossipGivesUpOnAPeerWhoseStreamsKeepEnding(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.host(faraway), w.host(faraway)
		var topic *pubsub.Topic // a's
		for _, h := range []host.Host{b, a} {
			router, err := pubsub.NewGossipSub(w.Context(), h)
			check(w, err)
			topic, err = router.Join("rooms")
			check(w, err)
			_, err = topic.Relay()
			check(w, err)
		}
		w.join(a, b)
		for i := range 8 {
			time.Sleep(5 * time.Second)
			if i == 0 && len(topic.ListPeers()) != 1 {
				w.Fatal("the routers never met")
			}
			for _, stream := range a.Network().ConnsToPeer(b.ID())[0].GetStreams() {
				check(w, stream.Reset())
			}
		}
		time.Sleep(2 * time.Minute)
		if len(topic.ListPeers()) != 0 {
			w.Error("mendGossip need no longer remind the router")
		}
	})
}

func TestUpstreamIdentifyAsksOnce(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.host(onLAN), w.host(onLAN)
		asked := make(chan struct{}, 100)
		b.SetStreamHandler(identify.ID, func(stream network.Stream) {
			asked <- struct{}{}
			_ = stream.Reset()
		})
		w.join(a, b)
		time.Sleep(time.Minute)
		if len(asked) != 1 || !p2p.Connected(a.Network(), b.ID()) {
			w.Errorf("asked %d times: keptPeer.unidentified may be needless", len(asked))
		}
	})
}

func TestUpstreamDialsOnlyANamedPeer(t *testing.T) {
	simulate(t, func(w *world) {
		a, b := w.host(onLAN), w.host(onLAN)
		if a.Connect(w.Context(), peer.AddrInfo{Addrs: b.Addrs()}) == nil {
			w.Error("probe need no longer make up an ID")
		}
	})
}
