package gamefile

import (
	"cmp"
	"fmt"
	"math/bits"
	"path"
	"regexp"
	"slices"
	"strings"
)

// leastMegaDrive is the size of the smallest Mega Drive cartridge that is told from Markdown.
const leastMegaDrive = 128 << 10

// regionTag is in the names that collections give to games, as "Pong (USA).bin", and not in those of chips.
var regionTag = regexp.MustCompile(` \(.+\)`)

// games tells which of an archive's files are games. Each is one file, or else all the
// files are the chips of an arcade set.
func (a *archive) games() ([][]part, error) {
	files := a.files
	if len(files) == 0 {
		return nil, fmt.Errorf("%s holds no game, only documents or nothing at all", a.path)
	}
	if !slices.ContainsFunc(files, func(p part) bool { return !isArchive(p.name) }) {
		return nil, fmt.Errorf("%s holds another archive, %q; unpack it first", a.path, files[0].name)
	}
	if images := having(files, ambiguous); len(images) > 0 {
		// Beside one of those, an .md is Markdown unless it is larger, and of a Mega Drive cartridge's size.
		least := max(largest(images), leastMegaDrive)
		files = without(files, func(p part) bool { return extension(p.name) == "md" && p.size < least })
	}
	games := having(files, set("m3u"))
	if len(games) == 0 {
		games = having(files, sheets)
	}
	if len(games) == 0 {
		games = images(without(files, isSource))
	}
	if len(games) == 0 {
		return [][]part{files}, nil
	}
	return slices.Collect(slices.Chunk(games, 1)), nil
}

// images returns the cartridges and discs among files, or nothing if they are an arcade set.
func images(files []part) []part {
	games := without(files, func(p part) bool { return !discs[extension(p.name)] && cartridgeConsoles[extension(p.name)] == "" })
	isMarkdown := func(p part) bool { return extension(p.name) == "md" && (p.size < leastMegaDrive || p.size%512 != 0) }
	if others := without(games, isMarkdown); len(others) > 0 {
		games = others
	}
	// A chip may be named like a cartridge by chance, but is then seldom the largest.
	byChance := len(games) > 0 && len(having(games, chipLike)) == len(games)
	if byChance && len(files) > 2*len(games) && largest(games) < largest(files) {
		return nil
	}
	tagged := without(having(files, ambiguous), func(p part) bool { return !regionTag.MatchString(path.Base(p.name)) })
	if len(games)+len(tagged) == len(files) {
		return files
	}
	if len(files) == 1 {
		return having(files, ambiguous)
	}
	return games
}

// isSource reports whether a file is source code. A chip may have such a name, but its size is a power of two.
func isSource(p part) bool {
	name := strings.ToLower(path.Base(p.name))
	return name == "makefile" || sources[extension(name)] && (p.size < 32 || bits.OnesCount64(uint64(p.size)) != 1)
}

func without(files []part, drop func(part) bool) []part {
	return slices.DeleteFunc(slices.Clone(files), drop)
}

func having(files []part, extensions map[string]bool) []part {
	return without(files, func(p part) bool { return !extensions[extension(p.name)] })
}

func largest(files []part) int64 {
	return slices.MaxFunc(files, func(a, b part) int { return cmp.Compare(a.size, b.size) }).size
}
