package main

import (
	"context"
	"crypto/ed25519"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/door"
	"github.com/nullmodem-net/nullmodem/internal/mesh"
	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testjoin"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/wire"
)

// runOnlooker reports, ten times a second, which rooms a node lists.
func runOnlooker(args []string) error {
	n, err := node.Start(node.Config{App: appID, Home: args[0]})
	if err != nil {
		return err
	}
	out := &printer{stdout: os.Stdout, json: true}
	out.event("ready", fields{"addrs": n.Addrs()})
	for range time.Tick(100 * time.Millisecond) {
		var honest []string
		// With the internet off the junk is not shown, but takes its places all the same.
		junk := n.Network().HiddenRooms
		for _, l := range n.Rooms() {
			if l.Name != junkName {
				honest = append(honest, l.Name)
			} else {
				junk++
			}
		}
		out.event("listing", fields{"honest": strings.Join(honest, " "), "junk": junk})
	}
	return nil
}

const (
	floodFor = time.Minute // at most
	// The stranger has floodIdentities at once, and changes each after identityLife.
	floodIdentities = 4
	identityLife    = 2 * time.Second
	// Each identity sends each victim a round this often.
	floodRoundEvery = 20 * time.Millisecond
	oversizedBytes  = 1 << 30 // as announced; a message is cut off long before
)

var junkName = strings.Repeat("junk", 32)

// stranger floods the nodes of a test's LAN, and counts what it has sent.
type stranger struct {
	room                      uint64
	victims                   []peer.AddrInfo
	adverts, joins, oversized atomic.Int64
}

// runStranger takes a room's ID, and then its victims' addresses.
func runStranger(args []string) (err error) {
	var s stranger
	if s.room, err = strconv.ParseUint(args[0], 10, 64); err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(args[1]), &s.victims); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), floodFor)
	defer cancel()
	failed := make(chan error)
	for range floodIdentities {
		go func() {
			var err error
			for err == nil && ctx.Err() == nil {
				err = s.floodAsSomebodyNew(ctx)
			}
			failed <- errors.Join(err, ctx.Err())
		}()
	}
	out := &printer{stdout: os.Stdout, json: true}
	for {
		select {
		case err := <-failed:
			return err
		case <-time.After(100 * time.Millisecond):
			out.event("sent", fields{"adverts": s.adverts.Load(), "joins": s.joins.Load(), "oversized": s.oversized.Load()})
		}
	}
}

func discoveryProtocol(part string) protocol.ID {
	return protocol.ID(fmt.Sprintf("/nullmodem/%s/%s/%d", appID, part, discovery.Version))
}

func (s *stranger) floodAsSomebodyNew(ctx context.Context) error {
	m, err := mesh.Start(mesh.Config{Listen: []string{"/ip4/0.0.0.0/udp/0/quic-v1"}})
	if err != nil {
		return err
	}
	defer m.Close()
	for _, part := range []string{"discovery", "gossip"} {
		m.Host().SetStreamHandler(discoveryProtocol(part), func(stream network.Stream) { _, _ = io.Copy(io.Discard, stream) })
	}
	ctx, cancel := context.WithTimeout(ctx, identityLife)
	defer cancel()
	var group sync.WaitGroup
	defer group.Wait()
	rounds := func(round func()) {
		group.Go(func() {
			for tick := time.Tick(floodRoundEvery); ctx.Err() == nil; <-tick {
				round()
			}
		})
	}
	for _, victim := range s.victims {
		m.Learn(victim)
		open := func(id protocol.ID) network.Stream {
			stream, err := m.Host().NewStream(ctx, victim.ID, id)
			if err != nil {
				return nil // a refusal is the victim's right
			}
			deadline, _ := ctx.Deadline()
			_ = stream.SetDeadline(deadline)
			return stream
		}
		for part, frame := range map[string]func([]byte) []byte{"discovery": advertFrame, "gossip": gossipFrame} {
			var stream network.Stream
			rounds(func() {
				if stream == nil {
					stream = open(discoveryProtocol(part))
				}
				for i := 0; i < 4 && stream != nil; i++ {
					if _, err := stream.Write(frame(junkAdvert())); err != nil {
						_, stream = stream.Reset(), nil
					} else {
						s.adverts.Add(1)
					}
				}
			})
		}
		rounds(func() { s.knock(m, victim.ID) })
		rounds(func() {
			if _, err := door.Ask(ctx, m.Host(), victim.ID, s.room); ctx.Err() == nil && !errors.Is(err, door.ErrNoRoom) {
				s.joins.Add(1)
			}
		})
		turn := 0
		rounds(func() {
			// The gossip router takes a second stream for the end of the first.
			if turn++; turn%4 == 0 {
				id := []protocol.ID{mesh.ProtocolID, door.ProtocolID, discoveryProtocol("discovery"), discoveryProtocol("gossip")}[turn/4%4]
				if stream := open(id); stream != nil {
					s.sendOversized(stream)
				}
			}
		})
	}
	return nil
}

// knock asks to join as a player and as a watcher, each a new incarnation.
func (s *stranger) knock(m *mesh.Mesh, victim peer.ID) {
	for locals := range 2 {
		m.Send(victim, testjoin.Request(s.room, uint64(time.Now().UnixNano()), appID, "stranger", locals))
		s.joins.Add(1)
	}
}

var filler = make([]byte, 16<<10)

func (s *stranger) sendOversized(stream network.Stream) {
	message := binary.AppendUvarint(nil, oversizedBytes)
	if stream.Protocol() == mesh.ProtocolID {
		message = binary.BigEndian.AppendUint32(nil, oversizedBytes)
	}
	for sent := 0; sent < oversizedBytes; message = filler {
		n, err := stream.Write(message)
		if sent += n; err != nil {
			break
		}
	}
	_ = stream.Reset()
	s.oversized.Add(1)
}

// junkAdvert is a genuine advert of a new public room by a new author, as large
// and as long-lived as one may be. Package discovery signs only as its own host.
func junkAdvert() []byte {
	public, private, _ := ed25519.GenerateKey(nil) // crypto/rand never fails
	key, _ := crypto.UnmarshalEd25519PublicKey(public)
	author, _ := crypto.MarshalPublicKey(key)
	const seq, seconds, players, seats, addrs = 1, 200, 1, 2, 0
	var body, sealed wire.Writer
	body.Bytes(author)
	body.Fixed(rand.Uint64())
	body.Uint(seq)
	body.Count(seconds)
	body.Fixed(rand.Uint64())
	for range 4 {
		body.Text(junkName)
	}
	body.Count(players)
	body.Count(seats)
	for _, flag := range []bool{false, false, true} { // protected, running, public
		body.Bool(flag)
	}
	body.Count(addrs)
	sealed.Uint(discovery.Version)
	sealed.Bytes(body)
	sealed.Bytes(ed25519.Sign(private, slices.Concat([]byte("nullmodem advert\x00"+appID+"\x00"), body)))
	return sealed
}

func withLength(prefix, data []byte) []byte {
	return append(binary.AppendUvarint(prefix, uint64(len(data))), data...)
}

func advertFrame(sealed []byte) []byte {
	const kind, milliseconds = 2, 200_000
	return withLength(nil, append(binary.AppendUvarint([]byte{kind}, milliseconds), sealed...))
}

// gossipFrame is a gossipsub RPC that publishes one message.
func gossipFrame(sealed []byte) []byte {
	const publish, data, topic = 2<<3 | 2, 2<<3 | 2, 4<<3 | 2 // protobuf tags
	message := withLength(append(withLength([]byte{data}, sealed), topic), []byte(discoveryProtocol("rooms")))
	return withLength(nil, withLength([]byte{publish}, message))
}

// floodedMatch is two players in the room "den", another room "attic", an
// onlooker, and a stranger on their LAN who floods the players and the onlooker.
type floodedMatch struct {
	lan                *testnet.Net
	frames             int
	players            []*testnet.Process
	onlooker, stranger *testnet.Process
	began              time.Time
}

const honestRooms = "attic den"

func startFloodedMatch(t testing.TB, frames int, flags ...string) *floodedMatch {
	lan := testnet.New(t, 5)
	f := &floodedMatch{lan: lan, frames: frames}
	f.onlooker = startRole(t, lan.Host(2), "onlooker", lan.Host(2).Home())
	lan.Host(3).Nullmodem("host", "--room", "attic")
	host := lan.Host(0).Nullmodem(botFlags(1, frames, append(flags, "host", "--room", "den")...)...)
	f.began = f.onlooker.WaitFor("listing", func(e testnet.Event) bool { return e.Text("honest") == honestRooms }).At
	f.players = append(f.players, host, lan.Host(1).Nullmodem(botFlags(2, frames, append(flags, "join", "den")...)...))

	invite, err := discovery.ParseInvite(host.Wait("joined").Text("invite"))
	if err != nil {
		t.Fatal(err)
	}
	var victims []*peer.AddrInfo
	for i, p := range append(f.players, f.onlooker) {
		_, id, _ := strings.Cut(p.Wait("ready").Texts("addrs")[0], "/p2p/")
		victim, err := peer.AddrInfoFromString(fmt.Sprintf("/ip4/%s/udp/%d/quic-v1/p2p/%s", lan.Host(i).Addr(), p2p.DefaultPort, id))
		if err != nil {
			t.Fatal(err)
		}
		victims = append(victims, victim)
	}
	listed, err := json.Marshal(victims)
	if err != nil {
		t.Fatal(err)
	}
	f.players[1].Wait("start")
	f.stranger = startRole(t, lan.Host(4), "stranger", strconv.FormatUint(invite.Room, 10), string(listed))
	return f
}

// finish waits for the match to end, and checks all that does not depend on timing.
func (f *floodedMatch) finish(t testing.TB) {
	endInAgreement(t, f.frames, f.players...)
	// The flood is only one if nodes understand it.
	f.onlooker.WaitFor("listing", func(e testnet.Event) bool { return e.Int("junk") > 256 })
	f.stranger.WaitFor("sent", func(e testnet.Event) bool { return e.Int("joins") > 0 && e.Int("oversized") > 0 })
	f.stranger.Kill()
	// The players withdraw their room as they end, in the match's last moment.
	ending := f.players[0].Wait("done").At.Add(-time.Second)
	for _, e := range f.onlooker.Events("listing") {
		honest := e.Text("honest")
		if e.At.After(f.began) && honest != honestRooms && (e.At.Before(ending) || honest != "attic") {
			t.Fatalf("after %v the honest rooms listed were %q, want %q", e.At.Sub(f.began), honest, honestRooms)
		}
	}
}

func TestMatchAndRoomsOutlastAFlood(t *testing.T) {
	t.Parallel()
	frames := 11 * 60 // longer than an advert lives
	if testing.Short() {
		frames = 4 * 60
	}
	startFloodedMatch(t, frames).finish(t)
}

var peakResident = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// BenchmarkFlood plays 30 seconds under a flood. It gives the slower player's
// frame rate, the most memory that a flooded node held, and the flood's rates.
// An open room lets the stranger in as a watcher; a locked one does not.
func BenchmarkFlood(b *testing.B) {
	const frames = 30 * 60
	for name, flags := range map[string][]string{"open": nil, "locked": {"--password", "swordfish"}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f := startFloodedMatch(b, frames, flags...)
				flooding, peak := time.Now(), 0
				for len(f.players[0].Events("done")) == 0 && time.Since(flooding) < floodFor {
					for _, p := range append(f.players, f.onlooker) {
						status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid())) // it may just have ended
						if match := peakResident.FindSubmatch(status); match != nil {
							kibibytes, _ := strconv.Atoi(string(match[1]))
							peak = max(peak, kibibytes<<10)
						}
					}
					time.Sleep(100 * time.Millisecond)
				}
				f.finish(b)
				b.ReportMetric(frames/max(f.players[0].Wait("done").Float("seconds"), f.players[1].Wait("done").Float("seconds")), "frames/s")
				b.ReportMetric(float64(peak)/1e6, "peak-MB")
				reports := f.stranger.Events("sent")
				last := reports[len(reports)-1]
				seconds := last.At.Sub(flooding).Seconds()
				for _, kind := range []string{"adverts", "joins", "oversized"} {
					b.ReportMetric(last.Float(kind)/seconds, kind+"/s")
				}
				b.ReportMetric(float64(f.lan.Sent(4))/1e6/seconds, "flood-MB/s")
			}
		})
	}
}
