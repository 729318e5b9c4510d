package node_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testidentify"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/internal/transport"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// party starts nodes on one home folder, by which they find each other on loopback.
func party(t *testing.T, count int) (context.Context, []*node.Node) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute) // some tests start hundreds of hosts
	t.Cleanup(cancel)
	config := node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}
	var nodes []*node.Node
	for range count {
		n, err := node.Start(config)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { n.Close() })
		nodes = append(nodes, n)
	}
	return ctx, nodes
}

func hostDen(t *testing.T, n *node.Node, settings lobby.Settings) *node.Room {
	t.Helper()
	r, err := n.Host(node.RoomConfig{Name: "den", Settings: settings, Timeout: time.Minute}, node.Entrance{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func joinBy(ctx context.Context, t *testing.T, n *node.Node, text string) *node.Room {
	t.Helper()
	listing, err := n.Find(ctx, text)
	if err != nil {
		t.Fatal(err)
	}
	r, err := n.Join(ctx, listing, node.Entrance{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func until(ctx context.Context, t *testing.T, changed func() <-chan struct{}, holds func() bool) {
	t.Helper()
	for next := changed(); !holds(); next = changed() {
		select {
		case <-next:
		case <-ctx.Done():
			t.Fatal("it never came about")
		}
	}
}

func TestTwoRoomsOfOneNameAreBothNamed(t *testing.T) {
	ctx, nodes := party(t, 3)
	hostDen(t, nodes[0], lobby.Settings{})
	second := hostDen(t, nodes[1], lobby.Settings{})
	until(ctx, t, nodes[2].Changed, func() bool { return len(nodes[2].Rooms()) == 2 })
	node.BePatient(nodes[2])
	_, err := nodes[2].Find(ctx, " Den ")
	for _, l := range nodes[2].Rooms() {
		if err == nil || !strings.Contains(err.Error(), l.Tag()) {
			t.Fatalf("the error does not name %s: %v", l.Tag(), err)
		}
		if l.ID == second.ID() && joinBy(ctx, t, nodes[2], l.Tag()).ID() != l.ID {
			t.Error("the tag led to the other room")
		}
	}
}

func TestAnotherProtocolVersionIsNamedWithOurs(t *testing.T) {
	ctx, nodes := party(t, 1)
	hostDen(t, nodes[0], lobby.Settings{})
	newer := node.MeshOf(nodes[0]).Host()
	newer.SetStreamHandler("/nullmodem/room/3", func(s network.Stream) { s.Close() })
	newer.RemoveStreamHandler(transport.ProtocolID)
	testidentify.Await(t, newer)
	visitor := neighbour(ctx, t, nodes[0])
	listing, err := visitor.Find(ctx, "den")
	if err != nil {
		t.Fatal(err)
	}
	_, err = visitor.Join(ctx, listing, node.Entrance{})
	if !errors.Is(err, node.ErrVersion) || !strings.Contains(err.Error(), "/room/3") || !strings.Contains(err.Error(), string(transport.ProtocolID)) {
		t.Errorf("joining gave %v", err)
	}
}

func TestARoomThatIsNamedLikeAHostCallsNobody(t *testing.T) {
	if !testnet.InsideOffline(t) {
		return
	}
	ctx, nodes := party(t, 2)
	bystander, err := node.Start(node.Config{App: "test", Home: t.TempDir(), NoMDNS: true})
	if err == nil {
		defer bystander.Close()
		_, err = nodes[0].Host(node.RoomConfig{Name: "localhost"}, node.Entrance{})
	}
	if err != nil {
		t.Fatal(err)
	}
	until(ctx, t, nodes[1].Changed, func() bool { return len(nodes[1].Rooms()) > 0 })
	joinBy(ctx, t, nodes[1], "localhost")
	if callers := node.MeshOf(bystander).Host().Network().Peers(); len(callers) > 0 {
		t.Errorf("the node at that address was called by %v", callers)
	}
}

func TestASearchThatEndsIsNotFound(t *testing.T) {
	ctx, nodes := party(t, 1)
	ctx, cancel := context.WithTimeout(ctx, 0)
	defer cancel()
	_, err := nodes[0].Find(ctx, "den")
	if !errors.Is(err, node.ErrNotFound) || !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), `"den"`) {
		t.Errorf("got %v", err)
	}
}

func TestAGameKeepsItsWholeAllowanceAndNoMore(t *testing.T) {
	_, nodes := party(t, 1)
	r := hostDen(t, nodes[0], lobby.Settings{})
	share := make([]byte, node.MaxKept/node.MaxKeys)
	for i := range node.MaxKeys {
		if err := r.Keep(fmt.Sprint(i), share); err != nil {
			t.Fatal(err)
		}
	}
	if r.Keep("0", append(share, 0)) == nil || r.Keep("0", share[1:]) != nil || r.Keep("more", []byte{0}) == nil {
		t.Error("the limits are not those of MaxKept and MaxKeys")
	}
	if err := errors.Join(r.Keep("0", nil), r.Keep("more", share)); err != nil {
		t.Errorf("a key that was cleared still counts: %v", err)
	}
}

func TestMessagesComeInOneOrderAndKeptOnesReachALatecomer(t *testing.T) {
	ctx, nodes := party(t, 3)
	rooms := []*node.Room{hostDen(t, nodes[0], lobby.Settings{Seats: 3})}
	rooms = append(rooms, joinBy(ctx, t, nodes[1], "den"))
	large := make([]byte, node.MaxMessage)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	for i := range 20 {
		if err := rooms[i%2].Send([]byte{byte(i)}); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(rooms[1].Keep("map", []byte("old")), rooms[1].Keep("map", large)); err != nil {
		t.Fatal(err)
	}
	if err := rooms[0].Send(append(large, 0)); err == nil {
		t.Error("a message over the limit was taken")
	}
	if err := rooms[0].Keep("nullmodem/paths/1", []byte{1}); err == nil {
		t.Error("a game kept a message under one of the node's own keys")
	}
	var heard [2][]node.Message
	for i, r := range rooms {
		until(ctx, t, r.Changed, func() bool {
			heard[i] = append(heard[i], r.Messages()...)
			return len(heard[i]) == 22
		})
	}
	if !slices.EqualFunc(heard[0], heard[1], func(a, b node.Message) bool {
		return a.Seq == b.Seq && a.From == b.From && bytes.Equal(a.Data, b.Data)
	}) {
		t.Error("the members heard different logs")
	}
	invite := rooms[1].Invite()
	node.BePatient(nodes[0])
	rooms[0].Leave()
	if kept := joinBy(ctx, t, nodes[2], invite).Kept(); len(kept) != 1 || kept[0].From != nodes[1].ID() || !bytes.Equal(kept[0].Data, large) {
		t.Errorf("the latecomer has %d kept messages", len(kept))
	}
}

func TestARemovedMemberIsToldAndStaysOut(t *testing.T) {
	ctx, nodes := party(t, 2)
	host := hostDen(t, nodes[0], lobby.Settings{})
	guest := joinBy(ctx, t, nodes[1], "den")
	if err := guest.Remove(host.Self()); !errors.Is(err, lobby.ErrNotHost) {
		t.Errorf("a guest removing the host gave %v", err)
	}
	if err := host.Remove(guest.Self()); err != nil {
		t.Fatal(err)
	}
	<-guest.Done()
	listing, err := nodes[1].Find(ctx, "den")
	if err == nil {
		_, err = nodes[1].Join(ctx, listing, node.Entrance{})
	}
	if !errors.Is(guest.Err(), node.ErrRemoved) || !errors.Is(err, node.ErrRemoved) {
		t.Errorf("it was told %v, and on returning %v", guest.Err(), err)
	}
}

func TestMalformedPacketsFromAMemberStopNothing(t *testing.T) {
	ctx, nodes := party(t, 2)
	host := hostDen(t, nodes[0], lobby.Settings{})
	guest := joinBy(ctx, t, nodes[1], "den")
	random := rand.NewChaCha8([32]byte{1})
	for size := range 200 {
		packet := make([]byte, 8+size)
		_, _ = random.Read(packet)
		binary.LittleEndian.PutUint64(packet, host.ID())
		node.MeshOf(nodes[1]).Send(node.MeshOf(nodes[0]).Host().ID(), packet)
	}
	if err := guest.Say("still here"); err != nil {
		t.Fatal(err)
	}
	until(ctx, t, host.Changed, func() bool { return len(host.Lobby().Chat) == 1 })
}

// counter is a game whose state is large enough to travel in many chunks.
type counter struct {
	state   []byte
	breakAt int
	events  []lockstep.Event
}

func (c *counter) game(steps int) lockstep.Game {
	c.state = make([]byte, 300<<10)
	return lockstep.Game{
		Steps: steps,
		Step: func(s lockstep.Step) error {
			if c.state[0]++; s.Number == c.breakAt {
				c.state[1]++
			}
			return nil
		},
		Save:        func(buf []byte) ([]byte, error) { return append(buf, c.state...), nil },
		Restore:     func(state []byte) error { copy(c.state, state); return nil },
		Fingerprint: func() (uint64, error) { return binary.LittleEndian.Uint64(c.state), nil },
		Notify:      func(e lockstep.Event) { c.events = append(c.events, e) },
	}
}

func TestADesyncIsRepairedFromTheHost(t *testing.T) {
	ctx, nodes := party(t, 2)
	rooms := []*node.Room{hostDen(t, nodes[0], lobby.Settings{Options: lockstep.Options{Lane: true, Rollback: 4, FingerprintEvery: 10}})}
	rooms = append(rooms, joinBy(ctx, t, nodes[1], "den"))
	if err := errors.Join(rooms[0].SetReady(true), rooms[1].SetReady(true)); err != nil {
		t.Fatal(err)
	}
	until(ctx, t, rooms[0].Changed, func() bool { l := rooms[0].Lobby(); return l.Seated() == 2 && len(l.Unready()) == 0 })
	if err := rooms[0].Start(node.StartConfig{}); err != nil {
		t.Fatal(err)
	}
	games, errs := []*counter{{breakAt: -1}, {breakAt: 15}}, make(chan error, 2)
	finished, finish := context.WithCancel(ctx)
	for i, r := range rooms {
		until(ctx, t, r.Changed, func() bool { return r.Lobby().Running })
		go func() {
			run := r.Play(r.Lobby().Start, games[i].game(120))
			for {
				progress, err := run.Advance()
				if i == 1 && (progress.Done || err != nil) {
					finish()
				}
				if err != nil || run.Wait(finished) != nil {
					errs <- err
					return
				}
			}
		}()
	}
	if err := errors.Join(<-errs, <-errs); err != nil {
		t.Fatal(err)
	}
	finish()
	events := games[1].events
	found := slices.IndexFunc(events, func(e lockstep.Event) bool { return e.Kind == lockstep.Desync })
	mended := slices.IndexFunc(events, func(e lockstep.Event) bool { return e.Kind == lockstep.Repaired })
	if found < 0 || mended < found || events[found].Step != 19 {
		t.Fatalf("of %d events, the desync is number %d and the repair number %d", len(events), found, mended)
	}
	if e := events[mended]; e.Wrong[0] != e.State[0] || e.Wrong[1] != 1 || e.State[1] != 0 || !bytes.Equal(games[1].state[:2], []byte{120, 0}) {
		t.Errorf("the repair had the states %v and %v, and the game ended on %v", e.Wrong[:2], e.State[:2], games[1].state[:2])
	}
}

func TestARoomOfAnotherVersionOfTheGameIsErrVersion(t *testing.T) {
	ctx, nodes := party(t, 1)
	invite := hostDen(t, nodes[0], lobby.Settings{}).Invite()
	runOnce(t, node.Config{App: "test@2", Home: t.TempDir()}, func(newer *node.Node) {
		for _, text := range []string{invite, nodes[0].Addrs()[0], "den"} {
			finding := ctx
			if text == "den" { // a name is waited for, since a room of this version may yet appear
				ended, cancel := context.WithCancel(ctx)
				cancel()
				finding = ended
			}
			listing, err := newer.Find(finding, text)
			if err == nil {
				_, err = newer.Join(ctx, listing, node.Entrance{})
			}
			if !errors.Is(err, node.ErrVersion) || !strings.Contains(err.Error(), `"test"`) || !strings.Contains(err.Error(), `"test@2"`) {
				t.Errorf("joining %s gave %v", text, err)
			}
		}
	})
}

func TestListingsHaveARoundTrip(t *testing.T) {
	ctx, nodes := party(t, 3)
	hostDen(t, nodes[0], lobby.Settings{})
	node.BePatient(nodes[1])
	if found, err := nodes[1].Find(ctx, "den"); err != nil || found.RoundTrip <= 0 {
		t.Errorf("Find gave a round trip of %v, and %v", found.RoundTrip, err)
	}
	for !slices.ContainsFunc(nodes[2].Rooms(), func(l node.Listing) bool { return l.RoundTrip > 0 }) {
		if !retry.Sleep(ctx, 10*time.Millisecond) { // Changed does not fire for a timing
			t.Fatal("the listed room was never timed")
		}
	}
}

func TestPathsHaveTheirConstants(t *testing.T) {
	for path, name := range map[p2p.Path]string{
		p2p.None: node.PathNone, p2p.LimitedRelay: node.PathLimitedRelay, p2p.Relayed: node.PathRelayed,
		p2p.WebRTC: node.PathWebRTC, p2p.TCP: node.PathTCP, p2p.QUIC: node.PathQUIC,
	} {
		if path.String() != name {
			t.Errorf("a route says %q, and its constant is %q", path, name)
		}
	}
}

func TestNeighbourReadsTheDetailsOfAllOfANodesRoomsAtOnce(t *testing.T) {
	ctx, nodes := party(t, 1)
	visitor := neighbour(ctx, t, nodes[0])
	for range node.MaxRooms {
		hostDen(t, nodes[0], lobby.Settings{Details: []byte("details")})
	}
	until(ctx, t, visitor.Changed, func() bool { return len(visitor.Rooms()) == node.MaxRooms })
	for range 5 {
		var group sync.WaitGroup
		for _, l := range visitor.Rooms() {
			group.Go(func() {
				if details, err := visitor.Details(ctx, l); string(details) != "details" {
					t.Errorf("got %q and %v", details, err)
				}
			})
		}
		group.Wait()
	}
}
