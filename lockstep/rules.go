package lockstep

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/wire"
)

const maxStep = 1<<31 - 1

// WithDefaults fills in the options that are zero.
func WithDefaults(o Options) Options {
	if o.Delay == (Delay{}) {
		if o.Delay = (Delay{Min: 2, Max: 20}); o.Lane && o.Rollback > 0 {
			o.Delay.Min = 1
		}
	}
	o.Delay.Start = cmp.Or(o.Delay.Start, 6)
	o.StepTime = cmp.Or(o.StepTime, time.Second/60)
	o.FingerprintEvery = cmp.Or(o.FingerprintEvery, 60)
	return o
}

// Final reports whether a dropped seat stays dropped.
func Final(o Options) bool { return o.NoStates && o.Lane }

// CheckOptions returns an error that names the first option which is out of range.
func CheckOptions(o Options) error {
	o = WithDefaults(o)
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

// WriteOptions appends o to a message.
func WriteOptions(w *wire.Writer, o Options) {
	for _, n := range []int{o.Delay.Min, o.Delay.Max, o.Delay.Start, o.Rollback, int(o.StepTime), o.FingerprintEvery} {
		w.Count(n)
	}
	w.Bool(o.Lane)
	w.Bool(o.NoStates)
	w.Bool(o.FromHost)
}

// ReadOptions reads what [WriteOptions] wrote, and fails r if it is out of range.
func ReadOptions(r *wire.Reader) Options {
	o := Options{
		Delay:    Delay{Min: r.Count(maxStep), Max: r.Count(maxStep), Start: r.Count(maxStep)},
		Rollback: r.Count(maxStep), StepTime: time.Duration(r.Count(maxStep)), FingerprintEvery: r.Count(maxStep),
		Lane: r.Bool(), NoStates: r.Bool(), FromHost: r.Bool(),
	}
	if CheckOptions(o) != nil {
		r.Fail()
	}
	return o
}
