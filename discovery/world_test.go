package discovery

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	quic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"github.com/libp2p/go-libp2p/x/simlibp2p"
	"github.com/marcopolo/simnet"
)

const testApp = "test game"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(t testing.TB) (crypto.PrivKey, peer.ID) {
	key, _, err := crypto.GenerateKeyPair(crypto.Ed25519, 0)
	check(t, err)
	id, err := peer.IDFromPrivateKey(key)
	check(t, err)
	return key, id
}

func newHost(t testing.TB, options ...libp2p.Option) host.Host {
	t.Helper()
	h, err := libp2p.New(append(options, libp2p.Transport(quic.NewTransport), libp2p.DisableMetrics(),
		libp2p.ResourceManager(&network.NullResourceManager{}))...)
	check(t, err)
	t.Cleanup(func() { h.Close() })
	return h
}

// realHost has real sockets: on loopback, unless the test is in a namespace.
func realHost(t testing.TB, listen ...string) host.Host {
	return newHost(t, libp2p.Transport(tcp.NewTCPTransport), libp2p.ListenAddrStrings(listen...))
}

func start(t testing.TB, h host.Host, config Config) *Service {
	t.Helper()
	if config.App == "" {
		config.App = testApp
	}
	s, err := Start(h, config)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func infoOf(h host.Host) peer.AddrInfo { return peer.AddrInfo{ID: h.ID(), Addrs: h.Addrs()} }

// world is a network in memory and in virtual time, with round trips of 20 ms.
type world struct {
	*testing.T
	net   *simnet.Simnet
	hosts int
}

// The first parts of an address, which make its host a neighbour or a stranger.
const (
	onLAN   = "192.168.77"
	faraway = "198.51.100"
)

func simulate(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, net: &simnet.Simnet{
			LatencyFunc: simnet.StaticLatency(10 * time.Millisecond), Logger: slog.New(slog.DiscardHandler),
		}}
		w.net.Start()
		t.Cleanup(w.net.Close)
		test(w)
	})
}

func (w *world) host(where string, options ...libp2p.Option) host.Host {
	w.hosts++
	link := simnet.LinkSettings{BitsPerSecond: 100 * simlibp2p.OneMbps}
	return newHost(w, append(options,
		libp2p.ListenAddrStrings(fmt.Sprintf("/ip4/%s.%d/udp/%d/quic-v1", where, w.hosts, DefaultPort)),
		simlibp2p.QUICSimnet(w.net, simnet.NodeBiDiLinkSettings{Downlink: link, Uplink: link}))...)
}

func (w *world) node(where string) *Service { return start(w, w.host(where), Config{}) }

// join connects two hosts as the DHT would, without either user asking.
func (w *world) join(a, b host.Host) { w.Helper(); check(w, a.Connect(w.Context(), infoOf(b))) }

func names(s *Service) []string {
	var list []string
	for _, room := range s.Rooms() {
		list = append(list, room.Name)
	}
	return list
}

func lists(t testing.TB, s *Service, want ...string) {
	t.Helper()
	if got := names(s); !slices.Equal(got, want) {
		t.Fatalf("rooms are %q, want %q", got, want)
	}
}

// comesToList waits for exactly these rooms.
func comesToList(t testing.TB, s *Service, want ...string) {
	t.Helper()
	deadline := time.After(time.Minute)
	for changed := s.Changed(); !slices.Equal(names(s), want); changed = s.Changed() {
		select {
		case <-changed:
		case <-deadline:
			lists(t, s, want...)
		}
	}
}

// Connect is Reach for a peer whose ID is known, with a time limit.
func (s *Service) Connect(ctx context.Context, p peer.AddrInfo) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	return s.connect(ctx, p)
}
