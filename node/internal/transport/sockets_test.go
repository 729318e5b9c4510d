package transport

import (
	"errors"
	"net"
	"net/netip"
	"sync"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
)

const dhtPing = "d1:ad2:id20:abcdefghij0123456789e1:q4:ping1:t2:aa1:y1:qe"

func TestTheDHTSharesQUICsPort(t *testing.T) {
	t.Parallel()
	a, b := startNode(t, nil, onQUIC), startNode(t, nil, onQUIC)
	from, to := a.DHTConn(), b.DHTConn()
	a.Learn(b.info())
	// Nobody reads, and QUIC goes on.
	for len(to.(*dhtConn).queue) < maxDHTQueue {
		for range maxDHTQueue / 2 {
			_, err := from.WriteTo([]byte(dhtPing), to.LocalAddr())
			must(t, err)
		}
		a.reach(t, b, p2p.QUIC, 100)
	}
	_, err := from.WriteTo([]byte(dhtPing), to.LocalAddr())
	must(t, err)
	a.reach(t, b, p2p.QUIC, 100)

	buffer := make([]byte, 1500)
	n, sender, err := to.ReadFrom(buffer)
	must(t, err)
	quicAt := p2p.Best(a.Addrs(), 1)[0].At
	if string(buffer[:n]) != dhtPing || addrPort(sender) != quicAt {
		t.Errorf("read %q from %v, want a ping from %v", buffer[:n], sender, quicAt)
	}
	must(t, from.Close())
	if _, _, err := from.ReadFrom(buffer); !errors.Is(err, net.ErrClosed) {
		t.Errorf("reading after Close: %v", err)
	}
}

// Windows reads packets one by one.
func TestReadFromSkipsTheDHTsPackets(t *testing.T) {
	var all sockets
	conn, err := all.listen("udp4", net.UDPAddrFromAddrPort(netip.MustParseAddrPort("127.0.0.1:0")))
	must(t, err)
	defer conn.Close()
	const likeIt = "d1:QUIC may begin and end so: e"
	for _, packet := range []string{dhtPing, likeIt} {
		must(t, all.send([]byte(packet), addrPort(conn.LocalAddr())))
	}
	buffer := make([]byte, 1500)
	n, _, err := conn.ReadFrom(buffer)
	must(t, err)
	if string(buffer[:n]) != likeIt {
		t.Errorf("QUIC got %q", buffer[:n])
	}
}

func TestPunchNeedsNoPeerID(t *testing.T) {
	t.Parallel()
	a, b := startNode(t, nil, onQUIC), startNode(t, nil, onQUIC)
	end := func(n *node) punch.End { return punch.End{At: p2p.Best(n.Addrs(), 1)[0].At, Router: punch.Steady} }
	var both sync.WaitGroup
	for own, other := range map[*node]*node{a: b, b: a} {
		both.Go(func() {
			id, err := own.Punch(t.Context(), punch.Meeting{Own: end(own), Theirs: end(other), Caller: own == a})
			conns := own.swarm.ConnsToPeer(id) // Path learns of a connection a moment after the swarm
			if err != nil || id != other.host.ID() || len(conns) == 0 || p2p.PathOfConn(conns[0]) != p2p.QUIC {
				t.Errorf("met %v by %v: %v", id, conns, err)
			}
		})
	}
	both.Wait()
	if !t.Failed() {
		b.reach(t, a, p2p.QUIC, 100)
	}
}
