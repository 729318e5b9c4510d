package node_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
	"github.com/nullmodem-net/nullmodem/node/internal/transport"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// onTCP starts a node whose rooms' packets need streams.
func onTCP(t *testing.T) *node.Node {
	n, err := node.Start(node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/tcp/0"}})
	succeed(t, err)
	t.Cleanup(func() { n.Close() })
	return n
}

// hoard connects under a new ID, and holds as many idle streams as it is given, up to a number.
func hoard(ctx context.Context, t *testing.T, n *node.Node, streams int) {
	i := newImpostor(t)
	if i.Host().Connect(ctx, infoOf(n)) != nil {
		return
	}
	for range streams {
		stream, err := i.Host().NewStream(network.WithNoDial(ctx, "one connection each"), infoOf(n).ID, transport.ProtocolID)
		if err != nil {
			return
		}
		_, _ = stream.Write(make([]byte, 4)) // a probe, which is answered if the stream was accepted
		if _, err := stream.Read(make([]byte, 1)); err != nil {
			return
		}
	}
}

func TestStrangerWithManyIDsKeepsNoFriendOrGuestOut(t *testing.T) {
	for name, flood := range map[string]struct{ identities, streams int }{"streams": {24, 80}, "connections": {200, 1}} {
		t.Run(name, func(t *testing.T) {
			ctx, _ := party(t, 0)
			n := onTCP(t)
			den, friend, member := hostPrivate(t, n), onTCP(t), loner(t)
			joinBy(ctx, t, member, den.Invite())
			swarm := node.MeshOf(n).Host().Network()
			kept := swarm.ConnsToPeer(infoOf(member).ID)
			for range flood.identities {
				hoard(ctx, t, n, flood.streams)
			}
			soon, cancel := context.WithTimeout(ctx, 15*time.Second) // less than libp2p's own trimming takes
			defer cancel()
			until(soon, t, ticks, func() bool { return len(swarm.Conns()) < 170 })
			if kept[len(kept)-1].IsClosed() {
				t.Error("a member's connection was closed to make space")
			}
			succeed(t, friend.Reach(ctx, n.Contact()))
			joinBy(ctx, t, friend, "den")
			joinBy(ctx, t, onTCP(t), den.Invite())
		})
	}
}

func TestCallsThatNeverFinishTheirHandshakeHoldFewConnections(t *testing.T) {
	ctx, _ := party(t, 0)
	n := onTCP(t)
	var calls []net.Conn
	for range 100 {
		call, err := manet.Dial(infoOf(n).Addrs[0])
		succeed(t, err)
		defer call.Close()
		calls = append(calls, call)
	}
	held := 0
	for _, call := range calls {
		if _, err := call.Read(make([]byte, 1)); err == nil { // the node's greeting
			held++
		}
	}
	if held != 64 {
		t.Errorf("the node held %d silent calls from one address", held)
	}
	for _, call := range calls {
		call.Close()
	}
	succeed(t, loner(t).Reach(ctx, n.Addrs()[0]))
}

func TestStrangerWithManyIDsLeavesCircuitsForAGuest(t *testing.T) {
	ctx, nodes := party(t, 1)
	den, afar := hostDen(t, nodes[0], lobby.Settings{}), fromAfar(ctx, t, nodes[0])
	for range internet.MaxCircuits {
		succeed(t, newImpostor(t).Host().Connect(ctx, afar))
	}
	soon, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	joinBy(soon, t, loner(t), discovery.Invite{Room: den.ID(), Peers: []peer.AddrInfo{afar}}.String())
}
