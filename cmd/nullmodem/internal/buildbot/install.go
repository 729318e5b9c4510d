package buildbot

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/folder"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

// Install downloads the core with an ID and its info file, checks them, and puts them in dir
// in place of any earlier version. It returns the core's path. progress may be nil.
//
// The check runs the core, so the player must have agreed.
func (s Server) Install(ctx context.Context, id, dir string, progress Progress) (string, error) {
	c, err := s.catalog(ctx)
	if err != nil {
		return "", err
	}
	checksum, listed := c.checksums[id]
	if !listed {
		return "", s.lacks(id)
	}
	info, err := c.info(id)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot make the folder of cores: %w", err)
	}
	// No search for cores looks in a subfolder, and a rename from there is atomic.
	staging, err := os.MkdirTemp(dir, ".download-")
	if err != nil {
		return "", fmt.Errorf("cannot write in the folder of cores: %w", err)
	}
	defer os.RemoveAll(staging)
	staged, installed := filepath.Join(staging, id+librarySuffix), filepath.Join(dir, id+librarySuffix)
	if err := fetchLibrary(ctx, s.zipOf(id), staged, checksum, progress); err != nil {
		return "", err
	}
	if err := libretro.Check(staged); err != nil {
		return "", fmt.Errorf("the download %s does not load as a core on this machine: %w. Nothing was changed", s.zipOf(id), err)
	}
	if err := folder.Rename(staged, installed); err != nil {
		return "", fmt.Errorf("cannot install the core; if a game is using it, stop that first: %w", err)
	}
	// The library goes first because it works without its info file.
	if len(info) > 0 {
		err = home.WriteFile(filepath.Join(dir, id+infoSuffix), info)
	}
	return installed, err
}

// fetchLibrary downloads a zip, and unpacks the file that has the name of path to there.
func fetchLibrary(ctx context.Context, url, path string, checksum uint32, progress Progress) error {
	packed, err := os.Create(path + ".zip")
	if err != nil {
		return err
	}
	defer packed.Close()
	if err := download(ctx, url, packed, maxZip, progress); err != nil {
		return err
	}
	size, err := packed.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(packed, size)
	if err != nil {
		return damaged(url, err)
	}
	library, err := os.Create(path)
	if err != nil {
		return err
	}
	defer library.Close()
	sum := crc32.NewIEEE()
	err = unpack(archive, filepath.Base(path), io.MultiWriter(library, sum), maxLibrary)
	onDisk, isFileError := errors.AsType[*fs.PathError](err)
	switch {
	case isFileError && onDisk.Path == path:
		return fmt.Errorf("cannot unpack %s: %w", url, err)
	case errors.Is(err, fs.ErrNotExist):
		return damaged(url, fmt.Errorf("it holds no %s", filepath.Base(path)))
	case err != nil:
		return damaged(url, err)
	case sum.Sum32() != checksum:
		return damaged(url, fmt.Errorf("its CRC-32 is %08x, and the server's index says %08x", sum.Sum32(), checksum))
	}
	return library.Sync()
}
