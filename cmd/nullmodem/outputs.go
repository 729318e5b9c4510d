package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/node"
)

// This file keeps --screenshot, --dump-ram and --record from replacing what the program reads.

// output is a file that a flag has the program write.
type output struct {
	flag, name string
	path       string // absolute, with every link followed
}

func (o output) refuse(what string) error {
	return fmt.Errorf("%s %s would replace %s: give it another name", o.flag, o.name, what)
}

type outputs []output

// listOutputs returns the outputs, with those of --record's later names that are in use.
func (a *app) listOutputs() (outputs, error) {
	var all outputs
	for _, o := range []output{{flag: "--screenshot", name: a.screenshot}, {flag: "--dump-ram", name: a.ram}, {flag: "--record", name: a.record}} {
		if o.name == "" {
			continue
		}
		info, err := os.Stat(o.name)
		if err == nil && info.IsDir() {
			return nil, fmt.Errorf("cannot write %s: it is a folder", o.name)
		}
		if err == nil && !info.Mode().IsRegular() {
			continue // a device or a pipe has nothing to lose
		}
		// A mistyped folder should not come to light only after the game.
		o.path = resolve(o.name)
		if _, err := os.Stat(filepath.Dir(o.path)); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", o.name, err)
		}
		all = append(all, o)
	}
	for _, name := range laterRecordings(a.record, all) {
		all = append(all, output{"--record's later file", name, resolve(name)})
	}
	return all, nil
}

// laterRecordings returns those names of a room's later games, record with -2, -3 and
// so on, that a file or another output already has.
func laterRecordings(record string, others outputs) (names []string) {
	if record == "" {
		return nil
	}
	dir, base := filepath.Split(record)
	ext := filepath.Ext(base)
	later := regexp.MustCompile(`(?i)^` + regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSuffix(base, ext), "\uFFFD")) +
		`(-(?:[2-9]|[1-9]\d+))` + regexp.QuoteMeta(strings.ToValidUTF8(ext, "\uFFFD")) + `$`)
	var taken []string
	entries, _ := os.ReadDir(dir + ".") // a folder that cannot be listed may still be written to
	for _, entry := range entries {
		taken = append(taken, entry.Name())
	}
	for _, o := range others {
		taken = append(taken, filepath.Base(o.path))
	}
	for _, name := range taken {
		if number := later.FindStringSubmatch(name); number != nil {
			names = append(names, strings.TrimSuffix(record, ext)+number[1]+ext)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// spare refuses an output that is one of some files.
func (all outputs) spare(what string, files ...string) error {
	for _, o := range all {
		for _, file := range files {
			if file != "" && samePath(o.path, resolve(file)) {
				return o.refuse(what)
			}
		}
	}
	return nil
}

// spareGame refuses an output that is a game, or one of its tracks.
func (all outputs) spareGame(path string) error {
	if len(all) == 0 {
		return nil
	}
	return all.spare("a file of the game "+path, gamefile.Paths(path)...)
}

// checkOutputs refuses outputs that would replace an input or each other. It returns
// the same check for a game that is found or chosen later.
func (a *app) checkOutputs(h node.Home, gameDirs []string) (checkGame func(path string) error, err error) {
	all, err := a.listOutputs()
	if err != nil {
		return nil, err
	}
	checks := []error{
		all.spare("the recording that is being replayed", a.replayed),
		all.spare("a file of --inputs", a.inputs...),
		all.spare("the file of --save", a.save),
		all.spare("the core", a.core),
	}
	for _, game := range a.namedGames {
		if !strings.EqualFold(game, play.Paddles) {
			checks = append(checks, all.spareGame(game))
		}
	}
	for i, o := range all {
		checks = append(checks, all[:i].spare(fmt.Sprintf("%s %s", o.flag, o.name), o.path), o.spareHome(h), o.spareLibrary(h, a.system, gameDirs))
	}
	for _, err := range checks {
		if err != nil {
			return nil, err
		}
	}
	return all.spareGame, recording.CheckReplaceable(a.record)
}

var (
	// homeFolders and homeFiles are the program's own, directly in the home folder.
	homeFolders = []string{"saves", "recordings", "desyncs", "guests", "apps", dumpsFolder}
	homeFiles   = []string{"identity.json", "settings.json", "friends.json", "address.json", "library.cache", "node.lock", "address.lock"}
	// datedName begins the name of a match's own recording.
	datedName = regexp.MustCompile(`^\d{4}-\d\d-\d\d_\d{6}\.\d{3}_`)
)

func (o output) spareHome(h node.Home) error {
	root := h.Dir()
	if h.Guest() > 0 {
		root = filepath.Dir(filepath.Dir(root))
	}
	// A recording may go where the page lists it.
	if strings.HasPrefix(o.flag, "--record") && !datedName.MatchString(filepath.Base(o.path)) &&
		samePath(filepath.Dir(o.path), resolve(play.RecordingsDir(root))) {
		return nil
	}
	for _, name := range slices.Concat(homeFiles, homeFolders) {
		if own := filepath.Join(root, name); holds(own, o.path) {
			return fmt.Errorf("%s %s could replace what nullmodem keeps in %s: give it another name", o.flag, o.name, own)
		}
	}
	return nil
}

// spareLibrary refuses an output that is a BIOS file, an installed core or another of the user's games.
func (o output) spareLibrary(h node.Home, system string, gameDirs []string) error {
	info, err := os.Stat(o.path)
	if err != nil || info.Size() == 0 || isPNG(o.path) || recording.CheckReplaceable(o.path) == nil || isEarlierDump(h, o.path) {
		return nil
	}
	if system != "" && holds(system, o.path) {
		return o.refuse("a file in the folder of BIOS files")
	}
	if gamefile.NamedAsGame(o.path) && slices.ContainsFunc(gameDirs, func(dir string) bool { return holds(dir, o.path) }) {
		return o.refuse("a game in one of your folders of games")
	}
	if slices.ContainsFunc(libretro.Cores(), func(core libretro.Core) bool { return samePath(o.path, resolve(core.Path)) }) {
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

// Nothing in its bytes tells a RAM dump from a BIOS file. So dumpsFolder, in the home
// folder, has the SHA-256 of each dump that was written among BIOS files.
const dumpsFolder = "dumps"

func dumpSumPath(h node.Home, path string) string {
	return filepath.Join(h.Dir(), dumpsFolder, fmt.Sprintf("%x", sha256.Sum256([]byte(resolve(path)))))
}

func isEarlierDump(h node.Home, path string) bool {
	noted, err := os.ReadFile(dumpSumPath(h, path))
	if err != nil {
		return false
	}
	ram, err := os.ReadFile(path)
	sum := sha256.Sum256(ram)
	return err == nil && bytes.Equal(noted, sum[:])
}

func (a *app) writeRAM(h node.Home, ram []byte) error {
	err := os.WriteFile(a.ram, ram, 0o644)
	if a.system != "" && isUnder(resolve(a.system), resolve(a.ram)) {
		sum := sha256.Sum256(ram)
		err = errors.Join(err, home.WriteFile(dumpSumPath(h, a.ram), sum[:]))
	}
	return err
}
