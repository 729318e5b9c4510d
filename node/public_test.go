package node_test

import (
	"context"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
)

func TestPublicRoomIsJoinedThroughAMemberThatGossipDoesNotName(t *testing.T) {
	t.Parallel()
	if !testnet.InsideOffline(t) {
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	server, err := internet.Serve(internet.ServerConfig{Listen: onLoopback})
	succeed(t, err)
	defer server.Close()
	relay := server.Transport().Host()
	start := func() *node.Node {
		n, err := node.Start(node.Config{
			App: "test", Home: t.TempDir(), NoMDNS: true, Listen: onLoopback,
			Relays: []string{relay.Addrs()[0].String() + "/p2p/" + relay.ID().String()},
		})
		succeed(t, err)
		t.Cleanup(func() { n.Close() })
		return n
	}
	den, err := start().Host(node.RoomConfig{Public: true}, node.Entrance{})
	succeed(t, err)
	visitor, gone := start(), node.Gossiped(den.ID(), newImpostor(t).info())
	for _, err = visitor.Join(ctx, gone, node.Entrance{}); err != nil && ctx.Err() == nil; { // the member may be slow to announce
		_, err = visitor.Join(ctx, gone, node.Entrance{})
	}
	succeed(t, err)
	if gone.ID++; !node.OutwaitsAPrivateRoom(ctx, visitor, gone) {
		t.Error("finding a room by name cuts short the search for its other members")
	}
}
