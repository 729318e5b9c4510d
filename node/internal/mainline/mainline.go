// Package mainline lets nodes meet through BitTorrent's Mainline DHT (BEP 5), with
// no server between them.
//
// A node is a read-only client (BEP 43): it answers no query and stores nothing for
// others. It speaks from QUIC's own socket, so the address that the DHT records is
// the one at which a hole can be punched. The DHT stores only IPv4 addresses and
// ports under a key, and anybody may add to any key. On that, three things are built:
//
//   - A topic's key lists the addresses of the nodes that announce it.
//   - An inbox is a key made from one node's address. The node polls its inbox, and a
//     caller announces itself there. Both then punch a hole. So a node polls one key,
//     however many topics it has.
//   - A card (BEP 44) beside the inbox has the node's ID and its other addresses.
//
// Nothing that the DHT says is trusted. It only suggests whom to call, and the
// handshake proves who answered. docs/contributing/protocol.md has the formats.
package mainline

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/anacrolix/dht/v2/krpc"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// tick is how often the client's loops look for work.
const tick = 250 * time.Millisecond

// Config says which DHT a client enters, and how it connects to those it finds.
type Config struct {
	// App keeps the records of different games apart.
	App string
	// Routers, as HOST:PORT, replace the public ones.
	Routers []string
	// File keeps good nodes from one start to the next.
	File string
	// Mapped returns the UDP ports that the router forwards to the socket.
	Mapped func() []netip.AddrPort
	// Card returns this node's ID, and the addresses that its card should have.
	Card func() peer.AddrInfo
	// Connect makes this side's half of a call, and returns the peer that is at the
	// call's address. It passes to met any peer that it reaches by the card meanwhile.
	Connect func(ctx context.Context, call Call, met func(peer.ID)) (peer.ID, error)
	// Connected reports whether a peer needs no call.
	Connected func(peer.ID) bool
}

// A Client is a node's way into the DHT. It sends nothing except during [Client.Run].
// It is safe for concurrent use.
type Client struct {
	config Config
	id     krpc.ID
	// tag stands in for the port of a node behind a symmetric router.
	tag uint16

	limits           limits
	nodes            *lru.Cache[netip.AddrPort, knownNode]
	silent           *lru.Cache[netip.AddrPort, time.Time] // addresses that have never answered, and when each was asked
	met              *lru.Cache[netip.AddrPort, peer.ID]   // who was last at each address
	callsTo, callsBy rations
	outgoing         *rate.Limiter

	mu          sync.Mutex
	session     *session         // nil outside Run
	localRouter netip.Addr       // a router that the user named, if it is not on the internet
	remembered  []netip.AddrPort // good nodes, which outlast an outage
	topics      []string
	urgent      bool
}

// A session is what lasts for one Run. Client.mu guards the fields that change.
type session struct {
	*Client
	ctx     context.Context
	socket  *socket
	port    uint16 // the socket's own
	workers sync.WaitGroup

	reports   reports
	joined    bool           // a lookup has ended, so there will be no more reports soon
	inbox     netip.AddrPort // the address whose inbox is being polled
	announced map[string]*announcement
	calls     map[netip.AddrPort]*outgoingCall
}

// New checks a config.
func New(config Config) (*Client, error) {
	if err := CheckRouters(config.Routers); err != nil {
		return nil, err
	}
	c := &Client{
		config: config, id: krpc.RandomNodeID(), tag: 1 + rand.N[uint16](firstRealPort-1), limits: newLimits(),
		callsTo: newRations(), callsBy: newRations(),
		outgoing: rate.NewLimiter(rate.Every(callEvery), callBurst),
	}
	c.nodes, _ = lru.New[netip.AddrPort, knownNode](maxNodes) // fails only for a size under 1
	c.silent, _ = lru.New[netip.AddrPort, time.Time](maxAddresses)
	c.met, _ = lru.New[netip.AddrPort, peer.ID](maxAddresses)
	return c, nil
}

// Run keeps the client in the DHT until ctx ends, and then closes conn. Only one
// Run may be under way.
func (c *Client) Run(ctx context.Context, conn net.PacketConn) {
	s := &session{Client: c, ctx: ctx, socket: newSocket(conn), announced: map[string]*announcement{}, calls: map[netip.AddrPort]*outgoingCall{}}
	if local, ok := conn.LocalAddr().(*net.UDPAddr); ok {
		s.port = uint16(local.Port)
	}
	c.nodes.Purge()
	c.locked(func() { c.session = s })
	s.workers.Go(s.socket.read)
	s.workers.Go(s.stayJoined)
	s.workers.Go(s.keepInbox)
	s.workers.Go(s.keepAnnounced)
	<-ctx.Done()
	c.locked(func() { c.session = nil })
	_ = conn.Close() // it is not used again either way
	s.workers.Wait()
}

func (c *Client) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

// during waits for a session, and calls do with a context that also ends with it.
func (c *Client) during(ctx context.Context, do func(context.Context, *session)) {
	var s *session
	running := func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		s = c.session
		if s != nil {
			s.workers.Add(1)
		}
		return s != nil
	}
	if !waitUntil(ctx, running) {
		return
	}
	defer s.workers.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	do(ctx, s)
}

// waitUntil reports whether a condition came to hold before ctx ended.
func waitUntil(ctx context.Context, holds func() bool) bool {
	for range retry.Every(ctx, tick/2) {
		if holds() {
			return true
		}
	}
	return false
}

// Status is how a node stands in the DHT at one moment.
type Status struct {
	// Nodes counts the DHT's nodes that it knows to answer.
	Nodes int
	// Outside is where they see it. Symmetric says that each sees another port.
	Outside   netip.AddrPort
	Symmetric bool
	// Inbox is the address under which it takes calls, or zero if it takes none yet.
	Inbox netip.AddrPort
}

// Status returns how things stand now, which is all zero outside [Client.Run].
func (c *Client) Status() (status Status) {
	var s *session
	c.locked(func() { s = c.session })
	if s != nil {
		status.Nodes = len(c.goodNodes())
		status.Outside, status.Symmetric = s.outside()
		c.locked(func() { status.Inbox = s.inbox })
	}
	return status
}

// hash makes the keys of one game.
func (c *Client) hash(kind string, name any) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "/nullmodem/mainline/1/%q/%s/%v", c.config.App, kind, name))
}

func (c *Client) topicKey(topic string) krpc.ID {
	sum := c.hash("topic", topic)
	return krpc.ID(sum[:len(krpc.ID{})])
}
