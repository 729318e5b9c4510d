package lockstep

import (
	"bytes"
	"fmt"
)

// frame is a step that has run and may have to run again.
type frame struct {
	inputs [MaxSeats][]byte // as it ran; each is nil or a part of data
	data   [MaxSeats][MaxInput]byte
	state  []byte // before it
	saved  bool
	sum    uint64 // after it, if a fingerprint was due
}

func (l *Loop) frameOf(step int) *frame { return &l.frames[step%len(l.frames)] }

// fill gives f the best inputs that there are for a step, guessing the missing.
func (l *Loop) fill(f *frame, step int) {
	s := l.s
	var guessed [MaxSeats]bool
	for i := range s.seats {
		t := s.seats[i].at(known, step)
		if t == nil {
			f.inputs[i] = nil
			continue
		}
		index := step - t.start[known]
		if guessed[i] = index >= t.inputs.end; guessed[i] {
			index = t.inputs.end - 1
		}
		if f.inputs[i] = f.data[i][:0]; t.inputs.has(index) {
			f.inputs[i] = append(f.inputs[i], t.inputs.at(index).bytes()...)
		}
	}
	for i := range s.seats {
		if guessed[i] && l.game.Predict != nil {
			f.inputs[i] = f.data[i][:copy(f.data[i][:], l.game.Predict(f.inputs[i], i))]
		}
	}
}

// stands reports whether a step ran on what are still its best inputs.
func (l *Loop) stands(step int) bool {
	l.fill(&l.probe, step)
	ran := l.frameOf(step)
	for i := range l.s.seats {
		if best := l.probe.inputs[i]; (best == nil) != (ran.inputs[i] == nil) || !bytes.Equal(best, ran.inputs[i]) {
			return false
		}
	}
	return true
}

// verify passes over the steps that are now known to have run right.
func (l *Loop) verify() {
	s := l.s
	for l.checkSound(); l.sound && l.verified < min(l.tick, s.step[known]) && l.stands(l.verified); l.checkSound() {
		step, f := l.verified, l.frameOf(l.verified)
		l.verified++
		if l.printed(step) {
			s.addPrint(fingerprint{step, f.sum})
		}
		for i := range s.seats {
			if playing := f.inputs[i] != nil; playing != l.playing[i] {
				kind := SeatDropped
				if l.playing[i] = playing; playing {
					kind = SeatTaken
				}
				l.notify(Event{Kind: kind, Step: step, Seat: i})
			}
		}
	}
}

func (l *Loop) printed(step int) bool {
	return l.game.Fingerprint != nil && (l.s.regular(step) || step == l.game.Steps-1)
}

// runTo puts right the steps that ran on wrong guesses, and runs on up to end.
func (l *Loop) runTo(end int) error {
	if l.verify(); !l.sound {
		return nil
	}
	end = max(end, l.tick)
	for step := l.verified; step < l.tick; step++ {
		if l.stands(step) {
			continue
		}
		f := l.frameOf(step)
		if !f.saved { // it ran as known, and a view change without us has undone that
			l.unsound(false)
			return nil
		}
		l.tick = step
		l.rollbacks++
		if err := l.game.Restore(f.state); err != nil {
			return fmt.Errorf("going back to step %d: %w", step, err)
		}
		l.restored = true
	}
	for l.sound && l.tick < end && l.tick-l.verified < len(l.frames) && (l.tick < l.newest || l.tick < l.reach()) {
		if err := l.run(l.tick == end-1); err != nil {
			return err
		}
		l.verify()
	}
	return nil
}

// run runs step l.tick.
func (l *Loop) run(shown bool) (err error) {
	n, f, restored := l.tick, l.frameOf(l.tick), l.restored
	guess := n >= l.s.step[known]
	l.fill(f, n)
	l.restored = false
	if f.saved = l.canSave() && (guess || restored); f.saved && !restored {
		if f.state, err = l.game.Save(f.state[:0]); err != nil {
			return fmt.Errorf("saving before step %d: %w", n, err)
		}
	}
	step := Step{Number: n, Inputs: f.inputs[:len(l.s.seats)], Again: n < l.newest, Shown: shown}
	if err := l.game.run(step, l.checker); err != nil {
		return err
	}
	if l.printed(n) {
		if f.sum, err = l.game.Fingerprint(); err != nil {
			return fmt.Errorf("taking a fingerprint after step %d: %w", n, err)
		}
	}
	if step.Again {
		l.depth++
	}
	l.tick++
	l.newest = max(l.newest, l.tick)
	return nil
}
