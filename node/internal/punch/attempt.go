package punch

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"
)

// maxAnswers bounds the probes that a caller answers in one punch.
const maxAnswers = 64

// An attempt is one punch under way, with the sockets that it has opened.
type attempt struct {
	Meeting
	shared   Shared
	local    netip.AddrPort // of the shared socket
	seed     [32]byte
	probe    [probeSize]byte
	expected [probeSize]byte // the other's probe, which differs: a router may send a node its own
	arrivals chan Hole
	readers  sync.WaitGroup

	mu    sync.Mutex // also keeps one packet's TTL from another
	conns []*net.UDPConn
}

func newAttempt(shared Shared, m Meeting) *attempt {
	a := &attempt{Meeting: m, shared: shared, local: shared.LocalAddr().(*net.UDPAddr).AddrPort(), seed: m.seed(), arrivals: make(chan Hole, 16)}
	a.probe[0], a.expected[0] = marker, marker
	copy(a.probe[1:], a.seed[:])
	copy(a.expected[1:], a.seed[probeSize:])
	if a.Caller {
		a.probe, a.expected = a.expected, a.probe
	}
	return a
}

// bind opens a socket on a port, or on any for zero. It returns nil if the port is taken.
func (a *attempt) bind(port uint16) *net.UDPConn {
	network := "udp6"
	if a.Theirs.At.Addr().Is4() {
		network = "udp4"
	}
	conn, err := net.ListenUDP(network, net.UDPAddrFromAddrPort(netip.AddrPortFrom(a.local.Addr(), port)))
	if err != nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.conns = append(a.conns, conn)
	a.readers.Go(func() { a.read(conn) })
	return conn
}

func (a *attempt) read(conn *net.UDPConn) {
	var buffer [probeSize + maxID + 1]byte
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buffer[:])
		if errors.Is(err, net.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		if err == nil { // on Windows a packet that is too long is an error
			a.receive(conn, buffer[:n], from)
		}
	}
}

// receive drops what does not come from the other's address, so no answer goes elsewhere.
func (a *attempt) receive(conn *net.UDPConn, packet []byte, from netip.AddrPort) {
	if !IsPacket(packet) || !bytes.HasPrefix(packet, a.expected[:]) || from.Addr() != a.Theirs.At.Addr() {
		return
	}
	select {
	case a.arrivals <- Hole{Conn: conn, To: from, Callee: slices.Clone(packet[probeSize:])}:
	default:
	}
}

// send probes one of the other's ports from conn, or from the shared socket for nil.
// A packet that cannot be sent is as good as lost.
func (a *attempt) send(conn *net.UDPConn, port uint16, ttl int) {
	to := netip.AddrPortFrom(a.Theirs.At.Addr(), port)
	if conn == nil {
		_ = a.shared.SendTTL(a.probe[:], to, ttl)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	_ = SendTTL(conn, a.probe[:], to, ttl)
}

// await returns the path of the first packet to reach the callee. The caller answers
// probes until it is told which that was.
func (a *attempt) await(ctx context.Context) (Hole, error) {
	for answers := 0; ; answers++ {
		select {
		case <-ctx.Done():
			return Hole{}, context.Cause(ctx)
		case hole := <-a.arrivals:
			if !a.Caller || len(hole.Callee) > 0 {
				return hole, nil
			}
			if answers < maxAnswers {
				a.send(hole.Conn, hole.To.Port(), FullTTL)
			}
		}
	}
}

// closeAllBut leaves one socket open, with no reader. Nothing may be sending.
func (a *attempt) closeAllBut(kept *net.UDPConn) {
	for _, conn := range a.conns {
		if conn == kept {
			_ = conn.SetReadDeadline(time.Now()) // fails only once closed
		} else {
			_ = conn.Close()
		}
	}
	a.readers.Wait()
	if kept != nil {
		_ = kept.SetReadDeadline(time.Time{})
	}
}
