package link

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/wire"
)

// MaxState is the size of a port's largest state, in bytes.
const MaxState = 2*FIFOSize + 32

const stateVersion = 1

// Save appends the port's state to buf. The cable is no part of it: whoever
// plugged the port in remembers that.
func (p *Port) Save(buf []byte) []byte {
	w := wire.Writer(append(buf, stateVersion, p.control, p.mode, p.baud, p.data, p.line.value))
	w.Bool(p.ready)
	w.Bool(p.unread)
	for _, n := range [...]int{int(p.pending), p.line.left, p.settle, p.stalled} {
		w.Count(n)
	}
	for _, f := range [...]*fifo{&p.tx, &p.rx} {
		w.Count(f.n)
		for i := range f.n {
			w.Byte(f.at(i))
		}
	}
	return w
}

// Restore puts the port back as Save found it. state is exactly what Save
// appended; anything else is an error and changes nothing. The cable and the
// other end stay as they are, so connect two ports first and then restore both.
func (p *Port) Restore(state []byte) error {
	r := wire.NewReader(state)
	if r.Byte() != stateVersion {
		r.Fail()
	}
	q := Port{peer: p.peer, remote: p.remote}
	q.control, q.mode, q.baud, q.data, q.line.value = r.Byte(), r.Byte(), r.Byte(), r.Byte(), r.Byte()
	q.ready, q.unread = r.Bool(), r.Bool()
	q.pending = Interrupts(r.Count(int(Received | Sent)))
	q.line.left, q.settle, q.stalled = r.Count(maxByteCycles), r.Count(maxByteCycles), r.Count(Never)
	q.tx.n = copy(q.tx.bytes[:], r.Bytes(FIFOSize))
	q.rx.n = copy(q.rx.bytes[:], r.Bytes(FIFOSize))
	if q.unread && q.rx.n == 0 {
		r.Fail()
	}
	if err := r.End(); err != nil {
		return fmt.Errorf("serial port state: %w", err)
	}
	*p = q
	return nil
}
