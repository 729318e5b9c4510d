package transport

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/quic-go/quic-go"
	"go.uber.org/fx"
	"golang.org/x/net/ipv4"

	"github.com/nullmodem-net/nullmodem/internal/nonblock"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
)

var errNoSocket = errors.New("the node does not listen with QUIC on that kind of address")

// sockets are the UDP sockets that QUIC listens on. The DHT and hole punching share them,
// because a router gives each socket its own outside port.
type sockets struct {
	dht     atomic.Pointer[dhtConn] // nil while nobody reads the DHT's packets
	puncher *punch.Puncher
	gater   connmgr.ConnectionGater // the host's

	mu   sync.Mutex
	open []*socket
}

// option has the host open its UDP sockets here, unless an earlier option gave it a simulated network.
func (s *sockets) option(config *libp2p.Config) error {
	s.gater = config.ConnectionGater
	if config.QUICReuse != nil {
		return nil
	}
	return config.Apply(libp2p.QUICReuse(
		func(reset quic.StatelessResetKey, token quic.TokenGeneratorKey, resources network.ResourceManager, life fx.Lifecycle) (*quicreuse.ConnManager, error) {
			manager, err := newQUICManager(reset, token, resources, s.listen)
			if err == nil {
				life.Append(fx.StopHook(manager.Close))
			}
			return manager, err
		}))
}

// newQUICManager is like libp2p's default, which takes no options: a call counts against
// the host's limits from its first packet.
func newQUICManager(reset quic.StatelessResetKey, token quic.TokenGeneratorKey, resources network.ResourceManager,
	listen func(string, *net.UDPAddr) (net.PacketConn, error),
) (*quicreuse.ConnManager, error) {
	admit := func(ctx context.Context, caller *quic.ClientInfo) (context.Context, error) {
		addr, _ := quicreuse.ToQuicMultiaddr(caller.RemoteAddr, quic.Version1) // a UDP address always converts
		scope, err := resources.OpenConnection(network.DirInbound, false, addr)
		if err != nil {
			return ctx, err
		}
		context.AfterFunc(ctx, scope.Done)
		return network.WithConnManagementScope(ctx, scope), nil
	}
	return quicreuse.NewConnManager(reset, token,
		quicreuse.OverrideListenUDP(listen), quicreuse.ConnContext(admit), quicreuse.VerifySourceAddress(resources.VerifySourceAddress))
}

func (s *sockets) listen(network string, addr *net.UDPAddr) (net.PacketConn, error) {
	conn, err := net.ListenUDP(network, addr)
	if err != nil {
		return nil, err
	}
	opened := &socket{UDPConn: conn, messages: nonblock.NewUDP(conn), owner: s, local: conn.LocalAddr().(*net.UDPAddr).AddrPort()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, opened)
	return opened, nil
}

// toward returns the first socket that can send to an address, or nil.
func (s *sockets) toward(to netip.Addr) *socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.open {
		if ip := open.local.Addr().Unmap(); ip.Is4() == to.Is4() && (!ip.IsLoopback() || to.IsLoopback()) {
			return open
		}
	}
	return nil
}

func (s *sockets) send(packet []byte, to netip.AddrPort) error {
	from := s.toward(to.Addr())
	if from == nil {
		return errNoSocket
	}
	return from.SendTTL(packet, to, punch.FullTTL)
}

// divert takes a packet that is not QUIC's, and reports whether it did. It never blocks.
func (s *sockets) divert(packet []byte, from net.Addr) bool {
	if punch.IsPacket(packet) {
		s.puncher.Deliver(packet, addrPort(from))
		return true
	}
	if !isDHT(packet) {
		return false
	}
	if conn := s.dht.Load(); conn != nil {
		conn.deliver(packet, from)
	}
	return true
}

// isDHT recognizes a bencoded dictionary with the key "y", which every message of BEP 5
// has. Its first byte is also a valid one for QUIC, whose other bytes are random: fewer
// than one packet in 2^50 is mistaken.
func isDHT(packet []byte) bool {
	return len(packet) > 3 && packet[0] == 'd' && packet[2] == ':' && packet[len(packet)-1] == 'e' && bytes.Contains(packet, []byte("1:y1:"))
}

// A socket hides the packets of other protocols from quic-go, on quic-go's own goroutine.
// So QUIC's packets pass no queue, and keep their ECN.
type socket struct {
	*net.UDPConn
	messages *nonblock.UDP
	owner    *sockets
	local    netip.AddrPort
	ttl      sync.RWMutex // held for writing while the socket's TTL is short
}

// SendTTL implements [punch.Shared].
func (s *socket) SendTTL(packet []byte, to netip.AddrPort, ttl int) error {
	lock := s.ttl.RLocker()
	if ttl != punch.FullTTL {
		lock = &s.ttl
	}
	lock.Lock()
	defer lock.Unlock()
	return punch.SendTTL(s.UDPConn, packet, to, ttl)
}

// WriteTo is how quic-go writes on Windows.
func (s *socket) WriteTo(packet []byte, to net.Addr) (int, error) {
	s.ttl.RLock()
	defer s.ttl.RUnlock()
	return s.UDPConn.WriteTo(packet, to)
}

// WriteMsgUDP is how quic-go writes elsewhere.
func (s *socket) WriteMsgUDP(packet, oob []byte, to *net.UDPAddr) (n, oobn int, err error) {
	s.ttl.RLock()
	defer s.ttl.RUnlock()
	return s.messages.WriteMsgUDP(packet, oob, to)
}

// ReadFrom is how quic-go reads on Windows.
func (s *socket) ReadFrom(buffer []byte) (int, net.Addr, error) {
	for {
		n, from, err := s.UDPConn.ReadFrom(buffer)
		if err != nil || !s.owner.divert(buffer[:n], from) {
			return n, from, err
		}
	}
}

// ReadBatch is how quic-go reads elsewhere. It skips an empty packet.
func (s *socket) ReadBatch(batch []ipv4.Message, flags int) (int, error) {
	n, err := s.messages.ReadBatch(batch, flags)
	for i := range max(n, 0) {
		if m := &batch[i]; s.owner.divert(m.Buffers[0][:m.N], m.Addr) {
			m.N = 0
		}
	}
	return n, err
}

func (s *socket) Close() error {
	s.owner.mu.Lock()
	s.owner.open = slices.DeleteFunc(s.owner.open, func(open *socket) bool { return open == s })
	s.owner.mu.Unlock()
	return s.UDPConn.Close()
}
