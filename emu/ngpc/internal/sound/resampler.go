package sound

import "math"

const (
	taps       = 24
	kernelBits = 14
	maxSamples = MaxFrame/cyclesPerSample + 1

	// The level leaks away by one part in 2^leakBits each sample, as through the
	// handheld's coupling capacitor: a high-pass filter at 15 Hz.
	leakBits = 9
)

// kernels holds a low-pass impulse for each cycle of a sample: a Blackman-windowed
// sinc that cuts off at 19 kHz. Each sums to exactly 1<<kernelBits.
var kernels = func() (table [cyclesPerSample][taps]int32) {
	const cutoff = 19_000.0 / SampleRate
	for phase := range table {
		var sum int32
		for n := range taps {
			x := float64(n-taps/2+1) - (float64(phase)+0.5)/cyclesPerSample
			window := 0.42 + 0.5*math.Cos(2*math.Pi*x/taps) + 0.08*math.Cos(4*math.Pi*x/taps)
			table[phase][n] = int32(math.Round(math.Sin(2*math.Pi*cutoff*x) / (math.Pi * x) * window * (1 << kernelBits)))
			sum += table[phase][n]
		}
		table[phase][taps/2] += 1<<kernelBits - sum
	}
	return table
}()

// resampler makes samples of a signal that is given as its steps. Each step is
// band-limited, so a square wave's harmonics do not fold back as false notes.
type resampler struct {
	// slopes is the change in level at each sample, scaled by 1<<kernelBits.
	slopes  [2][maxSamples + taps]int32
	level   [2]int64
	offset  int // cycles between the last whole sample and the frame's start
	samples [2 * maxSamples]int16
}

func (r *resampler) step(side, at int, size int32) {
	at += r.offset
	slopes := (*[taps]int32)(r.slopes[side][at/cyclesPerSample:])
	for n, k := range &kernels[at%cyclesPerSample] {
		slopes[n] += k * size
	}
}

func (r *resampler) endFrame(length int) []int16 {
	length += r.offset
	count := length / cyclesPerSample
	r.offset = length % cyclesPerSample
	for side := range r.slopes {
		slopes, level := r.slopes[side][:count+taps], r.level[side]
		for n, slope := range slopes[:count] {
			level += int64(slope) - level>>leakBits
			r.samples[2*n+side] = int16(min(max(level>>kernelBits, math.MinInt16), math.MaxInt16))
		}
		r.level[side] = level
		copy(slopes, slopes[count:])
		clear(slopes[taps:])
	}
	return r.samples[:2*count]
}
