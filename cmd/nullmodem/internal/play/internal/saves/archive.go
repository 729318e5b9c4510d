package saves

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

// This file makes one file of a save, and takes such a file in. A battery alone is
// that file as it is. With a core's own files it is a zip, of batteryEntry and filesEntry.

const (
	batteryEntry = "battery"
	filesEntry   = "files/"
	maxEntries   = 4097 // a battery, and as many files as a core may have
)

// Export returns the save at a path as one file, with a name for it.
func (s Store) Export(g Game, from string) (name string, data []byte, err error) {
	save, err := s.Read(g, from)
	if err != nil || save.Files == nil {
		return g.Title + g.Ext, save.Battery, err
	}
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	add := func(name string, data []byte) error {
		entry, err := w.Create(name)
		if err == nil {
			_, err = entry.Write(data)
		}
		return err
	}
	err = fs.WalkDir(save.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(save.Files, name)
		return errors.Join(err, add(filesEntry+name, data))
	})
	if save.Battery != nil {
		err = errors.Join(err, add(batteryEntry, save.Battery))
	}
	err = errors.Join(err, w.Close())
	return g.Title + " save.zip", packed.Bytes(), err
}

// Import puts a file that the player has picked on the disk for a moment, and has adopt
// take it from there.
func (s Store) Import(g Game, name string, data []byte, adopt func(path string) error) error {
	name = FileName(strings.TrimSuffix(name, path.Ext(name))) + "." + FileName(path.Ext(name))
	if len(data) == 0 {
		return fmt.Errorf("the save %s is empty", name)
	}
	dir, err := os.MkdirTemp("", "nullmodem-import")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	from := filepath.Join(dir, name)
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		if from, err = unpack(data, g.on(dir)); err != nil {
			return fmt.Errorf("cannot import %s: %w", name, err)
		}
	} else if err := home.WriteFile(from, data); err != nil {
		return err
	}
	if err := adopt(from); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), from, name))
	}
	return nil
}

// unpack writes an exported zip to a location, and returns the path of the save there.
func unpack(data []byte, to location) (string, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil || len(archive.File) == 0 || len(archive.File) > maxEntries {
		return "", errors.New("the zip is damaged, or has too many files")
	}
	save, room := to.files, uint64(emu.MaxState)
	for _, entry := range archive.File {
		name, isCores := strings.CutPrefix(entry.Name, filesEntry)
		local, err := filepath.Localize(name)
		target := filepath.Join(to.files, local)
		switch {
		case entry.Name == batteryEntry:
			save, target = to.battery, to.battery
		case !isCores || err != nil || local == ".":
			return "", errors.New("nullmodem did not export that zip: unpack it, and import the save inside")
		}
		if entry.UncompressedSize64 > room {
			return "", fmt.Errorf("it holds more than %d MiB", emu.MaxState>>20)
		}
		room -= entry.UncompressedSize64
		if err := unpackEntry(entry, target); err != nil {
			return "", err
		}
	}
	return save, nil
}

func unpackEntry(entry *zip.File, target string) error {
	r, err := entry.Open() // it refuses more bytes than the entry has declared
	if err != nil {
		return err
	}
	defer r.Close()
	content, err := io.ReadAll(r)
	if err != nil {
		return fmt.Errorf("the zip is damaged: %w", err)
	}
	return home.WriteFile(target, content)
}
