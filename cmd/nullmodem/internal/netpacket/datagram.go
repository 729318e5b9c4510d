package netpacket

import (
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/wire"
)

// A datagram belongs to one call, which is one client's connection to the host:
//
//	header  the game's number, the call's number, a cause (not 0: the call is over, and nothing follows)
//	clock   the sender's time, and the receiver's last time plus how long ago that arrived
//	ack     the first piece that the sender lacks, and a bit for each later one that it has
//	items   each is a kind, a number, [the pieces that went before it], and bytes
//
// A message is an emu.NetEvent: its kind, its client and its data. The client's first is
// NetConnected with the protocol, and the host's NetStart with the client's number. The rest
// are packets. Their client is the receiver on the way to the host, and the sender from there.

const (
	// maxAhead is how many pieces may be under way.
	maxAhead = 512
	// maxItem is the most bytes in an item. The rest of a datagram is for the longest headers.
	maxItem = node.MaxDatagram - (5*10 + 2 + maxAhead/8) - maxItemHeader
	// maxItemHeader is an item's kind, two numbers and length.
	maxItemHeader = 1 + 2*10 + 2
	// maxMessage has room for a packet's kind and client.
	maxMessage = emu.MaxPacket + 4
)

type itemKind int

const (
	// A reliable message is cut into pieces, which are numbered from 0.
	innerPiece itemKind = iota
	lastPiece
	// The other messages are whole, and are numbered together from 1.
	sequenced
	unsequenced
)

type item struct {
	kind   itemKind
	number uint64
	after  uint64 // for a sequenced one, how many pieces were sent before it
	data   []byte
}

type header struct {
	game, call uint64
	cause      Cause
}

type datagram struct {
	header
	sentAt, echo time.Duration // echo is 0 until something has arrived
	next         uint64
	has          []byte
	items        []item
}

func (h header) write() wire.Writer {
	w := make(wire.Writer, 0, node.MaxDatagram)
	w.Uint(h.game)
	w.Uint(h.call)
	w.Count(int(h.cause))
	return w
}

// writeStart writes all but the items.
func (d *datagram) writeStart() wire.Writer {
	w := d.write()
	w.Int(d.sentAt.Microseconds())
	w.Int(d.echo.Microseconds())
	w.Uint(d.next)
	w.Bytes(d.has)
	return w
}

func (it item) appendTo(w wire.Writer) wire.Writer {
	w.Count(int(it.kind))
	w.Uint(it.number)
	if it.kind == sequenced {
		w.Uint(it.after)
	}
	w.Bytes(it.data)
	return w
}

func parseDatagram(data []byte) (d datagram, err error) {
	r := wire.NewReader(data)
	if d.header = (header{r.Uint(), r.Uint(), Cause(r.Count(int(lastCause)))}); d.cause != 0 {
		return d, r.End()
	}
	d.sentAt, d.echo = time.Duration(r.Int())*time.Microsecond, time.Duration(r.Int())*time.Microsecond
	d.next, d.has = r.Uint(), r.Bytes(maxAhead/8)
	for r.More() {
		it := item{kind: itemKind(r.Count(int(unsequenced))), number: r.Uint()}
		if it.kind == sequenced {
			it.after = r.Uint()
		}
		it.data = r.Bytes(maxItem)
		d.items = append(d.items, it)
	}
	return d, r.End()
}

func writeMessage(e emu.NetEvent) []byte {
	w := make(wire.Writer, 0, len(e.Data)+4)
	w.Count(int(e.Kind))
	w.Count(int(e.Client))
	return append(w, e.Data...)
}

func parseMessage(message []byte) (emu.NetEvent, bool) {
	r := wire.NewReader(message)
	e := emu.NetEvent{Kind: emu.NetKind(r.Count(int(emu.NetConnected))), Client: uint16(r.Count(emu.Broadcast)), Data: r.Rest()}
	return e, r.Err() == nil && len(e.Data) > 0 == (e.Kind != emu.NetStart) && len(e.Data) <= emu.MaxPacket
}
