package recording

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/nullmodem-net/nullmodem/wire"
)

// Writer appends to a recording. Its first error sticks, and Close returns it.
// Past [MaxFolder] bytes it writes no more, and the recording is cut short.
type Writer struct {
	to   io.WriteCloser
	err  error
	size int
	// keyframe is being compressed and written. Until that is done, the fields
	// above and keyframeAt belong to it.
	keyframe sync.WaitGroup

	keyframeAt   int // the step from which one is due
	first, steps int
	runs         wire.Writer // finished
	run, next    wire.Writer // one step's inputs
	repeats      int
}

// NewWriter begins a recording. Each record reaches to in one write.
func NewWriter(to io.WriteCloser, header Header) *Writer {
	w := &Writer{to: to}
	text, err := json.Marshal(header)
	if w.err = err; err == nil {
		_, w.err = fmt.Fprintf(to, "%s%d\n", magic, Version)
	}
	w.record(headerRecord, text)
	return w
}

func (w *Writer) record(kind byte, body []byte) {
	if w.size += len(body); w.err != nil || w.size > MaxFolder {
		return
	}
	var out wire.Writer
	out.Count(1 + len(body))
	start := len(out)
	out = append(append(out, kind), body...)
	_, w.err = w.to.Write(binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE(out[start:])))
}

// State records the state before a step. Steps since the last fingerprint are dropped.
func (w *Writer) State(step int, state []byte) {
	w.keyframe.Wait()
	w.restart()
	w.state(stateRecord, step, state)
}

// WantsKeyframe reports whether a keyframe is due before a step.
func (w *Writer) WantsKeyframe(step int) bool {
	w.keyframe.Wait()
	return w.keyframeAt > 0 && step >= w.keyframeAt
}

// Keyframe records the state that the steps up to the last fingerprint have led to. A large
// one takes several frames to compress, so that is done in the background: state must not change.
func (w *Writer) Keyframe(step int, state []byte) {
	w.keyframe.Wait()
	w.keyframe.Go(func() { w.state(keyframeRecord, step, state) })
}

func (w *Writer) state(kind byte, step int, state []byte) {
	var body wire.Writer
	body.Count(step)
	body = append(body, s2.EncodeSnappy(nil, state)...)
	w.record(kind, body)
	w.keyframeAt = step + keyframeGap(len(body))
}

// Step notes the inputs of the next step. They are written with the next fingerprint.
func (w *Writer) Step(step int, inputs [][]byte) {
	if w.steps == 0 {
		w.first = step
	}
	w.next = w.next[:0]
	for _, input := range inputs {
		if w.next.Bool(input != nil); input != nil {
			w.next.Bytes(input)
		}
	}
	if !bytes.Equal(w.next, w.run) {
		w.endRun()
		w.run, w.next = w.next, w.run
	}
	w.steps++
	w.repeats++
}

func (w *Writer) endRun() {
	if w.repeats > 0 {
		w.runs.Count(w.repeats)
		w.runs, w.repeats = append(w.runs, w.run...), 0
	}
}

// Fingerprint writes the steps noted so far, with the fingerprint after the last.
// It must be called at least every [MaxSteps].
func (w *Writer) Fingerprint(sum uint64) {
	w.keyframe.Wait()
	if w.endRun(); w.steps > 0 {
		var body wire.Writer
		body.Count(w.first)
		body.Fixed(sum)
		w.record(stepsRecord, append(body, w.runs...))
	}
	w.restart()
}

func (w *Writer) restart() { w.steps, w.repeats, w.runs = 0, 0, w.runs[:0] }

// Close ends the recording at its last fingerprint.
func (w *Writer) Close() error {
	w.keyframe.Wait()
	w.record(endRecord, nil)
	return errors.Join(w.err, w.to.Close())
}
