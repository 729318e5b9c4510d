package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/mainline"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
	"github.com/nullmodem-net/nullmodem/node/internal/transport"
)

// warnBlockedEvery keeps forged calls from filling a host's screen.
const warnBlockedEvery = time.Minute

var errMoved = errors.New("this node's outside address has changed")

// passRouters punches holes and has friends carry connections, until ctx ends.
func (n *Node) passRouters(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { n.serveIntroductions(ctx) })
	group.Go(func() { n.keepStandIns(ctx) })
	n.transport.Traverse(ctx, transport.Traversal{Outside: n.outside, Carriers: n.carriers, Serves: n.serves})
	group.Wait()
}

// outside prefers the Mainline DHT's word, which has more witnesses than the relays'.
func (n *Node) outside(ctx context.Context) punch.End {
	if record := n.mainline.Status().Inbox; record.Addr().Is4() {
		return endOf(record)
	}
	return n.internet.Outside(ctx)
}

func (n *Node) serves(id peer.ID) bool { return n.trusts(id) || n.discovery.IsFriend(id) }

// carriers are friends and watchers. A player is not among them: it forwards datagrams,
// which a lost packet does not hold up.
func (n *Node) carriers() []peer.ID {
	var players []peer.ID
	for _, r := range n.Joined() {
		players = append(players, r.playersBy(p2p.WebRTC, p2p.TCP, p2p.QUIC)...)
	}
	return slices.DeleteFunc(n.transport.Host().Network().Peers(), func(id peer.ID) bool { return !n.serves(id) || slices.Contains(players, id) })
}

// punchCall makes this node's half of a call's punch. It gives up if the node's address
// changes, as when the router has just mapped a port: a call from there fares better.
func (n *Node) punchCall(ctx context.Context, call mainline.Call) (peer.ID, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)
	began, before := time.Now(), n.mainline.Status().Inbox
	watcher.Go(func() {
		for retry.Sleep(ctx, reviewEvery) {
			if now := n.mainline.Status().Inbox; call.Caller && now != before && now != call.Own {
				cancel(errMoved)
			}
		}
	})
	id, err := n.transport.Punch(ctx, punch.Meeting{
		Own: endOf(call.Own), Theirs: endOf(call.Theirs), Caller: call.Caller, Salt: call.Nonce, Background: call.Background,
	})
	if !call.Caller {
		n.warnOfBlockedCall(err, began)
	}
	return id, err
}

// hopeless reports whether a punch failed between two routers that no retry gets through.
func hopeless(err error) bool {
	blocked, ok := errors.AsType[*punch.BlockedError](err)
	return ok && blocked.Own == punch.Symmetric && blocked.Theirs == punch.Symmetric
}

// blocked returns nil unless routers have kept a search from every address that it found.
// The error is [hopeless] only if each failure is. Otherwise the search may yet succeed,
// and the player is told once through warn.
func (s *dhtSearch) blocked(warn func(error)) error {
	var last error
	for _, err := range s.failures() {
		blocked, ok := errors.AsType[*punch.BlockedError](err)
		switch {
		case !ok:
			return nil
		case !hopeless(err):
			// A record outlasts its node, so silence may mean only that the node has gone.
			last = fmt.Errorf("the other player does not answer. If they are still there, %w", blocked)
			s.told.Do(func() { warn(last) })
			return last
		}
		last = fmt.Errorf("the other player was found, but cannot be reached: %w", blocked)
	}
	return last
}

// warnOfBlockedCall tells a room's member of a caller that no punch could reach, unless
// somebody has come in another way since the call began.
func (n *Node) warnOfBlockedCall(err error, began time.Time) {
	cameIn := slices.ContainsFunc(n.transport.Host().Network().Conns(), func(c network.Conn) bool {
		return c.Stat().Opened.After(began) && n.trusts(c.RemotePeer())
	})
	if hopeless(err) && !cameIn && len(n.Joined()) > 0 {
		n.blockedCalls.Do(func() { n.warn(fmt.Errorf("a player called, but cannot reach you: %w", err)) })
	}
}
