package node

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node/internal/transport"
)

// AnsweredBy returns a listing as it is when that node was the quickest to answer.
func AnsweredBy(l Listing, p peer.AddrInfo) Listing {
	l.peers, l.answered = append([]peer.AddrInfo{p}, l.peers...), true
	return l
}

// Gossiped returns the listing of a public room whose advert came from that node.
func Gossiped(room uint64, by peer.AddrInfo) Listing {
	return Listing{ID: room, Public: true, peers: []peer.AddrInfo{by}}
}

// OutwaitsAPrivateRoom reports whether a search by name still asks after a listed room
// when it would have given up on one that is not public.
func OutwaitsAPrivateRoom(ctx context.Context, n *Node, l Listing) bool {
	ctx, cancel := context.WithTimeout(ctx, askFor+askOthersAfter)
	defer cancel()
	_, _ = n.stillOpen(ctx, []Listing{l})
	return ctx.Err() != nil
}

// ShortenKnocks makes a node give up its knocks sooner than after [KnockFor].
func ShortenKnocks(n *Node, d time.Duration) { n.knockFor = d }

// BePatient lengthens the waits of a few seconds after which a node does without a peer's answer.
func BePatient(n *Node) { n.grace = time.Minute }

func MeshOf(n *Node) *transport.Transport { return n.transport }

func DiscoveryOf(n *Node) *discovery.Service { return n.discovery }
