package transport

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
)

// maxDHTQueue is how many of the DHT's packets wait to be read. Later ones are dropped.
const maxDHTQueue = 256

// DHTConn returns a connection for the packets of BitTorrent's DHT, on the sockets that
// QUIC uses. It takes the packets of any earlier one, and has no deadlines.
func (t *Transport) DHTConn() net.PacketConn {
	c := &dhtConn{sockets: &t.sockets, queue: make(chan dhtPacket, maxDHTQueue)}
	c.ctx, c.cancel = context.WithCancel(t.ctx)
	t.sockets.dht.Store(c)
	return c
}

type dhtPacket struct {
	data []byte
	from net.Addr
}

type dhtConn struct {
	sockets *sockets
	queue   chan dhtPacket
	ctx     context.Context
	cancel  context.CancelFunc
}

func (c *dhtConn) deliver(packet []byte, from net.Addr) {
	if len(c.queue) == cap(c.queue) {
		return // a flood is not even copied
	}
	select {
	case c.queue <- dhtPacket{slices.Clone(packet), from}:
	default:
	}
}

func (c *dhtConn) ReadFrom(buffer []byte) (int, net.Addr, error) {
	select {
	case packet := <-c.queue:
		return copy(buffer, packet.data), packet.from, nil
	case <-c.ctx.Done():
		return 0, nil, net.ErrClosed
	}
}

func (c *dhtConn) WriteTo(packet []byte, to net.Addr) (int, error) {
	if c.ctx.Err() != nil {
		return 0, net.ErrClosed
	}
	if err := c.sockets.send(packet, addrPort(to)); err != nil {
		return 0, err
	}
	return len(packet), nil
}

// LocalAddr is that of the IPv4 socket, if there is one.
func (c *dhtConn) LocalAddr() net.Addr {
	for _, ip := range []netip.Addr{netip.IPv4Unspecified(), netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()} {
		if s := c.sockets.toward(ip); s != nil {
			return s.LocalAddr()
		}
	}
	return &net.UDPAddr{}
}

func (c *dhtConn) Close() error {
	c.sockets.dht.CompareAndSwap(c, nil)
	c.cancel()
	return nil
}

func (*dhtConn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*dhtConn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*dhtConn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }

// addrPort is invalid for an address that is not UDP's.
func addrPort(addr net.Addr) netip.AddrPort {
	udp, _ := addr.(*net.UDPAddr)
	at := udp.AddrPort()
	return netip.AddrPortFrom(at.Addr().Unmap(), at.Port())
}
