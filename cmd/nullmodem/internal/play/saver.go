package play

import (
	"math"
	"slices"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/emu"
)

// A game takes several frames to save, and a battery read in between is torn. These
// are in frames.
const (
	// A confirmed change goes to the disk once no other has followed for quietFor, or
	// else after holdFor: some games use their battery as work memory, and never rest.
	quietFor, holdFor = 4, 24
	// Changes count as a save if restFor passed without any before them, and if they
	// end within longestSave.
	restFor, longestSave = 30, 300
)

// batteryConsole is a console whose save is kept.
type batteryConsole interface {
	emu.Console
	emu.BatterySummer
}

// filesConsole is a console whose core may keep a save in files of its own, as libretro's is.
type filesConsole interface {
	FlushFiles()
	WritingFiles() bool
}

// saver follows one console's battery frame by frame, and puts what is confirmed in a slot.
type saver struct {
	console batteryConsole
	slot    *saves.Slot
	began   bool
	// first is the host's battery that the game started from. It is not worth a file until
	// the game has saved.
	first []byte

	sum     uint64          // of the confirmed battery
	pending []batteryChange // in frames that are not confirmed yet, oldest first
	held    *batteryChange  // the latest that is confirmed, until it is put
	heldAt  int             // the frame of the first that is not put

	// The latest frame that changed the battery, and the first since it last rested.
	changedAt, restedUntil int
	// undone is how many frames rewinds have taken back. The frames' numbers go on regardless.
	undone int
}

// batteryChange is a battery after a frame that changed it.
type batteryChange struct {
	frame   int
	sum     uint64
	battery []byte
}

// newSaver follows a console that has just been switched on. It is nil if nothing is kept.
func newSaver(console emu.Console, slot *saves.Slot) *saver {
	summer, ok := console.(batteryConsole)
	if !ok || slot == nil {
		return nil
	}
	return &saver{console: summer, slot: slot, sum: summer.BatterySum()}
}

func (s *saver) isFlash() bool {
	_, ok := s.console.(emu.Flash)
	return ok
}

func (s *saver) flashBusy() bool {
	chip, ok := s.console.(emu.Flash)
	return ok && chip.Saving()
}

// flushFiles gives the slot the core's own files as they are now. The slot reports any error.
func (s *saver) flushFiles() {
	if console, ok := s.console.(filesConsole); ok {
		console.FlushFiles()
	}
}

func (s *saver) writingFiles() bool {
	console, ok := s.console.(filesConsole)
	return ok && console.WritingFiles()
}

// begin takes the console as confirmed before a frame. replaced says that another
// player's state has taken the place of a game that was running here.
func (s *saver) begin(frame int, replaced bool) error {
	s.put()
	s.pending, s.changedAt, s.restedUntil = nil, frame, math.MinInt32
	if err := s.note(frame - 1); err != nil {
		return err
	}
	if replaced {
		s.slot.Diverge(len(s.pending) > 0)
	}
	if !s.began && frame == 0 && len(s.pending) > 0 {
		s.first, s.sum, s.pending = s.pending[0].battery, s.pending[0].sum, nil
	}
	s.began = true
	s.confirmAll()
	return nil
}

// note looks at the battery after a frame, which may be a guess, or have run before.
func (s *saver) note(frame int) error {
	s.slot.SetFrame(frame - s.undone)
	s.pending = slices.DeleteFunc(s.pending, func(c batteryChange) bool { return c.frame >= frame })
	last := s.sum
	if len(s.pending) > 0 {
		last = s.pending[len(s.pending)-1].sum
	}
	if s.flashBusy() {
		return nil
	}
	sum := s.console.BatterySum()
	if sum == last {
		return nil
	}
	battery, err := s.console.Battery()
	if err != nil {
		return err
	}
	s.pending = append(s.pending, batteryChange{frame, sum, battery})
	if frame-s.changedAt >= restFor {
		s.restedUntil = frame
	}
	s.changedAt = max(s.changedAt, frame)
	return nil
}

// confirm takes the changes up to a frame as final.
func (s *saver) confirm(frame int) {
	for len(s.pending) > 0 && s.pending[0].frame <= frame {
		c := s.pending[0]
		s.pending = slices.Delete(s.pending, 0, 1)
		if s.held == nil {
			s.heldAt = c.frame
		}
		s.held, s.sum = &c, c.sum
	}
	if s.held != nil && (s.isFlash() || frame-s.held.frame >= quietFor || frame-s.heldAt >= holdFor) {
		s.put()
	}
}

func (s *saver) confirmAll() { s.confirm(math.MaxInt32) }

func (s *saver) put() {
	if s.held != nil {
		s.slot.Put(s.held.battery)
		s.held, s.first = nil, nil
	}
}

// followBack takes the battery of a console that has gone back. A save that this undoes
// stays on the disk until the game saves again, and is then kept.
func (s *saver) followBack() {
	if sum := s.console.BatterySum(); sum != s.sum {
		s.sum = sum
		s.slot.GoBack()
	}
}

// putFirst makes sure that the slot has the save, for a game that is to start from it.
func (s *saver) putFirst() {
	if s != nil && s.first != nil {
		s.slot.Put(s.first)
	}
}

// saving reports whether the game seems to be in the middle of a save, before frame next.
func (s *saver) saving(next int) bool {
	if s.isFlash() {
		return s.flashBusy()
	}
	return next-s.changedAt <= restFor && next-s.restedUntil < longestSave || s.writingFiles()
}

// savedUnconfirmed reports whether the game has saved in frames that are not confirmed.
func (s *saver) savedUnconfirmed() bool {
	return len(s.pending) > 0 && (s.isFlash() || s.changedAt-s.restedUntil < longestSave)
}

// awaits reports whether a player who quit before a frame should play on for the save's sake.
func (s *saver) awaits(frame int) bool {
	return s.flashBusy() || len(s.pending) > 0 && (s.isFlash() || s.pending[0].frame < frame)
}
