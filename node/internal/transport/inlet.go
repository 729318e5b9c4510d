package transport

import (
	"context"
	"errors"
	"net"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
)

// An inlet hands the dialer's connections to the swarm, whose only way in is a
// listener. They then serve every protocol, though the swarm calls them inbound.
type inlet struct {
	conns  chan transport.CapableConn
	closed <-chan struct{}
	close  context.CancelFunc
}

func openInlet(s *swarm.Swarm) (*inlet, error) {
	ctx, cancel := context.WithCancel(context.Background())
	in := &inlet{conns: make(chan transport.CapableConn), closed: ctx.Done(), close: cancel}
	if err := s.AddTransport(in); err != nil {
		return nil, err
	}
	return in, s.AddListenAddr(ma.StringCast("/memory/0"))
}

func (in *inlet) add(conn transport.CapableConn) {
	select {
	case in.conns <- conn:
	case <-in.closed:
		_ = conn.Close()
	}
}

func (in *inlet) Accept() (transport.CapableConn, error) {
	select {
	case conn := <-in.conns:
		return conn, nil
	case <-in.closed:
		return nil, transport.ErrListenerClosed
	}
}

func (in *inlet) Close() error {
	in.close()
	return nil
}

func (*inlet) Addr() net.Addr { return &net.IPAddr{} }

// Multiaddr is the relay listener's, which libp2p knows not to advertise.
func (*inlet) Multiaddr() ma.Multiaddr { return ma.StringCast("/p2p-circuit") }

// The inlet is also the libp2p transport that makes that listener, and dials nothing.

func (in *inlet) Listen(ma.Multiaddr) (transport.Listener, error) { return in, nil }
func (*inlet) Protocols() []int                                   { return []int{ma.P_MEMORY} }
func (*inlet) Proxy() bool                                        { return false }
func (*inlet) CanDial(ma.Multiaddr) bool                          { return false }

func (*inlet) Dial(context.Context, ma.Multiaddr, peer.ID) (transport.CapableConn, error) {
	return nil, errors.ErrUnsupported
}
