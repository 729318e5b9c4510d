package home

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/libp2p/go-libp2p/core/peer"
)

// An address counts only while its node holds addressLock, so a crash withdraws
// it. Testing the folder's own lock instead could turn a starting node into a guest.
const (
	addressFile = "address.json"
	addressLock = "address.lock"
)

type address struct {
	Version int           `json:"version"`
	Node    peer.AddrInfo `json:"node"`
}

// Announce tells the other nodes of this folder where this one listens, until
// Close. Of two nodes that each announce and then call Siblings, at least one
// sees the other.
func (h *Home) Announce(self peer.AddrInfo) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := writeJSON(filepath.Join(h.Dir(), addressFile), address{Version: fileVersion, Node: self}); err != nil {
		return err
	}
	if err := h.announced.Lock(); err != nil {
		return fmt.Errorf("cannot lock %s: %w", h.announced.Path(), err)
	}
	return nil
}

// Siblings lists what the folder's other running nodes have announced.
func (h *Home) Siblings() []peer.AddrInfo {
	var siblings []peer.AddrInfo
	for guest := range MaxGuests + 1 {
		dir := h.dirOf(guest)
		if guest == h.guest || !locked(filepath.Join(dir, addressLock)) {
			continue
		}
		var stored address
		if text, err := ReadText(filepath.Join(dir, addressFile), MaxFileSize); err == nil && Decode(text, fileVersion, &stored) == nil && stored.Node.ID != "" {
			siblings = append(siblings, stored.Node)
		}
	}
	return siblings
}

func locked(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
