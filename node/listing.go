package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/ping"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
	"github.com/nullmodem-net/nullmodem/node/internal/joining"
)

const (
	// The DHT is asked for a public room's members after askOthersAfter, for askOthersFor.
	askOthersAfter = 500 * time.Millisecond
	askOthersFor   = 10 * time.Second

	// asksAtOnce go to one peer, which lets a stranger open few streams.
	asksAtOnce = 4

	// Every pingEvery, at most maxPings members of listed rooms are timed.
	pingEvery = time.Second
	maxPings  = 32
)

// Label is what a room's listing says of its game. Each text is cut to 128 bytes.
type Label struct {
	// Title is for people. Hash and Kind are the program's own.
	Title, Hash, Kind string
}

// Listing is a room as it is seen from outside.
type Listing struct {
	// ID opens a room that has no password, unless strangers must knock. So keep it
	// as you would an invite.
	ID   uint64
	Name string
	Label
	Players, Seats int
	// Protected says that [Node.Join] needs a password.
	Protected bool
	Running   bool
	Public    bool
	// RoundTrip is to its nearest member, or zero if that has not been timed.
	RoundTrip time.Duration

	peers    []peer.AddrInfo
	key      []byte
	answered bool // the first of peers has just said that it is in the room

	quickMatch bool // its host is a stranger
}

// Tag returns a text by which [Node.Find] tells this room from others of its name.
func (l Listing) Tag() string { return fmt.Sprintf("%s@%04x", l.Name, l.ID>>48) }

func (l Listing) named(text string) bool {
	return strings.EqualFold(l.Name, text) || strings.EqualFold(l.Tag(), text)
}

func (l Listing) has(id peer.ID) bool {
	return slices.ContainsFunc(l.peers, func(p peer.AddrInfo) bool { return p.ID == id })
}

// putFirst moves a peer that has just answered for the room to the front.
func (l *Listing) putFirst(p peer.AddrInfo) {
	l.peers, l.answered = append([]peer.AddrInfo{p}, without(l.peers, p.ID)...), true
}

// Rooms returns the rooms that other nodes show to this one, in order of name.
func (n *Node) Rooms() []Listing {
	n.listed.Store(true)
	return n.listings()
}

// hides reports whether a room is one that a neighbour gossips of, but this node would not call.
func (n *Node) hides(r discovery.Room) bool { return r.Public && !r.Near && !n.Internet() }

func (n *Node) listings() []Listing {
	var listings []Listing
	for _, r := range slices.DeleteFunc(n.discovery.Rooms(), n.hides) {
		l := Listing{
			ID: r.Room, Name: r.Name, Label: Label{r.Game, r.Hash, r.Kind}, Players: r.Players, Seats: r.Seats,
			Protected: r.Protected, Running: r.Running, Public: r.Public, peers: r.Peers,
		}
		for _, p := range r.Peers {
			if rtt := n.transport.Host().Peerstore().LatencyEWMA(p.ID); rtt > 0 {
				l.RoundTrip = min(rtt, cmp.Or(l.RoundTrip, rtt))
			}
		}
		listings = append(listings, l)
	}
	return listings
}

// timeRooms times each room that is newly listed, and the others again for as long
// as somebody calls [Node.Rooms].
func (n *Node) timeRooms() {
	for retry.Sleep(n.ctx, pingEvery) {
		again := n.listed.Swap(false)
		rooms := slices.DeleteFunc(n.listings(), func(l Listing) bool { return l.RoundTrip > 0 && !again })
		var group sync.WaitGroup
		pinged := map[peer.ID]bool{}
		for _, l := range rooms {
			if id := l.peers[0].ID; !pinged[id] && len(pinged) < maxPings {
				pinged[id] = true
				group.Go(func() { n.ping(n.ctx, id, pingEvery) })
			}
		}
		group.Wait()
	}
}

// ping times a connected peer, and notes the result in the peerstore. It dials nobody.
func (n *Node) ping(ctx context.Context, id peer.ID, within time.Duration) time.Duration {
	ctx, cancel := context.WithTimeout(network.WithNoDial(ctx, "ping"), within)
	defer cancel()
	return (<-ping.Ping(ctx, n.transport.Host(), id)).RTT
}

// Changed returns a channel that is closed when [Node.Rooms] may next differ. To
// miss nothing, call Changed, then look, then wait.
func (n *Node) Changed() <-chan struct{} { return n.discovery.Changed() }

// Details asks a room's members for the Details of its settings, which anybody who
// sees the room may read.
func (n *Node) Details(ctx context.Context, l Listing) ([]byte, error) { return n.ask(ctx, &l) }

// ask asks all of a room's peers at once, since any may have died, and moves the first
// that answers to the front. Gossip names only one member of a public room, so
// if that one is slow the DHT is asked for the others.
func (n *Node) ask(ctx context.Context, l *Listing) ([]byte, error) {
	type answer struct {
		from    peer.AddrInfo
		details []byte
		err     error
	}
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()
	answers, pending, number, key := make(chan answer), 0, l.ID, l.key
	askPeer := func(p peer.AddrInfo) {
		pending++
		group.Go(func() {
			n.transport.Learn(p)
			a := answer{from: p}
			a.details, a.err = n.askMember(ctx, p.ID, number, key)
			select {
			case answers <- a:
			case <-ctx.Done():
			}
		})
	}
	for _, p := range l.peers {
		askPeer(p)
	}
	var startSearch, endSearch <-chan time.Time
	if n.usesDHT(*l) {
		startSearch = time.After(askOthersAfter)
	}
	others := new(dhtSearch)
	failure := errors.New("none of the room's members answers: they may have left, or a firewall may be in the way")
	for pending > 0 || startSearch != nil || endSearch != nil {
		select {
		case a := <-answers:
			pending--
			switch {
			case a.err == nil:
				l.putFirst(a.from)
				return a.details, nil
			case errors.Is(a.err, p2p.ErrVersion), errors.Is(a.err, joining.ErrNoRoom):
				failure = a.err
			}
		case <-startSearch:
			others, startSearch, endSearch = n.searchDHT(ctx, internet.OfRoom(number)), nil, time.After(askOthersFor)
			defer others.stop()
		case <-others.news:
			for _, p := range others.found() {
				if !l.has(p.ID) {
					l.peers = append(slices.Clip(l.peers), p)
					askPeer(p)
				}
			}
		case <-endSearch:
			endSearch = nil
		case <-ctx.Done():
			return nil, failure
		}
	}
	return nil, failure
}

// askMember waits for its turn, and asks one peer for a room's details. Given the
// room's key, the peer must first show that it has that too.
func (n *Node) askMember(ctx context.Context, id peer.ID, room uint64, key []byte) ([]byte, error) {
	turns := make(chan struct{}, asksAtOnce)
	if earlier, ok, _ := n.asking.PeekOrAdd(id, turns); ok {
		turns = earlier
	}
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if key != nil {
		if err := joining.Check(ctx, n.transport.Host(), id, room, key); err != nil {
			return nil, err
		}
	}
	return joining.Ask(ctx, n.transport.Host(), id, room)
}

// usesDHT reports whether ask would search the DHT.
func (n *Node) usesDHT(l Listing) bool { return l.Public && n.Internet() }

func without(peers []peer.AddrInfo, id peer.ID) []peer.AddrInfo {
	return slices.DeleteFunc(slices.Clone(peers), func(p peer.AddrInfo) bool { return p.ID == id })
}
