package joining

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	ask byte = iota + 1
	prove
	check
	knock
)

// maxMessage bounds every message but the details.
const maxMessage = 2 * MaxKey

// statuses gives each status byte its meaning. The first is granted.
var statuses = []error{
	nil, ErrNoRoom, ErrWrongPassword, ErrTooManyAttempts, ErrOpen, errOversized, ErrCrowded,
	ErrMustKnock, ErrTurnedAway, ErrTooManyKnocks,
}

type request struct {
	kind           byte
	room, key      []byte // marks
	session, share []byte
	name           string
}

func (q request) encode() []byte {
	var w wire.Writer
	w.Byte(q.kind)
	w.Bytes(q.room)
	switch q.kind {
	case prove:
		w.Bytes(q.session)
		w.Bytes(q.share)
	case check:
		w.Bytes(q.key)
	case knock:
		w.Text(q.name)
	}
	return w
}

func parseRequest(message []byte) (request, error) {
	r := wire.NewReader(message)
	q := request{kind: r.Byte(), room: r.Bytes(markSize)}
	switch q.kind {
	case ask:
	case check:
		q.key = r.Bytes(markSize)
	case prove:
		q.session, q.share = r.Bytes(sessionSize), r.Bytes(shareSize)
	case knock:
		q.name = r.Text(maxName)
	default:
		r.Fail()
	}
	return q, r.End()
}

// A line carries the messages of one exchange.
type line struct {
	in  *bufio.Reader
	out io.Writer
}

func newLine(stream io.ReadWriter) line { return line{bufio.NewReader(stream), stream} }

// allow moves the stream's deadline.
func (l line) allow(d time.Duration) {
	if stream, ok := l.out.(interface{ SetDeadline(time.Time) error }); ok {
		_ = stream.SetDeadline(time.Now().Add(d)) // it fails only on a stream that has closed
	}
}

func (l line) send(message []byte) error { return l.write(nil, message) }

// write does not copy the message, which many visitors may be reading at once.
func (l line) write(before, message []byte) error {
	_, err := l.out.Write(binary.AppendUvarint(before, uint64(len(message))))
	if err == nil && len(message) > 0 {
		_, err = l.out.Write(message)
	}
	return err
}

func (l line) receive(limit int) ([]byte, error) { return p2p.ReadFrame(l.in, limit) }

func (l line) grant(message []byte) error { return l.write([]byte{0}, message) }

// refuse tells the visitor the reason, or returns it if it has no status.
func (l line) refuse(reason error) error {
	status := slices.IndexFunc(statuses, func(known error) bool { return errors.Is(reason, known) })
	if status < 0 {
		return reason
	}
	_, err := l.out.Write([]byte{byte(status)})
	return err
}

// call sends a message and returns what is granted, or the refusal.
func (l line) call(message []byte, limit int) ([]byte, error) {
	if err := l.send(message); err != nil {
		return nil, err
	}
	return l.answer(limit)
}

func (l line) answer(limit int) ([]byte, error) {
	switch status, err := l.in.ReadByte(); {
	case err != nil:
		return nil, err
	case int(status) >= len(statuses):
		return nil, wire.ErrMalformed
	case status > 0:
		return nil, statuses[status]
	}
	return l.receive(limit)
}

const markSize = 16

// Who makes a mark.
const (
	byVisitor byte = iota + 1
	byMember
)

// ends are the two peers of an exchange, as libp2p authenticated them.
type ends struct{ visitor, member peer.ID }

// mark shows that one end knows a room's number, and its key if that is given. It
// tells neither, and is of no use between other peers or in the other direction.
func (e ends) mark(by byte, room uint64, key []byte) []byte {
	return digest(channel(e.visitor, e.member, room), append([]byte{by}, key...))
}

func digest(secret, message []byte) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write(message)
	return mac.Sum(nil)[:markSize]
}
