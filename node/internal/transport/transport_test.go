package transport

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/net/conngater"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	p2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/quic-go/quic-go"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testidentify"
)

const (
	onQUIC   = "/ip4/127.0.0.1/udp/0/quic-v1"
	onTCP    = "/ip4/127.0.0.1/tcp/0"
	onWebRTC = "/ip4/127.0.0.1/udp/0/webrtc-direct"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A node is a transport on loopback that trusts everybody.
type node struct {
	*Transport
	packets chan []byte
}

func startNode(t testing.TB, key crypto.PrivKey, listen ...string) *node {
	t.Helper()
	return startNodeWith(t, Config{Key: key, Listen: listen})
}

func startNodeWith(t testing.TB, config Config) *node {
	t.Helper()
	n := &node{packets: make(chan []byte, 256)}
	config.Member = func(peer.ID) bool { return true }
	config.Receive = func(_ peer.ID, packet []byte) {
		select {
		case n.packets <- bytes.Clone(packet):
		default:
		}
	}
	var err error
	n.Transport, err = Start(config)
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	return n
}

func (m *Transport) info() peer.AddrInfo { return peer.AddrInfo{ID: m.host.ID(), Addrs: m.Addrs()} }

// reach repeats a packet, as the room protocol would, until it has arrived and path is in use.
func (n *node) reach(t testing.TB, to *node, path p2p.Path, size int) {
	t.Helper()
	packet := make([]byte, size)
	for i := range packet {
		packet[i] = byte(rand.Uint32())
	}
	again, giveUp := time.Tick(100*time.Millisecond), time.After(time.Minute)
	for n.Send(to.host.ID(), packet); ; {
		select {
		case got := <-to.packets:
			if bytes.Equal(got, packet) && n.Path(to.host.ID()) == path {
				return
			}
		case <-again:
			n.Send(to.host.ID(), packet)
		case <-giveUp:
			t.Fatalf("%d bytes did not arrive by %v; the path is %v", size, path, n.Path(to.host.ID()))
		}
	}
}

func TestEverySizeByEveryTransport(t *testing.T) {
	for path, listen := range map[p2p.Path]string{p2p.QUIC: onQUIC, p2p.TCP: onTCP, p2p.WebRTC: onWebRTC} {
		t.Run(path.String(), func(t *testing.T) {
			a, b := startNode(t, nil, listen), startNode(t, nil, listen)
			a.Learn(b.info())
			for _, size := range []int{1, MaxDatagram, MaxDatagram + 1, MaxPacket} {
				a.reach(t, b, path, size)
				b.reach(t, a, path, size)
			}
		})
	}
}

func TestNoHandshakeDependsOnTheClock(t *testing.T) {
	t.Parallel()
	for listen, path := range map[string]p2p.Path{onQUIC: p2p.QUIC, onTCP: p2p.TCP} {
		a, b := startNode(t, nil, listen), startNode(t, nil, listen)
		a.Learn(b.info())
		a.reach(t, b, path, 1)
		conn := a.swarm.ConnsToPeer(b.host.ID())[0]
		var inner *quic.Conn
		if !conn.As(&inner) {
			if security := conn.ConnState().Security; security != noise.ID {
				t.Errorf("%v is secured by %s", path, security)
			}
		} else if c := inner.ConnectionState().TLS.PeerCertificates[0]; c.NotBefore.Unix() > 0 || c.NotAfter.Year() < 3000 {
			t.Errorf("QUIC's certificate holds from %v to %v", c.NotBefore, c.NotAfter)
		}
	}
}

func TestEachIdentityHasACertificateOfItsOwn(t *testing.T) {
	for range 2 {
		key, _, err := crypto.GenerateEd25519Key(nil)
		must(t, err)
		identity, err := p2ptls.NewIdentity(key, timeless)
		must(t, err)
		config, _ := identity.ConfigForPeer("")
		certificate, err := x509.ParseCertificate(config.Certificates[0].Certificate[0])
		must(t, err)
		if named, err := p2ptls.PubKeyFromCertChain([]*x509.Certificate{certificate}); err != nil || !named.Equals(key.GetPublic()) {
			t.Errorf("it names another key: %v", err)
		}
	}
}

func TestCallerKeepsToPacketsThatANarrowedPathWouldCarry(t *testing.T) {
	t.Parallel()
	a, b := startNode(t, nil, onQUIC), startNode(t, nil, onQUIC)
	a.Learn(b.info())
	for range 100 { // time enough for QUIC to try larger ones
		a.reach(t, b, p2p.QUIC, 16<<10)
	}
	var conn *quic.Conn
	if !a.swarm.ConnsToPeer(b.host.ID())[0].As(&conn) || !errors.As(conn.SendDatagram(make([]byte, 1281)), new(*quic.DatagramTooLargeError)) {
		t.Error("it sends packets of over 1,280 bytes")
	}
}

func TestRestartOnTheSamePort(t *testing.T) {
	for path, listen := range map[p2p.Path]string{p2p.QUIC: onQUIC, p2p.TCP: onTCP} {
		key, _, err := crypto.GenerateEd25519Key(nil)
		must(t, err)
		a, b := startNode(t, nil, listen), startNode(t, key, listen)
		a.Learn(b.info())
		a.reach(t, b, path, 10)
		addr := b.Addrs()[0].String()
		must(t, b.Close())
		a.reach(t, startNode(t, key, addr), path, 10)
	}
}

// relayOnly lets a peer be dialled only through a relay, until it is lifted.
type relayOnly struct {
	*conngater.BasicConnectionGater
	peer   peer.ID
	lifted atomic.Bool
}

func (g *relayOnly) InterceptAddrDial(id peer.ID, addr ma.Multiaddr) bool {
	return id != g.peer || p2p.PathOf(addr) == p2p.Relayed || g.lifted.Load()
}

func TestMovesFromRelayToTCPToQUIC(t *testing.T) {
	for path, options := range map[p2p.Path][]relay.Option{p2p.LimitedRelay: nil, p2p.Relayed: {relay.WithInfiniteLimits()}} {
		b, middle := startNode(t, nil, onQUIC, onTCP), startNode(t, nil, onTCP)
		open, err := conngater.NewBasicConnectionGater(nil)
		must(t, err)
		gate := &relayOnly{BasicConnectionGater: open, peer: b.host.ID()} // or the relayed path may pass unseen
		a := startNodeWith(t, Config{Listen: []string{onQUIC}, Options: []libp2p.Option{libp2p.ConnectionGater(gate)}})
		service, err := relay.New(middle.host, options...)
		must(t, err)
		t.Cleanup(func() { must(t, service.Close()) })
		_, err = client.Reserve(t.Context(), b.host, middle.info())
		must(t, err)
		circuit := ma.StringCast(fmt.Sprintf("%s/p2p/%s/p2p-circuit", middle.Addrs()[0], middle.host.ID()))
		a.Learn(peer.AddrInfo{ID: b.host.ID(), Addrs: []ma.Multiaddr{circuit}})
		a.reach(t, b, path, 10)
		if path == p2p.Relayed {
			// Identify tells a of b's direct addresses.
			gate.lifted.Store(true)
			a.reach(t, b, p2p.QUIC, 10)
		}
	}
	a, b := startNode(t, nil, onTCP), startNode(t, nil, onTCP)
	a.Learn(b.info())
	a.reach(t, b, p2p.TCP, 10)
	must(t, b.swarm.AddListenAddr(ma.StringCast(onQUIC)))
	// Identify may lose an address that is added just after a connection is made.
	a.Learn(peer.AddrInfo{ID: b.host.ID(), Addrs: b.swarm.ListenAddresses()})
	a.reach(t, b, p2p.QUIC, 10)
	b.reach(t, a, p2p.QUIC, 10)
}

func TestSpeaksNamesBothVersions(t *testing.T) {
	a, same, newer := startNode(t, nil, onQUIC), startNode(t, nil, onQUIC), startNode(t, nil, onQUIC)
	other, err := newHost(Config{}, new(sockets), nil, nil)
	must(t, err)
	defer other.Close()
	must(t, other.Network().Listen(ma.StringCast(onQUIC)))
	other.SetStreamHandler("/nullmodem/room/1", func(s network.Stream) { s.Close() })
	testidentify.Await(t, other)
	must(t, other.Connect(t.Context(), newer.info()))
	err = newer.Speaks(t.Context(), other.ID())
	if !errors.Is(err, p2p.ErrVersion) || !strings.Contains(err.Error(), "/room/2") || !strings.Contains(err.Error(), "/room/1") {
		t.Errorf("got %v", err)
	}
	if err := a.Speaks(t.Context(), same.host.ID()); err == nil || errors.Is(err, p2p.ErrVersion) {
		t.Errorf("with no address, got %v", err)
	}
	a.Learn(same.info())
	must(t, a.Speaks(t.Context(), same.host.ID()))
}

func TestBadListenAddressIsNamed(t *testing.T) {
	taken := startNode(t, nil, onQUIC, onTCP).Addrs()
	for _, addr := range []string{taken[0].String(), taken[1].String(), "127.0.0.1:44900", "", "/ip4/127.0.0.1", "/ip4/127.0.0.1/udp/0", "/memory/1"} {
		if m, err := Start(Config{Listen: []string{onTCP, addr}}); err == nil {
			t.Errorf("listened on %q", addr)
			must(t, m.Close())
		} else if !strings.Contains(err.Error(), addr) {
			t.Errorf("%q: %v", addr, err)
		}
	}
}

func TestLearnKeepsTheNewestAddresses(t *testing.T) {
	a, id := startNode(t, nil, onTCP), startNode(t, nil, onTCP).host.ID()
	var last ma.Multiaddr
	for port := range 3 * maxLearnedAddrs {
		last = ma.StringCast(fmt.Sprintf("/ip4/127.0.0.1/tcp/%d", port))
		a.Learn(peer.AddrInfo{ID: id, Addrs: []ma.Multiaddr{last, last}})
	}
	if got := a.host.Peerstore().Addrs(id); len(got) != maxLearnedAddrs || !ma.Contains(got, last) {
		t.Errorf("kept %v", got)
	}
}

func FuzzStream(f *testing.F) {
	f.Add(slices.Concat(newFrame([]byte("hello")), newFrame(nil), newFrame(make([]byte, MaxDatagram+1))), true)
	f.Add(newFrame(make([]byte, MaxDatagram+1)), false)
	f.Add([]byte{255, 255, 255, 255}, true)
	f.Fuzz(func(t *testing.T, data []byte, trusted bool) {
		in := inStream{
			stream: struct {
				io.Reader
				io.Writer
			}{bytes.NewReader(data), io.Discard},
			heard:   func() {},
			trusted: func() bool { return trusted },
			deliver: func(packet []byte) {
				if len(packet) == 0 || len(packet) > MaxDatagram && !trusted || !bytes.Contains(data, newFrame(packet)) {
					t.Fatalf("delivered %x", packet)
				}
			},
		}
		_ = in.read() // it ends only in an error
	})
}

func BenchmarkOneWay(b *testing.B) {
	for path, listen := range map[p2p.Path]string{p2p.QUIC: onQUIC, p2p.TCP: onTCP} {
		for _, size := range []int{64, MaxPacket} {
			b.Run(fmt.Sprint(path, "/", size), func(b *testing.B) {
				from, to := startNode(b, nil, listen), startNode(b, nil, listen)
				from.Learn(to.info())
				from.reach(b, to, path, 1)
				packet := make([]byte, size)
				b.ReportAllocs()
				b.SetBytes(int64(size))
				for b.Loop() {
					from.Send(to.host.ID(), packet)
					<-to.packets
				}
			})
		}
	}
}

func TestStrangersAtOneAddressShareAnAllowance(t *testing.T) {
	m := startNode(t, nil, onQUIC)
	m.trusts = func(peer.ID) bool { return false }
	var heard int
	m.receive = func(peer.ID, []byte) { heard++ }
	send := func(id peer.ID, from string, times int) {
		m.mu.Lock()
		r := &connection{remote: m.remote(id), allowance: m.allowance(sourceOf(ma.StringCast(from)))}
		m.mu.Unlock()
		for range times {
			r.deliver(nil)
		}
	}
	for i := range 2 * allStrangersRate / StrangerRate {
		send(peer.ID(rune('A'+i)), "/ip6/fd00:0:0:"+strconv.Itoa(i)+"::1/udp/1/quic-v1", StrangerRate)
	}
	heard = 0
	if send("honest", "/ip4/10.0.0.1/udp/1/quic-v1", StrangerRate); heard != StrangerRate {
		t.Errorf("after a flood from one household, %d of another's %d packets were heard", heard, StrangerRate)
	}
}

func TestStrangersDoNotPushOutAMembersAddresses(t *testing.T) {
	m, addrs := startNode(t, nil, onQUIC), []ma.Multiaddr{ma.StringCast("/ip4/127.0.0.1/tcp/1")}
	m.trusts = func(id peer.ID) bool { return id == "member" }
	m.Learn(peer.AddrInfo{ID: "member", Addrs: addrs})
	for i := range 2 * maxLearnedPeers {
		m.Learn(peer.AddrInfo{ID: peer.ID(fmt.Sprint(i)), Addrs: addrs})
	}
	if book := m.host.Peerstore(); len(book.Addrs("member")) != 1 || len(book.Addrs("0")) != 0 {
		t.Errorf("the member is at %v, and the first stranger at %v", book.Addrs("member"), book.Addrs("0"))
	}
}
