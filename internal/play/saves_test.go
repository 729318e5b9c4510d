package play

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/internal/testcarts"
)

// flashChip is a console of which only the save matters.
type flashChip struct {
	emu.Console
	save []byte
	busy bool
}

func (c *flashChip) Battery() ([]byte, error) { return c.save, nil }
func (c *flashChip) Saving() bool             { return c.busy }

func TestAFlashSaveIsStoredAsItWasLastLeft(t *testing.T) {
	for name, c := range map[string]struct {
		last flashChip
		want string
	}{
		"rewritten":       {flashChip{save: []byte("new")}, "new"},
		"deleted":         {flashChip{}, ""},
		"being rewritten": {flashChip{busy: true}, "old"},
	} {
		path := filepath.Join(t.TempDir(), "game.flash")
		if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
			t.Fatal(err)
		}
		chip, m := &flashChip{save: []byte("old")}, &match{config: &Config{}}
		m.keepSave(chip, path)
		m.offerFlash()
		*chip = c.last
		m.offerFlash()
		if err := m.store(); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(path); string(got) != c.want {
			t.Errorf("a save that was %s is stored as %q, want %q", name, got, c.want)
		}
	}
}

func TestABadFlashSaveIsNamedByItsOwnPath(t *testing.T) {
	game, config := cartridgeGame(t, testcarts.Trader(0)), Config{Dir: t.TempDir(), Frames: 1}
	path := strings.TrimSuffix(game.file.Path, ".ngc") + ".flash"
	if err := os.WriteFile(path, []byte("not a save"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Alone(t.Context(), config, game, Solo{}); err == nil || !strings.HasPrefix(err.Error(), path+": ") {
		t.Errorf("got %v", err)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }
func (fullDisk) Close() error              { return nil }

func TestAFullDiskFailsOnlyARecordingThatWasAskedFor(t *testing.T) {
	for _, asked := range []string{"", "match.nmrec"} {
		var warned bool
		m := &match{
			config:   &Config{Record: asked, Report: func(e Event) { warned = e.Kind == Warning }},
			recorder: recording.NewWriter(fullDisk{}, recording.Header{}),
		}
		if err := m.store(); (err != nil) != (asked != "") || warned != (asked == "") {
			t.Errorf("with the recording %q: error %v, warning %v", asked, err, warned)
		}
	}
}
