package saves

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/nullmodem-net/nullmodem/internal/folder"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

// This file keeps the saves that rewinds undo. A player may rewind every few seconds, and
// nothing tells a save from a battery that serves as work memory. So each rewind leaves a
// copy, and these copies, unlike all other earlier saves, are pruned.

const (
	// MaxRewound is how many of a game's latest copies are kept, and for how many of its latest
	// matches the copy that was saved furthest into the game is. Batteries and a core's files
	// are counted separately.
	MaxRewound = 10

	rewoundFile    = "rewound.json" // on the copy's shelf
	rewoundVersion = 1

	rewoundCause = "the game has gone back to before its last save"
)

// datedShelf matches the names that newShelf gives. A shelf that the player has renamed or
// copied is theirs, and is never removed.
var datedShelf = regexp.MustCompile(`^\d{4}-\d\d-\d\d_\d{6}(-\d+)?$`)

// rewoundNote marks a shelf as a rewind's. A shelf with no note that can be read is never removed.
type rewoundNote struct {
	Version int `json:"version"`
	// Match is when the match began, in Unix nanoseconds, and Number counts its copies.
	Match  int64 `json:"match,string"`
	Number int   `json:"number"`
	// Frame is how far into the match the save was made, without the frames that had been undone.
	Frame int `json:"frame"`
}

// rewinds is what a slot knows of its game's rewinds. Slot.disk guards it.
type rewinds struct {
	match  int64
	copies int
	// The frames at which the saves on the disk were made.
	batteryFrame, filesFrame int
	// keptFiles are those of the latest copy.
	keptFiles folder.Listing
	// underWay says that the core's files are going back, and so need no copy.
	underWay bool
}

// SetFrame says how far the game has got, without the frames that rewinds have undone.
func (s *Slot) SetFrame(frame int) { s.frame.Store(int64(frame)) }

// GoBack says that the battery has gone back to before the last that was put. That one
// stays on the disk until the next is put, and is then kept.
func (s *Slot) GoBack() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batteryCause = cmp.Or(s.batteryCause, rewoundCause)
}

// BeginRewind keeps the core's files. That cannot wait until they are replaced: if the program
// is killed, the core's process replaces them by itself. After an error the game must not go back.
func (s *Slot) BeginRewind() error {
	s.disk.Lock()
	defer s.disk.Unlock()
	if s.filesError != nil {
		return s.filesError
	}
	if !maps.Equal(s.files, s.keptFiles) {
		if err := s.keepRewound(location{files: s.at.files}, s.filesFrame); err != nil {
			return err
		}
		s.keptFiles = s.files
	}
	s.underWay = true
	return nil
}

// EndRewind follows once the slot has the frame and the files at which the rewind has stopped.
func (s *Slot) EndRewind() {
	s.disk.Lock()
	defer s.disk.Unlock()
	s.underWay, s.filesFrame = false, min(s.filesFrame, int(s.frame.Load()))
}

// keepRewound copies one part of the save, which was made at a frame. The player is told of the first.
func (s *Slot) keepRewound(from location, frame int) error {
	shelf, kept, err := s.store.copyToEarlier(s.game, from)
	if kept == "" {
		return err
	}
	s.copies++
	if s.copies == 1 {
		s.store.Warn(fmt.Sprintf("a rewind can undo a save: the one from before it is kept as %s", kept))
	}
	if data, err := json.Marshal(rewoundNote{rewoundVersion, s.match, s.copies, frame}); err == nil {
		_ = home.WriteFile(filepath.Join(shelf, rewoundFile), data) // without it, the copy stays for good
	}
	s.pruneRewound(from.battery != "")
	return nil
}

// rewoundCopy is a shelf with its note.
type rewoundCopy struct {
	shelf string
	rewoundNote
}

// listRewound returns the copies of the game's battery, or of its core's files, the latest first.
func (s *Slot) listRewound(batteries bool) (all []rewoundCopy) {
	for _, shelf := range s.store.shelvesIn(earlierFolder) {
		if !datedShelf.MatchString(filepath.Base(shelf)) {
			continue
		}
		c := rewoundCopy{shelf: shelf}
		text, err := home.ReadText(filepath.Join(shelf, rewoundFile), home.MaxFileSize)
		if err != nil || json.Unmarshal(text, &c.rewoundNote) != nil || c.Version != rewoundVersion {
			continue
		}
		if at := s.game.on(shelf); batteries && exists(at.battery) || !batteries && exists(at.files) {
			all = append(all, c)
		}
	}
	// This match's come first, whatever the clock has done.
	age := func(c rewoundCopy) int64 {
		if c.Match == s.match {
			return math.MinInt64
		}
		return -c.Match
	}
	slices.SortFunc(all, func(a, b rewoundCopy) int {
		return cmp.Or(cmp.Compare(age(a), age(b)), cmp.Compare(b.Number, a.Number))
	})
	return all
}

// pruneRewound applies [MaxRewound].
func (s *Slot) pruneRewound(batteries bool) {
	all := s.listRewound(batteries)
	furthest := map[int64]rewoundCopy{}
	for _, c := range all {
		best, known := furthest[c.Match]
		if known && c.Frame > best.Frame || !known && len(furthest) < MaxRewound {
			furthest[c.Match] = c
		}
	}
	for i, c := range all {
		if i >= MaxRewound && c != furthest[c.Match] {
			s.removeRewound(c.shelf, batteries)
		}
	}
}

// removeRewound removes a copy, and its shelf unless the player has put something else there.
func (s *Slot) removeRewound(shelf string, battery bool) {
	at := s.game.on(shelf)
	path := at.files
	if battery {
		path = at.battery
	}
	if err := os.RemoveAll(path); err != nil {
		return // the note stays, so it is tried again after the next rewind
	}
	writePlayers(at, nil)
	for _, name := range []string{rewoundFile, coresFolder, playersFolder, ""} {
		_ = os.Remove(filepath.Join(shelf, name)) // a folder goes only if it is empty
	}
}
