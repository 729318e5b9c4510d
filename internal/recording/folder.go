package recording

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// MaxFolder is how many bytes of recordings a folder keeps.
const MaxFolder = 256 << 20

// File is one recording in a folder.
type File struct {
	Path    string
	Size    int64
	Changed time.Time
}

// List returns the recordings in a folder, the newest first. A folder that does
// not exist has none.
func List(dir string) ([]File, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var files []File
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && strings.HasSuffix(entry.Name(), Ext) {
			files = append(files, File{filepath.Join(dir, entry.Name()), info.Size(), info.ModTime()})
		}
	}
	slices.SortFunc(files, func(a, b File) int { return b.Changed.Compare(a.Changed) })
	return files, err
}

// Prune removes a folder's oldest recordings until the rest fit in limit bytes.
// The newest stays, whatever its size.
func Prune(dir string, limit int64) error {
	files, err := List(dir)
	for i, file := range files {
		if limit -= file.Size; limit < 0 && i > 0 {
			err = errors.Join(err, os.Remove(file.Path))
		}
	}
	return err
}
