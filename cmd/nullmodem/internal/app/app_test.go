package app

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/node"
)

// counter is a display that counts the frames that it is shown.
type counter struct{ frames atomic.Int32 }

func (c *counter) Show(emu.Frame, float64) { c.frames.Add(1) }
func (*counter) Pad(int) emu.Pad           { return emu.Pad{} }
func (*counter) Blank()                    {}
func (*counter) Report(play.Event)         {}
func (*counter) Warn(error)                {}
func (*counter) Refresh()                  {}

func newOffline(t *testing.T, display Display) *App {
	t.Helper()
	h, err := home.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { h.Close() })
	a := New(t.Context(), Config{Home: h, Play: play.Config{Systems: testsystems.All("", "")}})
	a.Display = display
	return a
}

func TestFirstActivityThatCannotBeginFailsTheApp(t *testing.T) {
	refusal := errors.New("no such room")
	first := Activity{Enter: func(context.Context, play.Config) (*play.Session, error) { return nil, refusal }}
	for _, display := range []Display{nil, new(counter)} {
		if err := newOffline(t, display).Run(&first, func() { t.Error("it was said to have begun") }); !errors.Is(err, refusal) {
			t.Errorf("with display %v: got %v", display, err)
		}
	}
}

func TestFailureOnTheWayOutIsReturned(t *testing.T) {
	unsaved := errors.New("cannot write the save")
	first := Activity{Offline: func(ctx context.Context, config play.Config) error {
		config.Report(play.Event{Kind: play.Started})
		<-ctx.Done()
		return unsaved
	}}
	for _, display := range []Display{nil, new(counter)} {
		a := newOffline(t, display)
		if err := a.Run(&first, func() { a.Stop(nil) }); !errors.Is(err, unsaved) {
			t.Errorf("with display %v: got %v", display, err)
		}
	}
}

func TestOfflineGameRunsOnlyWhileWatchedAndNotPaused(t *testing.T) {
	game, err := play.LoadGame(play.Paddles)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		var shown counter
		a, first := newOffline(t, &shown), Alone(game, play.Solo{Locals: 1})
		err := a.Run(&first, func() {
			defer a.Leave()
			for _, step := range []struct{ watched, paused, runs bool }{{false, false, false}, {true, false, true}, {true, true, false}, {true, false, true}} {
				a.SetWatched(step.watched)
				if err := a.Pause(step.paused); err != nil {
					t.Error(err)
				}
				before := shown.frames.Load()
				time.Sleep(time.Second / 2)
				if frames := shown.frames.Load() - before; (frames > 2) != step.runs {
					t.Errorf("%+v: %d frames were shown", step, frames)
				}
			}
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestNewFolderIsNeverShownAsScannedBeforeItIs(t *testing.T) {
	a := newOffline(t, nil)
	a.Node = new(node.Node) // an app with none scans nothing
	a.scanning.Lock()
	err := a.SetFolder(t.TempDir(), true)
	_, before := a.Library()
	a.scanning.Unlock()
	a.group.Wait()
	if _, after := a.Library(); err != nil || before == nil || after != nil {
		t.Errorf("the progress was %v before the scan, and is %v after it: %v", before, after, err)
	}
}

// Two scans that are asked for at once may get their turns in either order.
func TestScanThatWasReplacedBeforeItBeganShowsNoProgress(t *testing.T) {
	a := newOffline(t, nil)
	replaced, cancel := context.WithCancel(t.Context())
	cancel()
	a.scan(t.Context(), Library{})
	a.scan(replaced, Library{})
	if _, progress := a.Library(); progress != nil {
		t.Errorf("no scan is under way, and the progress is %v", progress)
	}
}
