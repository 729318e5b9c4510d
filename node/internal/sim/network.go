package sim

import (
	"bytes"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/node/internal/room"
)

// Path is how packets fare from one node to another.
type Path struct {
	// A packet takes Delay, and up to Jitter more, so packets overtake each other.
	Delay, Jitter time.Duration
	// Loss is the share of packets that never arrive. Echo is the share that arrive
	// twice, the second time up to maxEcho later.
	Loss, Echo float64
	// Cut loses every packet.
	Cut bool
	// Largest, if not zero, loses every packet of more bytes.
	Largest int
	// Limited tells its sender that it is a public relay.
	Limited bool
}

const (
	maxEcho = 3 * time.Second
	// datagram is the size past which a real packet goes by a stream.
	datagram = 1100
)

// Traffic counts what a node has sent to another.
type Traffic struct{ Packets, Bytes int }

type packet struct {
	from, to *Node
	data     []byte
	// author is where in the log its first sender stood, before any forwarding.
	author position
}

func (p *packet) happen() { p.to.arrive(p) }

// Path returns the path from this node to another, to read or change.
func (n *Node) Path(to *Node) *Path { return &n.paths[to.index] }

// Sent returns what this node has sent straight to another.
func (n *Node) Sent(to *Node) Traffic { return n.sent[to.index] }

// Cut loses all packets between this node and the others given, both ways.
func (n *Node) Cut(others ...*Node) {
	for _, other := range others {
		n.w.tell("%s and %s are cut apart", n, other)
		n.Path(other).Cut, other.Path(n).Cut = true, true
	}
}

// Split cuts the given nodes off from all the rest.
func (w *World) Split(side ...*Node) {
	for _, n := range w.Nodes {
		if !slices.Contains(side, n) {
			n.Cut(side...)
		}
	}
}

// RestorePaths gives every path the conditions that it began with.
func (w *World) RestorePaths() {
	w.tell("the network is mended")
	for _, n := range w.Nodes {
		for i := range n.paths {
			n.paths[i] = w.setup.Path
		}
	}
}

func (p *process) path(person string) (connected, limited bool) {
	i := slices.IndexFunc(p.w.Nodes, func(to *Node) bool { return to.person == person })
	connected = i >= 0 && i != p.node.index && !p.node.paths[i].Cut
	return connected, connected && p.node.paths[i].Limited
}

func (p *process) send(person string, data []byte) {
	w, n := p.w, p.node
	i := slices.IndexFunc(w.Nodes, func(to *Node) bool { return to.person == person })
	if i < 0 || i == n.index || len(data) > room.MaxPacket {
		w.failf("%s sent a packet of %d bytes to %q", n, len(data), person)
		return
	}
	n.sent[i].Packets++
	n.sent[i].Bytes += len(data)
	leaves := w.now
	if n.Uplink > 0 {
		n.busyUntil = max(n.busyUntil, w.now) + time.Duration(len(data))*time.Second/time.Duration(n.Uplink)
		leaves = n.busyUntil
	}
	path := &n.paths[i]
	if path.Cut || path.Largest > 0 && len(data) > path.Largest {
		return
	}
	if w.chance(path.Loss) {
		if !w.streamsHold || len(data) <= datagram {
			return
		}
		leaves += 2 * path.Delay
	}
	author := p.position()
	const ending = 10 // a payload is at least so long, and a forwarder leaves it as it is
	if in := p.reading; in != nil && len(data) > ending && bytes.HasSuffix(in.data, data[len(data)-ending:]) {
		author = in.author
	}
	arrives := leaves + path.Delay + w.upTo(path.Jitter)
	w.eventQueue.add(arrives, w.newPacket(n, w.Nodes[i], data, author))
	if w.chance(path.Echo) {
		w.eventQueue.add(arrives+w.upTo(w.upTo(maxEcho)), w.newPacket(n, w.Nodes[i], data, author))
	}
}

func (w *World) newPacket(from, to *Node, data []byte, author position) *packet {
	if len(w.spare) == 0 {
		w.spare = append(w.spare, &packet{})
	}
	p := w.spare[len(w.spare)-1]
	w.spare = w.spare[:len(w.spare)-1]
	*p = packet{from, to, append(p.data[:0], data...), author}
	return p
}

// recycle clears a packet's bytes, which shows up whoever has kept them.
func (w *World) recycle(p *packet) {
	clear(p.data)
	w.spare = append(w.spare, p)
}
