package recording

import (
	"bytes"
	"fmt"
	"testing"
)

// counting records 1,000 steps from number 7 on, and after an outage 1,000 from 5,000 on.
// A state is the number of the next step.
func counting(keyframes bool) []byte {
	var out buffer
	w := NewWriter(&out, Header{Players: []string{"ann"}})
	for _, first := range []int{7, 5000} {
		w.State(first, fmt.Append(nil, first))
		for step := first; step < first+1000; step++ {
			w.Step(step, [][]byte{{byte(step)}})
			if next := step + 1; (next-first)%50 == 0 {
				w.Fingerprint(1)
				if keyframes && w.WantsKeyframe(next) {
					w.Keyframe(next, fmt.Append(nil, next))
				}
			}
		}
	}
	w.Close()
	return out.Bytes()
}

func TestEveryFrameIsNearAStateFromWhichTheStepsGoOn(t *testing.T) {
	for _, keyframes := range []bool{true, false} {
		s, err := NewSeeker(bytes.NewReader(counting(keyframes)))
		if err != nil || s.Frames != 2000 {
			t.Fatal(s, err)
		}
		for frame := 0; frame < s.Frames && !keyframes; { // played once, as format 1 must be
			part, err := s.Next()
			next := part.Step + len(part.Inputs)
			frame += len(part.Inputs)
			if err == nil {
				err = s.Remember(frame, next, func([]byte) ([]byte, error) { return fmt.Append(nil, next), nil })
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		for frame := s.Frames - 1; frame >= 0; frame-- {
			at := s.Nearest(frame)
			step := []int{7, 5000}[at/1000] + at%1000
			state, err := s.StateAt(at)
			steps, nextErr := s.Next()
			if err != nil || nextErr != nil || at > frame || frame-at >= 2*minKeyframeGap || string(state.State) != fmt.Sprint(step) || state.Step != step || steps.Step != step {
				t.Fatalf("keyframes %v, frame %d: at %d is %+v (%v), and then step %d (%v)", keyframes, frame, at, state, err, steps.Step, nextErr)
			}
		}
	}
}

func FuzzSeeker(f *testing.F) {
	f.Add(sample(), 3)
	f.Fuzz(func(t *testing.T, data []byte, frame int) {
		s, err := NewSeeker(bytes.NewReader(data))
		if err != nil {
			return
		}
		frame = min(max(frame, 0), s.Frames)
		at := s.Nearest(frame)
		if at < 0 {
			return
		}
		if part, err := s.StateAt(at); at > frame || err == nil && part.Inputs != nil {
			t.Errorf("frame %d led to %d, and %+v", frame, at, part)
		}
	})
}
