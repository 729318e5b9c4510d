package gamefile

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	discs  = set("iso chd cso pbp img cdi gcm rvz wbfs")
	sheets = set("cue gdi m3u")
	// ambiguous extensions are a game's when alone, and a chip's or a track's among others.
	ambiguous     = set("bin rom")
	otherArchives = set("rar gz xz bz2 tar")
	// chipLike extensions are a game's, and by chance those of some arcade boards' chips.
	chipLike = set("md gen sg gg bs fig dmg vb min ws col int vec neo img")
	sources  = set("s asm inc c h cpp hpp py pl sh bat mk cfg ld lst map sym dbg o")

	extras = set("txt nfo diz doc docx odt rtf pdf me 1st htm html url xml json ini db sfv md5 sha1 log " +
		"png jpg jpeg gif bmp webp sav srm rtc flash eep sra fla mpk mcr mcd dsv cht")
	documents = set("readme license licence copying changelog changes authors credits notes manual")
	// savedState matches the names of RetroArch's.
	savedState = regexp.MustCompile(`\.state(\d*|\.auto)$`)
)

func set(words string) map[string]bool {
	s := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

// NamedAsGame reports whether a file has an extension that is a game's. Those that
// many other files have too, such as .bin, do not count.
func NamedAsGame(file string) bool {
	name := filepath.Base(file)
	return isGame(name) && !ambiguous[extension(name)]
}

func isGame(name string) bool {
	ext := extension(name)
	return (cartridgeConsoles[ext] != "" || discs[ext] || sheets[ext] || ambiguous[ext] || archiveMagic[ext] != "") && !isExtra(name)
}

func isArchive(name string) bool {
	return archiveMagic[extension(name)] != "" || otherArchives[extension(name)]
}

// isExtra reports whether a slash-separated name is of something packed along
// with games: documents, pictures, saves, or a file manager's leavings.
func isExtra(name string) bool {
	base := strings.ToLower(path.Base(name))
	ext := extension(base)
	// The Mega Drive shares .md with Markdown.
	document := (ext == "" || ext == "md") && documents[strings.TrimSuffix(base, ".md")]
	return document || extras[ext] || savedState.MatchString(base) || patchName.MatchString(path.Ext(base)) ||
		strings.HasPrefix(base, ".") || strings.Contains("/"+name, "/__MACOSX/")
}
