package lockstep

import "time"

// Limits on a run.
const (
	// MaxSeats is how many pads a run may have. A seat is one pad's stream.
	MaxSeats = 16
	// MaxInput is the size of one seat's largest input for one step, in bytes.
	MaxInput = 64
	// MaxDelay and MaxRollback are in steps.
	MaxDelay    = 60
	MaxRollback = 30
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
