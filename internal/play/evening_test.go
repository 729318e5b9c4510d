package play_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/testgames"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// guest is one machine of an evening.
type guest struct {
	*play.Session
	t     *testing.T
	dir   string
	leave func()

	mu     sync.Mutex
	events []play.Event
}

// evening opens a room for a game, and has the others join it. The third only watches.
func evening(t *testing.T, count int, path string, gameDirs ...string) []*guest {
	t.Parallel()
	game, err := play.LoadGame(path)
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	var guests []*guest
	for i := range count {
		n, err := node.Start(node.Config{App: "test", Home: home, NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { n.Close() })
		g := &guest{t: t, dir: n.Dir()}
		config := play.Config{
			Dir: g.dir, GameDirs: func() []string { return gameDirs },
			Pads: func(int, int) emu.Pad { return emu.Pad{Buttons: emu.A | emu.Right} },
			Report: func(e play.Event) {
				g.mu.Lock()
				defer g.mu.Unlock()
				g.events = append(g.events, e)
			},
		}
		if i == 0 {
			g.Session, err = play.Host(n, config, game, play.Rules{}, node.RoomConfig{Name: "den", Timeout: time.Minute}, node.Entrance{})
		} else if listing, findErr := n.Find(t.Context(), "den"); findErr != nil {
			err = findErr
		} else {
			g.Session, err = play.Join(t.Context(), n, config, game, listing, node.Entrance{Watch: i == 2})
		}
		if err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() { ended <- g.Run(ctx) }()
		g.leave = sync.OnceFunc(func() {
			stop()
			if err := <-ended; err != nil {
				t.Errorf("machine %d: %v", i, err)
			}
		})
		t.Cleanup(g.leave)
		guests = append(guests, g)
	}
	return guests
}

func (g *guest) said(kind play.EventKind) []play.Event {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(g.events), func(e play.Event) bool { return e.Kind != kind })
}

// until looks once a frame, as a page would.
func (g *guest) until(what string, holds func() bool) {
	g.t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for range time.Tick(time.Second / 60) {
		if holds() {
			return
		}
		if time.Now().After(deadline) {
			g.t.Fatalf("never saw %s: %+v; warnings %v", what, g.Status(), g.said(play.Warning))
		}
	}
}

func (g *guest) starts() {
	g.t.Helper()
	g.until("everybody load the game", func() bool {
		l := g.Room().Lobby()
		setup, _ := play.ParseSetup(l.Settings.Game)
		return l.Seated() == 2 && !slices.ContainsFunc(l.Members, func(m lobby.Member) bool { return !play.HasGame(m, setup) })
	})
	if err := g.Start(); err != nil {
		g.t.Fatal(err)
	}
}

// plays waits until the machine is some way into its nth game, in a seat.
func (g *guest) plays(nth, seat, frames int) {
	g.t.Helper()
	g.until("the game under way", func() bool {
		seats := g.Room().Status().Seats
		seated := seat < 0 || seat < len(seats) && seats[seat].Mine
		return len(g.said(play.Started)) == nth && g.Status().Frame > frames && seated
	})
}

func TestAnEveningInOneRoom(t *testing.T) {
	testgames.Core(t, "nestopia")
	cartridge := testgames.NES(t)
	all := evening(t, 3, play.Paddles, filepath.Dir(cartridge))
	ann, bob, cat := all[0], all[1], all[2]
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	expect := func(nth int, seats ...int) {
		t.Helper()
		for i, g := range all {
			g.plays(nth, seats[i], 90) // past a fingerprint, which shows that the games agree
		}
	}
	ann.starts()
	expect(1, 0, 1, -1)
	if err := bob.Start(); !errors.Is(err, lobby.ErrNotHost) {
		t.Errorf("a guest's start gave %v", err)
	}

	check(bob.Room().Pause(true))
	ann.until("the pause", func() bool { return ann.Room().Status().Paused == bob.Room().Self() })
	check(ann.Room().Pause(false))
	paused := bob.Status().Frame
	bob.plays(1, 1, paused+30)

	check(ann.Start()) // a rematch
	expect(2, 0, 1, -1)
	check(ann.Arrange([]string{bob.Room().Self(), ann.Room().Self()}))
	expect(3, 1, 0, -1)
	check(ann.Arrange([]string{cat.Room().Self(), ann.Room().Self()}))
	expect(4, 1, -1, 0)

	game, err := play.LoadGame(cartridge)
	check(err)
	check(ann.Choose(game, play.Rules{}))
	check(ann.Start())
	expect(5, 1, -1, 0)
	check(ann.Reset())
	expect(6, 1, -1, 0)

	ann.leave()
	cat.until("the host's role pass", func() bool { return cat.Room().Lobby().Host != ann.Room().Self() })
	for i, g := range all {
		if setup := g.Status().Setup; len(g.said(play.Desync)) > 0 || setup.Hash != game.Hash || g.Room().Status().Gaps > 0 {
			t.Errorf("machine %d ended on %q with the desyncs %v", i, setup.Title, g.said(play.Desync))
		}
	}
	if recordings, _ := os.ReadDir(play.RecordingsDir(ann.dir)); len(recordings) != 6 {
		t.Errorf("six games left %d recordings", len(recordings))
	}
}

func TestAMatchNeverReplacesAGuestsOwnSave(t *testing.T) {
	testgames.Core(t, "nestopia")
	path := testgames.NES(t)
	all := evening(t, 2, path)
	host, friend := all[0], all[1]
	saves := func(g *guest, folder string) []string {
		found, _ := filepath.Glob(filepath.Join(g.dir, "saves", folder, "*.srm"))
		return found
	}
	game, _ := play.LoadGame(path)
	alone := play.Config{Dir: friend.dir, Frames: 30, Pads: play.Bot(5)}
	if err := play.Alone(t.Context(), alone, game, play.Solo{}); err != nil || len(saves(friend, "")) != 1 {
		t.Fatalf("playing alone gave %v and the saves %v", err, saves(friend, ""))
	}
	before, _ := os.ReadFile(saves(friend, "")[0])

	host.starts()
	for seat, g := range all {
		g.plays(1, seat, 150)
	}
	host.leave()
	friend.leave()
	if after, _ := os.ReadFile(saves(friend, "")[0]); !slices.Equal(before, after) {
		t.Error("the guest's own save has changed")
	}
	if own, copies := saves(host, ""), saves(friend, "matches"); len(own) != 1 || len(copies) != 1 {
		t.Errorf("the host has the saves %v, and the guest the copies %v", own, copies)
	}
}
