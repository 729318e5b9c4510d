package matching

import (
	"time"

	"github.com/nullmodem-net/nullmodem/wire"
)

// A Stance is what a seeker has in mind for the one that it tells.
type Stance byte

// The stances. From Picks on, each includes the one before.
const (
	// Leaves says that the sender has stopped seeking, or will not play the receiver.
	Leaves Stance = iota
	// Busy says that it has an offer with somebody else.
	Busy
	// Free says that it has none, and has not picked the receiver.
	Free
	// Picks says that the receiver is its nearest free candidate.
	Picks
	// Offers says that each has picked the other, and that the sender now picks nobody else.
	Offers
	// Accepts says that its player has accepted.
	Accepts
)

const (
	// MaxMessage is the size of the longest message, in bytes.
	MaxMessage = 96
	// maxTrip is the longest round trip that a message can state.
	maxTrip = 10 * time.Second
)

// Game stands for what a seeker wants to play.
type Game [32]byte

// A Secret gives the room of two who have accepted its ID and its key.
type Secret [24]byte

// A Message says all that its receiver needs to know of the sender, so only the latest counts.
type Message struct {
	Game Game
	// Serial rises with each message that a node sends.
	Serial uint64
	Stance Stance
	// Trip is the round trip as the sender has timed it, or zero if it has not.
	Trip time.Duration
	// Secret goes only with Accepts.
	Secret Secret
}

// Encode returns the message as it is sent.
func (m Message) Encode() []byte {
	var w wire.Writer
	w.Bytes(m.Game[:])
	w.Uint(m.Serial)
	w.Byte(byte(m.Stance))
	w.Uint(uint64(m.Trip.Microseconds()))
	if m.Stance == Accepts {
		w.Bytes(m.Secret[:])
	}
	return w
}

// Parse reads what [Message.Encode] wrote.
func Parse(data []byte) (m Message, err error) {
	r := wire.NewReader(data)
	readWhole(r, m.Game[:])
	m.Serial, m.Stance = r.Uint(), Stance(r.Byte())
	micros := r.Uint()
	if m.Stance > Accepts || micros > uint64(maxTrip.Microseconds()) {
		r.Fail()
	}
	m.Trip = time.Duration(micros) * time.Microsecond
	if m.Stance == Accepts {
		readWhole(r, m.Secret[:])
	}
	return m, r.End()
}

func readWhole(r *wire.Reader, into []byte) {
	n := copy(into, r.Bytes(len(into)))
	if n != len(into) {
		r.Fail()
	}
}
