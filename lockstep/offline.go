package lockstep

import "fmt"

// Offline runs a game with no network and no clock: for tests, for [Game.Check], and for
// playing alone. Set its fields before the first [Offline.Advance].
type Offline struct {
	Game Game
	// Held says for each seat whether a player on this machine has it. The game plays
	// the others. Without it there is one seat, which is held.
	Held []bool
	// Rollback is how far [Game.Check] goes back, as [Options.Rollback] is in a room.
	Rollback int
	// Next is the number of the next step.
	Next int

	pastStep pastStep
	step     func(Step) error
}

// Advance samples the inputs for one step, runs it and confirms it. Once [Game.Steps]
// have run it runs no more. Nothing is guessed, and [Game.Notify] is never called.
func (o *Offline) Advance() (Progress, error) {
	before := o.Next
	var err error
	if !o.done() {
		err = o.run()
	}
	return Progress{Ran: o.Next - before, Step: o.Next, Confirmed: o.Next, Done: o.done()}, err
}

// StateChanged says that the game was reset or loaded since the last step, so that
// [Game.Check] does not go back past that.
func (o *Offline) StateChanged() { o.step = nil }

func (o *Offline) done() bool { return o.Game.Steps > 0 && o.Next >= o.Game.Steps }

func (o *Offline) run() error {
	if o.Game.Step == nil {
		return errNoStep
	}
	if len(o.Held) > MaxSeats || o.Rollback > MaxRollback || o.Next < 0 {
		return fmt.Errorf("%d seats, a rollback of %d or step %d is out of range", len(o.Held), o.Rollback, o.Next)
	}
	step, local := Step{Number: o.Next, Inputs: o.pastStep.inputs[:max(len(o.Held), 1)], Shown: true}, 0
	for seat := range step.Inputs {
		if len(o.Held) > 0 && !o.Held[seat] {
			continue
		}
		data, err := o.Game.sample(o.Next, local)
		if err != nil {
			return err
		}
		step.Inputs[seat] = append(o.pastStep.data[seat][:0], data...)
		local++
	}
	if o.step == nil {
		o.step = stepper(o.Game, o.Rollback)
	}
	if err := o.step(step); err != nil {
		return err
	}
	o.Next++
	if o.Game.Confirm != nil {
		o.Game.Confirm(Step{Number: step.Number, Inputs: step.Inputs})
	}
	return nil
}
