package gamefile

import (
	"archive/zip"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/bodgit/sevenzip"
)

// archiveMagic has the first bytes of each kind of archive that is read, by its extension.
var archiveMagic = map[string]string{"zip": "PK\x03\x04", "7z": "7z\xbc\xaf\x27\x1c"}

var errPassword = errors.New("locked with a password")

// archive is an open zip or 7z.
type archive struct {
	path   string
	files  []part // without folders, documents and the like
	closer io.Closer
}

func openArchive(file string) (*archive, error) {
	a := &archive{path: file}
	list := a.listZip
	if extension(file) == "7z" {
		list = a.list7z
	}
	if err := list(); err != nil {
		a.close()
		return nil, a.broken(err)
	}
	return a, nil
}

// close may be called on nil.
func (a *archive) close() {
	if a != nil && a.closer != nil {
		a.closer.Close()
	}
}

// add reports whether the file may be part of a game, and so was added.
func (a *archive) add(name string, size uint64, open func() (io.ReadCloser, error)) bool {
	name = strings.ReplaceAll(name, `\`, "/") // some Windows programs write backslashes
	if strings.HasSuffix(name, "/") || isExtra(name) {
		return false
	}
	a.files = append(a.files, part{name: path.Clean(name), size: int64(size), open: open})
	return true
}

func (a *archive) listZip() error {
	r, err := zip.OpenReader(a.path)
	if err != nil {
		return err
	}
	a.closer = r
	for _, f := range r.File {
		const encrypted = 1
		added := a.add(f.Name, f.UncompressedSize64, f.Open)
		if added && f.Flags&encrypted != 0 {
			return errPassword
		}
	}
	return nil
}

func (a *archive) list7z() error {
	r, err := sevenzip.OpenReader(a.path)
	if err != nil {
		return err
	}
	a.closer = r
	left := uint64(MaxDisc)
	for _, f := range r.File {
		// Every file counts, since reaching one means unpacking all before it.
		if f.UncompressedSize > left {
			return fmt.Errorf("it holds more than the limit of %d GiB", MaxDisc>>30)
		}
		left -= f.UncompressedSize
		if !f.FileInfo().IsDir() {
			a.add(f.Name, f.UncompressedSize, func() (io.ReadCloser, error) {
				from, err := f.Open()
				return &checked7z{ReadCloser: from, file: f}, err
			})
		}
	}
	return nil
}

// checked7z compares a file's size and checksum at its end, which package sevenzip leaves to its caller.
type checked7z struct {
	io.ReadCloser
	file *sevenzip.File
	size uint64
	sum  uint32
}

func (c *checked7z) Read(b []byte) (int, error) {
	n, err := c.ReadCloser.Read(b)
	c.size, c.sum = c.size+uint64(n), crc32.Update(c.sum, crc32.IEEETable, b[:n])
	// An archive need not have checksums, and they are then zero.
	if errors.Is(err, io.EOF) && (c.size != c.file.UncompressedSize || c.file.CRC32 != 0 && c.sum != c.file.CRC32) {
		err = fmt.Errorf("the checksum of %q is wrong", c.file.Name)
	}
	return n, err
}

func (a *archive) broken(err error) error {
	var system *fs.PathError
	var sevenZip *sevenzip.ReadError
	switch {
	case errors.As(err, &system):
		return fmt.Errorf("cannot read the game: %w", err)
	case errors.Is(err, errPassword) || errors.As(err, &sevenZip) && sevenZip.Encrypted:
		return damaged("%s is %w; unpack it first", a.path, errPassword)
	}
	return damaged("%s cannot be unpacked (%w); download it again, or unpack it with another program", a.path, err)
}
