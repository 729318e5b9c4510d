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

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/node"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", filepath.Base(path), got, err, want)
	}
}

// ownSave returns the battery file of the player's own save, or nil.
func (c *Config) ownSave(game *Game) []byte {
	save, _ := os.ReadFile(c.ownSlot(game, "").Path())
	return save
}

func TestQuittingJustAfterAHandheldHasSavedKeepsTheSave(t *testing.T) {
	game := cartridgeGame(t, testcarts.Trader(0))
	ctx, quit := context.WithCancel(t.Context())
	defer quit()
	config := Config{Systems: testsystems.All("", ""), Dir: t.TempDir(), Pads: func(frame, _ int) (pad emu.Pad) {
		if frame == 5 { // the cartridge saves as it starts
			quit()
		}
		return pad
	}}
	if err := Alone(ctx, config, game, Solo{}); err != nil {
		t.Fatal(err)
	}
	if len(config.ownSave(game)) == 0 {
		t.Error("there is no save")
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
	config := Config{Systems: testsystems.All("", ""), Dir: t.TempDir(), StartAt: 1, Unattended: true, Pads: func(frame, _ int) (pad emu.Pad) {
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
	if save := config.ownSave(game); len(save) == 0 || err != nil {
		t.Errorf("the save has %d bytes: %v", len(save), err)
	}
}

// ProbeCore builds the core that libretro's tests use, and returns its path.
func ProbeCore(t *testing.T) string {
	if _, err := exec.LookPath("gcc"); err != nil {
		t.Skip("needs gcc")
	}
	core := filepath.Join(t.TempDir(), "probe_libretro.so")
	if out, err := exec.Command("gcc", "-w", "-shared", "-fPIC", "-o", core, "../../../../emu/libretro/testdata/probe.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return core
}

func TestACoresOwnFilesAreKeptOfAGameThatIsPlayedAlone(t *testing.T) {
	dir := t.TempDir()
	config := Config{Systems: testsystems.All(ProbeCore(t), ""), Dir: dir, Frames: 1}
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
	wantFile(t, filepath.Join(dir, "saves/cores/game-"+game.Hash[:12], "scores"), "xxx")

	config.Dir = t.TempDir()
	write(t, filepath.Join(config.Dir, "saves/cores"), "in the way")
	if err := Alone(t.Context(), config, game, Solo{}); err == nil || !strings.Contains(err.Error(), "cannot write the save") {
		t.Errorf("with no folder to be had, the game ended with %v", err)
	}
}

func TestAFriendsCartridgeIsLookedForBesideOursAndNoFurther(t *testing.T) {
	mine, theirs := cartridgeGame(t, testcarts.Trader(0)), cartridgeGame(t, testcarts.Trader(1))
	config := Config{Systems: testsystems.All("", ""), Dir: t.TempDir(), GameDirs: func() []string { return []string{t.TempDir()} }}
	for _, name := range []string{"deep/down.ngc", "film.mp4", "theirs.ngc"} {
		write(t, filepath.Join(filepath.Dir(mine.file.Path), name), string(testcarts.Trader(1)))
		if _, err := config.findGame(t.Context(), mine, "theirs", theirs.Hash); errors.Is(err, ErrNoGame) == (name == "theirs.ngc") {
			t.Errorf("with %s: %v", name, err)
		}
	}
}
