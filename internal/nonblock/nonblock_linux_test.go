package nonblock

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/ipv4"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

func TestPipeCarriesMoreThanItHoldsAndThenEnds(t *testing.T) {
	r, w := pipe(t)
	var want []byte
	for i := range 256 {
		want = append(want, bytes.Repeat([]byte{byte(i)}, 4096)...)
	}
	go func() {
		defer w.Close()
		for out, rest := Writer(w), want; len(rest) > 0; rest = rest[4096:] {
			if n, err := out.Write(rest[:4096]); n != 4096 || err != nil {
				t.Errorf("wrote %d bytes: %v", n, err)
			}
		}
	}()
	got, err := io.ReadAll(Reader(r))
	if err != nil || !bytes.Equal(got, want) {
		t.Errorf("read %d bytes of %d: %v", len(got), len(want), err)
	}
}

func TestClosingAPipeFailsBothEnds(t *testing.T) {
	r, _ := pipe(t)
	in := Reader(r)
	time.AfterFunc(10*time.Millisecond, func() { r.Close() })
	if _, err := in.Read(make([]byte, 1)); err == nil {
		t.Error("a read that waited did not fail")
	}
	gone, w := pipe(t)
	must(t, gone.Close())
	if _, err := Writer(w).Write([]byte{1}); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("a write with no reader gave %v", err)
	}
}

func TestCallsAllocateNothing(t *testing.T) {
	r, w := pipe(t)
	in, out, b := Reader(r), Writer(w), make([]byte, 1)
	if n := testing.AllocsPerRun(100, func() { _, _ = out.Write(b); _, _ = in.Read(b) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func listen(t *testing.T, network string, ip net.IP) (*net.UDPConn, *net.UDPAddr) {
	conn, err := net.ListenUDP(network, &net.UDPAddr{IP: ip})
	if errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EAFNOSUPPORT) {
		t.Skipf("on request: give loopback the address %v", ip)
	}
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn, conn.LocalAddr().(*net.UDPAddr)
}

func receive(u *UDP) (ipv4.Message, error) {
	messages := []ipv4.Message{{Buffers: [][]byte{make([]byte, 64)}, OOB: make([]byte, 128)}}
	_, err := u.ReadBatch(messages, 0)
	return messages[0], err
}

func TestPacketArrivesWithItsSender(t *testing.T) {
	for network, ip := range map[string]net.IP{"udp4": net.IPv4(127, 0, 0, 1), "udp6": net.IPv6loopback} {
		t.Run(network, func(t *testing.T) {
			a, from := listen(t, network, ip)
			b, to := listen(t, network, ip)
			for _, text := range []string{"press", ""} {
				_, _, err := NewUDP(a).WriteMsgUDP([]byte(text), nil, to)
				must(t, err)
				m, err := receive(NewUDP(b))
				if got := string(m.Buffers[0][:m.N]); err != nil || got != text || m.Addr.String() != from.String() {
					t.Errorf("%q from %v arrived as %q from %v: %v", text, from, got, m.Addr, err)
				}
			}
		})
	}
}

// A link-local sender's zone is a number. For each such packet, net would list the machine's interfaces.
func TestAnswerToAZoneAllocatesNothing(t *testing.T) {
	conn, to := listen(t, "udp6", net.IPv6loopback)
	to.Zone = "1"
	u, packet := NewUDP(conn), []byte{1}
	allocations := testing.AllocsPerRun(10, func() {
		_, _, err := u.WriteMsgUDP(packet, nil, to)
		must(t, err)
	})
	if allocations > 0 || u.sent.addr.Scope_id != 1 {
		t.Errorf("%v allocations, and the zone %d", allocations, u.sent.addr.Scope_id)
	}
}

func TestControlMessagesGoBothWays(t *testing.T) {
	home, other := net.IPv4(127, 0, 0, 1), net.IPv4(127, 0, 0, 2)
	conn, to := listen(t, "udp4", home)
	must(t, ipv4.NewPacketConn(conn).SetControlMessage(ipv4.FlagDst, true))
	u := NewUDP(conn)
	_, _, err := u.WriteMsgUDP([]byte{1}, (&ipv4.ControlMessage{Src: other}).Marshal(), to)
	must(t, err)
	m, err := receive(u)
	must(t, err)
	var control ipv4.ControlMessage
	must(t, control.Parse(m.OOB[:m.NN]))
	if !m.Addr.(*net.UDPAddr).IP.Equal(other) || !control.Dst.Equal(home) {
		t.Errorf("it came from %v to %v", m.Addr, control.Dst)
	}
}

// quic-go tells these apart, to stop reading and to find a path's largest packet.
func TestSocketErrorsKeepTheirKinds(t *testing.T) {
	conn, self := listen(t, "udp4", net.IPv4(127, 0, 0, 1))
	u := NewUDP(conn)
	if _, _, err := u.WriteMsgUDP(make([]byte, 1<<16), nil, self); !errors.Is(err, syscall.EMSGSIZE) {
		t.Errorf("a packet that is too large gave %v", err)
	}
	must(t, conn.SetReadDeadline(time.Now()))
	if _, err := receive(u); !os.IsTimeout(err) {
		t.Errorf("a deadline gave %v", err)
	}
	must(t, conn.Close())
	if _, err := receive(u); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a closed socket gave %v", err)
	}
}
