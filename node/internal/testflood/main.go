// Testflood is the stranger of the flood tests in cmd/nullmodem, which run it in a
// network namespace. It lives here because it speaks the node's own protocols.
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
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testjoin"
	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/node/internal/transport"
	"github.com/nullmodem-net/nullmodem/wire"
)

const appID, discoveryVersion = "nullmodem", 1

func main() {
	fmt.Fprintln(os.Stderr, runStranger(os.Args[1:]))
	os.Exit(1)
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
	out := json.NewEncoder(os.Stdout)
	for {
		select {
		case err := <-failed:
			return err
		case <-time.After(100 * time.Millisecond):
			sent := map[string]any{"event": "sent", "adverts": s.adverts.Load(), "joins": s.joins.Load(), "oversized": s.oversized.Load()}
			if err := out.Encode(sent); err != nil {
				return err
			}
		}
	}
}

func discoveryProtocol(part string) protocol.ID {
	return protocol.ID(fmt.Sprintf("/nullmodem/%s/%s/%d", appID, part, discoveryVersion))
}

func (s *stranger) floodAsSomebodyNew(ctx context.Context) error {
	m, err := transport.Start(transport.Config{Listen: []string{"/ip4/0.0.0.0/udp/0/quic-v1"}})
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
		rounds(func() { s.askToJoin(m, victim.ID) })
		rounds(func() {
			if _, err := joining.Ask(ctx, m.Host(), victim.ID, s.room); ctx.Err() == nil && !errors.Is(err, joining.ErrNoRoom) {
				s.joins.Add(1)
			}
		})
		turn := 0
		rounds(func() {
			// The gossip router takes a second stream for the end of the first.
			if turn++; turn%4 == 0 {
				id := []protocol.ID{transport.ProtocolID, joining.ProtocolID, discoveryProtocol("discovery"), discoveryProtocol("gossip")}[turn/4%4]
				if stream := open(id); stream != nil {
					s.sendOversized(stream)
				}
			}
		})
	}
	return nil
}

// askToJoin asks to join as a player and as a watcher, each a new incarnation.
func (s *stranger) askToJoin(m *transport.Transport, victim peer.ID) {
	for locals := range 2 {
		m.Send(victim, testjoin.Request(s.room, uint64(time.Now().UnixNano()), appID, "stranger", locals))
		s.joins.Add(1)
	}
}

var filler = make([]byte, 16<<10)

func (s *stranger) sendOversized(stream network.Stream) {
	message := binary.AppendUvarint(nil, oversizedBytes)
	if stream.Protocol() == transport.ProtocolID {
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
	sealed.Uint(discoveryVersion)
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
