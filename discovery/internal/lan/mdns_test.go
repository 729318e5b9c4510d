package lan

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

const ann = peer.ID("\x00\x03ann")

var laptop = Interfaces{
	{Prefixes: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/8")}},
	{Prefixes: []netip.Prefix{
		netip.MustParsePrefix("192.168.1.20/24"), netip.MustParsePrefix("2001:db8::20/64"), netip.MustParsePrefix("fe80::20/64"),
	}},
}

func addrsOf(texts ...string) (addrs []ma.Multiaddr) {
	for _, text := range texts {
		addrs = append(addrs, ma.StringCast(text))
	}
	return addrs
}

func TestNear(t *testing.T) {
	for addr, want := range map[string]bool{
		"/ip4/127.0.0.1/tcp/1": true, "/ip4/10.1.2.3/tcp/1": true, "/ip6/2001:db8::7/tcp/1": true, "/ip6/fd00::1/tcp/1": true,
		"/ip4/203.0.113.5/tcp/1": false, "/ip4/100.64.0.1/tcp/1": false, "/ip6/2001:db8:1::7/tcp/1": false,
		"/ip4/192.168.1.9/tcp/1/p2p-circuit": false, "/dns/localhost/tcp/1": false,
	} {
		if got := laptop.Near(p2p.IP(ma.StringCast(addr))); got != want {
			t.Errorf("%s: got %v", addr, got)
		}
	}
}

func TestTailscaleIsNearAndACarrierIsNot(t *testing.T) {
	iface, other := Interface{Prefixes: []netip.Prefix{netip.MustParsePrefix("100.101.1.1/32")}}, netip.MustParseAddr("100.77.2.2")
	if (Interfaces{iface}).Near(other) {
		t.Error("a carrier's other customer is near")
	}
	iface.Prefixes = append(iface.Prefixes, netip.MustParsePrefix("fd7a:115c:a1e0::1/128"))
	if !(Interfaces{iface}).Near(other) || (Interfaces{iface}).Near(netip.MustParseAddr("203.0.113.5")) {
		t.Error("not just the tailnet is near")
	}
}

func TestAddrsFollowTheListeners(t *testing.T) {
	got := fmt.Sprint(laptop.Addrs(addrsOf("/ip4/127.0.0.1/tcp/1", "/ip4/0.0.0.0/tcp/2", "/ip6/::/udp/3/quic-v1", "/p2p-circuit")))
	if want := "[/ip4/127.0.0.1/tcp/2 /ip4/127.0.0.1/tcp/1 /ip4/192.168.1.20/tcp/2 /ip6/2001:db8::20/udp/3/quic-v1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyTheLANIsBelievedAndOnlyAboutTheLAN(t *testing.T) {
	addrs := addrsOf("/ip4/192.168.1.7/tcp/1", "/ip4/127.0.0.1/tcp/1", "/ip4/203.0.113.5/tcp/1", "/dns/example.com/tcp/1")
	for _, c := range []struct {
		app, from string
		want      []ma.Multiaddr
	}{
		{"game", "192.168.1.7", addrs[:1]},
		{"game", "192.168.1.20", addrs[:2]},
		{"game", "203.0.113.5", nil},
		{"game@2", "192.168.1.7", addrs[:1]},
		{"another game", "192.168.1.7", nil},
	} {
		var got []ma.Multiaddr
		m := MDNS{service: serviceName("game"), Interfaces: func() Interfaces { return laptop }, Found: func(p peer.AddrInfo, _ netip.Addr) { got = p.Addrs }}
		packet, err := announcement(serviceName(c.app), peer.AddrInfo{ID: ann, Addrs: addrs})
		if err != nil {
			t.Fatal(err)
		}
		m.hear(packet, netip.MustParseAddr(c.from))
		if fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s from %s: got %v, want %v", c.app, c.from, got, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	service := serviceName("game")
	add := func(packet []byte, err error) {
		if err != nil {
			f.Fatal(err)
		}
		f.Add(packet)
	}
	add(question(service))
	add(announcement(service, peer.AddrInfo{ID: ann, Addrs: addrsOf("/ip6/fd00::1/tcp/1")}))
	f.Fuzz(func(t *testing.T, packet []byte) {
		if asked, node := parse(service, packet); len(node.Addrs) > maxAddrs || asked && node.ID != "" {
			t.Fatalf("got %v, %v", asked, node)
		}
	})
}
