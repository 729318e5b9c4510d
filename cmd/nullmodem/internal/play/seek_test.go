package play_test

import (
	"context"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

// recordBot records so many frames of a bot's play.
func recordBot(t testing.TB, config play.Config, path string, frames int) (*play.Game, string) {
	game, err := play.LoadGame(path)
	if err != nil {
		t.Fatal(err)
	}
	config.Frames, config.Pads, config.Record = frames, play.Bot(1), filepath.Join(t.TempDir(), "a.nmrec")
	if err := play.Alone(t.Context(), config, game, play.Solo{Locals: 2}); err != nil {
		t.Fatal(err)
	}
	return game, config.Record
}

// view opens a recording as a page does, and hands over a way to seek, which returns the picture there.
func view(t testing.TB, config play.Config, path string, game *play.Game, use func(frames int, seek func(int) []byte)) {
	var picture []byte
	config.Screen = func(frame emu.Frame) { picture = append(picture[:0], frame.Picture.Pix...) }
	config.Between = func(_ context.Context, c *play.Controls) error {
		use(c.Position().Frames, func(frame int) []byte {
			for arrived := false; !arrived; {
				var err error
				if arrived, err = c.Seek(frame); err != nil {
					t.Fatal(err)
				}
			}
			if at := c.Position(); at.Frame != frame || at.Ended != (frame == at.Frames) {
				t.Fatalf("a seek to %d led to %+v", frame, at)
			}
			return picture
		})
		return context.Canceled
	}
	if err := play.Replay(t.Context(), config, path, game); err != nil {
		t.Fatal(err)
	}
}

// stepCounter counts the frames that its system's consoles run.
type stepCounter struct {
	emu.Console
	steps *int
}

func (c stepCounter) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	*c.steps++
	return c.Console.Step(pads, want)
}

func TestASeekShowsWhatPlayingUpToThereShows(t *testing.T) {
	config := play.Config{Dir: t.TempDir(), Systems: testsystems.All("", "")}
	game, recorded := recordBot(t, config, play.Paddles, 1500)
	released, _ := filepath.Glob("../../../../testdata/v1/home/recordings/*paddles*")
	for _, path := range []string{recorded, released[0], "../../../../testdata/v1/repaired.nmrec"} {
		var want []uint32
		straight := config
		straight.Screen = func(frame emu.Frame) { want = append(want, crc32.ChecksumIEEE(frame.Picture.Pix)) }
		synctest.Test(t, func(t *testing.T) {
			if err := play.Replay(t.Context(), straight, path, game); err != nil {
				t.Fatal(err)
			}
		})
		steps, counted := 0, config
		counted.Open = func(system emu.System, _ string, c emu.Config) (emu.Console, error) {
			console, err := system.Open(c)
			return stepCounter{console, &steps}, err
		}
		view(t, counted, path, game, func(frames int, seek func(int) []byte) {
			for _, frame := range []int{frames, 1, frames / 2, frames/2 - 1, frames / 2, frames - 1, min(300, frames), min(301, frames)} {
				before := steps
				if got := crc32.ChecksumIEEE(seek(frame)); frames != len(want) || got != want[frame-1] {
					t.Errorf("%s: the picture differs at frame %d of %d", path, frame, frames)
				}
				if ran := steps - before; ran > 360 && (path == recorded || before > 0) {
					t.Errorf("%s: a seek to %d ran %d frames", path, frame, ran)
				}
			}
		})
	}
}

func TestRewindGoesBackAndTheRecordingFollows(t *testing.T) {
	game, err := play.LoadGame(play.Paddles)
	if err != nil {
		t.Fatal(err)
	}
	var pictures []string
	var sums []uint64
	config := play.Config{Dir: t.TempDir(), Systems: testsystems.All("", ""), Report: func(e play.Event) {
		if e.Kind == play.Done {
			sums = append(sums, e.Fingerprint)
		}
	}}
	played := config
	played.Record = filepath.Join(t.TempDir(), "a.nmrec")
	played.Screen = func(frame emu.Frame) { pictures = append(pictures, string(frame.Picture.Pix)) }
	played.Between = func(_ context.Context, c *play.Controls) error {
		c.SetSpeed(play.MaxSpeed)
		switch len(pictures) {
		case 90:
			return c.Rewind(func() bool { return len(pictures) < 100 })
		case 120:
			return context.Canceled
		}
		return nil
	}
	if err := errors.Join(play.Alone(t.Context(), played, game, play.Solo{}), play.Replay(t.Context(), config, played.Record, game)); err != nil {
		t.Fatal(err)
	}
	if pictures[60] == pictures[89] || pictures[99] != pictures[60] || !slices.Equal(pictures[100:120], pictures[60:80]) {
		t.Error("ten states back, the game did not go on as it had from frame 60")
	}
	if len(sums) != 2 || sums[0] != sums[1] {
		t.Errorf("the game and its replay ended with %x", sums)
	}
}

// BenchmarkSeekInAnHour first plays the hour, which takes some minutes.
func BenchmarkSeekInAnHour(b *testing.B) {
	config := play.Config{Dir: b.TempDir(), Systems: testsystems.All(testgames.Core(b, "nestopia"), "")}
	game, path := recordBot(b, config, testgames.LJ65(b), 60*60*60)
	random, opened := rand.New(rand.NewPCG(1, 1)), time.Now()
	view(b, config, path, game, func(frames int, seek func(int) []byte) {
		opening := time.Since(opened)
		var slowest time.Duration
		for b.Loop() {
			began := time.Now()
			seek(1 + random.IntN(frames))
			slowest = max(slowest, time.Since(began))
		}
		b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
		b.ReportMetric(float64(opening.Milliseconds()), "opening-ms")
	})
}
