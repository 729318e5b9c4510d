package guests

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/delta"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/wake"
)

// A guest is sent another frame only while fewer than maxUnshown, of under maxUnshownBytes
// together, are unacknowledged. Three keep 60 frames a second over a round trip of 50 ms.
const maxUnshown, maxUnshownBytes = 3, 32 << 10

// feed holds the latest picture, and what each guest is still to be sent. The frame loop
// only copies into it; each guest's own goroutine encodes.
type feed struct {
	mu       sync.Mutex
	viewers  []*viewer
	latest   *picture
	spare    []*picture
	pictures uint64
	rate     float64
	halver   halver
}

// picture is one frame's. Its pixels do not change while it has users.
type picture struct {
	delta.Picture
	number uint64
	aspect float64

	// Guarded by feed.mu.
	users int
	// encodings are by the number of the earlier picture. Guests who keep up share one.
	encodings map[uint64]*encoding
}

type encoding struct {
	once sync.Once
	data []byte
}

// viewer is one socket's place in the feed.
type viewer struct {
	news chan struct{}

	// Guarded by feed.mu.
	wantsPicture, wantsSound bool
	has                      *picture // the last that was sent
	unshown                  []int    // the sizes of the messages that are unacknowledged
	sound                    []int16

	// These belong to the socket's writer.
	encoder delta.Encoder
	message []byte
}

func (f *feed) add(v *viewer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.viewers = append(f.viewers, v)
}

func (f *feed) remove(v *viewer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.viewers = slices.DeleteFunc(f.viewers, func(other *viewer) bool { return other == v })
	f.release(v.has)
}

// release lets go of a picture, which may be nil.
func (f *feed) release(p *picture) {
	if p == nil {
		return
	}
	p.users--
	if p.users == 0 {
		clear(p.encodings)
		f.spare = append(f.spare, p)
	}
}

// begin forgets the last game.
func (f *feed) begin(sampleRate float64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.release(f.latest)
	f.latest = nil
	f.halver, f.rate = newHalver(sampleRate)
	for _, v := range f.viewers {
		v.sound = v.sound[:0]
	}
}

func (f *feed) show(frame emu.Frame) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if frame.Picture != nil {
		f.release(f.latest)
		if len(f.spare) == 0 {
			f.spare = append(f.spare, &picture{encodings: map[uint64]*encoding{}})
		}
		f.pictures++
		f.latest, f.spare = f.spare[len(f.spare)-1], f.spare[:len(f.spare)-1]
		f.latest.Set(frame.Picture)
		f.latest.number, f.latest.aspect, f.latest.users = f.pictures, frame.Aspect, 1
	}
	sound := f.halver.convert(frame.Sound)
	for _, v := range f.viewers {
		if v.wantsSound {
			v.sound = keepLatest(append(v.sound, sound...), f.rate)
		}
		if v.wantsSound || v.wantsPicture {
			wake.Poke(v.news)
		}
	}
}

func (f *feed) choose(v *viewer, picture, sound bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	v.wantsPicture, v.wantsSound, v.sound = picture, sound, v.sound[:0]
	wake.Poke(v.news)
}

func (f *feed) acknowledge(v *viewer) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(v.unshown) == 0 {
		return errBadMessage
	}
	v.unshown = slices.Delete(v.unshown, 0, 1)
	wake.Poke(v.news)
	return nil
}

func (v *viewer) isBehind() bool {
	size := 0
	for _, n := range v.unshown {
		size += n
	}
	return len(v.unshown) >= maxUnshown || size >= maxUnshownBytes
}

// next returns the message that a viewer is due, or nil. It is valid until the next call.
func (f *feed) next(v *viewer) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	hasNews := v.wantsPicture && f.latest != nil && f.latest != v.has
	if v.isBehind() || !hasNews && len(v.sound) == 0 {
		return nil
	}
	var shape picture
	if hasNews {
		shape = *f.latest
	}
	v.message = binary.LittleEndian.AppendUint16(v.message[:0], uint16(shape.Width))
	v.message = binary.LittleEndian.AppendUint16(v.message, uint16(shape.Height))
	v.message = binary.LittleEndian.AppendUint32(v.message, math.Float32bits(float32(shape.aspect)))
	v.message, v.sound = appendSound(v.message, v.sound, f.rate), v.sound[:0]
	if hasNews {
		v.message = append(v.message, f.encodeLatest(v)...)
	}
	v.unshown = append(v.unshown, len(v.message))
	return v.message
}

// encodeLatest moves a viewer on to the latest picture. It unlocks f.mu while it encodes.
func (f *feed) encodeLatest(v *viewer) []byte {
	had, latest := v.has, f.latest
	defer f.release(had)
	v.has = latest
	latest.users++
	var earlier *delta.Picture
	var number uint64
	if had != nil {
		earlier, number = &had.Picture, had.number
	}
	e := latest.encodings[number]
	if e == nil {
		e = new(encoding)
		latest.encodings[number] = e
	}
	f.mu.Unlock()
	defer f.mu.Lock()
	e.once.Do(func() { e.data = v.encoder.Append(nil, earlier, &latest.Picture) })
	return e.data
}
