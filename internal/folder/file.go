package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/natefinch/atomic"
)

// IsFile reports whether info describes an ordinary file. Use it in place of IsRegular,
// which is false on Windows for a file that OneDrive or the like looks after.
func IsFile(info fs.FileInfo) bool {
	return info.Mode().Type()&^fs.ModeIrregular == 0 && !isJunction(info)
}

// IsFileEntry is like IsFile, for an entry of a folder.
func IsFileEntry(entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeIrregular {
		return entry.Type().IsRegular()
	}
	info, err := entry.Info()
	return err == nil && IsFile(info)
}

// IsLink reports whether an entry is a symbolic link, or on Windows a junction.
func IsLink(entry fs.DirEntry) bool {
	return entry.Type() == fs.ModeSymlink || entry.Type() == fs.ModeIrregular && !IsFileEntry(entry)
}

// WriteFile replaces the file at path, so that a crash leaves either the old content
// or the new. The file keeps its permissions, and a new one is private to the user.
func WriteFile(path string, data []byte) error {
	temporary, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return err
	}
	_, err = temporary.Write(data)
	if old, statErr := os.Stat(path); statErr == nil {
		_ = temporary.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	if err = errors.Join(err, temporary.Sync(), temporary.Close()); err == nil {
		err = Rename(temporary.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temporary.Name()) // the first error is the one to report
	}
	return err
}

// busyFor is how long Rename waits for another program to close a file.
const busyFor = 2 * time.Second

// Rename moves a file into place atomically. Windows refuses that while any program has
// either file open, as virus scanners and OneDrive do for a moment, so it tries again.
func Rename(from, to string) error {
	const pause = 20 * time.Millisecond
	err := atomic.ReplaceFile(from, to)
	for waited := time.Duration(0); isBusy(err) && waited < busyFor; waited += pause {
		time.Sleep(pause)
		err = atomic.ReplaceFile(from, to)
	}
	return err
}
