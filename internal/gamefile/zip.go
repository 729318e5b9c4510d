package gamefile

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// unzip chooses the parts of a zip that are the game, and returns a way to
// find the others by name.
func (c *Content) unzip() (func(string) (part, error), error) {
	var err error
	if c.archive, err = zip.OpenReader(c.Path); err != nil {
		return nil, c.broken(err)
	}
	var files []part
	for _, f := range c.archive.File {
		// Some Windows programs write backslashes.
		name := strings.ReplaceAll(f.Name, `\`, "/")
		if strings.HasSuffix(name, "/") || isExtra(name) {
			continue
		}
		const encrypted = 1
		if f.Flags&encrypted != 0 {
			return nil, fmt.Errorf("%s is locked with a password; unzip it first", c.Path)
		}
		files = append(files, part{path.Clean(name), int64(f.UncompressedSize64), f.Open})
	}
	find := func(name string) (part, error) {
		if i := slices.IndexFunc(files, func(p part) bool { return p.name == name }); i >= 0 {
			return files[i], nil
		}
		return part{}, fs.ErrNotExist
	}
	return find, c.choose(files)
}

func (c *Content) choose(files []part) error {
	if len(files) == 0 {
		return fmt.Errorf("%s holds no game, only documents or nothing at all", c.Path)
	}
	having := func(exts ...map[string]bool) []part {
		return slices.DeleteFunc(slices.Clone(files), func(p part) bool {
			return !slices.ContainsFunc(exts, func(s map[string]bool) bool { return s[extension(p.name)] })
		})
	}
	bySize := func(a, b part) int { return cmp.Compare(a.size, b.size) }
	if images := having(ambiguous); len(images) > 0 {
		// Beside one of those, an .md is Markdown unless it is larger, and of a Mega Drive cartridge's size.
		least := max(slices.MaxFunc(images, bySize).size, 128<<10)
		files = slices.DeleteFunc(slices.Clone(files), func(p part) bool { return extension(p.name) == "md" && p.size < least })
	}
	games := having(set("m3u"))
	if len(games) == 0 {
		games = having(sheets)
	}
	if len(games) == 0 {
		games = having(cartridges, discs)
		if others := slices.DeleteFunc(slices.Clone(games), func(p part) bool { return extension(p.name) == "md" }); len(others) > 0 {
			games = others
		}
		// A chip may be named like a cartridge by chance, but is then seldom the largest.
		if len(games) > 0 && len(files) > 2*len(games) && slices.MaxFunc(games, bySize).size < slices.MaxFunc(files, bySize).size {
			games = nil
		}
	}
	switch {
	case len(having(otherArchives, set("zip"))) == len(files):
		return fmt.Errorf("%s holds another archive, %q; unzip it first", c.Path, files[0].name)
	case len(games) > 1:
		return fmt.Errorf("%s holds %d games, such as %q and %q; unzip the one to play", c.Path, len(games), games[0].name, games[1].name)
	case len(games) == 1:
		c.parts = games
	case len(files) == 1:
		c.parts = files
	default:
		c.parts, c.kind = files, arcade
	}
	return nil
}

func (c *Content) broken(err error) error {
	return fmt.Errorf("%s cannot be unzipped (%w); download it again, or unzip it with another program", c.Path, err)
}
