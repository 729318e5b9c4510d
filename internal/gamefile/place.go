package gamefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Zipped reports whether Path is an archive that holds just this game as it is to be
// played, so that a core which reads archives may be given it.
func (c *Content) Zipped() bool {
	return c.archive != nil && c.Path == c.archive.path && len(c.patches) == 0 && !c.overrides.ReplaceHeader
}

// MainName returns the name of the game's main file, without its folder.
func (c *Content) MainName() string { return path.Base(c.parts[0].name) }

// DiscNames returns the label, or else the file's name, of each disc of a playlist.
func (c *Content) DiscNames() (names []string) {
	if c.Ext != "m3u" {
		return nil
	}
	list := c.parts[0]
	for i, disc := range list.named {
		names = append(names, cmp.Or(list.sheet.labels[i], stem(path.Base(c.parts[disc].name))))
	}
	return names
}

// FirstDisc returns the first disc of a playlist, or else c. Closing c closes it too.
func (c *Content) FirstDisc() *Content {
	if c.Ext != "m3u" {
		return c
	}
	first := *c
	first.parts = slices.Clone(c.parts[1 : 2+len(c.parts[1].named)]) // a sheet's tracks follow it
	first.parts[0].named = nil
	for i := range len(first.parts) - 1 {
		first.parts[0].named = append(first.parts[0].named, i+1)
	}
	if first.Ext = extension(first.MainName()); first.parts[0].sheet == nil {
		first.kind = disc
	}
	return &first
}

// Bytes reads the game's main file: the cartridge as in [File.Data], the image, or the
// sheet as [Content.Place] leaves it.
func (c *Content) Bytes() ([]byte, error) {
	switch {
	case c.isConverted():
		f, err := c.load(context.Background())
		return f.Data, err
	case c.kind == listed && !c.staysPut():
		return []byte(c.parts[0].cleanSheet(c.placedNames())), nil
	}
	return c.read(context.Background(), c.parts[0])
}

// Place returns the path of the game's main file for a core. A loose disc stays where it
// is, if its sheets are clean. Anything else is put in dir, away from the saves and
// patches beside the original, with clean sheets and links to the loose tracks.
func (c *Content) Place(dir string) (string, error) {
	if c.staysPut() {
		return filepath.FromSlash(c.parts[0].name), nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	names := c.placedNames()
	for i, p := range c.parts {
		if !filepath.IsLocal(names[i]) {
			return "", fmt.Errorf("%s holds %q, which is not a name that can be unpacked; pack the game again", c.Path, p.name)
		}
		file := filepath.Join(dir, names[i])
		var err error
		switch {
		case p.sheet != nil:
			err = errors.Join(os.WriteFile(file, []byte(p.cleanSheet(names)), 0o600), c.placeSubchannels(p, file))
		case c.isConverted():
			var data []byte
			if data, err = c.Bytes(); err == nil {
				err = os.WriteFile(file, data, 0o600)
			}
		case discs[extension(p.name)]:
			err = errors.Join(c.placePart(p, file), c.placeSubchannels(p, file))
		default:
			err = c.placePart(p, file)
		}
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, names[0]), nil
}

// staysPut reports whether the game is a loose disc whose sheets, if any, are clean and
// name files beside them.
func (c *Content) staysPut() bool {
	if c.archive != nil || c.kind == cartridge {
		return false
	}
	names := make([]string, len(c.parts))
	for i, p := range c.parts {
		names[i] = path.Base(p.name)
	}
	for _, p := range c.parts {
		if p.sheet == nil {
			continue
		}
		stored := string(p.sheet.stored)
		if runtime.GOOS == "windows" {
			stored = strings.ReplaceAll(stored, "\r\n", "\n") // its own line ends
		}
		if path.Dir(p.name) != path.Dir(c.parts[0].name) || stored != p.cleanSheet(names) {
			return false
		}
		for _, i := range p.named {
			if path.Dir(c.parts[i].name) != path.Dir(p.name) {
				return false
			}
		}
	}
	return true
}

// placedNames returns a name in one folder for each part. Cores name saves after these,
// so each is the file's own unless that is taken.
func (c *Content) placedNames() (names []string) {
	taken := map[string]bool{}
	for i, p := range c.parts {
		name := path.Base(p.name)
		if i > 0 {
			name = strings.NewReplacer(`"`, "'", "\n", " ", "\r", " ").Replace(name) // a sheet cannot say these
		}
		for taken[fold(name)] {
			name = fmt.Sprintf("%d-%s", i, name)
		}
		taken[fold(name)] = true
		names = append(names, name)
	}
	return names
}

// cleanSheet returns a sheet's text, given a name for each of the game's parts.
func (p part) cleanSheet(names []string) string {
	var own []string
	for _, i := range p.named {
		own = append(own, names[i])
	}
	return p.sheet.text(own)
}

// placeSubchannels brings along the .sbi file of a copy-protected PlayStation disc, which
// cores look for under the disc's name.
func (c *Content) placeSubchannels(disc part, placed string) error {
	to := stem(placed) + ".sbi"
	if p, err := c.find(stem(disc.name) + ".sbi"); err == nil && p.size <= MaxSize && !isFile(to) {
		return c.placePart(p, to)
	}
	return nil
}

// placePart links to a loose track, or else copies it. Windows allows few users symbolic
// links, and hard links only on one drive. Wine reports a symbolic link that it has not made.
func (c *Content) placePart(p part, to string) error {
	if from, err := filepath.Abs(filepath.FromSlash(p.name)); err == nil && c.archive == nil {
		if os.Symlink(from, to) == nil && isFile(to) || os.Link(from, to) == nil {
			return nil
		}
	}
	// With O_EXCL no write can follow a link to the player's own file.
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(c.copy(context.Background(), file, p), file.Close())
}
