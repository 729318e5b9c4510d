package lockstep

import (
	"cmp"
	"fmt"
	"time"
)

// Limits on a run.
const (
	// MaxSeats is how many pads a run may have. A seat is one pad's stream.
	MaxSeats = 16
	// MaxInput is the size of one seat's largest input for one step, in bytes.
	MaxInput = 64
	// MaxDelay and MaxRollback are in steps.
	MaxDelay    = 60
	MaxRollback = 30

	maxStep = 1<<31 - 1
)

// Delay bounds the steps between reading an input and running it. Within them
// it follows the slowest player's need. The zero Delay means 2 to 20, or 1 to 20
// with both the lane and rollback.
type Delay struct {
	Min, Max int
	// Start is the need before any round trip has been timed. Zero means 6. It
	// also tells a delay fixed at 0 from the zero Delay: see [FixedDelay].
	Start int
}

// FixedDelay returns a Delay that is always steps.
func FixedDelay(steps int) Delay { return Delay{Min: steps, Max: steps, Start: max(steps, 1)} }

// Options are the rules of a run, the same for all its members. The zero value
// plays on the log alone at sixty steps a second, and waits for every input.
type Options struct {
	Delay Delay
	// Rollback is how many steps a player may run ahead on guesses.
	Rollback int
	// Lane sends inputs straight to the other players, ahead of the log.
	Lane bool
	// NoStates says that no member may load another's state, so there is no late
	// joining and no repair. With Lane it makes every drop final.
	NoStates bool
	// FromHost starts everybody from the host's state, not from the start alone.
	FromHost bool
	// StepTime is how long a step is. Zero means a sixtieth of a second.
	StepTime time.Duration
	// FingerprintEvery is the steps between comparisons of games. Zero means 60.
	FingerprintEvery int
}

// WithDefaults returns o with the defaults in place of its zeros.
func (o Options) WithDefaults() Options {
	if o.Delay == (Delay{}) {
		o.Delay = Delay{Min: 2, Max: 20}
		if o.Lane && o.Rollback > 0 {
			o.Delay.Min = 1
		}
	}
	o.Delay.Start = cmp.Or(o.Delay.Start, 6)
	o.StepTime = cmp.Or(o.StepTime, time.Second/60)
	o.FingerprintEvery = cmp.Or(o.FingerprintEvery, 60)
	return o
}

// dropsAreFinal reports whether a dropped seat stays dropped.
func (o Options) dropsAreFinal() bool { return o.NoStates && o.Lane }

// Check returns an error that names the first option which is out of range.
func (o Options) Check() error {
	o = o.WithDefaults()
	switch d := o.Delay; {
	case d.Min > d.Max:
		return fmt.Errorf("a delay of %d-%d frames must have the least first", d.Min, d.Max)
	case d.Min < 0 || d.Max > MaxDelay || d.Start < 0 || d.Start > MaxDelay:
		return fmt.Errorf("a delay of %d-%d frames is not within 0-%d", d.Min, d.Max, MaxDelay)
	case o.Rollback < 0 || o.Rollback > MaxRollback:
		return fmt.Errorf("a rollback of %d frames is not within 0-%d", o.Rollback, MaxRollback)
	case o.StepTime < time.Millisecond || o.StepTime > time.Second:
		return fmt.Errorf("a step of %v is not within 1ms-1s", o.StepTime)
	case o.FingerprintEvery < 0 || o.FingerprintEvery > maxStep:
		return fmt.Errorf("fingerprints cannot be taken every %d steps", o.FingerprintEvery)
	case o.FromHost && o.NoStates:
		return fmt.Errorf("a run cannot start from the host's state if no state may be loaded")
	}
	return nil
}
