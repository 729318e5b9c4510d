// Package node is netplay with no server: one libp2p node for each player, which
// finds rooms, shares their log and lobby, and keeps a game in step.
//
// [Start] a node under your game's own ID. [Node.Host] a room, or [Node.Find] and
// [Node.Join] one. Each [Room] has a lobby, where the host starts a game. Build
// yours from that start alone, hand it to [Room.Play], and call [Run.Advance] once
// a frame. Late joining, reconnecting and the repair of desyncs need nothing more.
//
// # Invariants
//
//   - No node is special for long. Whichever one dies, the others play on.
//   - The game runs only inside Advance, on the caller's goroutine, and but for its
//     Predict with no lock held. A slow or hung game never silences its node.
//   - The methods of Node and Room may be called from any goroutine. Only those that
//     take a context, and Leave, Close and SetInternet, wait for the network.
//   - A node talks only to its LAN, its friends and the peers that it is given,
//     unless [Config.Internet] or the player says otherwise.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/internet"
	"github.com/nullmodem-net/nullmodem/internal/mesh"
	"github.com/nullmodem-net/nullmodem/internal/nodeparts"
	"github.com/nullmodem-net/nullmodem/internal/shortcode"
	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
)

// MaxRooms is how many rooms one node may be in at once.
const MaxRooms = 16

// programApp is the App of the nullmodem program.
const programApp = "nullmodem"

// ErrClosed is the error of a node that has been closed, or a room that has been left.
var ErrClosed = errors.New("the room or its node is closed")

func init() {
	nodeparts.Of = func(n any) nodeparts.Parts { return n.(*Node).parts }
}

// Config says how to start a [Node]. Only App is needed.
type Config struct {
	// App is the game's ID, such as "example.com/tag@1". A node sees only the rooms
	// of its own. Raise what follows the @ whenever old and new builds could not play
	// together: players keep their default Home.
	App string
	// Home is the folder of the node's identity and friends. The default is one of
	// the App's own, under nullmodem/apps in the user's config folder. A second node
	// there is a guest.
	Home string
	// Name is shown to others. The default is the last one used, else the login name.
	Name string
	// Listen holds multiaddrs. The default is QUIC and TCP on every interface, on
	// port 44900 if it is free.
	Listen []string
	// Peers are contacts, multiaddrs or bare addresses to keep connected to.
	Peers []string
	// NoMDNS keeps the node from looking for others on the LAN.
	NoMDNS bool
	// Internet reaches beyond the LAN, with a DHT, port mapping, hole punching and
	// relays. Strangers then learn the node's address. NoInternet keeps it off. With
	// neither, the last [Node.SetInternet] in this Home holds.
	Internet, NoInternet bool
	// Bootstrap and Relays are multiaddrs of a DHT's nodes and of relays, to use in
	// place of all public ones. Either turns the internet on, but for NoInternet.
	Bootstrap, Relays []string
	// Warn, if set, is told of trouble that the node lives with, such as a peer
	// that can never be reached. It is called from the node's goroutines, several at
	// once and perhaps before Start returns. Close waits for it, so it must not call that.
	Warn func(error)
}

// Node is one player's presence on the network.
type Node struct {
	config Config
	parts  nodeparts.Parts
	id     string
	epoch  time.Time
	ctx    context.Context
	cancel context.CancelFunc
	group  sync.WaitGroup

	verifiers verifiers
	crowds    crowds
	knockFor  time.Duration // [KnockFor], which tests shorten
	started   chan struct{} // closed once parts is whole
	inviters  sync.Map      // the IDs of those named by the invites that the user has given
	switching sync.Mutex    // keeps the internet's switch and its setting alike

	mu     sync.RWMutex
	name   string
	rooms  map[uint64]*Room
	closed bool
}

// Start starts a node, without waiting for the network.
func Start(config Config) (*Node, error) {
	if config.App == "" {
		return nil, errors.New("a node needs its game's ID in Config.App")
	}
	n := &Node{config: config, epoch: time.Now(), knockFor: KnockFor, rooms: map[uint64]*Room{}, started: make(chan struct{})}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	if err := n.start(config); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

func (n *Node) start(config Config) (err error) {
	p := &n.parts
	if config.Home == "" && config.App != programApp {
		if config.Home, err = appHome(config.App); err != nil {
			return err
		}
	}
	if p.Home, err = home.Open(config.Home); err != nil {
		return err
	}
	if n.name = cmp.Or(p.Home.Settings().Name, loginName()); n.Guest() {
		n.name = fmt.Sprintf("%.24s %d", n.name, p.Home.Guest()+1)
	}
	p.Internet, err = internet.New(internet.Config{
		App: config.App, Bootstrap: config.Bootstrap, Relays: config.Relays, Keep: n.keeps, MayCall: n.mayCall,
	})
	if err != nil {
		return err
	}
	p.Mesh, err = mesh.Start(mesh.Config{
		Key: p.Home.Key(), Listen: config.Listen, Receive: n.receive, Known: n.knows, Options: p.Internet.Options(),
	})
	if err != nil {
		return err
	}
	host := p.Mesh.Host()
	n.id = host.ID().String()
	p.Mesh.Trust(n.trusts)
	if err := p.Internet.Attach(host); err != nil {
		return err
	}
	if err := p.Home.Announce(peer.AddrInfo{ID: host.ID(), Addrs: host.Addrs()}); err != nil {
		n.warn(fmt.Errorf("nodes that start later on this home folder will not find this one by it: %w", err))
	}
	p.Discovery, err = discovery.Start(host, discovery.Config{
		App: config.App, Name: n.name, MDNS: !config.NoMDNS, Peers: p.Home.Siblings(), FriendsFile: n.friendsFile(),
	})
	if err != nil {
		return err
	}
	close(n.started)
	n.serveDoor()
	wanted := config.Internet || len(config.Bootstrap)+len(config.Relays) > 0 || p.Home.Settings().Internet
	if err := p.Internet.Set(wanted && !config.NoInternet); err != nil {
		return err
	}
	n.group.Go(func() { p.Internet.WhileOn(n.ctx, n.stayFound) })
	n.group.Go(func() { p.Internet.WhileOn(n.ctx, n.mingle) })
	if config.Name != "" {
		if _, err := cleanName("your name", config.Name); err != nil {
			return err
		}
		if err := n.SetName(config.Name); err != nil {
			n.warn(fmt.Errorf("your name is not remembered: %w", err))
		}
	}
	for _, text := range config.Peers {
		n.group.Go(func() {
			if err := n.Reach(n.ctx, text); err != nil && n.ctx.Err() == nil {
				n.warn(err)
			}
		})
	}
	return nil
}

// warn may be called with any lock held.
func (n *Node) warn(err error) {
	if n.config.Warn != nil {
		n.group.Go(func() { n.config.Warn(err) })
	}
}

// appHome keeps a game out of the program's own folder, where whichever of the two
// started second would be a guest.
func appHome(app string) (string, error) {
	config, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("no home folder: %w; name one in Config.Home", err)
	}
	app, _, _ = strings.Cut(app, "@")
	// The prefix makes a plain name of ".." and of Windows's "con".
	return filepath.Join(config, programApp, "apps", "app-"+url.QueryEscape(app)), nil
}

func loginName() string {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return u.Username[strings.LastIndexByte(u.Username, '\\')+1:] // Windows puts the domain first
	}
	return "player"
}

func (n *Node) friendsFile() string {
	if n.Guest() {
		return ""
	}
	return filepath.Join(n.parts.Home.Dir(), "friends.json")
}

// Close leaves every room politely, which takes a moment, and stops the node.
func (n *Node) Close() error {
	n.mu.Lock()
	closed := n.closed
	n.closed = true
	n.mu.Unlock()
	if closed {
		return nil
	}
	var leaving sync.WaitGroup
	for _, r := range n.entered() {
		leaving.Go(r.Leave)
	}
	leaving.Wait()
	n.cancel()
	n.group.Wait()
	var errs []error
	if n.parts.Discovery != nil {
		errs = append(errs, n.parts.Discovery.Close())
	}
	if n.parts.Internet != nil {
		errs = append(errs, n.parts.Internet.Close())
	}
	if n.parts.Mesh != nil {
		errs = append(errs, n.parts.Mesh.Close())
	}
	if n.parts.Home != nil {
		errs = append(errs, n.parts.Home.Close())
	}
	return errors.Join(errs...)
}

// ID is the node's lasting identity: its Person in a lobby.
func (n *Node) ID() string { return n.id }

// Guest reports whether another node held the home folder when this one started.
// A guest has an identity of its own, and finds the other with no network.
func (n *Node) Guest() bool { return n.parts.Home.Guest() > 0 }

// Addrs returns the multiaddrs at which the node listens, each with its ID.
func (n *Node) Addrs() []string {
	var addrs []string
	for _, addr := range n.parts.Mesh.Host().Addrs() {
		addrs = append(addrs, addr.String()+"/p2p/"+n.id)
	}
	return addrs
}

// Contact returns the text with which another node can befriend this one.
func (n *Node) Contact() string { return n.parts.Discovery.Contact().String() }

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
	n.parts.Discovery.SetName(name)
	if n.parts.Home.Settings().Name == name {
		return nil
	}
	return n.parts.Home.Update(func(s *home.Settings) { s.Name = name })
}

func cleanName(what, name string) (string, error) {
	if name = strings.Join(strings.Fields(name), " "); name == "" {
		return "", fmt.Errorf("%s is empty", what)
	}
	if err := (lobbylog.Profile{Name: name}).Check(); err != nil {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	return name, nil
}

// Reach connects to another node, given its contact, code, multiaddr or bare
// address, and keeps it connected so that each sees the other's rooms. A contact or
// code makes the two friends. It keeps trying until ctx ends.
func (n *Node) Reach(ctx context.Context, text string) error {
	code, err := shortcode.Parse(text)
	switch {
	case discovery.Classify(text) != discovery.FormName || errors.Is(err, shortcode.ErrNoCode):
	case err != nil:
		return err
	case code.Kind() == shortcode.Invite:
		return fmt.Errorf("%w: five words are an invite to a room, not a contact; join with them instead", discovery.ErrWrongKind)
	default:
		if text, err = n.redeem(ctx, code); err != nil {
			return err
		}
	}
	_, err = n.parts.Discovery.Reach(ctx, text)
	return err
}

// Joined returns the rooms that this node is in.
func (n *Node) Joined() []*Room {
	return slices.DeleteFunc(n.entered(), func(r *Room) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.core.Lobby() == nil
	})
}

// entered includes the rooms that have yet to let this node in.
func (n *Node) entered() []*Room {
	n.mu.RLock()
	defer n.mu.RUnlock()
	rooms := make([]*Room, 0, len(n.rooms))
	for _, r := range n.rooms {
		rooms = append(rooms, r)
	}
	return rooms
}

func (n *Node) now() time.Duration { return time.Since(n.epoch) }

func (n *Node) room(id uint64) *Room {
	n.mu.RLock()
	defer n.mu.RUnlock()
	return n.rooms[id]
}

func (n *Node) receive(from peer.ID, packet []byte) {
	if r := n.room(room.PacketRoom(packet)); r != nil && r.heeds(from) {
		r.receive(from, packet)
	}
}

// knows reports whether a peer is one that this node must stay able to talk to.
func (n *Node) knows(id peer.ID) bool {
	select {
	case <-n.started:
	default:
		return false
	}
	_, invited := n.inviters.Load(id)
	return invited || n.trusts(id) || n.parts.Discovery.IsFriend(id) ||
		slices.ContainsFunc(n.entered(), func(r *Room) bool { return r.isKnocking(id) })
}

func (n *Node) trusts(id peer.ID) bool {
	n.mu.RLock()
	defer n.mu.RUnlock()
	for _, r := range n.rooms {
		if _, ok := r.trusted.Load(id); ok {
			return true
		}
	}
	return false
}
