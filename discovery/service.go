package discovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/discovery/internal/lan"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/internal/wake"
)

const (
	maxAppBytes  = 64
	tickInterval = time.Second
	farewell     = 500 * time.Millisecond // the longest that Close waits for withdrawals to arrive

	// What all strangers together may cost, outside gossip.
	strangerAdverts  = 1000 // signatures checked a second
	strangerCatchUps = 4    // newcomers told of others' rooms a second
)

var errClosed = errors.New("discovery has been closed")

// Config says how a [Service] finds other nodes.
type Config struct {
	// App names the program or game, in at most 64 bytes. Nodes see only the
	// rooms of their own app.
	App string
	// Name is shown to friends and the LAN. It is cut to 128 bytes.
	Name string
	// MDNS finds nodes on the LAN, and announces this one there.
	MDNS bool
	// Peers are kept connected, as by [Service.Reach].
	Peers []peer.AddrInfo
	// FriendsFile holds the friends and the secret of this node's contact. If
	// it is empty, both last until Close.
	FriendsFile string
	// Blocked, if set, names the peers that cannot become friends by this node's
	// contact. It must not wait, nor call the service.
	Blocked func(peer.ID) bool
}

// Service lists the rooms of other nodes and advertises this node's. Its
// methods may be called from any goroutine.
type Service struct {
	host        host.Host
	key         crypto.PrivKey
	app         string
	protocol    protocol.ID
	friendsFile string
	blocked     func(peer.ID) bool // or nil
	incarnation uint64
	gossip      gossip
	mdns        lan.MDNS
	interfaces  atomic.Pointer[lan.Interfaces]

	strangers, catchUps *rate.Limiter

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	close   func() error
	saving  sync.Mutex // taken before mu

	// mu guards the rest. An unexported method expects it to be held, unless it takes it.
	mu        sync.Mutex
	closed    bool
	changed   wake.Signal
	name      string
	addrs     []ma.Multiaddr
	seq       uint64
	offers    map[uint64]*offer
	listing   *listing
	exchanges map[network.Conn]*exchange
	kept      map[peer.ID]*keptPeer
	friends   friends
}

// Start begins discovery on h, without waiting for the network. A host may
// have one Service for each app. Close the Service before the host.
func Start(h host.Host, config Config) (*Service, error) {
	if config.App == "" || len(config.App) > maxAppBytes {
		return nil, fmt.Errorf("the app's name must have 1 to %d bytes, not %d", maxAppBytes, len(config.App))
	}
	s := &Service{
		host: h, key: h.Peerstore().PrivKey(h.ID()), app: config.App, name: clip(config.Name),
		protocol: protocolID(config.App, "discovery", ourVersion), friendsFile: config.FriendsFile, blocked: config.Blocked, incarnation: random(),
		strangers: rate.NewLimiter(strangerAdverts, strangerAdverts), catchUps: rate.NewLimiter(strangerCatchUps, 8*strangerCatchUps),
		offers: map[uint64]*offer{}, exchanges: map[network.Conn]*exchange{}, kept: map[peer.ID]*keptPeer{},
	}
	if s.key == nil {
		return nil, errors.New("the host's peerstore lacks its private key, which signs adverts")
	}
	s.listing, s.close = newListing(h.Peerstore(), s.changed.Fire), sync.OnceValue(s.shutDown)
	s.scan()
	var err error
	if s.friends, err = loadFriends(config.FriendsFile); err != nil {
		return nil, err
	}
	delete(s.friends.byID, h.ID())
	if err := s.saveFriends(); err != nil {
		return nil, err
	}
	events, err := h.EventBus().Subscribe([]any{
		new(event.EvtPeerIdentificationCompleted), new(event.EvtPeerIdentificationFailed),
		new(event.EvtPeerProtocolsUpdated), new(event.EvtPeerConnectednessChanged),
	}, eventbus.BufSize(256))
	if err != nil {
		return nil, fmt.Errorf("watch connections: %w", err)
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	if err := s.startGossip(); err != nil {
		s.cancel()
		return nil, errors.Join(err, events.Close())
	}
	h.SetStreamHandler(s.protocol, s.serve)

	s.mu.Lock()
	for _, f := range s.friends.byID {
		s.keep(peer.AddrInfo{ID: f.ID, Addrs: f.Addrs}, 0)
	}
	for _, p := range config.Peers {
		if p.ID != h.ID() { // a whole group may be given one list
			s.keep(p, 0).asked = true
		}
	}
	s.meetAll(h.Network().Conns())
	s.greetAll()
	s.mu.Unlock()
	s.workers.Go(func() { s.watch(events) })
	s.workers.Go(s.keepTime)
	if config.MDNS {
		s.mdns = lan.MDNS{App: s.app, ID: h.ID(), Listeners: h.Network().ListenAddresses, Interfaces: s.lan, Found: s.foundOnLAN}
		s.workers.Go(func() { s.mdns.Run(s.ctx) })
	}
	return s, nil
}

// Close withdraws this node's adverts, saves its friends and stops. It leaves
// the host and its connections open.
func (s *Service) Close() error { return s.close() }

func (s *Service) shutDown() error {
	s.mu.Lock()
	s.closed = true
	for _, o := range s.offers {
		s.withdraw(o)
	}
	var finishing []*exchange
	for _, x := range s.exchanges {
		if s.seq > 0 && x.send(nil) {
			finishing = append(finishing, x)
		}
	}
	s.mu.Unlock()
	patience, cancel := context.WithTimeout(s.ctx, farewell)
	defer cancel()
	for _, x := range finishing {
		select {
		case <-x.done:
		case <-patience.Done():
		}
	}
	s.host.RemoveStreamHandler(s.protocol)
	s.host.RemoveStreamHandler(s.gossip.protocol)
	s.cancel()
	s.workers.Wait()
	s.mu.Lock()
	for id := range s.kept {
		s.forget(id)
	}
	s.changed.Fire()
	s.mu.Unlock()
	return errors.Join(s.gossip.reminder.Close(), s.saveFriends())
}

// Rooms returns the rooms that other nodes advertise, in order of name.
func (s *Service) Rooms() []Room {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listing.rooms()
}

// Changed returns a channel that is closed when [Service.Rooms], [Service.Peers]
// or [Service.Contact] may next give something else. Any number may wait on
// it. To miss nothing, call Changed first, then look, then wait.
func (s *Service) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed.Wait()
}

// SetName replaces [Config.Name].
func (s *Service) SetName(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.name = clip(name)
	s.greetAll()
}

// MDNSErr says why mDNS is working on no interface at present, or is nil.
func (s *Service) MDNSErr() error { return s.mdns.Err() }

func (s *Service) lan() lan.Interfaces { return *s.interfaces.Load() }

// scan notes the machine's networks. On a new one, peers that could not be
// reached are worth another try.
func (s *Service) scan() {
	links := lan.Scan()
	s.interfaces.Store(&links)
	addrs := s.ownAddrs()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.EqualFunc(addrs, s.addrs, ma.Multiaddr.Equal) {
		s.addrs = addrs
		for _, k := range s.kept {
			wake.Poke(k.wake)
		}
		s.changed.Fire()
	}
}

// watch follows the host's connections until Close.
func (s *Service) watch(events event.Subscription) {
	defer context.AfterFunc(s.ctx, func() { _ = events.Close() })() // which never fails
	for e := range events.Out() {
		s.mu.Lock()
		switch e := e.(type) {
		case event.EvtPeerIdentificationCompleted:
			s.identified(e.Peer, true)
		case event.EvtPeerIdentificationFailed:
			s.identified(e.Peer, false)
		case event.EvtPeerProtocolsUpdated:
			s.review(e.Peer)
		case event.EvtPeerConnectednessChanged:
			if e.Connectedness == network.NotConnected {
				s.review(e.Peer)
			}
		}
		s.mu.Unlock()
	}
}

func (s *Service) keepTime() {
	for tick := time.Duration(1); retry.Sleep(s.ctx, tickInterval); tick++ {
		repeat := tick*tickInterval%repeatInterval == 0
		if repeat {
			s.scan()
			s.mendGossip()
		}
		s.mu.Lock()
		s.listing.expire(time.Now())
		if repeat {
			s.repeat()
		}
		s.mu.Unlock()
		_ = s.saveFriends() // tried again at each tick, and reported by Close
	}
}

func (s *Service) repeat() {
	s.meetAll(s.host.Network().Conns()) // a stream can fail while its connection lives
	s.greetAll()
	for _, o := range s.offers {
		_ = s.announce(o, false) // Advertise has shown that it can be signed
	}
	// QUIC learns that a peer has restarted only by sending to it, and a peer
	// beyond the LAN may be unable to call back.
	for conn, x := range s.exchanges {
		if s.chosen(conn.RemotePeer()) {
			x.send([]byte{frameKeepalive})
		}
	}
}
