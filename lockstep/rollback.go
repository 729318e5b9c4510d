package lockstep

import (
	"bytes"
	"fmt"
)

// pastStep is a step that has run and may have to run again.
type pastStep struct {
	inputs [MaxSeats][]byte // as it ran; each is nil or a part of data
	data   [MaxSeats][MaxInput]byte
	buffer int    // of the state before it,
	saved  bool   // if that was saved
	sum    uint64 // after it, if a fingerprint was due
}

func (l *Loop) pastAt(step int) *pastStep { return &l.past[step%len(l.past)] }

// fill gives f the best inputs that there are for a step, guessing the missing.
func (l *Loop) fill(f *pastStep, step int) {
	s := l.s
	var guessed [MaxSeats]bool
	for i := range s.seats {
		t := s.seats[i].at(known, step)
		if t == nil {
			f.inputs[i] = nil
			continue
		}
		index := step - t.start[known]
		guessed[i] = index >= t.inputs.end
		if guessed[i] {
			index = t.inputs.end - 1
		}
		f.inputs[i] = f.data[i][:0]
		if t.inputs.has(index) {
			f.inputs[i] = append(f.inputs[i], t.inputs.at(index).bytes()...)
		}
	}
	for i := range s.seats {
		if guessed[i] && l.game.Predict != nil {
			f.inputs[i] = f.data[i][:copy(f.data[i][:], l.game.Predict(f.inputs[i], i))]
		}
	}
}

// ranOnBestInputs reports whether a step ran on what are still its best inputs.
func (l *Loop) ranOnBestInputs(step int) bool {
	l.fill(&l.scratch, step)
	ran := l.pastAt(step)
	for i := range l.s.seats {
		if best := l.scratch.inputs[i]; (best == nil) != (ran.inputs[i] == nil) || !bytes.Equal(best, ran.inputs[i]) {
			return false
		}
	}
	return true
}

// verify passes over the steps that are now known to have run right.
func (l *Loop) verify() {
	s := l.s
	for l.checkSync(); l.inSync && l.verified < min(l.next, s.step[known]) && l.ranOnBestInputs(l.verified); l.checkSync() {
		step, f := l.verified, l.pastAt(l.verified)
		l.verified++
		if l.takesFingerprint(step) {
			s.addFingerprint(fingerprint{step, f.sum})
		}
		for i := range s.seats {
			if playing := f.inputs[i] != nil; playing != l.playing[i] {
				kind := SeatDropped
				l.playing[i] = playing
				if playing {
					kind = SeatTaken
				}
				l.game.Notify(Event{Kind: kind, Step: step, Seat: i})
			}
		}
	}
}

func (l *Loop) takesFingerprint(step int) bool {
	return l.game.Fingerprint != nil && (l.s.regular(step) || step == l.game.Steps-1)
}

// runTo puts right the steps that ran on wrong guesses, and runs on up to end.
func (l *Loop) runTo(end int) error {
	l.verify()
	if !l.inSync {
		return nil
	}
	end = max(end, l.next)
	for step := l.verified; step < l.next; step++ {
		if l.ranOnBestInputs(step) {
			continue
		}
		f := l.pastAt(step)
		if !f.saved { // it ran as known, and a view change without us has undone that
			l.loseSync(false)
			return nil
		}
		l.next = step
		l.rollbacks++
		if err := l.game.RestoreBuffer(f.buffer); err != nil {
			return fmt.Errorf("going back to step %d: %w", step, err)
		}
		l.restored = true
	}
	for l.inSync && l.next < end && l.next-l.verified < len(l.past) && (l.next < l.newest || l.next < l.stepLimit()) {
		if err := l.run(l.next == end-1); err != nil {
			return err
		}
		l.verify()
	}
	return nil
}

// run runs step l.next.
func (l *Loop) run(shown bool) (err error) {
	n, f, restored := l.next, l.pastAt(l.next), l.restored
	guess := n >= l.s.step[known]
	l.fill(f, n)
	l.restored = false
	f.saved = l.canSave() && (guess || restored)
	if f.saved && !restored {
		f.buffer = l.freeBuffer()
		if err := l.game.SaveBuffer(f.buffer); err != nil {
			return fmt.Errorf("saving before step %d: %w", n, err)
		}
	}
	step := Step{Number: n, Inputs: f.inputs[:len(l.s.seats)], Again: n < l.newest, Shown: shown}
	if err := l.step(step); err != nil {
		return err
	}
	if l.takesFingerprint(n) {
		if f.sum, err = l.game.Fingerprint(); err != nil {
			return fmt.Errorf("taking a fingerprint after step %d: %w", n, err)
		}
	}
	if step.Again {
		l.reran++
	}
	l.next++
	l.newest = max(l.newest, l.next)
	return nil
}
