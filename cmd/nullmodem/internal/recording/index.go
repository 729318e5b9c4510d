package recording

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"

	"github.com/nullmodem-net/nullmodem/wire"
)

// usualFrameRate stands in for that of a header which gives none.
const usualFrameRate = 60

// Summary is what a list shows of a recording.
type Summary struct {
	Header
	// Length is how long it takes to play, so pauses and outages do not count.
	Length time.Duration
}

// Summarize reads the header of the recording at path, and counts its steps as far as
// it can be read. It seeks past states, and checks only the header.
func Summarize(path string) (Summary, error) {
	file, err := os.Open(path)
	if err != nil {
		return Summary{}, err
	}
	defer file.Close()
	s, err := NewSeeker(file)
	if err != nil {
		return Summary{}, err
	}
	return Summary{s.Header, time.Duration(float64(s.Frames) / s.Header.Rate() * float64(time.Second))}, nil
}

// Rate is the steps in a second.
func (h Header) Rate() float64 {
	if h.FrameRate < 1 {
		return usualFrameRate
	}
	return h.FrameRate
}

// maxMarks bounds an index. It is enough for a keyframe every five seconds of a fortnight.
const maxMarks = 1 << 18

// mark is a place from which a recording can be played.
type mark struct {
	frame  int
	size   int   // of its state, compressed
	offset int64 // of its record; or of the next, if the state is not in the file but here:
	step   int
	packed []byte
}

// index counts the steps from an offset on, and lists the states and keyframes. It decodes
// only the last record before each of those and before the end. The steps between two
// are numbered without a gap, so that record gives their count.
func (r *Reader) index(file io.ReadSeeker, offset int64) (steps int, marks []mark) {
	var body, last []byte
	first := 0
	for {
		kind, size, err := nextUnchecked(r.from, file, &body)
		at := offset
		offset += int64(size)
		if err == nil && kind == stepsRecord {
			if len(last) == 0 {
				first = wire.NewReader(body).Count(maxStep)
			}
			body, last = last, body
			continue
		}
		fields := wire.NewReader(last)
		part := Part{Step: fields.Count(maxStep)}
		r.readSteps(fields, &part)
		steps += max(part.Step+len(part.Inputs)-first, 0)
		if err != nil || kind != stateRecord && kind != keyframeRecord {
			return steps, marks
		}
		if len(marks) < maxMarks {
			marks = append(marks, mark{frame: steps, size: size, offset: at})
		}
		last, first = last[:0], 0
	}
}

// nextUnchecked returns the next record's kind and whole size. It reads steps into body,
// and seeks past anything else in the file that from buffers.
func nextUnchecked(from *bufio.Reader, file io.ReadSeeker, body *[]byte) (kind byte, whole int, err error) {
	const maxStepsRecord = MaxSteps*(2+maxSeats*(2+maxInput)) + 32
	size, sizeErr := binary.ReadUvarint(from)
	kind, err = from.ReadByte()
	if errors.Join(sizeErr, err) != nil || size == 0 || size > maxRecord || kind == stepsRecord && size > maxStepsRecord {
		return 0, 0, ErrDamaged
	}
	rest := int(size) - 1 + crcSize
	whole = len(binary.AppendUvarint(nil, size)) + 1 + rest
	if kind != stepsRecord {
		_, err = file.Seek(int64(rest-from.Buffered()), io.SeekCurrent)
		from.Reset(file)
		return kind, whole, err
	}
	*body = append((*body)[:0], make([]byte, rest)...)
	_, err = io.ReadFull(from, *body)
	*body = (*body)[:rest-crcSize]
	return kind, whole, err
}
