package sim

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// holdFor is how many steps a simulated player keeps its buttons as they are.
const holdFor = 7

// State is a simulated game before a step.
type State struct {
	Step uint64
	// Chain is a hash of the start, of every input since, and of the disc that each step read.
	Chain uint64
	// Flaw tells the desyncs that were injected apart, and is zero without any.
	Flaw uint64
	Drive
}

const stateSize = 40

// ReadState reads a state that a game saved.
func ReadState(saved []byte) State {
	le := binary.LittleEndian
	return State{le.Uint64(saved), le.Uint64(saved[8:]), le.Uint64(saved[16:]), Drive{le.Uint64(saved[24:]), le.Uint64(saved[32:])}}
}

// Game is one node's game in one run, and what the loop has done with it.
type Game struct {
	State    State
	Progress lockstep.Progress
	// Err is what ended it, if anything has.
	Err error
	// Events are all that it has been told.
	Events []lockstep.Event
	// Freeze is the longest time between two new steps since it was last set to zero.
	Freeze time.Duration
	// Guessed adds up how far past the known steps each new step was.
	Guessed int

	p       *process
	member  *incarnation // on whose streams it is advancing
	streams *lockstep.Streams
	start   *lobby.Start
	rules   *runRules
	loop    *lockstep.Loop
	padding []byte
	changes []byte // discs that its player is about to put in

	ran         map[int]outcome // by step, until confirmed
	steppedAt   time.Duration
	newest      int // steps that it has run
	sampled     int // steps for which it has been asked for inputs
	confirmed   int
	startedAt   int // the step from which it last got in step
	flawAt      int // the step at which it goes wrong, or -1
	flaw        uint64
	alwaysWrong bool // it goes wrong at every step from flawAt on, whatever state it loads
	steps       int  // that it plays, or zero
	repairs     int  // in a row, since CorruptAlways
}

// outcome is a digest of a step's inputs, and the state after it.
type outcome struct {
	inputs uint64
	after  State
}

func (p *process) newGame(start *lobby.Start) *Game {
	g := &Game{p: p, start: start, rules: p.w.rulesOf(start), State: State{Chain: start.Seed}, ran: map[int]outcome{}, flawAt: -1, steps: p.node.Steps}
	if start.Settings.Options.FromHost {
		g.State.Chain += uint64(p.node.index) // as if each had a save of its own
	}
	if l := p.w.loads[start.Seed]; l.by == p {
		g.State = l.state
	}
	g.padding = make([]byte, p.w.setup.StateSize)
	if len(g.padding) > 0 {
		_, _ = rand.NewChaCha8([32]byte{}).Read(g.padding) // never fails
	}
	g.loop = lockstep.NewLoop(lockstep.Game{
		Sample: g.sample, Step: g.step, Save: g.save, Restore: g.restore, Fingerprint: g.fingerprint,
		Predict: predict, Confirm: g.confirm, Notify: g.notify, Steps: g.steps,
	})
	return g
}

// Corrupt makes the game's next new step go wrong, each time that it runs.
func (g *Game) Corrupt() {
	g.p.w.tell("%s's game goes wrong at step %d", g.p.node, g.newest)
	g.flawAt, g.flaw, g.rules.flawed = g.newest, g.p.w.rand.Uint64(), true
}

// CorruptAlways makes every new step of the game go wrong, as another BIOS would.
func (g *Game) CorruptAlways() {
	g.Corrupt()
	g.p.w.tell("and at every later step")
	g.alwaysWrong = true
}

// Told returns the events of one kind that the game has been told.
func (g *Game) Told(kind lockstep.EventKind) []lockstep.Event {
	return slices.DeleteFunc(slices.Clone(g.Events), func(e lockstep.Event) bool { return e.Kind != kind })
}

// advance returns how soon it should be called again.
func (g *Game) advance(s *lockstep.Streams) time.Duration {
	p := g.p
	if g.Err != nil {
		_ = s.ReleaseAll() // if the log is busy, the next call tries again
		return time.Second
	}
	g.member, g.streams = p.member, s
	g.Progress, g.Err = g.loop.Advance(p.clock(), s, p.room.SeatsToClaim())
	if g.Err != nil {
		p.w.tell("%s's game ends: %v", p.node, g.Err)
		g.checkError()
	} else if g.Progress.Done {
		g.checkDone()
	}
	return g.Progress.Next
}

// takeTime sometimes lets time pass inside one of the game's functions, while the
// room runs on as it does when a node releases its lock there.
func (g *Game) takeTime() {
	w := g.p.w
	if w.nested || !w.chance(g.p.node.SlowCalls) {
		return
	}
	d := w.upTo(30 * time.Millisecond)
	if w.chance(0.01) {
		d = w.upTo(2 * w.setup.Timeout)
		w.tell("%s's game takes %v over one call", g.p.node, d)
	}
	w.nested = true
	g.p.flush()
	w.Run(d)
	w.nested = false
}

const padSize = 3

// pressed is what one of a node's players presses at a step. It names the player,
// so that anybody can tell whether an input is at the step for which it was read.
func pressed(node, local byte, step int) [padSize]byte {
	return [padSize]byte{node, local, byte((step + int(node)) / holdFor)}
}

func (g *Game) sample(step, local int) []byte {
	g.takeTime()
	g.sampled = step + 1
	input := pressed(byte(g.p.node.index), byte(local), step)
	if local == 0 {
		return g.addChange(input[:], step)
	}
	return input[:]
}

func digest(inputs [][]byte) (sum uint64) {
	for _, input := range inputs {
		sum++
		if input != nil {
			sum = xxh3.HashSeed(input, sum)
		}
	}
	return sum
}

func (g *Game) step(step lockstep.Step) error {
	g.checkStep(step)
	g.takeTime()
	inputs := digest(step.Inputs)
	g.State.Step++
	g.State.step(step.Inputs)
	g.State.Chain = (g.State.Chain^g.State.Chain>>29)*0x9e3779b97f4a7c15 + inputs
	if g.State.Open == 0 {
		g.State.Chain += g.State.Disc
	}
	if step.Number == g.flawAt || g.alwaysWrong && step.Number > g.flawAt {
		g.State.Flaw += g.flaw
	}
	g.ran[step.Number] = outcome{inputs, g.State}
	if now := g.p.w.now; step.Number >= g.newest {
		if g.steppedAt > 0 {
			g.Freeze = max(g.Freeze, now-g.steppedAt)
		}
		g.newest, g.steppedAt = step.Number+1, now
		g.Guessed += max(g.newest-g.streams.Known(), 0)
	}
	return nil
}

func (g *Game) save(buf []byte) ([]byte, error) {
	g.takeTime()
	for _, n := range [...]uint64{g.State.Step, g.State.Chain, g.State.Flaw, g.State.Disc, g.State.Open} {
		buf = binary.LittleEndian.AppendUint64(buf, n)
	}
	return append(buf, g.padding...), nil
}

func (g *Game) restore(saved []byte) error {
	g.takeTime()
	if len(saved) < stateSize || !slices.Equal(saved[stateSize:], g.padding) {
		return errors.New("a state was damaged on its way")
	}
	g.State = ReadState(saved)
	return nil
}

func (g *Game) fingerprint() (uint64, error) {
	g.takeTime()
	return g.State.Chain ^ g.State.Flaw, nil
}

func (g *Game) confirm(step lockstep.Step) {
	g.takeTime()
	g.checkConfirmed(step)
}

func (g *Game) notify(e lockstep.Event) {
	if e.Kind != lockstep.DelayChanged {
		g.p.w.tell("%s is told: %s, step %d, seat %d", g.p.node, e.Kind, e.Step, e.Seat)
	}
	g.checkEvent(e)
	g.Events = append(g.Events, e)
	if e.Kind == lockstep.Started {
		g.newest, g.confirmed, g.startedAt = e.Step, e.Step, e.Step
		if e.State != nil && !g.alwaysWrong {
			g.flawAt = -1
		}
		clear(g.ran)
	}
	g.takeTime()
}
