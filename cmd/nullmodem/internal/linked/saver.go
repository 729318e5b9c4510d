package linked

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nullmodem-net/nullmodem/emu"
)

// These are in frames.
const (
	// A save point comes once neither battery has changed for restFor, since two games do
	// not save a trade in the same frame. Games that never rest get one after longestSave.
	restFor, longestSave = 120, 600
	// lookAhead is how far a mirror that is cut runs on unseen, to find a trade under way.
	lookAhead = 300
	// stateEvery is the distance between the states from which a confirmed frame is found again.
	stateEvery = 60
)

// ErrOutOfStep is wrapped by the error that ends a mirror whose saves cannot be written.
var ErrOutOfStep = errors.New("the two saves cannot be kept in step")

// Saver keeps this player's save in step with the other's while a mirror runs, and says how
// the player's console goes on afterwards. It belongs to the frame loop's goroutine.
type Saver struct {
	pair *Pair
	seat int

	// The confirmed game: a state, and the pads since. It ends where a seat is dropped.
	frames  int
	state   []byte
	pads    [][2]emu.Pad
	dropped bool
	look    look
	// What may be a guess, oldest first.
	states []snapshot
	looks  []look

	// changedAt is the frames up to each battery's latest confirmed change, and savingFrom up to
	// the first change since the latest point, or 0.
	changedAt  [2]int
	savingFrom int
	point      int

	// The ledger belongs to the tasks, which run in order beside the frame loop.
	ledger *ledger
	tasks  tasks
	tell   func(frames int)
	mu     sync.Mutex // guards these:
	kept   int
	err    error
}

// look is how the batteries stand after so many frames.
type look struct {
	frames int
	sums   [2]uint64
	saving bool
	save   []byte // this player's, if it has ever changed
}

type snapshot struct {
	frames int
	state  []byte
}

// tasks runs functions one after another.
type tasks interface {
	add(task func())
	// wait returns once all have run.
	wait()
}

// background runs tasks on other goroutines, so that a slow disk costs no frame.
type background struct{ last chan struct{} }

func (b *background) add(task func()) {
	before, done := b.last, make(chan struct{})
	b.last = done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		task()
	}()
}

func (b *background) wait() {
	if b.last != nil {
		<-b.last
	}
}

// newSaver follows a pair that has run no frame. tell says to the other machine that a point is prepared.
func newSaver(p *Pair, l *ledger, t tasks, tell func(frames int)) (s *Saver, err error) {
	s = &Saver{pair: p, seat: p.ownPort(), ledger: l, tasks: t, tell: tell}
	s.look.sums = s.sums()
	s.state, err = p.Save(nil)
	return s, err
}

func (s *Saver) sums() (sums [2]uint64) {
	for port, console := range s.pair.Consoles {
		if summer, ok := console.(emu.BatterySummer); ok {
			sums[port] = summer.BatterySum()
		}
	}
	return sums
}

// Ran looks at the pair after a frame, which may be a guess or have run before.
func (s *Saver) Ran(frame int) (err error) {
	frames := frame + 1
	if frames <= s.frames || s.dropped {
		return nil
	}
	s.states = slices.DeleteFunc(s.states, func(state snapshot) bool { return state.frames >= frames })
	s.looks = slices.DeleteFunc(s.looks, func(l look) bool { return l.frames >= frames })
	last := s.look
	if len(s.looks) > 0 {
		last = s.looks[len(s.looks)-1]
	}
	now := look{frames, last.sums, s.pair.Saving(), last.save}
	if !now.saving {
		now.sums = s.sums()
	}
	if now.sums[s.seat] != last.sums[s.seat] {
		if now.save, err = s.pair.Consoles[s.seat].Battery(); err != nil {
			return err
		}
		now.save = append([]byte{}, now.save...) // one that the game has deleted is empty, and not nil
	}
	if now.sums != last.sums || now.saving != last.saving {
		s.looks = append(s.looks, now)
	}
	if frames%stateEvery == 0 {
		var state []byte
		state, err = s.pair.Save(nil)
		s.states = append(s.states, snapshot{frames, state})
	}
	return err
}

// Confirm takes the next frame as final. Its error wraps [ErrOutOfStep].
func (s *Saver) Confirm(pads [2]emu.Pad) error {
	s.dropped = s.dropped || hasVacant(pads[:])
	if s.dropped {
		return nil
	}
	s.advance(pads)
	if s.savingFrom > 0 && s.rests() {
		s.prepare()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *Saver) advance(pads [2]emu.Pad) {
	s.frames, s.pads = s.frames+1, append(s.pads, pads)
	if len(s.states) > 0 && s.states[0].frames == s.frames {
		s.state, s.pads = s.states[0].state, s.pads[:0]
		s.states = slices.Delete(s.states, 0, 1)
	}
	if len(s.looks) == 0 || s.looks[0].frames > s.frames {
		return
	}
	for port, sum := range s.looks[0].sums {
		if sum != s.look.sums[port] {
			s.changedAt[port] = s.frames
		}
	}
	s.look, s.savingFrom = s.looks[0], cmp.Or(s.savingFrom, s.frames)
	s.looks = slices.Delete(s.looks, 0, 1)
}

func (s *Saver) rests() bool {
	return !s.look.saving && (s.frames-s.look.frames >= restFor || s.frames-s.savingFrom >= longestSave)
}

// prepare makes the confirmed frame a save point.
func (s *Saver) prepare() {
	p := savePoint{Frames: s.frames}
	if s.changedAt[s.seat] > s.point {
		p.Save = s.look.save
	}
	s.point, s.savingFrom = s.frames, 0
	s.later(func() error {
		err := s.ledger.prepare(p)
		if err == nil {
			s.tell(p.Frames)
		}
		return err
	})
}

// hear notes that the other machine has prepared a save point.
func (s *Saver) hear(frames int) {
	s.later(func() error {
		s.ledger.hear(frames)
		return nil
	})
}

func (s *Saver) later(task func() error) {
	s.tasks.add(func() {
		err := task()
		if err == nil {
			err = s.ledger.commitAgreed()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.kept = s.ledger.Kept.Frames
		if err != nil && s.err == nil {
			s.err = fmt.Errorf("%w: %w", ErrOutOfStep, err)
		}
	})
}

// Busy reports whether a game has saved, or is saving, something that is not kept yet.
func (s *Saver) Busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err == nil && (len(s.looks) > 0 || s.savingFrom > 0 || s.kept < s.point)
}

// rewind puts the pair back to the confirmed frame.
func (s *Saver) rewind() error {
	s.states, s.looks, s.dropped = nil, nil, false
	if err := s.pair.Restore(s.state); err != nil {
		return err
	}
	for _, pads := range s.pads {
		if _, err := s.pair.Step(pads[:], 0); err != nil {
			return err
		}
	}
	return nil
}

// runOn runs unseen frames with nothing pressed: so many, and on until both games have saved.
func (s *Saver) runOn(frames int) error {
	var idle [2]emu.Pad
	for end := s.frames + frames; s.frames < end+longestSave && (s.frames < end || s.savingFrom > 0 && !s.rests()); s.advance(idle) {
		if _, err := s.pair.Step(idle[:], 0); err != nil {
			return err
		}
		if err := s.Ran(s.frames); err != nil {
			return err
		}
	}
	return nil
}

// finish is for a mirror that has ended in the same frame on both machines. Both run on for so
// many frames, and prepare what the games have saved by then.
func (s *Saver) finish(frames int) error {
	if s.dropped {
		return nil
	}
	err := s.rewind()
	if err == nil {
		err = s.runOn(frames)
	}
	if err == nil && s.savingFrom > 0 && s.rests() {
		s.prepare()
	}
	return err
}

// Parting is how a player's console goes on after a mirror.
type Parting struct {
	Handheld
	// Frames is how many the mirror had confirmed.
	Frames int
	// Undone says that a trade was under way, so that the console goes back to its last save,
	// or to where the cable was plugged in. InDoubt says that the other machine may have kept it.
	Undone, InDoubt bool
}

// part ends the mirror, wherever the other machine is. A trade is two batteries that have
// changed since the point that is kept, or would within so many frames.
func (s *Saver) part(ahead int) (p Parting, err error) {
	s.tasks.wait()
	l, own := s.ledger, s.pair.Consoles[s.seat]
	back := Parting{Handheld: s.pair.Handhelds[s.seat], Frames: s.frames}
	back.Save = l.save
	if l.written {
		back.State = nil
	}
	p = back
	if err = s.rewind(); err == nil {
		p.State, err = stateOf(own)
	}
	if err == nil {
		err = s.runOn(ahead)
	}
	mine, theirs := s.changedAt[s.seat] > l.Kept.Frames, s.changedAt[1-s.seat] > l.Kept.Frames
	switch {
	case err != nil:
		return back, err
	case mine && theirs:
		l.home.SetAside(s.look.save, "the link was cut while both games were saving")
		back.Undone, back.InDoubt = true, len(l.Waiting) > 0
		return back, nil
	case mine:
		p.Save = s.look.save
		p.State, err = stateOf(own)
		_ = l.home.WriteSave(p.Save) // a full disk must not end the game, and the home keeps trying
	}
	if len(l.Waiting) > 0 {
		l.Waiting = nil
		_ = l.write() // if the points stay in the journal, none of them is a trade
	}
	return p, err
}

// stateOf returns nil for one of a pair's consoles that has stopped, or cannot go on by itself.
func stateOf(side emu.Console) ([]byte, error) {
	if console, ok := side.(emu.Stopper); ok && console.Stopped() != nil || !side.Info().CanSave {
		return nil, nil
	}
	return side.Save(nil)
}
