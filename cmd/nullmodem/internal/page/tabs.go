package page

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/nullmodem-net/nullmodem/emu"
)

// The first two bytes of a binary message.
const (
	kindPicture = 1 // down: its width, height, aspect and pixels
	kindSound   = 2 // down: its rate and samples
	kindDrawn   = 1 // up: the last picture is on the canvas
	kindPads    = 2 // up
)

const (
	soundHeader = 8
	// maxSound is the seconds of sound that may wait for a tab. Older sound is dropped.
	maxSound = 0.15
	// maxTexts is how many replies and notices may wait for a tab before it is cut off.
	maxTexts = 256
	// maxMissed is how many notices are kept for the next tab while none is open.
	maxMissed = 4
)

// tabs holds what the open tabs are to be sent. No method waits for one of them.
type tabs struct {
	pads pads
	// onWatch, if set, is told whether any tab has the game on show, when that may have changed.
	onWatch func(bool)

	mu       sync.Mutex
	open     []*tab // the one that last had the focus comes last
	sections map[string]json.RawMessage
	picture  []byte
	pictures int
	missed   [][]byte
}

func (ts *tabs) add(t *tab) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.open = slices.Insert(ts.open, 0, t)
	t.texts, ts.missed = ts.missed, nil
	t.wake()
}

func (ts *tabs) remove(t *tab) {
	ts.attend(t, false, false)
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.open = slices.DeleteFunc(ts.open, func(other *tab) bool { return other == t })
}

func (ts *tabs) count() int {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return len(ts.open)
}

// attend notes whether a tab has the game on show, and whether it has the focus.
func (ts *tabs) attend(t *tab, watching, focused bool) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if watching && !t.watching {
		t.picture = 0 // a paused game will make no other
	}
	t.watching = watching
	if ts.onWatch != nil {
		ts.onWatch(slices.ContainsFunc(ts.open, func(t *tab) bool { return t.watching }))
	}
	if focused != t.focused {
		ts.pads.set([maxLocals]wirePad{})
	}
	if focused {
		for _, other := range ts.open {
			other.focused = false
		}
		ts.open = append(slices.DeleteFunc(ts.open, func(other *tab) bool { return other == t }), t)
	}
	t.focused = focused
	t.wake()
}

func (ts *tabs) press(t *tab, all [maxLocals]wirePad) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t.focused {
		ts.pads.set(all)
	}
}

func (ts *tabs) drawn(t *tab) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t.drawing = false
	t.wake()
}

// show replaces the picture that waits for the tabs, and adds the frame's sound for
// one of them, since two would echo.
func (ts *tabs) show(frame emu.Frame, sampleRate float64) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if frame.Picture != nil {
		ts.picture = appendPicture(ts.picture[:0], frame)
		ts.pictures++
	}
	heard := len(frame.Sound) == 0
	for _, t := range slices.Backward(ts.open) {
		if !t.watching {
			continue
		}
		if !heard {
			t.sound, heard = appendSound(t.sound, frame.Sound, sampleRate), true
		}
		t.wake()
	}
}

// blank forgets the last picture of a game that is over.
func (ts *tabs) blank() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.picture = nil
}

func appendPicture(message []byte, frame emu.Frame) []byte {
	picture := frame.Picture
	size := picture.Rect.Size()
	for _, field := range []int{kindPicture, 0, size.X, size.Y} {
		message = binary.LittleEndian.AppendUint16(message, uint16(field))
	}
	message = binary.LittleEndian.AppendUint32(message, math.Float32bits(float32(frame.Aspect)))
	for y := range size.Y {
		message = append(message, picture.Pix[y*picture.Stride:][:4*size.X]...)
	}
	return message
}

func appendSound(message []byte, samples []int16, rate float64) []byte {
	if len(message) == 0 {
		message = binary.LittleEndian.AppendUint32(message, kindSound)
		message = binary.LittleEndian.AppendUint32(message, math.Float32bits(float32(rate)))
	}
	for _, sample := range samples {
		message = binary.LittleEndian.AppendUint16(message, uint16(sample))
	}
	if excess := len(message) - soundHeader - 4*int(maxSound*rate); excess > 0 {
		message = slices.Delete(message, soundHeader, soundHeader+excess)
	}
	return message
}

// publish replaces sections of the state. Each tab is sent those that differ from its own.
func (ts *tabs) publish(sections map[string]any) {
	encoded := make(map[string]json.RawMessage, len(sections))
	for name, value := range sections {
		encoded[name] = encode(value)
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.sections == nil {
		ts.sections = map[string]json.RawMessage{}
	}
	maps.Copy(ts.sections, encoded)
	for _, t := range ts.open {
		t.wake()
	}
}

// notify shows a sentence on every tab, or on the next if none is open.
func (ts *tabs) notify(text string, bad bool) {
	message := encode(map[string]any{"notice": text, "bad": bad})
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.open {
		t.queue(message)
	}
	if len(ts.open) == 0 {
		ts.missed = append(ts.missed[max(len(ts.missed)+1-maxMissed, 0):], message)
	}
}

func (ts *tabs) reply(t *tab, reply any) {
	message := encode(reply)
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t.queue(message)
}

// due moves all that a tab may be sent now into batch, whose memory it reuses.
func (ts *tabs) due(t *tab, batch *batch) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	batch.picture = batch.picture[:0]
	if t.watching && !t.drawing && t.picture != ts.pictures && ts.picture != nil {
		batch.picture = append(batch.picture, ts.picture...)
		t.picture, t.drawing = ts.pictures, true
	}
	batch.sound, t.sound = t.sound, batch.sound[:0]
	batch.texts, t.texts = t.texts, nil
	batch.state = nil
	for name, text := range ts.sections {
		if !bytes.Equal(t.sections[name], text) {
			if batch.state == nil {
				batch.state = map[string]json.RawMessage{}
			}
			batch.state[name] = text
		}
		// Comparing a section with its very self is then quick, however long it is.
		t.sections[name] = text
	}
}

// encode is for this package's own values, which always have a JSON form.
func encode(value any) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
