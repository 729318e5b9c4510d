package libretro_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

func TestPokes(t *testing.T) {
	t.Parallel()
	c := open(t, libretro.Config{Core: testgames.Core(t, "nestopia"), Game: testgames.NES(t)})
	const at = 0x300 // which the game leaves alone
	poke := func(op emu.PokeOp, offset, value uint32, bits int) emu.Poke {
		return emu.Poke{Op: op, Address: at + offset, Value: value, Bits: bits, Repeats: 1}
	}
	mark := poke(emu.PokeSet, 3, 9, 8)
	for name, test := range map[string]struct {
		pokes []emu.Poke
		want  []byte
	}{
		"a word":       {[]emu.Poke{poke(emu.PokeSet, 0, 0x0A0B0C0D, 32)}, []byte{0xD, 0xC, 0xB, 0xA}},
		"big-endian":   {[]emu.Poke{{Op: emu.PokeAdd, Address: at, Value: 0xFF, Bits: 16, BigEndian: true, Repeats: 1}}, []byte{2, 1, 3, 4}},
		"subtract":     {[]emu.Poke{poke(emu.PokeSubtract, 0, 2, 16)}, []byte{0xFF, 1, 3, 4}},
		"repeats":      {[]emu.Poke{{Op: emu.PokeSet, Address: at, Value: 7, Bits: 8, Repeats: 2, AddressStep: 2, ValueStep: 1}}, []byte{7, 2, 8, 4}},
		"half a byte":  {[]emu.Poke{{Op: emu.PokeSet, Address: at, Value: 0xAB, Bits: 4, Mask: 0xF0, Repeats: 2, AddressStep: 1}}, []byte{0xA1, 0x0A, 3, 4}},
		"equal":        {[]emu.Poke{poke(emu.PokeIfEqual, 1, 2, 8), mark}, []byte{1, 2, 3, 9}},
		"not unequal":  {[]emu.Poke{poke(emu.PokeIfUnequal, 1, 2, 8), mark, poke(emu.PokeSet, 0, 5, 8)}, []byte{5, 2, 3, 4}},
		"greater":      {[]emu.Poke{poke(emu.PokeIfGreater, 1, 1, 8), mark}, []byte{1, 2, 3, 9}},
		"not less":     {[]emu.Poke{poke(emu.PokeIfLess, 1, 1, 8), mark}, []byte{1, 2, 3, 4}},
		"over the end": {[]emu.Poke{{Op: emu.PokeSet, Address: 0x7FF, Bits: 32, Repeats: 2, AddressStep: 1 << 31}}, []byte{1, 2, 3, 4}},
	} {
		cheats := []emu.Cheat{{Poke: poke(emu.PokeSet, 0, 0x04030201, 32)}}
		for _, p := range test.pokes {
			cheats = append(cheats, emu.Cheat{Poke: p})
		}
		check(t, c.SetCheats(cheats))
		if idle(c, 1); !bytes.Equal(must(c.RAM())[at:at+4], test.want) {
			t.Errorf("%s: got % x, want % x", name, must(c.RAM())[at:at+4], test.want)
		}
	}

	for want, cheat := range map[string]emu.Cheat{
		"over 255":            {Code: strings.Repeat("A", 256)},
		"characters":          {Code: "%n\x00"},
		"either a code":       {},
		"past the 2048 bytes": {Poke: poke(emu.PokeSet, 2048, 0, 8)},
		"size":                {Poke: poke(emu.PokeSet, 0, 0, 24)},
		"repeats":             {Poke: emu.Poke{Op: emu.PokeSet, Bits: 8, Repeats: 1 << 31}},
	} {
		cheat.Name = "Lives"
		says(t, c.SetCheats([]emu.Cheat{cheat}), `"Lives"`, want)
	}
	says(t, c.SetCheats(make([]emu.Cheat, emu.MaxCheats+1)), "the most is 100")
	idle(c, 1)
}

func TestCodesReachTheCoreAndRollBack(t *testing.T) {
	for name, test := range map[string]struct {
		core string
		game func(testing.TB) string
		code string
	}{
		"a patch of the cartridge": {"nestopia", testgames.NES, "C055:05+0301:42"}, // the count of frames moves
		"a GameShark's":            {"gambatte", testgames.GB, "014210C0"},
		"a CodeBreaker's":          {"mgba", testgames.GBA, "33000100+0042"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := libretro.Config{Core: testgames.Core(t, test.core), Game: test.game(t), Clock: noon}
			plain, host, guest, pads := open(t, config), open(t, config), open(t, config), mash(1, 20)
			for _, c := range []*libretro.Console{host, guest} {
				check(t, c.SetCheats([]emu.Cheat{{Code: test.code}}))
			}
			if play(plain, pads, 0)[19] == play(host, pads, 0)[19] {
				t.Error("the code changed nothing")
			}
			state := must(host.Save(nil))
			want := play(host, pads, 0)
			for range 2 {
				check(t, guest.Restore(state))
				agree(t, play(guest, pads, 0), want)
			}
		})
	}
}
