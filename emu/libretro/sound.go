package libretro

// resampler keeps the sound at the rate in Info when a core changes its own in
// mid-game, as newer builds of mGBA do.
type resampler struct {
	out  []int16
	last [2]int16
	// position is that of the next sample out, in samples in since last.
	position float64
}

// convert returns a copy of in, stretched to that many times its length.
func (r *resampler) convert(in []int16, stretch float64) []int16 {
	const most = 64
	r.out = r.out[:0]
	if changed := stretch != 1 && stretch >= 1.0/most && stretch <= most; !changed {
		r.out = append(r.out, in...)
		return r.out
	}
	for ; len(in) >= 2; in = in[2:] {
		for ; r.position < 1; r.position += 1 / stretch {
			for side, from := range r.last {
				r.out = append(r.out, int16(float64(from)+(float64(in[side])-float64(from))*r.position))
			}
		}
		r.position--
		r.last = [2]int16(in)
	}
	return r.out
}
