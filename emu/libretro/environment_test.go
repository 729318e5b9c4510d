package libretro_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
)

func TestWhatCoresRelyOn(t *testing.T) {
	core := compile(t, `-DNAME="Genesis Plus GX"`)
	probe := func(t *testing.T, words string) *libretro.Console {
		return open(t, libretro.Config{Core: core, Game: file(t, "game.prb", words)})
	}

	t.Run("questions with odd data", func(t *testing.T) {
		if got, want := shown(probe(t, "ask")), "context=1 variables=1 absent=1,1 masks=1,7 past=0"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})

	t.Run("quirks of states, by either number", func(t *testing.T) {
		for _, words := range []string{"quirks44", "quirks87"} {
			if c := probe(t, words); c.Info().CanSave || shown(c) != "18" {
				t.Errorf("%s: CanSave is %t, and the core was left with %q", words, c.Info().CanSave, shown(c))
			}
		}
	})

	t.Run("a missing BIOS is named, however the core fails", func(t *testing.T) {
		check(t, os.WriteFile(filepath.Join(filepath.Dir(core), "probe_libretro.info"), []byte(`firmware0_path = "boot.rom"`), 0o600))
		for _, words := range []string{"refuse", "abort"} {
			_, err := libretro.Open(libretro.Config{Core: core, Game: file(t, "game.prb", words)})
			says(t, err, "a BIOS file (boot.rom)")
		}
	})

	t.Run("a hidden frame runs as a shown one", func(t *testing.T) {
		c := probe(t, "outputs")
		if must(c.Step(nil, 0)); shown(c) != "7" {
			t.Errorf("the core was told to give the outputs %s", shown(c))
		}
	})

	t.Run("rand follows the state", func(t *testing.T) {
		c := probe(t, "dice")
		start := must(c.Save(nil))
		roll := func() []uint64 {
			check(t, c.Restore(start))
			check(t, c.Reset())
			return append([]uint64{must(c.Fingerprint())}, play(c, make([][]emu.Pad, 2), 0)...)
		}
		first := roll()
		agree(t, roll(), first)
		if first[1] == first[2] {
			t.Error("two frames drew the same number")
		}
	})

	t.Run("a timer that restoring resets", func(t *testing.T) {
		host, guest, pads := probe(t, "timer"), probe(t, "timer"), make([][]emu.Pad, 2)
		play(host, pads, 0)
		check(t, guest.Restore(must(host.Save(nil))))
		agree(t, play(guest, pads, 0), play(host, pads, 0))
	})

	t.Run("a battery whose size shrinks", func(t *testing.T) {
		host, guest := probe(t, "trim"), probe(t, "trim")
		must(host.Step([]emu.Pad{{Buttons: emu.A}}, 0))
		must(guest.Step(nil, 0))
		hosts, guests := must(host.Save(nil)), must(guest.Save(nil))
		check(t, guest.Restore(hosts))
		check(t, host.Restore(guests))
		for c, want := range map[emu.Console][]byte{guest: {5: 1, 7: 0}, host: {7: 0}} {
			if got := must(c.Battery()); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}
