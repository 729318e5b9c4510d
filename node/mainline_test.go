package node_test

import (
	"context"
	"crypto/sha256"
	"slices"
	"testing"
	"time"

	"github.com/anacrolix/dht/v2/krpc"
	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet/testdht"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// A mainlineOnly is a network in which nodes can meet through a Mainline DHT, and in no other way.
type mainlineOnly struct {
	t   *testing.T
	ctx context.Context
	dht *testdht.DHT
}

// inMainline runs a test in a process that has only loopback.
func inMainline(t *testing.T, test func(mainlineOnly)) {
	t.Parallel()
	if testnet.InsideOffline(t) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		test(mainlineOnly{t, ctx, testdht.OnLoopback(t, 12)})
	}
}

// start takes a new port each time, so a restart is a change of address.
func (m mainlineOnly) start(home string) *node.Node {
	n, err := node.Start(node.Config{App: "test", Home: home, NoMDNS: true, Listen: onLoopback, Mainline: m.dht.Routers()})
	succeed(m.t, err)
	m.t.Cleanup(func() { n.Close() })
	return n
}

// hideStrangers makes the DHT list nobody under the hours' topics, where any two nodes
// would meet. It has the key's format, which every release must keep to.
func (m mainlineOnly) hideStrangers() {
	var keys []krpc.ID
	for hour := range time.Duration(3) {
		sum := sha256.Sum256([]byte(`/nullmodem/mainline/1/"test"/topic/` + internet.OfHour(time.Now().Add((hour-1)*time.Hour))))
		keys = append(keys, krpc.ID(sum[:20]))
	}
	for _, n := range m.dht.Nodes {
		n.Tamper(func(query krpc.Msg, answer *krpc.Msg) bool {
			if query.Q == "get_peers" && slices.Contains(keys, query.A.InfoHash) {
				answer.R.Values = nil
			}
			return true
		})
	}
}

func TestCodeWorksThroughMainlineAlone(t *testing.T) {
	inMainline(t, func(m mainlineOnly) {
		m.hideStrangers()
		ann := m.start(t.TempDir())
		den := hostDen(t, ann, lobby.Settings{})
		until(m.ctx, t, ticks, func() bool { return ann.Published(den.Code()) })
		if joinBy(m.ctx, t, m.start(t.TempDir()), den.Code()).ID() != den.ID() {
			t.Error("the code led to another room")
		}
	})
}

// stale returns a contact or invite whose addresses lead nowhere, as those behind a router do.
func stale(t *testing.T, text string) string {
	if contact, err := discovery.ParseContact(text); err == nil {
		contact.Peer.Addrs = nil
		return contact.String()
	}
	invite, err := discovery.ParseInvite(text)
	succeed(t, err)
	invite.Peers = []peer.AddrInfo{{ID: invite.Peers[0].ID}}
	return invite.String()
}

func TestInviteWithNoGoodAddressWorksThroughMainlineAlone(t *testing.T) {
	inMainline(t, func(m mainlineOnly) {
		m.hideStrangers()
		ann := m.start(t.TempDir())
		den := hostDen(t, ann, lobby.Settings{})
		joinBy(m.ctx, t, m.start(t.TempDir()), stale(t, den.Invite()))
	})
}

func TestFriendsWhoHaveBothMovedMeetThroughMainlineAlone(t *testing.T) {
	inMainline(t, func(m mainlineOnly) {
		m.hideStrangers()
		annsHome, bobsHome := t.TempDir(), t.TempDir()
		ann, bob := m.start(annsHome), m.start(bobsHome)
		succeed(t, bob.Reach(m.ctx, stale(t, ann.Contact())))
		ann.Close()
		bob.Close()
		m.dht.Nodes[0].Stop() // the only router
		ann, bob = m.start(annsHome), m.start(bobsHome)
		hostDen(t, ann, lobby.Settings{})
		until(m.ctx, t, bob.Changed, func() bool { return len(bob.Rooms()) == 1 })
	})
}

func TestPublicRoomIsListedThroughMainlineAlone(t *testing.T) {
	inMainline(t, func(m mainlineOnly) {
		_, err := m.start(t.TempDir()).Host(node.RoomConfig{Name: "arcade", Public: true}, node.Entrance{})
		succeed(t, err)
		joinBy(m.ctx, t, m.start(t.TempDir()), "arcade")
	})
}

func TestNamingOneNetworkLeavesOutTheOther(t *testing.T) {
	inMainline(t, func(m mainlineOnly) {
		dead := "/ip4/127.0.0.1/udp/1/quic-v1/p2p/" + m.start(t.TempDir()).ID()
		n, err := node.Start(node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: onLoopback, Relays: []string{dead}})
		succeed(t, err)
		defer n.Close()
		if n.Network().Mainline.Used {
			t.Error("a node that was given a relay uses the public Mainline DHT")
		}
		known := node.MeshOf(m.start(t.TempDir())).Host().Peerstore().PeersWithAddrs()
		for _, server := range dht.GetDefaultBootstrapPeerAddrInfos() {
			if slices.Contains(known, server.ID) {
				t.Errorf("a node that was given a Mainline router would call %v", server)
			}
		}
	})
}
