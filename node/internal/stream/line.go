package stream

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// maxResent is how much of what was written can be sent again: a minute of a 19,200
// baud line, and less than any transport takes before it is read.
const maxResent = 128 << 10

var errBytesLost = errors.New("the connection broke with too many bytes under way to send them again")

// line is one byte stream over a succession of libp2p streams. A node replaces a
// connection that has been silent for a second, and a Wi-Fi hiccup must not unplug
// a game. One goroutine may read while another writes, and Read reconnects.
type line struct {
	connect  func(context.Context) (network.Stream, error)
	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	current  atomic.Pointer[leg]
	received uint64 // Read's

	writing sync.Mutex
	sent    uint64
	tail    []byte // the last of those bytes
}

type leg struct {
	network.Stream
	replaced chan struct{}
}

func newLine(connect func(context.Context) (network.Stream, error)) *line {
	l := &line{connect: connect}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

// resume finds a stream, on which each side sends what the other has not had.
func (l *line) resume(ctx context.Context) error {
	for range retry.Every(ctx, callAgain) {
		stream, err := l.connect(ctx)
		if err != nil {
			return err
		}
		stop := context.AfterFunc(ctx, func() { _ = stream.Reset() })
		err = l.catchUp(stream)
		inTime := stop()
		if inTime && err == nil {
			return nil
		}
		_ = stream.Reset()
		if errors.Is(err, errBytesLost) {
			return err
		}
	}
	return ctx.Err()
}

func (l *line) catchUp(stream network.Stream) error {
	var theirs uint64
	if err := errors.Join(binary.Write(stream, binary.BigEndian, l.received), binary.Read(stream, binary.BigEndian, &theirs)); err != nil {
		return err
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	missing := l.sent - theirs
	if theirs > l.sent || missing > uint64(min(len(l.tail), maxResent)) {
		return errBytesLost
	}
	if missing > 0 {
		if _, err := stream.Write(l.tail[len(l.tail)-int(missing):]); err != nil {
			return err
		}
	}
	if old := l.current.Swap(&leg{stream, make(chan struct{})}); old != nil {
		close(old.replaced)
	}
	return nil
}

func (l *line) Read(p []byte) (int, error) {
	for l.ctx.Err() == nil {
		stream := l.current.Load()
		n, err := stream.Read(p)
		l.received += uint64(n)
		if n > 0 || err == nil {
			return n, nil
		}
		if errors.Is(err, io.EOF) || l.ctx.Err() != nil {
			return 0, err
		}
		_ = stream.Reset() // which ends a Write that is under way
		if err := l.resume(l.ctx); err != nil {
			return 0, err
		}
	}
	return 0, net.ErrClosed
}

func (l *line) Write(p []byte) (int, error) {
	l.writing.Lock()
	if len(l.tail) > 2*maxResent {
		l.tail = append(l.tail[:0], l.tail[len(l.tail)-maxResent:]...)
	}
	l.tail, l.sent = append(l.tail, p...), l.sent+uint64(len(p))
	stream := l.current.Load()
	_, err := stream.Write(p)
	l.writing.Unlock()
	if err != nil {
		select {
		case <-stream.replaced: // and p was sent again
		case <-l.ctx.Done():
			return 0, net.ErrClosed
		}
	}
	return len(p), nil
}

// Close interrupts a Read or Write, and still delivers what has been written.
func (l *line) Close() error {
	l.cancel()
	stream := l.current.Load()
	_ = stream.SetDeadline(time.Now()) // it fails only on a stream that is over
	return stream.Close()
}
