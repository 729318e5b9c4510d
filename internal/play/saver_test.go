package play

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", filepath.Base(path), got, err, want)
	}
}

func TestASaveIsWrittenEveryFewSecondsThoughItsGameStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := saver{path: filepath.Join(t.TempDir(), "game.srm")}
		for _, battery := range []string{"old", "first", "second", "third"} {
			s.offer([]byte(battery))
			time.Sleep(time.Second)
		}
		wantFile(t, s.path, "first")
		time.Sleep(saveEvery)
		wantFile(t, s.path, "third")
	})
}

func TestASaveThatCannotBeWrittenIsTriedAgainWithOneWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		obstacle, warnings := filepath.Join(t.TempDir(), "saves"), 0
		write(t, obstacle, "")
		s := saver{config: &Config{Report: func(Event) { warnings++ }}, path: filepath.Join(obstacle, "game.srm")}
		s.offer([]byte("old"))
		s.offer([]byte("new"))
		time.Sleep(3*saveEvery + time.Second)
		if err := os.Remove(obstacle); err != nil {
			t.Fatal(err)
		}
		time.Sleep(saveEvery)
		wantFile(t, s.path, "new")
		if err := s.close(); err != nil || warnings != 1 {
			t.Errorf("after %d warnings, closing gave %v", warnings, err)
		}
	})
}

func TestASaveThatAnEarlierRunCouldNotWriteIsWrittenUnchanged(t *testing.T) {
	battery := []byte("saved")
	s := saver{path: filepath.Join(t.TempDir(), "game.srm"), began: true, written: battery, latest: battery, failed: true}
	if err := s.close(); err != nil || s.failed {
		t.Fatalf("closing gave %v, and failed is %t", err, s.failed)
	}
	wantFile(t, s.path, "saved")
}
