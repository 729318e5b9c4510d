package internet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ipfs/go-cid"
	dhtpb "github.com/libp2p/go-libp2p-kad-dht/pb"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/routing"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"github.com/multiformats/go-multihash"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
)

const (
	lookupTimeout = time.Minute
	// A server keeps a record for two days, but its addresses only for 15 minutes after
	// the node has hung up: libp2p's RecentlyConnectedAddrTTL.
	announceEvery = 10 * time.Minute
	// maxFound bounds the nodes that one lookup dials, and maxFoundAddrs the addresses of each.
	maxFound      = 20
	maxFoundAddrs = 32
	foundAddrTTL  = 10 * time.Minute
	// A search that finds nothing is repeated at doubling intervals, up to this one.
	searchEvery = 8 * time.Second
	// A lookup ends only when it has waited out every dead server on its way, and an
	// announcement may arrive meanwhile. So a search cuts its first lookup short after
	// firstSearchFor, and gives each later one twice as long.
	firstSearchFor = 4 * time.Second

	maxLookups = 3 // of each kind at once: announcements, and searches for a lost peer
	maxSought  = 1024
)

// ErrUnreachable is the error of a node that is in touch with no DHT.
var ErrUnreachable = errors.New("no bootstrap node answers; check the connection, and any --bootstrap, --relay or --mainline address")

// A Topic is what nodes are found under. The DHT sees only its hash, beside the
// IDs and public addresses of those that announce it.
type Topic string

// OfPeer is announced by one node, so that it is found at a new address.
func OfPeer(id peer.ID) Topic { return Topic("peer/" + id.String()) }

// OfRoom is announced by every member, so that an invite outlives its maker's stay.
func OfRoom(id uint64) Topic { return Topic(fmt.Sprint("room/", id)) }

// OfCode is announced by the holders of the short codes that have this number.
func OfCode(number uint64) Topic { return Topic(fmt.Sprint("code/", number)) }

// OfHour is announced by every node that runs in that hour, so that strangers
// meet and gossip. Records cannot be withdrawn, so a lasting topic would mostly
// name nodes that have gone.
func OfHour(t time.Time) Topic { return Topic(fmt.Sprint("hour/", t.Unix()/3600)) }

// OfGame is announced by those who want an opponent for a game, in that quarter of an hour.
func OfGame(game []byte, t time.Time) Topic {
	return Topic(fmt.Sprintf("game/%x/%d", game, t.Unix()/900))
}

func (n *Net) key(t Topic) cid.Cid {
	sum, _ := multihash.Sum(fmt.Appendf(nil, "/nullmodem/dht/1/%q/%s", n.app, t), multihash.SHA2_256, -1) // fails only for an unknown hash
	return cid.NewCidV1(cid.Raw, sum)
}

type announcement struct {
	retry.Backoff
	addrs   []ma.Multiaddr // as last announced
	at      time.Time
	pending bool
	told    bool // a server has taken it, though the lookup may still be under way
}

// Announce replaces the topics under which this node can be found, the most urgent
// first. It does not wait. Each is announced again when the node's addresses change.
func (n *Net) Announce(topics []Topic) {
	n.locked(func(o *online) {
		o.topics = topics
		maps.DeleteFunc(o.announced, func(t Topic, _ *announcement) bool { return !slices.Contains(topics, t) })
		for _, t := range topics {
			if o.announced[t] == nil {
				o.announced[t] = new(announcement)
			}
		}
	})
}

// Announced reports whether a server has been told of a topic.
func (n *Net) Announced(t Topic) (told bool) {
	n.locked(func(o *online) { told = o.announced[t] != nil && o.announced[t].told })
	return told
}

// worthAnnouncing keeps the LAN's addresses from the DHT, unless its relay is there.
func worthAnnouncing(addrs []ma.Multiaddr) []ma.Multiaddr {
	return ma.FilterAddrs(addrs, func(addr ma.Multiaddr) bool { return manet.IsPublicAddr(addr) || p2p.PathOf(addr) == p2p.Relayed })
}

func (o *online) keepAnnounced() {
	for retry.Sleep(o.ctx, tick) {
		o.publish()
	}
}

func (o *online) publish() {
	addrs := worthAnnouncing(o.host.Addrs())
	if len(addrs) == 0 || o.dht.RoutingTable().Size() == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	pending := 0
	for _, a := range o.announced {
		if a.pending {
			pending++
		}
	}
	for i, t := range o.topics {
		a := o.announced[t]
		// A new room's code has been shown already, so it does not wait for other lookups.
		turn := pending < maxLookups || i == 0 && a.at.IsZero()
		gained := slices.ContainsFunc(addrs, func(addr ma.Multiaddr) bool { return !ma.Contains(a.addrs, addr) })
		if !turn || a.pending || !a.Ready() || !gained && time.Since(a.at) < announceEvery {
			continue
		}
		pending, a.pending = pending+1, true
		a.addrs, a.at = addrs, time.Now() // not at its end, which would undo a renew meanwhile
		o.workers.Go(func() {
			err := o.provide(t)
			o.mu.Lock()
			defer o.mu.Unlock()
			if time.Since(a.Due) > time.Minute {
				a.Reset() // only addresses that keep changing are held back
			}
			a.Next(time.Minute)
			a.pending = false
			if err != nil {
				a.at = time.Time{}
			}
		})
	}
}

func (o *online) noteTold(t Topic) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if a := o.announced[t]; a != nil {
		a.told = true
	}
}

// renew has everything announced again, to a DHT that may have forgotten it.
func (o *online) renew() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, a := range o.announced {
		a.at = time.Time{}
	}
}

// provide tells each server as soon as it has answered the lookup, and fails unless one was told.
//
// Workaround: the DHT's own Provide tells nobody until its lookup has waited out every dead
// server, which takes half a minute or more. And it succeeds when no server was told.
func (o *online) provide(t Topic) error {
	ctx, cancel := context.WithTimeout(o.ctx, lookupTimeout)
	defer cancel()
	done, err := o.useDHT(ctx)
	if err != nil {
		return err
	}
	defer done()
	messenger, err := dhtpb.NewProtocolMessenger(o.dht.MessageSender())
	if err != nil {
		return err
	}
	finding, stop := context.WithTimeout(ctx, lookupTimeout-dialTimeout)
	finding, events := routing.RegisterForQueryEvents(finding)
	key := o.key(t).Hash()
	var group sync.WaitGroup
	group.Go(func() {
		defer stop()                                       // which closes events
		_, _ = o.dht.GetClosestPeers(finding, string(key)) // the events tell all that matters
	})
	var told atomic.Bool
	for e := range events {
		if e.Type == routing.PeerResponse {
			group.Go(func() {
				if messenger.PutProviderAddrs(ctx, e.ID, key, peer.AddrInfo{ID: o.host.ID(), Addrs: o.dht.FilteredAddrs()}) == nil {
					told.Store(true)
					o.noteTold(t)
				}
			})
		}
	}
	group.Wait()
	if !told.Load() {
		return ErrUnreachable
	}
	return nil
}

// Mingle looks once for nodes that run now, and dials some that it is not connected to.
func (n *Net) Mingle(ctx context.Context, most int) {
	n.during(ctx, func(ctx context.Context, o *online) {
		var dials sync.WaitGroup
		defer dials.Wait()
		now := time.Now()
		dialled := map[peer.ID]bool{}
		for _, t := range []Topic{OfHour(now), OfHour(now.Add(-time.Hour))} {
			o.find(ctx, t, func(id peer.ID) {
				if len(dialled) < most && !dialled[id] && !o.connected(id) {
					dialled[id] = true
					dials.Go(func() { _ = o.connect(ctx, id) }) // many have gone
				}
			})
		}
	})
}

// find looks a topic up once, and puts the addresses that it learns in the peerstore.
func (o *online) find(ctx context.Context, t Topic, found func(peer.ID)) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	done, err := o.useDHT(ctx)
	if err != nil {
		return
	}
	defer done()
	for p := range o.dht.FindProvidersAsync(ctx, o.key(t), maxFound) {
		if p.ID != o.host.ID() {
			addrs := worthAnnouncing(p.Addrs)
			o.host.Peerstore().AddAddrs(p.ID, addrs[:min(len(addrs), maxFoundAddrs)], foundAddrTTL)
			found(p.ID)
		}
	}
}

// Search looks a topic up again and again until ctx ends, since its announcement
// may be on its way, and dials whom it finds. Each that answers is passed to met,
// from a goroutine of its own and maybe more than once. Anybody can announce
// anything, so being found proves nothing. While the internet is off, it waits.
func (n *Net) Search(ctx context.Context, t Topic, met func(peer.ID)) {
	n.whileOn(ctx, func(ctx context.Context, o *online) { o.search(ctx, t, met) })
}

func (o *online) search(ctx context.Context, t Topic, met func(peer.ID)) {
	var dials sync.WaitGroup
	defer dials.Wait()
	var dialling sync.Map
	patience := retry.Backoff{First: firstSearchFor}
	for pauses := (retry.Backoff{First: tick}); ctx.Err() == nil; retry.Sleep(ctx, pauses.Next(searchEvery)) {
		finding, stop := context.WithTimeout(ctx, patience.Next(lookupTimeout))
		o.find(finding, t, func(id peer.ID) {
			_, busy := dialling.LoadOrStore(id, true)
			if !busy {
				dials.Go(func() {
					defer dialling.Delete(id)
					if o.connect(ctx, id) == nil {
						met(id)
					}
				})
			}
		})
		stop()
	}
}
