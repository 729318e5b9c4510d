package node

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// Anybody who sees a room that needs no key may enter, under as many IDs as they
// like. So once half its places are taken, the rest are kept for friends, and for
// origins from which few have come. Whoever comes from beyond the LAN to a room that
// is not public was invited, and may be one of a whole party behind one address.
const (
	crowdedAt     = ordering.MaxMembers / 2
	fewFromOrigin = 2
	// A newcomer holds its place for arrivalFor, whether or not it takes it.
	arrivalFor  = 10 * time.Second
	maxArrivals = 4 * ordering.MaxMembers
)

// crowds knows where the newcomers that this node has heard came from.
type crowds struct {
	mu     sync.Mutex
	byRoom map[*Room]crowd
}

type crowd map[peer.ID]arrival

type arrival struct {
	from joining.Origin
	at   time.Duration
}

// heeds reports whether the room is to be given a peer's packets.
func (r *Room) heeds(id peer.ID) bool {
	if _, member := r.trusted.Load(id); member {
		return true
	}
	conns := r.node.transport.Host().Network().ConnsToPeer(id)
	return len(conns) > 0 && r.hasPlace(id, joining.OriginOf(conns[0].RemoteMultiaddr()))
}

func (r *Room) hasPlace(newcomer peer.ID, from joining.Origin) bool {
	r.mu.Lock()
	open := r.err == nil && r.core.Lobby() != nil && !r.core.Charter().NeedsKey()
	public := r.core.Charter().Public
	r.mu.Unlock()
	near := func(c network.Conn) bool { return r.node.discovery.Near(newcomer, c.RemoteMultiaddr()) }
	if !open || !public && !slices.ContainsFunc(r.node.transport.Host().Network().ConnsToPeer(newcomer), near) {
		return true
	}
	members := map[peer.ID]bool{}
	r.trusted.Range(func(id, _ any) bool {
		members[id.(peer.ID)] = true
		return true
	})
	return members[newcomer] || r.node.crowds.admit(r, members, newcomer, arrival{from, r.node.now()}) || r.node.discovery.IsFriend(newcomer)
}

func (c *crowds) admit(r *Room, members map[peer.ID]bool, newcomer peer.ID, a arrival) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-r.quit:
		return true // it has been forgotten, or soon will be
	default:
	}
	if c.byRoom == nil {
		c.byRoom = map[*Room]crowd{}
	}
	if c.byRoom[r] == nil {
		c.byRoom[r] = crowd{}
	}
	return c.byRoom[r].admit(members, newcomer, a)
}

func (c *crowds) forget(r *Room) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byRoom, r)
}

func (c crowd) admit(members map[peer.ID]bool, newcomer peer.ID, a arrival) bool {
	maps.DeleteFunc(c, func(id peer.ID, old arrival) bool { return !members[id] && a.at-old.at > arrivalFor })
	if _, ok := c[newcomer]; ok {
		return true
	}
	taken, alike := len(members), 0
	for id, old := range c {
		if !members[id] {
			taken++
		}
		if old.from == a.from {
			alike++
		}
	}
	if taken >= crowdedAt && alike >= fewFromOrigin || len(c) == maxArrivals {
		return false
	}
	c[newcomer] = a
	return true
}
