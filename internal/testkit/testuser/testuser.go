// Package testuser hides the user's own RetroArch from a test that imports it, and from
// the programs that the test starts.
package testuser

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/retroarch"
)

func init() {
	for name, value := range map[string]string{retroarch.Variable: filepath.Join(os.DevNull, "retroarch"), "LIBRETRO_DIRECTORY": ""} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
}

// RetroArch gives a test an empty RetroArch folder of its own. The test cannot be parallel.
func RetroArch(t testing.TB) string {
	dir := t.TempDir()
	t.Setenv(retroarch.Variable, dir)
	return dir
}
