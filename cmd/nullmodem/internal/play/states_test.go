package play_test

import (
	"bytes"
	"context"
	"errors"
	"image"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (g *guest) savesState() *play.State {
	g.t.Helper()
	check(g.t, g.SaveState())
	saved := g.said(play.StateSaved)
	state, err := play.ReadState(saved[len(saved)-1].Path)
	check(g.t, err)
	return state
}

// numbers returns the number in each of a machine's saves of testgames.Saver that match a folder.
func numbers(dir, folder string) (all []byte) {
	paths, _ := filepath.Glob(filepath.Join(dir, "saves", folder, "*.srm"))
	for _, path := range paths {
		if save, _ := os.ReadFile(path); len(save) > 0 {
			all = append(all, save[0])
		}
	}
	return all
}

func TestTheHostLoadsAStateForAllAndNobodyLosesASave(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, all := evening(t, 3, testgames.Saver(t, 1), play.Rules{})
	ann, bob, cat := all[0], all[1], all[2]
	ann.starts()
	cat.plays(1, -1, 1)
	old := cat.savesState()
	if err := bob.LoadState(old); !errors.Is(err, lobby.ErrNotHost) {
		t.Errorf("a guest's load gave %v", err)
	}
	later := cat.Status().Frame + 4*testgames.SaveEvery
	bob.plays(1, 1, later)
	ann.until("a save that is newer than the state's", func() bool {
		own := numbers(ann.dir, "")
		return len(own) > 0 && int(own[0]) >= later/testgames.SaveEvery-1
	})
	newest := numbers(ann.dir, "")[0]
	cat.plays(1, -1, int(newest)*testgames.SaveEvery) // nobody waits for a watcher, so it may be far behind

	check(t, errors.Join(ann.LoadState(old), ann.LoadState(old)))
	for i, g := range all {
		g.until("the second load", func() bool { return g.Room().Lobby().Start.Run == 3 && len(g.said(play.StateLoaded)) > 0 })
		g.until("a game past a fingerprint", func() bool { return g.Status().Frame > 70 && len(numbers(g.dir, "matches/*")) > min(i, 1) })
	}
	for i, g := range all {
		g.leave()
		kept := numbers(g.dir, []string{"", "matches/*", "matches/*"}[i])
		if slices.Max(kept) < newest || len(g.said(play.Desync)) > 0 || len(numbers(g.dir, "earlier/*")) > 0 {
			t.Errorf("machine %d has the saves %v in place of %d, or the desyncs %v", i, kept, newest, g.said(play.Desync))
		}
	}
	// The watcher's last recording begins at the state, and replays to its fingerprints.
	recorded := cat.said(play.Recorded)
	var ram []byte
	replay := play.Config{Systems: testsystems.All("", ""), Dir: t.TempDir()}
	check(t, play.Replay(t.Context(), replay, recorded[len(recorded)-1].Path, game, nil))
	replay.Frames, replay.Last = 1, lastRAM(&ram)
	check(t, play.Replay(t.Context(), replay, recorded[len(recorded)-1].Path, game, nil))
	if ram[0] >= newest {
		t.Errorf("after the load the game is at save %d, and before it was at %d", ram[0], newest)
	}
	if stops := (&play.Config{Dir: cat.dir}).Stops(); len(stops) > 0 {
		t.Errorf("a watcher keeps the automatic states %v", stops)
	}
}

func TestABadStateIsRefusedAndTheRoomPlaysOn(t *testing.T) {
	testgames.Core(t, "nestopia")
	_, all := evening(t, 1, testgames.NES(t), play.Rules{})
	ann := all[0]
	ann.until("a start", func() bool { return ann.Start() == nil })
	ann.plays(1, 0, 1)
	check(t, ann.Room().Pause(true))
	good := ann.savesState()
	check(t, ann.Room().Pause(false))
	for want, spoil := range map[string]func(*play.State){
		`"Tennis"`:  func(s *play.State) { s.Setup.Title, s.Setup.Hash = "Tennis", "cafe" },
		`"FCEUmm"`:  func(s *play.State) { s.Setup.Core = "FCEUmm" },
		"damaged":   func(s *play.State) { s.Data = s.Data[:len(s.Data)/2] },
		`"0.1", on`: func(s *play.State) { s.Data, s.Setup.Version = []byte{1}, "0.1" },
	} {
		bad := *good
		spoil(&bad)
		if err := ann.LoadState(&bad); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), good.Name) {
			t.Errorf("got %v, want %s and the file's name", err, want)
		}
	}
	ann.plays(1, 0, ann.Status().Frame+5)
}

func TestARoomIsContinuedWithItsOptionsAndSeats(t *testing.T) {
	testgames.Core(t, "nestopia")
	rollback := 3
	game, all := evening(t, 2, testgames.NES(t), play.Rules{Seats: 3, Rollback: &rollback, Options: map[string]string{"nestopia_nospritelimit": "enabled"}})
	ann, bob := all[0], all[1]
	own := bob.playsAlone(game)
	ann.starts()
	ann.plays(1, 0, 1)
	bob.plays(1, 1, 130)
	before := bob.Status().Setup
	bob.leave()
	ann.leave()

	stops := (&play.Config{Dir: bob.dir}).Stops()
	if len(stops) != 1 {
		t.Fatalf("the room can be continued from %v", stops)
	}
	state, err := play.ReadState(stops[0].Path)
	check(t, err)
	// The first node on a folder is its owner, and the second its guest, as before.
	idle, err := node.Start(node.Config{App: "test", Home: ann.dir, NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}})
	check(t, err)
	bob = arrive(t, ann.dir, game, new(state.Rules()), node.Entrance{})
	check(t, idle.Close())
	bob.until("a start", func() bool { return bob.Start() == nil })
	bob.plays(1, 1, 70)
	settings := bob.Room().Lobby().Settings
	bob.leave()
	if now := bob.Status().Setup; !maps.Equal(now.Options, before.Options) || settings.Seats != 3 || settings.Options.Rollback != rollback {
		t.Errorf("it goes on with %+v", settings)
	}
	if !bytes.Equal(bob.save(""), own) || bob.said(play.StateLoaded)[0].Source != play.OtherSave {
		t.Error("the match has taken the new host's own save")
	}
}

// fragile is a system whose consoles crash in the frame after they have loaded a state.
type fragile struct {
	emu.System
	armed *bool
}

type fragileConsole struct {
	emu.Console
	armed    *bool
	restored bool
}

func (s fragile) Open(c emu.Config) (emu.Console, error) {
	console, err := s.System.Open(c)
	return &fragileConsole{Console: console, armed: s.armed}, err
}

func (c *fragileConsole) Restore(state []byte) error {
	c.restored = *c.armed
	return c.Console.Restore(state)
}

func (c *fragileConsole) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	if c.restored {
		return emu.Frame{}, errors.New("the core has crashed")
	}
	return c.Console.Step(pads, want)
}

// alone is a game with no room, which a script works between its frames.
type alone struct {
	play.Config
	t    *testing.T
	game *play.Game
}

func newAlone(t *testing.T, path string) *alone {
	t.Parallel()
	game, err := play.LoadGame(path)
	check(t, err)
	return &alone{play.Config{Systems: testsystems.All("", ""), Dir: t.TempDir()}, t, game}
}

// plays calls script before each frame, until that returns false.
func (a *alone) plays(solo play.Solo, script func(frame int, c *play.Controls) bool) {
	a.t.Helper()
	ctx, stop := context.WithCancel(a.t.Context())
	defer stop()
	config, frame := a.Config, 0
	config.Between = func(_ context.Context, c *play.Controls) error {
		if !script(frame, c) {
			stop()
		}
		frame++
		return nil
	}
	check(a.t, play.Alone(ctx, config, a.game, solo))
}

func (a *alone) savesState(c *play.Controls) *play.State {
	a.t.Helper()
	outcome, err := c.SaveState()
	check(a.t, err)
	check(a.t, <-outcome)
	made := slices.DeleteFunc(a.States(a.game.Hash), func(s play.ListedState) bool { return s.Automatic })
	state, err := play.ReadState(made[0].Path)
	check(a.t, err)
	return state
}

func (a *alone) has(folder string, want ...byte) {
	a.t.Helper()
	if got := numbers(a.Dir, folder); !bytes.Equal(got, want) {
		a.t.Errorf("saves/%s has the saves %v, want %v", folder, got, want)
	}
}

// afterSave is a frame at which testgames.Saver has saved so many times, and rests.
func afterSave(n int) int { return n*testgames.SaveEvery + 15 }

func TestAStateSavesToOnesOwnSaveOnlyIfItHoldsThatSave(t *testing.T) {
	testgames.Core(t, "nestopia")
	a := newAlone(t, testgames.Saver(t, 1))
	var first, third *play.State
	a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
		switch frame {
		case afterSave(1):
			first = a.savesState(c)
		case afterSave(3):
			third = a.savesState(c)
			check(t, c.LoadState(first))
		case afterSave(3) + 1, afterSave(3) + 2:
			check(t, c.LoadState(first))
		}
		return frame < afterSave(4)
	})
	a.has("", 3)
	a.has("matches/*", 2)

	once := func(frame int, _ *play.Controls) bool { return frame < testgames.SaveEvery }
	third.Apart = true
	a.plays(play.Solo{From: third}, once)
	a.has("", 3)
	a.has("matches/*", 2, 4)
	third.Apart = false
	a.plays(play.Solo{From: third}, once)
	a.has("", 4)
	a.has("earlier/*")
}

func TestPlayingFromAnotherSaveChangesNeitherThatNorOnesOwn(t *testing.T) {
	testgames.Core(t, "nestopia")
	a := newAlone(t, testgames.Saver(t, 1))
	for _, number := range []byte{10, 20} {
		check(t, a.ImportSave(a.game, "mine.sav", bytes.Repeat([]byte{number}, 8192)))
	}
	a.plays(play.Solo{Save: a.Saves(a.game)[1].Path}, func(frame int, _ *play.Controls) bool { return frame < afterSave(1) })
	a.has("", 20)
	a.has("earlier/*", 10)
	a.has("matches/*", 11)
}

func TestARewindKeepsTheSaveThatItUndoes(t *testing.T) {
	testgames.Core(t, "nestopia")
	a := newAlone(t, testgames.Saver(t, 1))
	rewind := func(c *play.Controls, frames int) {
		check(t, c.Rewind(func() bool { frames -= 3; return frames > 0 }))
	}
	a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
		if frame == afterSave(2) {
			rewind(c, testgames.SaveEvery)
		}
		return frame < afterSave(2)+3
	})
	a.has("", 2)
	a.has("earlier/*")
	a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
		if frame == afterSave(2) {
			rewind(c, 2*testgames.SaveEvery)
		}
		return frame < afterSave(3)
	})
	a.has("", 3)
	a.has("earlier/*", 4)
}

func TestAStateThatCrashesTheCoreEndsNoGame(t *testing.T) {
	a, armed := newAlone(t, play.Paddles), true
	a.Systems = []emu.System{fragile{a.System(a.game.File(), ""), &armed}}
	frames := 0
	a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
		if frames = frame; frame == 5 {
			state := a.savesState(c)
			if err := c.LoadState(state); err == nil || !strings.Contains(err.Error(), state.Name+": the core has crashed") {
				t.Errorf("loading gave %v", err)
			}
		}
		return frame < 20
	})
	if frames != 20 {
		t.Errorf("the game ended at frame %d", frames)
	}
}

func TestAGamePlaysOnWhenNoStateCanBeWritten(t *testing.T) {
	a := newAlone(t, play.Paddles)
	check(t, os.WriteFile(filepath.Join(a.Dir, "states"), []byte("in the way, as a full disk is"), 0o600))
	var warnings []string
	a.Report = func(e play.Event) {
		if e.Kind == play.Warning {
			warnings = append(warnings, e.Text)
		}
	}
	a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
		if frame == 5 {
			if outcome, err := c.SaveState(); err != nil || <-outcome == nil {
				t.Errorf("a state was saved, or not even taken: %v", err)
			}
		}
		return frame < 3000
	})
	if len(warnings) != 1 {
		t.Errorf("the player was told %q", warnings)
	}
}

func lastRAM(to *[]byte) func(*image.RGBA, []byte) error {
	return func(_ *image.RGBA, ram []byte) error {
		*to = ram
		return nil
	}
}
