package libretro_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testuser"
)

func put(t *testing.T, path string, data []byte) {
	t.Helper()
	check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)))
}

func TestAGameFindsItsBIOS(t *testing.T) {
	retroArch, chosen, home := testuser.RetroArch(t), t.TempDir(), t.TempDir()
	disc, _ := testgames.Disc(t, 0)
	config := libretro.Config{Core: testgames.Core(t, "mednafen_pce_fast"), Game: disc, BIOSDirs: []string{home}}
	_, err := libretro.Open(config)
	says(t, err, "needs the BIOS file syscard3.pce: put it in "+home)

	// Each place comes before the last.
	config.SystemDir = chosen
	for i, path := range []string{
		filepath.Join(filepath.Dir(disc), "SysCard3.pce"), filepath.Join(retroArch, "system", "syscard3.pce"),
		filepath.Join(home, "syscard3.PCE"), filepath.Join(chosen, "SYSCARD3.PCE"),
	} {
		_, dir := testgames.Disc(t, byte(i+1))
		put(t, path, must(os.ReadFile(filepath.Join(dir, "syscard3.pce"))))
		c := open(t, config)
		play(c, make([][]emu.Pad, 2), 0)
		if got := must(c.RAM())[0]; got != byte(i+1) || !slices.Equal(c.BIOSInUse(), []string{"syscard3.pce"}) || len(c.BIOS()) != 1 {
			t.Errorf("with %s the game ran on BIOS %d, and lists %q of %v", path, got, c.BIOSInUse(), c.BIOS())
		}
	}
}

func TestOnlyTheBIOSFilesOfTheGameCount(t *testing.T) {
	disk, system := testgames.FamicomDisk(t)
	for game, want := range map[string]int{disk: 1, testgames.NES(t): 0} {
		c := open(t, libretro.Config{Core: testgames.Core(t, "nestopia"), Game: game, SystemDir: system})
		if len(c.BIOS()) != want || len(c.BIOSInUse()) != want {
			t.Errorf("%s lists %q of %v", game, c.BIOSInUse(), c.BIOS())
		}
	}
}

// Otherwise a player who has one would desync from a friend who has not, and earlier recordings would play differently.
func TestABIOSThatTheGameCanDoWithoutIsUsedOnlyOnRequest(t *testing.T) {
	system := filepath.Join(testuser.RetroArch(t), "system")
	put(t, filepath.Join(system, "boot.rom"), []byte("booted"))
	put(t, filepath.Join(system, "gba_bios.bin"), make([]byte, 0x4000))
	core := compile(t)
	put(t, strings.TrimSuffix(core, libretro.LibraryExt())+".info", []byte("supported_extensions = prb\nfirmware0_path = boot.rom"))
	for _, c := range []struct{ game, systemDir, want string }{{"firmware", "", "booted"}, {"firmware spare", "", ""}, {"firmware spare", system, "booted"}} {
		if got := shown(open(t, libretro.Config{Core: core, Game: file(t, "game.prb", c.game), SystemDir: c.systemDir})); got != c.want {
			t.Errorf("%+v: the core read %q", c, got)
		}
	}
	for dir, want := range map[string][]string{"": nil, system: {"gba_bios.bin"}} {
		c := open(t, libretro.Config{Core: testgames.Core(t, "mgba"), Game: testgames.GBA(t), SystemDir: dir})
		if !slices.Equal(c.BIOSInUse(), want) {
			t.Errorf("with the folder %q, mGBA uses %q", dir, c.BIOSInUse())
		}
	}
}

func TestFBNeosErrorScreenIsAFailure(t *testing.T) {
	core := compile(t, `-DNAME="FinalBurn Neo"`)
	_, err := libretro.Open(libretro.Config{Core: core, Game: file(t, "game.prb", "badset")})
	says(t, err, "cannot load", "the set's own name", "sp-s3.sp1 is required")
	for alone, want := range map[bool]string{true: "0", false: "3"} {
		if got := shown(open(t, libretro.Config{Core: core, Game: file(t, "game.prb", "context"), Alone: alone})); got != want {
			t.Errorf("with Alone %v, states are for %s, want %s", alone, got, want)
		}
	}
}
