package lockstep

import (
	"cmp"
	"errors"
	"math"
	"time"
)

// Loop runs a [Game] on a run's streams.
//
// The streams may change whenever the loop is inside one of the game's
// functions, so an owner that guards them with a lock can release it there.
type Loop struct {
	game Game
	s    *Streams

	inSync    bool // the game's state is what the log's inputs give
	started   bool
	repairing bool // the game is desynced, and has not loaded a state yet
	next      int  // the next step to run
	verified  int  // steps that ran on their known inputs
	startedAt int  // the step from which the game last got in step
	newest    int  // steps that have run at least once
	reported  int  // steps that Confirm has had
	restored  bool // the game has just been put back to its state before step next
	past      []pastStep
	scratch   pastStep
	step      func(Step) error // the game's, checked if it asks for that

	repairs     int // in a row that have not held yet
	repairBegan time.Duration
	behind      bool          // the game kept its seats through a repair, and has not caught up
	waited      time.Duration // after the game's last step, to be done
	done        bool

	clock     float64
	at        time.Duration
	due       int  // steps that the clock had made due at the last call
	putOff    bool // and one more is, which the next call runs
	maxGuess  int
	delay     int
	playing   [MaxSeats]bool
	reran     int // steps that the present call has run again
	rollbacks int
}

// NewLoop returns a loop for a game that is as the run's start leaves it.
func NewLoop(game Game) *Loop {
	game.CatchUp = cmp.Or(game.CatchUp, 30)
	if game.Notify == nil {
		game.Notify = func(Event) {}
	}
	game.addBuffers()
	return &Loop{game: game, maxGuess: MaxRollback, delay: -1}
}

// LimitRollback limits how far this member guesses, for a game too slow to run
// the run's rollback again within a frame. The delay rises to make up for it.
// Each call replaces the last one's limit.
func (l *Loop) LimitRollback(steps int) { l.maxGuess = max(steps, 0) }

func (l *Loop) canSave() bool { return l.game.Save != nil && l.game.Restore != nil }

// Advance runs every step that is due and ready, first putting right any that ran
// on a wrong guess. seats is how many this member should have: it claims them
// once it has caught up, and gives up any past that number. s may be another than
// last time, if the member has been admitted afresh to the same run. After an error
// the loop must not be used.
func (l *Loop) Advance(now time.Duration, s *Streams, seats int) (Progress, error) {
	s.now = max(s.now, now)
	switch {
	case l.game.Step == nil:
		return Progress{}, errNoStep
	case s.options.FromHost && !l.canSave():
		return Progress{}, errors.New("a run that starts from the host's state needs the game's Save and Restore")
	case s != l.s:
		l.attach(now, s)
	}
	before := l.newest
	l.reran, l.putOff = 0, false
	err := l.advance(now, seats)
	if err != nil {
		s.states.inSync = false // so that nobody waits for this game's state
	}
	l.at = now
	progress := l.progress(before)
	if !l.putOff {
		progress.Next = time.Duration(math.Ceil((math.Floor(l.clock) + 1 - l.clock) * float64(s.options.StepTime)))
	}
	return progress, err
}

// progress sums up a call, before which so many steps had run.
func (l *Loop) progress(before int) Progress {
	return Progress{
		Ran:   max(l.newest-max(before, l.startedAt), 0), // loading a state passes over steps
		Reran: l.reran, Step: l.next, Confirmed: l.reported, Rollbacks: l.rollbacks, Done: l.done,
	}
}

func (l *Loop) attach(now time.Duration, s *Streams) {
	fresh := l.s == nil
	l.s, l.at = s, now
	l.past = make([]pastStep, s.options.Rollback+2)
	s.states.attached = true
	l.inSync = fresh && s.floor == 0 && (!s.options.FromHost || s.states.origin)
	s.states.inSync = l.inSync
	if !l.inSync {
		l.loseSync(false)
	}
}

func (l *Loop) advance(now time.Duration, seats int) error {
	s := l.s
	person := s.player(s.config.Self)
	held := s.held(person)
	s.pace.guess = min(s.options.Rollback, l.maxGuess)
	if !l.canSave() {
		s.pace.guess = 0
	}
	l.passEvents()
	if s.dropped {
		return ErrDropped
	}
	if err := l.failure(); err != nil {
		return err
	}
	most := l.mostSteps(now)
	l.checkSync()
	if !l.inSync {
		if err := l.loadState(now, most); err != nil || !l.inSync && !l.keepsSeats(now) {
			return err
		}
	}
	if !l.started {
		l.start(nil)
	}
	s.reviewDelay()
	if l.delay != s.pace.delay {
		l.delay = s.pace.delay
		l.game.Notify(Event{Kind: DelayChanged, Step: l.next, Delay: l.delay})
	}
	due := l.moveClock(now, seats > 0)
	sampleDue := due
	if l.putOff && s.pace.guess == 0 {
		sampleDue++ // players that cannot guess would wait for an input that was put off
	}
	if err := l.sample(min(sampleDue, l.stepLimit()+1) + l.delay); err != nil || !l.inSync {
		return err
	}
	if err := l.runTo(min(due, l.stepLimit(), l.next+most)); err != nil || !l.inSync {
		return err
	}
	l.behind = l.behind && l.next < min(due, l.stepLimit())
	l.confirm()
	l.reviewRepairs()
	l.finish(now)
	guessedEnd := l.next == l.game.Steps && l.next > s.step[known]
	if guessedEnd || due > l.next && l.next >= l.stepLimit() {
		for seat := range s.seats {
			s.Await(seat, s.step[known])
		}
	}
	// A seat that was given up while the game ran may still be counted in seats.
	current := s.held(person) >= held
	if current && (s.seated() || s.step[known]-l.next <= l.lag(seats > 0)) && (l.game.Steps == 0 || l.next < l.game.Steps) {
		s.claim(seats)
	}
	return l.share()
}

func (l *Loop) passEvents() {
	for len(l.s.events) > 0 {
		e := l.s.events[0]
		l.s.events = l.s.events[1:]
		l.game.Notify(e)
	}
}

// start says that the game is in step with the run from l.next on.
func (l *Loop) start(state []byte) {
	s := l.s
	l.started, l.startedAt = true, l.next
	l.verified, l.newest, l.reported = l.next, l.next, l.next
	if !l.behind {
		l.clock, l.due = float64(l.next), l.next
	}
	l.at = s.now
	l.step = stepper(l.game, s.options.Rollback)
	for i := range s.seats {
		l.playing[i] = s.seats[i].at(known, l.next) != nil
	}
	seat := -1
	for t := range s.mine {
		seat = t.seat
		break
	}
	l.game.Notify(Event{Kind: Started, Step: l.next, Seat: seat, State: state})
}

// stepLimit is the first step that may not run yet.
func (l *Loop) stepLimit() int {
	s := l.s
	stepLimit, own := s.step[known], maxStep
	for t := range s.mine {
		if t.start[known] >= 0 {
			stepLimit = s.step[known] + s.pace.guess
			if !t.hasRoom() {
				own = min(own, t.start[known]+t.inputs.end)
			}
		}
	}
	return min(stepLimit, own)
}

// sample reads this member's inputs for the steps before end.
func (l *Loop) sample(end int) error {
	s := l.s
	end = l.game.limit(end)
	for put := false; ; put = true {
		var next *stream
		var local, i int
		for t := range s.mine {
			if t.start[known] >= 0 && t.hasRoom() && (next == nil || t.next() < next.next()) {
				next, local = t, i
			}
			i++
		}
		if next == nil || next.next() >= end || s.heldBack() {
			if put {
				s.announce()
			}
			return nil
		}
		data, err := l.game.sample(next.next(), local)
		if err != nil {
			return err
		}
		if next.open && !next.releasing && !s.heldBack() {
			s.put(next, data)
		}
	}
}

func (t *stream) next() int { return t.start[known] + t.inputs.end }

// confirm reports the steps that have run and that the log now has.
func (l *Loop) confirm() {
	s := l.s
	for l.reported < min(l.verified, s.step[confirmed]) && l.reported >= s.floor && s.takenBack >= l.verified {
		if l.game.Confirm != nil {
			l.fill(&l.scratch, l.reported)
			l.game.Confirm(Step{Number: l.reported, Inputs: l.scratch.inputs[:len(s.seats)]})
		}
		l.reported++
	}
	s.forgetSteps(l.reported)
}
