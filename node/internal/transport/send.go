package transport

import (
	"errors"
	"io"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/multiformats/go-multistream"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

const (
	// receiptBytes of large packets earn one byte in reply.
	receiptBytes = 8 << 10
	// A small packet waits behind at most streamWindow bytes of large ones in a
	// TCP socket. QUIC has pace instead, and quicWindow only bounds the receipts.
	streamWindow = 32 << 10
	quicWindow   = 2 << 20
	// datagramRoom is the part of the congestion window that large packets leave
	// free. quic-go stops growing a window with three full packets to spare.
	datagramRoom = 3400
	minChunk     = 600

	streamTimeout = 10 * time.Second
	reopenDelay   = 250 * time.Millisecond
)

// An outStream sends one size of packet on one connection. It opens its stream when
// first needed, and again only after that has failed.
type outStream struct {
	connection *connection
	size       size

	stream     network.Stream
	negotiated io.ReadWriter
	unreceived int       // bytes for which no receipt has been read
	due        time.Time // when pace allows the next chunk
}

// send loses the frame if the stream fails, as it does when the peer refuses it.
func (o *outStream) send(frame []byte) {
	err := o.open()
	if err == nil && o.size == small {
		_, err = o.negotiated.Write(frame)
	} else if err == nil {
		err = o.trickle(frame)
	}
	if err == nil {
		return
	}
	if o.stream != nil {
		_ = o.stream.Reset()
	}
	*o = outStream{connection: o.connection, size: o.size}
	retry.Sleep(o.connection.ctx, reopenDelay)
}

func (o *outStream) open() error {
	if o.stream != nil {
		return nil
	}
	c := o.connection
	stream, err := c.conn.NewStream(network.WithAllowLimitedConn(c.ctx, "room"))
	if err != nil {
		return err
	}
	// The first packet does not wait a round trip for the protocol to be agreed.
	negotiated := multistream.NewMSSelect(stream, ProtocolID)
	o.stream, o.negotiated = stream, negotiated
	if o.size == small {
		c.remote.transport.workers.Go(func() { c.readAnswers(stream, negotiated) })
	}
	return stream.SetProtocol(ProtocolID)
}

// readAnswers hears the answers to probes. Being refused is an answer too.
func (c *connection) readAnswers(stream network.Stream, answers io.Reader) {
	defer func() { _ = stream.Reset() }()
	buffer := make([]byte, 16)
	for {
		_, err := answers.Read(buffer)
		if err == nil || errors.Is(err, multistream.ErrNotSupported[protocol.ID]{}) {
			c.heard.Add(1)
		}
		if err != nil {
			return
		}
	}
}

// trickle writes a large frame no faster than leaves room for small ones.
func (o *outStream) trickle(frame []byte) error {
	o.unreceived -= headerSize // receipts count packets alone
	for len(frame) > 0 {
		chunk, window := min(len(frame), receiptBytes), streamWindow
		if o.connection.quic != nil {
			chunk, window = o.pace(chunk), quicWindow
		}
		if err := o.stream.SetDeadline(time.Now().Add(streamTimeout)); err != nil {
			return err
		}
		for o.unreceived >= window {
			var receipts [64]byte
			n, err := o.negotiated.Read(receipts[:])
			if err != nil {
				return err
			}
			o.unreceived -= n * receiptBytes
			o.connection.heard.Add(1)
		}
		if _, err := o.negotiated.Write(frame[:chunk]); err != nil {
			return err
		}
		o.unreceived += chunk
		frame = frame[chunk:]
	}
	return nil
}

// pace waits until up to n more bytes fit the congestion window, and says how
// many. Datagrams go first in quic-go, but not past a window that a stream has filled.
func (o *outStream) pace(n int) int {
	retry.Sleep(o.connection.ctx, time.Until(o.due))
	stats := o.connection.quic.ConnectionStats()
	perTrip := max(int(stats.CongestionWindow)-datagramRoom, minChunk)
	n = min(n, max(perTrip/8, minChunk))
	// Timers fire up to a millisecond late, and that time is made up.
	if earliest := time.Now().Add(-time.Millisecond); o.due.Before(earliest) {
		o.due = earliest
	}
	o.due = o.due.Add(stats.SmoothedRTT * time.Duration(n) / time.Duration(perTrip))
	return n
}
