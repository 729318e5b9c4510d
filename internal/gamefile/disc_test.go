package gamefile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func cueOf(track string) string {
	return "FILE \"" + track + "\" BINARY\n  TRACK 01 MODE1/2048\n    INDEX 01 00:00:00\n"
}

func TestADiscFindsItsConsole(t *testing.T) {
	const mixed = "FILE a.bin BINARY\nTRACK 01 AUDIO\nINDEX 01 00:00:00\nTRACK 02 MODE1/2048\nINDEX 00 00:04:00\nINDEX 01 00:06:00"
	const split = "FILE 1.bin BINARY\nTRACK 01 AUDIO\nINDEX 01 00:00:00\nFILE 2.bin BINARY\nTRACK 02 MODE1/2352\nINDEX 01 00:00:00"
	volume := func(system string) string { return pad("", 16*2048) + "\x01CD001\x01\x00" + system }
	pce := pad("", 2048+32) + "PC Engine CD-ROM SYSTEM"
	pbp := pad("\x00PBP", 0x24) + "\x28\x00\x00\x00"
	for _, c := range []struct {
		console string
		files   []string
	}{
		{PlayStation, []string{"a.cue", cueOf("a.bin"), "a.bin", volume("PLAYSTATION") + " SEGA SEGASATURN"}},
		{PlayStation2, []string{"a.iso", volume("PLAYSTATION") + "\x00BEA01\x01"}},
		{PSP, []string{"a.iso", volume("PSP GAME")}},
		{NeoGeoCD, []string{"a.iso", volume("") + "IPL.TXT;1"}},
		{PCEngineCD, []string{"a.cue", mixed, "a.bin", pad("SEGADISCSYSTEM", 300*2352+150*2048) + pce}},
		{PCEngineCD, []string{"a.zip", pack("a.cue", mixed, "a.bin", pad("", 300*2352+150*2048)+pce)}},
		{PCFX, []string{"a.cue", split, "1.bin", "sound", "2.bin", pad("", 16) + "PC-FX:Hu_CD-ROM"}},
		{MegaCD, []string{"a.m3u", "a.cue", "a.cue", cueOf("a.bin"), "a.bin", "SEGADISCSYSTEM"}},
		{MegaCD, []string{"a.bin", pad("SEGADISCSYSTEM", 0x100) + "SEGA MEGA DRIVE"}},
		{ThreeDO, []string{"a.iso", "\x01ZZZZZ\x01"}},
		{GameCube, []string{"a.iso", pad("", 0x1c) + "\xc2\x33\x9f\x3d"}},
		{Dreamcast, []string{"a.gdi", "1\n1 0 4 2352 a.bin 0", "a.bin", "1"}},
		{PlayStation, []string{"a.pbp", pbp + "PSISOIMG0000"}},
		{PSP, []string{"a.pbp", pbp}},
		{PCEngineCD, []string{"a.chd", testdata("pce-lzma.chd")}},
		{PCEngineCD, []string{"a.zip", pack("a.chd", testdata("pce-zlib.chd"))}},
		{Saturn, []string{"a.m3u", "a.chd", "a.chd", testdata("saturn.chd")}},
		{"", []string{"a.chd", testdata("saturn.chd")[:200]}},
		{"", []string{"a.iso", volume("LINUX")}},
	} {
		path := folder(t, c.files...)
		content := must(Open(path))
		content.Close()
		if listed := must(Cache("").Scan(t.Context(), []string{filepath.Dir(path)}, nil)); content.Console() != c.console || listed[0].Console != c.console {
			t.Errorf("%s is for %q and listed for %q, want %q", c.files[0], content.Console(), listed[0].Console, c.console)
		}
	}
}

func TestACoreIsGivenACleanSheet(t *testing.T) {
	const track = "Café 1.bin"
	clean := cueOf(track)
	want := must(Load(folder(t, "a.cue", clean, track, "data"))).Hash
	for _, text := range []string{
		clean,
		"\uFEFF" + clean,
		strings.ReplaceAll(clean, "\n", "\r") + "\x1a",
		strings.ReplaceAll(clean, "\n", " \t\r\n\r\n"),
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"My disc\nTITLE \"x\"\nfile\u00a0“" + track + "”  binary\ntrack 01\tmode1/2048\nindex 01 00:00:00",
		cueOf("CAFÉ 1.BIN"), cueOf("Cafe\u0301 1.bin"), cueOf("Caf\xe9 1.bin"),
		cueOf(`.\` + track), cueOf(`C:\Rips\` + track), cueOf("/home/nobody/" + track),
	} {
		for _, path := range []string{
			folder(t, "a.cue", text, track, "data", "a.sbi", "key"),
			folder(t, "a.zip", pack("d/a.cue", text, "d/"+track, "data", "d/a.sbi", "key")),
		} {
			c := must(Open(path))
			placed := must(c.Place(t.TempDir()))
			beside := func(name string) string { return string(must(os.ReadFile(filepath.Join(filepath.Dir(placed), name)))) }
			// Windows and macOS find a track under the sheet's own spelling.
			if got := beside("a.cue"); !sameName(got, clean) || got != string(must(c.Bytes())) || beside(strings.Split(got, `"`)[1]) != "data" || beside("a.sbi") != "key" {
				t.Errorf("for %q the core is given %q", text, got)
			}
			if c.Close(); must(Load(path)).Hash != want {
				t.Errorf("%q has another hash", text)
			}
			if stays := text == clean && extension(path) == "cue"; stays && placed != path {
				t.Errorf("a clean sheet is moved to %s", placed)
			}
		}
	}
}

func TestDiscsInFoldersKeepTheirOwnTracks(t *testing.T) {
	path := folder(t, "a.m3u", "\"D:\\games\\ONE\\disc.cue\"\r\ntwo\\disc.cue|Two\r\n",
		"one/disc.cue", cueOf("t.bin"), "one/t.bin", "1", "two/disc.cue", cueOf("t.bin"), "two/t.bin", "2")
	c := must(Open(path))
	defer c.Close()
	placed := must(c.Place(t.TempDir()))
	again := must(Open(placed))
	defer again.Close()
	if must(Load(placed)).Hash != must(Load(path)).Hash || !again.staysPut() {
		t.Errorf("the core is given %q", must(os.ReadFile(placed)))
	}
	if first := must(c.FirstDisc().Place(t.TempDir())); must(Load(first)).Hash != must(Load(filepath.Join(filepath.Dir(path), "one/disc.cue"))).Hash {
		t.Errorf("the first disc is %s", first)
	}
}

func FuzzSheet(f *testing.F) {
	f.Add(cueOf("a.bin") + "REM SESSION 02\nFLAGS DCP\nPREGAP 0:2:0")
	f.Add("1\n1 0 4 2352 a.bin 0")
	f.Fuzz(func(t *testing.T, text string) {
		for ext := range sheets {
			s, err := parseSheet(ext, []byte(text))
			if err != nil {
				continue
			}
			names := slices.Repeat([]string{"a b.bin"}, len(s.names))
			again, err := parseSheet(ext, []byte(s.text(names)))
			if err != nil || again.clean != s.clean || !slices.Equal(again.names, names) || !slices.Equal(again.dataTracks, s.dataTracks) {
				t.Errorf("%s: the clean sheet %q reads as %+v, %v", ext, s.text(names), again, err)
			}
		}
	})
}

func FuzzDiscHeader(f *testing.F) {
	f.Add([]byte(testdata("saturn.chd")))
	f.Add([]byte(testdata("pce-zlib.chd")))
	f.Add([]byte(pad("\x00PBP", 0x28)))
	f.Fuzz(func(t *testing.T, image []byte) {
		read := func(offset int64, size int) []byte {
			if size < 0 || size > 64<<20 {
				t.Fatalf("%d bytes are asked for", size)
			}
			if offset < 0 || offset > int64(len(image)) {
				return nil
			}
			return image[offset:min(int(offset)+size, len(image))]
		}
		chdConsole(read)
		pbpConsole(read)
	})
}
