package lockstep

import (
	"errors"
	"time"
)

var (
	// ErrLost ends a game that cannot follow the run any longer, and may not load a
	// state to get back in step.
	ErrLost = errors.New("this player has missed part of the game, which cannot be joined while it runs")
	// ErrDropped ends a game whose seat was handed to the game for good.
	ErrDropped = errors.New("the others went on without this player, and this game cannot be joined again")
	// ErrDesync ends a game that differs from the others and cannot be repaired. It ends
	// theirs too, unless at least two machines with seats still agree. See [RepairFailed].
	ErrDesync = errors.New("the players' games differ, and could not be brought back in step")
)

// Progress is where a game stands after an advance.
type Progress struct {
	// Ran is how many steps ran for the first time, and Reran how many ran again.
	Ran, Reran int
	// Step is the next step to run. Confirmed steps have run and can never change.
	Step, Confirmed int
	// Rollbacks is how often the game has been put back, in all.
	Rollbacks int
	// Next is how long it is until another step is due.
	Next time.Duration
	// Done says that [Game.Steps] have run and are confirmed, and that the game then had
	// the same fingerprint as the seats that took one there.
	Done bool
}

// Seat describes one seat as it is now.
type Seat struct {
	// Person holds the seat, or last held it. It is empty if nobody has.
	Person string
	// Held says that the seat is Person's, and Mine that this member gives its inputs.
	Held, Mine bool
	// Next is the first step for which a held seat's input is missing here.
	Next int
	// Awaited is how long this member has waited for the seat, if it does.
	Awaited time.Duration
}
