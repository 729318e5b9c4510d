package underwine

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

const (
	root  = "../../../.."
	mingw = "x86_64-w64-mingw32-gcc"
)

// machine is a Windows installation of the test's own, whose only network is loopback.
type machine struct {
	*testnet.Host
	env      []string
	programs string // a folder for what is built
	cores    string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	for _, tool := range []string{"wine", "wineserver", mingw} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("needs Debian's wine, wine64 and g++-mingw-w64-x86-64-win32: %v", err)
		}
	}
	cache, _ := os.UserCacheDir() // without one there is no core either
	gambatte, err := os.ReadFile(filepath.Join(cache, "nullmodem-test-cores", "gambatte_libretro.dll"))
	if err != nil {
		t.Skipf("needs the core that scripts/windows-core builds: %v", err)
	}
	m, prefix := &machine{Host: testnet.Offline(t), programs: t.TempDir(), cores: t.TempDir()}, t.TempDir()
	m.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "LANG=C.UTF-8", "TZ=America/New_York",
		"WINEPREFIX=" + prefix, "WINEDEBUG=-all", testgames.CoresVariable + "=" + onWindows(m.cores),
		// No .NET, browser or menu entries, and no debugger to keep a crashed core waiting.
		"WINEDLLOVERRIDES=mscoree,mshtml,winebrowser.exe,winemenubuilder.exe,winedbg.exe=",
	}
	check(t, os.WriteFile(filepath.Join(m.cores, "gambatte_libretro.dll"), gambatte, 0o600))
	run(t, exec.Command(mingw, "-w", "-shared", "-o", filepath.Join(m.cores, "probe_libretro.dll"), root+"/emu/libretro/testdata/probe.c"))
	run(t, exec.Command(mingw, "-w", "-shared", "-o", filepath.Join(m.cores, "netpacket_libretro.dll"), root+"/internal/testkit/testgames/testdata/netpacket.c"))

	// The server makes every socket, so it starts in the namespace. Its programs end with it.
	// It stays a minute after the last of them, in case this test is killed.
	t.Cleanup(func() {
		for _, flag := range []string{"--kill", "--wait"} {
			stop := exec.Command("wineserver", flag)
			stop.Env = m.env
			_ = stop.Run() // it fails if the server has gone already
		}
	})
	run(t, m.command("wineserver", "--persistent=60"))
	run(t, m.command("wine", "wineboot", "--init"))
	run(t, exec.Command(mingw, "-shared", "-o", prefix+"/drive_c/windows/system32/bcryptprimitives.dll", "testdata/bcryptprimitives.c"))
	return m
}

// command runs a Linux program in the machine's namespace and environment.
func (m *machine) command(name string, args ...string) *exec.Cmd {
	cmd := m.Command(name, args...)
	cmd.Env = m.env
	return cmd
}

func (m *machine) program() string { return onWindows(filepath.Join(m.programs, "nullmodem.exe")) }

// goForWine runs go build or go test at the root of the module.
func goForWine(t *testing.T, args ...string) {
	t.Helper()
	cmd := exec.Command("scripts/go-for-wine", args...)
	cmd.Dir = root
	run(t, cmd)
}

func onWindows(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if output, err := outputOf(t, cmd); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, output)
	}
}

// outputOf runs a command. Its output goes through a file, since Wine's services would hold a pipe open.
func outputOf(t *testing.T, cmd *exec.Cmd) ([]byte, error) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	check(t, err)
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	runErr := cmd.Run()
	output, err := os.ReadFile(file.Name())
	return output, errors.Join(runErr, err)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
