package play

// blendSamples is how many stereo samples are held back from each frame: about 3 ms.
const blendSamples = 128

// splicer keeps sound from clicking at a rollback. What was heard on a wrong guess ends
// elsewhere than the corrected game goes on, so the end of each frame's sound is held back,
// and fades into the corrected frame's end if there is one.
type splicer struct {
	frame     int // the newest that was heard
	held, out []int16
}

// wants reports whether the sound of a frame that runs again is needed.
func (s *splicer) wants(frame int) bool { return frame == s.frame }

// pass returns what to play of a new frame's sound. That is valid until the next call.
func (s *splicer) pass(frame int, sound []int16) []int16 {
	s.frame, s.out = frame, append(append(s.out[:0], s.held...), sound...)
	end := max(len(s.out)-2*blendSamples, 0)
	s.held = append(s.held[:0], s.out[end:]...)
	return s.out[:end]
}

// correct takes the sound of the newest frame, which has run again.
func (s *splicer) correct(sound []int16) {
	n := min(len(s.held), len(sound))
	held, right := s.held[len(s.held)-n:], sound[len(sound)-n:]
	for i, was := range held {
		held[i] = was + int16((int(right[i])-int(was))*(i/2+1)/(n/2))
	}
}
