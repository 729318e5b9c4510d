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
// functions, so an owner that guards them with a lock can let go of it there.
type Loop struct {
	game Game
	s    *Streams

	sound     bool // the game follows from the log
	started   bool
	repairing bool // the game is desynced, and still at tick
	tick      int  // the next step to run
	verified  int  // steps that ran on their known inputs
	startedAt int  // the step from which the game last got in step
	newest    int  // steps that have run at least once
	reported  int  // steps that Confirm has had
	restored  bool // the game has just been put back to the saved state of tick
	frames    []frame
	probe     frame
	checker   *Checker // if the game asks for one

	repairs     int // in a row that have not held yet
	repairBegan time.Duration
	behind      bool          // the game kept its seats through a repair, and has not caught up
	waited      time.Duration // after the game's last step, to be done
	done        bool

	clock     float64
	at        time.Duration
	due       int  // steps that the clock had made due at the last call
	putOff    bool // and one more is, which the next call runs
	guessCap  int
	delay     int
	playing   [MaxSeats]bool
	depth     int // steps that the present call has run again
	rollbacks int
}

// NewLoop returns a loop for a game that is as the run's start leaves it.
func NewLoop(game Game) *Loop {
	game.CatchUp = cmp.Or(game.CatchUp, 30)
	return &Loop{game: game, guessCap: MaxRollback, delay: -1}
}

// LimitRollback lowers how far this member guesses, for a game too slow to run
// the run's rollback again within a frame. The delay rises to make up for it.
func (l *Loop) LimitRollback(steps int) { l.guessCap = max(steps, 0) }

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
	l.depth, l.putOff = 0, false
	err := l.advance(now, seats)
	if err != nil {
		s.states.sound = false // so that nobody waits for this game's state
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
		Reran: l.depth, Step: l.tick, Confirmed: l.reported, Rollbacks: l.rollbacks, Done: l.done,
	}
}

func (l *Loop) attach(now time.Duration, s *Streams) {
	fresh := l.s == nil
	l.s, l.at = s, now
	l.frames = make([]frame, s.options.Rollback+2)
	s.states.attached = true
	l.sound = fresh && s.floor == 0 && (!s.options.FromHost || s.states.origin)
	if s.states.sound = l.sound; !l.sound {
		l.unsound(false)
	}
}

func (l *Loop) advance(now time.Duration, seats int) error {
	s := l.s
	if s.pace.guess = min(s.options.Rollback, l.guessCap); !l.canSave() {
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
	if l.checkSound(); !l.sound {
		if err := l.recover(now, most); err != nil || !l.sound && !l.keepsSeats(now) {
			return err
		}
	}
	if !l.started {
		l.start(nil)
	}
	if s.reviewDelay(); l.delay != s.pace.delay {
		l.delay = s.pace.delay
		l.notify(Event{Kind: DelayChanged, Step: l.tick, Delay: l.delay})
	}
	due := l.moveClock(now, seats > 0)
	sampleDue := due
	if l.putOff && s.pace.guess == 0 {
		sampleDue++ // players that cannot guess would wait for an input that was put off
	}
	if err := l.sample(min(sampleDue, l.reach()+1) + l.delay); err != nil || !l.sound {
		return err
	}
	if err := l.runTo(min(due, l.reach(), l.tick+most)); err != nil || !l.sound {
		return err
	}
	l.behind = l.behind && l.tick < min(due, l.reach())
	l.confirm()
	l.reviewRepairs()
	l.finish(now)
	guessedEnd := l.tick == l.game.Steps && l.tick > s.step[known]
	if guessedEnd || due > l.tick && l.tick >= l.reach() {
		for seat := range s.seats {
			s.Await(seat, s.step[known])
		}
	}
	if (s.seated() || s.step[known]-l.tick <= l.lag(seats > 0)) && (l.game.Steps == 0 || l.tick < l.game.Steps) {
		s.claim(seats)
	}
	return l.share()
}

func (l *Loop) passEvents() {
	for len(l.s.events) > 0 {
		e := l.s.events[0]
		l.s.events = l.s.events[1:]
		l.notify(e)
	}
}

func (l *Loop) notify(e Event) {
	if l.game.Notify != nil {
		l.game.Notify(e)
	}
}

// start says that the game is in step with the run from l.tick on.
func (l *Loop) start(state []byte) {
	s := l.s
	l.started, l.startedAt = true, l.tick
	l.verified, l.newest, l.reported = l.tick, l.tick, l.tick
	if !l.behind {
		l.clock, l.due = float64(l.tick), l.tick
	}
	l.at = s.now
	if l.game.Check {
		l.checker = NewChecker(l.game, s.options.Rollback)
	}
	for i := range s.seats {
		l.playing[i] = s.seats[i].at(known, l.tick) != nil
	}
	seat := -1
	for t := range s.mine {
		seat = t.seat
		break
	}
	l.notify(Event{Kind: Started, Step: l.tick, Seat: seat, State: state})
}

// reach is the first step that may not run yet.
func (l *Loop) reach() int {
	s := l.s
	reach, own := s.step[known], maxStep
	for t := range s.mine {
		if t.start[known] >= 0 {
			reach = s.step[known] + s.pace.guess
			if !t.hasRoom() {
				own = min(own, t.start[known]+t.inputs.end)
			}
		}
	}
	return min(reach, own)
}

// sample reads this member's inputs for the steps before end.
func (l *Loop) sample(end int) error {
	s := l.s
	end = l.game.limit(end)
	for put := false; ; put = true {
		var next *tenure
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

func (t *tenure) next() int { return t.start[known] + t.inputs.end }

// confirm reports the steps that have run and that the log now has.
func (l *Loop) confirm() {
	s := l.s
	for l.reported < min(l.verified, s.step[confirmed]) && l.reported >= s.floor && s.takenBack >= l.verified {
		if l.game.Confirm != nil {
			l.fill(&l.probe, l.reported)
			l.game.Confirm(Step{Number: l.reported, Inputs: l.probe.inputs[:len(s.seats)]})
		}
		l.reported++
	}
	s.forgetSteps(l.reported)
}
