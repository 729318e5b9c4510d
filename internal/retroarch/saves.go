package retroarch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Game says whose saves to find.
type Game struct {
	// Path is its file, which may be an archive. Title and Ext are the name and the
	// extension, without the dot, of the game in it.
	Path, Title, Ext string
}

// SavesOf lists the files that are named after a game and end in one of exts, in any letter
// case. It looks beside the game and in the folders of saves, and within those where
// RetroArch sorts saves: under the name of the game's folder, of a core, or both.
func (f Folders) SavesOf(game Game, exts ...string) (paths []string) {
	path, _ := filepath.Abs(game.Path) // it fails only with no working folder
	beside, file := filepath.Dir(path), filepath.Base(path)
	var names []string
	for _, ext := range exts {
		names = append(names, strings.TrimSuffix(file, filepath.Ext(file))+ext, game.Title+ext)
	}
	cores := f.coresFor(game.Ext)
	var search func(dir string, sorted bool)
	search = func(dir string, sorted bool) {
		entries, _ := os.ReadDir(dir) // most of the folders do not exist
		for _, entry := range entries {
			name, mayBeFolder := entry.Name(), !entry.Type().IsRegular()
			switch {
			case !entry.IsDir() && slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) }):
				paths = append(paths, filepath.Join(dir, name))
			case !sorted && mayBeFolder && namesCore(name, cores):
				search(filepath.Join(dir, name), true)
			}
		}
	}
	for _, dir := range append([]string{beside}, f.Saves...) {
		search(dir, false)
		search(filepath.Join(dir, filepath.Base(beside)), false)
	}
	return paths
}

// coresFor returns the names of the cores that take an extension, installed or not. A save
// under any other core's name is of a game with the same title for another console.
func (f Folders) coresFor(ext string) (names []string) {
	for _, dir := range f.Info {
		entries, _ := os.ReadDir(dir) // most of the folders do not exist
		for _, entry := range entries {
			stem, isInfo := strings.CutSuffix(entry.Name(), "_libretro.info")
			if !isInfo {
				continue
			}
			info := ParseSettings(readText(filepath.Join(dir, entry.Name())))
			if slices.Contains(strings.Split(strings.ToLower(info["supported_extensions"]), "|"), ext) {
				names = append(names, stem, info["corename"])
				// A core calls itself "bsnes-mercury" where its info file adds the build.
				if family, _, hasBuild := strings.Cut(info["corename"], " "); hasBuild && strings.HasPrefix(family, "bsnes") {
					names = append(names, family)
				}
			}
		}
	}
	return names
}

func namesCore(folder string, cores []string) bool {
	return slices.ContainsFunc(cores, func(core string) bool { return Alike(folder, core) })
}

// Alike reports whether two names of cores have the same letters and digits.
func Alike(a, b string) bool {
	plain := func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}
	return strings.Map(plain, a) == strings.Map(plain, b)
}
