package recording

import (
	"cmp"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// maxRemembered is how many bytes of keyframes a [Seeker] keeps in memory.
const maxRemembered = 128 << 20

// Seeker is a reader that can go to any state or keyframe. It places them by frame: the
// number of steps that the recording has before them. That differs from a step's own
// number if the recording node came late or was away.
type Seeker struct {
	*Reader
	// Frames is how many steps the recording has, as far as it can be read.
	Frames int

	file       io.ReadSeeker
	marks      []mark // by frame
	remembered int
}

// NewSeeker reads a recording's header, and finds its states and keyframes.
func NewSeeker(file io.ReadSeeker) (*Seeker, error) {
	r, err := NewReader(file)
	if err != nil {
		return nil, err
	}
	s := &Seeker{Reader: r, file: file}
	start, err := s.offset()
	if err != nil {
		return nil, err
	}
	s.Frames, s.marks = r.index(file, start)
	return s, s.moveTo(start)
}

func (s *Seeker) offset() (int64, error) {
	at, err := s.file.Seek(0, io.SeekCurrent)
	return at - int64(s.from.Buffered()), err
}

func (s *Seeker) moveTo(offset int64) error {
	_, err := s.file.Seek(offset, io.SeekStart)
	s.from.Reset(s.file)
	return err
}

// upTo counts the marks at a frame or before it.
func (s *Seeker) upTo(frame int) int {
	n, _ := slices.BinarySearchFunc(s.marks, frame+1, func(m mark, frame int) int { return cmp.Compare(m.frame, frame) })
	return n
}

// Nearest returns the latest frame, up to the given one, that has a state or keyframe.
// It is -1 if there is none.
func (s *Seeker) Nearest(frame int) int {
	if n := s.upTo(frame); n > 0 {
		return s.marks[n-1].frame
	}
	return -1
}

// StateAt returns the state at a frame that [Seeker.Nearest] gave. The next part follows it.
func (s *Seeker) StateAt(frame int) (Part, error) {
	m := s.marks[s.upTo(frame)-1]
	if err := s.moveTo(m.offset); err != nil {
		return Part{}, err
	}
	if m.packed != nil {
		state, err := s2.Decode(nil, m.packed)
		return Part{Step: m.step, State: state}, err
	}
	kind, body, err := s.record(maxRecord)
	if err != nil {
		return Part{}, err
	}
	return s.parse(kind, body)
}

// Remember makes a keyframe in memory, where the file has none near. That lets a
// recording of format 1 go back to what has been played. The part last read must end at
// frame, step is the next one's number, and save returns the console's state.
func (s *Seeker) Remember(frame, step int, save func([]byte) ([]byte, error)) error {
	n := s.upTo(frame)
	if n == 0 || frame-s.marks[n-1].frame < keyframeGap(s.marks[n-1].size) || s.remembered > maxRemembered {
		return nil
	}
	if n < len(s.marks) && s.marks[n].frame-frame < minKeyframeGap {
		return nil
	}
	offset, err := s.offset()
	if err != nil {
		return err
	}
	state, err := save(nil)
	if err != nil {
		return err
	}
	packed := slices.Clone(s2.EncodeSnappy(nil, state)) // without the encoder's spare room
	s.remembered += len(packed)
	s.marks = slices.Insert(s.marks, n, mark{frame: frame, offset: offset, size: len(packed), step: step, packed: packed})
	return nil
}
