package play_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

// unhurried claims a slow frame rate, so that run-ahead is affordable however busy the machine is.
type unhurried struct{ emu.Console }

func (u unhurried) Info() emu.Info {
	info := u.Console.Info()
	info.FrameRate = 1
	return info
}

func TestRunAheadShowsAPressAtOnceAndChangesNothingElse(t *testing.T) {
	for _, lag := range []int{0, 3} {
		t.Run(fmt.Sprint("lag ", lag), func(t *testing.T) {
			t.Parallel()
			game, err := play.LoadGame(testgames.Lagging(t, byte(lag)))
			if err != nil {
				t.Fatal(err)
			}
			plain := play.Config{Dir: t.TempDir(), Systems: testsystems.All(testgames.Core(t, "nestopia"), "")}
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			config, measured, down, judged := plain, false, false, 0
			config.Record = filepath.Join(t.TempDir(), "a.nmrec")
			config.Open = func(system emu.System, _ string, c emu.Config) (emu.Console, error) {
				console, err := system.Open(c)
				return unhurried{console}, err
			}
			config.Between = func(_ context.Context, c *play.Controls) error { c.Hurry(); return nil }
			config.Report = func(e play.Event) {
				if e.Kind == play.RunAhead && e.Lag != lag {
					t.Errorf("it measured a lag of %d", e.Lag)
					stop()
				}
				measured = measured || e.Kind == play.RunAhead && e.Frames == lag
			}
			config.Pads = func(_, _ int) (pad emu.Pad) {
				if down = measured && judged%14 >= 7; down {
					pad.Buttons = emu.A
				}
				return pad
			}
			config.Screen = func(frame emu.Frame) {
				if frame.Picture == nil || !measured {
					return
				}
				if white := frame.Picture.RGBAAt(100, 100).R > 128; white != down {
					t.Errorf("in frame %d after measuring, A is %v and the screen %v", judged, down, white)
				}
				if judged++; judged == 150 {
					stop()
				}
			}
			if err := play.Alone(ctx, config, game, play.Solo{}); err != nil {
				t.Fatal(err)
			}
			if err := play.Replay(t.Context(), plain, config.Record, game); err != nil {
				t.Error("with no run-ahead:", err)
			}
		})
	}
}
