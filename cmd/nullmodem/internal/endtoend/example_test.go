package endtoend

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// buildOutside builds the example as a module of its own, as a game's author would.
func buildOutside(t *testing.T) string {
	root, err := filepath.Abs("../../../..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum", "examples/paint/main.go"} {
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(name)), read(t, filepath.Join(root, name)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	const module = "github.com/nullmodem-net/nullmodem"
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/paint", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + root},
		{"build", "-buildvcs=false", "-o", "paint", "."},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
	}
	return filepath.Join(dir, "paint")
}

type painter struct {
	keys    io.Writer
	screens *bufio.Scanner
}

func startPainter(t *testing.T, host *testnet.Host, program string) painter {
	cmd := host.Command(program)
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "XDG_CONFIG_HOME="+host.Home()), os.Stderr
	keys, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	giveUp := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		giveUp.Stop()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	screens := bufio.NewScanner(out)
	screens.Split(func(data []byte, _ bool) (int, []byte, error) {
		if i := bytes.Index(data, []byte("\x1b[H")); i >= 0 {
			return i + 1, data[:i], nil
		}
		return 0, nil, nil
	})
	return painter{keys, screens}
}

func (p painter) press(t *testing.T, keys string) {
	if _, err := io.WriteString(p.keys, keys); err != nil {
		t.Fatal(err)
	}
}

func (p painter) sees(t *testing.T, text string) {
	t.Helper()
	for p.screens.Scan() {
		if strings.Contains(p.screens.Text(), text) {
			return
		}
	}
	t.Fatalf("the game ended without showing %q", text)
}

func TestExampleGameFromAnotherModule(t *testing.T) {
	lan := testnet.New(t, 3)
	program := buildOutside(t)
	// The program's own room of that name has another game ID, and must not be taken for it.
	lan.Host(2).Nullmodem("host", "--room", "paint").Wait("joined")

	first := startPainter(t, lan.Host(0), program)
	first.press(t, "d")
	first.sees(t, strings.Repeat("#", 40))
	first.press(t, " ")
	go func() {
		for first.screens.Scan() {
			continue // a terminal that is not read would stop the game
		}
	}()

	late := startPainter(t, lan.Host(1), program)
	late.sees(t, strings.Repeat("#", 40)) // painted before it came
	late.press(t, "a")
	late.sees(t, "ooooo")
	first.press(t, "t")
	late.sees(t, "you missed a spot")
}
