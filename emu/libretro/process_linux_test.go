package libretro_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

func TestTheChildOutlastsSignals(t *testing.T) {
	c := open(t, libretro.Config{Core: compile(t), Game: file(t, "game.prb", "plain")})
	check(t, syscall.Kill(c.ProcessID(), syscall.SIGINT))
	check(t, syscall.Kill(c.ProcessID(), syscall.SIGTERM))
	_, err := c.Step(nil, 0)
	check(t, err)
}

func TestAHungChildIsSilentAndDiesWithItsParent(t *testing.T) {
	if core := os.Getenv("PARENT_OF"); core != "" {
		c := must(libretro.Open(libretro.Config{Core: core, Game: os.Getenv("GAME")}))
		fmt.Println(c.ProcessID())
		must(c.Step(nil, 0))
	}
	killParent(t, "PARENT_OF="+compile(t), "GAME="+file(t, "game.prb", "hang"))
}

// killParent runs the test again with more in its environment, kills it once it has
// printed its core's process ID, and waits until that process has gone without a trace.
func killParent(t *testing.T, environment ...string) {
	scratch := t.TempDir()
	parent := exec.Command(must(os.Executable()), "-test.run=^"+t.Name()+"$")
	parent.Env = append(append(os.Environ(), environment...), "TMPDIR="+scratch)
	output := bufio.NewReader(must(parent.StdoutPipe()))
	check(t, parent.Start())
	var id int
	if _, err := fmt.Fscanln(output, &id); err != nil {
		t.Fatalf("the parent's output does not begin with its own line: %v", err)
	}
	child := must(unix.PidfdOpen(id, 0))
	defer unix.Close(child)
	check(t, parent.Process.Kill())
	_ = parent.Wait()

	const patience = 60_000 // milliseconds
	ended, err := 0, error(unix.EINTR)
	for err != nil {
		ended, err = unix.Poll([]unix.PollFd{{Fd: int32(child), Events: unix.POLLIN}}, patience)
	}
	if left := must(os.ReadDir(scratch)); ended != 1 || len(left) > 0 {
		t.Errorf("ended: %d; left behind: %v", ended, left)
	}
}

func TestTheChildKeepsItsFilesWhenItsParentIsKilled(t *testing.T) {
	rescueSave(t, func(string) {})
}

func TestTheChildKeepsItsFilesOnASlowDisk(t *testing.T) {
	t.Parallel()
	rescueSave(t, func(path string) {
		// The child reads the old file before it replaces it, and a named pipe holds that up.
		check(t, unix.Mkfifo(path, 0o600))
		go func() {
			pipe := must(os.OpenFile(path, os.O_WRONLY, 0))
			time.Sleep(2500 * time.Millisecond) // longer than a core gets to close its game
			pipe.Close()
		}()
	})
}

// rescueSave kills a game's parent, and checks the save that its core leaves at a prepared path.
func rescueSave(t *testing.T, prepare func(path string)) {
	if dir := os.Getenv("RESCUE_TO"); dir != "" {
		c := must(libretro.Open(libretro.Config{Core: os.Getenv("CORE"), Game: os.Getenv("GAME"), RescueDir: dir}))
		play(c, make([][]emu.Pad, 20), 0)
		fmt.Println(c.ProcessID())
		time.Sleep(time.Hour)
	}
	core, path := testgames.Core(t, "mednafen_wswan"), filepath.Join(t.TempDir(), "count.sav")
	prepare(path)
	killParent(t, "RESCUE_TO="+filepath.Dir(path), "CORE="+core, "GAME="+testgames.WonderSwan(t))
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		t.Fatalf("no save was left: %v", err)
	}
	if save, err := os.ReadFile(path); err != nil || save[0] < 19 {
		t.Errorf("after 20 frames the save is % .2x: %v", save, err)
	}
}

func TestAGameNamedInLatin1(t *testing.T) {
	c := open(t, libretro.Config{Core: compile(t), Game: file(t, "Pok\xe9.prb", "plain")})
	_, err := c.Step(nil, 0)
	check(t, err)
}
