package testnet

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	_ "github.com/nullmodem-net/nullmodem/internal/testkit/testuser" // no program that a test starts reads the user's own cores and saves
)

// Nullmodem starts the program on the host, with --json. Unless args say
// otherwise, it is --headless (--no-browser keeps the page), and has the host's
// --home and a --name such as p0. So starting it again is a restart.
func (h *Host) Nullmodem(args ...string) *Process {
	h.t.Helper()
	return Start(h.t, h.NullmodemCommand(args...))
}

// NullmodemCommand returns the command that Nullmodem starts, for a test that
// changes its environment or folder before Start.
func (h *Host) NullmodemCommand(args ...string) *exec.Cmd {
	h.t.Helper()
	return h.Command(Binary(h.t), h.withDefaults(args)...)
}

func (h *Host) withDefaults(args []string) []string {
	all := slices.Clone(args)
	unless := func(flag string, defaults ...string) {
		if !slices.ContainsFunc(args, func(arg string) bool { return arg == flag || strings.HasPrefix(arg, flag+"=") }) {
			all = append(all, defaults...)
		}
	}
	unless("--json", "--json")
	unless("--no-browser", "--headless")
	unless("--home", "--home", h.home)
	unless("--name", "--name", h.name)
	if h.namespace == nil {
		all = append(all, "--no-mdns")
		unless("--listen", "--listen", "/ip4/127.0.0.1/udp/0/quic-v1", "--listen", "/ip4/127.0.0.1/tcp/0")
	}
	return all
}

// Binary returns the path of nullmodem.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, "cmd/nullmodem")
}

var builds sync.Map // of func() (string, error), by command

// Build returns the path of one of the module's commands, built once for each test process.
func Build(t testing.TB, command string) string {
	t.Helper()
	once, _ := builds.LoadOrStore(command, sync.OnceValues(func() (string, error) { return build(command) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// build compiles one of the module's commands into the test binary's folder,
// which go test removes.
func build(command string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	path := filepath.Join(filepath.Dir(self), filepath.Base(command))
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./"+command)
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0") // as it is released
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", command, err, out)
	}
	return path, dependOn(root)
}

// dependOn lists every folder of source. go test caches a result until
// something that the test itself opened changes, and cannot see into a build.
func dependOn(root string) error {
	return filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		return err
	})
}
