//go:build !linux

package nonblock

import (
	"io"
	"net"
	"os"

	"golang.org/x/net/ipv4"
)

// Reader returns f.
func Reader(f *os.File) io.Reader { return f }

// Writer returns f.
func Writer(f *os.File) io.Writer { return f }

// UDP reads and writes a socket's packets with their control messages.
type UDP struct {
	conn    *net.UDPConn
	batches *ipv4.PacketConn // which reads IPv6 too
}

// NewUDP wraps a socket.
func NewUDP(conn *net.UDPConn) *UDP { return &UDP{conn, ipv4.NewPacketConn(conn)} }

// ReadBatch is [ipv4.PacketConn.ReadBatch].
func (u *UDP) ReadBatch(messages []ipv4.Message, flags int) (int, error) {
	return u.batches.ReadBatch(messages, flags)
}

// WriteMsgUDP is [net.UDPConn.WriteMsgUDP].
func (u *UDP) WriteMsgUDP(packet, oob []byte, to *net.UDPAddr) (n, oobn int, err error) {
	return u.conn.WriteMsgUDP(packet, oob, to)
}
