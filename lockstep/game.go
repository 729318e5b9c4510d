package lockstep

import "errors"

// Game is what a room runs. Only Step is required; without Sample, inputs are empty.
// The game must compute the same on every machine from the same inputs.
type Game struct {
	// Sample returns the input of one of this machine's players, counted from 0,
	// for a step. It is asked for each step in order, but not always once a frame:
	// several times while the delay grows, and not at all while it shrinks.
	Sample func(step, local int) []byte
	// Step runs one step.
	Step func(Step) error

	// Save appends the game's whole state to buf, and Restore puts it back.
	// Rollback, late joining and repair need both. Restore may be given another
	// member's state, and should refuse a malformed one.
	Save    func(buf []byte) ([]byte, error)
	Restore func(state []byte) error
	// A game whose states are costly to hand over, as from another process, may keep those
	// of rollback itself, by giving all three of these as well. SaveBuffer saves its state in
	// a numbered buffer, RestoreBuffer puts that state back, and ReadBuffer returns a copy
	// of it that Restore accepts. The numbers count from 0, and stay as low as they can.
	SaveBuffer, RestoreBuffer func(buffer int) error
	ReadBuffer                func(buffer int) ([]byte, error)
	// Fingerprint digests the game, so that a desync is found.
	Fingerprint func() (uint64, error)
	// Predict guesses a seat's next input from its last known one. Without it
	// the guess is that same input, which suits inputs that say what is held. Unlike
	// the other functions, it must be brief and must not call the room.
	Predict func(last []byte, seat int) []byte

	// Confirm is called in order for each step that has run and can never change:
	// the time to do whatever cannot be undone. The game has run further by then, so
	// have Step note in the state at which step something happened, and act when that
	// is confirmed. Steps that were passed over by loading a state are left out. Again
	// and Shown are false.
	Confirm func(Step)
	// Notify is told what happens to the run.
	Notify func(Event)

	// Steps, if not zero, ends this member's part after so many of the run's steps. A
	// fingerprint is taken after the last, and a game that differs then is not repaired.
	Steps int
	// CatchUp is the most new steps that one advance runs. Zero means 30.
	CatchUp int
	// Check exposes a game that is not deterministic. After every step it rolls
	// back one step, and then as far as [Options.Rollback], or eight steps if
	// that is more. It fails if a step gives another fingerprint than it first did.
	// Each step runs ten times or more, also after it is confirmed.
	Check bool
}

var errNoStep = errors.New("the game has no Step")

func (g *Game) sample(step, local int) ([]byte, error) {
	if g.Sample == nil {
		return nil, nil
	}
	data := g.Sample(step, local)
	return data, checkInput(data)
}

// limit cuts a step's number down to the game's length, if it has one.
func (g *Game) limit(step int) int {
	if g.Steps > 0 {
		return min(step, g.Steps)
	}
	return step
}

// Step is one step of a run. Its inputs are valid only during the call.
type Step struct {
	// Number counts the run's steps from 0.
	Number int
	// Inputs has one for each seat, or nil for a seat that is handed to the game.
	// An input that is there is never nil, though it may be empty.
	Inputs [][]byte
	// Again says that the step has run before, on a guess. Its sounds were played
	// then, and should not be again.
	Again bool
	// Shown says that no other step follows in this advance, so it is the one to draw.
	Shown bool
}
