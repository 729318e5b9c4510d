// Package wire writes numbers, strings and byte strings into messages and reads
// them back exactly.
//
// Unsigned integers are varints, so one under 128 takes a byte; signed ones are
// zigzag varints. Floats and 64-bit names take eight little-endian bytes.
// Strings and byte strings follow their length.
//
// A Reader is safe on hostile input: it never panics and never allocates more
// than the message's own size. Its first error sticks and every later read
// gives zero, so a parser reads all its fields and checks once.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
	"unicode/utf8"
)

// ErrMalformed is the error of a Reader whose message is cut short, holds a
// value past the limit that the caller gave, or goes on after its last field.
var ErrMalformed = errors.New("malformed message")

// Writer is a message being written. The zero value is an empty message, and
// converting a slice to a Writer appends to that slice.
type Writer []byte

// Byte writes one byte.
func (w *Writer) Byte(v byte) { *w = append(*w, v) }

// Bool writes one byte, 1 or 0.
func (w *Writer) Bool(v bool) {
	if v {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// Uint writes a varint.
func (w *Writer) Uint(v uint64) { *w = binary.AppendUvarint(*w, v) }

// Int writes a zigzag varint.
func (w *Writer) Int(v int64) { *w = binary.AppendVarint(*w, v) }

// Count writes a length, index or other number that is never negative.
func (w *Writer) Count(v int) { w.Uint(uint64(v)) }

// Fixed writes eight bytes: the short form of a hash or a random name.
func (w *Writer) Fixed(v uint64) { *w = binary.LittleEndian.AppendUint64(*w, v) }

// Float writes a float's eight bytes.
func (w *Writer) Float(v float64) { w.Fixed(math.Float64bits(v)) }

// Bytes writes a length and then v.
func (w *Writer) Bytes(v []byte) {
	w.Count(len(v))
	*w = append(*w, v...)
}

// Text writes a length and then v, which must be UTF-8 to be read back.
func (w *Writer) Text(v string) {
	w.Count(len(v))
	*w = append(*w, v...)
}

// Reader reads a message's fields in the order in which they were written.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a Reader of message.
func NewReader(message []byte) *Reader { return &Reader{rest: message} }

// Fail marks the message as malformed, for a parser that has read a value that
// makes no sense.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// Err reports whether any read so far has failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// End is like Err, but also fails if any of the message is unread.
func (r *Reader) End() error {
	if r.More() {
		r.Fail()
	}
	return r.Err()
}

// More reports whether any of the message is unread.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Rest reads all that is left. The result shares the message's memory.
func (r *Reader) Rest() []byte { return r.take(len(r.rest)) }

func (r *Reader) take(n int) []byte {
	if n > len(r.rest) {
		r.Fail()
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

// Bool reads one byte, which must be 1 or 0.
func (r *Reader) Bool() bool {
	b := r.Byte()
	if b > 1 {
		r.Fail()
	}
	return b == 1
}

// Uint reads a varint.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Int reads a zigzag varint.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Count reads a number from 0 to limit.
func (r *Reader) Count(limit int) int {
	v := r.Uint()
	if limit < 0 || v > uint64(limit) {
		r.Fail()
		return 0
	}
	return int(v)
}

// Fixed reads eight bytes.
func (r *Reader) Fixed() uint64 {
	if b := r.take(8); b != nil {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Float reads a float.
func (r *Reader) Float() float64 { return math.Float64frombits(r.Fixed()) }

// Bytes reads a byte string of at most limit bytes. The result shares the
// message's memory.
func (r *Reader) Bytes(limit int) []byte { return r.take(r.Count(limit)) }

// Text reads a UTF-8 string of at most limit bytes.
func (r *Reader) Text(limit int) string {
	b := r.Bytes(limit)
	if !utf8.Valid(b) {
		r.Fail()
		return ""
	}
	return string(b)
}
