package paddles

const (
	sampleRate      = 48000
	samplesPerFrame = sampleRate / frameRate
)

type waveform int

const (
	square waveform = iota
	triangle
	noise
)

// tone is a run of notes, in semitones above the A at 55 Hz, that fades out.
type tone struct {
	wave   waveform
	volume int
	each   int // frames to a note
	tail   int // further frames of the last note
	notes  []int
}

var tones = [...][]tone{
	noSound:     nil,
	tickSound:   {{triangle, 6000, 1, 7, []int{39}}},
	serveSound:  {{triangle, 7000, 1, 18, []int{51}}},
	hitSound:    {{square, 2600, 1, 5, []int{39, 27}}, {triangle, 5000, 1, 9, []int{27}}},
	wallSound:   {{triangle, 6000, 1, 4, []int{27, 22}}},
	swingSound:  {{noise, 1300, 1, 2, []int{72, 76, 80, 84}}},
	dashSound:   {{noise, 1300, 1, 3, []int{84, 80, 75, 70, 66}}, {triangle, 2000, 1, 1, []int{27, 31, 35, 39, 43}}},
	smashSound:  {{noise, 4500, 2, 8, []int{84, 72, 60}}, {triangle, 9000, 1, 8, []int{34, 27, 22, 17, 13, 10}}},
	prizeSound:  {{square, 2400, 3, 10, []int{39, 43, 46, 51}}},
	shieldSound: {{square, 2400, 2, 8, []int{58, 51, 58, 46}}, {noise, 2000, 1, 9, []int{88}}},
	goalSound:   {{noise, 5000, 4, 14, []int{72, 62, 54, 48}}, {square, 2400, 5, 10, []int{27, 22, 15}}},
	outSound:    {{noise, 5500, 6, 20, []int{72, 62, 54, 44}}, {square, 2600, 6, 14, []int{27, 25, 22, 18, 15}}},
	winSound: {
		{square, 3000, 7, 40, []int{34, 39, 43, 46, 46, 43, 51}},
		{triangle, 6000, 14, 33, []int{15, 19, 22, 27}},
	},
}

// stride is how far a note's wave moves with each sample, in 2³²ths of a cycle.
func stride(note int) uint32 {
	// In hundredths of a hertz.
	lowestOctave := [12]uint64{5500, 5827, 6174, 6541, 6930, 7342, 7778, 8241, 8731, 9250, 9800, 10383}
	return uint32(lowestOctave[note%12] << (32 + note/12) / (100 * sampleRate))
}

// mix writes this frame's sound.
func (g *game) mix(out *[2 * samplesPerFrame]int16) {
	var sum [2 * samplesPerFrame]int
	for _, v := range g.voices {
		for _, t := range tones[v.kind] {
			t.add(&sum, v)
		}
	}
	for i, sample := range sum {
		out[i] = int16(clamp(sample, -1<<15, 1<<15-1))
	}
}

func (t tone) frames() int { return len(t.notes)*t.each + t.tail }

func (t tone) add(sum *[2 * samplesPerFrame]int, v voice) {
	if v.age >= t.frames() {
		return
	}
	strideAt := func(age int) uint64 { return uint64(stride(t.notes[min(age/t.each, len(t.notes)-1)] + v.pitch)) }
	// The wave goes on from where earlier frames left it, or it would click.
	var position uint64
	for age := range v.age {
		position += strideAt(age) * samplesPerFrame
	}
	const attack = 48 // samples
	step, length := strideAt(v.age), t.frames()*samplesPerFrame
	for i := range samplesPerFrame {
		elapsed := v.age*samplesPerFrame + i
		level := t.volume * min(elapsed, attack) / attack * (length - elapsed) / length
		sample := t.wave.at(position) * level / unit
		sum[2*i] += sample * (256 - v.x) / 256
		sum[2*i+1] += sample * (256 + v.x) / 256
		position += step
	}
}

// at gives the wave's height, from -unit to unit.
func (w waveform) at(position uint64) int {
	ramp := abs(int(uint32(position)>>20)-2*unit) - unit
	switch w {
	case square:
		// Sloped edges alias less than upright ones.
		return clamp(8*ramp, -unit, unit)
	case noise:
		return int(scramble(position>>32)%(2*unit)) - unit
	default:
		return ramp
	}
}
