package lockstep

import (
	"bytes"
	"errors"
	"fmt"
)

// leastCheckDepth is how far a checker rolls back even where the run guesses less.
const leastCheckDepth = 8

// ErrNotDeterministic is wrapped by the error of a step that [Game.Check] could not repeat.
var ErrNotDeterministic = errors.New("the game is not deterministic")

// checker runs a game's steps, and rolls them back as a match would to see whether
// they come out the same. After every step it goes back one step, and then its whole
// depth. The depth alone would miss unsaved state that repeats with that period.
type checker struct {
	game    Game
	seats   int
	history []checkedStep // a ring, by step
	first   int           // the oldest step in the history
}

// checkedStep is a step as it first ran.
type checkedStep struct {
	inputs [MaxSeats][]byte
	state  []byte // before it
	sum    uint64 // after it
}

// stepper returns the function that runs a game's steps from its present state on. With
// [Game.Check] it also goes back as many steps as rollback, and at least eight.
func stepper(game Game, rollback int) func(Step) error {
	if !game.Check {
		return game.Step
	}
	c := &checker{game: game, history: make([]checkedStep, max(rollback, leastCheckDepth)), first: maxStep}
	return c.step
}

// step is called instead of the game's Step. Only the last of its runs is Shown.
func (c *checker) step(step Step) (err error) {
	if c.game.Save == nil || c.game.Restore == nil || c.game.Fingerprint == nil {
		return errors.New("checking a game needs its Save, Restore and Fingerprint")
	}
	n := step.Number
	c.first = min(max(c.first, n+1-len(c.history)), n)
	h := &c.history[n%len(c.history)]
	c.seats = len(step.Inputs)
	for seat, input := range step.Inputs {
		h.inputs[seat] = bytes.Clone(input)
	}
	if h.state, err = c.game.Save(h.state[:0]); err != nil {
		return fmt.Errorf("saving before step %d: %w", n, err)
	}
	if h.sum, err = c.run(Step{Number: n, Inputs: h.inputs[:c.seats], Again: step.Again}); err != nil {
		return err
	}
	deep := c.first < n
	if err := c.repeat(n, n, step.Shown && !deep); err != nil || !deep {
		return err
	}
	return c.repeat(c.first, n, step.Shown)
}

// repeat runs the steps from first to last again, and compares each with its first run.
func (c *checker) repeat(first, last int, shown bool) error {
	if err := c.game.Restore(c.history[first%len(c.history)].state); err != nil {
		return fmt.Errorf("going back to step %d: %w", first, err)
	}
	for n := first; n <= last; n++ {
		h := &c.history[n%len(c.history)]
		sum, err := c.run(Step{Number: n, Inputs: h.inputs[:c.seats], Again: true, Shown: shown && n == last})
		if err != nil {
			return err
		}
		if sum != h.sum {
			return fmt.Errorf("%w: step %d gave fingerprint %016x, then %016x from the same state and inputs", ErrNotDeterministic, n, h.sum, sum)
		}
	}
	return nil
}

func (c *checker) run(step Step) (uint64, error) {
	if err := c.game.Step(step); err != nil {
		return 0, err
	}
	sum, err := c.game.Fingerprint()
	if err != nil {
		return 0, fmt.Errorf("taking a fingerprint after step %d: %w", step.Number, err)
	}
	return sum, nil
}
