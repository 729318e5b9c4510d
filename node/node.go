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
//   - A node changes neither its program's environment nor its loggers. So libp2p
//     writes its errors to standard error, unless the program says otherwise.
package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
	"github.com/nullmodem-net/nullmodem/node/internal/mainline"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/node/internal/transport"
)

// MaxRooms is how many rooms one node may be in at once.
const MaxRooms = 16

// programApp is the App of the nullmodem program.
const programApp = "nullmodem"

// ErrClosed is the error of a node that has been closed, or a room that has been left.
var ErrClosed = errors.New("the room or its node is closed")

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
	// Mainline holds HOST:PORT addresses by which to enter BitTorrent's DHT, in place
	// of its public routers. It too turns the internet on, and leaves out all that is public.
	Mainline []string
	// Warn, if set, is told of trouble that the node lives with, such as a peer
	// that can never be reached. It is called from the node's goroutines, several at
	// once and perhaps before Start returns. Close waits for it, so it must not call that.
	Warn func(error)
}

// Check returns the error that [Start] would give for Bootstrap, Relays and Mainline.
func (c Config) Check() error {
	_, err := internet.ParsePeers(slices.Concat(c.Bootstrap, c.Relays))
	return errors.Join(err, mainline.CheckRouters(c.Mainline))
}

// Node is one player's presence on the network.
type Node struct {
	config Config
	id     string
	epoch  time.Time
	ctx    context.Context
	cancel context.CancelFunc
	group  sync.WaitGroup

	home      *home.Home
	transport *transport.Transport
	discovery *discovery.Service
	internet  *internet.Net
	opened    []io.Closer // those of the four that have started, to be closed in reverse

	mainline   *mainline.Client
	moreTopics sync.Map // the *internet.Topic of each announceTopic

	blockedCalls rate.Sometimes // of which the player is told

	verifiers verifiers
	asking    *lru.Cache[peer.ID, chan struct{}] // holds a value for each question under way
	listed    atomic.Bool                        // Rooms has been called since the rooms were last timed
	knockFor  time.Duration                      // [KnockFor], which tests shorten
	grace     time.Duration                      // added to the short waits for a peer, by tests that must see its answer
	started   chan struct{}                      // closed once discovery is set
	inviters  sync.Map                           // the IDs of those named by the invites that the user has given
	switching sync.Mutex                         // keeps the internet's switch and its setting alike
	matching  sync.Mutex                         // held by the one search for an opponent
	blocking  sync.Mutex                         // keeps blocked and its setting alike
	blocked   atomic.Pointer[map[peer.ID]bool]

	mu     sync.RWMutex
	name   string
	rooms  map[uint64]*Room
	closed bool
}

// Start starts a node, without waiting for the network.
func Start(config Config) (*Node, error) {
	n := &Node{config: config, epoch: time.Now(), knockFor: KnockFor, rooms: map[uint64]*Room{}, started: make(chan struct{})}
	n.asking, _ = lru.New[peer.ID, chan struct{}](maxKnown) // fails only for a size under 1
	n.blockedCalls.Interval = warnBlockedEvery
	n.ctx, n.cancel = context.WithCancel(context.Background())
	if err := n.start(config); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

func (n *Node) start(config Config) (err error) {
	if n.home, err = openHome(config); err != nil {
		return err
	}
	n.opened = append(n.opened, n.home)
	n.loadBlocked()
	if err := n.chooseName(); err != nil {
		return err
	}
	n.internet, err = internet.New(internet.Config{
		App: config.App, Dir: n.home.Dir(), Bootstrap: config.Bootstrap, Relays: config.Relays, Keep: n.mayKeep, MayCall: n.mayCall,
		NoPublic: len(config.Mainline) > 0,
	})
	if err != nil {
		return err
	}
	if n.mainline, err = n.newMainline(); err != nil {
		return err
	}
	n.transport, err = transport.Start(transport.Config{
		Key: n.home.Key(), Listen: config.Listen, Receive: n.receive, Member: n.trusts, Known: n.knows, Options: n.internet.Options(),
	})
	if err != nil {
		return errors.Join(err, n.internet.Close())
	}
	n.opened = append(n.opened, n.transport, n.internet)
	host := n.transport.Host()
	n.id = host.ID().String()
	if err := n.internet.Attach(host); err != nil {
		return err
	}
	if err := n.home.Announce(peer.AddrInfo{ID: host.ID(), Addrs: host.Addrs()}); err != nil {
		n.warn(fmt.Errorf("nodes that start later on this home folder will not find this one by it: %w", err))
	}
	n.discovery, err = discovery.Start(host, discovery.Config{
		App: config.App, Name: n.name, MDNS: !config.NoMDNS, Peers: n.home.Siblings(), FriendsFile: n.friendsFile(), Blocked: n.isBlocked,
	})
	if err != nil {
		return err
	}
	n.opened = append(n.opened, n.discovery)
	close(n.started)
	n.serveNewcomers()
	wanted := config.Internet || len(config.Bootstrap)+len(config.Relays)+len(config.Mainline) > 0 || n.home.Settings().Internet
	if err := n.internet.Set(wanted && !config.NoInternet); err != nil {
		return err
	}
	n.group.Go(func() { n.internet.WhileOn(n.ctx, n.announce) })
	n.group.Go(func() { n.internet.WhileOn(n.ctx, n.findNeighbours) })
	if config.usesMainline() {
		n.group.Go(func() { n.internet.WhileOn(n.ctx, n.useMainline) })
	}
	n.group.Go(func() { n.internet.WhileOn(n.ctx, n.passRouters) })
	n.group.Go(n.timeRooms)
	n.group.Go(n.removeBlocked)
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
	for _, r := range n.allRooms() {
		leaving.Go(r.Leave)
	}
	leaving.Wait()
	n.cancel()
	n.group.Wait()
	var errs []error
	for _, part := range slices.Backward(n.opened) {
		errs = append(errs, part.Close())
	}
	return errors.Join(errs...)
}

// ID is the node's lasting identity: its Person in a lobby.
func (n *Node) ID() string { return n.id }

// Addrs returns the multiaddrs at which the node listens, each with its ID.
func (n *Node) Addrs() []string {
	var addrs []string
	for _, addr := range n.transport.Host().Addrs() {
		addrs = append(addrs, addr.String()+"/p2p/"+n.id)
	}
	return addrs
}

// Joined returns the rooms that this node is in.
func (n *Node) Joined() []*Room {
	return slices.DeleteFunc(n.allRooms(), func(r *Room) bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.core.Lobby() == nil
	})
}

// allRooms is like Joined, but includes the rooms that have yet to let this node in.
func (n *Node) allRooms() []*Room {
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
	if r := n.room(room.PacketRoom(packet)); r != nil && r.accepts(from) {
		r.receive(from, packet)
	}
}

// knows reports whether a peer is one whose connections strangers must not crowd out.
func (n *Node) knows(id peer.ID) bool {
	select {
	case <-n.started:
	default:
		return false
	}
	_, invited := n.inviters.Load(id)
	return invited || n.trusts(id) || n.discovery.IsFriend(id) ||
		slices.ContainsFunc(n.allRooms(), func(r *Room) bool { return r.isKnocking(id) })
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
