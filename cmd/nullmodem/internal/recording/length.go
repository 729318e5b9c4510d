package recording

import (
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
// it can be read. It unpacks no state.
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
	return Summary{r.Header, time.Duration(float64(r.countSteps()) / rate * float64(time.Second))}, nil
}

// countSteps decodes only the last record before each state and before the end. The
// steps between two states are numbered without a gap, so that record gives their count.
func (r *Reader) countSteps() (steps int) {
	var last []byte
	first := 0
	for {
		kind, body, err := r.record(maxRecord)
		if err == nil && kind == stepsRecord {
			if len(last) == 0 {
				first = wire.NewReader(body).Count(maxStep)
			}
			last = body
			continue
		}
		fields := wire.NewReader(last)
		part := Part{Step: fields.Count(maxStep)}
		r.readSteps(fields, &part)
		steps += max(part.Step+len(part.Inputs)-first, 0)
		if err != nil || kind != stateRecord {
			return steps
		}
		last = nil
	}
}
