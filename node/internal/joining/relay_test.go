package joining

import (
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	quic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/x/simlibp2p"
	"github.com/marcopolo/simnet"
	ma "github.com/multiformats/go-multiaddr"
)

// lockOut has a guesser with many IDs use up all that it can through a relay, on a
// network in memory. It returns the member, and a visitor from another address.
func lockOut(t *testing.T, groups bool) (honest, member host.Host) {
	net := &simnet.Simnet{LatencyFunc: simnet.StaticLatency(time.Millisecond), Logger: slog.New(slog.DiscardHandler)}
	net.Start()
	t.Cleanup(net.Close)
	port, link := 1000, simnet.LinkSettings{BitsPerSecond: 100 * simlibp2p.OneMbps}
	start := func(machine int) host.Host {
		port++
		h, err := libp2p.New(libp2p.ListenAddrStrings(fmt.Sprintf("/ip4/198.51.100.%d/udp/%d/quic-v1", machine, port)),
			simlibp2p.QUICSimnet(net, simnet.NodeBiDiLinkSettings{Downlink: link, Uplink: link}), libp2p.Transport(quic.NewTransport),
			libp2p.DisableMetrics(), libp2p.ResourceManager(&network.NullResourceManager{}))
		must(t, err)
		t.Cleanup(func() { h.Close() })
		return h
	}
	middle, member := start(1), start(2)
	Serve(member, keeper)
	resources := relay.DefaultResources()
	if resources.MaxCircuits = 64; groups {
		resources.Limit = nil
		ServeOrigins(middle)
	}
	service, err := relay.New(middle, relay.WithResources(resources))
	must(t, err)
	t.Cleanup(func() { service.Close() })
	_, err = client.Reserve(t.Context(), member, *host.InfoFromHost(middle))
	must(t, err)
	through := func(machine int) host.Host {
		h := start(machine)
		circuit := middle.Addrs()[0].Encapsulate(ma.StringCast("/p2p/" + middle.ID().String() + "/p2p-circuit"))
		must(t, h.Connect(t.Context(), peer.AddrInfo{ID: member.ID(), Addrs: []ma.Multiaddr{circuit}}))
		return h
	}
	for range originGuesses / peerGuesses {
		guesser := through(3)
		for range peerGuesses {
			if _, err := Prove(t.Context(), guesser, member.ID(), locked, wrong); !errors.Is(err, ErrWrongPassword) {
				t.Fatalf("a guess gave %v", err)
			}
		}
	}
	if groups {
		if _, err := Prove(t.Context(), through(3), member.ID(), locked, right); !errors.Is(err, ErrTooManyAttempts) {
			t.Fatalf("the guesser's next ID got %v", err)
		}
	}
	return through(4), member
}

func TestGuesserLocksNobodyElseOutOfAGroupsRelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		honest, member := lockOut(t, true)
		_, err := Prove(t.Context(), honest, member.ID(), locked, right)
		must(t, err)
	})
}

func TestVisitorLockedOutOfAPublicRelayComesByItsOwnPath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		honest, member := lockOut(t, false)
		punched := make(chan error, 1)
		time.AfterFunc(time.Second, func() {
			punched <- honest.Connect(network.WithForceDirectDial(t.Context(), "a hole"), *host.InfoFromHost(member))
		})
		_, err := Prove(t.Context(), honest, member.ID(), locked, right)
		must(t, errors.Join(err, <-punched))
	})
}
