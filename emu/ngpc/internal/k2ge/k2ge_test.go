package k2ge

import (
	"bytes"
	"fmt"
	"image"
	"math/rand/v2"
	"testing"
)

const white, red, green, blue, grey = 0xFFF, 0x00F, 0x0F0, 0xF00, 0x555

type screen struct {
	Chip
	picture *image.RGBA
}

// newScreen has a solid tile 1, and a tile 257 with only its top left pixel set.
// Sprites are red, plane 1 is green, plane 2 blue and the outside grey.
func newScreen(mono bool) *screen {
	s := &screen{picture: image.NewRGBA(image.Rect(0, 0, Width, Height))}
	s.Reset(mono)
	s.poke(0xA010, bytes.Repeat([]byte{0x55}, 16)...)
	s.poke(0xB010, 0x00, 0x40)
	for addr, colour := range map[uint32]int{0x8202: red, 0x8282: green, 0x8302: blue, 0x83F2: grey} {
		s.poke(addr, byte(colour), byte(colour>>8))
	}
	s.poke(0x8012, 1)
	return s
}

func (s *screen) poke(addr uint32, values ...byte) {
	for i, v := range values {
		s.Write(addr+uint32(i), v)
	}
}

func (s *screen) lines(n int) {
	for range n {
		s.EndLine(s.picture)
	}
}

func (s *screen) at(x, y int) int {
	c := s.picture.RGBAAt(x, y)
	if c.A != 0xFF || c.R%17+c.G%17+c.B%17 != 0 {
		return -1
	}
	return int(c.R/17) | int(c.G/17)<<4 | int(c.B/17)<<8
}

type pixels map[[2]int]int

func (s *screen) expect(t *testing.T, want pixels) {
	t.Helper()
	for p, colour := range want {
		if got := s.at(p[0], p[1]); got != colour {
			t.Errorf("pixel %v is %03X, want %03X", p, got, colour)
		}
	}
}

func TestPictures(t *testing.T) {
	type pokes map[uint32][]byte
	for _, c := range []struct {
		name  string
		mono  bool
		pokes pokes
		want  pixels
	}{
		{"background", false, pokes{0x8118: {3}, 0x83E6: {0x21, 0x03}}, pixels{{0, 0}: 0x321, {159, 151}: 0x321}},
		{"planes wrap as they scroll", false, pokes{0x9000: {1}, 0x8032: {253, 250}},
			pixels{{2, 6}: white, {3, 5}: white, {3, 6}: green, {10, 13}: green, {11, 13}: white}},
		{"tile flips", false, pokes{0x9800: {1, 0x01, 1, 0x81, 1, 0x41, 1, 0xC1}},
			pixels{{0, 0}: blue, {1, 0}: white, {15, 0}: blue, {16, 7}: blue, {31, 7}: blue, {24, 0}: white}},
		{"palettes", false, pokes{0x9000: {1, 0x1E}, 0x82FA: {0x12}, 0x8800: {1, 0x18, 8, 0}, 0x8C00: {2}, 0x8212: {0x34}},
			pixels{{0, 0}: 0x012, {8, 0}: 0x034}},
		{"plane 1 in front", false, pokes{0x9000: {1}, 0x9800: {1}}, pixels{{0, 0}: green}},
		{"plane 2 in front", false, pokes{0x9000: {1}, 0x9800: {1}, 0x8030: {0x80}}, pixels{{0, 0}: blue}},
		{"sprite priorities", false, pokes{
			0x8800: {1, 0x00, 0, 0, 1, 0x08, 8, 0, 1, 0x10, 16, 0, 1, 0x18, 24, 0},
			0x9000: {1, 1, 1, 1, 1, 1, 1, 1}, 0x9800: {1, 0x81, 1, 0x81, 1, 0x81, 1, 0x81}},
			pixels{{1, 0}: white, {8, 0}: green, {9, 0}: red, {15, 0}: blue, {16, 0}: green, {23, 0}: red, {24, 0}: red}},
		{"the first sprite wins", false, pokes{0x8800: {1, 0x18, 0, 0, 1, 0x18, 4, 0}, 0x8C01: {1}, 0x820A: {0x77}},
			pixels{{7, 0}: red, {8, 0}: 0x077}},
		{"chains through a hidden sprite", false, pokes{0x8800: {1, 0, 50, 60, 1, 0x1F, 246, 5, 1, 0x1D, 1, 9}, 0x8020: {2, 3}},
			pixels{{42, 68}: red, {43, 12}: red, {52, 63}: white}},
		{"sprites wrap", false, pokes{0x8800: {1, 0x18, 250, 249, 1, 0x18, 159, 151}},
			pixels{{1, 0}: red, {2, 0}: white, {0, 1}: white, {159, 151}: red}},
		{"window", false, pokes{0x8002: {10, 20, 30, 40}},
			pixels{{9, 20}: grey, {10, 19}: grey, {10, 20}: white, {39, 59}: white, {40, 59}: grey, {39, 60}: grey}},
		{"negative", false, pokes{0x9000: {1}, 0x8012: {0x81}, 0x8004: {100}}, pixels{{0, 0}: 0xF0F, {8, 0}: 0, {100, 0}: 0xAAA}},
		{"monochrome shades", true, pokes{
			0x9000: {1, 0x1E, 1, 0x20}, 0x8109: {2}, 0x810D: {4}, 0x8118: {0x81}, 0x8800: {1, 0x38, 16, 0}, 0x8105: {6}},
			pixels{{0, 0}: 0xBBB, {8, 0}: 0x777, {16, 0}: 0x333, {24, 0}: 0xDDD}},
		{"monochrome tint", true, pokes{0x9800: {1, 0x20}, 0x8115: {3}, 0x83D6: {0x45, 0x06}, 0x8118: {0x07}},
			pixels{{0, 0}: 0x645, {8, 0}: white}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScreen(c.mono)
			s.lines(Lines)
			for addr, values := range c.pokes {
				s.poke(addr, values...)
			}
			s.lines(2 * Lines)
			s.expect(t, c.want)
		})
	}
}

func TestRasterEffects(t *testing.T) {
	s := newScreen(false)
	s.poke(0x9000, 1)
	s.lines(2)
	s.poke(0x8032, 4)
	s.lines(2)
	s.poke(0x8282, 0x0F)
	s.lines(1)
	s.poke(0x8004, 0)
	s.lines(1)
	s.expect(t, pixels{{7, 2}: green, {7, 3}: white, {0, 3}: green, {0, 4}: red, {0, 5}: grey})
}

func TestSignalsAndStatus(t *testing.T) {
	for _, enabled := range []byte{0x00, 0x40, 0x80, 0xC0} {
		s := newScreen(false)
		s.poke(0x8000, enabled)
		for n := 1; n <= Lines; n++ {
			line := n % Lines
			var want Signals
			if line == 152 {
				want = VBlank | VInt*Signals(enabled>>7)
			} else if line <= 150 || line == 198 {
				want = HInt * Signals(enabled>>6&1)
			}
			got := s.EndLine(nil)
			if got != want || int(s.Read(0x8009, 0)) != line || (s.Read(0x8010, 0) == 0x40) != (line >= 152) {
				t.Fatalf("enabled %02X, line %d: signals %b, want %b; status %02X", enabled, line, got, want, s.Read(0x8010, 0))
			}
		}
	}
}

func TestRegisters(t *testing.T) {
	s := newScreen(false)
	for _, c := range []struct {
		write uint32
		value byte
		read  uint32
		want  byte
	}{
		{0x8006, 1, 0x8006, 0xC6}, {0x8008, 1, 0x8008, 103}, {0x8201, 0xFF, 0x8201, 0x0F}, {0x8101, 0xFA, 0x8101, 2},
		{0x8400, 0, 0x8400, 7}, {0xBFFF, 9, 0xBFFF, 9},
		{0x87E2, 0x80, 0x87E2, 0}, {0x87F0, 0xAA, 0x87E2, 0}, {0x87E2, 0x80, 0x87E2, 0x80},
		{0x87F0, 0x55, 0x87E2, 0x80}, {0x87E2, 0, 0x87E2, 0x80},
		{0x8004, 5, 0x8004, 5}, {0x87E0, 0x53, 0x8004, 5}, {0x87E0, 0x52, 0x8004, 0xFF},
	} {
		s.Write(c.write, c.value)
		if got := s.Read(c.read, 100); got != c.want {
			t.Errorf("%04X: read %02X", c, got)
		}
	}
}

func noise(seed byte) *screen {
	s := newScreen(false)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(s.mem[:])
	s.poke(0x8002, 0, 0, Width, Height)
	return s
}

func TestUnseenFramesLeaveTheSameStateAndRestoreToTheSamePicture(t *testing.T) {
	for seed := range byte(8) {
		seen, unseen, restored := noise(seed), noise(seed), noise(99)
		restored.lines(1)
		seen.lines(Lines)
		for range Lines {
			unseen.EndLine(nil)
		}
		state := unseen.Save(nil)
		if !bytes.Equal(state, seen.Save(nil)) {
			t.Fatal("drawing changed the state")
		}
		if err := restored.Restore(state); err != nil {
			t.Fatal(err)
		}
		seen.lines(Lines)
		if n := testing.AllocsPerRun(1, func() { restored.lines(Lines) }); n != 0 {
			t.Errorf("a frame allocates %v times", n)
		}
		if !bytes.Equal(seen.picture.Pix, restored.picture.Pix) {
			t.Fatal("the restored chip draws another picture")
		}
	}
}

func FuzzRestore(f *testing.F) {
	state := noise(1).Save(nil)
	f.Add(state)
	f.Add(state[1:])
	f.Add(bytes.Repeat([]byte{0xFF}, StateSize))
	f.Add(bytes.Repeat([]byte{0xC6}, StateSize))
	f.Fuzz(func(t *testing.T, state []byte) {
		s := newScreen(false)
		if s.Restore(state) != nil {
			state = newScreen(false).Save(nil)
		}
		if !bytes.Equal(s.Save(nil), state) {
			t.Fatal("the state is neither the new one nor the old")
		}
		s.lines(Lines)
	})
}

func BenchmarkFrame(b *testing.B) {
	s := noise(1)
	for _, picture := range []*image.RGBA{s.picture, nil} {
		b.Run(fmt.Sprint("seen=", picture != nil), func(b *testing.B) {
			for b.Loop() {
				for range Lines {
					s.EndLine(picture)
				}
			}
		})
	}
}
