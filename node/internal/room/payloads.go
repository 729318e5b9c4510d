package room

import (
	"encoding/binary"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// MaxPacket bounds what a room sends and accepts: an answer with its note and an entry.
	MaxPacket = 512 << 10
	// datagram is how much of a payload is sure to fit one, with the longest header.
	datagram = 980
	// piggybackFor is how long the log's messages wait for a lane packet to ride on. Those
	// may be two frames apart.
	piggybackFor = 45 * time.Millisecond
)

// The kinds of section.
const (
	logSection byte = iota + 1
	laneSection
	requestSection
	replySection
	summarySection
	datagramSection
)

// newPayload starts a payload in the room's buffer. Naming the receiver keeps what was
// meant for an older incarnation from reaching a newer one's log.
func (r *Room) newPayload(from, to ordering.ID) wire.Writer {
	w := wire.Writer(r.buffers.payload[:0])
	w.Fixed(uint64(from))
	return binary.LittleEndian.AppendUint16(w, uint16(to))
}

func addSection(w *wire.Writer, kind byte, section []byte) {
	w.Byte(kind)
	w.Bytes(section)
}

// sendSection sends a payload of one section.
func (r *Room) sendSection(from ordering.ID, to ordering.Peer, kind byte, section []byte) {
	w := r.newPayload(from, to.ID)
	addSection(&w, kind, section)
	r.route(to.Person, w)
}

// exchange sends each peer what the log and the lane have for it, in one packet
// where that fits. It returns when more will be due.
func (m *membership) exchange() time.Duration {
	next, status := m.now+tick, m.log.Status()
	lanes := m.streams != nil && status.Settled
	for peer := range m.log.Peers {
		lane, log := m.buffers.lane[:0], m.buffers.log[:0]
		if lanes {
			lane = m.lanePacket(peer.ID, status.View)
		}
		route := m.routes.find(peer.Person)
		if lanes && len(lane) == 0 && route != nil && m.now < route.laneAt+piggybackFor {
			next = min(next, route.laneAt+piggybackFor)
			continue
		}
		log = m.log.Message(m.now, peer.ID, log)
		m.buffers.log = log
		if len(log)+len(lane) == 0 {
			continue
		}
		if lanes && len(lane) == 0 {
			m.streams.Flush(peer.ID)
			lane = m.lanePacket(peer.ID, status.View)
		}
		w := m.newPayload(m.id, peer.ID)
		if len(log) > 0 {
			addSection(&w, logSection, log)
		}
		if len(log) > 0 && len(lane) > 0 && len(w)+len(lane) > datagram {
			m.route(peer.Person, w)
			w = m.newPayload(m.id, peer.ID)
		}
		if len(lane) > 0 {
			addSection(&w, laneSection, lane)
			m.routes.get(m.now, peer.Person).laneAt = m.now
		}
		m.route(peer.Person, w)
	}
	if lanes {
		if due, ok := m.streams.Deadline(); ok {
			next = min(next, max(due, m.now+time.Millisecond))
		}
	}
	return next
}

// lanePacket returns the lane's section for a peer, or nil if none is due.
func (m *membership) lanePacket(to ordering.ID, view ordering.View) []byte {
	w := wire.Writer(m.buffers.lane[:0])
	writeLaneView(&w, view, m.id, to)
	if m.buffers.lane = m.streams.Packet(to, w); len(m.buffers.lane) == len(w) {
		return nil
	}
	return m.buffers.lane
}

// A lane's view names its leader in one of these ways. Most packets are the lane's, and
// with two players the leader is always at one of its ends.
const (
	senderLeads = iota
	receiverLeads
	leaderFollows
	leaderWays
)

func writeLaneView(w *wire.Writer, view ordering.View, from, to ordering.ID) {
	switch view.Leader {
	case from:
		w.Uint(view.Number*leaderWays + senderLeads)
	case to:
		w.Uint(view.Number*leaderWays + receiverLeads)
	default:
		w.Uint(view.Number*leaderWays + leaderFollows)
		w.Fixed(uint64(view.Leader))
	}
}

func readLaneView(r *wire.Reader, from, to ordering.ID) ordering.View {
	n := r.Uint()
	view := ordering.View{Number: n / leaderWays, Leader: from}
	switch n % leaderWays {
	case receiverLeads:
		view.Leader = to
	case leaderFollows:
		view.Leader = ordering.ID(r.Fixed())
	}
	return view
}

// readPayload takes in a payload.
func (r *Room) readPayload(person string, payload []byte) error {
	reader := wire.NewReader(payload)
	from := ordering.Peer{ID: ordering.ID(reader.Fixed()), Person: person}
	to := uint16(reader.Byte()) | uint16(reader.Byte())<<8
	for reader.More() {
		kind, section := reader.Byte(), reader.Bytes(MaxPacket)
		if reader.Err() != nil {
			break
		}
		if err := r.read(from, to, kind, section); err != nil {
			return err
		}
	}
	return reader.Err()
}

func (r *Room) read(from ordering.Peer, to uint16, kind byte, section []byte) error {
	m := r.m
	switch {
	case kind == replySection:
		return r.takeReply(from, to, section)
	case m == nil:
	case kind == requestSection:
		return m.takeRequest(from, section)
	case kind == summarySection:
		return m.takeSummary(from, section)
	case to != uint16(m.id):
	case kind == logSection:
		return m.log.Receive(r.now, from, section)
	case kind == laneSection:
		return m.takeLane(from, section)
	case kind == datagramSection:
		m.takeDatagram(from, section)
	}
	return nil
}

// inView reports whether a payload that names a view is from a member in ours.
func (m *membership) inView(from ordering.Peer, view ordering.View) bool {
	member, ok := m.member(from.ID)
	status := m.log.Status()
	return ok && member.Person == from.Person && status.Settled && status.View == view
}

func (m *membership) takeLane(from ordering.Peer, section []byte) error {
	r := wire.NewReader(section)
	view := readLaneView(r, from.ID, m.id)
	if m.streams == nil || !m.inView(from, view) {
		return r.Err()
	}
	return m.streams.Receive(m.now, from.ID, r.Rest())
}
