package play_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

// rewinds goes back by about so many frames.
func (a *alone) rewinds(c *play.Controls, frames int) {
	check(a.t, c.Rewind(func() bool { frames -= 3; return frames > 0 }))
}

// read returns the files that match a pattern under saves.
func (a *alone) read(pattern string) (all [][]byte) {
	paths, _ := filepath.Glob(filepath.Join(a.Dir, "saves", pattern))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		check(a.t, err)
		all = append(all, data)
	}
	return all
}

func TestTheFurthestSaveOutlastsManyRewindsOfABatteryThatNeverRests(t *testing.T) {
	testgames.Core(t, "nestopia")
	a := newAlone(t, testgames.NES(t))
	a.Pads = func(int, int) emu.Pad { return emu.Pad{Buttons: emu.A | emu.Right} } // the battery counts presses
	var console emu.Console
	a.Open = func(system emu.System, _ string, c emu.Config) (_ emu.Console, err error) {
		console, err = system.Open(c)
		return console, err
	}
	const first, second, gap = 21, 90, 6
	var furthest []byte
	a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
		switch {
		case frame == second:
			furthest, _ = console.Battery()
			a.rewinds(c, 30)
		case frame == first, frame > second && frame%gap == 0:
			a.rewinds(c, gap)
		}
		return frame < second+gap*(saves.MaxRewound+5)+1
	})
	kept := a.read("earlier/*/*.srm")
	if !slices.ContainsFunc(kept, func(save []byte) bool { return bytes.Equal(save, furthest) }) || len(kept) > saves.MaxRewound+1 {
		t.Errorf("%d saves are kept: %v, and the furthest was %d", len(kept), numbers(a.Dir, "earlier/*"), furthest[0])
	}
}

// If the program is killed, the core's process writes its files over the player's. So what
// the game has saved must have its copy before the console goes back.
func TestACoresFileIsKeptBeforeARewindBegins(t *testing.T) {
	core := testgames.Core(t, "mednafen_wswan")
	a := newAlone(t, testgames.WonderSwan(t))
	a.Systems = testsystems.All(core, "")
	const frames = 30
	a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
		if frame < frames {
			return true
		}
		check(t, c.Rewind(func() bool {
			if kept := a.mostFrames("earlier/*"); kept < frames-2 {
				t.Errorf("after %d frames, the rewind has begun with a copy of %d", frames, kept)
			}
			return false
		}))
		return false
	})
	if kept := a.read("earlier/*/cores/*/*.sav"); len(kept) != 1 {
		t.Errorf("one rewind has left %d copies", len(kept))
	}
}

func TestARewindOfAFamicomDiskLeavesOneCopy(t *testing.T) {
	testgames.Core(t, "nestopia")
	disk, system := testgames.FamicomDisk(t)
	a := newAlone(t, disk)
	a.Systems = testsystems.All("", system)
	var before [][]byte
	a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
		if frame < 300 {
			return true
		}
		check(t, c.Rewind(func() bool {
			if frame == 300 {
				before = a.read("earlier/*/cores/*/*.sav")
			}
			frame -= 3
			return frame > 270
		}))
		return false
	})
	if kept := a.read("earlier/*/cores/*/*.sav"); len(before) != 1 || len(kept) != 1 {
		t.Errorf("there were %d copies as the rewind began, and %d in the end", len(before), len(kept))
	}
}

func TestAGameDoesNotRewindIfItsFilesCannotBeKept(t *testing.T) {
	core := testgames.Core(t, "mednafen_wswan")
	a := newAlone(t, testgames.WonderSwan(t))
	a.Systems = testsystems.All(core, "")
	check(t, os.MkdirAll(filepath.Join(a.Dir, "saves"), fs.ModePerm))
	check(t, os.WriteFile(filepath.Join(a.Dir, "saves", "earlier"), []byte("in the way, as a full disk is"), 0o600))
	const frames = 30
	a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
		if frame == frames {
			a.rewinds(c, frames)
		}
		return frame < frames
	})
	if own := a.mostFrames(""); own < frames-2 {
		t.Errorf("after %d frames the save has %d", frames, own)
	}
}
