package node

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// Anybody who sees a room that needs no key may enter, under as many IDs as they
// like. So once it is half full, the rest of its space is kept for friends, and for
// origins from which few have come. Whoever comes from beyond the LAN to a room that
// is not public was invited, and may be one of a whole party behind one address.
const (
	crowdedAt     = ordering.MaxMembers / 2
	fewFromOrigin = 2
	// A newcomer counts as a member for arrivalFor, whether or not it goes on to enter.
	arrivalFor  = 10 * time.Second
	maxArrivals = 4 * ordering.MaxMembers
)

// serveNewcomers answers those who ask to enter one of the node's rooms, or redeem one of its codes.
func (n *Node) serveNewcomers() {
	joining.Serve(n.transport.Host(), joining.Keeper{
		Rooms: func() []uint64 {
			var numbers []uint64
			for _, code := range n.heldCodes() {
				numbers = append(numbers, code.ID())
			}
			for _, r := range n.allRooms() {
				numbers = append(numbers, r.id)
			}
			return numbers
		},
		Lookup: func(number uint64) (joining.Room, bool) {
			if r := n.room(number); r != nil {
				return r.terms()
			}
			return n.lookUpCode(number)
		},
		Friend:  n.discovery.IsFriend,
		Blocked: n.isBlocked,
		HasSpace: func(number uint64, newcomer peer.ID, from joining.Origin) bool {
			r := n.room(number)
			return r == nil || r.hasSpace(newcomer, from)
		},
		Knock: func(ctx context.Context, number uint64, who joining.Knocker, waiting func()) error {
			if r := n.room(number); r != nil && slices.Contains(n.Joined(), r) {
				return r.hearKnock(ctx, who, waiting)
			}
			return joining.ErrNoRoom
		},
	})
}

// terms returns what a newcomer may read of the room, and must prove to enter it.
func (r *Room) terms() (joining.Room, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.core.Lobby() == nil || r.err != nil {
		return joining.Room{}, false
	}
	charter := r.core.Charter()
	return joining.Room{Details: r.core.Lobby().State().Settings.Details, Verifier: charter.Verifier, Key: charter.Key, Knock: charter.Knock}, true
}

// crowd records where a room's newcomers came from. The room's lock guards it.
type crowd map[peer.ID]arrival

type arrival struct {
	from joining.Origin
	at   time.Duration
}

// accepts reports whether the room is to be given a peer's packets.
func (r *Room) accepts(id peer.ID) bool {
	if _, member := r.trusted.Load(id); member {
		return true
	}
	conns := r.node.transport.Host().Network().ConnsToPeer(id)
	return len(conns) > 0 && !r.node.isBlocked(id) && r.hasSpace(id, joining.OriginOf(conns[0].RemoteMultiaddr()))
}

func (r *Room) hasSpace(newcomer peer.ID, from joining.Origin) bool {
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
	r.mu.Lock()
	admitted := members[newcomer] || r.crowd.admit(members, newcomer, arrival{from, r.node.now()})
	r.mu.Unlock()
	return admitted || r.node.discovery.IsFriend(newcomer)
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
