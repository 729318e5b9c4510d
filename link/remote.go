package link

import (
	"errors"
	"fmt"
)

// MaxBacklog is how many bytes a [Remote] holds for a game that is not ready for
// them: over half a minute of a 19,200 baud line.
const MaxBacklog = 64 << 10

// ErrFlood is wrapped by the error for a peer that overflows the backlog.
var ErrFlood = errors.New("the other end of the link cable ignores flow control")

const (
	// pauseBacklog is the backlog at which the peer is told that we are not
	// ready, whatever our RTS says. Short pulses of RTS let in less than the
	// peer sends for them, and the difference must not pile up.
	pauseBacklog = 4 * FIFOSize

	// graceCycles, one video frame, is the least time for which the peer counts
	// as ready once it has said so. Messages arrive in batches and carry no
	// time, so both edges of a pulse often come at once.
	graceCycles = 32 * standardByteCycles
)

// Remote is a port's end of a cable whose other end is elsewhere. The caller
// gives it each message that arrives, and sends what Next returns: once a frame
// is enough, and more often lowers the delay.
//
// Bytes that were crossing the network when the game dropped RTS wait in a
// backlog, and reach the port at the baud rate once the game is ready again.
// A Remote is no part of the port's saved state: a network cannot be rewound.
type Remote struct {
	port   *Port // nil once the port has been unplugged
	closed bool

	backlog       [MaxBacklog]byte
	head, waiting int
	line          shifter // from the backlog to the port

	cts   bool // the peer's RTS, as it last said
	grace int  // cycles

	outbox [MaxData]byte
	unsent int

	told   bool // our RTS, as we last said
	pulsed bool // we have been ready since we said that we were not
}

// NewRemote plugs p into a new remote cable, unplugging any other.
func NewRemote(p *Port) *Remote {
	p.Unplug()
	r := &Remote{port: p}
	p.remote = r
	p.update()
	return r
}

// Receive takes one message from the peer. After an error, which wraps
// [ErrMessage] or [ErrFlood], the cable is unplugged. A closed cable ignores
// messages.
func (r *Remote) Receive(message []byte) error {
	if r.closed {
		return nil
	}
	m, err := Parse(message)
	if len(m.Data) > MaxBacklog-r.waiting {
		err = fmt.Errorf("%w: it sent over %d bytes that the game was not ready for", ErrFlood, MaxBacklog)
	}
	if err != nil {
		r.port.Unplug()
		return err
	}
	if m.Tag == TagRTS {
		if m.Ready && !r.cts {
			r.grace = graceCycles
		}
		r.cts = m.Ready
	}
	n := copy(r.backlog[(r.head+r.waiting)%MaxBacklog:], m.Data)
	copy(r.backlog[:], m.Data[n:])
	r.waiting += len(m.Data)
	r.port.update()
	return nil
}

// Next appends the next message for the peer to buf. It reports false when
// there is none. RTS edges between two calls are merged, but a moment of being
// ready is never lost. While nobody calls Next, at most [MaxData] bytes gather,
// and then the port's transmitter waits.
func (r *Remote) Next(buf []byte) ([]byte, bool) {
	switch {
	case r.closed:
		return buf, false
	case r.unsent > 0:
		buf = Message{Tag: TagData, Data: r.outbox[:r.unsent]}.Append(buf)
		r.unsent = 0
		r.port.update()
		return buf, true
	case r.pulsed || r.told != r.ready():
		r.told, r.pulsed = !r.told, false
		return Message{Tag: TagRTS, Ready: r.told}.Append(buf), true
	}
	return buf, false
}

// Close says that the peer has gone. The game sees the cable unplugged, but
// still gets the bytes that had arrived.
func (r *Remote) Close() {
	r.closed = true
	if r.port != nil {
		r.port.update()
	}
}

func (r *Remote) ready() bool { return r.port.ready && r.waiting < pauseBacklog }

func (r *Remote) peerReady() bool { return r.cts || r.grace > 0 }

func (r *Remote) forward(b byte) {
	if !r.closed && r.unsent < MaxData {
		r.outbox[r.unsent] = b
		r.unsent++
	}
}

func (r *Remote) run(cycles int) {
	r.grace = max(r.grace-cycles, 0)
	if r.line.run(cycles) {
		r.port.arrive(r.line.value)
	}
}

// update acts as the peer's transmitter would at the end of a real cable.
func (r *Remote) update() {
	p := r.port
	if r.line.left == 0 && r.waiting > 0 && p.ready && p.mode&modeReceive != 0 && p.rx.n < FIFOSize {
		r.line = shifter{r.backlog[r.head], p.byteCycles()}
		r.head = (r.head + 1) % MaxBacklog
		r.waiting--
	}
	if !r.told && r.ready() {
		r.pulsed = true
	}
}
