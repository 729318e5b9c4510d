package ngpc_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func start(t testing.TB, cartridge, battery []byte) *ngpc.Console {
	t.Helper()
	c, err := ngpc.New(ngpc.Config{Cartridge: cartridge, Battery: battery})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func run(t testing.TB, c emu.Console, frames int, pads ...emu.Pad) {
	t.Helper()
	for range frames {
		if _, err := c.Step(pads, 0); err != nil {
			t.Fatal(err)
		}
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	good := testcarts.Trader(0)
	save := flashFile(0x278000, make([]byte, 256))
	for name, test := range map[string]struct {
		cartridge, battery []byte
		says               string
	}{
		"empty":            {nil, nil, "not a Neo Geo Pocket cartridge"},
		"text":             {bytes.Repeat([]byte("hello "), 100), nil, "not a Neo Geo Pocket cartridge"},
		"too large":        {slices.Concat(good, make([]byte, ngpc.MaxCartridge)), nil, "the largest has 4194304"},
		"half a header":    {good[:0x20], nil, "truncated"},
		"only a header":    {good[:0x40], nil, "truncated"},
		"starts in RAM":    {slices.Concat(good[:0x1E], []byte{0}, good[0x1F:]), nil, "outside any cartridge"},
		"another save":     {good, make([]byte, 8192), "not a Neo Geo Pocket .flash file"},
		"half a save":      {good, save[:100], "truncated: it has 100 of its 272 bytes"},
		"save for RAM":     {good, flashFile(0x4000, []byte{1}), "0x004000"},
		"save off the end": {good, flashFile(0x3FFFFF, []byte{1, 2}), "outside any cartridge"},
	} {
		if _, err := ngpc.New(ngpc.Config{Cartridge: test.cartridge, Battery: test.battery}); err == nil || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAStoppedGameSaysWhyAndKeepsItsSave(t *testing.T) {
	save := flashFile(0x278000, bytes.Repeat([]byte{7}, 256))
	for source, says := range map[string]string{
		"nop\ndb 0xC8,0x00":   "undefined opcode at 0x200041",
		"jp 0x210000":         "ran to 0x210000, past the end of its 69 bytes",
		"nop\ndb 0xFF":        "erased memory at 0x200041",
		"jp 0xFF4000":         "0xFF4000, which is no documented routine",
		"ld (0x6E),0\nbios 0": "switched it off",
	} {
		c := start(t, testcarts.Assemble("BAD", source), save)
		state := must(c.Save(nil))
		for range 2 {
			if _, err := c.Step(nil, emu.Picture); !errors.Is(err, ngpc.ErrStopped) || !strings.Contains(err.Error(), says) {
				t.Errorf("%q: %v", source, err)
			}
		}
		if !bytes.Equal(must(c.Battery()), save) {
			t.Errorf("%q: the save changed", source)
		}
		if c.Restore(state) != nil || !bytes.Equal(must(c.Save(nil)), state) {
			t.Errorf("%q: it cannot be rewound", source)
		}
	}
}

func TestResetKeepsTheSave(t *testing.T) {
	c := start(t, testcarts.Trader(1), nil)
	run(t, c, 5)
	if o := testcarts.ReadTrade(must(c.RAM())); o.Loaded || !c.Saving() {
		t.Fatalf("a new game is %+v, saving: %v", o, c.Saving())
	}
	if err := c.Reset(); err != nil {
		t.Fatal(err)
	}
	run(t, c, 30)
	if o := testcarts.ReadTrade(must(c.RAM())); !o.Loaded || o.Value != testcarts.TraderValues[1] || c.Saving() {
		t.Errorf("after reset it is %+v, saving: %v", o, c.Saving())
	}
}

func TestABadStateChangesNothing(t *testing.T) {
	pair := ngpc.Link(start(t, testcarts.Trader(0), nil), start(t, testcarts.Trader(1), nil))
	swapped := ngpc.Link(start(t, testcarts.Trader(1), nil), start(t, testcarts.Trader(0), nil))
	alone := start(t, testcarts.Trader(0), nil)
	for _, test := range [][3]emu.Console{{pair, swapped, alone}, {alone, swapped.Console(0), pair}} {
		c := test[0]
		run(t, c, 3)
		old := must(c.Save(nil))
		run(t, c, 60)
		want := must(c.Fingerprint())
		for name, state := range map[string][]byte{
			"empty":             nil,
			"half":              old[:len(old)/2],
			"a byte short":      old[:len(old)-1],
			"a byte long":       slices.Concat(old, []byte{0}),
			"a later version":   slices.Concat([]byte{old[0] + 1}, old[1:]),
			"another cartridge": must(test[1].Save(nil)),
			"another machine":   must(test[2].Save(nil)),
		} {
			if c.Restore(state) == nil || must(c.Fingerprint()) != want {
				t.Errorf("%T took a state that is %s", c, name)
			}
		}
	}
}

// FuzzRestore damages a good state, since few random ones get past the header.
func FuzzRestore(f *testing.F) {
	pair := mixedPair(f)
	run(f, pair, 5)
	good := must(pair.Save(nil))
	f.Add(uint(20), []byte{0xFF, 0xFF, 0x7F})
	f.Add(uint(0x3070), bytes.Repeat([]byte{0xC5}, 100))
	f.Fuzz(func(t *testing.T, at uint, damage []byte) {
		state := bytes.Clone(good)
		copy(state[at%uint(len(state)):], damage)
		if pair.Restore(state) != nil {
			return
		}
		if _, err := pair.Step(nil, emu.Picture|emu.Sound); err != nil && !errors.Is(err, ngpc.ErrStopped) {
			t.Fatal(err)
		}
		if err := pair.Restore(must(pair.Save(nil))); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzCartridge(f *testing.F) {
	f.Add(testcarts.Trader(0), flashFile(0x278000, []byte{1, 2, 3}))
	f.Add(testcarts.Exchange(testcarts.Own, 1), []byte{})
	f.Fuzz(func(t *testing.T, cartridge, battery []byte) {
		c, err := ngpc.New(ngpc.Config{Cartridge: cartridge, Battery: battery})
		if err != nil {
			return
		}
		for range 3 {
			if _, err := c.Step(nil, emu.Picture|emu.Sound); err != nil && !errors.Is(err, ngpc.ErrStopped) {
				t.Fatal(err)
			}
		}
		again := start(t, cartridge, must(c.Battery()))
		if err := again.Restore(must(c.Save(nil))); err != nil || must(again.Fingerprint()) != must(c.Fingerprint()) {
			t.Fatalf("its own state does not restore: %v", err)
		}
	})
}
