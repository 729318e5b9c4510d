package play_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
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

// resetsAt presses the reset button before a frame, and returns the frame of the reset.
func (a *alone) resetsAt(pressed int) int {
	a.Panel = new(play.Panel)
	resetAt := -1
	a.Report = func(e play.Event) {
		if e.Kind == play.WasReset {
			resetAt = e.Frame
		}
	}
	a.plays(play.Solo{}, func(frame int, _ *play.Controls) bool {
		if frame == pressed {
			check(a.t, a.Panel.Press(play.Reset))
		}
		return resetAt < 0 && frame < pressed+400
	})
	return resetAt
}

func TestAResetWaitsOnlyWhileAFamicomDiskIsWritten(t *testing.T) {
	testgames.Core(t, "nestopia")
	t.Parallel()
	const pressed = 240 // the disk is in by then
	reading := func(t testing.TB) (string, string) { return testgames.FamicomSides(t, 2) }
	for wait, build := range map[int]func(testing.TB) (string, string){0: reading, 300: testgames.FamicomDisk} {
		t.Run(fmt.Sprint(wait), func(t *testing.T) {
			disk, system := build(t)
			a := newAlone(t, disk)
			a.Systems = testsystems.All("", system)
			if got := a.resetsAt(pressed) - pressed; got != wait {
				t.Errorf("the reset waited for %d frames", got)
			}
		})
	}
}

func TestAResetWaitsWhileAMemoryCardIsWritten(t *testing.T) {
	a := newAloneWithCard(t)
	const pressed, written = 5, 20
	var began []time.Time // each frame
	a.Pads = func(frame, _ int) (pad emu.Pad) {
		began = append(began, time.Now())
		if frame < written {
			pad.Buttons = emu.A
		}
		return pad
	}
	// A card is at rest half a second after its last write, also if the machine has stalled
	// for that long. A file's time may be a tick of the kernel's clock early.
	const restsAfter = 490 * time.Millisecond
	if got := a.resetsAt(pressed); got < pressed || got < written && time.Since(began[got-1]) < restsAfter {
		t.Errorf("the reset came at frame %d", got)
	}
}

// restless is a console that never stops saving.
type restless struct{ emu.Console }

func (restless) Saving() bool { return true }

func TestAResetDoesNotWaitForEver(t *testing.T) {
	a := newAlone(t, play.Paddles)
	a.Open = func(system emu.System, _ string, c emu.Config) (emu.Console, error) {
		console, err := system.Open(c)
		return restless{console}, err
	}
	if resetAt := a.resetsAt(0); resetAt != 300 {
		t.Errorf("the reset came at frame %d, and not after five seconds", resetAt)
	}
}

func TestPlayFromHereHasTheRecordingsMemoryCard(t *testing.T) {
	a := newAloneWithCard(t)
	card := filepath.Join(a.Dir, "saves", "cores", "game-"+a.game.Hash[:12])
	check(t, os.CopyFS(card, fstest.MapFS{"game.card": {Data: []byte("saved")}}))
	a.Record = filepath.Join(t.TempDir(), "a.nmrec")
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
