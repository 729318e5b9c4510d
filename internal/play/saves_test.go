package play

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestASaveThatCannotBeWrittenIsTriedAgainWithOneWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		obstacle, warnings := filepath.Join(t.TempDir(), "saves"), 0
		if err := os.WriteFile(obstacle, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		s := saver{config: &Config{Report: func(Event) { warnings++ }}, path: filepath.Join(obstacle, "game.srm")}
		offer := func(battery string) {
			s.offer([]byte(battery))
			time.Sleep(saveEvery)
		}
		offer("old")
		offer("new")
		offer("new")
		if err := os.Remove(obstacle); err != nil {
			t.Fatal(err)
		}
		offer("new")
		if save, err := os.ReadFile(s.path); string(save) != "new" || warnings != 1 {
			t.Errorf("after %d warnings the save is %q, %v", warnings, save, err)
		}
	})
}

func TestASaveThatAnEarlierRunCouldNotWriteIsWrittenUnchanged(t *testing.T) {
	battery := []byte("saved")
	s := saver{path: filepath.Join(t.TempDir(), "game.srm"), began: true, written: battery, latest: battery, failed: true}
	if err := s.close(); err != nil || s.failed {
		t.Fatalf("closing gave %v, and failed is %t", err, s.failed)
	}
	if save, err := os.ReadFile(s.path); string(save) != "saved" {
		t.Errorf("the save is %q, %v", save, err)
	}
}
