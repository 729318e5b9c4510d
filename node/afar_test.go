package node_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// fromAfar returns an address by which a caller on loopback is not on a node's LAN.
func fromAfar(ctx context.Context, t *testing.T, n *node.Node) peer.AddrInfo {
	server, err := internet.Serve(internet.ServerConfig{Listen: onLoopback})
	succeed(t, err)
	t.Cleanup(func() { server.Close() })
	relay := host.InfoFromHost(server.Transport().Host())
	_, err = client.Reserve(ctx, node.MeshOf(n).Host(), *relay)
	succeed(t, err)
	return peer.AddrInfo{ID: infoOf(n).ID, Addrs: []ma.Multiaddr{ma.StringCast(relay.Addrs[0].String() + "/p2p/" + relay.ID.String() + "/p2p-circuit")}}
}

func TestInvitedPartyBehindOneAddressHasEveryPlace(t *testing.T) {
	ctx, nodes := party(t, 1)
	den, afar := hostDen(t, nodes[0], lobby.Settings{}), fromAfar(ctx, t, nodes[0])
	public, err := nodes[0].Host(node.RoomConfig{Public: true}, node.Entrance{})
	succeed(t, err)
	var guests []host.Host
	for range ordering.MaxMembers - 1 {
		guests = append(guests, newImpostor(t).Host())
	}
	for _, guest := range guests { // each asks at once, since later circuits push out the oldest
		succeed(t, guest.Connect(ctx, afar))
		succeed(t, joining.Check(ctx, guest, afar.ID, den.ID(), nil))
	}
	crowded := func(guest host.Host) bool {
		return errors.Is(joining.Check(ctx, guest, afar.ID, public.ID(), nil), joining.ErrCrowded)
	}
	until(ctx, t, ticks, func() bool { return slices.ContainsFunc(guests, crowded) })
}

func TestRoomOfAHostThatCallsFromAfarIsListed(t *testing.T) {
	ctx, nodes := party(t, 1)
	guest := loner(t)
	afar := fromAfar(ctx, t, guest)
	succeed(t, nodes[0].Reach(ctx, afar.Addrs[0].String()+"/p2p/"+guest.ID()))
	hostDen(t, nodes[0], lobby.Settings{})
	joinBy(ctx, t, guest, "den")
}
