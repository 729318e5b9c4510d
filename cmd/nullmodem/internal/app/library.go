package app

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/buildbot"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/node"
)

// Library is what the last scan found. It never changes: each scan makes a new one.
type Library struct {
	// Folders are those in the settings. Given come from the command line, and cannot be forgotten.
	Folders []string `json:"folders"`
	Given   []string `json:"given"`
	Games   []Title  `json:"games"`
	// Trouble says what could not be read.
	Trouble string `json:"trouble"`
	// Missing are the cores that some of the games need, by ID.
	Missing map[string]buildbot.Core `json:"missing"`

	paths map[string]string // by hash
}

// Title is a game in the library. Problem says why it cannot be played.
type Title struct {
	Hash    string `json:"hash"`
	Name    string `json:"name"`
	Kind    string `json:"kind"`
	Path    string `json:"path"`
	Problem string `json:"problem"`
	// Core names the core that plays it, if the player has a choice. If none is installed,
	// Needs is the ID of the one to download.
	Core  string `json:"core,omitempty"`
	Needs string `json:"needs,omitempty"`
	// Links names its console, if that has a link cable. LinkNeeds is the ID of the core to
	// download for that, if none is installed.
	Links     string `json:"links,omitempty"`
	LinkNeeds string `json:"linkNeeds,omitempty"`
	// LinkRestarts says that its core cannot link, so a running game must start again on another.
	LinkRestarts bool `json:"linkRestarts,omitempty"`
	// LinkWay is the way in which it is usually linked.
	LinkWay play.Link `json:"linkWay,omitempty"`
}

// Progress counts the files of a scan.
type Progress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}

// Library returns the library, and the progress of the scan that is under way, if any.
func (a *App) Library() (*Library, *Progress) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.library, a.progress.Load()
}

// Has reports whether the game with a hash is in the library, or built in.
func (l *Library) Has(hash string) bool { return hash == play.Paddles || l.paths[hash] != "" }

// LoadGame reads the library's game with a hash.
func (a *App) LoadGame(hash string) (*play.Game, error) {
	library, _ := a.Library()
	if !library.Has(hash) {
		return nil, errors.New("that game is not in your library: choose another, or add its folder")
	}
	if hash == play.Paddles {
		return play.LoadGame(hash)
	}
	return play.LoadFromLibrary(a.Play.Dir, library.paths[hash])
}

// SetFolder adds or forgets a folder of games, and scans those that settings.json then has.
// So with no path it picks up what was edited there by hand.
func (a *App) SetFolder(path string, on bool) error {
	defer a.Scan()
	return a.Home.Update(func(settings *node.Settings) {
		if on {
			settings.GameDirs = withoutRepeats(append(settings.GameDirs, path))
		} else {
			settings.GameDirs = slices.DeleteFunc(settings.GameDirs, func(dir string) bool { return dir == path })
		}
	})
}

// Scan ends any scan that is under way, and reads the game folders in the background.
func (a *App) Scan() {
	stored := append([]string{}, a.Home.Settings().GameDirs...)
	var given []string
	for _, dir := range a.GameDirs {
		if whole, err := filepath.Abs(dir); err == nil && !slices.Contains(stored, dir) && !slices.Contains(stored, whole) {
			given = append(given, whole)
		}
	}
	ctx, cancel := context.WithCancel(a.ctx)
	var library Library
	a.update(func() {
		a.cancelScan()
		library = *a.library
		library.Folders, library.Given = stored, withoutRepeats(given)
		a.library, a.cancelScan = &library, cancel
		if a.Node != nil {
			a.progress.Store(&Progress{}) // or a new folder would seem empty until the scan begins
		}
	})
	if a.Node != nil {
		a.Go(func(context.Context) { a.scan(ctx, library) })
	}
}

// scan fills in a library's games, and makes it the app's unless ctx has ended.
func (a *App) scan(ctx context.Context, library Library) {
	a.scanning.Lock()
	defer a.scanning.Unlock()
	if ctx.Err() != nil {
		return // the scan that replaced it may be over, and nobody would clear its progress
	}
	a.progress.Store(&Progress{})
	files, err := play.LibraryCache(a.Play.Dir).Scan(ctx, a.Play.GameDirs(), func(done, total int) { a.progress.Store(&Progress{done, total}) })
	library.Games, library.paths, library.Trouble = []Title{}, map[string]string{}, ""
	if err != nil {
		library.Trouble = err.Error()
	}
	library.Missing = map[string]buildbot.Core{}
	notes := coreNotes{a, sync.OnceValue(a.installedCores), a.Home.Settings().Cores, library.Missing}
	for _, file := range files {
		if library.Has(file.Hash) {
			continue // a second copy
		}
		title := Title{Hash: file.Hash, Name: file.Name, Kind: strings.ToUpper(file.Ext), Path: file.Path}
		notes.add(&title, emu.Game{Path: file.Path, Ext: file.Ext, Console: file.Console})
		library.Games, library.paths[file.Hash] = append(library.Games, title), file.Path
	}
	for _, file := range files {
		// A patched game also serves in a room that plays the original.
		if len(file.Unpatched) > 0 && !library.Has(file.Unpatched[0]) {
			library.paths[file.Unpatched[0]] = file.Path
		}
	}
	a.update(func() {
		if ctx.Err() == nil {
			a.library = &library
			a.progress.Store(nil)
		}
	})
	if session := a.Status().Session; session != nil && ctx.Err() == nil {
		_ = session.Retry(nil) // it fails only once the room is over
	}
}

// withoutRepeats keeps the first of each text.
func withoutRepeats(texts []string) []string {
	kept := []string{}
	for _, text := range texts {
		if text != "" && !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return kept
}
