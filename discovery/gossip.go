package discovery

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/wake"
)

const (
	maxGossipBytes = 64 << 10 // of one gossipsub message, which may bundle adverts
	maxAllowances  = 1024     // neighbours whose rates are remembered
	seenFor        = 10 * time.Second

	// timelyGap after the last, a listed advert's repeat is not counted as news.
	timelyGap = 2 * time.Second
)

var errFlood = errors.New("too much gossip")

// allowance is what one neighbour may deliver, in adverts a second. Repeats
// have their own, so that a flood of new rooms cannot starve the listed ones.
type allowance struct{ all, repeats, news *rate.Limiter }

// gossip carries public adverts, and no others.
type gossip struct {
	protocol  protocol.ID
	topic     *pubsub.Topic
	outbox    chan []byte
	allowance func(neighbour peer.ID) allowance
	reminder  event.Emitter
}

func (s *Service) startGossip() error {
	g := &s.gossip
	// With a protocol of its own, the router meets only this app's nodes, and
	// leaves the host free to run another gossipsub.
	g.protocol = protocolID(s.app, "gossip", ourVersion)
	g.outbox = make(chan []byte, 4*maxRoomsPerPeer)
	g.allowance = p2p.Allowances[peer.ID](maxAllowances, func() allowance {
		return allowance{all: rate.NewLimiter(400, 1024), repeats: rate.NewLimiter(200, 512), news: rate.NewLimiter(20, 256)}
	})
	name := string(protocolID(s.app, "rooms", ourVersion))
	router, err := pubsub.NewGossipSub(s.ctx, s.host,
		pubsub.WithGossipSubProtocols([]protocol.ID{g.protocol}, func(f pubsub.GossipSubFeature, _ protocol.ID) bool {
			return pubsub.GossipSubDefaultFeatures(f, pubsub.GossipSubID_v11)
		}),
		// An advert has its own signature, which also serves off the topic.
		pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign),
		pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(func(m *pb.Message) string {
			sum := sha256.Sum256(m.Data)
			return string(sum[:16])
		}),
		pubsub.WithFloodPublish(true), // a new node's mesh takes a heartbeat to form
		pubsub.WithMaxMessageSize(maxGossipBytes),
		pubsub.WithSeenMessagesTTL(seenFor),
		pubsub.WithValidateQueueSize(256),
		pubsub.WithValidateWorkers(1), // a flood gets one core at most
		pubsub.WithSubscriptionFilter(pubsub.NewAllowlistSubscriptionFilter(name)),
		pubsub.WithAppSpecificRpcInspector(g.inspect),
		pubsub.WithPeerScore(scoring(name)),
		pubsub.WithLogger(slog.New(slog.DiscardHandler)), // or a stranger could write to the terminal
	)
	if err == nil {
		err = router.RegisterTopicValidator(name, s.validate, pubsub.WithValidatorInline(true))
	}
	if err == nil {
		g.topic, err = router.Join(name)
	}
	if err == nil {
		_, err = g.topic.Relay() // the validator has already listed what a subscription would bring
	}
	if err == nil {
		g.reminder, err = s.host.EventBus().Emitter(new(event.EvtPeerProtocolsUpdated))
	}
	if err != nil {
		return fmt.Errorf("start gossip: %w", err)
	}
	s.workers.Go(func() {
		for {
			select {
			case sealed := <-g.outbox:
				_ = g.topic.Publish(s.ctx, sealed) // fails only in closing
			case <-s.ctx.Done():
				return
			}
		}
	})
	return nil
}

// mendGossip marks the neighbours that gossip does not reach, so that they are sent
// this node's public adverts on their streams. The router passes over a limited relay.
//
// Workaround: the router gives up on a peer whose connection is replaced five times in
// ten minutes, until it hears again that the peer speaks its protocol.
func (s *Service) mendGossip() {
	reached := s.gossip.topic.ListPeers()
	var forgotten []peer.ID
	s.mu.Lock()
	for conn, x := range s.exchanges {
		x.ungossiped = !slices.Contains(reached, conn.RemotePeer())
		if x.ungossiped && x.version == ourVersion && !conn.Stat().Limited {
			forgotten = append(forgotten, conn.RemotePeer())
		}
	}
	s.mu.Unlock()
	for _, id := range forgotten {
		_ = s.gossip.reminder.Emit(event.EvtPeerProtocolsUpdated{Peer: id, Added: []protocol.ID{s.gossip.protocol}}) // fails only once closed
	}
}

// scoring shuts out a neighbour for some minutes after a few forged or
// malformed adverts. Nobody is marked down for silence, since there may be no
// rooms, nor for sharing an address, as a LAN party does.
func scoring(topic string) (*pubsub.PeerScoreParams, *pubsub.PeerScoreThresholds) {
	decay := pubsub.ScoreParameterDecay(10 * time.Minute)
	params := &pubsub.PeerScoreParams{
		Topics: map[string]*pubsub.TopicScoreParams{topic: {
			TopicWeight:                    1,
			TimeInMeshWeight:               0.01,
			TimeInMeshQuantum:              time.Second,
			TimeInMeshCap:                  600,
			InvalidMessageDeliveriesWeight: -10,
			InvalidMessageDeliveriesDecay:  decay,
		}},
		AppSpecificScore:          func(peer.ID) float64 { return 0 },
		BehaviourPenaltyWeight:    -1,
		BehaviourPenaltyThreshold: 10,
		BehaviourPenaltyDecay:     decay,
		DecayInterval:             pubsub.DefaultDecayInterval,
		DecayToZero:               pubsub.DefaultDecayToZero,
		RetainScore:               10 * time.Minute,
		SeenMsgTTL:                seenFor,
	}
	return params, &pubsub.PeerScoreThresholds{
		GossipThreshold: -10, PublishThreshold: -40, GraylistThreshold: -80, OpportunisticGraftThreshold: 1,
		// Otherwise any neighbour can name peers for the router to call, wherever they are.
		AcceptPXThreshold: math.MaxFloat64,
	}
}

// publish never waits. A repeat makes up for what is dropped.
func (g *gossip) publish(sealed []byte) { wake.Offer(g.outbox, sealed) }

// inspect drops a flood before the router spends memory on remembering it.
func (g *gossip) inspect(from peer.ID, rpc *pubsub.RPC) error {
	if !g.allowance(from).all.AllowN(time.Now(), max(1, len(rpc.Publish))) {
		return errFlood
	}
	return nil
}

// validate lists a gossiped advert and says whether to pass it on. It rejects
// only what no honest neighbour would have passed on.
func (s *Service) validate(_ context.Context, via peer.ID, m *pubsub.Message) pubsub.ValidationResult {
	if via == s.host.ID() {
		return pubsub.ValidationAccept
	}
	n, err := parseNotice(m.Data)
	if err != nil || !n.Public {
		return pubsub.ValidationReject
	}
	s.mu.Lock()
	known, listed := s.listing.progress(n.source()), s.listing.entries[n.source()] != nil
	s.mu.Unlock()
	allowed := s.gossip.allowance(via)
	limiter := allowed.news
	if listed && (n.withdrawn() || time.Since(known.gossipedAt) >= timelyGap) {
		limiter = allowed.repeats
	}
	if n.author == s.host.ID() || n.seq <= known.gossiped || !limiter.Allow() {
		return pubsub.ValidationIgnore
	}
	if !n.genuine(s.app) {
		return pubsub.ValidationReject
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listing.hear(n, arrival{via: via, gossip: true, remaining: n.lifetime}, time.Now()) {
		return pubsub.ValidationAccept
	}
	return pubsub.ValidationIgnore
}
