package folder

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// holdsOnly checks that path is alone in its folder, and has this content.
func holdsOnly(t *testing.T, path, want string) {
	t.Helper()
	entries, _ := os.ReadDir(filepath.Dir(path))
	if got, err := os.ReadFile(path); string(got) != want || len(entries) != 1 {
		t.Errorf("the file holds %q (%v), want %q; its folder holds %v", got, err, want, entries)
	}
}

func TestOneDrivesFilesAreListed(t *testing.T) {
	list, err := List(fstest.MapFS{
		"plain": {}, "synced": {Mode: fs.ModeDir | fs.ModeIrregular}, "synced/save": {Mode: fs.ModeIrregular},
		"pipe": {Mode: fs.ModeNamedPipe}, "device": {Mode: fs.ModeDevice}, "link": {Mode: fs.ModeSymlink},
	})
	check(t, err)
	if got := slices.Sorted(maps.Keys(list)); !slices.Equal(got, []string{"plain", "synced/save"}) {
		t.Errorf("listed %q", got)
	}
}

// Only Windows has to wait, but the result is the same everywhere.
func TestAFileIsReplacedOnceAScannerHasClosedIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "save")
	check(t, WriteFile(path, []byte("old")))
	synctest.Test(t, func(t *testing.T) {
		scanned, err := os.Open(path)
		check(t, err)
		defer scanned.Close()
		time.AfterFunc(busyFor/2, func() { scanned.Close() })
		check(t, WriteFile(path, []byte("new")))
	})
	holdsOnly(t, path, "new")
}
