package gamefile

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" // the SHA-256 of "abc"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// folder writes names and contents in turn, and returns the first one's path.
func folder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for f := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, f[0])
		must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(f[1]), 0o600)))
	}
	return filepath.Join(dir, files[0])
}

func pack(files ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for f := range slices.Chunk(files, 2) {
		must(must(w.Create(f[0])).Write([]byte(f[1])))
	}
	must(0, w.Close())
	return b.String()
}

func TestPackingDoesNotMatter(t *testing.T) {
	for name, content := range map[string]string{
		"Pong.nes":     "abc",
		"Pong.NES":     "abc",
		"Pong.nes.zip": pack("x.nes", "abc"),
		"Pong.ZIP":     pack("a/", "", "README.md", "hello", "Story.md", "once", `a\X.NES`, "abc", "__MACOSX/a/._X.NES", "fork", "box.PNG", "art"),
		"Pong.zip":     pack("source.asm", "a long listing", "x.nes", "abc"),
	} {
		if f := must(Load(folder(t, name, content))); f.Hash != abc || f.Name != "Pong" || f.Ext != "nes" || string(f.Data) != "abc" {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

func TestAnExtraFileMakesNoOtherGameOfABin(t *testing.T) {
	for _, extra := range []string{"CONTROLS.md", "README.de.md", "cover.webp", "READ.ME", "x.state1", "x.state.auto", "x.eep"} {
		if f := must(Load(folder(t, "Pong.zip", pack("united.states.bin", "abc", extra, "longer than the game")))); f.Hash != abc || f.Ext != "bin" {
			t.Errorf("with %s: %+v", extra, f)
		}
	}
}

func TestGamesOfSeveralFiles(t *testing.T) {
	const cue = "FILE \"a 1.bin\" BINARY\n  TRACK 01 MODE2/2352\n    INDEX 01 00:00:00\n"
	const retyped = "\uFEFFREM mine\r\nfile b.bin binary\r\n\r\ntrack 01  mode2/2352\r\nindex 01 00:00:00"
	seen := map[string]bool{}
	for _, same := range [][]string{
		{folder(t, "p.zip", pack("p.6e", "1", "p.6f", "2")), folder(t, "q.zip", pack("q/B.ROM", "2", "readme.txt", "x", "q/A.ROM", "1"))},
		{folder(t, "p.zip", pack("p.6e", "1", "p.6f", "3"))},
		{folder(t, "a.cue", cue, "a 1.bin", "1"), folder(t, "b.CUE", retyped, "b.bin", "1"), folder(t, "a.zip", pack("d/a.cue", cue, "d/a 1.bin", "1"))},
		{folder(t, "a.cue", cue, "a 1.bin", "2")},
		{folder(t, "a.m3u", "#EXTM3U\na.cue|One\n", "a.cue", cue, "a 1.bin", "1"), folder(t, "b.m3u", `d\b.cue`, "d/b.cue", retyped, "d/b.bin", "1")},
		{folder(t, "a.iso", "1"), folder(t, "a.zip", pack("b.ISO", "1"))},
	} {
		hash := must(Load(same[0])).Hash
		if seen[hash] {
			t.Errorf("%s has another game's hash", same[0])
		}
		seen[hash] = true
		for _, path := range same {
			if f := must(Load(path)); f.Hash != hash || f.Data != nil {
				t.Errorf("%+v differs from %s, or is in memory", f, same[0])
			}
		}
	}
}

func TestBadFiles(t *testing.T) {
	huge := folder(t, "huge.nes", "")
	must(0, os.Truncate(huge, MaxSize+1))
	var claim bytes.Buffer
	w := zip.NewWriter(&claim)
	must(w.CreateRaw(&zip.FileHeader{Name: "a.nes", UncompressedSize64: 1 << 40}))
	must(0, w.Close())
	damaged := []byte(pack("a.nes", strings.Repeat("abc", 99)))
	damaged[37]++
	for path, want := range map[string]string{
		huge + "x": "does not exist", t.TempDir(): "is a folder", huge: "512 MiB",
		folder(t, "a.zip", claim.String()):                  "512 MiB",
		folder(t, "a.nes", ""):                              "is empty",
		folder(t, "a.zip", pack("a.nes", "")):               "is empty",
		folder(t, "a.zip", "no zip"):                        "cannot be unpacked",
		folder(t, "a.zip", string(damaged)):                 "cannot be unpacked",
		folder(t, "a.zip", pack("readme.txt", "x")):         "holds no game",
		folder(t, "a.zip", pack("a.nes", "1", "b.gb", "2")): "holds 2 games",
		folder(t, "a.zip", pack("b.zip", "1")):              "another archive",
		folder(t, "a.rar", "Rar"):                           "unpack it",
		folder(t, "a.cue", cueOf("gone.bin")):               `"gone.bin", which is missing`,
		folder(t, "a.nes", pack("a.nes", "1")):              "a zip under another name",
		folder(t, "a.m3u", "a\x00.\x00c\x00"):               "not plain text",
		folder(t, "a.7z", "7z"):                             "a.7z cannot be unpacked",
		folder(t, "a.m3u", "a.m3u"):                         "is a list",
	} {
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBadSheets(t *testing.T) {
	for want, files := range map[string][]string{
		"no TRACK line":                  {"a.cue", "FILE a.bin BINARY", "a.bin", "1"},
		"TRACK 01 AUDIO has no INDEX 01": {"a.cue", "FILE a.bin BINARY\nTRACK 01 AUDIO", "a.bin", "1"},
		"line 3":                         {"a.cue", "FILE a.bin BINARY\nTRACK 01 AUDIO\nINDEX 01 00:0", "a.bin", "1"},
		"which is empty":                 {"a.cue", cueOf("a.bin"), "a.bin", ""},
		"1 of its 2 tracks":              {"a.gdi", "2\n1 0 4 2352 a.bin 0", "a.bin", "1"},
		"may mean":                       {"a.zip", pack("a.cue", cueOf("a.bin"), "A.bin", "1", "a.BIN", "2")},
		"more than 1000 files":           {"a.m3u", strings.Repeat("a.iso\n", maxTracks+1), "a.iso", "1"},
		"more than 32 folders":           {"a.cue", cueOf(strings.Repeat(`a\`, 33) + "a.bin"), "a.bin", "1"},
	} {
		_, err := Load(folder(t, files...))
		wantError(t, err, files[0], want)
	}
}

func TestPlaceStaysInItsFolder(t *testing.T) {
	c := must(Open(folder(t, "a.zip", pack("../a.nes", "abc"))))
	defer c.Close()
	dir := filepath.Join(t.TempDir(), "in")
	if path := must(c.Place(dir)); path != filepath.Join(dir, "a.nes") {
		t.Errorf("wrote %s", path)
	}
}

func TestScanAndFind(t *testing.T) {
	rom := folder(t, "b.nes", "abc", "sub/A.zip", pack("a.gb", "gb"), "papers.zip", pack("a.txt", "x"), "notes.txt", "x",
		"c.cue", cueOf("c1.bin"), "c1.bin", "track", "odd.xyz", "odd")
	dirs, cache := []string{filepath.Dir(rom)}, Cache(filepath.Join(t.TempDir(), "new", "hashes"))
	var done, total int
	games := must(cache.Scan(t.Context(), dirs, func(d, n int) { done, total = d, n }))
	if len(games) != 3 || games[0].Name != "A" || games[1].Hash != abc || games[2].Ext != "cue" || done != 5 || total != 5 {
		t.Fatalf("%d of %d: %+v", done, total, games)
	}
	odd := must(Load(filepath.Join(dirs[0], "odd.xyz")))
	if f := must(Cache("").Find(t.Context(), dirs, odd.Hash)); string(f.Data) != "odd" {
		t.Errorf("found %+v", f)
	}

	// A change that keeps the size and the time shows whether the file is read again.
	was := must(os.Stat(rom)).ModTime()
	must(0, errors.Join(os.WriteFile(rom, []byte("xyz"), 0o600), os.Chtimes(rom, was, was)))
	if must(cache.Scan(t.Context(), dirs, nil))[1].Hash != abc {
		t.Error("the cache was not used")
	}
	if f, err := cache.Find(t.Context(), dirs, abc); !errors.Is(err, ErrNotFound) {
		t.Errorf("a stale entry gave %+v, %v", f, err)
	}
	must(0, errors.Join(os.Chtimes(rom, was, was.Add(time.Hour)), os.WriteFile(filepath.Join(dirs[0], "c1.bin"), []byte("other track"), 0o600)))
	if now := must(cache.Scan(t.Context(), dirs, nil)); now[1].Hash == abc || now[2].Hash == games[2].Hash {
		t.Errorf("changes went unnoticed: %+v", now)
	}

	must(0, os.WriteFile(string(cache), []byte("{damaged"), 0o600))
	if games, err := cache.Scan(t.Context(), append(dirs, rom+"x"), nil); len(games) != 3 || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with a missing folder: %+v, %v", games, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Cache("").Scan(ctx, dirs, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled scan gave %v", err)
	}
}
