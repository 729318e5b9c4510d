package main

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/retroarch"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
)

// runHere runs a short game offline, with its home in the current folder.
func runHere(t *testing.T, line string) (status int, stderr string) {
	var said bytes.Buffer
	status = run(t.Context(), strings.Fields(line+" --headless --frames 5 --home home"), io.Discard, &said)
	return status, said.String()
}

// enterFolderOfInputs moves to a new folder that has an input of every kind.
func enterFolderOfInputs(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv(retroarch.Variable, filepath.Join(dir, "retroarch"))
	rom := string(testcarts.Exchange(testcarts.BIOS, 0))
	for name, data := range map[string]string{
		"a.ngc": rom, "b.ngc": rom + "b", "games/odd.dat": rom, "games/deep/other.nes": "another game",
		"disc.cue": "FILE \"track.bin\" BINARY\nTRACK 01 MODE1/2352\nINDEX 01 00:00:00\n", "track.bin": "a track",
		"pad.txt": "0 1 a", "take-2.txt": "0 1 a", "core.so": "a core", "bios/gba.bin": "a BIOS", "shelf/linked.bin": "a BIOS",
		"home/saves/a.srm": "a save", "shelf/linked.srm": "a save",
		"b.SRM": "a save", "b.rtc": "a clock", "shelf/c.sav": "a save", "shelf/kept": "a save", "Disksys.rom": "a BIOS",
		"home/system/x": "a BIOS", "retroarch/system/y": "a BIOS",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"b.sav": "shelf/kept", "soft": "a.ngc", "dangling": "new", "deep": "games/deep", "bios/linked.bin": "../shelf/linked.bin", "home/saves/b.srm": "../../shelf/linked.srm",
	} {
		if err := os.Symlink(target, link); err != nil {
			t.Skip("needs symbolic links:", err)
		}
	}
	if err := os.Link("a.ngc", "hard"); err != nil {
		t.Skip("needs hard links:", err)
	}
	if status, said := runHere(t, "run a.ngc --record a.nmrec"); status != 0 {
		t.Fatal(said)
	}
}

func filesHere(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || entry.Name() == "library.cache" {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestNoOutputReplacesAnInput(t *testing.T) {
	enterFolderOfInputs(t)
	lines := []string{
		"replay a.nmrec a.ngc --screenshot a.nmrec",
		"replay a.nmrec a.ngc --dump-ram a.ngc",
		"replay a.nmrec --games games --dump-ram games/odd.dat",
		"run --screenshot new --dump-ram ./new",
		"run --screenshot new --record dangling",
		"run --record take.txt --inputs take-2.txt",
		"run --record new.x --dump-ram new-12.x",
		"run --record home/recordings/2026-01-02_030405.678_a.nmrec",
	}
	if err := os.Mkdir("home/recordings", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"run a.ngc OUT a.ngc", "run a.ngc OUT soft", "run soft.ngc OUT a.ngc", "run a.ngc OUT hard",
		"run a.ngc OUT deep/../../a.ngc", "run a.ngc b.ngc OUT b.ngc", "run disc.cue OUT track.bin",
		"run --inputs pad.txt OUT pad.txt", "run a.ngc --core core.so OUT core.so", "run --games games OUT deep/other.nes",
		"run --system bios OUT bios/gba.bin", "run --system bios OUT shelf/linked.bin",
		"run OUT home/identity.json", "run OUT home/friends.json", "run OUT home/saves/a.srm", "run OUT shelf/linked.srm",
		"run b.ngc OUT b.SRM", "run b.ngc OUT b.rtc", "run b.ngc OUT shelf/kept", "run a.ngc OUT a.srm", "run OUT shelf/c.sav",
		"run OUT Disksys.rom", "run OUT home/system/x", "run OUT retroarch/system/y",
	} {
		for _, flag := range []string{"--screenshot", "--dump-ram", "--record"} {
			lines = append(lines, strings.Replace(line, "OUT", flag, 1))
		}
	}
	if err := os.Symlink("a.ngc", "soft.ngc"); err != nil {
		t.Fatal(err)
	}
	if sameFile("a.ngc", "A.NGC") { // this file system ignores letter case
		lines = append(lines, "run a.ngc --dump-ram A.NGC", "run --screenshot new --dump-ram NEW")
	}
	before := filesHere(t)
	for _, line := range lines {
		if status, said := runHere(t, line); status != exitFailed || !strings.Contains(said, "give it another name") {
			t.Errorf("%s: got status %d and %q", line, status, said)
		}
		if !maps.Equal(filesHere(t), before) {
			t.Fatalf("%s changed a file", line)
		}
	}
}

func TestACommandReplacesItsOwnOutput(t *testing.T) {
	enterFolderOfInputs(t)
	if err := os.Mkdir("home/recordings", 0o700); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{
		"run a.ngc --games . --system . --screenshot last.png --record last.nmrec",
		"run a.ngc --games . --dump-ram ram.bin",
		"run a.ngc --screenshot dangling",
		"run a.ngc --screenshot home/last.png --dump-ram home/ram.bin --record home/recordings/last.nmrec",
		"run paddles --dump-ram paddles",
		"run --screenshot " + os.DevNull + " --dump-ram " + os.DevNull,
	} {
		for range 2 {
			if status, said := runHere(t, line); status != 0 {
				t.Errorf("%s: %s", line, said)
			}
		}
	}
}
