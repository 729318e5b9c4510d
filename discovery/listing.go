package discovery

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	ma "github.com/multiformats/go-multiaddr"
)

const (
	maxRooms        = 2000
	maxRoomsPerPeer = 16
	maxAdverts      = 4 * maxRooms // every player advertises
	maxEnded        = 2 * maxAdverts

	// advertAddrTTL outlasts any advert. The peerstore tells addresses apart by
	// their TTL, so it is a value that nothing else uses.
	advertAddrTTL = maxLifetime + time.Millisecond
)

// Room is a room that other nodes advertise.
type Room struct {
	// Advert is that of the first of Peers.
	Advert
	// Peers advertise the room, and any of them can admit a newcomer. Friends
	// and the LAN come first, then the longest known. Their addresses are in
	// the host's peerstore. One may have died in the last ten seconds.
	Peers []peer.AddrInfo
	// Near says that the first of Peers is a friend or on the LAN.
	Near bool
}

// source is one run of one node, speaking of one room.
type source struct {
	author            peer.ID
	incarnation, room uint64
}

func (n *notice) source() source { return source{n.author, n.incarnation, n.Room} }

// progress is the highest seq heard from a source, and the highest passed on.
type progress struct {
	heard, gossiped uint64
	gossipedAt      time.Time
}

// arrival is how a notice came.
type arrival struct {
	via       peer.ID       // the neighbour that delivered it
	gossip    bool          // rather than on that neighbour's stream
	near      bool          // on the stream of its author, who is a friend or on the LAN
	remaining time.Duration // of its lifetime
}

type entry struct {
	*notice
	progress
	via     peer.ID // who first delivered it, and answers for the space
	near    bool
	order   uint64 // of first hearing
	expires time.Time
}

// listing holds the adverts of others. The caller passes in the time and locks.
type listing struct {
	addrs    peerstore.AddrBook
	changed  func()
	entries  map[source]*entry
	byRoom   map[uint64][]*entry
	byAuthor map[peer.ID][]*entry
	byVia    map[peer.ID][]*entry             // those that are not near, oldest first
	ended    *simplelru.LRU[source, progress] // so that a replay brings nothing back
	added    uint64
}

func newListing(addrs peerstore.AddrBook, changed func()) *listing {
	ended, _ := simplelru.NewLRU[source, progress](maxEnded, nil) // fails only for a size under 1
	return &listing{
		addrs: addrs, changed: changed, ended: ended,
		entries: map[source]*entry{}, byRoom: map[uint64][]*entry{},
		byAuthor: map[peer.ID][]*entry{}, byVia: map[peer.ID][]*entry{},
	}
}

func (l *listing) progress(from source) progress {
	if e := l.entries[from]; e != nil {
		return e.progress
	}
	p, _ := l.ended.Get(from)
	return p
}

// hear takes in a genuine notice, and reports whether gossip should pass it on.
func (l *listing) hear(n *notice, how arrival, now time.Time) (pass bool) {
	from := n.source()
	p := l.progress(from)
	// An author's own stream cannot be a replay, so there a repeat counts.
	firstHand := how.via == n.author && !how.gossip
	fresh := n.seq > p.heard || firstHand && n.seq == p.heard
	p.heard = max(p.heard, n.seq)
	if how.gossip && n.seq > p.gossiped {
		p.gossiped, p.gossipedAt, pass = n.seq, now, true
	}
	if firstHand {
		l.dropFrom(n.author, func(e *entry) bool { return e.incarnation != n.incarnation })
	}
	e := l.entries[from]
	if e != nil {
		e.progress = p
	}
	switch {
	case e == nil && (!fresh || n.withdrawn()):
		l.ended.Add(from, p)
		return pass && n.seq == p.heard
	case !fresh:
		return pass
	case n.withdrawn():
		l.drop(e)
		return pass
	case e == nil:
		if !l.makeSpace(n, how) {
			return false
		}
		l.added++
		e = &entry{notice: n, progress: p, via: how.via, near: how.near, order: l.added}
		l.entries[from] = e
		l.byRoom[n.Room] = append(l.byRoom[n.Room], e)
		l.byAuthor[n.author] = append(l.byAuthor[n.author], e)
		if !e.near {
			l.byVia[e.via] = append(l.byVia[e.via], e)
		}
		l.ended.Remove(from)
		l.changed()
	}
	if how.near && !e.near {
		e.near = true
		unindex(l.byVia, e.via, e)
		l.changed()
	}
	if e.Advert != n.Advert || !slices.EqualFunc(e.addrs, n.addrs, ma.Multiaddr.Equal) {
		l.addrs.UpdateAddrs(n.author, advertAddrTTL, 0)
		l.changed()
	}
	e.notice, e.expires = n, now.Add(min(n.lifetime, how.remaining))
	l.addrs.AddAddrs(n.author, n.addrs, advertAddrTTL)
	return pass
}

// makeSpace reports whether a new advert fits, after dropping others for it.
func (l *listing) makeSpace(n *notice, how arrival) bool {
	if len(l.byAuthor[n.author]) >= maxRoomsPerPeer || len(l.byRoom[n.Room]) >= maxPlayers && !how.near {
		return false
	}
	for len(l.entries) >= maxAdverts || len(l.byRoom) >= maxRooms && l.byRoom[n.Room] == nil {
		victim := l.victim(how)
		if victim == nil {
			return false
		}
		l.drop(victim)
	}
	return true
}

// victim picks the newest advert of the neighbour that has delivered the most,
// if that is more than the newcomer's neighbour has. Keys cost nothing, so
// shares go by neighbour and not by author: a flood pushes out only itself.
// What the LAN and friends say of themselves yields to no stranger.
func (l *listing) victim(newcomer arrival) *entry {
	var largest []*entry
	for _, share := range l.byVia {
		if len(share) > len(largest) {
			largest = share
		}
	}
	if len(largest) == 0 || !newcomer.near && len(largest) <= len(l.byVia[newcomer.via])+1 {
		return nil
	}
	return largest[len(largest)-1]
}

func (l *listing) drop(e *entry) {
	delete(l.entries, e.source())
	unindex(l.byRoom, e.Room, e)
	unindex(l.byAuthor, e.author, e)
	unindex(l.byVia, e.via, e)
	if l.byAuthor[e.author] == nil {
		l.addrs.UpdateAddrs(e.author, advertAddrTTL, 0)
	}
	l.ended.Add(e.source(), e.progress)
	l.changed()
}

func unindex[K comparable](index map[K][]*entry, key K, e *entry) {
	if index[key] = slices.DeleteFunc(index[key], func(o *entry) bool { return o == e }); len(index[key]) == 0 {
		delete(index, key)
	}
}

func (l *listing) dropFrom(author peer.ID, unwanted func(*entry) bool) {
	for _, e := range slices.Clone(l.byAuthor[author]) {
		if unwanted(e) {
			l.drop(e)
		}
	}
}

func (l *listing) expire(now time.Time) {
	for _, e := range l.entries {
		if !now.Before(e.expires) {
			l.drop(e)
		}
	}
}

func byStanding(a, b *entry) int {
	switch {
	case a.near == b.near:
		return cmp.Compare(a.order, b.order)
	case a.near:
		return -1
	default:
		return 1
	}
}

// public returns an advert for each of the longest-known public rooms.
func (l *listing) public(limit int) []*entry {
	var list []*entry
	for _, entries := range l.byRoom {
		if e := slices.MinFunc(entries, byStanding); e.Public {
			list = append(list, e)
		}
	}
	slices.SortFunc(list, byStanding)
	return list[:min(len(list), limit)]
}

func (l *listing) rooms() []Room {
	rooms := make([]Room, 0, len(l.byRoom))
	for _, entries := range l.byRoom {
		slices.SortFunc(entries, byStanding)
		room := Room{Advert: entries[0].Advert, Near: entries[0].near}
		for _, e := range entries {
			if !slices.ContainsFunc(room.Peers, func(p peer.AddrInfo) bool { return p.ID == e.author }) {
				room.Peers = append(room.Peers, peer.AddrInfo{ID: e.author, Addrs: slices.Clone(e.addrs)})
			}
		}
		rooms = append(rooms, room)
	}
	slices.SortFunc(rooms, func(a, b Room) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Room, b.Room))
	})
	return rooms
}
