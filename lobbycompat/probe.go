package lobbycompat

import (
	"context"
	"errors"
	"net"
	"net/netip"
)

// Frontends broadcast probeByte to probePort, whatever port a lobby has.
const (
	probePort = 45000
	probeByte = 1
)

// answerProbes listens on every address, since even this machine's own broadcasts
// come from its LAN address and not from loopback.
func (s *Server) answerProbes() error {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{Port: probePort})
	if err != nil {
		return err
	}
	context.AfterFunc(s.ctx, func() { conn.Close() })
	s.group.Go(func() {
		probe := make([]byte, 16)
		for {
			n, from, err := conn.ReadFromUDPAddrPort(probe)
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil || n == 0 || probe[0] != probeByte {
				continue
			}
			if addr, ok := s.addrFor(from.Addr().Unmap()); ok {
				_, _ = conn.WriteToUDPAddrPort(s.serverList(addr.String()), from) // the frontend can probe again
			}
		}
	})
	return nil
}

// addrFor returns where a sender can reach the lobby, if it is meant to: one on this
// machine always, and one on the same network unless the lobby keeps to loopback.
func (s *Server) addrFor(sender netip.Addr) (addr netip.AddrPort, ok bool) {
	own, _ := net.InterfaceAddrs() // with none, nobody is answered
	for _, text := range own {
		network, err := netip.ParsePrefix(text.String())
		switch lobby := s.addr.Addr(); {
		case err != nil || !network.Contains(sender):
		case network.Addr() == sender:
			return s.localAddr(), true
		case lobby.IsUnspecified() || lobby == network.Addr():
			addr, ok = netip.AddrPortFrom(network.Addr(), s.addr.Port()), true
		}
	}
	return addr, ok
}
