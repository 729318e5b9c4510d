package play

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

// organ holds one tone, a little higher while A is down. So a wrong guess leaves it out of phase.
type organ struct {
	emu.Console
	phase float64
}

const (
	organLoudness = 10_000
	organStep     = 2 * math.Pi * 440 / 48_000
	organSharp    = 1.03
)

func (*organ) Info() emu.Info               { return emu.Info{FrameRate: 60, SampleRate: 48_000, Ports: 1} }
func (*organ) Fingerprint() (uint64, error) { return 0, nil }

func (o *organ) Step(pads []emu.Pad, want emu.Output) (frame emu.Frame, _ error) {
	step := organStep
	if pads[0].Buttons&emu.A != 0 {
		step *= organSharp
	}
	for range 800 {
		o.phase += step
		if sample := int16(organLoudness * math.Sin(o.phase)); want&emu.Sound != 0 {
			frame.Sound = append(frame.Sound, sample, sample)
		}
	}
	return frame, nil
}

func TestAToneHasNoJumpThroughAThousandRollbacks(t *testing.T) {
	var heard []int16
	console := new(organ)
	m := newMatch(&Config{Screen: func(frame emu.Frame) { heard = append(heard, frame.Sound...) }}, console)
	random, inputs := rand.New(rand.NewPCG(1, 2)), [2][]byte{{}, binary.LittleEndian.AppendUint16(nil, uint16(emu.A))}
	run := func(from, to, input int, again bool) {
		for frame := from; frame < to; frame++ {
			if err := m.step(lockstep.Step{Number: frame, Inputs: [][]byte{inputs[input]}, Again: again}); err != nil {
				t.Fatal(err)
			}
		}
	}
	for rollback := range 1000 {
		from, phase := m.next, console.phase
		to := from + 1 + random.IntN(DefaultRollback)
		run(from, to, rollback%2, false)
		console.phase = phase
		run(from, to, 1-rollback%2, true)
	}
	if want := 2 * (800*m.next - blendSamples); len(heard) != want {
		t.Fatalf("%d samples were heard, not %d", len(heard), want)
	}
	// The tone's own steepest slope, and that of a fade between opposite phases.
	const steepest = organLoudness * (organStep*organSharp + 2.0/blendSamples)
	for i := 2; i < len(heard); i++ {
		if jump := math.Abs(float64(heard[i] - heard[i-2])); jump > steepest {
			t.Fatalf("sample %d jumps by %.0f, where the tone moves by %.0f at most", i/2, jump, steepest)
		}
	}
}

func TestHowLateInputsAre(t *testing.T) {
	m := newMatch(new(Config), new(organ))
	for _, c := range []struct{ millis, delay, late int }{{1, 0, 0}, {50, 0, 2}, {40, 0, 2}, {30, 0, 1}, {100, 0, 3}, {100, 1, 2}, {100, 5, 0}} {
		if m.noteTrip(time.Duration(c.millis)*time.Millisecond, c.delay); m.late != c.late {
			t.Errorf("%+v: they are %d frames late", c, m.late)
		}
	}
}
