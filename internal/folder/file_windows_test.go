package folder

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"
	"testing/synctest"
)

func TestAFileThatStaysOpenIsLeftWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "save")
	check(t, WriteFile(path, []byte("old")))
	held, err := os.Open(path)
	check(t, err)
	defer held.Close()
	synctest.Test(t, func(t *testing.T) {
		if err := WriteFile(path, []byte("new")); !isBusy(err) {
			t.Errorf("got %v", err)
		}
	})
	holdsOnly(t, path, "old")
}

func TestAJunctionIsALinkAndNoFile(t *testing.T) {
	const synced, junction = syscall.FILE_ATTRIBUTE_REPARSE_POINT, syscall.FILE_ATTRIBUTE_REPARSE_POINT | syscall.FILE_ATTRIBUTE_DIRECTORY
	for attributes, link := range map[uint32]bool{synced: false, junction: true} {
		entries, err := fs.ReadDir(fstest.MapFS{"x": {Mode: fs.ModeIrregular, Sys: &syscall.Win32FileAttributeData{FileAttributes: attributes}}}, ".")
		check(t, err)
		if IsLink(entries[0]) != link || IsFileEntry(entries[0]) == link {
			t.Errorf("attributes %#x: link %v, file %v", attributes, IsLink(entries[0]), IsFileEntry(entries[0]))
		}
	}
}
