package libretro_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

var noon = time.Date(2000, 1, 1, 12, 0, 0, 0, time.UTC)

var realCores = []struct {
	name, core string
	game       func(testing.TB) string
	frames     int
}{
	{"nestopia", "nestopia", testgames.NES, 60},
	{"gambatte", "gambatte", testgames.GB, 150},
	{"mgba", "mgba", testgames.GBA, 40},
	{"mgba-gb", "mgba", testgames.GB, 80},
	{"beetle-pce", "mednafen_pce_fast", testgames.PCE, 30},
	{"bsnes-balanced", "bsnes_mercury_balanced", testgames.SNES, 26}, // frames 22 and 23 end with the pads latched
	{"bsnes-performance", "bsnes_mercury_performance", testgames.SNES, 16},
}

func onRealCores(t *testing.T, test func(t *testing.T, config libretro.Config, frames int)) {
	for _, c := range realCores {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			frames := c.frames
			if testing.Short() {
				frames /= 2
			}
			test(t, libretro.Config{Core: testgames.Core(t, c.core), Game: c.game(t), Clock: noon}, frames)
		})
	}
}

func open(t testing.TB, config libretro.Config) *libretro.Console {
	t.Helper()
	c, err := libretro.Open(config)
	check(t, err)
	t.Cleanup(func() { check(t, c.Close()) })
	return c
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is for calls whose failure no test expects.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// mash presses any buttons at all, on two pads.
func mash(seed uint64, frames int) [][]emu.Pad {
	random := rand.New(rand.NewPCG(seed, 0))
	pads := make([][]emu.Pad, frames)
	for i := range pads {
		pads[i] = []emu.Pad{{Buttons: emu.Buttons(random.Uint32())}, {Buttons: emu.Buttons(random.Uint32())}}
	}
	return pads
}

// play returns the fingerprint after each frame.
func play(c emu.Console, pads [][]emu.Pad, want emu.Output) (prints []uint64) {
	for _, p := range pads {
		must(c.Step(p, want))
		prints = append(prints, must(c.Fingerprint()))
	}
	return prints
}

func agree(t *testing.T, got, want []uint64) {
	t.Helper()
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("fingerprints differ from frame %d of %d", i, len(want))
		}
	}
}

func TestRollingBackEveryFrameChangesNothing(t *testing.T) {
	onRealCores(t, func(t *testing.T, config libretro.Config, frames int) {
		pads, guesses := mash(1, frames), mash(2, frames+3)
		want := play(open(t, config), pads, emu.Picture|emu.Sound)

		c := open(t, config)
		var got []uint64
		var state []byte
		for i := range pads {
			// The ways take turns: a whole state, a buffer, and a buffer's copy.
			way := i % 4
			if way == 0 {
				state = must(c.Save(state[:0]))
			} else {
				check(t, c.SaveBuffer(0))
			}
			play(c, guesses[i:i+1+i%3], 0)
			check(t, c.SaveBuffer(1))
			switch way {
			case 0:
				check(t, c.Restore(state))
			case 2:
				check(t, c.Restore(must(c.ReadBuffer(0))))
			default:
				check(t, c.RestoreBuffer(0))
			}
			got = append(got, play(c, pads[i:i+1], 0)...)
		}
		agree(t, got, want)

		if other := play(open(t, config), guesses[:frames], 0); other[frames-1] == want[frames-1] {
			t.Error("other pads end on the same fingerprint")
		}
	})
}

func TestAGuestFollowsTheHostFromItsState(t *testing.T) {
	onRealCores(t, func(t *testing.T, config libretro.Config, frames int) {
		for _, joinAt := range []int{0, frames / 2} {
			hosts, guests := config, config
			hosts.Battery = bytes.Repeat([]byte{0x11}, 2048)
			guests.Battery, guests.Clock = bytes.Repeat([]byte{0x22}, 2048), noon.Add(12345*time.Second)
			host := open(t, hosts)
			guests.CoreName, guests.Options, guests.FromHost = host.Info().Name, host.OptionValues(), true
			guest := open(t, guests)
			if w := guest.Warnings(); len(w) > 0 {
				t.Errorf("warnings: %q", w)
			}

			pads := mash(3, frames)
			play(host, pads[:joinAt], 0)
			check(t, guest.Restore(must(host.Save(nil))))
			if must(guest.Fingerprint()) != must(host.Fingerprint()) {
				t.Fatalf("fingerprints differ on joining at frame %d", joinAt)
			}
			agree(t, play(guest, pads[joinAt:], 0), play(host, pads[joinAt:], 0))
			check(t, host.Reset())
			check(t, guest.Reset())
			agree(t, play(guest, pads[:8], 0), play(host, pads[:8], 0))
			if battery := must(guest.Battery()); len(battery) < 2048 || battery[2047] != 0x11 {
				t.Errorf("the guest's battery memory of %d bytes is not the host's", len(battery))
			}
		}
	})
}

func TestABatterySaveOutlivesItsConsole(t *testing.T) {
	onRealCores(t, func(t *testing.T, config libretro.Config, _ int) {
		first := open(t, config)
		blank, blankSum := must(first.Battery()), first.BatterySum()
		play(first, mash(4, 12), 0)
		config.Battery = must(first.Battery())
		if config.Battery[0] == blank[0] || first.BatterySum() == blankSum {
			t.Fatal("the game saved nothing")
		}
		second := open(t, config)
		check(t, second.Reset())
		if got := must(second.Battery()); !slices.Equal(got[:2048], config.Battery[:2048]) {
			t.Errorf("the save begins % x, want % x", got[:4], config.Battery[:4])
		}
	})
}

func TestASaveStaysWholeWhenTheCoreReportsLessOfIt(t *testing.T) {
	config := libretro.Config{Core: testgames.Core(t, "mgba"), Game: testgames.EEPROM(t)}
	guest := open(t, config)
	if play(guest, make([][]emu.Pad, 5), 0); len(must(guest.Battery())) != 512 {
		t.Fatalf("with no save the core reports %d bytes, so the cartridge shows nothing", len(must(guest.Battery())))
	}
	for _, blank := range []int{0, 1000, 8000} {
		config.Battery = append(bytes.Repeat([]byte{0x5A}, 8192-blank), bytes.Repeat([]byte{0xFF}, blank)...)
		host := open(t, config)
		before := host.BatterySum()
		play(host, make([][]emu.Pad, 5), 0)
		if got := must(host.Battery()); !bytes.Equal(got, config.Battery) || host.BatterySum() != before {
			t.Errorf("the save of 8,192 bytes has become another of %d", len(got))
		}
		check(t, guest.Restore(must(host.Save(nil))))
		if got := must(guest.Battery()); !bytes.HasPrefix(config.Battery, got) || len(got) < 8192-blank {
			t.Errorf("of %d bytes in use, a guest's save has %d", 8192-blank, len(got))
		}
	}
}

func TestPictureAndSoundMatchTheInfo(t *testing.T) {
	onRealCores(t, func(t *testing.T, config libretro.Config, _ int) {
		c := open(t, config)
		play(c, make([][]emu.Pad, 4), 0)
		const frames = 20
		samples := 0
		for range frames {
			f := must(c.Step(nil, emu.Picture|emu.Sound))
			if f.Picture.Rect.Dx() < 160 || !f.Picture.Opaque() || f.Aspect < 1 || f.Aspect > 1.6 {
				t.Fatalf("a picture of %v at %g", f.Picture.Rect, f.Aspect)
			}
			samples += len(f.Sound) / 2
		}
		info := c.Info()
		if ratio := float64(samples) / (frames * info.SampleRate / info.FrameRate); ratio < 0.9 || ratio > 1.1 || !info.CanSave {
			t.Errorf("%d samples in %d frames of %+v", samples, frames, info)
		}
	})
}

func TestLJ65RollsBack(t *testing.T) {
	config := libretro.Config{Core: testgames.Core(t, "nestopia"), Game: testgames.LJ65(t)}
	pads := mash(5, 600)
	if testing.Short() {
		pads = pads[:200]
	}
	want := play(open(t, config), pads, 0)
	c := open(t, config)
	var got []uint64
	for i := range pads {
		state := must(c.Save(nil))
		must(c.Step(pads[len(pads)-1-i], 0))
		check(t, c.Restore(state))
		got = append(got, play(c, pads[i:i+1], 0)...)
	}
	agree(t, got, want)
}

func BenchmarkCores(b *testing.B) {
	for _, core := range realCores {
		b.Run(core.name, func(b *testing.B) {
			c := open(b, libretro.Config{Core: testgames.Core(b, core.core), Game: core.game(b)})
			play(c, make([][]emu.Pad, 10), emu.Picture|emu.Sound)
			state := must(c.Save(nil))
			check(b, c.SaveBuffer(0))
			for _, call := range []struct {
				name string
				do   func()
			}{
				{"step", func() { must(c.Step(nil, 0)) }},
				{"shown", func() { must(c.Step(nil, emu.Picture|emu.Sound)) }},
				{"save", func() { state = must(c.Save(state[:0])) }},
				{"restore", func() { check(b, c.Restore(state)) }},
				{"save-buffer", func() { check(b, c.SaveBuffer(0)) }},
				{"restore-buffer", func() { check(b, c.RestoreBuffer(0)) }},
			} {
				b.Run(call.name, func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						call.do()
					}
					b.ReportMetric(float64(len(state))/1000, "kB/state")
				})
			}
		})
	}
}
