// Package folder writes files and copies folders of saves, so that a crash leaves each file whole.
package folder

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/zeebo/xxh3"
)

// NameFile is in a folder of a core's own files. It holds the name of the game that they are
// named after, without its extension.
const NameFile = ".game"

// Listing describes each ordinary file in a folder, by its path.
type Listing map[string]File

// File is a file's size and checksum.
type File struct {
	Size int
	Sum  uint64
}

// List reads a folder. One that does not exist is empty.
func List(files fs.FS) (Listing, error) {
	list := Listing{}
	err := each(files, func(path string, data []byte) error {
		list[path] = File{len(data), xxh3.Hash(data)}
		return nil
	})
	return list, err
}

// Shorter returns the path of a file that is shorter than it was before, or gone. It is
// empty if there is none.
func (l Listing) Shorter(before Listing) string {
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if l[path].Size < before[path].Size && path != NameFile {
			return path
		}
	}
	return ""
}

// Update writes into dir those files that it lacks, or has with another content.
func Update(dir string, files fs.FS) error {
	return each(files, func(path string, data []byte) error {
		path = filepath.Join(dir, filepath.FromSlash(path))
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
			return nil
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return WriteFile(path, data)
	})
}

// Mirror is like Update, and then removes the ordinary files that only dir has.
func Mirror(dir string, files fs.FS) error {
	if err := Update(dir, files); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !IsFileEntry(entry) {
			return nil
		}
		if _, err := fs.Stat(files, path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return os.Remove(filepath.Join(dir, filepath.FromSlash(path)))
	})
}

func each(files fs.FS, visit func(path string, data []byte) error) error {
	return fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if path == "." && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || !IsFileEntry(entry) {
			return err
		}
		data, err := fs.ReadFile(files, path)
		if err != nil {
			return err
		}
		return visit(path, data)
	})
}
