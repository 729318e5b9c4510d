package discovery

import (
	"testing"
	"time"
)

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
