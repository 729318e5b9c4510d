package nonblock

import (
	"encoding/binary"
	"net"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
)

// UDP reads and writes a socket's packets with their control messages. Reads must not overlap.
type UDP struct {
	conn     *net.UDPConn
	received message

	mu   sync.Mutex
	sent message
}

// A message is what recvmsg or sendmsg is given.
type message struct {
	*call
	header unix.Msghdr
	data   unix.Iovec
	addr   unix.RawSockaddrInet6 // which has room for IPv4 too, with the port in the same place
}

// NewUDP wraps a socket of the network udp4 or udp6.
func NewUDP(conn *net.UDPConn) *UDP {
	raw, _ := conn.SyscallConn() // it fails only for a nil socket
	u := &UDP{conn: conn}
	u.received.call, u.sent.call = newCall("recvmsg", unix.SYS_RECVMSG, raw.Read), newCall("sendmsg", unix.SYS_SENDMSG, raw.Write)
	return u
}

func (m *message) transfer(packet, oob []byte, flags int) (int, error) {
	m.data.Base = unsafe.SliceData(packet)
	m.data.SetLen(len(packet))
	m.header = unix.Msghdr{Name: (*byte)(unsafe.Pointer(&m.addr)), Namelen: unix.SizeofSockaddrInet6, Iov: &m.data, Iovlen: 1, Control: unsafe.SliceData(oob)}
	m.header.SetControllen(len(oob))
	return m.do(unsafe.Pointer(&m.header), flags)
}

func (m *message) ip4() *[4]byte { return &(*unix.RawSockaddrInet4)(unsafe.Pointer(&m.addr)).Addr }

func (m *message) port() []byte { return (*[2]byte)(unsafe.Pointer(&m.addr.Port))[:] }

// ReadBatch is like [ipv4.PacketConn.ReadBatch], and fills the first buffer of the first message.
func (u *UDP) ReadBatch(messages []ipv4.Message, flags int) (int, error) {
	m, into := &u.received, &messages[0]
	n, err := m.transfer(into.Buffers[0], into.OOB, flags)
	if err != nil {
		return 0, err
	}
	from := &net.UDPAddr{Port: int(binary.BigEndian.Uint16(m.port()))}
	if m.addr.Family == unix.AF_INET {
		from.IP = append(from.IP, m.ip4()[:]...)
	} else {
		from.IP = append(from.IP, m.addr.Addr[:]...)
		if m.addr.Scope_id != 0 {
			from.Zone = strconv.Itoa(int(m.addr.Scope_id))
		}
	}
	into.N, into.NN, into.Flags, into.Addr = n, int(m.header.Controllen), int(m.header.Flags), from
	return 1, nil
}

// WriteMsgUDP is like [net.UDPConn.WriteMsgUDP].
func (u *UDP) WriteMsgUDP(packet, oob []byte, to *net.UDPAddr) (n, oobn int, err error) {
	var zone uint64
	if to.Zone != "" {
		// net looks up an interface's name. For a number, as ReadBatch gives, it would list them all each time.
		if zone, err = strconv.ParseUint(to.Zone, 10, 32); err != nil {
			return u.conn.WriteMsgUDP(packet, oob, to)
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	m := &u.sent
	m.addr = unix.RawSockaddrInet6{Family: unix.AF_INET6, Scope_id: uint32(zone)}
	if ip := to.IP.To4(); ip != nil {
		m.addr.Family, *m.ip4() = unix.AF_INET, [4]byte(ip)
	} else {
		copy(m.addr.Addr[:], to.IP)
	}
	binary.BigEndian.PutUint16(m.port(), uint16(to.Port))
	if n, err = m.transfer(packet, oob, 0); err != nil {
		return 0, 0, err
	}
	return n, len(oob), nil
}
