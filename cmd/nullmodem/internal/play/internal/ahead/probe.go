package ahead

import (
	"errors"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

const (
	// enoughSamples is how many probes must have had an answer. The least lag among them counts.
	enoughSamples = 5
	// The frames between two probes double, from the first number to the second, while the
	// game answers none. They are odd, since some games read their pads every other frame.
	minProbeGap, maxProbeGap = 7, 511
)

var probedButtons = []emu.Buttons{emu.A, emu.B, emu.Left, emu.Right, emu.Up, emu.Down, emu.Start}

// measurement is what is known of a game's lag, and of what removing it costs.
type measurement struct {
	lag, samples int
	varies       bool
	// stepTime is that of a frame, and copyTime that of giving the second console the first's state.
	stepTime, copyTime time.Duration
}

// prober tries presses on the second console, on a goroutine of its own.
type prober struct {
	open    func() (emu.Console, error)
	console emu.Console
	result  chan sample // of the probe under way, if there is one
	// gap is the frames between two probes, and wait those until the next.
	gap, wait int
	probes    int // that have ended
}

type sample struct {
	lag                int // or -1 if the game answered no press
	stepTime, copyTime time.Duration
	err                error
}

func newProber(open func() (emu.Console, error)) *prober {
	return &prober{open: open, gap: minProbeGap, wait: minProbeGap}
}

// finish waits for any probe, and hands over the second console if it was opened.
func (p *prober) finish() emu.Console {
	if p.result != nil {
		<-p.result
	}
	return p.console
}

// measure takes a probe's result if there is one, or starts a probe if one is due.
func (r *Runner) measure() {
	p := r.prober
	p.wait--
	select {
	case s := <-p.result:
		p.result = nil
		r.take(s)
		return
	default:
	}
	if p.wait > 0 || p.result != nil {
		return
	}
	began := time.Now()
	state, err := r.console.Save(nil)
	if err != nil {
		r.Close()
		return
	}
	saveTime, pads, result := time.Since(began), slices.Clone(r.pads), make(chan sample, 1)
	p.result, p.wait = result, p.gap
	go func() {
		s := p.probe(state, pads)
		s.copyTime += saveTime
		result <- s
	}()
}

func (r *Runner) take(s sample) {
	p := r.prober
	if p.probes == 0 {
		r.stepTime, r.copyTime = s.stepTime, s.copyTime
	}
	// The least costs count, and only after several probes, since a busy moment can slow any one.
	p.probes++
	r.stepTime, r.copyTime = min(r.stepTime, s.stepTime), min(r.copyTime, s.copyTime)
	if s.lag < 0 {
		p.gap = min(2*p.gap+1, maxProbeGap)
	} else {
		if r.samples == 0 {
			r.lag = s.lag
		}
		r.varies = r.varies || s.lag != r.lag
		r.lag, r.samples, p.gap = min(r.lag, s.lag), r.samples+1, minProbeGap
	}
	switch {
	case s.err != nil, p.probes >= enoughSamples && r.affordable(riseShare, 0) < 1:
		r.Close()
	case r.samples == enoughSamples:
		r.prober, r.second = nil, p.finish()
	}
}

// probe presses each button in turn from a state, and counts the frames until a picture differs.
func (p *prober) probe(state []byte, pads []emu.Pad) (s sample) {
	s.lag, s.stepTime, s.copyTime = -1, time.Hour, time.Hour
	if p.console == nil {
		console, err := p.open()
		if s.err = err; err != nil {
			return s
		}
		p.console = console
	}
	unpressed := p.film(&s, state, pads, MaxLag+1)
	lag := len(unpressed)
	for _, button := range probedButtons {
		pressed := slices.Clone(pads)
		for port := range pressed {
			pressed[port].Buttons ^= button
		}
		for frame, sum := range p.film(&s, state, pressed, lag) {
			if frame < lag && sum != unpressed[frame] {
				lag = frame
			}
		}
	}
	// Some cores' pictures depend on what they drew before the state was loaded.
	if lag < len(unpressed) && slices.Equal(unpressed, p.film(&s, state, pads, len(unpressed))) {
		s.lag = lag
	}
	return s
}

// film returns the checksums of some frames from a state, and notes their least cost in s.
func (p *prober) film(s *sample, state []byte, pads []emu.Pad, frames int) (sums []uint64) {
	if frames == 0 || s.err != nil {
		return nil
	}
	began := time.Now()
	s.err = p.console.Restore(state)
	s.copyTime = min(s.copyTime, time.Since(began))
	for ; frames > 0 && s.err == nil; frames-- {
		began = time.Now()
		frame, err := p.console.Step(pads, emu.Picture)
		if errors.Is(err, emu.ErrStopped) {
			break // the press has switched a handheld off
		}
		s.stepTime, s.err = min(s.stepTime, time.Since(began)), err
		sums = append(sums, sumOf(frame.Picture))
	}
	return sums
}
