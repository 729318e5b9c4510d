package play

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
)

var errLinkedCheats = errors.New("linked consoles take no cheats: switch off either the cheats or the link")

// CheatFile is one of a game's .cht files, or why that cannot be read.
type CheatFile struct {
	Path   string
	Cheats []retroarch.Cheat
	Err    error
}

// CheatFiles reads the file at a path if there is one, or else those that the game has.
func (g *Game) CheatFiles(named string) (files []CheatFile) {
	paths := []string{named}
	if named == "" && g.file.Path == "" {
		return nil
	} else if named == "" {
		paths = retroarch.Find().CheatFiles(gamefile.LoosePath(g.file.Path))
	}
	for _, path := range paths {
		cheats, err := retroarch.ReadCheats(path)
		files = append(files, CheatFile{path, cheats, err})
	}
	return files
}

// PickCheats returns the cheats with some descriptions, in the order of their files. With no
// descriptions it returns those that a named file has switched on.
func (g *Game) PickCheats(named string, descriptions []string) (picked []emu.Cheat, err error) {
	if named == "" && len(descriptions) == 0 {
		return nil, nil
	}
	files := g.CheatFiles(named)
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no .cht file beside it or in RetroArch's cheats folder: name one with --cheats", g.Title)
	}
	foundIn := make([]string, len(descriptions))
	for _, file := range files {
		if file.Err != nil {
			return nil, file.Err
		}
		for _, cheat := range file.Cheats {
			i := slices.IndexFunc(descriptions, func(d string) bool { return strings.EqualFold(strings.TrimSpace(d), cheat.Name) })
			switch {
			case i < 0 && (len(descriptions) > 0 || !cheat.Enabled):
				continue
			case cheat.Problem != nil:
				return nil, fmt.Errorf("%s: the cheat %q cannot be used: %w", file.Path, cheat.Name, cheat.Problem)
			case i >= 0 && cmp.Or(foundIn[i], file.Path) != file.Path && slices.Contains(picked, cheat.Cheat):
				continue // RetroArch's own copy of a file from its database
			case i >= 0 && cmp.Or(foundIn[i], file.Path) != file.Path:
				return nil, fmt.Errorf("%s and %s both have a cheat %q: name one of them with --cheats", foundIn[i], file.Path, cheat.Name)
			case i >= 0:
				foundIn[i] = file.Path
			}
			picked = append(picked, cheat.Cheat)
		}
	}
	if i := slices.Index(foundIn, ""); i >= 0 {
		return nil, fmt.Errorf("%s has no cheat %.200q: give the whole of its description", files[0].Path, descriptions[i])
	}
	return picked, emu.CheckCheats(picked)
}

// setCheats switches cheats on in a console that has just been opened.
func setCheats(console emu.Console, cheats []emu.Cheat) error {
	if len(cheats) == 0 {
		return nil
	}
	if cheater, ok := console.(emu.Cheater); ok {
		return cheater.SetCheats(cheats)
	}
	return errors.New("only games on a libretro core take cheats")
}

// CheatNames never returns nil.
func CheatNames(cheats []emu.Cheat) []string {
	names := make([]string, len(cheats))
	for i, cheat := range cheats {
		names[i] = cheat.Name
	}
	return names
}
