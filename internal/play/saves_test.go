package play

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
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
