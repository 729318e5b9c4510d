package node

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/protocol/ping"
	"golang.org/x/sync/semaphore"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/node/internal/matching"
)

// This file finds the other seekers of a quick match, times them and carries their messages.

// matchProtocol has one message on each stream. A node speaks it only while it seeks.
const matchProtocol protocol.ID = "/nullmodem/match/1"

const (
	seekTick = 200 * time.Millisecond
	// A tick greets at most greetsAtOnce of the seekers that are connected, and each is
	// greeted again after greetEvery.
	greetsAtOnce = 2
	greetEvery   = 10 * time.Second
	// A message gets messageFor to be sent or read. Past maxSending at once, they are dropped.
	messageFor = 3 * time.Second
	maxSending = 4 * matching.MaxCandidates
	// A round trip is the least of timings, which get timeFor.
	timings = 5
	timeFor = 5 * time.Second
	// The DHT is searched until there are enoughCandidates, and again once half have gone.
	enoughCandidates = matching.MaxCandidates * 3 / 4
)

// seeking is the network's side of one search for an opponent.
type seeking struct {
	node    *Node
	game    matching.Game
	ctx     context.Context
	cancel  func()
	group   sync.WaitGroup
	sending *semaphore.Weighted
	// opponent is the one that the search has ended with, if any.
	opponent string

	mu      sync.Mutex
	seeker  *matching.Seeker
	greeted map[peer.ID]time.Duration // when, within the last greetEvery
	timed   map[peer.ID]p2p.Path      // on which each candidate was timed, or is being timed
}

func (n *Node) startSeeking(game matching.Game) *seeking {
	s := &seeking{
		node: n, game: game, sending: semaphore.NewWeighted(maxSending), seeker: matching.New(n.id, game, uint64(time.Now().UnixMicro())),
		greeted: map[peer.ID]time.Duration{}, timed: map[peer.ID]p2p.Path{},
	}
	s.ctx, s.cancel = context.WithCancel(n.ctx)
	n.transport.Host().SetStreamHandler(matchProtocol, s.receive)
	s.group.Go(s.useDHT)
	return s
}

// stop tells the candidates but the opponent, who may not have seen this node enter yet.
func (s *seeking) stop() {
	s.node.transport.Host().RemoveStreamHandler(matchProtocol)
	s.mu.Lock()
	farewells := s.seeker.Farewells()
	s.mu.Unlock()
	for _, out := range farewells {
		if out.To != s.opponent {
			s.send(out)
		}
	}
	// A candidate that has gone must not hold up the game.
	ctx, cancel := context.WithTimeout(s.ctx, seekTick)
	defer cancel()
	_ = s.sending.Acquire(ctx, maxSending) // one that is not told notices the silence
	s.cancel()
	s.group.Wait()
}

// useDHT has this node found by other seekers, and connects to those that it finds.
func (s *seeking) useDHT() {
	for s.ctx.Err() == nil {
		topic := internet.OfGame(s.game[:], time.Now())
		until := func(enough func(candidates int) bool) {
			for retry.Sleep(s.ctx, seekTick) && topic == internet.OfGame(s.game[:], time.Now()) {
				s.mu.Lock()
				candidates := len(s.seeker.Candidates())
				s.mu.Unlock()
				if enough(candidates) {
					return
				}
			}
		}
		withdraw := s.node.announceTopic(topic)
		search := s.node.searchDHT(s.ctx, topic)
		until(func(candidates int) bool { return candidates >= enoughCandidates })
		search.stop()
		until(func(candidates int) bool { return candidates <= enoughCandidates/2 })
		withdraw()
	}
}

// step sends what is due. It returns the offer that stands, and how many the player has missed.
func (s *seeking) step() (_ matching.Offer, missed int) {
	n, connected := s.node, s.node.transport.Host().Network().Peers()
	s.mu.Lock()
	defer s.mu.Unlock()
	now := n.now()
	var candidates []peer.ID
	for _, person := range s.seeker.Candidates() {
		id, _ := peer.Decode(person) // it came from a connection
		if n.isBlocked(id) {
			s.seeker.Decline(now, person)
			continue
		}
		candidates = append(candidates, id)
		n.transport.Want(id)
		if path := n.transport.Path(id); path > max(s.timed[id], p2p.LimitedRelay) {
			s.timed[id] = path
			s.group.Go(func() { s.measure(id) })
		}
	}
	maps.DeleteFunc(s.timed, func(id peer.ID, _ p2p.Path) bool { return !slices.Contains(candidates, id) })
	for _, out := range s.seeker.Flush(now) {
		s.send(out)
	}
	if len(candidates) < matching.MaxCandidates {
		s.greet(now, connected)
	}
	return s.seeker.Offer(), s.seeker.Missed()
}

// greet needs s.mu.
func (s *seeking) greet(now time.Duration, connected []peer.ID) {
	maps.DeleteFunc(s.greeted, func(_ peer.ID, at time.Duration) bool { return now-at > greetEvery })
	greets := 0
	for _, id := range connected {
		if _, lately := s.greeted[id]; lately || greets == greetsAtOnce || s.node.isBlocked(id) || !p2p.Speaks(s.node.transport.Host(), id, matchProtocol) {
			continue
		}
		out, ok := s.seeker.Greeting(now, id.String())
		if ok {
			s.greeted[id] = now
			greets++
			s.send(out)
		}
	}
}

// send does not wait, and may lose the message.
func (s *seeking) send(out matching.Outgoing) {
	free := s.sending.TryAcquire(1)
	if !free {
		return
	}
	s.group.Go(func() {
		defer s.sending.Release(1)
		ctx, cancel := context.WithTimeout(s.ctx, messageFor)
		defer cancel()
		id, _ := peer.Decode(out.To) // it came from a connection
		stream, err := s.node.transport.Host().NewStream(network.WithNoDial(network.WithAllowLimitedConn(ctx, "to meet"), "Want dials"), id, matchProtocol)
		if err != nil {
			return
		}
		defer context.AfterFunc(ctx, func() { _ = stream.Reset() })()
		_, _ = stream.Write(out.Encode()) // a lost message is sent again
		_ = stream.Close()
	})
}

func (s *seeking) receive(stream network.Stream) {
	defer stream.Close()
	from := stream.Conn().RemotePeer()
	if s.node.isBlocked(from) || stream.SetDeadline(time.Now().Add(messageFor)) != nil {
		return
	}
	data, err := io.ReadAll(io.LimitReader(stream, matching.MaxMessage+1))
	if err != nil {
		return
	}
	if m, err := matching.Parse(data); err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		known := slices.Contains(s.seeker.Candidates(), from.String())
		s.seeker.Receive(s.node.now(), from.String(), fmt.Sprint(joining.OriginOf(stream.Conn().RemoteMultiaddr())), m)
		if !known {
			delete(s.timed, from) // it may have left and come back within a tick
		}
	}
}

// measure times the round trip to a candidate. A ping's bytes are random, so its answer cannot come early.
func (s *seeking) measure(id peer.ID) {
	ctx, cancel := context.WithTimeout(network.WithNoDial(s.ctx, "ping"), timeFor)
	defer cancel()
	var trips []time.Duration
	for result := range ping.Ping(ctx, s.node.transport.Host(), id) {
		if result.Error == nil {
			trips = append(trips, result.RTT)
		}
		if result.Error != nil || len(trips) == timings {
			break
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(trips) == 0 {
		delete(s.timed, id) // so that it is tried again
		return
	}
	s.seeker.Measure(id.String(), slices.Min(trips))
}
