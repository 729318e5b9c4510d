package play_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/node"
)

// crashSystem opens consoles that fail once when their guest says so.
type crashSystem struct {
	emu.System
	g *guest
}

type crashConsole struct {
	*libretro.Console
	g *guest
}

func (s crashSystem) Open(c emu.Config) (emu.Console, error) {
	k, err := s.System.Open(c)
	if err != nil {
		return nil, err
	}
	return crashConsole{k.(*libretro.Console), s.g}, nil
}

func (c crashConsole) Step(p []emu.Pad, w emu.Output) (emu.Frame, error) {
	if c.g.crash.Swap(false) {
		return emu.Frame{}, errors.New("the core has crashed")
	}
	return c.Console.Step(p, w)
}

func crashable(g *guest, all []emu.System) []emu.System {
	all[len(all)-1] = crashSystem{all[len(all)-1], g}
	return all
}

func TestRetryingAMatchLeavesOnesOwnSaveAlone(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, all := evening(t, 2, testgames.NES(t), play.Rules{Seats: 3})
	ann, bob := all[0], all[1]
	own := bob.playsAlone(game)
	ann.starts()
	bob.plays(1, 1, 30)
	cat := arrive(t, ann.dir, game, nil, node.Entrance{})
	cat.plays(1, 2, 30)
	ann.leave()
	bob.until("host", func() bool { return bob.Room().Lobby().Host == bob.Room().Self() })
	if err := bob.Start(); err != nil {
		t.Fatal(err)
	}
	bob.plays(2, -1, 90)
	bob.crash.Store(true)
	bob.until("problem", func() bool { return bob.Status().Problem != nil })
	if err := bob.Retry(nil); err != nil {
		t.Fatal(err)
	}
	bob.plays(3, -1, cat.Status().Frame+120)
	bob.leave()
	if !bytes.Equal(own, bob.save("")) {
		t.Errorf("the match has replaced the player's own save; the games started from %+v", bob.said(play.Save))
	}
}

func TestARematchAfterALinkedGameStartsFromOnesOwnSave(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "g.ngc")
	if err := os.WriteFile(path, testcarts.Trader(0), 0o600); err != nil {
		t.Fatal(err)
	}
	game, err := play.LoadGame(path)
	if err != nil {
		t.Fatal(err)
	}
	ann := arrive(t, t.TempDir(), game, &play.Rules{}, node.Entrance{Locals: 2})
	if err := play.Alone(t.Context(), play.Config{Systems: crashable(ann, testsystems.All("", "")), Dir: ann.dir, Frames: testcarts.TradeFrames, Pads: play.Bot(5)}, game, play.Solo{Second: game}); err != nil {
		t.Fatal(err)
	}
	ann.until("start", func() bool { return ann.Start() == nil })
	ann.plays(1, -1, 30)
	if err := ann.Choose(nil, play.Rules{Seats: 3}); err != nil {
		t.Fatal(err)
	}
	if err := ann.Start(); err != nil {
		t.Fatal(err)
	}
	ann.plays(2, -1, 30)
	for _, e := range ann.said(play.Save) {
		if e.Source != play.OwnSave {
			t.Errorf("a console started from the save %q", e.Source)
		}
	}
}
