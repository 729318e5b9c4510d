package doctor

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/ipv4"
)

const (
	mdnsPort = 5353
	// maxDevices is where counting stops.
	maxDevices = 1024
)

var mdnsGroup = &net.UDPAddr{IP: net.IPv4(224, 0, 0, 251), Port: mdnsPort}

// listen asks one IPv4 network which services it has (RFC 6763, 9), and notes who
// speaks until ctx ends. Any printer or phone shows that multicast gets through.
func (ifi *Interface) listen(ctx context.Context) {
	if !ifi.Multicast || !slices.ContainsFunc(ifi.Prefixes, func(p netip.Prefix) bool { return p.Addr().Is4() }) {
		return
	}
	conn, err := net.ListenMulticastUDP("udp4", ifi.device, mdnsGroup)
	if err != nil {
		return // the node meets the same error, and reports it
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	question, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{{
		Name: dnsmessage.MustNewName("_services._dns-sd._udp.local."), Type: dnsmessage.TypePTR, Class: dnsmessage.ClassINET,
	}}}).Pack()
	if err != nil || ipv4.NewPacketConn(conn).SetMulticastLoopback(true) != nil {
		return
	}
	// A firewall that refuses the question also leaves it without an echo.
	_, _ = conn.WriteToUDP(question, mdnsGroup)
	ifi.Asked = true
	devices := map[netip.Addr]bool{}
	for packet := make([]byte, 1<<16); len(devices) < maxDevices; ifi.Devices = len(devices) {
		n, from, err := conn.ReadFromUDPAddrPort(packet)
		if err != nil {
			return
		}
		// The socket also gets what other interfaces carry.
		switch ip := from.Addr().Unmap(); {
		case slices.ContainsFunc(ifi.Prefixes, func(p netip.Prefix) bool { return p.Addr() == ip }):
			ifi.Echo = ifi.Echo || bytes.Equal(packet[:n], question)
		case slices.ContainsFunc(ifi.Prefixes, func(p netip.Prefix) bool { return p.Contains(ip) }):
			devices[ip] = true
		}
	}
}
