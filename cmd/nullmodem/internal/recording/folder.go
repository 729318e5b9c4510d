package recording

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/folder"
)

// MaxFolder is how many bytes of recordings a folder keeps.
const MaxFolder = 1 << 30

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
		if info, err := entry.Info(); err == nil && folder.IsFile(info) && strings.HasSuffix(entry.Name(), Ext) {
			files = append(files, File{filepath.Join(dir, entry.Name()), info.Size(), info.ModTime()})
		}
	}
	slices.SortFunc(files, func(a, b File) int { return b.Changed.Compare(a.Changed) })
	return files, err
}

// Prune removes a folder's oldest recordings until the rest fit in limit bytes.
// The newest stays, whatever its size, and so do those of a later format.
func Prune(dir string, limit int64) error {
	files, err := List(dir)
	for i, file := range files {
		if limit -= file.Size; limit < 0 && i > 0 && !errors.Is(examine(file.Path), ErrNewer) {
			err = errors.Join(err, os.Remove(file.Path))
		}
	}
	return err
}

// CheckReplaceable refuses a path that holds anything but a recording of a format
// that this release knows.
func CheckReplaceable(path string) error {
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return nil
	}
	if err := examine(path); err != nil && !errors.Is(err, ErrCutShort) && !errors.Is(err, ErrDamaged) {
		return fmt.Errorf("will not record over %s: %w", path, err)
	}
	return nil
}

// examine reads the header of the recording at path.
func examine(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = NewReader(file)
	return err
}
