package sound

import (
	"bytes"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"testing"
)

const frame = 515 * 199

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func newSystem() *System {
	s := new(System)
	s.Reset()
	s.Write(regToneRun, run, 0)
	return s
}

// withDriver starts a driver that counts INTs at 0x100 and plays each count as
// a pitch. On an NMI it adds one to the latch and interrupts the main CPU.
func withDriver() *System {
	s := newSystem()
	for origin, code := range map[uint32][]byte{
		0x00: {
			0x31, 0x00, 0x08, // LD SP,0800
			0x3E, 0x90, 0x32, 0x01, 0x40, // LD A,90; LD (4001),A
			0x3E, 0x80, 0x32, 0x01, 0x40, // LD A,80; LD (4001),A
			0xED, 0x56, 0xFB, // IM 1; EI
			0x18, 0xFE, // JR $
		},
		0x38: {
			0x21, 0x00, 0x01, 0x34, // LD HL,0100; INC (HL)
			0x7E, 0xE6, 0x3F, 0x32, 0x01, 0x40, // LD A,(HL); AND 3F; LD (4001),A
			0xD3, 0xFF, 0xFB, 0xC9, // OUT (FF),A; EI; RET
		},
		0x66: {
			0x21, 0x00, 0x80, 0x34, // LD HL,8000; INC (HL)
			0x32, 0x00, 0xC0, 0xED, 0x45, // LD (C000),A; RETN
		},
	} {
		for i, b := range code {
			s.Write(RAMStart+origin+uint32(i), b, 0)
		}
	}
	s.Write(regZ80Run, run, 0)
	return s
}

func TestTheCPUsTalkThroughTheLatch(t *testing.T) {
	s := withDriver()
	s.Write(regLatch, 41, 1000)
	s.Write(regNMI, 0, 1000)
	equal(t, "interrupted at once", s.Interrupted(1010), false)
	equal(t, "latch", s.Read(regLatch, 1200), 42)
	equal(t, "interrupted", s.Interrupted(1200), true)
	equal(t, "interrupted twice", s.Interrupted(5000), false)
}

func TestINTLastsUntilAcknowledged(t *testing.T) {
	s := withDriver()
	for n := range 5 {
		s.Tick(1000 * n)
	}
	equal(t, "interrupts taken", s.Read(0x7100, 9000), 5)
	s.Write(0x7042, 0xE6, 9000) // the OUT becomes an AND
	s.Tick(9000)
	equal(t, "re-entered", s.Read(0x7100, 12000) > 10, true)
}

func TestTheZ80RunsAtHalfSpeedFromZeroWhileReleased(t *testing.T) {
	s := newSystem()
	for i, b := range []byte{0x21, 0x00, 0x01, 0x34, 0xC3, 0x00, 0x00} { // a count in 31 T-states
		s.Write(RAMStart+uint32(i), b, 0)
	}
	s.Write(regNMI, 0, 0)
	equal(t, "count while held", s.Read(0x7100, 1000), 0)
	equal(t, "register", s.Read(regZ80Run, 1000), hold)
	s.Write(regZ80Run, run, 1000)
	equal(t, "register", s.Read(regZ80Run, 1000), run)
	s.EndFrame(1000 + 15)
	equal(t, "count", s.Read(0x7100, 100*62-15), 100)
	s.Write(regZ80Run, hold, 100*62+10)
	equal(t, "count when held again", s.Read(0x7100, 50_000), 101)
	s.Write(regZ80Run, run, 50_000)
	equal(t, "count after a restart", s.Read(0x7100, 50_000+62), 102)
}

func playFrame(s *System, step int) []int16 {
	for at := 0; at < frame; at += step {
		if at%800 == 0 {
			s.Tick(at)
		}
		s.Interrupted(at)
	}
	return s.EndFrame(frame)
}

func TestStateDependsNeitherOnListeningNorOnCatchingUp(t *testing.T) {
	heard, unheard, restored := withDriver(), withDriver(), newSystem()
	heard.Listen(true)
	for range 5 {
		equal(t, "restore", restored.Restore(heard.Save(nil)), nil)
		equal(t, "something is heard", slices.Max(playFrame(heard, 5)) > 1000, true)
		equal(t, "samples unasked for", len(playFrame(unheard, 800)), 0)
		playFrame(restored, 100)
		equal(t, "the same unheard", bytes.Equal(heard.Save(nil), unheard.Save(nil)), true)
		equal(t, "the same restored", bytes.Equal(heard.Save(nil), restored.Save(nil)), true)
	}
	buf := make([]byte, 0, MaxState)
	equal(t, "allocations", testing.AllocsPerRun(5, func() {
		playFrame(heard, 800)
		if err := heard.Restore(heard.Save(buf)); err != nil {
			t.Error(err)
		}
	}), 0)
}

// record returns each side's second second.
func record(s *System) (sides [2][]float64) {
	s.Listen(true)
	for len(sides[left]) < 2*SampleRate {
		for i, v := range s.EndFrame(frame) {
			sides[i%2] = append(sides[i%2], float64(v))
		}
	}
	return [2][]float64{sides[left][SampleRate : 2*SampleRate], sides[right][SampleRate : 2*SampleRate]}
}

func amplitude(samples []float64, hertz float64) float64 {
	var sum complex128
	for n, v := range samples {
		sum += cmplx.Rect(v, 2*math.Pi*hertz*float64(n)/SampleRate)
	}
	return 2 * cmplx.Abs(sum) / float64(len(samples))
}

func program(toLeft, toRight []byte) *System {
	s := newSystem()
	for _, b := range toLeft {
		s.Write(regToneLeft, b, 0)
	}
	for _, b := range toRight {
		s.Write(regToneRight, b, 0)
	}
	return s
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if math.Abs(got-want) > tolerance {
		t.Errorf("%s: got %.1f, want %.1f", what, got, want)
	}
}

const fundamental = channelPeak * 4 / math.Pi // of a square wave

func TestPitchAndPan(t *testing.T) {
	for channel := range byte(toneChannels) {
		latch := 0x80 | channel<<5
		// A period of 200, 10 dB down on the right, whose port sets no pitch.
		sides := record(program([]byte{latch | 8, 12, latch | 0x10}, []byte{latch | 1, 1, latch | 0x15}))
		near(t, "left at 480 Hz", amplitude(sides[left], 480), fundamental, 30)
		near(t, "right at 480 Hz", amplitude(sides[right], 480), fundamental/math.Sqrt(10), 30)
	}
}

func TestHighNotesDoNotAlias(t *testing.T) {
	samples := record(program([]byte{0x8F, 0, 0x90}, nil))[left]
	near(t, "6,400 Hz", amplitude(samples, 6400), fundamental, fundamental/20)
	for _, harmonic := range []float64{5, 7, 9} {
		near(t, "a folded harmonic", amplitude(samples, SampleRate-6400*harmonic), 0, fundamental/1000)
	}
	near(t, "ultrasound", slices.Max(record(program([]byte{0x83, 0, 0x90}, nil))[left]), 0, 0)
}

func TestNoise(t *testing.T) {
	for _, c := range []struct {
		control []byte
		hertz   float64
	}{{[]byte{0xE0}, 375}, {[]byte{0xE1}, 187.5}, {[]byte{0xCA, 0, 0xE3}, 600}} {
		periodic := record(program(nil, append(c.control, 0xF0)))[right]
		near(t, "pulses one sixteenth wide", amplitude(periodic, c.hertz), fundamental*math.Sin(math.Pi/16), 30)
	}
	white := record(program(nil, []byte{0xE4, 0xF0}))[right]
	near(t, "white noise's pitch", amplitude(white, 375), 0, 300)
	equal(t, "white noise sounds", slices.Max(white) > channelPeak, true)
}

func TestWhatSilencesTheToneGenerator(t *testing.T) {
	for name, c := range map[string]struct{ before, after [2]byte }{
		"held before": {before: [2]byte{regToneRun, hold}, after: [2]byte{regToneRun, run}},
		"held after":  {after: [2]byte{regToneRun, hold}},
		"the Z80's":   {before: [2]byte{regZ80Run, run}},
	} {
		s := newSystem()
		s.Write(uint32(c.before[0]), c.before[1], 0)
		for _, b := range []byte{0x88, 12, 0x90} {
			s.Write(regToneLeft, b, 0)
		}
		s.Write(uint32(c.after[0]), c.after[1], 0)
		near(t, name, slices.Max(record(s)[left]), 0, 0)
	}
}

func TestDACStepsOnTimeAndLeavesNoDC(t *testing.T) {
	s := newSystem()
	s.Listen(true)
	s.Write(regDACRight, 0, 400*cyclesPerSample)
	samples := s.EndFrame(frame)
	equal(t, "before", samples[2*399+right], 0)
	near(t, "after", float64(samples[2*(400+taps)+right]), -128*dacGain, 400)
	equal(t, "the other side", samples[2*(400+taps)+left], 0)
	near(t, "a second later", slices.Min(record(s)[right]), 0, 1)
}

func TestNoSampleIsLostBetweenFrames(t *testing.T) {
	s, count := newSystem(), 0
	s.Listen(true)
	for range cyclesPerSample {
		count += len(s.EndFrame(frame))
	}
	equal(t, "samples", count, 2*frame)
}

func FuzzRestore(f *testing.F) {
	s := withDriver()
	playFrame(s, 800)
	f.Add(s.Save(nil))
	f.Add(s.Save(nil)[:RAMSize])
	s.Tick(math.MaxInt)
	f.Add(s.Save(nil))
	f.Add(program([]byte{0x85, 0x90}, []byte{0xE7, 0xF0}).Save(nil))
	f.Fuzz(func(t *testing.T, state []byte) {
		s := newSystem()
		if s.Restore(state) != nil {
			equal(t, "unchanged by a bad state", bytes.Equal(s.Save(nil), newSystem().Save(nil)), true)
		}
		s.Listen(true)
		playFrame(s, 800)
		s.EndFrame(math.MaxInt)
		equal(t, "within MaxState", len(s.Save(nil)) <= MaxState, true)
		equal(t, "restore", s.Restore(s.Save(nil)), nil)
	})
}

func BenchmarkFrame(b *testing.B) {
	for _, heard := range []bool{true, false} {
		b.Run(fmt.Sprint("heard=", heard), func(b *testing.B) {
			s := withDriver()
			s.Listen(heard)
			for b.Loop() {
				playFrame(s, 800)
			}
		})
	}
	b.Run("never idle", func(b *testing.B) {
		s := withDriver()
		s.Write(0x7010, 0x10, 0) // DJNZ $; JR to that
		s.Write(0x7012, 0x18, 0)
		s.Write(0x7013, 0xFC, 0)
		for b.Loop() {
			playFrame(s, 800)
		}
	})
}
