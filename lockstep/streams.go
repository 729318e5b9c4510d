package lockstep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
)

// StreamsConfig joins one member's [Streams] to its room.
type StreamsConfig struct {
	Self ordering.ID
	// Run tells this run's messages from those of the room's other runs.
	Run     int
	Options Options
	// Timeout is how long a seat may keep the run waiting. Zero means
	// [ordering.DefaultTimeout].
	Timeout time.Duration
	// Retiring says that this member has already offered the entry by which it leaves
	// or stops playing. It gives no inputs for the start's seats, since none could be logged.
	Retiring bool

	// Send offers an entry to the log, and does not keep its memory.
	Send func(entry []byte) error
	// Members and Host say who they are as of the entry being heard.
	Members func() []ordering.Member
	Host    func() ordering.ID
	// Path gives the round trip to a player, if timed, and how long it has been silent.
	Path func(ordering.ID) (rtt time.Duration, timed bool, silence time.Duration)
}

// Streams is one member's copy of a run's seats and inputs.
type Streams struct {
	config  StreamsConfig
	options Options
	now     time.Duration
	changes uint64

	// Folded from the log, and so the same for every member.
	seats    []seat
	claims   int
	pausedBy string
	tallies  []tally
	judged   int           // the step after the last whose tally is closed
	winners  []ordering.ID // of the latest verdict

	// Folded from the log since this member was admitted.
	doubted []ordering.ID // players that lost a desync, and have won no verdict since
	failed  bool          // a desync has ended the run

	step      [2]int // by frontier: the first step that lacks an input
	floor     int    // the first step whose inputs are still held
	takenBack int    // the first known step that a drop has changed since the loop looked
	overrun   bool   // the entry being heard has changed a known step
	dropped   bool   // for good
	began     bool   // this member heard the start
	beganAt   time.Duration

	settled       bool // the log follows a view and has heard it begin
	claiming      bool
	releases      int // own entries, not heard yet, that give up every seat
	logging       logging
	remotes       []*remote
	pace          pace
	fingerprints  []fingerprint // own, oldest first
	fingerprinted int           // the step after the last own fingerprint that was offered
	verdicts      []verdict
	spare         []vote // a closed tally's memory
	states        states
	events        []Event
	scratch       []byte

	desyncedAt   int // the step after which this member's game was last found to differ
	unsentRepair int // the step of its latest repair until that is offered, and then 0
}

func emptyStreams(now time.Duration, config StreamsConfig) *Streams {
	config.Timeout = cmp.Or(config.Timeout, ordering.DefaultTimeout)
	s := &Streams{config: config, options: config.Options.WithDefaults(), now: now, takenBack: maxStep}
	s.pace.guess = s.options.Rollback
	return s
}

// NewStreams starts a run, while its start is being heard. people has a person for
// each seat, or "" for an empty one. A seat whose person is not a present player
// starts out handed to the game.
func NewStreams(now time.Duration, config StreamsConfig, people []string) *Streams {
	s := emptyStreams(now, config)
	s.began, s.beganAt, s.states.origin = true, now, config.Host() == config.Self
	s.seats = make([]seat, min(len(people), MaxSeats))
	for i := range s.seats {
		s.seats[i] = seat{person: people[i], awaited: -1}
		for _, m := range config.Members() {
			if m.Person == people[i] && m.Plays() {
				s.seats[i].streams = []*stream{{seat: i, owner: m.ID, open: true, releasing: config.Retiring && m.ID == config.Self}}
			}
		}
	}
	s.reviewDelay()
	return s
}

// Options returns the run's options, with the defaults filled in.
func (s *Streams) Options() Options { return s.options }

// Known returns how many steps have all their inputs here.
func (s *Streams) Known() int { return s.step[known] }

// Confirmed returns how many steps have all their inputs in the log.
func (s *Streams) Confirmed() int { return s.step[confirmed] }

// Changes counts what has happened that a game may want to act on at once.
func (s *Streams) Changes() uint64 { return s.changes }

// Seats appends the run's seats to buf.
func (s *Streams) Seats(buf []Seat) []Seat {
	for i := range s.seats {
		seat := &s.seats[i]
		out := Seat{Person: seat.person}
		if t := seat.holder(); t != nil {
			out.Held, out.Mine = true, t.owner == s.config.Self && !t.releasing
			out.Next = max(t.start[known], 0) + t.inputs.end
		}
		if seat.awaited >= 0 {
			out.Awaited = max(s.now-seat.awaitedSince, 1)
		}
		buf = append(buf, out)
	}
	return buf
}

// Presence says whether there is an input for a seat and step.
type Presence uint8

// What [Streams.Input] can find.
const (
	// Missing: it has not arrived yet.
	Missing Presence = iota
	// Present: it is here, and stays as it is while this member keeps its seat.
	Present
	// Vacant: the game plays the seat at that step.
	Vacant
	// Forgotten: it has been discarded.
	Forgotten
)

// Input returns one seat's input for a step, valid until the next call on s.
// Where drops are not final, only known steps are sure to stay vacant.
func (s *Streams) Input(seat, step int) ([]byte, Presence) {
	if seat < 0 || seat >= len(s.seats) {
		return nil, Vacant
	}
	t := s.seats[seat].at(known, step)
	switch {
	case step < s.floor:
		return nil, Forgotten
	case t == nil:
		return nil, Vacant
	case step-t.start[known] >= s.usable(known, t):
		return nil, Missing
	case !t.inputs.has(step - t.start[known]):
		return nil, Forgotten
	}
	return t.inputs.at(step - t.start[known]).bytes(), Present
}

// Put gives the input for the next step of one of this member's seats. It reports
// false, and does nothing, if the seat is not this member's, is too far ahead of the
// log, or must wait for a view change. On the lane, every input given here is sent twice.
func (s *Streams) Put(seat int, data []byte) (bool, error) {
	if err := checkInput(data); err != nil {
		return false, err
	}
	for t := range s.mine {
		if t.seat == seat && t.hasRoom() && !s.heldBack() {
			s.put(t, data)
			// With no loop nobody guesses, so a lost input stalls the others even if it is unchanged.
			s.pace.changed = true
			s.announce()
			return true, nil
		}
	}
	return false, nil
}

func checkInput(data []byte) error {
	if len(data) > MaxInput {
		return fmt.Errorf("an input of %d bytes is over the limit of %d", len(data), MaxInput)
	}
	return nil
}

func (t *stream) hasRoom() bool { return t.inputs.end-t.logged < window }

// heldBack reports whether this member may give no inputs for now. Where drops are
// final, a view change can take one of its seats and leave it another. An input that
// came too late for its note would then have been known to that other seat alone.
func (s *Streams) heldBack() bool {
	return !s.settled && s.options.dropsAreFinal() && s.ownSeats() > 1
}

func (s *Streams) put(t *stream, data []byte) {
	if t.inputs.end == t.offered {
		s.logging.oldest = s.now
	}
	t.noteReadFrom(max(t.start[known], 0))
	t.inputs.push(s.claims, data)
	n := t.inputs.end
	s.pace.changed = s.pace.changed || !t.inputs.has(n-2) || !t.inputs.at(n-2).equal(t.inputs.at(n-1))
}

// Forget discards a seat's confirmed inputs before a step. A [Loop] does this
// by itself.
func (s *Streams) Forget(seat, before int) {
	if seat < 0 || seat >= len(s.seats) {
		return
	}
	for _, t := range s.seats[seat].streams {
		if start := t.start[confirmed]; start >= 0 {
			t.inputs.forget(min(before-start, t.logged))
		}
	}
}

// forgetSteps discards whole steps, and streams that ended before them.
func (s *Streams) forgetSteps(before int) {
	before = min(before, s.step[confirmed])
	if before <= s.floor {
		return
	}
	s.floor = before
	for i := range s.seats {
		s.Forget(i, before)
		s.seats[i].streams = slices.DeleteFunc(s.seats[i].streams, func(t *stream) bool {
			return !t.open && t.start[confirmed] >= 0 && t.start[confirmed]+t.logged < before
		})
	}
}

// Tick tells the streams the time, and whether the log is settled in a view.
// Only then may lane packets pass, in either direction.
func (s *Streams) Tick(now time.Duration, settled bool) {
	if now-s.now > time.Second || !settled {
		s.restartWaits(now)
	}
	s.now, s.settled = max(s.now, now), settled
	s.reviewRemotes()
	s.reviewDelay()
	s.reviewWaits()
	s.forgetSteps(s.step[confirmed] - backlog + 2*window)
	s.offerRepair()
	if s.logDue() {
		_ = s.logInputs() // if the log is busy, the next tick tries again
	}
}

// Paused returns the person who paused the run, or "" if it is not paused.
func (s *Streams) Paused() string { return s.pausedBy }

func (s *Streams) notify(e Event) {
	const maxEvents = 64 // with no loop, nobody takes them
	if len(s.events) < maxEvents {
		s.events = append(s.events, e)
	}
}
