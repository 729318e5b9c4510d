package play

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
	"github.com/nullmodem-net/nullmodem/internal/testcarts"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestWhichSaveIsRead(t *testing.T) {
	// Each file holds its own name, and is newer than those before it.
	for _, c := range []struct {
		files   []string
		want    string
		warning string
	}{
		{files: []string{"saves/Pong-abc.srm", "saves/Backup Pong-abc.srm"}, want: "saves/Pong-abc.srm", warning: "Backup"},
		{files: []string{"saves/A-abc.srm", "saves/C-abc.srm", "saves/B-abc.SRM"}, want: "saves/B-abc.SRM", warning: "C-abc"},
		{files: []string{"saves/Old-abc.srm", "saves/._Old-abc.srm", "Pong.srm"}, want: "saves/Old-abc.srm"},
		{files: []string{"Pong.nes.srm"}, want: "Pong.nes.srm"},
		{files: []string{"PONG.SRM"}, want: "PONG.SRM"},
		{files: []string{"saves/Pong-def.srm", "Pong 2.srm"}},
	} {
		dir, warning := t.TempDir(), ""
		for i, name := range c.files {
			write(t, filepath.Join(dir, name), name)
			if err := os.Chtimes(filepath.Join(dir, name), time.Time{}, fixedClock.Add(time.Duration(i)*time.Hour)); err != nil {
				t.Fatal(err)
			}
		}
		config := Config{Dir: dir, Report: func(e Event) { warning = e.Text }}
		game := gameOf(&gamefile.File{Path: filepath.Join(dir, "Pong.nes.zip"), Name: "Pong", Ext: "nes", Hash: "abc"})
		save, err := config.loadSave(game, ownSaves)
		if string(save) != c.want || err != nil || !strings.Contains(warning, c.warning) || (warning == "") != (c.warning == "") {
			t.Errorf("of %q, %q was read, with the error %v and the warning %q", c.files, save, err, warning)
		}
	}
}

func TestACompressedSaveIsRefusedByItsCause(t *testing.T) {
	config := Config{Dir: t.TempDir()}
	write(t, filepath.Join(config.Dir, "Pong.srm"), "#RZIPv\x01#")
	game := gameOf(&gamefile.File{Path: filepath.Join(config.Dir, "Pong.nes"), Name: "Pong", Ext: "nes"})
	if _, err := config.loadSave(game, ownSaves); err == nil || !strings.Contains(err.Error(), "compression") {
		t.Errorf("got %v", err)
	}
}

func TestQuittingJustAfterAHandheldHasSavedKeepsTheSave(t *testing.T) {
	game := cartridgeGame(t, testcarts.Trader(0))
	ctx, quit := context.WithCancel(t.Context())
	defer quit()
	config := Config{Dir: t.TempDir(), Between: func(_ context.Context, console emu.Console) error {
		if console.(flash).Saving() {
			quit()
		}
		return nil
	}}
	if err := Alone(ctx, config, game, Solo{}); err != nil {
		t.Fatal(err)
	}
	if save, err := config.loadSave(game, ownSaves); len(save) == 0 {
		t.Errorf("there is no save: %v", err)
	}
}

func TestACoresOwnFilesAreKeptOfAGameThatIsPlayedAlone(t *testing.T) {
	if _, err := exec.LookPath("gcc"); err != nil {
		t.Skip("needs gcc")
	}
	dir := t.TempDir()
	config := Config{Dir: dir, Core: filepath.Join(dir, "probe_libretro.so"), Frames: 1}
	if out, err := exec.Command("gcc", "-w", "-shared", "-fPIC", "-o", config.Core, "../../emu/libretro/testdata/probe.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	// The probe adds an x to its file for each game that says "scores".
	for _, c := range []struct{ game, record string }{{"scores", ""}, {"scores", filepath.Join(dir, "x.nmrec")}, {"scores", ""}, {"none", ""}} {
		path := filepath.Join(dir, c.game+".probe")
		write(t, path, c.game)
		game, err := LoadGame(path)
		if config.Record = c.record; err == nil {
			err = Alone(t.Context(), config, game, Solo{})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	folders, _ := filepath.Glob(filepath.Join(dir, "saves", "*.files"))
	if len(folders) != 1 {
		t.Fatalf("the folders are %q", folders)
	}
	wantFile(t, filepath.Join(folders[0], "scores"), "xx")
}

func TestAFriendsCartridgeIsLookedForBesideOursAndNoFurther(t *testing.T) {
	mine, theirs := cartridgeGame(t, testcarts.Trader(0)), cartridgeGame(t, testcarts.Trader(1))
	config := Config{Dir: t.TempDir(), GameDirs: func() []string { return []string{t.TempDir()} }}
	for _, name := range []string{"deep/down.ngc", "film.mp4", "theirs.ngc"} {
		write(t, filepath.Join(filepath.Dir(mine.file.Path), name), string(theirs.file.Data))
		if _, err := config.findGame(t.Context(), mine, "theirs", theirs.Hash); errors.Is(err, ErrNoGame) == (name == "theirs.ngc") {
			t.Errorf("with %s: %v", name, err)
		}
	}
}
