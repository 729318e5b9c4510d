package play_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

// mostFrames returns the highest count among the saves of testgames.WonderSwan that match a folder.
func (a *alone) mostFrames(folder string) (most uint16) {
	paths, _ := filepath.Glob(filepath.Join(a.Dir, "saves", folder, "cores", "*", "*.sav"))
	for _, path := range paths {
		if save, _ := os.ReadFile(path); len(save) >= 2 {
			most = max(most, binary.LittleEndian.Uint16(save))
		}
	}
	return most
}

func TestARewindKeepsTheCoresFileThatItUndoes(t *testing.T) {
	core := testgames.Core(t, "mednafen_wswan")
	a := newAlone(t, testgames.WonderSwan(t))
	a.Systems = systems.All(core, "")
	const saved = 30
	deadline := time.Now().Add(time.Minute)
	a.plays(play.Solo{}, func(_ int, c *play.Controls) bool {
		if a.mostFrames("") < saved {
			time.Sleep(10 * time.Millisecond)
			return time.Now().Before(deadline)
		}
		check(t, c.Rewind(func() bool { return a.mostFrames("") >= saved && time.Now().Before(deadline) }))
		return false
	})
	if own, kept := a.mostFrames(""), a.mostFrames("earlier/*"); max(own, kept) < saved {
		t.Errorf("a save of %d frames or more is gone: the player's has %d, and the earlier ones %d", saved, own, kept)
	}
}

func TestAResetWaitsForASaveThatIsUnderWay(t *testing.T) {
	testgames.Core(t, "nestopia")
	a := newAlone(t, testgames.Saver(t, 1))
	a.Panel = new(play.Panel)
	wasReset := false
	a.Report = func(e play.Event) { wasReset = wasReset || e.Kind == play.WasReset }
	a.plays(play.Solo{}, func(frame int, _ *play.Controls) bool {
		if frame == 2*testgames.SaveEvery-testgames.SaveSize/2 {
			check(t, a.Panel.Press(play.Reset))
		}
		return !wasReset && frame < 4*testgames.SaveEvery
	})
	save, err := os.ReadFile(a.Saves(a.game)[0].Path)
	check(t, err)
	if save = save[:testgames.SaveSize]; !wasReset || bytes.Count(save, save[:1]) != len(save) {
		t.Errorf("reset: %v, and the save is %v", wasReset, save)
	}
}

// restless is a console that never stops saving.
type restless struct{ emu.Console }

func (restless) Saving() bool { return true }

func TestAResetDoesNotWaitForEver(t *testing.T) {
	a := newAlone(t, play.Paddles)
	a.Panel = new(play.Panel)
	a.Open = func(system emu.System, _ string, c emu.Config) (emu.Console, error) {
		console, err := system.Open(c)
		return restless{console}, err
	}
	resetAt := -1
	a.Report = func(e play.Event) {
		if e.Kind == play.WasReset {
			resetAt = e.Frame
		}
	}
	a.plays(play.Solo{}, func(frame int, _ *play.Controls) bool {
		if frame == 0 {
			check(t, a.Panel.Press(play.Reset))
		}
		return frame < 400
	})
	if resetAt != 300 {
		t.Errorf("the reset came at frame %d, and not after five seconds", resetAt)
	}
}

func TestPlayFromHereHasTheRecordingsMemoryCard(t *testing.T) {
	if _, err := exec.LookPath("gcc"); err != nil {
		t.Skip("needs gcc")
	}
	dir := t.TempDir()
	core, path := filepath.Join(dir, "probe_libretro.so"), filepath.Join(dir, "game.probe")
	// With this word, the probe shows in its RAM the card that it read as it started.
	check(t, os.WriteFile(path, []byte("card"), 0o600))
	a := newAlone(t, path)
	if out, err := exec.Command("gcc", "-w", "-shared", "-fPIC", "-o", core, "../../../../emu/libretro/testdata/probe.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	a.Systems = systems.All(core, "")
	card := filepath.Join(a.Dir, "saves", "cores", "game-"+a.game.Hash[:12])
	check(t, os.CopyFS(card, fstest.MapFS{"game.card": {Data: []byte("saved")}}))
	a.Record = filepath.Join(dir, "a.nmrec")
	a.plays(play.Solo{}, func(frame int, _ *play.Controls) bool { return frame < 10 })

	var ram []byte
	viewer, calls := play.Config{Systems: a.Systems, Dir: t.TempDir(), Last: lastRAM(&ram)}, 0
	viewer.Between = func(_ context.Context, c *play.Controls) error {
		calls++
		switch calls {
		case 3:
			return c.PlayFromHere()
		case 8:
			return context.Canceled
		}
		return nil
	}
	check(t, play.Replay(t.Context(), viewer, a.Record, a.game))
	if got := string(bytes.TrimRight(ram, "\x00")); got != "saved" {
		t.Errorf("the game has the card %q", got)
	}
}

func TestASaveDoesNotWaitForRunAheadsConsole(t *testing.T) {
	testgames.Core(t, "nestopia")
	a := newAlone(t, testgames.Saver(t, 1))
	var opened atomic.Int32
	saved := make(chan struct{})
	a.Screen = func(emu.Frame) {}
	a.Report = func(e play.Event) {
		if e.Kind == play.Saved {
			close(saved)
		}
	}
	a.Open = func(system emu.System, _ string, c emu.Config) (emu.Console, error) {
		if opened.Add(1) == 2 {
			select {
			case <-saved:
			case <-time.After(20 * time.Second):
				t.Error("the save was not written while the second console hung")
			}
		}
		return system.Open(c)
	}
	a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
		c.Hurry()
		return frame < afterSave(1)
	})
	if opened.Load() != 2 {
		t.Errorf("%d consoles were opened", opened.Load())
	}
}
