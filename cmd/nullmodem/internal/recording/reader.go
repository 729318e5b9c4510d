package recording

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/nullmodem-net/nullmodem/wire"
)

// Why a recording cannot be read, or read on.
var (
	ErrNotRecording = errors.New("not a nullmodem recording")
	ErrNewer        = errors.New("it is from a newer nullmodem")
	ErrCutShort     = errors.New("the recording is cut short")
	ErrDamaged      = errors.New("the recording is damaged")
)

// Reader reads a recording a part at a time.
type Reader struct {
	Header Header
	from   *bufio.Reader
}

// NewReader reads a recording's header.
func NewReader(from io.Reader) (*Reader, error) {
	r := &Reader{from: bufio.NewReader(from)}
	line, _ := r.from.ReadSlice('\n') // any failure leaves a line that does not fit
	text, named := strings.CutPrefix(string(line), magic)
	version, err := strconv.Atoi(strings.TrimSuffix(text, "\n"))
	if !named || err != nil || version < 1 {
		return nil, ErrNotRecording
	}
	if version > Version {
		return nil, fmt.Errorf("%w: it has format %d, and this one reads up to %d; update nullmodem to play it", ErrNewer, version, Version)
	}
	kind, body, err := r.record(maxHeader)
	if err != nil {
		return nil, err
	}
	if kind != headerRecord || json.Unmarshal(body, &r.Header) != nil || len(r.Header.Players) == 0 || len(r.Header.Players) > maxSeats {
		return nil, ErrDamaged
	}
	return r, nil
}

func (r *Reader) record(limit uint64) (kind byte, body []byte, err error) {
	size, err := binary.ReadUvarint(r.from)
	if err != nil {
		return 0, nil, ErrCutShort
	}
	if size == 0 || size > limit {
		return 0, nil, r.fault()
	}
	var buf bytes.Buffer // grows with what is there, not with what is claimed
	if _, err := io.CopyN(&buf, r.from, int64(size)+crcSize); errors.Is(err, io.EOF) {
		return 0, nil, ErrCutShort
	} else if err != nil {
		return 0, nil, err
	}
	data := buf.Bytes()
	if crc32.ChecksumIEEE(data[:size]) != binary.LittleEndian.Uint32(data[size:]) {
		return 0, nil, r.fault()
	}
	return data[0], data[1:size], nil
}

// fault names a bad record. If only zeros follow, a power cut kept the file's
// last blocks from the disk.
func (r *Reader) fault() error {
	for {
		if b, err := r.from.ReadByte(); err != nil {
			return ErrCutShort
		} else if b != 0 {
			return ErrDamaged
		}
	}
}

// Next returns the next part, or io.EOF after the last of a whole recording. It passes
// over keyframes.
func (r *Reader) Next() (Part, error) {
	for {
		kind, body, err := r.record(maxRecord)
		if err != nil {
			return Part{}, err
		}
		if kind != keyframeRecord {
			return r.parse(kind, body)
		}
	}
}

func (r *Reader) parse(kind byte, body []byte) (Part, error) {
	if kind == endRecord {
		return Part{}, io.EOF
	}
	fields := wire.NewReader(body)
	part := Part{Step: fields.Count(maxStep)}
	switch kind {
	case stateRecord, keyframeRecord:
		packed := fields.Rest()
		if size, err := s2.DecodedLen(packed); err != nil || size > MaxState {
			fields.Fail()
		} else if part.State, err = s2.Decode([]byte{}, packed); err != nil {
			fields.Fail()
		}
	case stepsRecord:
		r.readSteps(fields, &part)
	default:
		fields.Fail()
	}
	if fields.End() != nil {
		return Part{}, ErrDamaged
	}
	return part, nil
}

func (r *Reader) readSteps(fields *wire.Reader, part *Part) {
	for part.Fingerprint = fields.Fixed(); fields.More(); {
		repeats, inputs := fields.Count(MaxSteps-len(part.Inputs)), make([][]byte, len(r.Header.Players))
		for seat := range inputs {
			if fields.Bool() {
				inputs[seat] = append([]byte{}, fields.Bytes(maxInput)...)
			}
		}
		for range repeats {
			part.Inputs = append(part.Inputs, inputs)
		}
	}
	if len(part.Inputs) == 0 {
		fields.Fail()
	}
}
