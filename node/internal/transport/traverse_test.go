package transport

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
)

func TestCarrierJoinsOnlyThoseThatItServes(t *testing.T) {
	t.Parallel()
	carrier, friend, ann, bob := startNode(t, nil, onQUIC), startNode(t, nil, onQUIC), startNode(t, nil, onQUIC), startNode(t, nil, onQUIC)
	ctx, cancel := context.WithCancel(t.Context())
	var traversal sync.WaitGroup
	defer traversal.Wait()
	defer cancel()
	traversal.Go(func() {
		carrier.Traverse(ctx, Traversal{Serves: func(id peer.ID) bool { return id == friend.host.ID() }, Carriers: func() []peer.ID { return nil }})
	})
	for !slices.Contains(carrier.host.Mux().Protocols(), proto.ProtoIDv2Hop) {
		time.Sleep(time.Millisecond)
	}
	for _, n := range []*node{friend, ann, bob} {
		n.noDial = true // or else they would find the direct path
		must(t, n.host.Connect(ctx, carrier.info()))
		carrier.reach(t, n, p2p.QUIC, 1)
	}
	if ann.DialThrough(ctx, carrier.host.ID(), bob.host.ID()) == nil {
		t.Error("it carries two strangers")
	}
	must(t, ann.DialThrough(ctx, carrier.host.ID(), friend.host.ID()))
	must(t, friend.DialThrough(ctx, carrier.host.ID(), bob.host.ID()))
	ann.reach(t, friend, p2p.Relayed, 64<<10)
	bob.reach(t, friend, p2p.Relayed, 100)

	carried := 1
	for carried <= maxCarriedForStrangers && bob.DialThrough(ctx, carrier.host.ID(), friend.host.ID()) == nil {
		carried++
	}
	if carried > maxCarriedForStrangers {
		t.Errorf("it carries %d circuits of strangers", carried)
	}
	must(t, friend.DialThrough(ctx, carrier.host.ID(), ann.host.ID()))
}

func offerAt(at string) offer {
	return offer{end: punch.End{At: netip.MustParseAddrPort(at), Router: punch.Steady}, salt: 7, knows: true}
}

func TestOfferCannotAimAtALAN(t *testing.T) {
	for at, want := range map[string]bool{"11.77.0.1:44900": true, "192.168.1.1:53": false, "127.0.0.1:1": false, "169.254.0.1:1": false, "[3fff::1]:1": false} {
		if _, err := parseOffer(offerAt(at).encode()); (err == nil) != want {
			t.Errorf("%s: %v", at, err)
		}
	}
}

func FuzzParseOffer(f *testing.F) {
	f.Add([]byte(offerAt("11.77.0.1:44900").encode()))
	f.Add([]byte(offer{}.encode()))
	f.Fuzz(func(t *testing.T, data []byte) {
		o, err := parseOffer(data)
		if again, failure := parseOffer(o.encode()); err == nil && (failure != nil || again != o) {
			t.Errorf("%+v became %+v: %v", o, again, failure)
		}
	})
}
