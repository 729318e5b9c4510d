package guests

import (
	"fmt"
	"net"
	"net/netip"
	"testing"
)

func TestHomeNetworkComesFirstAndAPublicAddressNever(t *testing.T) {
	const up, mac = net.FlagUp | net.FlagRunning, "\x02\x00\x00\x00\x00\x01"
	var networks []Network
	for _, ifi := range []struct {
		name, addr, mac string
		flags           net.Flags
	}{
		{"lo", "127.0.0.1/8", "", up | net.FlagLoopback},
		{"docker0", "172.17.0.1/16", mac, up},
		{"vEthernet (WSL)", "172.20.0.1/20", mac, up},
		{"Office", "10.8.0.2/24", "", up},
		{"eth2", "100.101.1.2/32", mac, up},
		{"eth0", "203.0.113.7/24", mac, up},
		{"eth1", "192.168.9.1/24", mac, net.FlagUp},
		{"Hotspot", "192.168.137.1/24", mac, up},
		{"Wi-Fi", "fd00::1/64", mac, up},
		{"Wi-Fi", "192.168.1.20/24", mac, up},
	} {
		ip, network, _ := net.ParseCIDR(ifi.addr)
		networks = append(networks, networksOf(net.Interface{Name: ifi.name, HardwareAddr: []byte(ifi.mac), Flags: ifi.flags}, []net.Addr{&net.IPNet{IP: ip, Mask: network.Mask}})...)
	}
	sortNetworks(networks, netip.MustParseAddr("10.8.0.2"))
	sortNetworks(networks, netip.MustParseAddr("192.168.1.20"))
	want := "[{Wi-Fi 192.168.1.20 false} {Hotspot 192.168.137.1 false} {docker0 172.17.0.1 true} " +
		"{vEthernet (WSL) 172.20.0.1 true} {Office 10.8.0.2 true} {eth2 100.101.1.2 true}]"
	if got := fmt.Sprint(networks); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestVPNIsNotChosenUnasked(t *testing.T) {
	p := NewParty(Config{Networks: func() []Network { return []Network{{Addr: netip.MustParseAddr("127.0.0.1"), VPN: true}} }})
	defer p.Close()
	if p.Invite(netip.Addr{}) == nil {
		t.Error("guests were invited")
	}
}

type connFrom struct {
	net.Conn
	addr string
}

func (c connFrom) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.addr))
}

func TestConnectionFromTheInternetIsRefused(t *testing.T) {
	g := newGate()
	if g.pass(connFrom{addr: "203.0.113.7:1"}) != nil || g.pass(connFrom{addr: "192.168.1.7:1"}) == nil {
		t.Error("the gate does not tell the internet from the LAN")
	}
}
