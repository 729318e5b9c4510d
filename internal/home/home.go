// Package home keeps what a node remembers between starts.
//
//	identity.json   the node's private key
//	settings.json   the user's choices, which may be edited by hand
//	address.json    where the running node listens, for its siblings
//	page.json       how a later start opens the running node's page
//	guests/N/       the identity, address and saves of the Nth guest
//
// One node holds a folder at a time, by a lock that ends with its process.
// Further nodes on that folder are guests, each in the lowest free subfolder.
package home

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
	"github.com/libp2p/go-libp2p/core/crypto"
)

// MaxGuests is how many nodes may share a folder with the first.
const MaxGuests = 127

const nodeLock = "node.lock"

// Home is one node's hold on a home folder. It is safe for concurrent use.
type Home struct {
	root  string
	guest int
	key   crypto.PrivKey
	lock  *flock.Flock

	mu        sync.Mutex
	settings  Settings
	announced *flock.Flock
}

// Open takes the folder dir, or a guest's subfolder of it, and makes it if need be.
// The empty name means nullmodem in the user's config folder.
func Open(dir string) (*Home, error) {
	root, err := Root(dir)
	if err != nil {
		return nil, err
	}
	h := &Home{root: root}
	if err := h.lockFolder(); err != nil {
		return nil, fmt.Errorf("cannot use the home folder %s: %w; name another with --home", root, err)
	}
	h.announced = flock.New(filepath.Join(h.Dir(), addressLock))
	if h.key, err = loadIdentity(filepath.Join(h.Dir(), identityFile)); err == nil {
		h.settings, _, err = loadSettings(h.settingsPath())
	}
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// Root returns the whole path of the folder that [Open] takes dir to mean.
func Root(dir string) (string, error) {
	if dir == "" {
		config, err := os.UserConfigDir()
		if err != nil {
			return "", fmt.Errorf("no home folder: %w; name one with --home", err)
		}
		dir = filepath.Join(config, "nullmodem")
	}
	root, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("home folder %s: %w", dir, err)
	}
	return root, nil
}

func (h *Home) lockFolder() error {
	for h.guest = 0; h.guest <= MaxGuests; h.guest++ {
		if err := os.MkdirAll(h.Dir(), privateDir); err != nil {
			return err
		}
		h.lock = flock.New(filepath.Join(h.Dir(), nodeLock))
		if taken, err := h.lock.TryLock(); taken || err != nil {
			return err
		}
	}
	return fmt.Errorf("%d nodes already run on it", MaxGuests+1)
}

// Close withdraws the node's address and unlocks its folder.
func (h *Home) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return errors.Join(h.announced.Unlock(), h.lock.Unlock())
}

// Key is the node's lasting Ed25519 identity. Each guest has its own.
func (h *Home) Key() crypto.PrivKey { return h.key }

// Guest is 0 for the node that holds the folder, and counts its guests from 1.
func (h *Home) Guest() int { return h.guest }

// Dir is the folder in which this node alone writes, for saves and recordings.
func (h *Home) Dir() string { return h.dirOf(h.guest) }

func (h *Home) dirOf(guest int) string {
	if guest == 0 {
		return h.root
	}
	return filepath.Join(h.root, "guests", strconv.Itoa(guest))
}
