package play

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
)

// fileName makes a title safe as part of a file's name on any system.
func fileName(title string) string {
	safe := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-()", r) {
			return r
		}
		return ' '
	}, title)
	return fmt.Sprintf("%.48s", strings.Join(strings.Fields(safe), "_"))
}

func (c *Config) saveExt(game *Game) string {
	if c.builtIn(game) {
		return ".flash"
	}
	return ".srm"
}

// shelf is a folder of saves.
type shelf string

const (
	ownSaves shelf = "saves"
	// secondSaves are the second console's, when two on this machine have the same cartridge.
	secondSaves shelf = "saves/second"
	// coreSaves has a folder for each game, with what its core writes by itself.
	coreSaves shelf = "saves/cores"
)

// matchSaves returns a new shelf for a match that begins with somebody else's save. No
// later match writes there, since it may hold the only copy of an evening.
func matchSaves() shelf { return shelf("saves/matches/" + time.Now().Format("2006-01-02_150405")) }

// savePath is where a game's save is kept.
func (c *Config) savePath(game *Game, on shelf) string {
	return c.savePaths(game, on, c.saveExt(game))[0]
}

// savePaths returns what a shelf has of a game, or else where that would go. The hash in
// a name finds it again after the game's file has been renamed. The one to use is first:
// that with the game's title, or else the newest.
func (c *Config) savePaths(game *Game, on shelf, ext string) []string {
	dir := filepath.Join(c.Dir, string(on))
	suffix := fmt.Sprintf("-%.12s%s", game.Hash, ext)
	usual := fileName(game.Title) + suffix
	var found []fs.FileInfo
	entries, _ := os.ReadDir(dir) // with no folder there is no save yet
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(strings.ToLower(name), suffix) && name[0] != '.' {
			if info, err := entry.Info(); err == nil {
				found = append(found, info)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var paths []string
	for _, info := range found {
		if path := filepath.Join(dir, info.Name()); info.Name() == usual {
			paths = slices.Insert(paths, 0, path)
		} else {
			paths = append(paths, path)
		}
	}
	if paths == nil {
		return []string{filepath.Join(dir, usual)}
	}
	return paths
}

// coreFolder returns the folder for a core's own files, or "" if it cannot be made.
func (c *Config) coreFolder(game *Game) string {
	dir := c.savePaths(game, coreSaves, "")[0]
	if err := os.MkdirAll(dir, 0o700); err != nil {
		c.warn(fmt.Sprintf("what the core saves by itself will not be kept: %v", err))
		return ""
	}
	return dir
}

// savesBeside returns those that another emulator left beside a game, named after its
// file or after the game in that zip.
func (c *Config) savesBeside(game *Game) (paths []string) {
	dir, file := filepath.Split(game.file.Path)
	entries, _ := os.ReadDir(filepath.Clean(dir)) // a folder that cannot be listed shows no save
	for _, stem := range []string{strings.TrimSuffix(file, filepath.Ext(file)), game.file.Name} {
		for _, entry := range entries {
			if strings.EqualFold(entry.Name(), stem+c.saveExt(game)) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}

// loadSave returns a game's save from a shelf. Until there is one, a save beside the
// game serves; it is never written to.
func (c *Config) loadSave(game *Game, from shelf) ([]byte, error) {
	if game.file == nil {
		return nil, nil
	}
	shelved := c.savePaths(game, from, c.saveExt(game))
	if len(shelved) > 1 {
		c.warn(fmt.Sprintf("the save in use is %s, and not %q beside it", shelved[0], filepath.Base(shelved[1])))
	}
	for _, path := range append(shelved[:1], c.savesBeside(game)...) {
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, fmt.Errorf("cannot read the save: %w", err)
		case info.Size() > emu.MaxState:
			return nil, fmt.Errorf("the save %s is over the limit of %d MiB", path, emu.MaxState>>20)
		}
		save, err := os.ReadFile(path)
		if bytes.HasPrefix(save, []byte("#RZIPv")) {
			return nil, fmt.Errorf("RetroArch has compressed the save %s: save there again with its SaveRAM compression off", path)
		}
		if err == nil && c.builtIn(game) {
			if err := checkFlash(game, save); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
		}
		return save, err
	}
	return nil, nil
}

// checkFlash returns what is wrong with a handheld's save, if the cartridge is not at fault.
func checkFlash(game *Game, save []byte) error {
	_, err := ngpc.New(ngpc.Config{Cartridge: game.file.Data, Battery: save})
	if err != nil {
		if _, without := ngpc.New(ngpc.Config{Cartridge: game.file.Data}); without == nil {
			return err
		}
	}
	return nil
}
