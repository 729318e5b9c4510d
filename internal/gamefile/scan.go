package gamefile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	ondisk "github.com/nullmodem-net/nullmodem/internal/folder"
)

// readers is how many games are hashed at once: enough to fill a solid-state
// disk, and few enough to leave a processor to a match.
const readers = 3

// ErrNotFound is the error of a search for a game that no folder holds.
var ErrNotFound = errors.New("game not found")

// Scan lists the games in dirs and their subfolders by name, without Data. It
// passes over files that are no games or cannot be read, and a disc's tracks.
// If one of dirs cannot be read, or an archive or patch is damaged, the error says so
// and the list holds the other games. Calls of progress, which may be nil, do not overlap.
func (c Cache) Scan(ctx context.Context, dirs []string, progress func(done, total int)) ([]File, error) {
	paths, unread := walk(ctx, dirs)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !isGame(filepath.Base(path)) })
	known := c.read()
	known.forgetMissing(dirs, paths)

	var games []File
	var damage []string
	tracks := map[string]bool{}
	done := 0
	known.each(ctx, paths, func(e *entry) bool {
		for _, g := range e.Games {
			if g.Hash != "" {
				games = append(games, g.File)
			} else if g.Damage != "" {
				damage = append(damage, g.Damage)
			}
		}
		for _, s := range e.Stamps[min(len(e.Stamps), 1):] {
			tracks[s.Path] = true
		}
		if done++; progress != nil {
			progress(done, len(paths))
		}
		return true
	})
	unsaved := c.write(known)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	games = slices.DeleteFunc(games, func(f File) bool { return tracks[f.Path] })
	slices.SortFunc(games, func(a, b File) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)), cmp.Compare(a.Path, b.Path))
	})
	return games, errors.Join(unread, unsaved, firstFew(damage))
}

// firstFew returns an error with the first few of some messages, or nil if there are none.
func firstFew(messages []string) error {
	const most = 3
	slices.Sort(messages)
	messages = slices.Compact(messages)
	if len(messages) > most {
		messages = append(messages[:most], fmt.Sprintf("%d more files are damaged", len(messages)-most))
	}
	if len(messages) == 0 {
		return nil
	}
	return errors.New(strings.Join(messages, "\n"))
}

// Find loads a game that [File.Answers] to a hash from dirs or their subfolders. Unlike
// Scan it also tries, last, files whose extension it does not know.
func (c Cache) Find(ctx context.Context, dirs []string, hash string) (*File, error) {
	paths, unread := walk(ctx, dirs)
	return c.find(ctx, paths, hash, errors.Join(fmt.Errorf("%w in %q", ErrNotFound, dirs), unread))
}

// FindAmong is like Find for a folder that may hold anything, such as that of a user's
// downloads. It tries only the files in it that are named like games.
func (c Cache) FindAmong(ctx context.Context, dir, hash string) (*File, error) {
	var paths []string
	whole, unknown := filepath.Abs(dir)
	entries, unread := os.ReadDir(whole)
	for _, e := range entries {
		if isGame(e.Name()) {
			paths = append(paths, filepath.Join(whole, e.Name()))
		}
	}
	return c.find(ctx, paths, hash, errors.Join(fmt.Errorf("%w in %q", ErrNotFound, dir), unknown, unread))
}

func (c Cache) find(ctx context.Context, paths []string, hash string, notFound error) (*File, error) {
	known := c.read()
	answers := func(g game) bool { return g.Answers(hash) }
	var remembered, likely, others []string
	for _, path := range paths {
		switch e := known.Files[path]; {
		case e != nil && slices.ContainsFunc(e.Games, answers):
			remembered = append(remembered, path)
		case isGame(filepath.Base(path)):
			likely = append(likely, path)
		default:
			others = append(others, path)
		}
	}
	var found *File
	for _, group := range [][]string{remembered, likely, others} {
		if found != nil {
			break
		}
		known.each(ctx, group, func(e *entry) bool {
			if i := slices.IndexFunc(e.Games, answers); found == nil && i >= 0 {
				if f, err := Load(e.Games[i].Path); err == nil && f.Answers(hash) {
					found = f
				}
			}
			return found == nil
		})
	}
	unsaved := c.write(known)
	switch {
	case found != nil:
		known.addOldHashes(found)
		return found, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, errors.Join(notFound, unsaved)
}

// each visits every path's entry, which is empty if it is no game, until visit
// returns false. Visits do not overlap.
func (x *index) each(ctx context.Context, paths []string, visit func(*entry) bool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var (
		group errgroup.Group
		mu    sync.Mutex
	)
	group.SetLimit(readers)
	finish := func(path string, e *entry) {
		mu.Lock()
		defer mu.Unlock()
		if e != nil && e != x.Files[path] {
			x.Files[path], x.changed = e, true
		}
		if !visit(cmp.Or(e, &entry{})) {
			stop()
		}
	}
	for _, path := range paths {
		if ctx.Err() != nil {
			break
		}
		mu.Lock()
		known := x.Files[path]
		mu.Unlock()
		if x.isFresh(path, known) {
			finish(path, known) // a goroutine would cost more than the check
			continue
		}
		group.Go(func() error {
			finish(path, x.examine(ctx, path))
			return nil
		})
	}
	_ = group.Wait() // no task returns an error
}

// walk lists the files under dirs that may be games, by absolute path. It
// follows links, and enters no folder twice.
func walk(ctx context.Context, dirs []string) (paths []string, unread error) {
	seen := map[string]bool{}
	var enter func(dir string) error
	enter = func(dir string) error {
		target, err := filepath.EvalSymlinks(dir)
		if err != nil || seen[target] || ctx.Err() != nil {
			return err
		}
		seen[target] = true
		entries, err := os.ReadDir(dir)
		for _, e := range entries {
			path, isDir := filepath.Join(dir, e.Name()), e.IsDir()
			if ondisk.IsLink(e) {
				info, err := os.Stat(path)
				isDir = err == nil && info.IsDir()
			}
			switch {
			case strings.HasPrefix(e.Name(), "."):
			case isDir:
				_ = enter(path) // a locked subfolder must not hide the rest
			case !isExtra(e.Name()):
				paths = append(paths, path)
			}
		}
		return err
	}
	for _, dir := range dirs {
		abs, err := filepath.Abs(dir)
		if err == nil {
			err = enter(abs)
		}
		if err != nil {
			unread = errors.Join(unread, fmt.Errorf("cannot read the games folder %s: %w", dir, err))
		}
	}
	return paths, unread
}
