package gameplay

import "encoding/binary"

// The first byte of a UDP packet. Type 3 is left out: Debian's core logs it as an error.
const (
	keyPacket     = 0 // seat, count, buttons, plugin
	inputsPacket  = 1 // seat, status, lag, how many; then count, buttons and plugin for each
	requestPacket = 2 // seat, registration ID, count, spectator, inputs held
	syncPacket    = 4 // VI count, CP0 registers

	keySize     = 11
	requestSize = 12
	syncSize    = 5 + 32*4

	// desyncStatus is a bit of the status byte. The next four are seats that have left.
	desyncStatus = 1
)

var order = binary.BigEndian

// input is one poll of a controller as it is on the wire: the stick's two axes,
// sixteen buttons, and the plugin byte.
type input [5]byte

// samePress reports whether two inputs differ in the stick at most.
func (in input) samePress(other input) bool { return [3]byte(in[2:]) == [3]byte(other[2:]) }

// withPlugin is for an input that the node makes up. gopher64 takes any plugin byte
// but the one that it registered as a change of pak, which must not be repeated.
func (in input) withPlugin(plugin byte) input {
	in[4] = plugin
	return in
}

// packet is a datagram from a core. Its kind says which fields are set.
type packet struct {
	kind      byte
	seat      int
	count     int // of polls, or of VIs in a syncPacket
	id        uint32
	input     input
	registers []byte
}

// maxCount is 200 days of polls, and keeps sums of counts within any int.
const maxCount = 1 << 30

func parsePacket(data []byte) (p packet, ok bool) {
	var count uint32
	switch {
	case len(data) >= keySize && data[0] == keyPacket:
		p.seat, count, p.input = int(data[1]), order.Uint32(data[2:]), input(data[6:])
	case len(data) >= requestSize && data[0] == requestPacket:
		p.seat, p.id, count = int(data[1]), order.Uint32(data[2:]), order.Uint32(data[6:])
	case len(data) >= syncSize && data[0] == syncPacket:
		count, p.registers = order.Uint32(data[1:]), data[5:syncSize]
	default:
		return packet{}, false
	}
	p.kind, p.count = data[0], int(count)
	return p, p.seat < Seats && count < maxCount
}

// beginInputs starts a packet with no inputs. Its lag is always zero: any other
// makes a core drop its speed limit, and a core that leads waits by itself.
func beginInputs(buf []byte, seat int, status byte) []byte {
	return append(buf[:0], inputsPacket, byte(seat), status, 0, 0)
}

func appendInput(packet []byte, count int, in input) []byte {
	packet[4]++
	in[4] = safePlugin(in[4])
	return append(order.AppendUint32(packet, uint32(count)), in[:]...)
}
