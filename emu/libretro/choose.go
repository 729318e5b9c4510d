package libretro

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
)

// ErrNoCore is wrapped by the error for a core that is not installed, which
// goes on to say which to install, and where.
var ErrNoCore = errors.New("no core")

// Choose returns the best of cores for a game with this extension, such as
// "nes". An arcade set's is "zip". If none takes it, the error wraps ErrNoCore.
func Choose(cores []Core, ext string) (Core, error) {
	return ChooseFor(cores, emu.Game{Ext: strings.ToLower(strings.TrimPrefix(ext, "."))}, 0)
}

// ChooseFor is like [Choose], and goes by the game's console where that is known. It
// prefers a core that can read a pad for each seat.
func ChooseFor(cores []Core, game emu.Game, seats int) (Core, error) {
	cores = slices.DeleteFunc(slices.Clone(cores), func(c Core) bool { return !c.plays(game) })
	best := Trusted(game)
	if len(cores) == 0 {
		games := fmt.Sprintf("%q files", "."+game.Ext)
		if isDisc(game) && game.Console != "" {
			games = game.Console + " discs"
		}
		return Core{}, fmt.Errorf("%w is installed for %s; %s", ErrNoCore, games, advice(best...))
	}
	slices.SortStableFunc(best, func(a, b TrustedCore) int { return min(seats, b.mostPads(game)) - min(seats, a.mostPads(game)) })
	rank := func(c Core) int {
		if i := slices.IndexFunc(best, func(t TrustedCore) bool { return t.ID == stem(c.Path) }); i >= 0 {
			return i
		}
		if c.gpu {
			return len(best) + 1
		}
		return len(best)
	}
	return slices.MinFunc(cores, func(a, b Core) int { return cmp.Compare(rank(a), rank(b)) }), nil
}

// plays reports whether the core takes a game's extension, and is not known to be for
// other consoles: those with discs all share theirs.
func (c Core) plays(game emu.Game) bool {
	t := trustedAs(stem(c.Path))
	switch {
	case !slices.Contains(c.Extensions, game.Ext):
		return false
	case game.Console == "":
		return true
	case t.ID != "":
		return t.plays(game)
	case game.Console == gamefile.PSP:
		return c.consoles == nil || alike("PlayStation Portable", c.consoles...)
	}
	return !isDisc(game) || c.consoles == nil || alike(game.Console, c.consoles...)
}

func isDisc(game emu.Game) bool {
	return slices.Contains(strings.Fields("cue ccd toc gdi chd iso m3u pbp"), game.Ext)
}

func choose(config Config, game emu.Game) (Core, error) {
	if config.Core != "" {
		info, err := os.Stat(config.Core)
		if err == nil && !info.IsDir() || filepath.Base(config.Core) != config.Core {
			core, _ := describe(config.Core, retroarch.Find().Info)
			return core, nil
		}
	}
	cores := Cores(config.CoreDirs...)
	switch {
	case config.Core != "":
		if i := slices.IndexFunc(cores, func(c Core) bool { return alike(stem(config.Core), stem(c.Path), c.Name) }); i >= 0 {
			return cores[i], nil
		}
		return Core{}, fmt.Errorf("%w is named %q, and no file; %s", ErrNoCore, config.Core, advice(trustedAs(stem(config.Core))))

	case config.CoreName != "":
		// A hidden build may be the one: old builds of Beetle's cores, such as Debian's, call themselves Mednafen.
		_, hidden := libraries(config.CoreDirs)
		for _, path := range hidden {
			core, _ := describe(path, retroarch.Find().Info)
			cores = append(cores, core)
		}
		// Only a core itself knows its name: its .info file may give another.
		namesake := func(c Core) bool { return alike(config.CoreName, stem(c.Path), c.Name) }
		possible := func(c Core) bool {
			return !namesake(c) && (c.Extensions == nil || slices.Contains(c.Extensions, game.Ext))
		}
		for _, try := range []func(Core) bool{namesake, possible} {
			for _, core := range cores {
				if !try(core) {
					continue
				}
				if id, err := probe(core.Path); err == nil && id.Name == config.CoreName {
					return core, nil
				}
			}
		}
		if console, isOld := strings.CutPrefix(config.CoreName, "Mednafen "); isOld {
			if newer := trustedAs("Beetle " + console); newer.ID != "" {
				return Core{}, fmt.Errorf("the game is played on %q, an old build of %s that cannot be downloaded: its host should get today's, with: nullmodem cores get %s",
					config.CoreName, newer.Name, newer.ID)
			}
		}
		here := ""
		if own, err := ChooseFor(cores, game, config.Seats); err == nil {
			here = fmt.Sprintf(" (this machine has %s)", own.Name)
		}
		return Core{}, fmt.Errorf("%w is installed with the name of the host's, %q%s; %s", ErrNoCore, config.CoreName, here, advice(trustedAs(config.CoreName)))
	}
	core, err := ChooseFor(cores, game, config.Seats)
	if err != nil {
		return core, fmt.Errorf("%s: %w", game.Path, err)
	}
	return core, nil
}

// alike reports whether name has the letters and digits of one of the others.
func alike(name string, others ...string) bool {
	return slices.ContainsFunc(others, func(other string) bool { return retroarch.Alike(name, other) })
}

// advice says how to install the first of some cores.
func advice(cores ...TrustedCore) string {
	dir := "a folder of cores"
	if dirs := retroarch.Find().Cores; len(dirs) > 0 {
		dir = dirs[0]
	}
	if len(cores) == 0 || cores[0].ID == "" {
		return fmt.Sprintf("get one with RetroArch's Core Downloader, or put its *_libretro%s file in %s", libraryExt(), dir)
	}
	text := fmt.Sprintf("get %s with RetroArch's Core Downloader, or put %s_libretro%s in %s", cores[0].Name, cores[0].ID, libraryExt(), dir)
	if i := slices.IndexFunc(cores, func(t TrustedCore) bool { return t.debian != "" }); i >= 0 && runtime.GOOS == "linux" {
		text += "; on Debian or Ubuntu: sudo apt install " + cores[i].debian
	}
	return text
}
