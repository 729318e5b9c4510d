package node

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
	"github.com/nullmodem-net/nullmodem/node/internal/mainline"
)

// This file decides when a node looks in the Mainline DHT for those whom nobody is typing
// a code for: a room's other players, friends, and strangers to gossip with.

const (
	// A missing friend is looked for at once, and then at doubling intervals. The longest
	// is shorter than a record lasts, so that the friend finds this node on coming back.
	meetFriendAfter, meetFriendEvery = 4 * time.Second, 20 * time.Minute
	// The repeats for all friends share one allowance.
	friendRepeatEvery, friendRepeatBurst = 30 * time.Second, 24
	// friendCalls are made at one look: a pair's topic also lists both friends' old addresses.
	friendCalls = 3
	// Most records of strangers are stale, and calls to them must not keep friends waiting.
	neighbourCallsAtOnce, friendCallsAtOnce = 3, 6
)

// meetMembers searches a room's topic for as long as a player there has no direct path.
// The search begins afresh when another player is lost, or this node's address changes.
func (n *Node) meetMembers(ctx context.Context) {
	type search struct {
		missed []peer.ID
		from   netip.AddrPort
		stop   context.CancelFunc
	}
	searches := map[*Room]search{}
	var group sync.WaitGroup
	defer group.Wait()
	for range retry.Every(ctx, reviewEvery) {
		older, own := searches, n.mainline.Status().Inbox
		searches = map[*Room]search{}
		for _, r := range n.Joined() {
			missed := r.playersBy(p2p.None, p2p.LimitedRelay, p2p.Relayed)
			s := older[r]
			switch {
			case len(missed) == 0:
				continue
			case s.from == own && !slices.ContainsFunc(missed, func(id peer.ID) bool { return !slices.Contains(s.missed, id) }):
				delete(older, r)
			default:
				searching, stop := context.WithCancel(ctx)
				group.Go(func() {
					n.mainline.Search(searching, string(internet.OfRoom(r.id)), func(peer.ID) {}, func([]error) {})
				})
				s.stop = stop
			}
			searches[r] = search{missed, own, s.stop}
		}
		for _, s := range older {
			s.stop()
		}
	}
}

// meetFriends visits the topic that this node shares with each missing friend, one at a time.
func (n *Node) meetFriends(ctx context.Context) {
	var own netip.AddrPort
	pauses := map[peer.ID]retry.Backoff{}
	repeats := rate.NewLimiter(rate.Every(friendRepeatEvery), friendRepeatBurst)
	for range retry.Every(ctx, reviewEvery) {
		if now := n.mainline.Status().Inbox; now != own {
			own = now
			clear(pauses)
		}
		older := pauses
		pauses = map[peer.ID]retry.Backoff{}
		for _, p := range n.discovery.Peers() {
			if p.Friend && !p.Connected {
				pauses[p.ID] = older[p.ID]
			}
		}
		if len(pauses) == 0 || !own.IsValid() {
			continue
		}
		id := slices.MinFunc(slices.Collect(maps.Keys(pauses)), func(a, b peer.ID) int { return pauses[a].Due.Compare(pauses[b].Due) })
		again := pauses[id]
		due := again.Ready() && (again.Pause == 0 || repeats.Allow())
		if !due {
			continue
		}
		topics, _ := mainline.PairTopics(n.home.Key(), id, time.Now()) // none, for a kind of ID that no node makes
		for _, topic := range topics {
			n.mainline.Meet(ctx, topic, friendCalls, friendCallsAtOnce)
		}
		again.First = meetFriendAfter
		again.Next(meetFriendEvery)
		pauses[id] = again
	}
}

// meetNeighbours keeps this node under the present hour's topic, and calls others there
// while it has too few strangers to gossip with.
func (n *Node) meetNeighbours(ctx context.Context) {
	pauses := retry.Backoff{First: 2 * time.Second}
	for ctx.Err() == nil {
		now := time.Now()
		n.mainline.Meet(ctx, string(internet.OfHour(now)), max(0, wantedNeighbours-n.neighbours()), neighbourCallsAtOnce)
		// Early in an hour, few have announced themselves under it yet.
		if n.neighbours() == 0 && now.Sub(now.Truncate(time.Hour)) < 2*findNeighboursEvery {
			n.mainline.Meet(ctx, string(internet.OfHour(now.Add(-time.Hour))), wantedNeighbours, neighbourCallsAtOnce)
		}
		pause := pauses.Next(findNeighboursEvery)
		if n.neighbours() >= wantedNeighbours {
			pause = findNeighboursEvery
		}
		retry.Sleep(ctx, pause)
	}
}
