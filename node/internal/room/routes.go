package room

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// linkDown is the silence after which a pair talks through a third.
	linkDown = 250 * time.Millisecond
	// probeEvery is how often a pair that does so tries the direct path, and
	// listEvery how often each member says whom it hears.
	probeEvery = 100 * time.Millisecond
	listEvery  = 200 * time.Millisecond
	// viaFor is how long a forwarder is relied on for having brought a packet.
	viaFor   = time.Second
	linkIdle = 10 * time.Second
	maxLinks = 4 * ordering.MaxMembers

	never = -time.Hour
)

// The flags of a route.
const (
	hearsYou  byte = 1 << iota // the sender hears the receiver directly
	hasList                    // whom else it does
	forwardTo                  // a person, for whom the letter is
	sentBy                     // a person, from whom it is
)

// link is the direct path to one person, and what serves when it is down.
type link struct {
	person string
	handle uint32 // stands for the person in lists

	heardAt  time.Duration // its last direct packet
	mutualAt time.Duration // its last that said it hears us
	hears    []uint32
	hearsAt  time.Duration
	via      string
	viaAt    time.Duration

	usedAt, sentAt, listedAt, laneAt time.Duration
}

func (l *link) up(now time.Duration) bool { return now-l.mutualAt < linkDown }

// reaches reports whether a letter for to can be handed to l. A list that is not
// repeated was an earlier process's.
func (l *link) reaches(now time.Duration, to *link) bool {
	return l.up(now) && now-l.hearsAt < 4*listEvery && slices.Contains(l.hears, to.handle)
}

type routes struct{ links []*link }

func (r *routes) find(person string) *link {
	for _, l := range r.links {
		if l.person == person {
			return l
		}
	}
	return nil
}

func (r *routes) get(now time.Duration, person string) *link {
	l := r.find(person)
	if l == nil {
		l = &link{
			person: person, handle: uint32(xxh3.HashString(person)),
			heardAt: never, mutualAt: never, viaAt: never, sentAt: never, listedAt: never, laneAt: never,
		}
		if len(r.links) < maxLinks {
			r.links = append(r.links, l)
		}
	}
	l.usedAt = now
	return l
}

func (r *routes) forget(now time.Duration) {
	r.links = slices.DeleteFunc(r.links, func(l *link) bool { return now-l.usedAt > linkIdle })
}

// forwarder returns the link through which to reach a person, or nil to go straight.
func (r *routes) forwarder(now time.Duration, to *link) *link {
	if to.up(now) {
		return nil
	}
	var found *link
	for _, l := range r.links {
		if l.reaches(now, to) && (found == nil || l.person == to.via) {
			found = l
		}
	}
	if found == nil && now-to.viaAt < viaFor {
		return r.find(to.via)
	}
	return found
}

// Via returns the person through whom this node reaches another, or "" if directly.
func (r *Room) Via(person string) string {
	if l := r.routes.find(person); l != nil {
		if via := r.routes.forwarder(r.now, l); via != nil {
			return via.person
		}
	}
	return ""
}

// route sends a letter to a person by the best path.
func (r *Room) route(person string, letter []byte) {
	r.buffers.letter = letter
	to := r.routes.get(r.now, person)
	via := r.routes.forwarder(r.now, to)
	if via == nil {
		r.transmit(to, 0, "", letter)
		return
	}
	r.transmit(via, forwardTo, person, letter)
	if r.now-to.sentAt >= probeEvery {
		// A copy of the letter gets an answer, which an empty probe may not.
		if len(letter) > datagram {
			letter = nil
		}
		r.transmit(to, 0, "", letter)
	}
}

// transmit sends one packet over a link.
func (r *Room) transmit(l *link, flags byte, person string, letter []byte) {
	if r.now-l.heardAt < linkDown {
		flags |= hearsYou
	}
	if r.now-l.listedAt >= listEvery && r.IsMember(l.person) {
		flags, l.listedAt = flags|hasList, r.now
	}
	w := wire.Writer(r.buffers.packet[:0])
	w.Fixed(r.charter.ID)
	w.Byte(flags)
	if flags&hasList != 0 {
		r.writeList(&w, l)
	}
	if person != "" {
		w.Bytes([]byte(person))
	}
	w = append(w, letter...)
	r.buffers.packet = w
	l.sentAt, l.usedAt = r.now, r.now
	r.config.Send(l.person, r.buffers.packet)
}

// writeList lists the players and the sequencer that this node has a path to.
// Watchers are left out: they speak first, and are answered the way they came.
func (r *Room) writeList(w *wire.Writer, to *link) {
	var list [4 * 2 * ordering.MaxPlayers]byte
	handles, leader := list[:0], r.m.log.Status().View.Leader
	for _, member := range r.m.log.Members() {
		l := r.routes.find(member.Person)
		if l != nil && l != to && l.up(r.now) && (member.Player || member.ID == leader) && len(handles) < len(list) {
			handles = binary.LittleEndian.AppendUint32(handles, l.handle)
		}
	}
	w.Bytes(handles)
}

// IsMember reports whether a person is a member, present or away.
func (r *Room) IsMember(person string) bool {
	if r.m == nil {
		return false
	}
	_, ok := r.m.person(person)
	return ok
}

// PacketRoom returns the ID of the room that a packet is for.
func PacketRoom(packet []byte) uint64 { return wire.NewReader(packet).Fixed() }

// Receive takes in a packet from a person whom the transport has authenticated,
// and does not keep its memory. An error means that it was malformed.
func (r *Room) Receive(now time.Duration, from string, packet []byte) error {
	r.setClock(now)
	reader := wire.NewReader(packet)
	if reader.Fixed() != r.charter.ID || r.status.Closed {
		return reader.Err()
	}
	flags := reader.Byte()
	var list, other []byte
	if flags&hasList != 0 {
		list = reader.Bytes(4 * ordering.MaxMembers)
	}
	if flags&(forwardTo|sentBy) != 0 {
		other = reader.Bytes(maxPerson)
	}
	letter := reader.Rest()
	if err := reader.Err(); err != nil {
		return err
	}
	member := r.IsMember(from)
	if member || r.routes.find(from) != nil {
		r.noteLink(r.routes.get(r.now, from), flags, member, list)
	}
	switch {
	case len(letter) == 0:
	case flags&(forwardTo|sentBy) == 0:
		return r.open(from, letter)
	case !member || string(other) == r.config.Person:
	case flags&forwardTo != 0:
		if to := r.routes.find(string(other)); to != nil && r.now-to.heardAt < linkIdle {
			r.transmit(to, sentBy, from, letter)
		}
	default:
		origin := r.routes.get(r.now, string(other))
		origin.via, origin.viaAt = from, r.now
		return r.open(origin.person, letter)
	}
	return nil
}

func (r *Room) noteLink(l *link, flags byte, member bool, list []byte) {
	if l.heardAt = r.now; flags&hearsYou != 0 {
		l.mutualAt = r.now
	}
	if flags&hasList != 0 && member {
		l.hears, l.hearsAt = l.hears[:0], r.now
		for handle := range slices.Chunk(list[:len(list)&^3], 4) {
			l.hears = append(l.hears, binary.LittleEndian.Uint32(handle))
		}
	}
}
