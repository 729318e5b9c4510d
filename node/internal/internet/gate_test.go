package internet

import (
	"context"
	"slices"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/node/internal/transport"
)

// notingResolver finds nothing, but for a record that names another host.
type notingResolver struct{ asked []string }

func (r *notingResolver) ResolveDNSAddr(_ context.Context, _ peer.ID, addr ma.Multiaddr, _, _ int) ([]ma.Multiaddr, error) {
	r.asked = append(r.asked, addr[0].Value())
	return []ma.Multiaddr{ma.StringCast("/dns4/behind." + addr[0].Value() + "/tcp/1")}, nil
}

func (r *notingResolver) ResolveDNSComponent(_ context.Context, addr ma.Multiaddr, _ int) ([]ma.Multiaddr, error) {
	r.asked = append(r.asked, addr[0].Value())
	return nil, nil
}

func TestOnlyTheUsersNamesAreResolvedWhileOff(t *testing.T) {
	t.Parallel()
	neighbour, typed, resolver := startHost(t).ID(), startHost(t).ID(), new(notingResolver)
	n, err := New(Config{MayCall: func(id peer.ID, _ ma.Multiaddr) bool { return id == typed }})
	must(t, err)
	n.gate.resolver = resolver
	m, err := transport.Start(transport.Config{Listen: onLoopback, Options: n.Options()})
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()); must(t, m.Close()) })
	must(t, n.Attach(m.Host()))
	for id, name := range map[peer.ID]string{neighbour: "neighbour.invalid", typed: "typed.invalid"} {
		addrs := []ma.Multiaddr{ma.StringCast("/dns4/" + name + "/tcp/1"), ma.StringCast("/dnsaddr/list." + name)}
		if m.Host().Connect(t.Context(), peer.AddrInfo{ID: id, Addrs: addrs}) == nil {
			t.Fatal("connected with no address")
		}
	}
	slices.Sort(resolver.asked)
	if want := []string{"behind.list.typed.invalid", "list.typed.invalid", "typed.invalid"}; !slices.Equal(resolver.asked, want) {
		t.Errorf("asked for %v, want %v", resolver.asked, want)
	}
}
