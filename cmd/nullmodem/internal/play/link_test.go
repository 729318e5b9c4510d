package play

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
)

func cartridgeGame(t *testing.T, data []byte) *Game {
	t.Helper()
	path := filepath.Join(t.TempDir(), "game.ngc")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	game, err := LoadGame(path)
	if err != nil {
		t.Fatal(err)
	}
	return game
}

// linkedEvening is two attended machines in a room for handhelds.
type linkedEvening struct {
	t        *testing.T
	sessions [2]*Session
	events   [2]chan Event
}

func newLinkedEvening(t *testing.T, games [2]*Game) *linkedEvening {
	e, home := &linkedEvening{t: t}, t.TempDir()
	ctx := t.Context() // it ends before the cleanups run
	var group sync.WaitGroup
	for i, game := range games {
		n, err := node.Start(node.Config{App: "test", Home: home, NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			group.Wait()
			n.Close()
		})
		e.events[i] = make(chan Event, 1000)
		config := Config{
			Systems: testsystems.All("", ""), Dir: n.Home().Dir(), Report: func(event Event) { e.events[i] <- event },
			GameDirs: func() []string { return []string{filepath.Dir(games[1-i].file.Path)} },
		}
		var listing node.Listing
		if i == 0 {
			e.sessions[i], err = Host(n, config, game, Rules{}, node.RoomConfig{Name: "den", Timeout: time.Minute}, node.Entrance{})
		} else if listing, err = n.Find(ctx, "den"); err == nil {
			e.sessions[i], err = Join(ctx, n, config, game, listing, node.Entrance{})
		}
		if err != nil {
			t.Fatal(err)
		}
		group.Go(func() {
			if err := e.sessions[i].Run(ctx); err != nil {
				t.Error(err)
			}
		})
	}
	e.until("a start", func(s *Session) bool {
		state := s.Room().Lobby()
		return state.Running || state.Seated() == 2 && s.Start() == nil
	})
	return e
}

// until looks at each machine once a frame, as a page would.
func (e *linkedEvening) until(what string, holds func(*Session) bool) {
	e.t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for i, s := range e.sessions {
		for frame := time.Tick(time.Second / 60); !holds(s); <-frame {
			if time.Now().After(deadline) {
				e.t.Fatalf("machine %d never saw %s: %+v", i, what, s.Status())
			}
		}
	}
}

func (e *linkedEvening) await(kind EventKind, words string) {
	e.t.Helper()
	e.until(string(kind)+" "+words, func(s *Session) bool {
		events := e.events[0]
		if s == e.sessions[1] {
			events = e.events[1]
		}
		for len(events) > 0 {
			if event := <-events; event.Kind == kind && strings.Contains(event.Text, words) {
				return true
			}
		}
		return false
	})
}

func TestADesyncUnplugsTheMirrorAndTheHostCanStartAgain(t *testing.T) {
	t.Parallel()
	cartridge := testcarts.Exchange(testcarts.BIOS, 1)
	games := [2]*Game{cartridgeGame(t, cartridge), cartridgeGame(t, cartridge)}
	cartridge[0x24]++ // a letter of its title, after the hash was taken
	write(t, games[1].file.Path, string(cartridge))
	e := newLinkedEvening(t, games)
	e.await(Warning, "the cable is unplugged")
	e.until("its console play on", func(s *Session) bool { return s.Status().Frame > 180 && s.Status().Link == "" })
	if err := errors.Join(e.sessions[0].Choose(nil, Rules{Link: Cable}), e.sessions[0].Start()); err != nil {
		t.Fatal(err)
	}
	e.await(Done, "")
	e.until("the cable", func(s *Session) bool { return s.Status().Link == Cable })
	for i, s := range e.sessions {
		files, _ := filepath.Glob(filepath.Join(RecordingsDir(s.config.Dir), "*"))
		if len(files) != 1 {
			t.Fatalf("the recordings are %q", files)
		}
		if err := Replay(t.Context(), Config{Systems: testsystems.All("", ""), Dir: s.config.Dir}, files[0], games[i]); err != nil {
			t.Errorf("machine %d's recording: %v", i, err)
		}
	}
}

func TestEachKeepsItsCartridgeWhenANewHostChangesARule(t *testing.T) {
	t.Parallel()
	games := [2]*Game{cartridgeGame(t, testcarts.Exchange(testcarts.BIOS, 1)), cartridgeGame(t, testcarts.Exchange(testcarts.BIOS, 2))}
	e := newLinkedEvening(t, games)
	e.until("the mirror", func(s *Session) bool { return s.Status().Link == Mirror })
	heir := e.sessions[1]
	if err := e.sessions[0].Room().PassHost(heir.Room().Self()); err != nil {
		t.Fatal(err)
	}
	e.until("the new host", func(s *Session) bool { return s.Room().Lobby().Host == heir.Room().Self() })
	if err := errors.Join(heir.Choose(nil, Rules{Link: Cable}), heir.Start()); err != nil {
		t.Fatal(err)
	}
	e.until("the cable", func(s *Session) bool { return s.Status().Link == Cable })
	for i, s := range e.sessions {
		if s.Status().Cartridge != games[i].Hash {
			t.Errorf("machine %d plays the other's cartridge", i)
		}
	}
}

func TestTheOtherConsolesCrashLeavesOursRunning(t *testing.T) {
	both := [2]linked.Handheld{cartridgeGame(t, testcarts.Trader(0)).handheld("", fixedClock), cartridgeGame(t, testcarts.Assemble("CRASH", "db 0x1F")).handheld("", fixedClock)}
	for own := range both {
		p, err := linked.OpenPair(linked.Emulator{System: ngpc.System{}}, both, nil, own)
		if err != nil {
			t.Fatal(err)
		}
		m, step := newMatch(&Config{}, p), lockstep.Step{Inputs: [][]byte{{}, {}}}
		if err := m.step(step); err != nil {
			t.Fatalf("a frame that may be a guess ended the game: %v", err)
		}
		if err := m.confirm(step); errors.Is(err, ngpc.ErrStopped) != (own == 1) {
			t.Errorf("player %d is told %v", own+1, err)
		}
	}
}

func TestAHandheldsSaveIsStoredOnlyOnceConfirmedAndWhole(t *testing.T) {
	game := cartridgeGame(t, testcarts.Trader(0))
	for _, c := range []struct {
		frames           int
		confirmed, saved bool
	}{{10, true, false}, {60, false, false}, {60, true, true}} {
		config := &Config{Systems: testsystems.All("", ""), Dir: t.TempDir(), Frames: c.frames}
		console, err := ngpc.System{}.Open(emu.Config{Game: game.file, Clock: fixedClock})
		if err != nil {
			t.Fatal(err)
		}
		m, path := newMatch(config, console), config.ownSlot(game, "").Path()
		m.keepSave(console, config.ownSlot(game, ""))
		err = m.begin(0, nil)
		for step := (lockstep.Step{}); step.Number < c.frames && err == nil; step.Number++ {
			if err = m.step(step); err == nil && c.confirmed {
				err = m.confirm(step)
			}
		}
		if err = errors.Join(err, m.store()); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(path); (err == nil) != c.saved {
			t.Errorf("%+v: the save's file: %v", c, err)
		}
	}
}

func TestASaveOutlastsSwitchingOffAtOnce(t *testing.T) {
	game := cartridgeGame(t, testcarts.Assemble("GOOD NIGHT", `
	ldf 3
	ld a,0
	ld bc,1
	ld xhl,0x4000
	ld xde,0x078000
	ld w,6 ; FLASHWRITE
	swi 1
	ld w,0 ; SHUTDOWN
	swi 1`))
	for _, solo := range []Solo{{}, {Second: game}} {
		config := Config{Systems: testsystems.All("", ""), Dir: t.TempDir(), Frames: 10}
		err := Alone(t.Context(), config, game, solo)
		if _, missing := os.Stat(config.ownSlot(game, "").Path()); !errors.Is(err, ngpc.ErrStopped) || missing != nil {
			t.Errorf("the game ended with %v, and its save: %v", err, missing)
		}
	}
}

func TestTwoOfOneCartridgeKeepTwoSaves(t *testing.T) {
	game, config := cartridgeGame(t, testcarts.Trader(0)), Config{Systems: testsystems.All("", ""), Dir: t.TempDir(), Frames: testcarts.TradeFrames}
	if err := Alone(t.Context(), config, game, Solo{Second: game}); err != nil {
		t.Fatal(err)
	}
	first, second := config.ownSlot(game, "").Path(), config.store().Second(config.saved(game, "")).Path()
	for _, path := range []string{first, second} {
		if _, err := os.Stat(path); err != nil || first == second {
			t.Errorf("the saves are %s and %s: %v", first, second, err)
		}
	}
}

func TestATradeThatTheHostEndsIsKeptByBothOrNeither(t *testing.T) {
	t.Parallel()
	games := [2]*Game{cartridgeGame(t, testcarts.Trader(0)), cartridgeGame(t, testcarts.Trader(1))}
	// The cartridges save in their first frame, and again after the trade, near frame 35.
	for _, frame := range []int{1, 12, 28, 36, 50} {
		e := newLinkedEvening(t, games)
		e.until("the frame", func(s *Session) bool { return s.Status().Frame >= frame })
		if err := e.sessions[0].Room().End(); err != nil {
			t.Fatal(err)
		}
		e.await(Done, "")
		var outcomes [2]testcarts.TradeOutcome
		for i, s := range e.sessions {
			console, err := ngpc.System{}.Open(emu.Config{Game: games[i].file, Battery: s.config.ownSave(games[i])})
			for n := 0; n < 3 && err == nil; n++ {
				_, err = console.Step(nil, 0)
			}
			if err != nil {
				t.Fatal(err)
			}
			ram, _ := console.RAM()
			outcomes[i] = testcarts.ReadTrade(ram)
		}
		if a, b := outcomes[0], outcomes[1]; !a.Loaded || !b.Loaded || a.Traded != b.Traded || frame > 40 && !a.Traded {
			t.Errorf("ended at frame %d, the saves hold %+v", frame, outcomes)
		}
	}
}
