package play_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/emu/paddles"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// guest is one machine of an evening.
type guest struct {
	*play.Session
	t     *testing.T
	dir   string
	leave func()
	held  atomic.Uint32
	crash atomic.Bool

	mu     sync.Mutex
	events []play.Event
}

// arrive starts a machine on a home folder, by which it finds the others on loopback.
// It hosts if it has rules, and else joins.
func arrive(t *testing.T, home string, game *play.Game, rules *play.Rules, entrance node.Entrance, gameDirs ...string) *guest {
	n, err := node.Start(node.Config{App: "test", Home: home, NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { n.Close() })
	g := &guest{t: t, dir: n.Home().Dir()}
	g.held.Store(uint32(emu.A | emu.Right))
	config := play.Config{
		Systems: crashable(g, testsystems.All("", "")), Dir: g.dir, GameDirs: func() []string { return gameDirs },
		Pads: func(int, int) emu.Pad { return emu.Pad{Buttons: emu.Buttons(g.held.Load())} },
		Report: func(e play.Event) {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.events = append(g.events, e)
		},
	}
	var listing node.Listing
	if rules != nil {
		g.Session, err = play.Host(n, config, game, *rules, node.RoomConfig{Name: "den", Timeout: time.Minute}, entrance)
	} else if listing, err = n.Find(t.Context(), "den"); err == nil {
		g.Session, err = play.Join(t.Context(), n, config, game, listing, entrance)
	}
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- g.Run(ctx) }()
	g.leave = sync.OnceFunc(func() {
		stop()
		if err := errors.Join(<-ended, n.Close()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(g.leave)
	return g
}

// evening opens a room for a game, and has the others join it. The third only watches.
func evening(t *testing.T, count int, path string, rules play.Rules, gameDirs ...string) (*play.Game, []*guest) {
	t.Parallel()
	game, err := play.LoadGame(path)
	if err != nil {
		t.Fatal(err)
	}
	guests := []*guest{arrive(t, t.TempDir(), game, &rules, node.Entrance{}, gameDirs...)}
	for i := 1; i < count; i++ {
		guests = append(guests, arrive(t, guests[0].dir, game, nil, node.Entrance{Watch: i == 2}, gameDirs...))
	}
	return game, guests
}

// save returns the machine's one save in a folder under saves, or nil.
func (g *guest) save(folder string) []byte {
	found, _ := filepath.Glob(filepath.Join(g.dir, "saves", folder, "*.srm"))
	if len(found) != 1 {
		return nil
	}
	save, _ := os.ReadFile(found[0])
	return save
}

// playsAlone returns the resulting save, with a mark in a byte that the game does not
// write. Without one, a match could count up to the very same save.
func (g *guest) playsAlone(game *play.Game) []byte {
	g.t.Helper()
	if err := play.Alone(g.t.Context(), play.Config{Systems: testsystems.All("", ""), Dir: g.dir, Frames: 30, Pads: play.Bot(5)}, game, play.Solo{}); err != nil || g.save("") == nil {
		g.t.Fatalf("playing alone gave %v, or left no save", err)
	}
	save := g.save("")
	save[1]++
	paths, _ := filepath.Glob(filepath.Join(g.dir, "saves", "*.srm"))
	check(g.t, home.WriteFile(paths[0], save))
	return save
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
		setup, _ := play.ParseSetup(l.Settings.Details)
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
	_, all := evening(t, 3, play.Paddles, play.Rules{}, filepath.Dir(cartridge))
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
	ann.until("the pause", func() bool { return ann.Room().Status().PausedBy == bob.Room().Self() })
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
	bob.until("the reset", func() bool { return len(bob.said(play.WasReset)) == 1 })

	ann.leave()
	cat.until("the host's role pass", func() bool { return cat.Room().Lobby().Host != ann.Room().Self() })
	for i, g := range all {
		if setup := g.Status().Setup; len(g.said(play.Desync)) > 0 || setup.Hash != game.Hash || g.Room().Status().Gaps > 0 {
			t.Errorf("machine %d ended on %q with the desyncs %v", i, setup.Title, g.said(play.Desync))
		}
	}
	if recordings, _ := os.ReadDir(play.RecordingsDir(ann.dir)); len(recordings) != 5 {
		t.Errorf("five games left %d recordings", len(recordings))
	}
}

func TestAMatchNeverReplacesAGuestsOwnSave(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, all := evening(t, 2, testgames.NES(t), play.Rules{})
	host, friend := all[0], all[1]
	before := friend.playsAlone(game)
	host.starts()
	for seat, g := range all {
		g.plays(1, seat, 150)
	}
	host.leave()
	friend.leave()
	if !slices.Equal(before, friend.save("")) || host.save("") == nil || friend.save("matches/*") == nil {
		t.Error("the guest's own save has changed, or the match's is not with the host and beside the guest's")
	}
}

func TestAHostThatComesBackKeepsWhatItSavedMeanwhile(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, all := evening(t, 2, testgames.NES(t), play.Rules{})
	all[0].starts()
	all[0].plays(1, 0, 90)
	all[0].leave()
	before := all[0].playsAlone(game)
	back := arrive(t, all[0].dir, game, nil, node.Entrance{})
	back.plays(1, 0, all[1].Status().Frame+180)
	back.leave()
	if !slices.Equal(before, back.save("")) || back.save("matches/*") == nil {
		t.Error("the match has replaced the save that was made alone, or was not saved beside it")
	}
}

func TestAResetLosesNoSave(t *testing.T) {
	testgames.Core(t, "nestopia")
	_, all := evening(t, 2, testgames.NES(t), play.Rules{})
	host := all[0]
	host.starts()
	host.plays(1, 0, 10)
	host.held.Store(0) // the cartridge's battery counts presses, so it now stands still
	host.plays(1, 0, host.Status().Frame+10)
	if err := host.Reset(); err != nil {
		t.Fatal(err)
	}
	host.plays(1, 0, host.Status().Frame+90)
	if host.leave(); host.save("") == nil {
		t.Error("what was saved just before the reset is not on disk")
	}
}

func TestALatecomerJoinsAfterARematch(t *testing.T) {
	game, all := evening(t, 2, play.Paddles, play.Rules{Seats: 4})
	all[0].starts()
	all[0].plays(1, 0, 10)
	if err := all[0].Start(); err != nil {
		t.Fatal(err)
	}
	all[0].plays(2, 0, 30)
	arrive(t, all[0].dir, game, nil, node.Entrance{}).plays(1, 2, 30)
}

func TestWhatAGameSavedJustBeforeItsPlayerQuitIsKept(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, all := evening(t, 2, testgames.NES(t), play.Rules{})
	ann := all[0]
	before := ann.playsAlone(game)
	ann.held.Store(0)
	ann.starts()
	ann.plays(1, 0, 65)
	ann.held.Store(uint32(emu.A | emu.Right))
	ann.plays(1, 0, ann.Status().Frame+25) // past the longest delay
	if ann.leave(); ann.save("")[0] == before[0] {
		t.Errorf("the save still begins with %#x", before[0])
	}
}

func TestTheHostsRolePassesOverAMachineWithNobodyAtIt(t *testing.T) {
	game, all := evening(t, 1, play.Paddles, play.Rules{Seats: 3})
	ann := all[0]
	n, err := node.Start(node.Config{App: "test", Home: ann.dir, NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}})
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	listing, err := n.Find(t.Context(), "den")
	if err == nil {
		_, err = play.Join(t.Context(), n, play.Config{Systems: testsystems.All("", ""), Unattended: true}, game, listing, node.Entrance{})
	}
	if err != nil {
		t.Fatal(err)
	}
	bob := arrive(t, ann.dir, game, nil, node.Entrance{})
	bob.until("the bot's word, and a place", func() bool {
		l := bob.Room().Lobby()
		bot, _ := l.Member(n.ID())
		return bot.Idle && l.Seated() == 3
	})
	ann.leave()
	bob.until("the host's role", func() bool { return bob.Room().Lobby().Host == bob.Room().Self() })
}

func TestANewHostGoesOnFromTheMatchsSave(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, all := evening(t, 2, testgames.NES(t), play.Rules{})
	ann, bob := all[0], all[1]
	own := bob.playsAlone(game)
	ann.starts()
	bob.plays(1, 1, 30)
	ann.leave()
	bob.until("the host's role", func() bool { return bob.Room().Lobby().Host == bob.Room().Self() })
	if err := bob.Start(); err != nil { // a rematch
		t.Fatal(err)
	}
	bob.until("the rematch", func() bool { return len(bob.said(play.Started)) == 2 })
	if from := bob.said(play.Save); from[0].Source != play.HostSave || filepath.Base(filepath.Dir(filepath.Dir(from[1].Path))) != "matches" {
		t.Errorf("the games started from %+v", from)
	}

	if err := bob.Room().End(); err != nil {
		t.Fatal(err)
	}
	bob.until("an offer", func() bool { return bob.Status().Offer != nil })
	if !slices.Equal(bob.save(""), own) {
		t.Fatal("the player's own save has changed before they were asked")
	}
	if err := bob.UseSave(true); err != nil || !slices.Equal(bob.save(""), bob.save("matches/*")) || !slices.Equal(bob.save("earlier/*"), own) {
		t.Errorf("taking the offer gave %v, or did not adopt the match's save and keep the one before", err)
	}
}

func TestAnotherProgramsRoomSendsPeopleToTheirFrontend(t *testing.T) {
	config := node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}
	var nodes [2]*node.Node
	for i := range nodes {
		n, err := node.Start(config)
		if err != nil {
			t.Fatal(err)
		}
		defer n.Close()
		nodes[i] = n
	}
	settings := lobby.Settings{Seats: 4, Details: []byte("a frontend's details")}
	_, err := nodes[0].Host(node.RoomConfig{Name: "den", Settings: settings}, node.Entrance{Password: "swordfish"})
	var listing node.Listing
	if err == nil {
		listing, err = nodes[1].Find(t.Context(), "den")
	}
	if err == nil {
		_, err = play.Join(t.Context(), nodes[1], play.Config{}, nil, listing, node.Entrance{})
	}
	if want := "an N64 room is joined from its frontend"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("joining gave %v, want %q", err, want)
	}
}

func TestAHandheldsRoomIsJoinedOnTheHostsEmulator(t *testing.T) {
	game := emu.Game{Path: "a.ngc", Ext: "ngc"}
	for _, c := range []struct{ named, hosts, want string }{
		{"", "", ngpc.Name}, {"mednafen_ngp", "", ""}, {"", "Beetle NeoPop", ""}, {"mednafen_ngp", ngpc.Name, ngpc.Name},
	} {
		config := play.Config{Systems: testsystems.All(c.named, "")}
		if got := config.System(game, c.hosts).Name(); got != c.want {
			t.Errorf("with the core %q named, and the host on %q, the system is %q", c.named, c.hosts, got)
		}
	}
}

// slowSystem takes as long to open a console as its channel says.
type slowSystem struct {
	paddles.System
	opening chan chan struct{}
}

func (s slowSystem) Open(config emu.Config) (emu.Console, error) {
	if config.Seats == 3 {
		proceed := make(chan struct{})
		s.opening <- proceed
		<-proceed
	}
	return s.System.Open(config)
}

func TestAGamePlaysOnWhileNewSettingsAreTried(t *testing.T) {
	n, err := node.Start(node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}})
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	game, _ := play.LoadGame(play.Paddles)
	system := slowSystem{opening: make(chan chan struct{})}
	config := play.Config{Systems: []emu.System{system}, Dir: t.TempDir(), StartAt: 1, Unattended: true}
	g := &guest{t: t}
	if g.Session, err = play.Host(n, config, game, play.Rules{}, node.RoomConfig{}, node.Entrance{}); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	results := make(chan error)
	go func() { results <- g.Run(ctx) }()
	g.until("the game", func() bool { return g.Status().Playing })
	go func() { results <- g.Choose(nil, play.Rules{Seats: 3}) }()
	proceed, frame := <-system.opening, g.Status().Frame
	g.until("more frames", func() bool { return g.Status().Frame > frame+10 })
	close(proceed)
	err = <-results
	stop()
	if err = errors.Join(err, <-results); err != nil {
		t.Error(err)
	}
}

func TestResetsInQuickSuccessionKeepTheSave(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, all := evening(t, 2, testgames.Saver(t, 1), play.Rules{})
	host := all[0]
	if err := home.WriteFile(filepath.Join(host.dir, "saves", "saver-"+game.Hash[:12]+".srm"), bytes.Repeat([]byte{100}, 8192)); err != nil {
		t.Fatal(err)
	}
	host.starts()
	for gap := range 6 {
		host.until("a game to reset", func() bool { return host.Reset() == nil })
		time.Sleep(time.Duration(gap) * 4 * time.Millisecond)
		_ = host.Reset() // it is refused if too many wait for a frame
	}
	lastReset := host.Status().Frame
	host.until("a save", func() bool { return host.Status().Frame > lastReset+3*testgames.SaveEvery })
	for i, g := range all {
		g.leave()
		if save := g.save([]string{"", "matches/*"}[i]); i == 0 && save[0] <= 100 || save != nil && save[0] < 100 {
			t.Errorf("machine %d's save has gone from 100 to %d", i, save[0])
		}
	}
}
