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

	"github.com/nullmodem-net/nullmodem/internal/gamefile"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
)

// ErrNoCore is wrapped by the error for a core that is not installed, which
// goes on to say which to install, and where.
var ErrNoCore = errors.New("no core")

// recommendation is a core that draws in software and saves its state.
type recommendation struct{ stem, name, debian, extensions string }

// recommended is in order of preference.
var recommended = []recommendation{
	{"nestopia", "Nestopia", "libretro-nestopia", "nes fds unf unif"},
	{"gambatte", "Gambatte", "libretro-gambatte", "gb gbc dmg"},
	{"mgba", "mGBA", "libretro-mgba", "gba sgb gb gbc"},
	{"snes9x", "Snes9x", "", "sfc smc swc fig bs"},
	{"bsnes_mercury_performance", "bsnes-mercury Performance", "libretro-bsnes-mercury-performance", "sfc smc"},
	{"bsnes_mercury_balanced", "bsnes-mercury Balanced", "libretro-bsnes-mercury-balanced", "sfc smc"},
	{"genesis_plus_gx", "Genesis Plus GX", "", "md smd gen sms gg sg"},
	{"picodrive", "PicoDrive", "", "32x"},
	{"mednafen_pce_fast", "Beetle PCE Fast", "libretro-beetle-pce-fast", "pce"},
	{"mednafen_psx", "Beetle PSX", "libretro-beetle-psx", "cue chd pbp m3u"},
	{"mednafen_vb", "Beetle VB", "libretro-beetle-vb", "vb"},
	{"mednafen_wswan", "Beetle WonderSwan", "libretro-beetle-wswan", "ws wsc"},
	{"mednafen_ngp", "Beetle NeoPop", "", "ngp ngc"},
	{"stella", "Stella", "", "a26"},
	{"prosystem", "ProSystem", "", "a78"},
	{"handy", "Handy", "", "lnx"},
	{"fbneo", "FinalBurn Neo", "", "zip"},
}

func (r recommendation) takes(ext string) bool {
	return slices.Contains(strings.Fields(r.extensions), ext)
}

// Choose returns the best of cores for a game with this extension, such as
// "nes". An arcade set's is "zip". If none takes it, the error wraps ErrNoCore.
func Choose(cores []Core, ext string) (Core, error) {
	ext = strings.ToLower(strings.TrimPrefix(ext, "."))
	cores = slices.DeleteFunc(slices.Clone(cores), func(c Core) bool { return !slices.Contains(c.Extensions, ext) })
	if len(cores) == 0 {
		return Core{}, fmt.Errorf("%w is installed for %q files; %s", ErrNoCore, "."+ext, advice(func(r recommendation) bool { return r.takes(ext) }))
	}
	rank := func(c Core) int {
		if i := slices.IndexFunc(recommended, func(r recommendation) bool { return r.stem == stem(c.Path) && r.takes(ext) }); i >= 0 {
			return i
		}
		if c.gpu {
			return len(recommended) + 1
		}
		return len(recommended)
	}
	return slices.MinFunc(cores, func(a, b Core) int { return cmp.Compare(rank(a), rank(b)) }), nil
}

func choose(config Config, game *gamefile.Content) (Core, error) {
	if config.Core != "" {
		_, err := os.Stat(config.Core)
		if err == nil || filepath.Base(config.Core) != config.Core {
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
		return Core{}, fmt.Errorf("%w is named %q, and no file; %s", ErrNoCore, config.Core, adviceFor(stem(config.Core)))

	case config.CoreName != "":
		// Only a core itself knows its name: its .info file may give another.
		namesake := func(c Core) bool { return alike(config.CoreName, stem(c.Path), c.Name) }
		possible := func(c Core) bool { return !namesake(c) && slices.Contains(c.Extensions, game.Ext) }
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
		here := ""
		if own, err := Choose(cores, game.Ext); err == nil {
			here = fmt.Sprintf(" (this machine has %s)", own.Name)
		}
		return Core{}, fmt.Errorf("%w is installed with the name of the host's, %q%s; %s", ErrNoCore, config.CoreName, here, adviceFor(config.CoreName))
	}
	core, err := Choose(cores, game.Ext)
	if err != nil {
		return core, fmt.Errorf("%s: %w", game.Path, err)
	}
	return core, nil
}

// alike reports whether name has the letters and digits of one of the others.
func alike(name string, others ...string) bool {
	return slices.ContainsFunc(others, func(other string) bool { return retroarch.Alike(name, other) })
}

func adviceFor(name string) string {
	return advice(func(r recommendation) bool { return alike(name, r.stem, r.name) })
}

// advice says how to install the first recommended core that suits.
func advice(suits func(recommendation) bool) string {
	dir := "a folder of cores"
	if dirs := retroarch.Find().Cores; len(dirs) > 0 {
		dir = dirs[0]
	}
	i := slices.IndexFunc(recommended, suits)
	if i < 0 {
		return fmt.Sprintf("get one with RetroArch's Core Downloader, or put its *_libretro%s file in %s", libraryExt(), dir)
	}
	r := recommended[i]
	text := fmt.Sprintf("get %s with RetroArch's Core Downloader, or put %s_libretro%s in %s", r.name, r.stem, libraryExt(), dir)
	if i := slices.IndexFunc(recommended, func(r recommendation) bool { return suits(r) && r.debian != "" }); i >= 0 && runtime.GOOS == "linux" {
		text += "; on Debian or Ubuntu: sudo apt install " + recommended[i].debian
	}
	return text
}
