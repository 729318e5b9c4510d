package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

var (
	endingSeeds = flag.Int("endings", 1, "how many times to end a match in each way")
	timeSaves   = flag.Bool("savetimes", false, "on an idle machine, check that a kill loses at most a second of saves")
)

// ending is a match of two on the cartridge that saves by itself. The host is player 0.
type ending struct {
	t       *testing.T
	lan     *testnet.Net
	players [2]*testnet.Process
	homes   [2]string
	dumps   [2]string
	page    *pageSocket
}

func (e *ending) interrupt(players ...int) {
	for _, i := range players {
		e.players[i].Signal(syscall.SIGINT)
	}
}

// left checks the save of a player whose game has ended in good order.
func (e *ending) left(players ...int) {
	for _, i := range players {
		e.players[i].Wait("done")
		ram, err := os.ReadFile(e.dumps[i])
		if err != nil {
			e.t.Fatal(err)
		}
		e.hasSave(i, int(ram[0]))
	}
}

// kill checks that a save is whole, and no older than the one that was on the disk. With
// -savetimes it also goes by the frame at which the other player saw the seat fall silent.
func (e *ending) kill(i int) {
	const second, slack = 60, 8 // the cartridge's start, and the input delay
	promised := int(e.save(i)[0])
	e.players[i].Kill()
	last := e.players[1-i].WaitFor("seat", func(e testnet.Event) bool { return !e.Bool("playing") }).Int("frame")
	if *timeSaves {
		promised = max(promised, (last-second-slack)/testgames.SaveEvery)
	}
	e.hasSave(i, promised)
	e.interrupt(1 - i)
	e.left(1 - i)
}

// save returns a player's save, or nil if there is none yet.
func (e *ending) save(player int) []byte {
	e.t.Helper()
	shelf := [2]string{"", "matches/*"}[player]
	paths, _ := filepath.Glob(filepath.Join(e.homes[player], "saves", shelf, "*.srm"))
	if len(paths) == 0 {
		return nil
	} else if len(paths) > 1 {
		e.t.Fatalf("player %d has the saves %q", player, paths)
	}
	return linkRead(e.t, paths[0])
}

// awaitSaves waits until each disk has been seen to hold two of the game's saves in a row,
// which shows that the writing keeps up with the game.
func (e *ending) awaitSaves() {
	var seen [2]int
	var keepsUp [2]bool
	for deadline := time.Now().Add(time.Minute); !keepsUp[0] || !keepsUp[1]; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatalf("the disks do not keep up with the game, and hold the saves %v", seen)
		}
		for i := range seen {
			if save := e.save(i); len(save) > 0 {
				keepsUp[i], seen[i] = keepsUp[i] || int(save[0]) == seen[i]+1, int(save[0])
			}
		}
	}
}

func (e *ending) hasSave(player, number int) {
	e.t.Helper()
	save := e.save(player)
	if len(save) != 8192 || bytes.Count(save[:testgames.SaveSize], save[:1]) != testgames.SaveSize || int(save[0]) < number {
		e.t.Errorf("player %d was promised save %d, and has %d bytes that begin % .12x", player, number, len(save), save)
	}
}

// smallDisk returns an empty folder on a file system of its own.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	holder := exec.CommandContext(t.Context(), "unshare", "--mount", "sh", "-c",
		`mount -t tmpfs -o size=4m tmpfs "$0" && echo '{"event": "mounted"}' && exec sleep 600`, dir)
	process := testnet.Start(t, holder)
	process.Wait("mounted")
	return fmt.Sprintf("/proc/%d/root%s", process.Pid(), dir)
}

// fill takes all the space that is left on a folder's disk.
func fill(t *testing.T, dir string) {
	file, err := os.Create(filepath.Join(dir, "filler"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for err == nil {
		_, err = file.Write(make([]byte, 4096))
	}
}

func TestEveryWayToEndAMatchKeepsItsSaves(t *testing.T) {
	t.Parallel()
	testgames.Core(t, "nestopia")
	testnet.Binary(t)
	ways := []struct {
		name string
		end  func(*ending)
	}{
		{"the host ends the game", func(e *ending) {
			e.page.send(fields{"id": 2, "do": "end"})
			e.left(0, 1)
		}},
		{"the host presses Ctrl-C", func(e *ending) {
			e.interrupt(0)
			e.left(0)
			e.interrupt(1)
			e.left(1)
		}},
		{"the guest presses Ctrl-C", func(e *ending) {
			e.interrupt(1)
			e.left(1)
			e.page.send(fields{"id": 2, "do": "leave"})
			e.left(0)
		}},
		{"the host is killed", func(e *ending) { e.kill(0) }},
		{"the guest is killed", func(e *ending) { e.kill(1) }},
		{"the network is cut", func(e *ending) {
			e.lan.Cut(1)
			e.interrupt(0, 1)
			e.left(0, 1)
		}},
		{"the disks are full", func(e *ending) {
			fill(e.t, e.homes[0])
			fill(e.t, e.homes[1])
			time.Sleep(2 * time.Second) // so that the game saves again
			e.interrupt(0, 1)
			e.left(0, 1)
		}},
	}
	for seed := range uint64(*endingSeeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		var group sync.WaitGroup
		for _, way := range ways {
			frame := 2*testgames.SaveEvery + random.IntN(3*testgames.SaveEvery)
			group.Go(func() {
				t.Run(fmt.Sprintf("seed %d/%s at frame %d", seed, way.name, frame), func(t *testing.T) {
					way.end(playUntil(t, frame, strings.Contains(way.name, "full"), strings.Contains(way.name, "killed")))
				})
			})
		}
		group.Wait()
	}
}

// playUntil starts a match, and returns at about that frame, but not before both players have saved.
func playUntil(t *testing.T, frame int, smallDisks, headless bool) *ending {
	e := &ending{t: t, lan: testnet.New(t, 2)}
	e.lan.SetRoundTrip(40 * time.Millisecond)
	game := testgames.Saver(t, 1)
	if err := os.WriteFile(strings.TrimSuffix(game, "nes")+"srm", bytes.Repeat([]byte{1}, 8192), 0o600); err != nil {
		t.Fatal(err)
	}
	for i, args := range [][]string{{"host", game, "--room", "den", "--password", "x", "--players", "2", "--delay", "2"}, {"join", "den", game, "--password", "x"}} {
		e.homes[i], e.dumps[i] = t.TempDir(), filepath.Join(t.TempDir(), "ram")
		if smallDisks {
			e.homes[i] = smallDisk(t)
		}
		if i == 0 && !headless {
			args = append(args, "--no-browser")
		}
		e.players[i] = e.lan.Host(i).Nullmodem(append(args, "--home", e.homes[i], "--dump-ram", e.dumps[i])...)
	}
	if !headless {
		link := e.players[0].Wait("ready").Text("page")
		e.players[0].Wait("joined")
		e.page = openPageOn(t, e.lan.Host(0), link)
		// A player who is ready before the game is loaded has to say so again.
		e.page.until(func() bool { r := e.page.State.Room; return r != nil && len(r.Members) > 0 && r.Members[0].Loaded })
		e.page.send(fields{"id": 1, "do": "ready", "ready": true})
		go func() { // a page that does not read is cut off
			for err := error(nil); err == nil; {
				_, _, err = e.page.conn.Read(e.page.ctx)
			}
		}()
	}
	e.players[0].Wait("start")
	began := e.players[1].Wait("start").At
	e.awaitSaves()
	time.Sleep(time.Until(began.Add(time.Duration(frame) * time.Second / 60)))
	return e
}
