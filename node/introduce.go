package node

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
	"github.com/nullmodem-net/nullmodem/wire"
)

// Two nodes behind symmetric routers cannot connect, nor learn each other's ID from the
// Mainline DHT. A friend of either introduces them, and then carries their connection.
// The host's friend stands in for it: it announces the host's topics, and names the host
// to whoever asks. The guest's friend searches on the guest's behalf.

const (
	introduceProtocol protocol.ID = "/nullmodem/introduce/1"

	// introduceAfter is how long a search tries by itself.
	introduceAfter = 2 * time.Second
	// introduceFor is how long a node searches for a friend.
	introduceFor = 20 * time.Second
	// maxHelpers is how many friends a node asks for either service.
	maxHelpers = 2
	// maxFavors bounds the topics that a node stands in or searches for.
	maxFavors       = 16
	maxIntroduced   = 4 // nodes named in one answer
	maxIntroduction = 128
)

// The kinds of request. Only a friend is told a topic, which may hold a room's number.
const (
	askWho     byte = iota // about a topic's mark, and answered with IDs
	askStandIn             // about a topic, and holds until the stream is closed
	askSearch              // about a topic, and answered with IDs
)

// An introRequest is the one frame that an asker sends.
type introRequest struct {
	kind  byte
	about string
}

func readIntroRequest(from io.Reader) (introRequest, error) {
	frame, err := p2p.ReadFrame(bufio.NewReader(from), maxIntroduction)
	if err != nil {
		return introRequest{}, err
	}
	if len(frame) == 0 || frame[0] > askSearch {
		return introRequest{}, errors.New("not a request for an introduction")
	}
	return introRequest{frame[0], string(frame[1:])}, nil
}

func (q introRequest) write(to io.Writer) error {
	return writeFrame(to, append([]byte{q.kind}, q.about...))
}

// topicMark stands for a topic between two nodes. Anybody who sees a key in a DHT can
// announce it and be asked, and must not learn a room's number from that.
func topicMark(topic internet.Topic, asker, asked peer.ID) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s/%s", introduceProtocol, asker, asked, string(topic)))
	return string(sum[:])
}

// A favor is a topic that this node stands in or searches for.
type favor struct {
	topic    internet.Topic
	standsIn peer.ID // empty for a search
}

type introducer struct {
	*Node
	mu     sync.Mutex
	favors []*favor
}

func (n *Node) serveIntroductions(ctx context.Context) {
	in, streams := &introducer{Node: n}, make(chan network.Stream)
	n.transport.Host().SetStreamHandler(introduceProtocol, func(s network.Stream) {
		select {
		case streams <- s:
		case <-ctx.Done():
			_ = s.Reset()
		}
	})
	defer n.transport.Host().RemoveStreamHandler(introduceProtocol)
	var group sync.WaitGroup
	defer group.Wait()
	for {
		select {
		case s := <-streams:
			group.Go(func() { in.serve(ctx, s) })
		case <-ctx.Done():
			return
		}
	}
}

func (in *introducer) serve(ctx context.Context, s network.Stream) {
	defer s.Close()
	defer context.AfterFunc(ctx, func() { _ = s.Reset() })()
	_ = s.SetDeadline(time.Now().Add(introduceFor)) // fails only once closed
	request, err := readIntroRequest(s)
	if err != nil {
		return
	}
	from, topic := s.Conn().RemotePeer(), internet.Topic(request.about)
	switch friend := in.discovery.IsFriend(from); {
	case request.kind == askWho:
		for _, id := range in.standsInFor(request.about, from) {
			_ = writeFrame(s, []byte(id)) // the asker has gone
		}
	case request.kind == askSearch && friend:
		in.do(&favor{topic: topic}, func() { in.searchFor(ctx, s, topic) })
	case request.kind == askStandIn && friend:
		in.do(&favor{topic, from}, func() {
			defer in.announceTopic(topic)()
			_ = s.SetDeadline(time.Time{})
			_, _ = s.Read(make([]byte, 1)) // which ends with the stream
		})
	}
}

// do lists a favor while work runs, unless there are too many.
func (in *introducer) do(f *favor, work func()) {
	in.mu.Lock()
	fits := len(in.favors) < maxFavors
	if fits {
		in.favors = append(in.favors, f)
	}
	in.mu.Unlock()
	if !fits {
		return
	}
	work()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.favors = slices.DeleteFunc(in.favors, func(other *favor) bool { return other == f })
}

func (in *introducer) standsInFor(mark string, asker peer.ID) (ids []peer.ID) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, f := range in.favors {
		if f.standsIn != "" && topicMark(f.topic, asker, in.transport.Host().ID()) == mark {
			ids = append(ids, f.standsIn)
		}
	}
	return ids
}

// searchFor names the nodes that it connects to under a topic.
func (in *introducer) searchFor(ctx context.Context, s network.Stream, topic internet.Topic) {
	ctx, cancel := context.WithTimeout(ctx, introduceFor)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer s.CloseRead() //nolint:errcheck // it only ends the watcher
	defer cancel()
	watcher.Go(func() {
		_, _ = s.Read(make([]byte, 1)) // which ends when the asker has had enough
		cancel()
	})
	search := in.searchDHT(ctx, topic)
	defer search.stop()
	named := map[peer.ID]bool{}
	for range retry.Every(ctx, findAgain) {
		for _, p := range search.found() {
			if !named[p.ID] && in.transport.Path(p.ID) > p2p.Relayed {
				named[p.ID] = writeFrame(s, []byte(p.ID)) == nil
			}
		}
	}
}

func writeFrame(to io.Writer, data []byte) error {
	var frame wire.Writer
	frame.Bytes(data)
	_, err := to.Write(frame)
	return err
}

// helpers returns the friends to ask for a favor, and none unless this node's router is symmetric.
// A friend on the LAN is behind the same one.
func (n *Node) helpers() (ids []peer.ID) {
	record, host := n.mainline.Status().Inbox, n.transport.Host()
	if !record.IsValid() || endOf(record).Router != punch.Symmetric {
		return nil
	}
	for _, c := range host.Network().Conns() {
		id := c.RemotePeer()
		if n.discovery.IsFriend(id) && p2p.PathOfConn(c) > p2p.Relayed && manet.IsPublicAddr(c.RemoteMultiaddr()) && p2p.Speaks(host, id, introduceProtocol) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	return ids[:min(len(ids), maxHelpers)]
}

// request sends a request, and passes each ID in the answer to named until the stream or ctx ends.
func (n *Node) request(ctx context.Context, to peer.ID, q introRequest, named func(peer.ID)) {
	s, err := n.transport.Host().NewStream(network.WithNoDial(ctx, "only a direct path serves"), to, introduceProtocol)
	if err != nil {
		return
	}
	defer s.Close()
	defer context.AfterFunc(ctx, func() { _ = s.Reset() })()
	if q.write(s) != nil {
		return
	}
	answers := bufio.NewReader(s)
	for range maxIntroduced {
		frame, err := p2p.ReadFrame(answers, maxIntroduction)
		if err != nil {
			return
		}
		if id, err := peer.IDFromBytes(frame); err == nil && id != n.transport.Host().ID() {
			named(id)
		}
	}
}

// keepStandIns has friends stand in for this node's rooms, while its router is symmetric.
func (n *Node) keepStandIns(ctx context.Context) {
	const askAgainAfter = 5 * time.Second
	var group sync.WaitGroup
	defer group.Wait()
	asked := map[favor]context.CancelFunc{}
	for range retry.Every(ctx, reviewEvery) {
		earlier := asked
		asked = map[favor]context.CancelFunc{}
		for _, f := range n.wantedStandIns() {
			asked[f] = earlier[f]
			if asked[f] != nil {
				delete(earlier, f)
				continue
			}
			asking, stop := context.WithCancel(ctx)
			asked[f] = stop
			group.Go(func() {
				for range retry.Every(asking, askAgainAfter) {
					n.request(asking, f.standsIn, introRequest{askStandIn, string(f.topic)}, func(peer.ID) {})
				}
			})
		}
		for _, stop := range earlier {
			stop()
		}
	}
}

func (n *Node) wantedStandIns() (wanted []favor) {
	for _, friend := range n.helpers() {
		for _, code := range n.heldCodes() {
			if code.room != nil {
				wanted = append(wanted, favor{internet.OfCode(code.ID()), friend}, favor{internet.OfRoom(code.room.id), friend})
			}
		}
	}
	return wanted
}

// searchRoom is like searchDHT, and also finds those whom a friend of either side introduces.
func (n *Node) searchRoom(ctx context.Context, topic internet.Topic) *dhtSearch {
	ctx, cancel := context.WithCancel(ctx)
	search := n.searchDHT(ctx, topic)
	var group sync.WaitGroup
	stop := search.stop
	search.stop = func() { cancel(); group.Wait(); stop() }
	group.Go(func() {
		helping, found := map[peer.ID]bool{}, map[peer.ID]bool{}
		askOnce := func(asked map[peer.ID]bool, id peer.ID, q introRequest) {
			if !asked[id] && n.transport.Path(id) > p2p.Relayed {
				asked[id] = true
				group.Go(func() { n.meetThrough(ctx, id, q, search) })
			}
		}
		for pause := introduceAfter; retry.Sleep(ctx, pause); pause = findAgain {
			for _, id := range n.helpers() {
				askOnce(helping, id, introRequest{askSearch, string(topic)})
			}
			for _, p := range search.found() {
				askOnce(found, p.ID, introRequest{askWho, topicMark(topic, n.transport.Host().ID(), p.ID)})
			}
		}
	})
	return search
}

func (n *Node) meetThrough(ctx context.Context, carrier peer.ID, q introRequest, search *dhtSearch) {
	for range retry.Every(ctx, introduceAfter) {
		n.request(ctx, carrier, q, func(id peer.ID) {
			if n.transport.Path(id) >= p2p.Relayed || n.transport.DialThrough(ctx, carrier, id) == nil {
				search.add(id)
			}
		})
	}
}
