package node

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
)

// Settings are the choices that a home folder keeps in its settings.json.
type Settings = home.Settings

// Home is the folder in which a node keeps its identity, friends and settings.
type Home interface {
	// Dir is a folder in which only this node writes: a place for saves, say.
	Dir() string
	// Guest is 0 for the node that holds the folder, and counts its guests from 1.
	Guest() int
	// Settings returns a copy of the settings.
	Settings() Settings
	// Update changes the settings and stores them. A guest's changes are not stored.
	Update(change func(*Settings)) error
	// StopLettingIn makes a person knock again. See [Room.LetIn].
	StopLettingIn(person string) error
}

// Home returns the node's home folder.
func (n *Node) Home() Home { return n.home }

// openHome keeps a game out of the program's own folder, where whichever of the two
// started second would be a guest.
func openHome(config Config) (*home.Home, error) {
	if config.App == "" {
		return nil, errors.New("a node needs its game's ID in Config.App")
	}
	if config.Home != "" || config.App == programApp {
		return home.Open(config.Home)
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil, fmt.Errorf("no home folder: %w; name one in Config.Home", err)
	}
	app, _, _ := strings.Cut(config.App, "@")
	// The prefix makes a plain name of ".." and of Windows's "con".
	return home.Open(filepath.Join(dir, programApp, "apps", "app-"+url.QueryEscape(app)))
}

func (n *Node) friendsFile() string {
	if n.Guest() {
		return ""
	}
	return filepath.Join(n.home.Dir(), "friends.json")
}

// Guest reports whether another node held the home folder when this one started.
// A guest has an identity of its own, and finds the other with no network.
func (n *Node) Guest() bool { return n.home.Guest() > 0 }

// Name returns what the node calls itself.
func (n *Node) Name() string {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.name
}

// SetName changes the name for rooms that are entered from now on, and remembers it.
func (n *Node) SetName(name string) error {
	name, err := cleanName("your name", name)
	if err != nil {
		return err
	}
	n.mu.Lock()
	n.name = name
	n.mu.Unlock()
	n.discovery.SetName(name)
	return n.storeName(name)
}

func (n *Node) storeName(name string) error {
	if n.home.Settings().Name == name {
		return nil
	}
	return n.home.Update(func(s *home.Settings) { s.Name = name })
}

func cleanName(what, name string) (string, error) {
	name = strings.Join(strings.Fields(name), " ")
	if name == "" {
		return "", fmt.Errorf("%s is empty", what)
	}
	if err := (lobbylog.Profile{Name: name}).Check(); err != nil {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	return name, nil
}

// chooseName runs before the node listens, so that the login name never goes out in
// place of the one that was asked for.
func (n *Node) chooseName() (err error) {
	if n.config.Name == "" {
		n.name = cmp.Or(n.home.Settings().Name, loginName())
		if n.Guest() {
			n.name = fmt.Sprintf("%.24s %d", n.name, n.home.Guest()+1)
		}
		return nil
	}
	if n.name, err = cleanName("your name", n.config.Name); err != nil {
		return err
	}
	if err := n.storeName(n.name); err != nil {
		n.warn(fmt.Errorf("your name is not remembered: %w", err))
	}
	return nil
}

func loginName() string {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return u.Username[strings.LastIndexByte(u.Username, '\\')+1:] // Windows puts the domain first
	}
	return "player"
}
