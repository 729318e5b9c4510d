package endtoend

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

var withARM64 = flag.Bool("arm64", false, "also play against an arm64 build; needs Debian's qemu-user and libc6-arm64-cross")

// starter starts the program on a machine of its own.
type starter func(t *testing.T, args ...string) *testnet.Process

func native(t *testing.T, args ...string) *testnet.Process {
	return testnet.Loopback(t).Nullmodem(append(args, "--timeout", "1m")...)
}

// buildARM64 builds as scripts/release does, so that the two share what was compiled.
func buildARM64(t *testing.T) starter {
	program := filepath.Join(t.TempDir(), "nullmodem")
	build := exec.Command("go", "build", "-trimpath", "-gcflags=all=-dwarf=false", "-ldflags=-s -w", "-o", program, "../..")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=arm64")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building for arm64: %v\n%s", err, out)
	}
	return func(t *testing.T, args ...string) *testnet.Process {
		host := testnet.Loopback(t)
		args = host.NullmodemCommand(append(args, "--timeout", "1m")...).Args[1:]
		return testnet.Start(t, host.Command("qemu-aarch64", append([]string{"-L", "/usr/aarch64-linux-gnu", program}, args...)...))
	}
}

func againstARM64(t *testing.T) {
	if !*withARM64 {
		t.Skip("on request: give -arm64")
	}
	arm64 := buildARM64(t)
	t.Run("paddles", func(t *testing.T) {
		// Everybody starts from the host's state, so each loads the other's once.
		var ends []*testnet.Process
		for _, order := range [][2]starter{{native, arm64}, {arm64, native}} {
			host := order[0](t, "host", "--bot", "1", "--delay", "1", "--frames", "900")
			friend := order[1](t, "join", host.Wait("joined").Text("invite"), "--bot", "2", "--frames", "900")
			agree(t, host, friend)
			ends = append(ends, host)
		}
		t.Log("fingerprint", agree(t, ends...))
	})

	carts := [2]string{
		write(t, "first.ngc", string(testcarts.Exchange(testcarts.BIOS, 0x11))),
		write(t, "second.ngc", string(testcarts.Exchange(testcarts.Own, 0x77))),
	}
	t.Run("mirror", func(t *testing.T) {
		frames, ram := strconv.Itoa(testcarts.ExchangeFrames), filepath.Join(t.TempDir(), "ram")
		pads := [2]string{write(t, "1.txt", "20 50 a\n90 120 left"), write(t, "2.txt", "40 70 up\n100 101 b")}
		host := native(t, "host", carts[0], "--games", filepath.Dir(carts[1]), "--inputs", pads[0], "--frames", frames)
		friend := arm64(t, "join", host.Wait("joined").Text("invite"), carts[1], "--games", filepath.Dir(carts[0]),
			"--inputs", pads[1], "--frames", frames, "--dump-ram", ram)
		both := filepath.Join(t.TempDir(), "ram")
		alone := native(t, "run", carts[0], carts[1], "--inputs", pads[0], "--inputs", pads[1], "--frames", frames, "--dump-ram", both)
		t.Log("fingerprint", agree(t, host, friend, alone))
		if wantExchange(t, ram, 0x11); !bytes.Equal(read(t, ram), read(t, both)[testcarts.RAMSize:]) {
			t.Error("the arm64 console's RAM is not what amd64 computes alone")
		}
	})
	t.Run("cable", func(t *testing.T) {
		// Each console keeps its own time, so there is no one fingerprint, and the
		// faster must not stop first. The cartridges check every byte that they get.
		rams := [2]string{filepath.Join(t.TempDir(), "ram"), filepath.Join(t.TempDir(), "ram")}
		host := native(t, "host", carts[0], "--link", "cable", "--dump-ram", rams[0])
		agree(t, arm64(t, "join", host.Wait("joined").Text("invite"), carts[1],
			"--frames", strconv.Itoa(2*testcarts.ExchangeFrames), "--dump-ram", rams[1]))
		host.Signal(os.Interrupt)
		agree(t, host)
		wantExchange(t, rams[0], 0x77)
		wantExchange(t, rams[1], 0x11)
	})
}

func wantExchange(t *testing.T, ram string, peerSeed byte) {
	t.Helper()
	if got := testcarts.ReadExchange(read(t, ram)); !got.Done() || got.PeerSeed != peerSeed {
		t.Errorf("the exchange with seed %#x got to %+v", peerSeed, got)
	}
}
