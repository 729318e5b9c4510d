package saves

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/folder"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

const (
	// writeGap is the least time between two writes of a battery file.
	writeGap = 200 * time.Millisecond
	// retryAfter is the time until a write that failed is tried again.
	retryAfter = time.Second
)

// Slot is one game's save on one shelf, while that game runs. It writes in the
// background, so that a slow disk costs no frame. It is safe for concurrent use.
type Slot struct {
	store Store
	game  Game
	shelf string
	at    location
	frame atomic.Int64 // see SetFrame

	disk       sync.Mutex     // held during a write, and taken before mu; guards these:
	battery    []byte         // what the battery file held when it was last read or written
	copied     []byte         // what it held when it was copied, until it has been replaced
	files      folder.Listing // like battery, for the core's folder
	wrote      location       // the parts that have been written
	reserve    reserve
	hasWarned  bool
	filesError error
	noted      []string // the players, as last written
	rewinds

	mu        sync.Mutex
	unwritten []write // the oldest first
	players   []string
	timer     *time.Timer
	notBefore time.Time
	// Why the next that is put does not follow from the last, if it does not.
	batteryCause, filesCause string
}

// write is a battery on its way to the disk. With a cause, the one before it is kept.
type write struct {
	battery []byte
	cause   string
	frame   int
}

// Own returns the slot of the player's own save. Any slot is nil for a game that keeps none.
func (s Store) Own(g Game) *Slot { return s.slot(g, s.shelf()) }

// Second returns the slot of a second console that has the same cartridge.
func (s Store) Second(g Game) *Slot { return s.slot(g, s.shelf(secondFolder)) }

// Match returns a new slot for a match that begins with somebody else's save. No
// later match writes there, since it may hold the only copy of an evening.
func (s Store) Match(g Game) *Slot { return s.slot(g, s.newShelf(matchesFolder)) }

func (s Store) slot(g Game, shelf string) *Slot {
	if g.Ext == "" {
		return nil
	}
	g = s.withNotedHash(g)
	at := g.on(shelf)
	return &Slot{
		store: s, game: g, shelf: shelf, at: at, rewinds: rewinds{match: time.Now().UnixNano()},
		reserve: reserve{path: s.shelf("." + filepath.Base(at.battery) + ".reserve")},
	}
}

// IsOwn reports whether this is the player's own save.
func (s *Slot) IsOwn() bool { return s.shelf == s.store.shelf() }

// Path returns the battery file, which need not exist.
func (s *Slot) Path() string { return s.at.battery }

// FilesDir returns the folder of the core's own files, which need not exist.
func (s *Slot) FilesDir() string { return s.at.files }

// Load returns the save. Until there is a battery file, another emulator's serves; that
// is never written to.
func (s *Slot) Load() (Save, error) {
	s.disk.Lock()
	defer s.disk.Unlock()
	if err := s.writeUnwritten(); err != nil {
		return Save{}, fmt.Errorf("cannot write the save: %w", err)
	}
	s.game.nameFiles(s.at.files)
	if found := s.game.paths(s.shelf, s.game.Ext); len(found) > 1 {
		s.store.Warn(fmt.Sprintf("the save in use is %s, and not %q beside it", found[0], filepath.Base(found[1])))
	}
	save, err := s.game.read(location{s.game.orForeign(s.at.battery), s.at.files})
	if err != nil {
		return save, err
	}
	s.store.noteOldHash(s.game, save)
	s.battery = save.Battery
	if s.files, err = folder.List(os.DirFS(s.at.files)); err != nil && save.Files != nil {
		return save, fmt.Errorf("cannot read the save: %w", err)
	}
	return save, nil
}

// CheckFits tells the player of a save that a console has no room for, and has it kept.
func (s *Slot) CheckFits(save Save, console emu.Console) {
	battery, err := console.Battery()
	switch {
	case err != nil || len(battery) >= len(save.Battery) || s.game.Grows:
	case len(battery) == 0 && save.Path != s.at.battery:
		s.store.Warn(fmt.Sprintf("%s is not used, since %s shows no battery memory for this game: if it is that core's own file, name it with --save",
			save.Path, console.Info().Name))
	default:
		s.store.Warn(fmt.Sprintf("the save %s has %d bytes, and %s takes only %d: it may be another game's, or another core's",
			save.Path, len(save.Battery), console.Info().Name, len(battery)))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.batteryCause = "the core has no room for all of the save"
	}
}

// Begin sets aside disk space for a save of that size, in case the disk fills up.
func (s *Slot) Begin(size int) {
	s.disk.Lock()
	defer s.disk.Unlock()
	s.reserve.make(size)
}

// Diverge says that the game no longer follows from what has been put, as when it has
// loaded another player's state. That save is then kept before it is replaced.
func (s *Slot) Diverge(battery bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.filesCause = "the game has gone on from another state"
	if battery {
		s.batteryCause = s.filesCause
	}
}

// Put has the battery file written soon. The slot keeps battery.
func (s *Slot) Put(battery []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	frame := int(s.frame.Load())
	if last := len(s.unwritten) - 1; last >= 0 && s.batteryCause == "" {
		s.unwritten[last].battery, s.unwritten[last].frame = battery, frame
	} else {
		s.unwritten, s.batteryCause = append(s.unwritten, write{battery, s.batteryCause, frame}), ""
	}
	s.schedule()
}

func (s *Slot) schedule() {
	if s.timer == nil && len(s.unwritten) > 0 {
		s.timer = time.AfterFunc(time.Until(s.notBefore), s.writeWhenDue)
	}
}

func (s *Slot) writeWhenDue() {
	s.disk.Lock()
	defer s.disk.Unlock()
	if s.takeTimer() {
		s.warnOnce(s.writeUnwritten())
		s.mu.Lock()
		defer s.mu.Unlock()
		s.schedule()
	}
}

// takeTimer cancels the write that is due, and reports whether there was one.
func (s *Slot) takeTimer() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	timer := s.timer
	if timer != nil {
		timer.Stop()
	}
	s.timer = nil
	return timer != nil
}

func (s *Slot) warnOnce(err error) {
	if err != nil && !s.hasWarned {
		s.store.Warn(fmt.Sprintf("cannot write the save, and will keep trying while the game runs: %v", err))
	}
	s.hasWarned = err != nil
}

func (s *Slot) writeUnwritten() error {
	s.mu.Lock()
	writes := s.unwritten
	if len(writes) > 0 {
		s.unwritten, s.notBefore = nil, time.Now().Add(writeGap)
	}
	s.mu.Unlock()

	for i, w := range writes {
		if err := s.reserve.ifNeeded(func() error { return s.writeBattery(w) }); err != nil {
			s.retry(writes[i:])
			return err
		}
	}
	return nil
}

// retry puts writes that have failed back before those that were put meanwhile.
func (s *Slot) retry(failed []write) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.unwritten) > 0 && s.unwritten[0].cause == "" {
		last, next := &failed[len(failed)-1], s.unwritten[0]
		last.battery, last.frame, s.unwritten = next.battery, next.frame, s.unwritten[1:]
	}
	s.unwritten, s.notBefore = append(failed, s.unwritten...), time.Now().Add(retryAfter)
}

func (s *Slot) writeBattery(w write) error {
	battery, cause := w.battery, w.cause
	old, err := os.ReadFile(s.at.battery)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case bytes.Equal(old, battery):
		return nil
	case !bytes.Equal(old, s.battery):
		cause = "the save has changed on disk since the game started"
	case len(old) != len(battery) && !s.game.Grows && (s.wrote.battery == "" || !isPadding(old[min(len(old), len(battery)):])):
		cause = fmt.Sprintf("the save had %d bytes, and the core now writes %d", len(old), len(battery))
	}
	// A write that keeps failing must not leave a copy at each try.
	if cause != "" && (s.copied == nil || !bytes.Equal(old, s.copied)) {
		if err := s.keepBattery(cause); err != nil {
			return err
		}
		s.copied = old
	}
	if err := home.WriteFile(s.at.battery, battery); err != nil {
		return err
	}
	if s.wrote.battery == "" {
		s.store.noteSource(s.game)
	}
	s.notePlayers()
	s.battery, s.copied, s.wrote.battery, s.batteryFrame = battery, nil, s.at.battery, w.frame
	return nil
}

// keepBattery copies the battery file.
func (s *Slot) keepBattery(cause string) error {
	from := location{battery: s.at.battery}
	if cause == rewoundCause {
		return s.keepRewound(from, s.batteryFrame)
	}
	return s.store.keepEarlier(s.game, from, cause)
}

// isPadding reports whether all bytes are the same.
func isPadding(b []byte) bool { return len(b) == 0 || bytes.Count(b, b[:1]) == len(b) }

// PutFiles makes the folder of the core's own files equal to files.
func (s *Slot) PutFiles(files fs.FS) error {
	s.disk.Lock()
	defer s.disk.Unlock()
	s.filesError = s.reserve.ifNeeded(func() error { return s.writeFiles(files) })
	s.warnOnce(s.filesError)
	return s.filesError
}

func (s *Slot) writeFiles(files fs.FS) error {
	next, err := folder.List(files)
	if err != nil || maps.Equal(next, s.files) {
		return err
	}
	old, err := folder.List(os.DirFS(s.at.files))
	if err != nil {
		return err
	}
	s.mu.Lock()
	cause := s.filesCause
	s.mu.Unlock()
	shorter := next.Shorter(old)
	if file, listed := next[shorter]; listed && file.Size == 0 {
		return fmt.Errorf("the core has left its file %s empty, as on a full disk", shorter)
	}
	if !maps.Equal(old, s.files) {
		cause = "the core's files have changed on disk since the game started"
	} else if shorter != "" && !s.underWay && !maps.Equal(old, s.keptFiles) {
		cause = fmt.Sprintf("the core's file %s is shorter than it was, or gone", shorter)
	}
	if cause != "" {
		if err := s.store.keepEarlier(s.game, location{files: s.at.files}, cause); err != nil {
			return err
		}
		s.mu.Lock()
		s.filesCause = ""
		s.mu.Unlock()
	}
	if err := folder.Mirror(s.at.files, files); err != nil {
		s.files, _ = folder.List(os.DirFS(s.at.files)) // some may have been written
		return err
	}
	if s.wrote.files == "" {
		s.store.noteSource(s.game)
	}
	s.notePlayers()
	s.files, s.wrote.files, s.filesFrame = next, s.at.files, int(s.frame.Load())
	return nil
}

// Flush writes what has been put now. After an error the slot keeps trying.
func (s *Slot) Flush() error {
	s.disk.Lock()
	defer s.disk.Unlock()
	err := errors.Join(s.writeUnwritten(), s.filesError)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.schedule()
	return err
}

// End writes what has been put, and returns the battery file or folder that the game has
// written, if any. After an error it may be called again, and the slot may be used again.
func (s *Slot) End() (path string, err error) {
	s.disk.Lock()
	defer s.disk.Unlock()
	s.takeTimer()
	err = errors.Join(s.writeUnwritten(), s.filesError)
	s.reserve.release()
	if err != nil {
		return "", fmt.Errorf("cannot write the save: %w", err)
	}
	if s.wrote.battery != "" {
		return s.wrote.battery, nil
	}
	return s.wrote.files, nil
}
