package guests

import (
	"bytes"
	"encoding/binary"
	"image"
	"slices"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/delta"
	"github.com/nullmodem-net/nullmodem/emu"
)

func numberedFrame(n int) emu.Frame {
	picture := image.NewRGBA(image.Rect(0, 0, 32, 32))
	picture.Pix[4*n] = 0xff
	return emu.Frame{Picture: picture, Sound: slices.Repeat([]int16{int16(n)}, 2*800)}
}

// expectFrame checks that a message takes a page from one frame to another, with so many samples.
func expectFrame(t *testing.T, message []byte, from, to, samples int) {
	t.Helper()
	var earlier, picture delta.Picture
	if from >= 0 {
		earlier.Set(numberedFrame(from).Picture)
	}
	picture.Set(numberedFrame(to).Picture)
	if len(message) < 16+2*samples || int(binary.LittleEndian.Uint16(message[14:])) != samples ||
		!bytes.Equal(message[16+2*samples:], new(delta.Encoder).Append(nil, &earlier, &picture)) {
		t.Fatalf("a message of %d bytes does not lead from frame %d to %d, with %d samples", len(message), from, to, samples)
	}
}

func TestSlowGuestSkipsFramesAndQuickOnesShareThem(t *testing.T) {
	var f feed
	f.begin(48000)
	var quick, twin, slow viewer
	for _, v := range []*viewer{&quick, &twin, &slow} {
		f.add(v)
		f.choose(v, true, true)
	}
	const frames = 100
	for n := range frames {
		f.show(numberedFrame(n))
		for _, v := range []*viewer{&quick, &twin} {
			expectFrame(t, f.next(v), n-1, n, 800)
			must(t, f.acknowledge(v))
		}
		if sent := f.next(&slow) != nil; sent != (n < maxUnshown) {
			t.Fatalf("frame %d: sent to a guest who acknowledges none: %t", n, sent)
		}
		if len(f.latest.encodings) != 1 {
			t.Fatalf("frame %d was encoded %d times", n, len(f.latest.encodings))
		}
	}
	must(t, f.acknowledge(&slow))
	expectFrame(t, f.next(&slow), maxUnshown-1, frames-1, maxSound*48000)
	if len(f.spare) > 2 {
		t.Errorf("%d pictures are spare", len(f.spare))
	}
}

func TestFastSoundIsHalvedAcrossFrames(t *testing.T) {
	h, rate := newHalver(65536)
	got := slices.Clone(h.convert([]int16{2, -2, 4, -4, 10, 0}))
	got = append(got, h.convert([]int16{20, 100})...)
	if want := []int16{3, -3, 15, 50}; rate != 32768 || !slices.Equal(got, want) {
		t.Errorf("got %v at %v, want %v", got, rate, want)
	}
	if stereo := appendSound(nil, []int16{1, 1, 2, 3}, 0)[4:]; !bytes.Equal(stereo, []byte{2, 0, 2, 0, 1, 0, 1, 0, 2, 0, 3, 0}) {
		t.Errorf("stereo is sent as %v", stereo)
	}
}
