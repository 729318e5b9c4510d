package main

import (
	"cmp"
	"errors"
	"fmt"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/folder"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
	"github.com/nullmodem-net/nullmodem/node"
)

// This file keeps --screenshot, --dump-ram and --record from replacing what the program
// reads. It compares files and not their names, so the system deals with symbolic links,
// hard links and letter case.

// output is a file that a flag has the program write.
type output struct{ flag, name string }

func (o output) refuse(what string) error {
	return fmt.Errorf("%s %s would replace %s: give it another name", o.flag, o.name, what)
}

type outputs []output

// checkOutputs refuses outputs that would replace an input or each other. It returns
// the same check for a game that is found or chosen later.
func (p *program) checkOutputs(h node.Home, gameDirs []string) (checkGame func(path string) error, err error) {
	var all outputs
	for _, o := range []output{{"--screenshot", p.screenshot}, {"--dump-ram", p.ram}, {"--record", p.record}} {
		info, err := os.Stat(o.name)
		switch {
		case o.name == "":
			continue
		case err != nil:
			// Creating it for a moment lets it be compared, and finds a mistyped folder before the game.
			if err := os.WriteFile(o.name, nil, 0o600); err != nil {
				return nil, fmt.Errorf("cannot write %s: %w", o.name, errors.Unwrap(err))
			}
			defer os.Remove(realPath(o.name))
		case info.IsDir():
			return nil, fmt.Errorf("cannot write %s: it is a folder", o.name)
		case !folder.IsFile(info):
			continue // a device or a pipe has nothing to lose
		}
		all = append(all, o)
	}
	all = append(all, laterRecordings(p.record)...)
	checks := []error{
		all.protect("the recording that is being replayed", p.replayed),
		all.protect("a file of --inputs", p.inputs...),
		all.protect("the file of --save", p.save),
		all.protect("the file of --cheats", p.cheatFile),
		all.protect("the file of --state", p.state),
		all.protect("the core", p.core),
	}
	for _, game := range p.namedGames {
		checks = append(checks, all.protectGame(game))
	}
	for i, o := range all {
		checks = append(checks, all[:i].protect(o.flag+" "+o.name, o.name), o.protectHome(h), o.protectLibrary(p.system, gameDirs))
	}
	return all.protectGame, cmp.Or(append(checks, recording.CheckReplaceable(p.record))...)
}

// laterRecordings returns the existing files that have the name of a room's later
// recordings: record with -2, -3 and so on before its extension.
func laterRecordings(record string) (later outputs) {
	if record == "" {
		return nil
	}
	dir, _ := filepath.Split(record)
	ext := filepath.Ext(record)
	entries, _ := os.ReadDir(dir + ".") // a folder that cannot be listed may still be written to
	for _, entry := range entries {
		number := gameNumber.FindString(strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name())))
		name := strings.TrimSuffix(record, ext) + number + ext
		if number != "" && strings.EqualFold(name, dir+entry.Name()) {
			later = append(later, output{"--record's later file", name})
		}
	}
	return later
}

// protect refuses an output that is one of some files.
func (all outputs) protect(what string, files ...string) error {
	for _, o := range all {
		if slices.ContainsFunc(files, func(file string) bool { return sameFile(o.name, file) }) {
			return o.refuse(what)
		}
	}
	return nil
}

// protectGame refuses an output that is a game, one of its tracks, or another emulator's save of it.
func (all outputs) protectGame(path string) error {
	if len(all) == 0 || strings.EqualFold(path, play.Paddles) {
		return nil
	}
	game := retroarch.Game{Path: path}
	if content, err := gamefile.Open(path); err == nil { // loading the game reports any error
		content.Close()
		game.Title, game.Ext = strings.TrimSuffix(content.MainName(), filepath.Ext(content.MainName())), content.Ext
	}
	return cmp.Or(
		all.protect("a file of the game "+path, gamefile.Paths(path)...),
		all.protect("a save of the game "+path, retroarch.Find().SavesOf(game, saveExts...)...))
}

var (
	// saveExts end the names of other emulators' saves.
	saveExts = []string{".srm", ".sav", ".rtc", ".flash"}
	// homeEntries are the program's own folders and files, directly in the home folder.
	homeEntries = []string{
		"saves", "states", "recordings", "desyncs", "links", "guests", "apps", "system", "cores",
		"identity.json", "settings.json", "saves.json", "friends.json", "servers.json", "mainline.json", "address.json", "page.json", "library.cache", "node.lock", "address.lock",
	}
	// datedName begins the name of a match's own recording.
	datedName  = regexp.MustCompile(`^\d{4}-\d\d-\d\d_\d{6}\.\d{3}_`)
	gameNumber = regexp.MustCompile(`-([2-9]|[1-9]\d+)$`)
)

func (o output) protectHome(h node.Home) error {
	root := mainHome(h)
	// A recording may go where the page lists it.
	dir, base := filepath.Split(realPath(o.name))
	if strings.HasPrefix(o.flag, "--record") && !datedName.MatchString(base) && sameFile(dir+".", play.RecordingsDir(root)) {
		return nil
	}
	for _, name := range homeEntries {
		if own := filepath.Join(root, name); contains(own, o.name) {
			return o.refuse("what nullmodem keeps in " + own)
		}
	}
	return nil
}

// protectLibrary refuses an output that is a save, a BIOS file, an installed core or another of the
// user's games. An earlier RAM dump counts too, since its bytes could be any of these.
func (o output) protectLibrary(system string, gameDirs []string) error {
	switch {
	case recording.CheckReplaceable(o.name) == nil || isPNG(o.name): // it is empty, or an earlier output
	case slices.Contains(saveExts, strings.ToLower(filepath.Ext(realPath(o.name)))):
		return o.refuse("a save")
	case play.IsState(realPath(o.name), nil):
		return o.refuse("a state")
	case slices.ContainsFunc(append(retroarch.Find().System, system), func(dir string) bool { return dir != "" && contains(dir, o.name) }):
		return o.refuse("a file in the folder of BIOS files")
	case libretro.NamedAsBIOS(o.name) || libretro.NamedAsBIOS(realPath(o.name)):
		return o.refuse("a BIOS file")
	case gamefile.NamedAsGame(realPath(o.name)) && slices.ContainsFunc(gameDirs, func(dir string) bool { return contains(dir, o.name) }):
		return o.refuse("a game in one of your folders of games")
	case slices.ContainsFunc(libretro.Cores(), func(core libretro.Core) bool { return sameFile(o.name, core.Path) }):
		return o.refuse("a core")
	}
	return nil
}

func isPNG(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = png.DecodeConfig(file)
	return err == nil
}

func sameFile(a, b string) bool {
	aInfo, _ := os.Stat(a) // nil is the same as no file
	bInfo, _ := os.Stat(b)
	return os.SameFile(aInfo, bInfo)
}

// realPath follows the symbolic links in the path of a file, if it exists.
func realPath(path string) string {
	followed, _ := filepath.EvalSymlinks(path)
	return cmp.Or(followed, path)
}

// contains reports whether root, or something under it, is a file or a folder above that file.
func contains(root, file string) (found bool) {
	var chain []fs.FileInfo // the file, and each folder up to the top one, which is its own parent
	for path := realPath(file); ; path = filepath.Join(path, "..") {
		info, err := os.Stat(path)
		if err != nil || len(chain) > 0 && os.SameFile(info, chain[len(chain)-1]) {
			break
		}
		chain = append(chain, info)
	}
	_ = filepath.WalkDir(realPath(root), func(path string, _ fs.DirEntry, _ error) error {
		info, _ := os.Stat(path) // what cannot be read is no input
		found = slices.ContainsFunc(chain, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
