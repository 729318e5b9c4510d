package gamefile

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
)

func pad(text string, size int) string { return text + strings.Repeat("\x00", size-len(text)) }

func noise(size int) string {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	return string(data)
}

var iNES, nes2 = pad("NES\x1a\x01\x01", 16), pad("NES\x1a\x01\x01\x00\x08", 16)

func TestHeadersDoNotMatter(t *testing.T) {
	rom, copier := noise(0x8000), pad("\x04", 512)
	sega := rom[:0x100] + "SEGA" + rom[0x104:]
	var smd []byte
	for block := range slices.Chunk([]byte(sega), 0x4000) {
		for _, first := range []int{1, 0} {
			for i := first; i < len(block); i += 2 {
				smd = append(smd, block[i])
			}
		}
	}
	for _, c := range []struct{ name, stored, header, body, console string }{
		{"a.nes", iNES + rom, iNES, rom, NES},
		{"a.rom", nes2 + rom, nes2, rom, NES},
		{"a.fds", pad("FDS\x1a\x01", 16) + rom, pad("FDS\x1a\x01", 16), rom, NES},
		{"a.lnx", pad("LYNX", 64) + rom, pad("LYNX", 64), rom, Lynx},
		{"a.a78", pad("\x03ATARI7800", 128) + rom, pad("\x03ATARI7800", 128), rom, Atari7800},
		{"a.sfc", rom, "", rom, SNES},
		{"a.smc", copier + rom, "", rom, SNES},
		{"a.pce", copier + rom, "", rom, PCEngine},
		{"a.sms", copier + rom, "", rom, MasterSystem},
		{"a.smd", copier + string(smd), "", sega, MegaDrive},
		{"a.bin", copier + string(smd), "", sega, MegaDrive},
		{"a.gen", copier + sega, "", sega, MegaDrive},
		{"a.md", sega + copier, "", sega + copier, MegaDrive},
		{"a.bin", copier + rom, "", copier + rom, ""},
		{"a.gba", copier + rom, "", copier + rom, GameBoyAdvance},
		{"a.v64", "\x37\x80\x40\x12badc", "", "\x80\x37\x12\x40abcd", N64},
		{"a.n64", "\x40\x12\x37\x80dcba", "", "\x80\x37\x12\x40abcd", N64},
	} {
		f := must(Load(folder(t, c.name, c.stored)))
		if f.Hash != hashOf([]byte(c.body)) || string(f.Header) != c.header || string(f.Data) != c.header+c.body || f.Console != c.console {
			t.Errorf("%s has the hash %s, the header %q and %d bytes, and is for %q", c.name, f.Hash, f.Header, len(f.Data), f.Console)
		}
		if !f.Answers(hashOf([]byte(c.stored))) {
			t.Errorf("%s is not found by its hash of version 1", c.name)
		}
	}
}

func TestAnotherMachinesHeader(t *testing.T) {
	for _, own := range []string{iNES, ""} {
		path := folder(t, "a.nes", own+"abc")
		for _, header := range []string{nes2, ""} {
			if f := must(LoadWith(path, emu.Overrides{ReplaceHeader: true, Header: header})); string(f.Data) != header+"abc" || f.Hash != abc {
				t.Errorf("%q in place of %q gives %+v", header, own, f)
			}
		}
		if _, err := LoadWith(path, emu.Overrides{ReplaceHeader: true, Header: nes2 + "code"}); err == nil {
			t.Error("a header may bring code with it")
		}
	}
}

func FuzzDump(f *testing.F) {
	f.Add("nes", []byte(iNES+"abc"))
	f.Add("smd", []byte(noise(0x4200)))
	f.Add("v64", []byte("\x37\x80\x40\x12b"))
	f.Fuzz(func(t *testing.T, ext string, data []byte) {
		before := bytes.Clone(data)
		header, body := splitDump(ext, data)
		if lost := len(data) - len(header) - len(body); lost != 0 && lost != copierHeader || !bytes.Equal(data, before) {
			t.Errorf("%d bytes are lost, or the dump has changed", lost)
		}
	})
}
