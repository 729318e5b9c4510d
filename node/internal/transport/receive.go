package transport

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	pool "github.com/libp2p/go-buffer-pool"
	"github.com/libp2p/go-libp2p/core/network"
)

const (
	// StrangerRate is how many packets a second are taken from a peer that is not a member.
	StrangerRate = 100
	// Identities cost nothing, so those at one address are bounded together, and so are all.
	addressRate      = 500
	allStrangersRate = 2000
)

var errRefused = errors.New("packet too large for its sender")

func (c *connection) deliver(packet []byte) {
	r, t := c.remote, c.remote.transport
	allowed := t.trusts(r.peer) || r.stranger.Allow() && c.allowance.Allow() && t.strangers.Allow()
	if allowed {
		t.receive(r.peer, packet)
	}
}

func (c *connection) readDatagrams() {
	for {
		datagram, err := c.quic.ReceiveDatagram(c.ctx)
		if err != nil {
			return
		}
		if len(datagram) > 1 && len(datagram) <= 1+MaxDatagram && datagram[0] == datagramVersion {
			c.gotDatagram.Store(true)
			c.deliver(datagram[1:])
		}
	}
}

func (t *Transport) serveStream(stream network.Stream) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The stream of a connection that has closed ends with it.
	if c := t.connection(stream.Conn()); c != nil && !t.closed {
		t.workers.Go(func() {
			in := inStream{
				stream:  stream,
				heard:   func() { c.heard.Add(1) },
				trusted: func() bool { return t.trusts(c.remote.peer) },
				deliver: c.deliver,
			}
			_ = in.read() // the sender opens another, whatever ended this one
			_ = stream.Reset()
		})
	}
}

// An inStream reads the packets of one stream.
type inStream struct {
	stream  io.ReadWriter
	heard   func()
	trusted func() bool
	deliver func([]byte)

	unreceipted int // bytes of large packets
}

func (in *inStream) read() error {
	reader := bufio.NewReaderSize(in.stream, 2*MaxDatagram)
	buffer := make([]byte, MaxDatagram)
	for {
		if _, err := io.ReadFull(reader, buffer[:headerSize]); err != nil {
			return err
		}
		in.heard()
		var err error
		switch n := binary.BigEndian.Uint32(buffer); {
		case n == 0:
			err = in.answer()
		case n <= MaxDatagram:
			if _, err = io.ReadFull(reader, buffer[:n]); err == nil {
				in.deliver(buffer[:n])
			}
		case n <= MaxPacket && in.trusted():
			err = in.readLarge(reader, int(n))
		default:
			err = errRefused
		}
		if err != nil {
			return err
		}
	}
}

func (in *inStream) readLarge(reader io.Reader, size int) error {
	packet := pool.Get(size)
	defer pool.Put(packet)
	for rest := packet; len(rest) > 0; {
		n, err := io.ReadFull(reader, rest[:min(len(rest), receiptBytes-in.unreceipted)])
		if err != nil {
			return err
		}
		in.heard()
		rest = rest[n:]
		in.unreceipted += n
		if in.unreceipted == receiptBytes {
			in.unreceipted = 0
			if err := in.answer(); err != nil {
				return err
			}
		}
	}
	in.deliver(packet)
	return nil
}

func (in *inStream) answer() error {
	_, err := in.stream.Write([]byte{0})
	return err
}
