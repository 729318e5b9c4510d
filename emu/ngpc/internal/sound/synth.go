package sound

import "math"

// Four channels and a DAC at their loudest just fit in a sample.
const (
	channelPeak = 4600
	dacGain     = 96
	dacCentre   = 0x80
)

// volume is the amplitude for each attenuation, which is 2 dB a step.
var volume = func() (table [16]int32) {
	for n := range silent {
		table[n] = int32(math.Round(channelPeak * math.Pow(10, -float64(n)/10)))
	}
	return table
}()

// synthesiser turns the registers into steps in the two sides' levels.
type synthesiser struct {
	at          int
	oscillators [channels]oscillator
	// shifter is the noise's 16-bit shift register, XORed with noiseSeed.
	shifter uint16
	dac     [2]int32
	output  resampler
}

const noiseSeed = 0xFFFE

type oscillator struct {
	next  int // the time of its next step
	high  bool
	level [2]int32 // what it now adds to each side
}

func (s *synthesiser) restartNoise() { s.shifter = 0 }

// play sounds the registers from where the last call ended.
func (s *synthesiser) play(until int, tones *t6w28, dac [2]byte) {
	if until <= s.at {
		return
	}
	for side, v := range dac {
		s.setLevel(&s.dac[side], side, s.at, (int32(v)-dacCentre)*dacGain)
	}
	for channel := range s.oscillators {
		s.oscillate(channel, until, tones)
	}
	s.at = until
}

func (s *synthesiser) oscillate(channel, until int, tones *t6w28) {
	o, step := &s.oscillators[channel], tones.stepCycles(channel)
	peak := [2]int32{volume[tones.attenuation[left][channel]], volume[tones.attenuation[right][channel]]}
	if channel != noiseChannel && step <= cyclesPerSample {
		peak = [2]int32{} // 24 kHz or more
	}
	s.sound(o, s.at, peak)
	if peak == [2]int32{} {
		o.next = max(o.next, until)
		return
	}
	for ; o.next < until; o.next += step {
		if channel == noiseChannel {
			o.high = s.shiftNoise(tones.noise&4 != 0)
		} else {
			o.high = !o.high
		}
		s.sound(o, o.next, peak)
	}
}

func (s *synthesiser) shiftNoise(white bool) bool {
	bits := s.shifter ^ noiseSeed
	feedback := bits
	if white {
		feedback ^= bits >> 3
	}
	bits = bits>>1 | feedback<<15
	s.shifter = bits ^ noiseSeed
	return bits&1 != 0
}

func (s *synthesiser) sound(o *oscillator, at int, peak [2]int32) {
	for side, level := range peak {
		if !o.high {
			level = -level
		}
		s.setLevel(&o.level[side], side, at, level)
	}
}

func (s *synthesiser) setLevel(level *int32, side, at int, to int32) {
	if to != *level {
		s.output.step(side, at, to-*level)
		*level = to
	}
}

// endFrame follows a play to the end of the frame.
func (s *synthesiser) endFrame(length int) []int16 {
	s.at = 0
	for channel := range s.oscillators {
		o := &s.oscillators[channel]
		o.next = max(o.next-length, 0)
	}
	return s.output.endFrame(length)
}
