package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// shotsVariable names a folder for the screenshots of a trade on real cores.
const shotsVariable = "NULLMODEM_SHOTS"

func newGameBoys(t testing.TB, lan *testnet.Net) (players handheldPlayers) {
	players = newHandhelds(t, lan, nil, nil)
	for i, p := range players {
		p.cart = testgames.Trader(t, byte(i+1), false)
	}
	return players
}

// save returns the item and the count of trades in a player's save, or nil.
func (p *handheldPlayer) save() []byte {
	saves, _ := filepath.Glob(filepath.Join(p.host.Home(), "saves", "*.srm"))
	if len(saves) != 1 {
		return nil
	}
	return linkRead(p.t, saves[0])[1:3]
}

func inputsFlag(t testing.TB, format string, args ...any) []string {
	return []string{"--inputs", linkFile(t, "inputs", fmt.Appendf(nil, format, args...))}
}

func TestLinkedGameBoys(t *testing.T) {
	t.Parallel()
	core := testgames.LinkedCore(t)
	runAtOnce(t, map[string]func(*testing.T){
		"Trade":            func(t *testing.T) { gameBoysTrade(t, core, 0, t.TempDir()) },
		"Watched":          func(t *testing.T) { gameBoysAreWatched(t, core, 0, t.TempDir()) },
		"SideBySide":       func(t *testing.T) { gameBoysSideBySide(t, core) },
		"LackingCartridge": func(t *testing.T) { aGameBoyLacksTheOthersCartridge(t, core) },
		"CatchingUp":       func(t *testing.T) { aHomeThatIsBehindCatchesUp(t, core) },
	})
}

func TestLinkedGameBoysOnRealCores(t *testing.T) {
	for _, core := range testgames.RealLinkCores(t) {
		name := strings.TrimSuffix(filepath.Base(core), "_libretro"+filepath.Ext(core))
		t.Run(name, func(t *testing.T) {
			shots := t.TempDir()
			if dir := os.Getenv(shotsVariable); dir != "" {
				shots = dir
			}
			gameBoysTrade(t, core, 200, filepath.Join(shots, name))
			gameBoysAreWatched(t, core, 200, filepath.Join(shots, name))
		})
	}
}

func tradingPads(t *testing.T, boot int) []string {
	return inputsFlag(t, "%d %d b\n%d %d a", boot+5, boot+40, boot+50, boot+55)
}

// gameBoysTrade has two nodes trade after their consoles have booted.
func gameBoysTrade(t *testing.T, core string, boot int, shots string) {
	frames, film := boot+90, filepath.Join(t.TempDir(), "film.nmrec")
	both, replayer := newGameBoys(t, nil), newGameBoys(t, nil)[0]
	flags := func(shot string, args ...string) []string {
		return slices.Concat(args, both.shelves(), []string{"--core", core, "--screenshot", shots + "-" + shot + ".png"})
	}
	both[0].start(frames, append(flags("host", "host", both[0].cart, "--timeout", "1m"), tradingPads(t, boot)...)...)
	invite := both[0].Wait("joined").Text("invite")
	both[1].start(frames, flags("guest", "join", invite, both[1].cart, "--record", film)...)
	rams := slices.Concat(both[0].ram(), both[1].ram())
	for i, p := range both {
		if want := []byte{byte(2 - i), 1}; !bytes.Equal(p.save(), want) || !bytes.HasPrefix(p.ram(), want) || p.fingerprint() != both[1-i].fingerprint() {
			t.Errorf("player %d has the save %v, the RAM %v and the fingerprint %s", i+1, p.save(), p.ram()[:2], p.fingerprint())
		}
	}
	if replayer.start(frames, flags("replay", "replay", film)...); !bytes.Equal(replayer.ram(), rams) {
		t.Error("the recording ends otherwise")
	}
	if alone := both[1].start(boot+5, flags("restarted", "run", both[1].cart)...); alone.ram()[testgames.TraderItem] != 1 {
		t.Error("after a restart, the guest does not have what it traded for")
	}
}

// gameBoysAreWatched has a third node watch a trade. Nobody waits for a watcher, so the host
// stays, for one that is behind to get the log from.
func gameBoysAreWatched(t *testing.T, core string, boot int, shots string) {
	both, watcher := newGameBoys(t, nil), newGameBoys(t, nil)[0]
	frames, flags := boot+90, append(both.shelves(), "--core", core)
	both[0].start(1<<20, slices.Concat([]string{"host", both[0].cart, "--timeout", "1m"}, flags, tradingPads(t, boot))...)
	join := append([]string{"join", both[0].Wait("joined").Text("invite")}, flags...)
	watcher.start(frames, append(slices.Clone(join), "--watch", "--screenshot", shots+"-watcher.png")...).Wait("joined")
	both[1].start(frames, append(join, both[1].cart)...)
	ram := watcher.ram()
	if !bytes.HasPrefix(ram, []byte{2, 1}) || !bytes.HasSuffix(ram, both[1].ram()) || watcher.fingerprint() != both[1].fingerprint() || watcher.save() != nil {
		t.Errorf("the watcher saw another game, or has the save %v", watcher.save())
	}
}

func gameBoysSideBySide(t *testing.T, core string) {
	both := newGameBoys(t, nil)
	both[1].cart = both[0].cart
	p := both.sideBySide(30, append(inputsFlag(t, "5 6 a"), "--core", core)...)
	p.ram()
	second, _ := filepath.Glob(filepath.Join(p.host.Home(), "saves", "second", "*.srm"))
	if !bytes.Equal(p.save(), []byte{1, 1}) || len(second) != 1 {
		t.Errorf("the saves are %v and %q", p.save(), second)
	}
}

func aGameBoyLacksTheOthersCartridge(t *testing.T, core string) {
	both := newGameBoys(t, nil)
	both.link(30, []string{"--core", core}, both.shelves())
	both[0].awaitWarning(`does not have your cartridge, "trader1"`)
	both[1].awaitWarning("Games are never sent")
	for i, p := range both {
		if int(p.ram()[testgames.TraderItem]) != i+1 {
			t.Errorf("player %d does not play on alone", i+1)
		}
	}
}

// openReserve makes the file in which a player's game holds disk space. The game removes it as it ends.
func openReserve(t *testing.T, p *handheldPlayer) *os.File {
	game, err := play.LoadGame(p.cart)
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(p.host.Home(), "saves")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	file, err := os.Create(filepath.Join(dir, "."+game.Title+"-"+game.Hash[:12]+".srm.reserve"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

// aHomeThatIsBehindCatchesUp keeps the guest from writing its save, as a kill just then would.
func aHomeThatIsBehindCatchesUp(t *testing.T, core string) {
	both := newGameBoys(t, nil)
	flags := append(both.shelves(), "--core", core)
	// The guest's folder of saves is a link to nowhere, so it reads as empty and takes no file.
	obstacle := filepath.Join(both[1].host.Home(), "saves")
	if err := os.Symlink("nowhere", obstacle); err != nil {
		t.Skip("needs symbolic links:", err)
	}
	reserve := openReserve(t, both[0])
	both.link(120, flags, inputsFlag(t, "100 101 a"))
	both[1].awaitWarning("link with them again")
	both[0].ram()
	both[1].ExitStatus()
	if info, err := reserve.Stat(); err != nil || info.Size() == 0 {
		t.Errorf("no disk space was held for the save: %v", err)
	}
	if err := os.Remove(obstacle); err != nil || !bytes.Equal(both[0].save(), []byte{2, 1}) {
		t.Fatalf("the host has the save %v: %v", both[0].save(), err)
	}
	both.link(10, flags)
	both[1].awaitWarning("your save now has it too")
	if both[0].ram(); !bytes.HasPrefix(both[1].ram(), []byte{1, 1}) || !bytes.Equal(both[1].save(), []byte{1, 1}) {
		t.Errorf("the guest has the save %v", both[1].save())
	}
}

// BenchmarkLinkedGameBoys plays for 30 s at 134 ms with 2% loss. Both pads change ten times a
// second, and the consoles talk and trade. cpu is the busier node's share of one processor.
func BenchmarkLinkedGameBoys(b *testing.B) {
	const frames, frameRate = 1800, 4194304.0 / 70224
	for _, core := range testgames.RealLinkCores(b) {
		b.Run(filepath.Base(core), func(b *testing.B) {
			for b.Loop() {
				lan := testnet.New(b, 2)
				lan.SetRoundTrip(134 * time.Millisecond)
				lan.SetLoss(0.02)
				both := newGameBoys(b, lan)
				both.link(frames, append(both.shelves(), "--core", core), changingPads(b, 1, frames), changingPads(b, 2, frames))
				speed, delay, cpu := 2.0, 0, 0.0
				for _, p := range both {
					p.ram()
					seconds, delays := p.Wait("done").Float("seconds"), p.Events("delay")
					speed, delay = min(speed, frames/frameRate/seconds), max(delay, delays[len(delays)-1].Int("frames"))
					for _, e := range p.Events("delay", "warning") {
						b.Log(e.Fields) // they say why a delay has risen
					}
					cpu = max(cpu, p.CPU().Seconds()/seconds)
					if len(p.Events("desync")) > 0 || p.fingerprint() != both[0].fingerprint() || p.Wait("done").Int("rollbacks") == 0 {
						b.Errorf("the fingerprints differ, or nothing was guessed: %v", p.Events("desync", "done", "warning"))
					}
				}
				b.ReportMetric(speed, "speed")
				b.ReportMetric(float64(delay), "frames-of-delay")
				b.ReportMetric(cpu, "cpu")
			}
		})
	}
}
