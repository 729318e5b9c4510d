package lockstep

import (
	"math"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
)

// claimLead is how many steps after the first that names it a claim starts: time
// for its owner to learn the step and for its inputs to arrive.
const claimLead = 24

// frontier is one of the two lines up to which steps have all their inputs. One rule
// gives both; they differ only in which inputs count.
type frontier int

const (
	known frontier = iota
	confirmed
)

// stream is one owner's inputs for one seat, from taking the seat to losing it.
type stream struct {
	seat  int
	claim int // which of the run's claims began it, or 0 for the start
	owner ordering.ID
	open  bool // once closed, it is as long as logged
	wrong bool // its owner lost a desync, and has not been repaired since
	// repairedAt is the step of the state that its owner last loaded while in the seat.
	repairedAt int

	start  [2]int // its first step by each frontier, or -1 until that is decided
	inputs ring
	logged int
	// readFrom is the step for which its owner read the first input. That is its start,
	// unless the inputs that decided it were lost, and the owner with them.
	readFrom int

	// Only in this member's own.
	offered   int
	releasing bool
}

// end is the step after a closed stream's last. Inputs read for other steps are not played.
func (t *stream) end(f frontier) int {
	if t.start[f] != t.readFrom {
		return t.start[f]
	}
	return t.start[f] + t.logged
}

// noteReadFrom records the start that the owner names, until the log has decided it.
func (t *stream) noteReadFrom(step int) {
	if t.logged == 0 && t.start[confirmed] < 0 {
		t.readFrom = step
	}
}

// begin decides a stream's start. An owner that is still there cannot have read for another.
func (t *stream) begin(f frontier, step int) {
	t.start[f] = step
	if f == confirmed && t.open {
		t.readFrom = step
	}
}

type seat struct {
	person      string // who last held it, or for whom the start meant it
	streams     []*stream
	needsRepair bool // it lost a desync and has not been repaired or taken since
	late        bool // its person took it after the run began

	awaited      int // the step that this member waits for, or -1
	awaitedSince time.Duration
	stalledFrom  time.Duration // since when the wait has had no excuse
	stalled      bool
}

// holder returns the seat's open stream, if any.
func (s *seat) holder() *stream {
	if n := len(s.streams); n > 0 && s.streams[n-1].open {
		return s.streams[n-1]
	}
	return nil
}

// at returns the stream that plays a step, or nil if the game does.
func (s *seat) at(f frontier, step int) *stream {
	for _, t := range s.streams {
		if start := t.start[f]; start >= 0 && start <= step && (t.open || step < t.end(f)) {
			return t
		}
	}
	return nil
}

// holders yields the open streams, by seat.
func (s *Streams) holders(yield func(*stream) bool) {
	for i := range s.seats {
		if t := s.seats[i].holder(); t != nil && !yield(t) {
			return
		}
	}
}

// mine yields the open streams for which this member gives inputs.
func (s *Streams) mine(yield func(*stream) bool) {
	for t := range s.holders {
		if t.owner == s.config.Self && !t.releasing && !yield(t) {
			return
		}
	}
}

// ownSeats counts the seats for which this member gives inputs.
func (s *Streams) ownSeats() (n int) {
	for range s.mine {
		n++
	}
	return n
}

func (s *Streams) seated() bool { return s.ownSeats() > 0 }

// firstSeat returns the lowest seat that id holds, or -1.
func (s *Streams) firstSeat(id ordering.ID) int {
	for t := range s.holders {
		if t.owner == id {
			return t.seat
		}
	}
	return -1
}

// held counts a person's seats.
func (s *Streams) held(person string) (n int) {
	for t := range s.holders {
		if s.seats[t.seat].person == person {
			n++
		}
	}
	return n
}

// holder returns the open stream that a batch belongs to, if any.
func (s *Streams) holder(seat, claim int) *stream {
	if seat < len(s.seats) {
		if t := s.seats[seat].holder(); t != nil && t.claim == claim {
			return t
		}
	}
	return nil
}

// usable is how many of t's inputs count towards a frontier.
func (s *Streams) usable(f frontier, t *stream) int {
	if f == known && s.options.Lane {
		return t.inputs.end
	}
	return t.logged
}

// moveFrontiers moves both frontiers as far as the inputs allow.
func (s *Streams) moveFrontiers() {
	if s.overrun {
		s.step[known], s.overrun = s.step[confirmed], false
		for i := range s.seats {
			for _, t := range s.seats[i].streams {
				t.start[known] = t.start[confirmed]
			}
		}
	}
	for s.moveFrontier(known) {
	}
	for s.moveFrontier(confirmed) {
	}
}

// moveFrontier passes the next step, and with it all those after it in which nothing can
// begin or end. Streams may be any distance apart, so it must not walk between them.
func (s *Streams) moveFrontier(f frontier) bool {
	step, named := s.step[f], 0
	end, nextHeld := math.MaxInt, math.MaxInt
	for i := range s.seats {
		for _, t := range s.seats[i].streams {
			if t.start[f] > step {
				end = min(end, t.start[f])
			}
		}
		t := s.seats[i].at(f, step)
		if t == nil {
			continue
		}
		index := step - t.start[f]
		if index >= s.usable(f, t) {
			return false
		}
		end = min(end, t.start[f]+s.usable(f, t))
		nextHeld = min(nextHeld, max(t.start[f]+t.inputs.first, step+1))
		if t.inputs.has(index) {
			named = max(named, int(t.inputs.at(index).claims))
		}
	}
	if end == math.MaxInt { // no seat plays, or is due to
		return s.startOldestClaim(f)
	}
	for i := range s.seats {
		free := step + claimLead
		for _, t := range s.seats[i].streams {
			if t.start[f] < 0 && t.claim <= named {
				t.begin(f, free)
				end = min(end, free)
			} else if t.start[f] < 0 {
				end = min(end, nextHeld) // which may name it
			}
			free = max(free, t.end(f))
		}
	}
	s.step[f] = end
	s.changes++
	return true
}

// startOldestClaim starts a waiting claim at a step from which no seat plays. Only
// the oldest: others may not have heard the next, and would run the step without it.
// A start that is decided never moves, since its inputs may have been read.
func (s *Streams) startOldestClaim(f frontier) bool {
	waiting := func(t *stream) bool { return t.start[f] < 0 }
	oldest := maxStep
	for i := range s.seats {
		if j := slices.IndexFunc(s.seats[i].streams, waiting); j >= 0 {
			oldest = min(oldest, s.seats[i].streams[j].claim)
		}
	}
	for i := range s.seats {
		for _, t := range s.seats[i].streams {
			if t.claim == oldest {
				t.begin(f, s.step[f])
			}
		}
	}
	return oldest != maxStep
}

// drop closes a stream at the first input that the log lacks.
func (s *Streams) drop(t *stream) {
	t.open = false
	t.inputs.end = t.logged
	t.inputs.first = min(t.inputs.first, t.logged)
	seat := &s.seats[t.seat]
	seat.awaited, seat.stalled = -1, false
	if end := t.end(known); t.start[known] >= 0 && end < s.step[known] {
		// Only a member that had no part in the view change can get here.
		s.takenBack, s.overrun = min(s.takenBack, end), true
	}
	if t.owner == s.config.Self && !t.releasing && s.options.dropsAreFinal() {
		s.dropped = true
	}
}

// freeSeats returns the seats that would give a person n in all: its own first, then
// those that nobody has had, then those of people who no longer play, then any.
func (s *Streams) freeSeats(person string, n int) []int {
	n -= s.held(person)
	plays := func(person string) bool {
		return slices.ContainsFunc(s.config.Members(), func(m ordering.Member) bool { return m.Person == person && m.Plays() })
	}
	var free []int
	for _, suits := range []func(string) bool{
		func(last string) bool { return last == person },
		func(last string) bool { return last == "" },
		func(last string) bool { return last != "" && !plays(last) },
		func(last string) bool { return last != person && plays(last) },
	} {
		for i := range s.seats {
			// The bound on streams stops a member that claims and releases without end.
			if seat := &s.seats[i]; len(free) < n && seat.holder() == nil && suits(seat.person) && s.waitingStreams(seat) < 64 {
				free = append(free, i)
			}
		}
	}
	return free
}

func (s *Streams) waitingStreams(seat *seat) int {
	n := 0
	for _, t := range seat.streams {
		if t.start[confirmed] < 0 || t.start[confirmed] > s.step[confirmed] {
			n++
		}
	}
	return n
}

// grant folds in a member's claim for n seats.
func (s *Streams) grant(member ordering.Member, n int) {
	if !member.Plays() || s.options.dropsAreFinal() {
		return
	}
	free := s.freeSeats(member.Person, n)
	if len(free) > 0 {
		s.claims++
	}
	for _, i := range free {
		seat := &s.seats[i]
		if seat.needsRepair && seat.person == member.Person && member.ID != s.config.Self && i == free[0] {
			s.notify(Event{Kind: Repaired, Step: s.step[confirmed], Seat: i})
		}
		seat.late = seat.late || seat.person != member.Person
		seat.person, seat.needsRepair = member.Person, false
		seat.streams = append(seat.streams, &stream{
			seat: i, claim: s.claims, owner: member.ID, open: true, start: [2]int{-1, -1},
			releasing: member.ID == s.config.Self && s.releases > 0,
		})
	}
}
