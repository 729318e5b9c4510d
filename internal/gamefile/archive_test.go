package gamefile

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func testdata(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want %q", err, word)
		}
	}
}

func TestWhichFilesOfAnArchiveAreGames(t *testing.T) {
	long, megaDrive := strings.Repeat("; line\n", 999), pad("", 128<<10)
	for want, files := range map[string][]string{
		"pack.nes":                 {"q.nes", "1", "src/main.s", long, "src/pads.s", ";", "Makefile", "all:", "tiles.chr", long},
		"pack.sg":                  {"q.sg", "1", "main.asm", long, "a.inc", ";", "b.inc", ";"},
		"pack.bin":                 {"q.bin", "1", "main.asm", long, "Makefile", "all:"},
		"pack.md":                  {"q.md", megaDrive, "CONTROLS.md", long},
		"a.gb b.md":                {"a.gb", "1", "b.md", megaDrive, "CONTROLS.md", long},
		"q (E).bin q (U) [!].bin":  {"q (E).bin", "1", "q (U) [!].bin", "2"},
		"one.cue two.cue":          {"one.cue", cueOf("1.bin"), "1.bin", "1", "two.cue", cueOf("2.bin"), "2.bin", "2"},
		"pack.zip":                 {"u1.bin", "1", "u2.bin", "2"},
		"pack.zip of chance names": {"u1.col", "1", "u2.bin", pad("", 64), "u3.c", pad("", 64), "u4.h", pad("", 64)},
	} {
		var got []string
		for _, f := range must(Cache("").Scan(t.Context(), []string{filepath.Dir(folder(t, "pack.zip", pack(files...)))}, nil)) {
			got = append(got, f.Name+"."+f.Ext)
		}
		if strings.Join(got, " ") != strings.TrimSuffix(want, " of chance names") {
			t.Errorf("got %q, want %s", got, want)
		}
	}
}

func TestSeveralGamesInAnArchive(t *testing.T) {
	for name, content := range map[string]string{
		"#1.7z":  testdata("two.7z"),
		"#1.zip": pack("roms/Pong (E).nes", "abd", "roms/Pong (U).nes", "abc"),
	} {
		path := folder(t, name, content)
		dirs := []string{filepath.Dir(path)}
		games := must(Cache("").Scan(t.Context(), dirs, nil))
		if len(games) != 2 || games[0].Name != "Pong (E)" || games[1].Hash != abc {
			t.Fatalf("%s lists %+v", name, games)
		}
		for _, f := range []*File{must(Cache("").Find(t.Context(), dirs, abc)), must(Load(games[1].Path)), must(Load(path + "#pong (u).NES"))} {
			if string(f.Data) != "abc" || f.Name != "Pong (U)" || LoosePath(f.Path) != filepath.Join(dirs[0], "Pong (U).nes") {
				t.Errorf("%s gives %+v", name, f)
			}
		}
		if files := Paths(games[1].Path); !slices.Equal(files, []string{path}) {
			t.Errorf("%s is made of %q", name, files)
		}
		_, err := Load(path)
		wantError(t, err, "holds 2 games", name+"#", "Pong (U).nes")
		_, err = Load(path + "#Tennis.nes")
		wantError(t, err, `no game named "Tennis.nes"`, "Pong (U).nes")
	}
}

// sevenZip returns a 7z that stores data as a.nes, and claims that it unpacks to size.
func sevenZip(data string, size uint64) string {
	u64 := func(n uint64) string { return string(binary.LittleEndian.AppendUint64(nil, n)) }
	crc := func(s string) string { return u64(uint64(crc32.ChecksumIEEE([]byte(s))))[:4] }
	header := "\x01\x04\x06\x00\x01\x09\xff" + u64(uint64(len(data))) + "\x00\x07\x0b\x01\x00\x01\x01\x00\x0c\xff" + u64(size) +
		"\x00\x08\x0a\x01" + crc(data) + "\x00\x00\x05\x01\x11\x0d\x00a\x00.\x00n\x00e\x00s\x00\x00\x00\x00\x00"
	start := u64(uint64(len(data))) + u64(uint64(len(header))) + crc(header)
	return archiveMagic["7z"] + "\x00\x04" + crc(start) + start + data + header
}

func TestDamagedArchivesAreNamed(t *testing.T) {
	if f := must(Load(folder(t, "a.7z", sevenZip("abc", 3)))); f.Hash != abc {
		t.Fatalf("a whole one gives %+v", f)
	}
	two := testdata("two.7z")
	for content, want := range map[string]string{
		strings.Replace(testdata("stored.7z"), "abc", "abd", 1): "checksum",
		two[:len(two)-9]:           "cannot be unpacked",
		testdata("locked.7z"):      "password",
		sevenZip("abc", 4):         "cannot be unpacked",
		sevenZip("abc", MaxSize+1): "512 MiB",
		sevenZip("abc", MaxDisc+1): "16 GiB",
	} {
		path := folder(t, "bad.7z", content, "good.nes", "abc")
		_, err := Load(path)
		wantError(t, err, path, want)
		cache := Cache(filepath.Join(t.TempDir(), "hashes"))
		for range 2 {
			games, err := cache.Scan(t.Context(), []string{filepath.Dir(path)}, nil)
			if wantError(t, err, path, want); len(games) != 1 {
				t.Errorf("the folder lists %+v", games)
			}
		}
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(testdata("two.7z"), true)
	f.Add(testdata("stored.7z"), true)
	f.Add(pack("a.m3u", "a.cue", "a.cue", cueOf("a.bin"), "a.bin", "1"), false)
	f.Fuzz(func(t *testing.T, content string, is7z bool) {
		path := folder(t, map[bool]string{true: "a.7z", false: "a.zip"}[is7z], content)
		if _, err := Load(path); err != nil && !strings.Contains(err.Error(), path) {
			t.Errorf("the error names no file: %v", err)
		}
	})
}
