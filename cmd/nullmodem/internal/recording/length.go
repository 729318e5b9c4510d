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
	r, err := NewReader(file)
	if err != nil {
		return Summary{}, err
	}
	rate := r.Header.FrameRate
	if rate < 1 {
		rate = usualFrameRate
	}
	return Summary{r.Header, time.Duration(float64(r.countSteps(file)) / rate * float64(time.Second))}, nil
}

// countSteps decodes only the last record before each state and before the end. The
// steps between two states are numbered without a gap, so that record gives their count.
func (r *Reader) countSteps(file io.ReadSeeker) (steps int) {
	var body, last []byte
	first := 0
	for {
		kind, err := nextUnchecked(r.from, file, &body)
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
		if err != nil || kind != stateRecord {
			return steps
		}
		last = last[:0]
	}
}

// nextUnchecked returns the next record's kind. It reads steps into body, and seeks
// past anything else in the file that from buffers.
func nextUnchecked(from *bufio.Reader, file io.ReadSeeker, body *[]byte) (kind byte, err error) {
	const maxStepsRecord = MaxSteps*(2+maxSeats*(2+maxInput)) + 32
	size, sizeErr := binary.ReadUvarint(from)
	kind, err = from.ReadByte()
	if errors.Join(sizeErr, err) != nil || size == 0 || size > maxRecord || kind == stepsRecord && size > maxStepsRecord {
		return 0, ErrDamaged
	}
	rest := int(size) - 1 + crcSize
	if kind != stepsRecord {
		_, err = file.Seek(int64(rest-from.Buffered()), io.SeekCurrent)
		from.Reset(file)
		return kind, err
	}
	*body = append((*body)[:0], make([]byte, rest)...)
	_, err = io.ReadFull(from, *body)
	*body = (*body)[:rest-crcSize]
	return kind, err
}
