package node_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func TestLatecomerOnALimitedRelayWaitsForABetterPath(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var warned atomic.Bool
	late, err := node.Start(node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: onLoopback, Warn: func(err error) {
		if errors.Is(err, node.ErrLimitedRelay) {
			warned.Store(true)
		}
	}})
	succeed(t, err)
	defer late.Close()
	early, public := loner(t), newImpostor(t)
	for _, n := range []*node.Node{early, late} { // so that neither can be called
		s := node.MeshOf(n).Host().Network().(*swarm.Swarm)
		s.ListenClose(slices.DeleteFunc(s.ListenAddresses(), ma.StringCast("/p2p-circuit").Equal)...)
	}
	service, err := relay.New(public.Host(), relay.WithLimit(&relay.RelayLimit{Duration: time.Hour, Data: 1 << 30}))
	succeed(t, err)
	defer service.Close()
	_, err = client.Reserve(ctx, node.MeshOf(early).Host(), public.info())
	succeed(t, err)
	circuit := ma.StringCast(public.info().Addrs[0].String() + "/p2p/" + public.info().ID.String() + "/p2p-circuit")

	den := hostDen(t, early, lobby.Settings{})
	succeed(t, den.Start(node.StartConfig{}))
	until(ctx, t, den.Changed, func() bool { return den.Lobby().Running })
	joined, err := late.Join(ctx, node.Gossiped(den.ID(), peer.AddrInfo{ID: infoOf(early).ID, Addrs: []ma.Multiaddr{circuit}}), node.Entrance{})
	succeed(t, err)
	game := lockstep.Game{
		Step:    func(lockstep.Step) error { return nil },
		Save:    func(buf []byte) ([]byte, error) { return append(buf, 0), nil },
		Restore: func([]byte) error { return nil },
	}
	runs := []*node.Run{den.Play(den.Lobby().Start, game), joined.Play(joined.Lobby().Start, game)}
	seatedAfterAFrame := func() bool {
		for _, run := range runs {
			_, err := run.Advance()
			succeed(t, err)
		}
		return slices.ContainsFunc(den.Status().Seats, func(s lockstep.Seat) bool { return s.Person == late.ID() })
	}
	until(ctx, t, ticks, func() bool {
		if seatedAfterAFrame() {
			t.Fatal("it took a seat over a limited relay")
		}
		if member, _ := den.Lobby().Member(late.ID()); member.Seatable {
			t.Fatal("it counts towards the majority over a limited relay")
		}
		return warned.Load() && errors.Is(joined.Status().Obstacle, node.ErrLimitedRelay)
	})

	succeed(t, node.MeshOf(early).Host().Network().Listen(ma.StringCast(onLoopback[0])))
	until(ctx, t, ticks, func() bool {
		return node.MeshOf(late).Host().Connect(network.WithForceDirectDial(ctx, "a hole is punched"), infoOf(early)) == nil
	})
	until(ctx, t, ticks, seatedAfterAFrame)
}
