package libretro

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
)

// biosUse says what a BIOS file is to a game.
type biosUse int

const (
	// needed: the game does not start without it. It is taken from wherever it is found.
	needed biosUse = iota
	// optional: the game also runs without it, but differently. It is taken only from
	// Config.SystemDir, or else a player who happens to have it would desync from one who has not.
	optional
	// harmless: players may differ in it. It is taken from wherever it is found, unless
	// Config.SystemDir is set.
	harmless
)

// biosFiles are the files, one for each region, that a core reads for some of its games.
type biosFiles struct {
	names []string
	use   biosUse
	// These narrow the games down, if set.
	ext  string
	disc bool
	when func(options map[string]string) bool
}

func (b biosFiles) fits(game emu.Game) bool {
	return (b.ext == "" || b.ext == game.Ext) && (!b.disc || isDisc(game))
}

// bios is what a machine has of the files that a core may read for a game.
type bios struct {
	game  emu.Game
	known []biosFiles
	// unknown are those of the core's info file whose use is not known.
	unknown []string
	// chosenDir is Config.SystemDir, and homeDir is where the player should put a missing file.
	chosenDir, homeDir string
	// found has the path of each file by its name, or "", and given those that the core is given.
	found, given map[string]string
}

func findBIOS(config Config, core Core, game emu.Game) *bios {
	b := &bios{game: game, known: trustedAs(stem(core.Path), core.Name).bios, chosenDir: config.SystemDir, found: map[string]string{}, given: map[string]string{}}
	if b.known == nil && core.required != nil {
		b.known = []biosFiles{{use: needed, names: core.required}}
	}
	var names []string
	for _, files := range b.known {
		names = append(names, files.names...)
	}
	b.unknown = slices.DeleteFunc(slices.Clone(core.firmware), func(name string) bool { return slices.Contains(names, name) || !filepath.IsLocal(name) })

	dirs := slices.Concat(config.BIOSDirs, retroarch.Find().System, []string{filepath.Dir(game.Path)})
	b.homeDir = cmp.Or(config.SystemDir, dirs[0])
	listed := listings{}
	for _, name := range append(names, b.unknown...) {
		if !filepath.IsLocal(name) {
			continue
		}
		b.found[name] = listed.find(name, append([]string{config.SystemDir}, dirs...)...)
		if _, err := os.Stat(filepath.Join(config.SystemDir, name)); err == nil && config.SystemDir != "" {
			b.given[name] = filepath.Join(config.SystemDir, name)
		}
	}
	for _, files := range b.known {
		for _, name := range files.names {
			chosen := listed.find(name, config.SystemDir) != ""
			if files.fits(game) && (chosen || files.use == harmless && config.SystemDir == "") {
				b.give(name)
			}
		}
	}
	b.give(b.names(config.Options, needed)...)
	return b
}

// NamedAsBIOS reports whether a trusted or installed core may take a file for its BIOS, going by its name.
func NamedAsBIOS(file string) bool {
	var names []string
	for _, t := range trusted {
		for _, files := range t.bios {
			names = append(names, files.names...)
		}
	}
	for _, core := range Cores() {
		names = append(names, core.firmware...)
	}
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(path.Base(name), filepath.Base(file)) })
}

// listings remembers what folders hold, since a folder of games may be large.
type listings map[string][]os.DirEntry

// find returns the first file of a name in some folders, or "". A name such as
// fbneo/neogeo.zip is also looked for without its folder.
func (l listings) find(name string, dirs ...string) string {
	for _, dir := range dirs {
		file := cmp.Or(l.inAnyCase(dir, name), l.inAnyCase(dir, path.Base(name)))
		if info, err := os.Stat(file); err == nil && !info.IsDir() && info.Size() > 0 {
			return file
		}
	}
	return ""
}

func (l listings) inAnyCase(dir, name string) string {
	for part := range strings.SplitSeq(name, "/") {
		if _, listed := l[dir]; !listed {
			l[dir], _ = os.ReadDir(dir) // most of the folders do not exist
		}
		i := slices.IndexFunc(l[dir], func(e os.DirEntry) bool { return e.Name() == part })
		if i < 0 {
			i = slices.IndexFunc(l[dir], func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), part) })
		}
		if i < 0 {
			return ""
		}
		dir = filepath.Join(dir, l[dir][i].Name())
	}
	return dir
}

// names lists the game's known files of some uses, under some options.
func (b *bios) names(options map[string]string, uses ...biosUse) (names []string) {
	for _, files := range b.known {
		if slices.Contains(uses, files.use) && files.fits(b.game) && (files.when == nil || files.when(options)) {
			names = append(names, files.names...)
		}
	}
	return names
}

// give adds the files of some names that were found, and reports whether any is new.
func (b *bios) give(names ...string) bool {
	before := len(b.given)
	for _, name := range names {
		if b.found[name] != "" {
			b.given[name] = b.found[name]
		}
	}
	return len(b.given) > before
}

// place returns the folder for the core: the chosen one if that has each file under its
// right name, or else a folder of copies in scratch.
func (b *bios) place(scratch string) (string, error) {
	chosenServes := b.chosenDir != ""
	if info, err := os.Stat(b.chosenDir); chosenServes && (err != nil || !info.IsDir()) {
		return "", fmt.Errorf("%s is not a folder; name the folder that holds the BIOS files", b.chosenDir)
	}
	for name := range b.given {
		_, err := os.Stat(filepath.Join(b.chosenDir, name))
		chosenServes = chosenServes && err == nil
	}
	if chosenServes {
		return filepath.Abs(b.chosenDir)
	}
	dir := filepath.Join(workDir(scratch), "system")
	for name, file := range b.given {
		data, err := readLimited(file)
		if to := filepath.Join(dir, name); err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.WriteFile(to, data, 0o600))
		}
		if err != nil {
			return "", fmt.Errorf("cannot give the core its BIOS file: %w", err)
		}
	}
	return dir, os.MkdirAll(dir, 0o700)
}

// lacks says which file the game needs and where to put it, if none of them was found.
func (b *bios) lacks(options map[string]string) string {
	names := b.names(options, needed)
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return b.found[name] != "" }) {
		return ""
	}
	return fmt.Sprintf("the game needs the BIOS file %s: put it in %s", strings.Join(names, " or "), b.homeDir)
}

// advice is like lacks, for a game that did not load. It also names what the game may need.
func (b *bios) advice(options map[string]string) string {
	missing := slices.DeleteFunc(append(b.names(options, needed), b.unknown...), func(name string) bool { return b.found[name] != "" })
	if len(missing) == 0 {
		return ""
	}
	return cmp.Or(b.lacks(options), fmt.Sprintf("it may need a BIOS file (%s) in %s", some(missing), b.homeDir))
}

// BIOS is as in [emu.BIOSUser].
func (c *Console) BIOS() map[string]string {
	sums := map[string]string{}
	for _, name := range append(c.BIOSInUse(), c.bios.unknown...) {
		if data, err := readLimited(c.bios.given[name]); err == nil {
			sums[name] = fmt.Sprintf("%x", sha256.Sum256(data))
		}
	}
	return sums
}

// BIOSInUse is as in [emu.BIOSRunner].
func (c *Console) BIOSInUse() []string {
	used := c.bios.names(c.OptionValues(), needed, optional)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.bios.given)), func(name string) bool { return !slices.Contains(used, name) })
}
