package ngpc_test

import (
	"encoding/binary"
	"image"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
)

// beetle is Beetle NeoPop, which has the console's A on the pad's B.
type beetle struct{ *libretro.Console }

func (b beetle) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	if len(pads) > 0 && pads[0].Buttons&(emu.A|emu.B) != 0 && pads[0].Buttons&(emu.A|emu.B) != emu.A|emu.B {
		pads = []emu.Pad{{Buttons: pads[0].Buttons ^ (emu.A | emu.B)}}
	}
	return b.Console.Step(pads, want)
}

func openBeetle(t testing.TB, game, saveDir string) beetle {
	t.Helper()
	core := os.Getenv(beetleVariable)
	if core == "" {
		t.Skipf("fetched cartridge: set %s to the path of Beetle NeoPop's libretro core", beetleVariable)
	}
	c, err := libretro.Open(libretro.Config{Game: game, Core: core, SaveDir: saveDir, Clock: time.Unix(1e9, 0)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return beetle{c}
}

func writeFile(t testing.TB, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// beetleTiles returns Beetle's first 256 tiles after it has run source.
func beetleTiles(t *testing.T, source string) []byte {
	b := openBeetle(t, writeFile(t, t.TempDir(), "tiles.ngc", padded(512<<10, source+`
		ld xhl,0xA000
		ld xde,0x4000
		ld bc,0x1000
	copy:	ld a,(xhl+)
		ld (xde+),a
		djnz bc,copy`)), "")
	run(t, b, 5)
	return must(b.RAM())
}

func TestAGameThatCarriesTheLogoFindsItInVideoMemory(t *testing.T) {
	logo := beetleTiles(t, "")[0x1C0:][:64]
	c := start(t, slices.Concat(program(""), logo[:9], logo), nil)
	for i, want := range logo {
		if got := c.Peek(0xA1C0 + uint32(i)); got != want {
			t.Fatalf("byte %d is %#x, want %#x", i, got, want)
		}
	}
}

// borrowFont draws text as Beetle does until the test ends.
func borrowFont(t *testing.T) {
	own, tiles := *ngpc.Font, beetleTiles(t, "ld wa,0x0501 ; SYSFONTSET\nswi 1")
	t.Cleanup(func() { *ngpc.Font = own })
	for i := range len(own) * 8 {
		for x := 14; x >= 0; x -= 2 {
			ngpc.Font[i/8] = ngpc.Font[i/8]<<1 | uint64(binary.LittleEndian.Uint16(tiles[i*2:])>>x&1)
		}
	}
}

// differences counts the pixels that differ at the console's four bits a channel.
func differences(a, b *image.RGBA) (n int) {
	for y := range a.Rect.Dy() {
		for x := range a.Rect.Dx() {
			if p, q := a.RGBAAt(x, y), b.RGBAAt(x, y); (p.R^q.R)|(p.G^q.G)|(p.B^q.B) > 15 {
				n++
			}
		}
	}
	return n
}

// A tour presses each of its buttons in turn, and waits five seconds after each.
var tour = []emu.Buttons{0, emu.A, emu.A, emu.Start, emu.A, emu.A}

const stopFrames = 300

func tourPad(frame int) []emu.Pad {
	if frame%stopFrames >= 8 {
		return nil
	}
	return []emu.Pad{{Buttons: tour[frame/stopFrames%len(tour)]}}
}

func TestStillScreensMatchBeetle(t *testing.T) {
	borrowFont(t)
	// The stops of the tour that show a still screen, or one that Beetle reaches within
	// half a second. The rest depend on chance, or on how long the game took to load.
	all := []int{0, 1, 2, 3, 4, 5}
	for name, stops := range map[string][]int{
		"Stargunner.ngc":    {0, 1, 2, 4, 5},
		"kuroi_dokutsu.ngc": all,
		"BOMBERMAN.ngp":     {0, 1, 2, 3},
		"DYNAMATE.ngp":      all,
		"MIX!.ngp":          {0, 1, 4, 5},
		"POCKETRACE.ngp":    all,
		"SQRXZ.ngp":         all,
		"sodchess.ngp":      all,
		"PDROMS3.ngp":       all,
		"PDROMS401.ngp":     {0, 2, 3, 4, 5},
		"SAMPLE_LLVM.ngp":   all,
		"sample.ngp":        all,
		"out.ngp":           {0},
		"ROBOTRON.ngp":      {0},
		"asteroids.ngp":     {0, 3},
		"qbert.ngp":         {0},
	} {
		t.Run(name, func(t *testing.T) {
			theirs, ours := openBeetle(t, fetchedPath(t, name), ""), fetched(t, name)
			for stop := range slices.Max(stops) + 1 {
				// Beetle's processor is too fast, so look at a second of its frames.
				const window = 60
				var picture *image.RGBA
				for frame := range stopFrames {
					var want emu.Output
					if frame == stopFrames-window/2 {
						want = emu.Picture
					}
					if f := must(ours.Step(tourPad(stop*stopFrames+frame), want)); f.Picture != nil {
						picture = f.Picture
					}
				}
				fewest := len(picture.Pix)
				for frame := range stopFrames {
					if f := must(theirs.Step(tourPad(stop*stopFrames+frame), emu.Picture)); frame >= stopFrames-window && fewest > 0 {
						fewest = min(fewest, differences(picture, f.Picture))
					}
				}
				if fewest > 0 && slices.Contains(stops, stop) {
					t.Errorf("stop %d: %d pixels differ", stop, fewest)
				}
			}
		})
	}
}

func TestSavesGoToBeetleAndBack(t *testing.T) {
	// Beetle keeps only what is written inside the file.
	cartridge := testcarts.Trader(0)
	cartridge = append(cartridge, slices.Repeat([]byte{0xFF}, 512<<10-len(cartridge))...)
	dir := t.TempDir()
	game := writeFile(t, dir, "trader.ngc", cartridge)
	b := openBeetle(t, game, dir)
	run(t, b, 3)
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}

	ours := start(t, cartridge, must(os.ReadFile(filepath.Join(dir, "trader.flash"))))
	run(t, ngpc.Link(ours, start(t, testcarts.Trader(1), nil)), testcarts.TradeFrames)
	if o := testcarts.ReadTrade(must(ours.RAM())); !o.Loaded || !o.Traded {
		t.Fatalf("with Beetle's save: %+v", o)
	}

	writeFile(t, dir, "trader.flash", must(ours.Battery()))
	b = openBeetle(t, game, dir)
	run(t, b, 3)
	if o := testcarts.ReadTrade(must(b.RAM())); !o.Loaded || o.Value != testcarts.TraderValues[1] {
		t.Errorf("Beetle with our save: %+v", o)
	}
}

// BenchmarkStargunner times the game's first level. Each console replays the same
// five seconds, with A held to fire.
func BenchmarkStargunner(b *testing.B) {
	const name, toLevel = "Stargunner.ngc", 5 * stopFrames
	firing := []emu.Pad{{Buttons: emu.A}, {Buttons: emu.A}}
	reachLevel := func(c emu.Console) {
		for frame := range toLevel {
			must(c.Step(slices.Repeat(tourPad(frame), 2), 0))
		}
	}
	restore := func(b *testing.B, c emu.Console, state []byte) {
		if err := c.Restore(state); err != nil {
			b.Fatal(err)
		}
	}
	frames := func(b *testing.B, c emu.Console, want emu.Output) {
		reachLevel(c)
		level := must(c.Save(nil))
		for frame := 1; b.Loop(); frame++ {
			if must(c.Step(firing, want)); frame%stopFrames == 0 {
				restore(b, c, level)
			}
		}
	}
	b.Run("Beetle", func(b *testing.B) { frames(b, openBeetle(b, fetchedPath(b, name), ""), emu.Picture|emu.Sound) })
	b.Run("frame", func(b *testing.B) { frames(b, fetched(b, name), emu.Picture|emu.Sound) })
	b.Run("unseen frame", func(b *testing.B) { frames(b, fetched(b, name), 0) })
	// One restore, then eight frames of both consoles, each saved and the last shown.
	b.Run("roll a pair back 8", func(b *testing.B) {
		pair := ngpc.Link(fetched(b, name), fetched(b, name))
		pair.Show(ngpc.First)
		reachLevel(pair)
		level := must(pair.Save(nil))
		state := slices.Clone(level)
		for round := 1; b.Loop(); round++ {
			restore(b, pair, state)
			for _, want := range [8]emu.Output{7: emu.Picture | emu.Sound} {
				must(pair.Step(firing, want))
				state = must(pair.Save(state[:0]))
			}
			if round%(stopFrames/8) == 0 {
				state = append(state[:0], level...)
			}
		}
		b.ReportMetric(float64(len(level)), "state-bytes")
	})
}
