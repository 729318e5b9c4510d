package libretro

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/nullmodem-net/nullmodem/internal/folder"
)

// Cores name their files after the game's, which each player may have named otherwise.
// So a folder of a core's files says, in nameFile, which name they go by, and they are
// renamed whenever they are copied. In a state they go by anyName.
const nameFile, anyName = folder.NameFile, "*"

// Limits on the files in a state.
const (
	maxPackedFiles = 4096
	maxPackedBytes = 64 << 20
)

var errTooManyFiles = fmt.Errorf("the core's own files are over the limit for a match or a recording: %d files, of %d MiB in all", maxPackedFiles, maxPackedBytes>>20)

// rename returns a file's path for a game whose name was from, and is now to.
func rename(path, from, to string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		rest, named := strings.CutPrefix(part, from)
		if next, _ := utf8.DecodeRuneInString(rest); named && !unicode.IsLetter(next) && !unicode.IsDigit(next) {
			parts[i] = to + rest
		}
	}
	return strings.Join(parts, "/")
}

// eachFile visits a core's files, with the paths that they have for a game of that name.
func eachFile(files fs.FS, name string, visit func(path string, info fs.FileInfo, content io.Reader) error) error {
	from := name
	if file, err := files.Open(nameFile); err == nil {
		const longest = 1024
		text, _ := io.ReadAll(io.LimitReader(file, longest)) // without a name, nothing is renamed
		file.Close()
		from = cmp.Or(string(text), name)
	}
	return fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !folder.IsFileEntry(entry) || path == nameFile {
			return err
		}
		if other := rename(path, name, from); other != path && rename(path, from, name) == path {
			if _, err := fs.Stat(files, other); err == nil {
				return nil // it is left from an earlier name, and the other takes its place
			}
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file, err := files.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return visit(rename(path, from, name), info, file)
	})
}

// copyFiles makes dir a copy of a core's files, which may be nil, for a game of that name.
func copyFiles(dir string, files fs.FS, name string) error {
	err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, nameFile), []byte(name), 0o600))
	if err != nil || files == nil {
		return err
	}
	return eachFile(files, name, func(path string, info fs.FileInfo, content io.Reader) error {
		local, err := filepath.Localize(path)
		if err != nil {
			return fmt.Errorf("%.64q cannot be a file's name on this system", path)
		}
		local = filepath.Join(dir, local)
		if err := os.MkdirAll(filepath.Dir(local), 0o700); err != nil {
			return err
		}
		file, err := os.Create(local)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close(), os.Chtimes(local, time.Time{}, info.ModTime()))
	})
}

// packFiles returns a core's files as a zip, or nil if there are none. Equal files give
// equal bytes, whatever the game's name.
func packFiles(files fs.FS) ([]byte, error) {
	var packed bytes.Buffer
	archive, count := zip.NewWriter(&packed), 0
	add := func(path string, content io.Reader) error {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: path, Method: zip.Store})
		if err == nil {
			_, err = io.Copy(w, content)
		}
		return err
	}
	err := eachFile(files, anyName, func(path string, info fs.FileInfo, content io.Reader) error {
		if count++; count >= maxPackedFiles || int64(packed.Len())+info.Size() > maxPackedBytes {
			return errTooManyFiles
		}
		return add(path, content)
	})
	if err != nil || count == 0 {
		return nil, err
	}
	err = errors.Join(add(nameFile, strings.NewReader(anyName)), archive.Close())
	return packed.Bytes(), err
}

// unpackFiles opens what packFiles made, perhaps on another machine.
func unpackFiles(packed []byte) (fs.FS, error) {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, errDamaged
	}
	if len(archive.File) > maxPackedFiles {
		return nil, errTooManyFiles
	}
	left := uint64(maxPackedBytes + len(anyName))
	for _, file := range archive.File {
		const longestPath = 1024
		if !fs.ValidPath(file.Name) || len(file.Name) > longestPath {
			return nil, errDamaged
		}
		if file.UncompressedSize64 > left {
			return nil, errTooManyFiles
		}
		left -= file.UncompressedSize64
	}
	return archive, nil
}
