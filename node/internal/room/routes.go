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
	// downAfter is the silence after which a pair talks through a third.
	downAfter = 250 * time.Millisecond
	// probeEvery is how often a pair that does so tries the direct path, and
	// listEvery how often each member says whom it hears.
	probeEvery = 100 * time.Millisecond
	listEvery  = 200 * time.Millisecond
	// viaFor is how long a forwarder is relied on for having brought a packet.
	viaFor      = time.Second
	forgetAfter = 10 * time.Second
	maxRoutes   = 4 * ordering.MaxMembers

	never = -time.Hour
)

// The flags of a packet's header.
const (
	hearsYou  byte = 1 << iota // the sender hears the receiver directly
	hasList                    // whom else it does
	forwardTo                  // a person, for whom the payload is
	sentBy                     // a person, from whom it is
)

// A route is the direct path to one person, and what serves when it is down.
type route struct {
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

func (p *route) up(now time.Duration) bool { return now-p.mutualAt < downAfter }

// reaches reports whether a payload for to can be handed to p. A list that is not
// repeated was an earlier process's.
func (p *route) reaches(now time.Duration, to *route) bool {
	return p.up(now) && now-p.hearsAt < 4*listEvery && slices.Contains(p.hears, to.handle)
}

type routes struct{ all []*route }

func (r *routes) find(person string) *route {
	for _, p := range r.all {
		if p.person == person {
			return p
		}
	}
	return nil
}

func (r *routes) get(now time.Duration, person string) *route {
	p := r.find(person)
	if p == nil {
		p = &route{
			person: person, handle: uint32(xxh3.HashString(person)),
			heardAt: never, mutualAt: never, viaAt: never, sentAt: never, listedAt: never, laneAt: never,
		}
		if len(r.all) < maxRoutes {
			r.all = append(r.all, p)
		}
	}
	p.usedAt = now
	return p
}

func (r *routes) forget(now time.Duration) {
	r.all = slices.DeleteFunc(r.all, func(p *route) bool { return now-p.usedAt > forgetAfter })
}

// forwarder returns the route through which to reach a person, or nil to go straight.
func (r *routes) forwarder(now time.Duration, to *route) *route {
	if to.up(now) {
		return nil
	}
	var found *route
	for _, p := range r.all {
		if p.reaches(now, to) && (found == nil || p.person == to.via) {
			found = p
		}
	}
	if found == nil && now-to.viaAt < viaFor {
		return r.find(to.via)
	}
	return found
}

// Via returns the person through whom this node reaches another, or "" if directly.
func (r *Room) Via(person string) string {
	if p := r.routes.find(person); p != nil {
		if via := r.routes.forwarder(r.now, p); via != nil {
			return via.person
		}
	}
	return ""
}

// route sends a payload to a person by the best path.
func (r *Room) route(person string, payload []byte) {
	r.buffers.payload = payload
	to := r.routes.get(r.now, person)
	via := r.routes.forwarder(r.now, to)
	if via == nil {
		r.transmit(to, 0, "", payload)
		return
	}
	r.transmit(via, forwardTo, person, payload)
	if r.now-to.sentAt >= probeEvery {
		// A copy of the payload gets an answer, which an empty probe may not.
		if len(payload) > datagram {
			payload = nil
		}
		r.transmit(to, 0, "", payload)
	}
}

// transmit sends one packet straight to a person.
func (r *Room) transmit(p *route, flags byte, person string, payload []byte) {
	if r.now-p.heardAt < downAfter {
		flags |= hearsYou
	}
	if r.now-p.listedAt >= listEvery && r.IsMember(p.person) {
		flags, p.listedAt = flags|hasList, r.now
	}
	w := wire.Writer(r.buffers.packet[:0])
	w.Fixed(r.charter.ID)
	w.Byte(flags)
	if flags&hasList != 0 {
		r.writeList(&w, p)
	}
	if person != "" {
		w.Bytes([]byte(person))
	}
	w = append(w, payload...)
	r.buffers.packet = w
	p.sentAt, p.usedAt = r.now, r.now
	if !slices.Contains(r.paths.avoided, p.person) {
		r.config.Send(p.person, r.buffers.packet)
	}
}

// writeList lists the players and the sequencer that this node has a path to.
// Watchers are left out: they speak first, and are answered the way they came.
func (r *Room) writeList(w *wire.Writer, to *route) {
	var list [4 * 2 * ordering.MaxPlayers]byte
	handles, leader := list[:0], r.m.log.Status().View.Leader
	for _, member := range r.m.log.Members() {
		p := r.routes.find(member.Person)
		if p != nil && p != to && p.up(r.now) && (member.Player || member.ID == leader) && len(handles) < len(list) {
			handles = binary.LittleEndian.AppendUint32(handles, p.handle)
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
	payload := reader.Rest()
	if err := reader.Err(); err != nil {
		return err
	}
	member := r.IsMember(from)
	if member || r.routes.find(from) != nil {
		r.noteRoute(r.routes.get(r.now, from), flags, member, list)
	}
	switch {
	case len(payload) == 0:
	case flags&(forwardTo|sentBy) == 0:
		return r.readPayload(from, payload)
	case !member || string(other) == r.config.Person:
	case flags&forwardTo != 0:
		if to := r.routes.find(string(other)); to != nil && r.now-to.heardAt < forgetAfter {
			r.transmit(to, sentBy, from, payload)
		}
	default:
		origin := r.routes.get(r.now, string(other))
		origin.via, origin.viaAt = from, r.now
		return r.readPayload(origin.person, payload)
	}
	return nil
}

func (r *Room) noteRoute(p *route, flags byte, member bool, list []byte) {
	if p.heardAt = r.now; flags&hearsYou != 0 {
		p.mutualAt = r.now
	}
	if flags&hasList != 0 && member {
		p.hears, p.hearsAt = p.hears[:0], r.now
		for handle := range slices.Chunk(list[:len(list)&^3], 4) {
			p.hears = append(p.hears, binary.LittleEndian.Uint32(handle))
		}
	}
}
