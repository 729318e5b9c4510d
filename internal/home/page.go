package home

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Like an address, a page counts only while its lock is held: the port of one that has
// stopped may be another user's by now.
const (
	pageFile = "page.json"
	pageLock = "page.lock"
)

type storedPage struct {
	Version int    `json:"version"`
	Link    []byte `json:"link"`
}

// AnnouncePage keeps a secret link for [RunningPage] until withdraw is called. The
// caller is the node that holds the folder dir.
func AnnouncePage(dir, link string) (withdraw func(), err error) {
	path, lock := filepath.Join(dir, pageFile), flock.New(filepath.Join(dir, pageLock))
	sealed, err := seal([]byte(link))
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	// A file that a crash left behind would pass on its permissions.
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	if err := writeJSON(path, storedPage{Version: fileVersion, Link: sealed}); err != nil {
		return nil, err
	}
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	return func() {
		_ = lock.Unlock()   // the process's end unlocks it too
		_ = os.Remove(path) // it counts no more
	}, nil
}

// RunningPage reports whether a node holds the folder that [Open] would take for dir,
// and returns the link that it has announced, if any.
func RunningPage(dir string) (link string, held bool) {
	root, err := Root(dir)
	if err != nil {
		return "", false
	}
	var stored storedPage
	if !locked(filepath.Join(root, pageLock)) {
		return "", locked(filepath.Join(root, nodeLock))
	}
	if text, err := ReadText(filepath.Join(root, pageFile), MaxFileSize); err != nil || Decode(text, fileVersion, &stored) != nil {
		return "", true
	}
	return string(unseal(stored.Link)), true
}
