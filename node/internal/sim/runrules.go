package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// A game that keeps differing may have mostRepairs in a row. It starts afresh once it has
// played for heldTime, as it can where it wins every desync or plays alone.
const (
	mostRepairs = 3
	heldTime    = 10 * time.Second
)

// runRules is what the checks know of one run, in all its branches.
type runRules struct {
	steps  map[int][]confirmation
	flawed bool // a desync has been injected
	done   []*Game
	// changes has the disc that a player put in with each input, or noChange.
	changes map[reading][]int
}

// confirmation is how a step was confirmed, and in which log.
type confirmation struct {
	outcome
	at position
}

func (w *World) rulesOf(start *lobby.Start) *runRules {
	if w.runs[start.Seed] == nil {
		w.runs[start.Seed] = &runRules{steps: map[int][]confirmation{}, changes: map[reading][]int{}}
	}
	return w.runs[start.Seed]
}

// known is the steps that a member's streams have called known while it has had a
// seat, and have not confirmed yet.
type known struct {
	streams *lockstep.Streams
	changes uint64
	first   int
	digests []uint64
	seats   []lockstep.Seat
}

func (k *known) digest(step int) uint64 {
	var inputs [lockstep.MaxSeats][]byte
	for seat := range k.seats {
		inputs[seat], _ = k.streams.Input(seat, step)
	}
	return digest(inputs[:len(k.seats)])
}

// watchStreams checks that a player who keeps its seat has no known step taken back.
func (m *incarnation) watchStreams() {
	s, k := m.p.room.Streams(), &m.known
	if m != m.p.member || s == nil || s == k.streams && s.Changes() == k.changes {
		return
	}
	mine := func(seat lockstep.Seat) bool { return seat.Mine }
	was := s == k.streams && slices.ContainsFunc(k.seats, mine)
	k.changes, k.seats = s.Changes(), s.Seats(k.seats[:0])
	if !was || !slices.ContainsFunc(k.seats, mine) {
		if was && m.p.w.innocent(m.p.node) && m.p.room.Seats() > 0 {
			m.p.w.failf("%s lost its seat for %s's failure", m.p.node, m.p.w.log.culprit)
		}
		k.streams, k.first, k.digests = s, s.Confirmed(), k.digests[:0]
		return
	}
	if end := k.first + len(k.digests); s.Known() < end {
		m.p.w.failf("run rule 2: %s keeps its seat, and knows %d steps after knowing %d", m.p.node, s.Known(), end)
	}
	for ; k.first < s.Confirmed() && len(k.digests) > 0; k.first, k.digests = k.first+1, k.digests[1:] {
		if k.digest(k.first) != k.digests[0] {
			m.p.w.failf("run rules 2 and 3: %s keeps its seat, and step %d was confirmed otherwise than it was known", m.p.node, k.first)
		}
	}
	k.first = s.Confirmed()
	for step := k.first + len(k.digests); step < s.Known(); step++ {
		k.digests = append(k.digests, k.digest(step))
	}
}

func (g *Game) checkStep(step lockstep.Step) {
	w, n := g.p.w, g.p.node
	g.member.watchStreams()
	g.checkLoaded()
	g.checkChanges(step, false)
	switch options := g.start.Settings.Options; {
	case uint64(step.Number) != g.State.Step:
		w.failf("%s ran step %d on the state before step %d", n, step.Number, g.State.Step)
	case step.Number < g.confirmed:
		w.failf("%s ran step %d again after confirming it", n, step.Number)
	case step.Number < g.newest && !step.Again:
		w.failf("%s ran step %d again without being told so", n, step.Number)
	case step.Number < g.newest && options.Rollback == 0:
		w.failf("%s ran step %d again in a run without rollback", n, step.Number)
	}
}

// checkConfirmed checks a confirmed step against how it ran here, what the players
// pressed, and how every other member of the branch confirmed it.
func (g *Game) checkConfirmed(step lockstep.Step) {
	w, n, ran := g.p.w, g.p.node, g.ran[step.Number]
	g.member.watchStreams()
	if step.Number != g.confirmed || ran.inputs != digest(step.Inputs) {
		w.failf("%s confirmed step %d after %d others, or with other inputs than it ran on", n, step.Number, g.confirmed)
	}
	delete(g.ran, step.Number)
	g.confirmed++
	if time.Duration(g.confirmed-g.startedAt)*g.streams.Options().StepTime >= heldTime {
		g.repairs = 0
	}
	for seat, input := range step.Inputs {
		if input != nil && (len(input) < padSize || [padSize]byte(input) != pressed(input[0], input[1], step.Number)) {
			w.failf("%s confirmed %v for seat %d at step %d, which nobody pressed then", n, input, seat, step.Number)
		}
	}
	g.checkChanges(step, true)
	others, seen := g.rules.steps[step.Number], false
	for _, other := range others {
		switch {
		case !other.at.onePath(g.member.at):
		case other.inputs != ran.inputs:
			w.failf("run rule 1: %s confirmed other inputs for step %d than another member of its branch", n, step.Number)
		case other.after.Drive != ran.after.Drive:
			w.failf("%s's drive after step %d is %+v, and another's of its branch %+v", n, step.Number, ran.after.Drive, other.after.Drive)
		case other.after.Chain != ran.after.Chain:
			w.failf("run rule 4: %s's game after step %d does not follow from its branch's inputs", n, step.Number)
		default:
			seen = seen || other.at.seq <= g.member.at.seq
		}
	}
	if !seen {
		g.rules.steps[step.Number] = append(others, confirmation{ran, g.member.at})
	}
}

func (g *Game) checkEvent(e lockstep.Event) {
	w, n, options := g.p.w, g.p.node, g.start.Settings.Options
	if g.alwaysWrong && e.Kind == lockstep.Repaired && e.Seat < 0 {
		g.repairs++
	}
	switch {
	case g.repairs > mostRepairs:
		w.failf("%s keeps differing, and has been repaired %d times", n, g.repairs)
	case (e.Kind == lockstep.Desync || e.Kind == lockstep.RepairFailed) && !g.rules.flawed:
		w.failf("%s was told of a desync at step %d between honest games", n, e.Step)
	case e.Kind == lockstep.SeatTaken && dropsAreFinal(options):
		w.failf("run rule 5: %s was told that seat %d was taken again, where a drop is final", n, e.Seat)
	case e.State != nil && options.NoStates:
		w.failf("run rule 5: %s loaded a state where none may be loaded", n)
	case e.State != nil && ReadState(e.State).Step != uint64(e.Step):
		w.failf("run rule 4: %s was given the state before step %d for step %d", n, ReadState(e.State).Step, e.Step)
	case e.Wrong != nil && ReadState(e.Wrong).Step != uint64(e.Step):
		w.failf("%s's two states for a bug report are of steps %d and %d", n, ReadState(e.Wrong).Step, e.Step)
	}
}

// checkError checks that there was cause for the error that ended a game.
func (g *Game) checkError() {
	w, n := g.p.w, g.p.node
	switch {
	case errors.Is(g.Err, lockstep.ErrDesync):
		if len(g.Told(lockstep.RepairFailed)) == 0 {
			w.failf("%s's game ended on a desync without being told whose", n)
		} else if w.innocent(n) {
			w.failf("%s's game ended for %s's desync, though two others agreed", n, w.log.culprit)
		}
	case !g.start.Settings.Options.NoStates || !errors.Is(g.Err, lockstep.ErrLost) && !errors.Is(g.Err, lockstep.ErrDropped):
		w.failf("%s's game failed: %w", n, g.Err)
	}
}

// checkDone checks that a game is done with the same state as a player's of that length.
// One whose node left before then has no seat, so its last fingerprint never reaches the log.
func (g *Game) checkDone() {
	if g.p.leaving || slices.Contains(g.rules.done, g) {
		return
	}
	for _, other := range g.rules.done {
		plays := g.p.node.Locals > 0 || other.p.node.Locals > 0
		if plays && other.steps == g.steps && other.member.at.onePath(g.member.at) && other.State != g.State {
			g.p.w.failf("%s is done with %+v, and %s with %+v", g.p.node, g.State, other.p.node, other.State)
		}
	}
	g.rules.done = append(g.rules.done, g)
}

func dropsAreFinal(o lockstep.Options) bool { return o.NoStates && o.Lane }
