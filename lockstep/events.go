package lockstep

import "fmt"

// EventKind says what an [Event] is.
type EventKind int

// What can happen to a run.
const (
	// Started: the game is in step with the run, and Step is its next. State is the
	// one that it loaded, if any; Seat is its lowest, or -1. It is said again
	// whenever the game has had to load another member's state.
	Started EventKind = iota + 1
	// SeatTaken: from Step on, a player has Seat.
	SeatTaken
	// SeatDropped: from Step on, the game plays Seat.
	SeatDropped
	// DelayChanged: inputs are now read Delay steps ahead. It is also said at the start.
	DelayChanged
	// Desync: games differed after Step. Seat is one that lost, or -1 if this
	// member's game differs from all the seats'.
	Desync
	// Repaired: a game that lost a desync has the winners' state from Step on. If
	// it is this member's, Seat is -1, State is theirs and Wrong is its own at Step.
	Repaired
	// RepairFailed: a game differed after Step and will not be repaired, because
	// earlier repairs did not hold, the last of [Game.Steps] is confirmed, or nobody has a
	// state to give. That game ends with [ErrDesync]. Seat is its lowest. If it never had
	// one or only watches, Seat is -1 and no other member is told.
	RepairFailed
)

// String returns the kind in words, such as "seat taken".
func (k EventKind) String() string {
	if k < Started || k > RepairFailed {
		return fmt.Sprintf("EventKind(%d)", int(k))
	}
	return [...]string{"started", "seat taken", "seat dropped", "delay changed", "desync", "repaired", "repair failed"}[k-Started]
}

// Event is something that happened to a run. Its kind says which fields count.
// Later releases may add kinds.
type Event struct {
	Kind         EventKind
	Step         int
	Seat         int
	Delay        int
	State, Wrong []byte
}
