package transport

import (
	"fmt"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

// The calls are only counted: nothing is sent.
func TestUnfinishedHandshakesLeaveSpaceForOthers(t *testing.T) {
	const friend = peer.ID("friend")
	m, err := newTransport(Config{Known: func(id peer.ID) bool { return id == friend }})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Close()
	at := func(host int) ma.Multiaddr { return ma.StringCast(fmt.Sprintf("/ip4/192.0.2.%d/tcp/1", host)) }
	m.Learn(peer.AddrInfo{ID: friend, Addrs: []ma.Multiaddr{at(200)}})
	m.Learn(peer.AddrInfo{ID: "stranger", Addrs: []ma.Multiaddr{at(201)}})
	var held []network.ConnManagementScope
	call := func(host, times int) (accepted int) {
		for range times {
			if scope, err := m.host.Network().ResourceManager().OpenConnection(network.DirInbound, true, at(host)); err == nil {
				held = append(held, scope)
				accepted++
			}
		}
		return accepted
	}
	for host := range 16 {
		call(host, 100)
	}
	if call(16, 2) != 2 {
		t.Error("16 addresses kept a newcomer out")
	}
	for host := range 200 {
		call(host, 10)
	}
	if friends, strangers := call(200, 10), call(201, 10); friends != 10 || strangers != 0 {
		t.Errorf("of ten calls each, a friend had %d accepted and a stranger %d", friends, strangers)
	}
	for _, scope := range held {
		scope.Done()
	}
	if accepted := call(201, 100); accepted != 64 {
		t.Errorf("after the flood, %d calls from one address were accepted", accepted)
	}
}
