package wire_test

import (
	"bytes"
	"errors"
	"math"
	"testing"

	"github.com/nullmodem-net/nullmodem/wire"
)

func TestEachKindHasItsLayout(t *testing.T) {
	for _, c := range []struct {
		name  string
		write func(*wire.Writer)
		want  string
	}{
		{"an integer under 128 takes a byte", func(w *wire.Writer) { w.Uint(127) }, "\x7f"},
		{"128 takes two", func(w *wire.Writer) { w.Uint(128) }, "\x80\x01"},
		{"a count is a varint", func(w *wire.Writer) { w.Count(300) }, "\xac\x02"},
		{"signed integers zigzag", func(w *wire.Writer) { w.Int(-1); w.Int(1); w.Int(-64) }, "\x01\x02\x7f"},
		{"a float is its eight bytes", func(w *wire.Writer) { w.Float(1.5) }, "\x00\x00\x00\x00\x00\x00\xf8\x3f"},
		{"a name is little-endian", func(w *wire.Writer) { w.Fixed(0x0102) }, "\x02\x01\x00\x00\x00\x00\x00\x00"},
		{"a string is UTF-8 behind its length", func(w *wire.Writer) { w.Text("né") }, "\x03n\xc3\xa9"},
		{"bytes follow their length", func(w *wire.Writer) { w.Bytes([]byte{0xff}); w.Bytes(nil) }, "\x01\xff\x00"},
		{"a bool takes a byte", func(w *wire.Writer) { w.Bool(true); w.Bool(false) }, "\x01\x00"},
	} {
		var w wire.Writer
		if c.write(&w); string(w) != c.want {
			t.Errorf("%s: wrote % x, want % x", c.name, w, c.want)
		}
	}
}

func TestMalformedMessagesFail(t *testing.T) {
	for _, c := range []struct {
		name    string
		message string
		read    func(*wire.Reader)
	}{
		{"no byte", "", func(r *wire.Reader) { r.Byte() }},
		{"a bool of 2", "\x02", func(r *wire.Reader) { r.Bool() }},
		{"a varint cut short", "\x80", func(r *wire.Reader) { r.Uint() }},
		{"a varint of 65 bits", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02", func(r *wire.Reader) { r.Uint() }},
		{"a count past its limit", "\x05", func(r *wire.Reader) { r.Count(4) }},
		{"a count with a negative limit", "\x00", func(r *wire.Reader) { r.Count(-1) }},
		{"a float of seven bytes", "1234567", func(r *wire.Reader) { r.Float() }},
		{"bytes cut short", "\x03ab", func(r *wire.Reader) { r.Bytes(8) }},
		{"bytes past their limit", "\x03abc", func(r *wire.Reader) { r.Bytes(2) }},
		{"a length of 2^63-1", "\xff\xff\xff\xff\xff\xff\xff\xff\x7f", func(r *wire.Reader) { r.Bytes(math.MaxInt) }},
		{"text that is not UTF-8", "\x01\xff", func(r *wire.Reader) { r.Text(8) }},
		{"a byte left over", "\x01\x02", func(r *wire.Reader) { r.Byte() }},
	} {
		r := wire.NewReader([]byte(c.message))
		if c.read(r); !errors.Is(r.End(), wire.ErrMalformed) {
			t.Errorf("%s: got %v, want ErrMalformed", c.name, r.End())
		}
	}
}

func TestFirstErrorSticksAndLaterReadsGiveZero(t *testing.T) {
	r := wire.NewReader([]byte("\x09\x01\x01\x01\x01\x01\x01\x01\x01\x01\x01"))
	r.Count(8)
	if r.Byte() != 0 || r.Uint() != 0 || r.Fixed() != 0 || r.Text(8) != "" || len(r.Rest()) != 0 || r.More() {
		t.Error("a read after an error gave something")
	}
	if r.Err() == nil {
		t.Error("the error was forgotten")
	}
}

func TestAppendingToReadBytesLeavesTheMessageAlone(t *testing.T) {
	r := wire.NewReader([]byte{1, 'a', 7})
	if got := append(r.Bytes(1), 'b'); string(got) != "ab" || r.Byte() != 7 {
		t.Error("appending overwrote the next field")
	}
}

func FuzzValuesReadBackExactly(f *testing.F) {
	f.Add(uint64(0), int64(0), uint64(0), []byte{}, false)
	f.Add(uint64(math.MaxUint64), int64(math.MinInt64), math.Float64bits(math.NaN()), []byte("né"), true)
	f.Add(uint64(128), int64(math.MaxInt64), uint64(1<<63), []byte{0xff, 0}, true)
	f.Fuzz(func(t *testing.T, u uint64, i int64, bits uint64, b []byte, flag bool) {
		text := string(bytes.ToValidUTF8(b, []byte("?")))
		var w wire.Writer
		w.Uint(u)
		w.Int(i)
		w.Float(math.Float64frombits(bits))
		w.Bytes(b)
		w.Text(text)
		w.Bool(flag)
		read := func(message []byte) (same bool, err error) {
			r := wire.NewReader(message)
			same = r.Uint() == u && r.Int() == i && math.Float64bits(r.Float()) == bits &&
				bytes.Equal(r.Bytes(len(b)), b) && r.Text(len(text)) == text && r.Bool() == flag
			return same, r.End()
		}
		if same, err := read(w); !same || err != nil {
			t.Fatalf("% x did not read back: %v", w, err)
		}
		if same, err := read(w[:u%uint64(len(w))]); same && err == nil {
			t.Fatalf("a part of % x read as the whole", w)
		}
	})
}

func FuzzReader(f *testing.F) {
	f.Add([]byte{0, 1, 2, 3, 4, 5, 6, 7}, []byte("\x07\x01\x80\x01\x03\x0212345678\x02ab\x03n\xc3\xa9"))
	f.Fuzz(func(t *testing.T, reads, message []byte) {
		const limit = 16
		r, taken := wire.NewReader(message), 0
		for _, read := range reads {
			failed, size := r.Err() != nil, 0
			switch read % 8 {
			case 0:
				r.Byte()
			case 1:
				r.Bool()
			case 2:
				r.Uint()
			case 3:
				r.Int()
			case 4:
				if n := r.Count(limit); n < 0 || n > limit {
					t.Fatalf("a count of %d", n)
				}
			case 5:
				r.Float()
			case 6:
				size = len(r.Bytes(limit))
			case 7:
				size = len(r.Text(limit))
			}
			if taken += size; size > limit || taken > len(message) || failed && (r.Err() == nil || size > 0) {
				t.Fatalf("read %d gave %d bytes and %v", read%8, size, r.Err())
			}
		}
	})
}
