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

// thinner lowers a rate that is far above a sound card's, as SameBoy's 384 kHz is, by
// averaging runs of samples.
type thinner struct {
	by, count int32
	sums      [2]int32
}

func thinnerFor(rate float64) thinner {
	const highest, usual = 96_000, 48_000
	if rate <= highest {
		return thinner{by: 1}
	}
	return thinner{by: int32(rate / usual)}
}

// thin overwrites its argument.
func (t *thinner) thin(samples []int16) []int16 {
	if t.by == 1 {
		return samples
	}
	out := samples[:0]
	for i := 0; i+1 < len(samples); i += 2 {
		t.sums[0] += int32(samples[i])
		t.sums[1] += int32(samples[i+1])
		t.count++
		if t.count == t.by {
			out = append(out, int16(t.sums[0]/t.by), int16(t.sums[1]/t.by))
			*t = thinner{by: t.by}
		}
	}
	return out
}
