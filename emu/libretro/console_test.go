package libretro_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

// compile builds testdata/probe.c with $CC, or gcc.
func compile(t testing.TB, flags ...string) string {
	t.Helper()
	if os.Getenv(testgames.CoresVariable) != "" && len(flags) == 0 {
		return testgames.Core(t, "probe") // Wine runs no compiler
	}
	compiler, err := exec.LookPath(cmp.Or(os.Getenv("CC"), "gcc"))
	if err != nil {
		t.Skip("needs gcc")
	}
	core := filepath.Join(t.TempDir(), "probe_libretro"+libretro.LibraryExt())
	if out, err := exec.Command(compiler, append(flags, "-w", "-shared", "-fPIC", "-o", core, "testdata/probe.c")...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return core
}

func file(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func zipped(t testing.TB, name, text string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	must(must(w.Create(name)).Write([]byte(text)))
	check(t, w.Close())
	return file(t, "game.zip", b.String())
}

func shown(c emu.Console) string { return strings.TrimRight(string(must(c.RAM())), "\x00") }

func says(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error with %q", err, word)
		}
	}
}

func TestProbe(t *testing.T) {
	core := compile(t)
	probe := func(words string) libretro.Config {
		return libretro.Config{Core: core, Game: file(t, "game.prb", words)}
	}

	t.Run("pictures", func(t *testing.T) {
		colours := map[[4]byte]string{{255, 0, 0, 255}: "R", {0, 255, 0, 255}: "G", {0, 0, 255, 255}: "B", {255, 255, 255, 255}: "W", {0, 0, 0, 255}: "."}
		for words, want := range map[string]string{
			"1555": "RGB W.. ", "565": "RGB W.. ", "8888": "RGB W.. ", "dupe": "RGB W.. ", "narrow": "RGB W.. ", "flat": "RGB W.. ",
			"rotate1": "B. G. RW ", "rotate2 565": "..W BGR ", "rotate3 8888": "WR .G .B ",
		} {
			c := open(t, probe(words))
			if f := must(c.Step(nil, 0)); f.Picture != nil || f.Sound != nil {
				t.Errorf("%s: output that nobody asked for", words)
			}
			f, got := must(c.Step(nil, emu.Picture)), ""
			for row := range slices.Chunk(f.Picture.Pix, f.Picture.Stride) {
				for pixel := range slices.Chunk(row, 4) {
					got += colours[[4]byte(pixel)]
				}
				got += " "
			}
			if size := f.Picture.Rect.Size(); got != want || f.Aspect != float64(size.X)/float64(size.Y) {
				t.Errorf("%s: got %q at %g, want %q", words, got, f.Aspect, want)
			}
		}
	})

	t.Run("sound", func(t *testing.T) {
		for words, want := range map[string][]int16{"plain": {1, -2, 3, -4}, "slower": {1, -2, 1, -2}} {
			c := open(t, probe(words))
			must(c.Step(nil, emu.Sound))
			if got := must(c.Step(nil, emu.Sound)).Sound; !slices.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", words, got, want)
			}
		}
	})

	t.Run("pads", func(t *testing.T) {
		config := probe("plain")
		config.Devices = map[int]string{2: " multitap"}
		c := open(t, config)
		if want := (emu.Info{Name: "Probe", Version: "1", Ports: 2, FrameRate: 50, SampleRate: 100, CanSave: true}); c.Info() != want {
			t.Errorf("got %+v, want %+v", c.Info(), want)
		}
		pad := emu.Pad{Buttons: emu.A | emu.Y, Left: emu.Stick{X: -1, Y: 2}, Right: emu.Stick{X: 3, Y: -32768}}
		must(c.Step([]emu.Pad{{}, pad}, 0))
		if got, want := shown(c), "Slow 257 mask=258 a=1 b=0 axes=-1,2,3,-32768 analog=32767 mouse=0"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		pad.Vacant = true
		for _, pads := range [][]emu.Pad{nil, {{}, pad}} {
			if must(c.Step(pads, 0)); !strings.Contains(shown(c), "mask=0 a=0 b=0 axes=0,0,0,0") {
				t.Errorf("a vacant port reads %q", shown(c))
			}
		}
	})

	t.Run("options", func(t *testing.T) {
		for _, version := range []string{"v0", "v1", "v2"} {
			config := probe(version)
			config.Options = map[string]string{"Probe_Speed ": "fast"}
			c := open(t, config)
			must(c.Step(nil, 0))
			if o := c.Options(); len(o) != 1 || o[0].Title != "Speed" || o[0].Default != "Slow" || o[0].Value != "Fast" || !strings.HasPrefix(shown(c), "Fast") {
				t.Errorf("%s: options %+v, and the core saw %q", version, o, shown(c))
			}
		}
	})

	t.Run("settings that the core lacks", func(t *testing.T) {
		for want, config := range map[string]libretro.Config{
			"the nearest is probe_speed": {Options: map[string]string{"sped": "Fast"}},
			"it takes Slow, Fast":        {Options: map[string]string{"probe_speed": "warp"}},
			"it takes Pad, Multitap":     {Devices: map[int]string{2: "gun"}},
			"its ports are 1 to 2":       {Devices: map[int]string{0: "Pad"}},
		} {
			config.Core, config.Game = core, probe("plain").Game
			_, err := libretro.Open(config)
			says(t, err, want)
			config.FromHost = true
			says(t, errors.New(strings.Join(open(t, config).Warnings(), "")), want)
		}
	})

	t.Run("failures to load", func(t *testing.T) {
		game := probe("plain").Game
		for want, config := range map[string]libretro.Config{
			"Probe needs a GPU":               probe("gpu"),
			"its last words: missing bios 7":  probe("refuse"),
			`(it says "no disc")`:             probe("explain"),
			"takes .prb files, not .gb":       {Core: core, Game: file(t, "a.gb", "plain")},
			"cannot read the core":            {Core: core + "x", Game: game},
			"is empty":                        {Core: file(t, "c.so", ""), Game: game},
			"must be a libretro core":         {Core: game, Game: game},
			"it has no retro_run":             {Core: compile(t, "-Dretro_run=other"), Game: game},
			`core "Other", but`:               {Core: core, Game: game, CoreName: "Other"},
			"is not a folder":                 {Core: core, Game: game, SystemDir: game},
			`is named "absent"`:               {Core: "absent", Game: game},
			`"Other" (this machine has Probe`: {CoreDirs: []string{filepath.Dir(core)}, Game: game, CoreName: "Other"},
		} {
			_, err := libretro.Open(config)
			says(t, err, want)
		}
	})

	t.Run("crash and hang", func(t *testing.T) {
		for words, want := range map[string]string{"crash": "Probe crashed while running", "hang": "Probe hung while running"} {
			config := probe(words)
			if words == "hang" {
				config.Timeout = time.Second
			}
			c := open(t, config)
			_, err := c.Step(nil, 0)
			says(t, err, want)
			_, err = c.Save(nil)
			says(t, err, want)
			check(t, c.Close())
			_, err = c.Step(nil, 0)
			says(t, err, "closed")
		}
	})

	t.Run("bad states", func(t *testing.T) {
		c := open(t, probe("plain"))
		state := must(c.Save([]byte("kept")))[4:]
		flipped := slices.Clone(state)
		flipped[100]++
		for _, bad := range [][]byte{nil, state[:len(state)-1], flipped, {9}} {
			says(t, c.Restore(bad), "damaged")
		}
		check(t, c.Restore(state))
		if open(t, probe("stateless")).Info().CanSave {
			t.Error("a core that cannot save is said to")
		}
	})

	t.Run("the core's own files", func(t *testing.T) {
		config := probe("scores")
		for _, saves := range []struct{ dir, want string }{{"", "x"}, {t.TempDir(), "xx"}} {
			config.SaveDir = saves.dir
			open(t, config)
			if got := shown(open(t, config)); got != saves.want {
				t.Errorf("with SaveDir %q the second console read %q", saves.dir, got)
			}
		}
	})

	t.Run("zips", func(t *testing.T) {
		game, whole := zipped(t, "dir/A.PRB", "stateless"), compile(t, "-DWHOLE=true")
		if open(t, libretro.Config{Core: core, Game: game}).Info().CanSave {
			t.Error("the core did not get the unzipped game")
		}
		for game, want := range map[string]string{game: "PK\x03\x04", probe("text").Game: "text"} {
			if got := shown(open(t, libretro.Config{Core: whole, Game: game})); got != want {
				t.Errorf("the core read %q, want %q", got, want)
			}
		}
	})

	t.Run("choosing", func(t *testing.T) {
		for _, config := range []libretro.Config{{}, {Core: "PROBE"}, {CoreName: "Probe"}} {
			config.CoreDirs, config.Game = []string{filepath.Dir(core)}, probe("plain").Game
			if name := open(t, config).Info().Name; name != "Probe" {
				t.Errorf("%+v chose %s", config, name)
			}
		}
	})

	t.Run("builds that share a file's name", func(t *testing.T) {
		old := compile(t, `-DNAME="Mednafen Probe"`)
		config := libretro.Config{CoreDirs: []string{filepath.Dir(core), filepath.Dir(old)}, Game: probe("plain").Game, CoreName: "Mednafen Probe"}
		if name := open(t, config).Info().Name; name != config.CoreName {
			t.Errorf("it chose %s", name)
		}
		t.Setenv("NULLMODEM_RETROARCH", "off")
		config.CoreName = "Mednafen WonderSwan"
		_, err := libretro.Open(config)
		if says(t, err, "old build", "cores get mednafen_wswan"); errors.Is(err, libretro.ErrNoCore) {
			t.Error("a download is offered, which would not help")
		}
	})

	t.Run("a frame allocates nothing", func(t *testing.T) {
		c := open(t, probe("rotate1"))
		var state []byte
		if n := testing.AllocsPerRun(100, func() {
			must(c.Step(nil, emu.Picture|emu.Sound))
			state = must(c.Save(state[:0]))
			check(t, c.Restore(state))
			must(c.Fingerprint())
		}); n > 0 {
			t.Errorf("%g allocations", n)
		}
	})
}

func TestChoose(t *testing.T) {
	cores := []libretro.Core{
		libretro.Core{Name: "gpu", Extensions: []string{"gb", "x"}}.OnGPU(),
		{Name: "other", Extensions: []string{"gb", "x"}},
		{Name: "recommended", Path: "gambatte_libretro", Extensions: []string{"gb"}},
	}
	for ext, want := range map[string]string{".GB": "recommended", "x": "other"} {
		if got := must(libretro.Choose(cores, ext)).Name; got != want {
			t.Errorf("%s: chose %s, want %s", ext, got, want)
		}
	}
	_, err := libretro.Choose(cores, "nes")
	if says(t, err, "nestopia_libretro", retroarch.Find().Cores[0]); !errors.Is(err, libretro.ErrNoCore) {
		t.Errorf("%v is not ErrNoCore", err)
	}
}

func TestAFolderDoesNotHideTheCoreOfItsName(t *testing.T) {
	config := libretro.Config{Core: "probe", CoreDirs: []string{filepath.Dir(compile(t))}, Game: file(t, "game.prb", "plain")}
	t.Chdir(t.TempDir())
	check(t, os.Mkdir(config.Core, 0o700))
	if name := open(t, config).Info().Name; name != "Probe" {
		t.Errorf("it chose %s", name)
	}
}

// The core does next to nothing, so this times the call itself.
func BenchmarkRoundTrip(b *testing.B) {
	c := open(b, libretro.Config{Core: compile(b), Game: file(b, "game.prb", "plain")})
	for b.Loop() {
		must(c.Fingerprint())
	}
}
