package gameplay

import (
	"errors"
	"net"
	"net/netip"
)

// Port is the TCP and UDP sockets of one number, to which a room's cores connect.
// Nothing is read from them until a [Match] begins.
type Port struct {
	tcp *net.TCPListener
	udp *net.UDPConn
}

// Listen opens both sockets, or neither.
func Listen(addr netip.AddrPort) (*Port, error) {
	tcp, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(addr))
	if err != nil {
		return nil, err
	}
	udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(addr))
	if err != nil {
		return nil, errors.Join(err, tcp.Close())
	}
	return &Port{tcp, udp}, nil
}

// Close may be called more than once.
func (p *Port) Close() {
	p.tcp.Close()
	p.udp.Close()
}
