package gamefile

import (
	"path"
	"strings"
)

var (
	cartridges = set("nes fds unf unif sfc smc swc fig bs gb gbc dmg sgb gba nds n64 v64 z64 vb min " +
		"md smd gen 32x sms gg sg pce sgx ngp ngc ngpc npc ws wsc lnx a26 a52 a78 j64 col int vec neo")
	discs  = set("iso chd cso pbp img cdi gcm rvz wbfs")
	sheets = set("cue gdi m3u")
	// ambiguous extensions are a game's when alone, and a chip's or a track's among others.
	ambiguous     = set("bin rom")
	otherArchives = set("7z rar gz xz bz2 tar")

	extras = set("txt nfo diz doc docx rtf pdf htm html url xml json ini db sfv md5 sha1 log " +
		"png jpg jpeg gif bmp sav srm rtc state ips bps ups cht")
	documents = set("readme license licence copying changelog changes authors credits notes manual")
)

func set(words string) map[string]bool {
	s := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}

func isGame(name string) bool {
	ext := extension(name)
	return (cartridges[ext] || discs[ext] || sheets[ext] || ambiguous[ext] || ext == "zip") && !isExtra(name)
}

// isExtra reports whether a slash-separated name is of something packed along
// with games: documents, pictures, saves, or a file manager's leavings.
func isExtra(name string) bool {
	base := strings.ToLower(path.Base(name))
	ext := extension(base)
	// The Mega Drive shares .md with Markdown.
	document := (ext == "" || ext == "md") && documents[strings.TrimSuffix(base, ".md")]
	return document || extras[ext] || strings.HasPrefix(base, ".") || strings.Contains("/"+name, "/__MACOSX/")
}
