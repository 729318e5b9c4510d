package play

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

// saveEvery is the least time between two writes of one save. Some games use
// their battery memory as work memory, and change it every frame. Flash is too slow
// for that, so a trade is on disk as soon as it is confirmed.
const saveEvery = 5 * time.Second

// fileName makes a title safe as part of a file's name on any system.
func fileName(title string) string {
	safe := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-()", r) {
			return r
		}
		return ' '
	}, title)
	return fmt.Sprintf("%.48s", strings.Join(strings.Fields(safe), "_"))
}

func (c *Config) saveExt(game *Game) string {
	if c.builtIn(game) {
		return ".flash"
	}
	return ".srm"
}

// shelf is a folder of saves.
type shelf string

const (
	ownSaves shelf = "saves"
	// matchSaves are from matches that began with somebody else's save.
	matchSaves shelf = "saves/matches"
	// secondSaves are the second console's, when two on this machine have the same cartridge.
	secondSaves shelf = "saves/second"
)

// savePath is where a game's save is kept. The hash in the name finds it again
// after the game's file has been renamed.
func (c *Config) savePath(game *Game, on shelf) string {
	dir := filepath.Join(c.Dir, string(on))
	suffix := fmt.Sprintf("-%.12s%s", game.Hash, c.saveExt(game))
	entries, _ := os.ReadDir(dir) // with no folder there is no save yet
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			return filepath.Join(dir, entry.Name())
		}
	}
	return filepath.Join(dir, fileName(game.Title)+suffix)
}

// loadSave returns a game's save from a shelf. Until there is one, a save that
// another emulator left beside the game serves; it is never written to.
func (c *Config) loadSave(game *Game, from shelf) ([]byte, error) {
	if game.file == nil {
		return nil, nil
	}
	beside := strings.TrimSuffix(game.file.Path, filepath.Ext(game.file.Path)) + c.saveExt(game)
	for _, path := range []string{c.savePath(game, from), beside} {
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, fmt.Errorf("cannot read the save: %w", err)
		case info.Size() > emu.MaxState:
			return nil, fmt.Errorf("the save %s is over the limit of %d MiB", path, emu.MaxState>>20)
		}
		save, err := os.ReadFile(path)
		if err == nil && c.builtIn(game) {
			if err := checkFlash(game, save); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		}
		return save, err
	}
	return nil, nil
}

// checkFlash returns what is wrong with a handheld's save, if the cartridge is not at fault.
func checkFlash(game *Game, save []byte) error {
	_, err := ngpc.New(ngpc.Config{Cartridge: game.file.Data, Battery: save})
	if err != nil {
		if _, without := ngpc.New(ngpc.Config{Cartridge: game.file.Data}); without == nil {
			return err
		}
	}
	return nil
}

// saver writes one save in the background, so that a slow disk costs no frame.
type saver struct {
	config  *Config
	console emu.Console
	path    string
	began   bool
	written []byte
	latest  []byte
	wroteAt time.Time

	busy   sync.Mutex // held while a write is under way
	failed bool       // the last write; it is tried again, without another warning
}

// flash is a console whose save is erased before it is written, and is no save in between.
type flash interface{ Saving() bool }

// read returns the console's battery, or nil if that is no save at this moment.
func (s *saver) read() ([]byte, error) {
	if chip, ok := s.console.(flash); ok && chip.Saving() {
		return nil, nil
	}
	battery, err := s.console.Battery()
	return append([]byte{}, battery...), err // empty, not nil, once a game has deleted its save
}

// offer notes what read returned at a confirmed step.
func (s *saver) offer(battery []byte) {
	if !s.began {
		s.began, s.written = true, battery // what the game began with needs no writing
	}
	if battery == nil {
		return
	}
	s.latest = battery
	if !s.busy.TryLock() {
		return
	}
	if !s.due() {
		s.busy.Unlock()
		return
	}
	s.written, s.wroteAt = battery, time.Now()
	go func() {
		defer s.busy.Unlock()
		err := home.WriteFile(s.path, battery)
		if err != nil && !s.failed {
			s.config.warn(fmt.Sprintf("cannot write the save, and will keep trying while the game runs: %v", err))
		}
		s.failed = err != nil
	}()
}

func (s *saver) due() bool {
	if time.Since(s.wroteAt) >= saveEvery {
		return s.failed || s.stale()
	}
	_, prompt := s.console.(flash)
	return prompt && s.stale()
}

func (s *saver) stale() bool { return s.latest != nil && !bytes.Equal(s.latest, s.written) }

// close writes the latest battery, if it has ever changed.
func (s *saver) close() error {
	s.busy.Lock()
	defer s.busy.Unlock()
	if s.latest == nil || !s.stale() && !s.failed && s.wroteAt.IsZero() {
		return nil
	}
	err := home.WriteFile(s.path, s.latest)
	if s.failed = err != nil; s.failed {
		return fmt.Errorf("cannot write the save: %w", err)
	}
	return nil
}
