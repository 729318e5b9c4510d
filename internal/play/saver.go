package play

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

// saveEvery is the least time between two writes of one save. Some games use
// their battery memory as work memory, and change it every frame. Flash is too slow
// for that, so a trade is on disk as soon as it is confirmed.
const saveEvery = 5 * time.Second

// saver writes one save in the background, so that a slow disk costs no frame, and by
// a timer, so that a game that stands still has it written too.
type saver struct {
	config  *Config
	console emu.Console
	path    string

	busy sync.Mutex // held while a write is under way; taken before mu

	mu      sync.Mutex
	began   bool
	written []byte
	latest  []byte
	wroteAt time.Time
	failed  bool        // the last write; it is tried again, without another warning
	timer   *time.Timer // of the write that is due or under way
	closed  bool
}

// flash is a console whose save is erased before it is written, and is no save in between.
type flash interface{ Saving() bool }

func (s *saver) midway() bool {
	chip, ok := s.console.(flash)
	return ok && chip.Saving()
}

// read returns the console's battery, or nil if that is no save at this moment.
func (s *saver) read() ([]byte, error) {
	if s.midway() {
		return nil, nil
	}
	battery, err := s.console.Battery()
	return append([]byte{}, battery...), err // empty, not nil, once a game has deleted its save
}

// offer notes what read returned at a confirmed step.
func (s *saver) offer(battery []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.began {
		s.began, s.written = true, battery // what the game began with needs no writing
	}
	if battery != nil {
		s.latest = battery
		s.schedule()
	}
}

func (s *saver) stale() bool {
	return s.latest != nil && (s.failed || !bytes.Equal(s.latest, s.written))
}

func (s *saver) schedule() {
	if s.timer != nil || s.closed || !s.stale() {
		return
	}
	wait := saveEvery - time.Since(s.wroteAt)
	if _, prompt := s.console.(flash); prompt && !s.failed {
		wait = 0
	}
	s.timer = time.AfterFunc(wait, s.writeWhenDue)
}

func (s *saver) writeWhenDue() {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.mu.Lock()
	battery, closed := s.latest, s.closed
	s.mu.Unlock()
	if closed {
		return
	}
	err := home.WriteFile(s.path, battery)
	if err != nil && !s.failed {
		s.config.warn(fmt.Sprintf("cannot write the save, and will keep trying while the game runs: %v", err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written, s.wroteAt, s.failed, s.timer = battery, time.Now(), err != nil, nil
	s.schedule()
}

// close writes the latest battery, unless that is on disk.
func (s *saver) close() error {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.timer != nil {
		s.timer.Stop()
	}
	if !s.stale() {
		return nil
	}
	err := home.WriteFile(s.path, s.latest)
	if s.written, s.failed = s.latest, err != nil; s.failed {
		return fmt.Errorf("cannot write the save: %w", err)
	}
	return nil
}
