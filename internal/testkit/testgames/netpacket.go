package testgames

import (
	"cmp"
	_ "embed" // for the core's source
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed testdata/netpacket.c
var netpacketSource string

// NetpacketCore builds a small core that has a netpacket link, with $CC or gcc, and returns
// its path. Its games end in .net, and testdata/netpacket.c says what goes in them.
func NetpacketCore(t testing.TB) string {
	t.Helper()
	if os.Getenv(CoresVariable) != "" {
		return Core(t, "netpacket") // Wine runs no compiler
	}
	compiler, err := exec.LookPath(cmp.Or(os.Getenv("CC"), "gcc"))
	if err != nil {
		t.Skip("needs gcc")
	}
	core := filepath.Join(t.TempDir(), "netpacket_libretro.so")
	build := exec.Command(compiler, "-w", "-shared", "-fPIC", "-o", core, "-x", "c", "-")
	build.Stdin = strings.NewReader(netpacketSource)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return core
}
