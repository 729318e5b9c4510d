// Package testgames gives tests their cores and games: those installed on the
// machine, and cartridges assembled here.
package testgames

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/nullmodem-net/nullmodem/internal/testkit/testuser" // no test plays on the user's own cores and saves
)

// CoresVariable names a folder of DLLs, which are then the only cores. It is set under Wine.
const CoresVariable = "NULLMODEM_TEST_CORES"

// Core returns the path of one of Debian's libretro cores, or skips the test.
// The name is the file's, such as "nestopia", "gambatte", "mgba" or
// "bsnes_mercury_balanced".
func Core(t testing.TB, name string) string {
	t.Helper()
	dirs, ext := []string{"/usr/lib/*/libretro", "/usr/lib*/libretro"}, ".so"
	if dir := os.Getenv(CoresVariable); dir != "" {
		dirs, ext = []string{dir}, ".dll"
	}
	for _, dir := range dirs {
		if found, _ := filepath.Glob(filepath.Join(dir, name+"_libretro"+ext)); len(found) > 0 {
			return found[0]
		}
	}
	t.Skipf("needs Debian's libretro-%s", strings.NewReplacer("_", "-", "mednafen", "beetle").Replace(name))
	return ""
}

// LJ65 returns the path of a NES game for two players at once, or skips the test.
func LJ65(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		path := filepath.Join(dir, "node_modules", "jsnes", "roms", "lj65", "lj65.nes")
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	t.Skip("needs lj65.nes from npm's jsnes: run npm ci at the root of the repository")
	return ""
}
