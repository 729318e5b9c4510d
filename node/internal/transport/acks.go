package transport

import (
	"io"

	"github.com/quic-go/quic-go"
)

// Workaround: quic-go adds a pending acknowledgement to a packet that has stream data, but
// not to one that has only a datagram. It sends it 25 ms later in a packet of its own, which
// nearly doubles a match's packets. So each datagram goes with one byte on a stream that
// serves nothing else.

// A datagramWriter sends datagrams that carry QUIC's acknowledgements too.
type datagramWriter struct {
	conn   *quic.Conn
	filler *quic.SendStream // nil until first needed, or if the peer allows none
}

var fillerByte = []byte{0}

// send fails only on a connection that has closed.
func (w *datagramWriter) send(datagram []byte) {
	if w.filler == nil {
		w.filler, _ = w.conn.OpenUniStream()
	}
	if w.filler != nil {
		_ = w.filler.TryWriteAll(fillerByte) // a datagram never waits for streams that the peer does not read
	}
	// quic-go puts one datagram in each UDP packet and never holds one back to fill it.
	_ = w.conn.SendDatagram(datagram)
}

// discardFiller reads the peer's filler, which would otherwise use up the flow control window.
func (c *connection) discardFiller() {
	if filler, err := c.quic.AcceptUniStream(c.ctx); err == nil {
		_, _ = io.Copy(io.Discard, filler)
	}
}
