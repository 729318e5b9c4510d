package gamefile

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	ondisk "github.com/nullmodem-net/nullmodem/internal/folder"
)

// patchFormats is in RetroArch's order of preference. The last cannot be applied.
var patchFormats = []string{"ips", "bps", "ups", "xdelta"}

var patchName = regexp.MustCompile(`(?i)\.(ips|bps|ups|xdelta)[1-9]?$`)

// patchIndex finds patches, and lists each folder only once. It is safe for concurrent use.
type patchIndex struct {
	mu      sync.Mutex
	folders map[string]map[string]string // the patches of each, by their folded names
}

func (x *patchIndex) in(dir string) map[string]string {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.folders == nil {
		x.folders = map[string]map[string]string{}
	}
	if x.folders[dir] == nil {
		x.folders[dir] = map[string]string{}
		entries, _ := os.ReadDir(dir) // a folder that cannot be listed shows no patch
		for _, e := range entries {
			if patchName.MatchString(path.Ext(e.Name())) && !e.IsDir() {
				x.folders[dir][fold(e.Name())] = filepath.Join(dir, e.Name())
			}
		}
	}
	return x.folders[dir]
}

// beside returns the patches beside a file that have the first of some names to have any.
// As in RetroArch, that is one of NAME.ips, .bps and .ups, then one of NAME.ips1, .bps1
// and .ups1, and so on to 9 or the first gap.
func (x *patchIndex) beside(file string, names []string) (patches []string) {
	present := x.in(filepath.Dir(file))
	for _, name := range names {
		if len(present) == 0 || len(patches) > 0 {
			break
		}
		for n, number := range []string{"", "1", "2", "3", "4", "5", "6", "7", "8", "9"} {
			for _, format := range patchFormats {
				if patch := present[fold(name)+"."+format+number]; patch != "" && len(patches) == n {
					patches = append(patches, patch)
				}
			}
			if len(patches) == n {
				break
			}
		}
	}
	return patches
}

// patchNames returns what a game's patches may be named after: its file, or its archive if it is alone there.
func (s *source) patchNames(game []part) []string {
	own, base := stem(path.Base(game[0].name)), filepath.Base(s.path)
	switch {
	case s.archive == nil || len(s.games) > 1:
		return []string{own}
	case len(game) > 1:
		return []string{stem(base)}
	}
	return []string{stem(base), title(base), own}
}

// usePatches notes which of the patches beside a game are applied.
func (c *Content) usePatches(patches []string) {
	for i, patch := range patches {
		switch {
		case c.kind != cartridge:
			c.notes = append(c.notes, fmt.Sprintf("%s is not applied, since only cartridges are patched: apply it with a patching program", patch))
		case patchFormat(patch) == "xdelta" || len(c.patches) < i:
			c.notes = append(c.notes, fmt.Sprintf("%s is not applied, since xdelta patches are not read: apply it with a patching program", patch))
		default:
			c.patches = append(c.patches, patch)
			c.notes = append(c.notes, fmt.Sprintf("%s is played with the patch %s: move that away to play the original", c.Name, patch))
		}
	}
}

func patchFormat(patch string) string { return strings.TrimRight(extension(patch), "123456789") }

// applyPatches returns a patched copy of a dump.
func applyPatches(ext string, dump []byte, patches []string) ([]byte, error) {
	for _, file := range patches {
		if info, err := os.Stat(file); err == nil && (info.Size() > MaxSize || !ondisk.IsFile(info)) {
			return nil, damaged("the patch %s is not an ordinary file of at most %d MiB; move it away", file, MaxSize>>20)
		}
		patch, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read the patch: %w", err)
		}
		patched, err := applyPatch(patch, dump)
		if errors.Is(err, errOtherGame) {
			// Its checksum tells whether it was made for the dump without the header.
			header, body := splitDump(ext, dump)
			patched, err = applyPatch(patch, body)
			patched = append(header[:len(header):len(header)], patched...)
		}
		if err != nil {
			return nil, damaged("the patch %s cannot be applied: %w; get the right one, or move it away to play without it", file, err)
		}
		dump = patched
	}
	return dump, nil
}
