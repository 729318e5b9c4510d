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
	"github.com/nullmodem-net/nullmodem/node"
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

func TestQuittingARoomWaitsForACheckpointWithTheWholeSave(t *testing.T) {
	// It writes a block of flash when a button is pressed.
	game := cartridgeGame(t, testcarts.Assemble("SAVER", `
wait:
	ld (0x6F),0x4E
	ld a,(0xB0)
	cp a,0
	jr z,wait
	ldf 3
	ld a,0
	ld bc,1
	ld xhl,0x4000
	ld xde,0x078000
	ld w,6
	swi 1
idle:
	ld (0x6F),0x4E
	jr idle`))
	n, err := node.Start(node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}})
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	ctx, quit := context.WithTimeout(t.Context(), time.Minute)
	defer quit()
	config := Config{Dir: t.TempDir(), StartAt: 1, Unattended: true, Pads: func(frame, _ int) (pad emu.Pad) {
		if frame >= checkEvery-12 {
			pad.Buttons = emu.A
		}
		if frame >= checkEvery-4 {
			quit()
		}
		return pad
	}}
	session, err := Host(n, config, game, Rules{Seats: 1}, node.RoomConfig{}, node.Entrance{})
	if err == nil {
		err = session.Run(ctx)
	}
	if save, _ := config.loadSave(game, ownSaves); len(save) == 0 || err != nil {
		t.Errorf("the save has %d bytes: %v", len(save), err)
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
	write(t, filepath.Join(dir, "game.probe"), "scores")
	game, err := LoadGame(filepath.Join(dir, "game.probe"))
	play := func(record string) {
		if config.Record = record; err == nil {
			err = Alone(t.Context(), config, game, Solo{})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	play("")
	play(filepath.Join(dir, "x.nmrec"))
	play("")
	wantFile(t, filepath.Join(dir, "saves/cores/game-"+game.Hash[:12], "scores"), "xx")

	var warnings string
	config.Dir, config.Report = t.TempDir(), func(e Event) { warnings += e.Text }
	write(t, filepath.Join(config.Dir, "saves/cores"), "in the way")
	if play(""); !strings.Contains(warnings, "will not be kept") {
		t.Errorf("with no folder to be had, the warnings were %q", warnings)
	}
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
