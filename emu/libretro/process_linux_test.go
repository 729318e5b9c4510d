package libretro_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/nullmodem-net/nullmodem/emu/libretro"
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
	core, game, scratch := compile(t), file(t, "game.prb", "hang"), t.TempDir()
	parent := exec.Command(must(os.Executable()), "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "PARENT_OF="+core, "GAME="+game, "TMPDIR="+scratch)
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

func TestAGameNamedInLatin1(t *testing.T) {
	c := open(t, libretro.Config{Core: compile(t), Game: file(t, "Pok\xe9.prb", "plain")})
	_, err := c.Step(nil, 0)
	check(t, err)
}
