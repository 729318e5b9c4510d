package libretro_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image/color"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

// bootFrames is longer than any core's boot ROM takes.
const bootFrames = 200

func traders(t testing.TB, hasClock bool) (both [2]emu.Handheld) {
	for port := range both {
		both[port].Config = emu.Config{Game: emu.Game{Path: testgames.Trader(t, byte(port+1), hasClock), Ext: "gb"}, Clock: noon, Linked: true}
	}
	return both
}

func closing[C emu.Console](t testing.TB, c C) C {
	t.Cleanup(func() { c.Close() })
	return c
}

func hold(c emu.Console, frames int, buttons ...emu.Buttons) {
	var pads []emu.Pad
	for _, held := range buttons {
		pads = append(pads, emu.Pad{Buttons: held})
	}
	for range frames {
		must(c.Step(pads, 0))
	}
}

func trade(p emu.Pair) {
	hold(p, 3, emu.A)
	hold(p, 20)
}

func TestAPair(t *testing.T) {
	t.Parallel()
	testPair(t, testgames.LinkedCore(t))
}

func TestAPairOnRealCores(t *testing.T) {
	for _, core := range testgames.RealLinkCores(t) {
		t.Run(filepath.Base(core), func(t *testing.T) { testPair(t, core) })
	}
}

func testPair(t *testing.T, core string) {
	system := libretro.System{Core: core}

	t.Run("each has its own save", func(t *testing.T) {
		both := traders(t, false)
		both[1].Battery = []byte{'T', 2, 5}
		p := closing(t, must(system.OpenPair(both, -1)))
		hold(p, bootFrames)
		trade(p)
		for port, want := range [][]byte{{'T', 2, 1}, {'T', 1, 6}} {
			if save, ram := must(p.Side(port).Battery()), must(p.Side(port).RAM()); !bytes.HasPrefix(save, want) || !bytes.HasPrefix(ram, want[1:]) {
				t.Errorf("console %d has the save %v and the RAM %v, want %v", port+1, save[:3], ram[:2], want)
			}
		}
		whole := must(p.Step(nil, emu.Picture)).Picture.Rect.Size()
		var halves [2][]byte
		for port := range halves {
			p.Show(port)
			half := must(p.Step(nil, emu.Picture))
			size := half.Picture.Rect.Size()
			if 2*size.X*size.Y != whole.X*whole.Y || half.Aspect < 1.1 || half.Aspect > 1.2 {
				t.Errorf("one screen has the size %v and the aspect %.2f, and both %v", size, half.Aspect, whole)
			}
			if red := half.Picture.RGBAAt(0, 0) == (color.RGBA{255, 0, 0, 255}); p.Info().Name == "Linked" && red != (port == 1) {
				t.Errorf("console %d shows the other's screen", port+1)
			}
			halves[port] = slices.Clone(half.Picture.Pix)
		}
		if bytes.Equal(halves[0], halves[1]) {
			t.Error("the two screens are alike")
		}
	})

	t.Run("running games are plugged in and pulled out", func(t *testing.T) {
		both := traders(t, false)
		for port := range both {
			single := closing(t, must(system.Open(both[port].Config)))
			hold(single, bootFrames)
			for range port + 1 {
				hold(single, 2, emu.Up)
				hold(single, 2)
			}
			both[port].State = must(single.Save(nil))
		}
		p := closing(t, must(system.OpenPair(both, 0)))
		trade(p)
		for port := range both {
			single := closing(t, must(system.Open(both[port].Config)))
			check(t, single.Restore(must(p.Side(port).Save(nil))))
			hold(single, 2, emu.Up)
			ram, save := must(single.RAM()), must(single.Battery())
			if int(ram[testgames.TraderPresses]) != port+2 || int(ram[testgames.TraderItem]) != 2-port || !bytes.Equal(save, must(p.Side(port).Battery())) {
				t.Errorf("console %d goes on with the RAM %v and the save %v", port+1, ram[:5], save[:3])
			}
		}
	})

	t.Run("a rollback in the middle of a byte changes nothing", func(t *testing.T) {
		both := traders(t, false)
		for port := range both {
			single := closing(t, must(system.Open(both[port].Config)))
			hold(single, bootFrames)
			both[port].State = must(single.Save(nil))
		}
		// They hear different consoles, as two players' machines do.
		straight, guessing := closing(t, must(system.OpenPair(both, 0))), closing(t, must(system.OpenPair(both, 1)))
		random := rand.New(rand.NewPCG(1, 2))
		buttons := func() emu.Buttons { return []emu.Buttons{emu.B, emu.B, emu.B | emu.Up, 0}[random.IntN(4)] }
		for frame := range 150 {
			state := must(guessing.Save(nil))
			hold(guessing, 1+random.IntN(2), buttons(), buttons()&emu.Up|emu.Start)
			check(t, guessing.Restore(state))
			first, second := buttons(), buttons()&emu.Up
			hold(straight, 1, first, second)
			hold(guessing, 1, first, second)
			if must(straight.Fingerprint()) != must(guessing.Fingerprint()) {
				t.Fatalf("they differ after %d frames", frame+1)
			}
		}
		if must(straight.Side(1).RAM())[testgames.TraderChatter] == 0 {
			t.Error("no byte has crossed the cable")
		}
	})
}

func TestACartridgesClockIsKeptAsGambatteKeepsIt(t *testing.T) {
	hours := func(c emu.Console) byte { return must(c.RAM())[testgames.TraderHours] }
	gambatte, both := libretro.System{Core: testgames.Core(t, "gambatte")}, traders(t, true)
	for _, core := range testgames.RealLinkCores(t) {
		// The owners live nine hours apart, and set their clocks three and five hours ago.
		both[0].Clock, both[1].Clock = noon, noon.Add(9*time.Hour)
		var clocks [2][]byte
		for port, ago := range []time.Duration{3 * time.Hour, 5 * time.Hour} {
			clocks[port] = binary.LittleEndian.AppendUint64(nil, uint64(both[port].Clock.Add(-ago).Unix()))
			both[port].Battery, both[port].State = append(make([]byte, 8<<10), clocks[port]...), nil
		}
		system := libretro.System{Core: core}
		single := closing(t, must(system.Open(both[1].Config)))
		hold(single, bootFrames)
		both[1].State = must(single.Save(nil))
		p, err := system.OpenPair(both, 0)
		if single.Info().Name == "TGB Dual" {
			says(t, err, "clock", "SameBoy")
			continue
		}
		hold(closing(t, must(p, err)), bootFrames)
		trade(p)
		check(t, single.Restore(must(p.Side(1).Save(nil))))
		if !bytes.HasSuffix(must(single.Battery()), clocks[1]) {
			t.Error("the clock has changed on the way through the pair")
		}
		for port, want := range []byte{3, 5} {
			home := both[port].Config
			home.Battery, home.Linked = must(p.Side(port).Battery()), false
			usual := closing(t, must(gambatte.Open(home)))
			hold(usual, 30)
			if hours(p.Side(port)) != want || hours(usual) != want || !bytes.Equal(must(usual.Battery()), home.Battery) || len(home.Battery) != 8<<10+8 {
				t.Errorf("console %d shows %d hours when linked and %d on Gambatte, want %d", port+1, hours(p.Side(port)), hours(usual), want)
			}
		}
	}
}

func TestACoreThatCannotLinkNamesOneThatCan(t *testing.T) {
	t.Parallel()
	config, home := traders(t, false)[0].Config, t.TempDir()
	_, err := libretro.System{Core: testgames.LinkedCore(t, `-DIDENT="two_slots"`)}.Open(config)
	says(t, err, "Linked cannot link", "SameBoy")
	if !errors.Is(err, libretro.ErrCannotLink) {
		t.Errorf("got %v", err)
	}

	testgames.Core(t, "gambatte")
	system := libretro.System{Home: home}
	_, err = system.Open(config)
	says(t, err, "cannot link", "SameBoy")
	if !errors.Is(err, libretro.ErrNoCore) {
		t.Errorf("got %v", err)
	}
	check(t, os.Mkdir(filepath.Join(home, "cores"), 0o700))
	check(t, os.Rename(testgames.LinkedCore(t), filepath.Join(home, "cores", "sameboy_libretro"+libretro.LibraryExt())))
	if name := closing(t, must(system.Open(config))).Info().Name; name != "Linked" {
		t.Errorf("a console that is to be linked runs on %s", name)
	}
}

// BenchmarkPair times what a rollback repeats: a frame of two consoles that talk, and a state.
func BenchmarkPair(b *testing.B) {
	for _, core := range testgames.RealLinkCores(b) {
		b.Run(filepath.Base(core), func(b *testing.B) {
			p := closing(b, must(libretro.System{Core: core}.OpenPair(traders(b, false), 0)))
			hold(p, bootFrames)
			var state []byte
			for b.Loop() {
				hold(p, 1, emu.B)
				state = must(p.Save(state[:0]))
			}
		})
	}
}
