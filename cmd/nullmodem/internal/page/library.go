package page

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
)

type (
	titleView struct {
		Hash    string `json:"hash"`
		Name    string `json:"name"`
		Kind    string `json:"kind"`
		Path    string `json:"path"`
		Problem string `json:"problem"`
	}
	libraryView struct {
		Folders []string    `json:"folders"`
		Given   []string    `json:"given"`
		Games   []titleView `json:"games"`
		Trouble string      `json:"trouble"`
	}
	scanView struct {
		Done  int `json:"done"`
		Total int `json:"total"`
	}
)

// library is the games that the last scan found.
type library struct {
	scanning sync.Mutex // held by the one scan that runs

	mu     sync.Mutex
	view   libraryView
	paths  map[string]string // by hash
	scan   *scanView
	cancel func()
}

// path returns what play.LoadGame takes for the game with a hash.
func (l *library) path(hash string) (string, bool) {
	if hash == play.Paddles {
		return play.Paddles, true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	path, ok := l.paths[hash]
	return path, ok
}

func (l *library) load(hash string) (*play.Game, error) {
	path, ok := l.path(hash)
	if !ok {
		return nil, errors.New("that game is not in your library: choose another, or add its folder")
	}
	return play.LoadGame(path)
}

func (l *library) progress() *scanView {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.scan
}

func (l *library) setProgress(scan *scanView) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.scan = scan
}

// scan reads the game folders in the background, in place of any scan under way.
func (s *Server) scan() {
	l := &s.library
	ctx, cancel := context.WithCancel(s.ctx)
	l.mu.Lock()
	if l.cancel != nil {
		l.cancel()
	}
	l.cancel = cancel
	l.view.Folders = append([]string{}, s.config.Home.Settings().GameDirs...)
	l.view.Given = s.givenFolders(l.view.Folders)
	l.view.Games = append([]titleView{}, l.view.Games...)
	s.tabs.publish(map[string]any{"library": l.view})
	l.mu.Unlock()
	if s.config.Node == nil || s.config.Play.GameDirs == nil {
		return
	}
	s.spawn(func() {
		l.scanning.Lock()
		defer l.scanning.Unlock()
		l.setProgress(&scanView{})
		defer s.poke()
		defer l.setProgress(nil)
		s.readFolders(ctx)
		if _, session := s.activity(); session != nil && ctx.Err() == nil {
			_ = session.Retry(nil) // it fails only once the room is over
		}
	})
}

// givenFolders returns the game folders that come from the command line, and so
// cannot be forgotten.
func (s *Server) givenFolders(stored []string) []string {
	var given []string
	if s.config.Play.GameDirs != nil {
		for _, dir := range s.config.Play.GameDirs() {
			if whole, err := filepath.Abs(dir); err == nil && !slices.Contains(stored, dir) && !slices.Contains(stored, whole) {
				given = append(given, whole)
			}
		}
	}
	return withoutRepeats(given)
}

func (s *Server) readFolders(ctx context.Context) {
	l, config := &s.library, &s.config.Play
	files, err := play.LibraryCache(config.Dir).Scan(ctx, config.GameDirs(), func(done, total int) { l.setProgress(&scanView{done, total}) })
	installed := sync.OnceValue(func() []libretro.Core { return libretro.Cores() })
	games, paths := []titleView{}, map[string]string{}
	for _, file := range files {
		if _, copied := paths[file.Hash]; copied {
			continue
		}
		title := titleView{Hash: file.Hash, Name: file.Name, Kind: strings.ToUpper(file.Ext), Path: file.Path}
		var err error
		if cores, ok := config.System(emu.Game{Path: file.Path, Ext: file.Ext}, "").(libretro.System); ok && cores.Core == "" {
			_, err = libretro.Choose(installed(), file.Ext)
		}
		if err != nil {
			title.Problem = err.Error()
		}
		games, paths[file.Hash] = append(games, title), file.Path
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	if l.paths, l.view.Games, l.view.Trouble = paths, games, ""; err != nil {
		l.view.Trouble = err.Error()
	}
	s.tabs.publish(map[string]any{"library": l.view})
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
