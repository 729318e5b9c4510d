package node_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/node/internal/transport"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var onLoopback = []string{"/ip4/127.0.0.1/udp/0/quic-v1"}

// loner starts a node that knows of no other.
func loner(t *testing.T) *node.Node {
	n, err := node.Start(node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: onLoopback})
	succeed(t, err)
	t.Cleanup(func() { n.Close() })
	return n
}

func infoOf(n *node.Node) peer.AddrInfo { return *host.InfoFromHost(node.MeshOf(n).Host()) }

// ticks serves until where there is no event to wait for.
func ticks() <-chan struct{} {
	c := make(chan struct{})
	time.AfterFunc(10*time.Millisecond, func() { close(c) })
	return c
}

// An impostor is in no room, and keeps all that it is sent.
type impostor struct {
	*transport.Transport
	requests atomic.Int32 // at its door

	mu    sync.Mutex
	heard []byte
}

func newImpostor(t *testing.T) *impostor {
	i := new(impostor)
	var err error
	i.Transport, err = transport.Start(transport.Config{
		Listen: onLoopback, Receive: func(_ peer.ID, packet []byte) { i.hear(packet) },
		// Tests dial once for each of a crowd, and libp2p gives loopback only five seconds.
		Options: []libp2p.Option{libp2p.SwarmOpts(swarm.WithDialTimeout(time.Minute), swarm.WithDialTimeoutLocal(time.Minute))},
	})
	succeed(t, err)
	t.Cleanup(func() { i.Close() })
	return i
}

func (i *impostor) info() peer.AddrInfo { return *host.InfoFromHost(i.Host()) }

func (i *impostor) hear(data []byte) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.heard = append(i.heard, data...)
}

func (i *impostor) wasTold(room uint64) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return bytes.Contains(i.heard, binary.LittleEndian.AppendUint64(nil, room))
}

// pose answers for a number that it knows, with a password and a key of its own.
func (i *impostor) pose(number uint64) {
	lookup := func(uint64) (joining.Room, bool) {
		i.requests.Add(1)
		return joining.Room{Verifier: []byte("a guess"), Key: []byte("another guess")}, true
	}
	joining.Serve(i.Host(), joining.Keeper{Rooms: func() []uint64 { return []uint64{number} }, Lookup: lookup})
}

// meet makes it a node on the LAN of another.
func (i *impostor) meet(t *testing.T, n *node.Node) *discovery.Service {
	s, err := discovery.Start(i.Host(), discovery.Config{App: "test", Peers: []peer.AddrInfo{infoOf(n)}})
	succeed(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// The DHT's nodes join those that an invite names, and are treated alike.
func TestFalseMemberIsNeitherToldARoomsNumberNorBelieved(t *testing.T) {
	ctx, nodes := party(t, 1)
	den, visitor, fake := hostDen(t, nodes[0], lobby.Settings{}), loner(t), newImpostor(t)
	finding, giveUp := context.WithCancel(ctx)
	defer giveUp()
	fake.Host().SetStreamHandler(joining.ProtocolID, func(stream network.Stream) {
		defer stream.Close()
		request := make([]byte, 1<<10)
		n, _ := stream.Read(request)
		if fake.hear(request[:n]); fake.requests.Add(1) == 2 {
			giveUp()
		}
		_, _ = stream.Write([]byte{0, 0, 0, 0}) // grants all, with nothing in it
	})
	invite := discovery.Invite{Room: den.ID(), Peers: []peer.AddrInfo{fake.info()}}
	if _, err := visitor.Find(finding, invite.String()); err == nil {
		t.Error("the impostor was taken for a member")
	}
	invite.Peers = append(invite.Peers, infoOf(nodes[0]))
	if joinBy(ctx, t, visitor, "come play: "+invite.String()+" !"); fake.wasTold(den.ID()) {
		t.Error("the impostor was told the room's number")
	}
}

func TestFalseHoldersDoNotHideACodesMaker(t *testing.T) {
	ctx, nodes := party(t, 1)
	den, visitor := hostDen(t, nodes[0], lobby.Settings{}), loner(t)
	node.BePatient(visitor)
	code := discovery.ParseText(den.Code()).Code
	impostors := make([]*impostor, 12)
	for i := range impostors {
		impostors[i] = newImpostor(t)
		impostors[i].pose(code.ID())
		impostors[i].meet(t, visitor)
	}
	until(ctx, t, visitor.Changed, func() bool { return len(node.DiscoveryOf(visitor).Peers()) == len(impostors) })
	requests := func() (sum int) {
		for _, i := range impostors {
			sum += int(i.requests.Load())
		}
		return sum
	}
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		for requests() < len(impostors)+8 && ctx.Err() == nil { // each is asked, and then gets its guess
			<-ticks()
		}
		if err := visitor.Reach(ctx, nodes[0].Addrs()[0]); err != nil {
			t.Error(err)
		}
	})
	if joinBy(ctx, t, visitor, `nullmodem join --internet "`+den.Code()+`"`); requests() > 2*len(impostors) {
		t.Errorf("%d impostors had %d requests, want one question and one guess each", len(impostors), requests())
	}
}

func hostLocked(t *testing.T, n *node.Node) *node.Room {
	r, err := n.Host(node.RoomConfig{Name: "den", Timeout: time.Minute}, node.Entrance{Password: "swordfish"})
	succeed(t, err)
	return r
}

func TestFalseMemberDoesNotMakeAPasswordWrong(t *testing.T) {
	ctx, nodes := party(t, 2)
	den, fake := hostLocked(t, nodes[0]), newImpostor(t)
	fake.pose(den.ID())
	listing, err := nodes[1].Find(ctx, "den")
	succeed(t, err)
	node.MeshOf(nodes[1]).Learn(fake.info())
	listing = node.AnsweredBy(listing, fake.info())
	node.BePatient(nodes[1])
	if _, err := nodes[1].Join(ctx, listing, node.Entrance{Password: "herring"}); !errors.Is(err, node.ErrWrongPassword) {
		t.Errorf("a wrong password gave %v", err)
	}
	_, err = nodes[1].Join(ctx, listing, node.Entrance{Password: "swordfish"})
	if succeed(t, err); fake.wasTold(den.ID()) {
		t.Error("the impostor was asked to admit the visitor")
	}
}

// A room hails the doors that it is given, as it would ask them to admit it if it were lost.
func TestAdvertMakesADoorOnlyOfANodeWithTheRoomsKey(t *testing.T) {
	ctx, nodes := party(t, 1)
	den, fake, branch := hostLocked(t, nodes[0]), newImpostor(t), newImpostor(t)
	invite, err := discovery.ParseInvite(den.Invite())
	succeed(t, err)
	fake.pose(den.ID())
	joining.Serve(branch.Host(), joining.Keeper{
		Rooms:  func() []uint64 { return []uint64{den.ID()} },
		Lookup: func(uint64) (joining.Room, bool) { return joining.Room{Key: invite.Key}, true },
	})
	for _, i := range []*impostor{fake, branch} {
		succeed(t, i.meet(t, nodes[0]).Advertise(discovery.Advert{Room: den.ID(), Name: "den"}))
	}
	until(ctx, t, ticks, func() bool { return fake.wasTold(den.ID()) || fake.requests.Load() > 1 && branch.wasTold(den.ID()) })
	if fake.wasTold(den.ID()) {
		t.Error("the impostor was taken for a door")
	}
}

func TestStrangerWithManyIDsLeavesPlacesForOthers(t *testing.T) {
	ctx, nodes := party(t, 3)
	den := hostDen(t, nodes[0], lobby.Settings{})
	succeed(t, nodes[1].Reach(ctx, nodes[0].Contact()))
	var identities []*impostor
	for range ordering.MaxMembers * 5 / 8 {
		i := newImpostor(t)
		i.Learn(infoOf(nodes[0]))
		succeed(t, i.Speaks(ctx, infoOf(nodes[0]).ID))
		identities = append(identities, i)
	}
	for _, i := range identities {
		room.Join(0, room.Config{
			Person: i.Host().ID().String(), ID: ordering.ID(time.Now().UnixNano()), App: "test", Profile: lobbylog.Profile{Name: "stranger"},
			Send: func(_ string, packet []byte) { i.Send(infoOf(nodes[0]).ID, packet) },
		}, den.ID(), nil, []string{nodes[0].ID()}).Flush(0)
	}
	until(ctx, t, den.Changed, func() bool { return len(den.Lobby().Members) >= ordering.MaxMembers/2 })
	listing, err := nodes[2].Find(ctx, "den")
	succeed(t, err)
	if _, err := nodes[2].Join(ctx, listing, node.Entrance{}); !errors.Is(err, joining.ErrCrowded) {
		t.Errorf("another at the stranger's address got %v", err)
	}
	if joinBy(ctx, t, nodes[1], "den"); len(den.Lobby().Members) > ordering.MaxMembers/2+1 {
		t.Errorf("the room has %d members", len(den.Lobby().Members))
	}
}

func TestOnePlayerGossipsAPublicRoomAndTheNextTakesOver(t *testing.T) {
	ctx, nodes := party(t, 3)
	far := loner(t)
	succeed(t, far.Reach(ctx, nodes[2].Addrs()[0]))
	den, err := nodes[0].Host(node.RoomConfig{Name: "den", Public: true, Timeout: 2 * time.Second}, node.Entrance{})
	succeed(t, err)
	joinBy(ctx, t, nodes[1], "den")
	gossip := node.DiscoveryOf(far).Rooms
	gossipedBy := func(n *node.Node) func() bool {
		return func() bool {
			rooms := gossip()
			return len(rooms) == 1 &&
				slices.EqualFunc(rooms[0].Peers, []string{n.ID()}, func(p peer.AddrInfo, id string) bool { return p.ID.String() == id })
		}
	}
	for _, seats := range []int{3, 4} { // each takes a repeat to spread, as the other player's advert would
		succeed(t, den.Configure(lobby.Settings{Seats: seats}))
		until(ctx, t, far.Changed, func() bool { return len(gossip()) == 1 && gossip()[0].Seats == seats })
	}
	if !gossipedBy(nodes[0])() {
		t.Errorf("gossip names %v, want the sequencer alone", gossip()[0].Peers)
	}
	succeed(t, node.MeshOf(nodes[0]).Close())
	until(ctx, t, far.Changed, func() bool {
		if len(gossip()) == 0 {
			t.Fatal("the room went with its sequencer")
		}
		return gossipedBy(nodes[1])()
	})
}
