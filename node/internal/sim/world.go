// Package sim runs whole rooms on virtual time: the real package room and all
// below it, a small game on each node, and a network that misbehaves.
//
// A [World] is deterministic: one seed gives one history. All the while it checks
// the rules of the log and of a run from outside, and stops at the first that is
// broken. A test scripts a world by hand; [Play] draws a schedule of faults from
// a seed, heals everything, and demands progress.
//
//	go test ./node/internal/sim -run Seeds -seeds 10000
//	go test ./node/internal/sim -run Seeds -seed 1234 -story
package sim

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// Setup is what is fixed about a world.
type Setup struct {
	// Run, Seats, Timeout and Unanimous are the room's. Zero seats means all there can be.
	Run       lockstep.Options
	Seats     int
	Timeout   time.Duration
	Unanimous bool
	// PlayOn is what [Node.PlayOn] starts as.
	PlayOn bool
	// Path is how packets fare between any two nodes, each way, until it is changed.
	Path Path
	// Steps is what [Node.Steps] starts as.
	Steps int
	// StateSize pads the game's state with so many bytes that do not compress.
	StateSize int
	// Story, if set, is told everything that happens.
	Story io.Writer
}

// World is some nodes, the network between them, and the time.
type World struct {
	// Nodes are in the order in which they were added.
	Nodes []*Node

	setup      Setup
	rand       *rand.Rand
	now        time.Duration
	eventQueue eventQueue
	nested     bool // time is passing inside some game's function
	err        error

	calm bool // the schedule's faults are over
	// streamsHold makes loss only delay a large packet, as it does while no connection breaks.
	streamsHold bool

	spare []*packet
	log   logRules
	runs  map[uint64]*runRules // by the start's seed
	loads map[uint64]load      // likewise
	saved []State
}

// New returns a world with no nodes.
func New(seed uint64, setup Setup) *World {
	setup.Seats = cmp.Or(setup.Seats, lockstep.MaxSeats)
	setup.Timeout = cmp.Or(setup.Timeout, ordering.DefaultTimeout)
	return &World{setup: setup, rand: rand.New(rand.NewPCG(seed, 0)), runs: map[uint64]*runRules{}, loads: map[uint64]load{}}
}

// Now returns the true time, which no node knows.
func (w *World) Now() time.Duration { return w.now }

// Err returns the first broken rule. Time stands still from then on.
func (w *World) Err() error { return w.err }

// After calls f once d has passed.
func (w *World) After(d time.Duration, f func()) { w.eventQueue.add(w.now+d, call(f)) }

// Run lets d pass.
func (w *World) Run(d time.Duration) {
	end := w.now + d
	for w.err == nil && w.eventQueue.due(end) {
		next := w.eventQueue.take()
		w.now = max(w.now, next.at)
		next.happen()
	}
	w.now = max(w.now, end)
}

// Until lets time pass until done, but no more than limit. It reports whether it is.
func (w *World) Until(limit time.Duration, done func() bool) bool {
	for end := w.now + limit; w.err == nil; w.Run(5 * time.Millisecond) {
		if finished := done(); finished || w.now >= end {
			return finished
		}
	}
	return false
}

func (w *World) failf(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf("at %.3fs: %w", w.now.Seconds(), fmt.Errorf(format, args...))
		w.tell("BROKEN: %v", w.err)
	}
}

func (w *World) tell(format string, args ...any) {
	if w.setup.Story != nil {
		fmt.Fprintf(w.setup.Story, "%8.3f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *World) chance(p float64) bool { return p > 0 && w.rand.Float64() < p }

func (w *World) upTo(d time.Duration) time.Duration {
	return time.Duration(w.rand.Int64N(int64(d) + 1))
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }
