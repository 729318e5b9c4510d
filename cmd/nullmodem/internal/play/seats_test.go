package play_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/node"
)

func (g *guest) isWarned(words string) {
	g.t.Helper()
	g.until("a warning with "+words, func() bool {
		return slices.ContainsFunc(g.said(play.Warning), func(e play.Event) bool { return strings.Contains(e.Text, words) })
	})
}

func TestTheAdapterFollowsTheSeats(t *testing.T) {
	testgames.Core(t, "nestopia")
	_, guests := evening(t, 2, testgames.FourPads(t), play.Rules{})
	host, guest := guests[0], guests[1]
	for _, c := range []struct {
		seats int
		third string
	}{{3, "Gamepad"}, {2, ""}, {5, "Gamepad"}} {
		// A page hands back every setting as it stands.
		setup := host.Status().Setup
		if err := host.Choose(nil, play.Rules{Seats: c.seats, Options: setup.Options, Devices: setup.Devices}); err != nil {
			t.Fatal(err)
		}
		guest.until("the new seats", func() bool { return guest.Status().Setup.Seats == c.seats })
		if got := guest.Status().Setup.Devices[3]; got != c.third {
			t.Errorf("with %d seats the third port has %q", c.seats, got)
		}
	}
	guest.isWarned("some of the 5 players share one")
}

func TestEverybodyIsToldOfADeadPad(t *testing.T) {
	testgames.Core(t, "bsnes_mercury_performance")
	_, guests := evening(t, 2, testgames.SNES(t), play.Rules{Seats: 3})
	if guests[0].Status().Setup.Core == "Snes9x" {
		t.Skip("needs a machine without Snes9x, which has a multitap")
	}
	for _, g := range guests {
		g.isWarned("from player 3 on nobody can move")
	}
}

func TestADifferentBIOSIsNamedBeforeTheGameStarts(t *testing.T) {
	t.Parallel()
	testgames.Core(t, "nestopia")
	disk := func(last byte) *play.Game {
		path, system := testgames.FamicomDisk(t)
		bios, err := os.ReadFile(filepath.Join(system, "disksys.rom"))
		if err == nil {
			bios[len(bios)-1] = last
			err = os.WriteFile(filepath.Join(filepath.Dir(path), "DISKSYS.ROM"), bios, 0o600)
		}
		game, loadErr := play.LoadGame(path)
		if err = errors.Join(err, loadErr); err != nil {
			t.Fatal(err)
		}
		return game
	}
	host := arrive(t, t.TempDir(), disk(1), &play.Rules{}, node.Entrance{})
	same := arrive(t, host.dir, disk(1), nil, node.Entrance{})
	other := arrive(t, host.dir, disk(2), nil, node.Entrance{Watch: true})
	for _, g := range []*guest{host, same, other} {
		g.isWarned("BIOS file disksys.rom is not the same as yours")
	}
	if warnings := host.said(play.Warning); len(warnings) != 1 {
		t.Errorf("the host was told %+v", warnings)
	}
}

func TestReadyBeforeTheGameIsAnnouncedStaysReady(t *testing.T) {
	t.Parallel()
	n, err := node.Start(node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}})
	check(t, err)
	t.Cleanup(func() { n.Close() })
	game, err := play.LoadGame(play.Paddles)
	check(t, err)
	g := &guest{t: t}
	g.Session, err = play.Host(n, play.Config{Systems: testsystems.All("", ""), Dir: t.TempDir()}, game, play.Rules{}, node.RoomConfig{}, node.Entrance{})
	check(t, err)
	isReady := func() bool {
		me, _ := g.Room().Lobby().Member(g.Room().Self())
		return me.Ready
	}
	g.until("its own admission", func() bool { return g.Room().Lobby().Seated() == 1 })
	check(t, g.Room().SetReady(true))
	g.until("its readiness", isReady)

	ended := make(chan error)
	go func() { ended <- g.Run(t.Context()) }()
	t.Cleanup(func() { check(t, <-ended) })
	check(t, g.ForgetState()) // a command waits for the announcement
	check(t, g.Room().Say("after that"))
	g.until("the line", func() bool { return len(g.Room().Lobby().Chat) == 1 })
	if !isReady() {
		t.Error("the player is no longer ready")
	}
}

func TestAwaitChoiceReturnsOnceTheLobbyHasIt(t *testing.T) {
	_, guests := evening(t, 2, play.Paddles, play.Rules{})
	host := guests[0]
	host.until("both players", func() bool { return host.Room().Lobby().Seated() == 2 })
	deadline := time.Now().Add(time.Minute) // which waits that ended only by their limit would pass
	for i := range 16 {
		rollback := i / 2 // every other choice changes nothing
		check(t, host.Choose(nil, play.Rules{Rollback: &rollback}))
		host.AwaitChoice()
		if got := host.Room().Lobby().Settings.Options.Rollback; got != rollback || time.Now().After(deadline) {
			t.Fatalf("after choice %d the rollback is %d, with %v left", i, got, time.Until(deadline))
		}
	}
}
