package gamefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/unicode/norm"

	ondisk "github.com/nullmodem-net/nullmodem/internal/folder"
)

const (
	// maxTracks is the most files that a game's sheets may name in all.
	maxTracks = 1000
	// maxFolders is the most folders in one of those names. The time to search for a
	// missing track grows with the cube of their number.
	maxFolders = 32
)

// follow reads the sheet that is part i, and adds the files that it names to the parts.
func (c *Content) follow(i int) error {
	list := c.parts[i]
	base := path.Base(list.name)
	if list.size > maxSheet {
		return fmt.Errorf("%q is over %d KiB, too large for a list of tracks", base, maxSheet>>10)
	}
	stored, err := c.read(context.Background(), list)
	if err != nil {
		return err
	}
	s, err := parseSheet(extension(base), stored)
	if err != nil {
		return fmt.Errorf("%q cannot be used: %w", base, err)
	}
	c.parts[i].sheet = s
	for _, name := range s.names {
		if len(c.parts) > maxTracks {
			return fmt.Errorf("it names more than %d files", maxTracks)
		}
		if strings.Count(name, "/") > maxFolders {
			return fmt.Errorf("%q names a file inside more than %d folders; put that beside it, and name it alone", base, maxFolders)
		}
		p, err := c.findTrack(path.Dir(list.name), name)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%q names %q, which is missing; put that beside it", base, name)
		}
		if err != nil {
			return err
		}
		c.parts[i].named = append(c.parts[i].named, len(c.parts))
		c.parts = append(c.parts, p)
		switch inner := extension(p.name); {
		case p.size == 0:
			return fmt.Errorf("%q names %q, which is empty; copy or download it again", base, name)
		case !sheets[inner]:
		case extension(base) != "m3u" || inner == "m3u":
			return fmt.Errorf("%q names %q, which is a list and not a track", base, name)
		default:
			if err := c.follow(len(c.parts) - 1); err != nil {
				return err
			}
		}
	}
	return nil
}

// findTrack finds the file that a sheet in dir means by a name. The sheet may come from
// another machine, with other folders and another code page.
func (c *Content) findTrack(dir, name string) (part, error) {
	spellings := []string{name, strings.TrimSpace(name)}
	if !utf8.ValidString(name) {
		for _, old := range []encoding.Encoding{charmap.Windows1252, japanese.ShiftJIS} {
			decoded, _ := old.NewDecoder().String(name) // what it cannot decode matches no file
			spellings = append(spellings, decoded)
		}
	}
	var places []string
	for _, name := range slices.Compact(spellings) {
		// Two slashes begin a network share, which is not asked.
		if c.archive == nil && filepath.IsAbs(name) && !strings.HasPrefix(name, "//") {
			places = append(places, name)
		}
		for more := true; more; _, name, more = strings.Cut(name, "/") {
			places = append(places, filepath.ToSlash(filepath.Join(dir, name)))
		}
	}
	for _, place := range places {
		if p, err := c.find(place); !errors.Is(err, fs.ErrNotExist) {
			return p, err
		}
	}
	return part{}, fs.ErrNotExist
}

// find returns the file that has a part's name, or else the only one that has it in another letter case.
func (c *Content) find(name string) (part, error) {
	if c.archive != nil {
		var names []string
		for _, p := range c.archive.files {
			names = append(names, p.name)
		}
		i, err := matchName(names, name)
		if err != nil {
			return part{}, err
		}
		return c.archive.files[i], nil
	}
	file, err := onDisk(filepath.FromSlash(name))
	if err != nil {
		return part{}, err
	}
	info, err := os.Stat(file)
	if err != nil {
		return part{}, err
	}
	if !ondisk.IsFile(info) {
		return part{}, fmt.Errorf("%s is not an ordinary file", file)
	}
	return loosePart(file, info), nil
}

// onDisk returns a path in the letter case that it has on disk.
func onDisk(file string) (string, error) {
	if _, err := os.Lstat(file); err == nil {
		return file, nil
	}
	if filepath.Dir(file) == file {
		return "", fs.ErrNotExist
	}
	dir, err := onDisk(filepath.Dir(file))
	if err != nil {
		return "", err
	}
	var names []string
	entries, _ := os.ReadDir(dir) // what cannot be listed has no such file
	for _, e := range entries {
		names = append(names, e.Name())
	}
	i, err := matchName(names, filepath.Base(file))
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, names[i]), nil
}

func matchName(names []string, name string) (int, error) {
	if i := slices.Index(names, name); i >= 0 {
		return i, nil
	}
	alike := func(other string) bool { return sameName(other, name) }
	i := slices.IndexFunc(names, alike)
	if i < 0 {
		return 0, fs.ErrNotExist
	}
	if j := slices.IndexFunc(names[i+1:], alike); j >= 0 {
		return 0, fmt.Errorf("%q may mean %q or %q; rename one", name, names[i], names[i+1+j])
	}
	return i, nil
}

// fold drops what Windows or macOS ignores in a name: letter case, and how accents are encoded.
func fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

func sameName(a, b string) bool { return fold(a) == fold(b) }
