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

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/discovery"
	"github.com/nullmodem-net/nullmodem/internal/door"
	"github.com/nullmodem-net/nullmodem/internal/internet"
	"github.com/nullmodem-net/nullmodem/internal/mesh"
	"github.com/nullmodem-net/nullmodem/internal/shortcode"
)

const (
	// askFor is how long a room's members get to say that it is still open.
	askFor = 4 * time.Second
	// The DHT is asked for a public room's members after askOthersAfter, for askOthersFor.
	askOthersAfter = 500 * time.Millisecond
	askOthersFor   = 10 * time.Second
	// askRivalsFor is how long other rooms of a name get once one has answered.
	askRivalsFor = 500 * time.Millisecond
	findAgain    = 250 * time.Millisecond
	// listenFor is how long a new node takes to hear of all the rooms on its LAN.
	listenFor = 400 * time.Millisecond
	// slipOrNameFor is how long what looks like a mistyped code gets to be a room's name.
	slipOrNameFor = 2 * time.Second
)

// Label is what a room's listing says of its game. Each text has at most 128 bytes.
type Label struct {
	// Game is a title for people. Hash and Kind are the program's own.
	Game, Hash, Kind string
}

// Listing is a room as it is seen from outside.
type Listing struct {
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
}

// Tag returns a text by which [Node.Find] tells this room from others of its name.
func (l Listing) Tag() string { return fmt.Sprintf("%s@%04x", l.Name, l.ID>>48) }

func (l Listing) named(text string) bool {
	return strings.EqualFold(l.Name, text) || strings.EqualFold(l.Tag(), text)
}

func (l Listing) has(id peer.ID) bool {
	return slices.ContainsFunc(l.peers, func(p peer.AddrInfo) bool { return p.ID == id })
}

// Rooms returns the rooms that other nodes show to this one, in order of name.
func (n *Node) Rooms() []Listing {
	var listings []Listing
	for _, r := range n.parts.Discovery.Rooms() {
		if !r.Near && !n.Internet() {
			continue // a neighbour gossips of it, but this node would not call it
		}
		l := Listing{
			ID: r.Room, Name: r.Name, Label: Label{r.Game, r.Hash, r.Kind}, Players: r.Players, Seats: r.Seats,
			Protected: r.Protected, Running: r.Running, Public: r.Public, peers: r.Peers,
		}
		for _, p := range r.Peers {
			if rtt := n.parts.Mesh.Host().Peerstore().LatencyEWMA(p.ID); rtt > 0 {
				l.RoundTrip = min(rtt, cmp.Or(l.RoundTrip, rtt))
			}
		}
		listings = append(listings, l)
	}
	return listings
}

// Changed returns a channel that is closed when [Node.Rooms] may next differ. To
// miss nothing, call Changed, then look, then wait.
func (n *Node) Changed() <-chan struct{} { return n.parts.Discovery.Changed() }

// Details asks a room's members for the Game of its settings, which anybody who
// sees the room may read.
func (n *Node) Details(ctx context.Context, l Listing) ([]byte, error) { return n.ask(ctx, &l) }

// ask turns to all of a room's peers at once, since any may have died, and puts
// the first that answers first. Gossip names only one member of a public room, so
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
	turnTo := func(p peer.AddrInfo) {
		pending++
		group.Go(func() {
			n.parts.Mesh.Learn(p)
			a, host := answer{from: p}, n.parts.Mesh.Host()
			if key != nil {
				a.err = door.Check(ctx, host, p.ID, number, key)
			}
			if a.err == nil {
				a.details, a.err = door.Ask(ctx, host, p.ID, number)
			}
			select {
			case answers <- a:
			case <-ctx.Done():
			}
		})
	}
	for _, p := range l.peers {
		turnTo(p)
	}
	var widen, enough <-chan time.Time
	if l.Public && n.Internet() {
		widen = time.After(askOthersAfter)
	}
	others := new(sighting)
	failure := errors.New("none of the room's members answers: they may have left, or a firewall may be in the way")
	for pending > 0 || widen != nil || enough != nil {
		select {
		case a := <-answers:
			switch pending--; {
			case a.err == nil:
				l.peers, l.answered = append([]peer.AddrInfo{a.from}, without(l.peers, a.from.ID)...), true
				return a.details, nil
			case errors.Is(a.err, mesh.ErrVersion), errors.Is(a.err, door.ErrNoRoom):
				failure = a.err
			}
		case <-widen:
			others, widen, enough = n.look(ctx, internet.OfRoom(number)), nil, time.After(askOthersFor)
			defer others.stop()
		case <-others.news:
			for _, p := range others.found() {
				if !l.has(p.ID) {
					l.peers = append(slices.Clip(l.peers), p)
					turnTo(p)
				}
			}
		case <-enough:
			enough = nil
		case <-ctx.Done():
			return nil, failure
		}
	}
	return nil, failure
}

func without(peers []peer.AddrInfo, id peer.ID) []peer.AddrInfo {
	return slices.DeleteFunc(slices.Clone(peers), func(p peer.AddrInfo) bool { return p.ID == id })
}

// Find returns the room that a user named: by its name or [Listing.Tag] in any
// letter case, by an invite or code, or by the address, contact or code of a node
// that is in it. It waits for the room to appear until ctx ends.
func (n *Node) Find(ctx context.Context, text string) (Listing, error) {
	text = strings.Join(strings.Fields(text), " ")
	code, damage := shortcode.Parse(text)
	named := func() bool { return slices.ContainsFunc(n.Rooms(), func(l Listing) bool { return l.named(text) }) }
	if errors.Is(damage, shortcode.ErrNoCode) || discovery.Classify(text) != discovery.FormName || named() {
		return n.find(ctx, text)
	}
	// A room may be called "alpha bravo delta echo hotel", and not yet be listed.
	if damage == nil {
		var long string
		if long, damage = n.redeem(ctx, code); damage == nil {
			return n.find(ctx, long)
		}
	} else {
		sleep(ctx, slipOrNameFor)
	}
	if ctx.Err() == nil && named() {
		return n.find(ctx, text)
	}
	return Listing{}, damage
}

func (n *Node) find(ctx context.Context, text string) (Listing, error) {
	form := discovery.Classify(text)
	if form == discovery.FormInvite {
		return n.findInvited(ctx, text)
	}
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()
	search := search{text: text, reached: make(chan struct{})}
	if form != discovery.FormName {
		group.Go(func() {
			defer close(search.reached)
			search.peer, search.err = n.parts.Discovery.Reach(ctx, text)
		})
	}
	for {
		changed, looked := n.Changed(), n.now()
		open, err := n.stillOpen(ctx, slices.DeleteFunc(n.Rooms(), func(l Listing) bool { return !search.matches(l) }))
		switch {
		case len(open) == 1 && strings.EqualFold(open[0].Name, text) && looked < listenFor && sleep(ctx, listenFor-n.now()):
			continue // there may be another of that name
		case len(open) == 1:
			return open[0], nil
		case len(open) > 1:
			return Listing{}, fmt.Errorf("%q fits %d rooms: name one of %s", text, len(open), describe(open))
		case errors.Is(err, mesh.ErrVersion):
			return Listing{}, err
		case search.hopeless(form):
			return Listing{}, search.err
		}
		select {
		case <-changed:
		case <-time.After(findAgain):
		case <-ctx.Done():
			group.Wait()
			return Listing{}, n.notFound(&search, form, err)
		}
	}
}

// search is what a text that is no invite has turned out to mean so far.
type search struct {
	text    string
	reached chan struct{} // closed once peer and err are set
	peer    discovery.Peer
	err     error
}

func (s *search) done() bool {
	select {
	case <-s.reached:
		return true
	default:
		return false
	}
}

func (s *search) matches(l Listing) bool { return l.named(s.text) || s.done() && l.has(s.peer.ID) }

// hopeless reports whether waiting cannot help. A text like "Mr.Do" that fails as
// an address may still be a room's name.
func (s *search) hopeless(form discovery.Form) bool {
	var version *discovery.VersionError
	return s.done() && s.err != nil && (form == discovery.FormContact || s.text[0] == '/' || errors.As(s.err, &version))
}

// stillOpen returns those of the listed rooms that answer. A listing outlasts a
// killed host by some seconds, in which it may have opened another of that name.
func (n *Node) stillOpen(ctx context.Context, listed []Listing) (open []Listing, err error) {
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	errs := make([]error, len(listed))
	var group sync.WaitGroup
	for i := range listed {
		group.Go(func() {
			if _, errs[i] = n.ask(ctx, &listed[i]); errs[i] == nil {
				time.AfterFunc(askRivalsFor, cancel)
			}
		})
	}
	group.Wait()
	for i, l := range listed {
		if errs[i] == nil {
			open = append(open, l)
		} else {
			err = errs[i]
		}
	}
	return open, err
}

func (n *Node) findInvited(ctx context.Context, text string) (Listing, error) {
	invite, err := discovery.ParseInvite(text)
	if err != nil {
		return Listing{}, err
	}
	n.expect(invite.Peers)
	// The invite's addresses may be old, or from before its maker knew its public ones.
	members := n.look(ctx, internet.OfRoom(invite.Room))
	defer members.stop()
	for {
		l := Listing{ID: invite.Room}
		rooms := n.Rooms()
		if i := slices.IndexFunc(rooms, func(l Listing) bool { return l.ID == invite.Room }); i >= 0 {
			l = rooms[i]
		}
		l.peers, l.key, l.Protected = slices.Concat(l.peers, invite.Peers, members.found()), invite.Key, l.Protected && invite.Key == nil
		asking, stop := members.untilNews(ctx)
		open, err := n.stillOpen(asking, []Listing{l})
		stop()
		if len(open) > 0 {
			return open[0], nil
		}
		if errors.Is(err, mesh.ErrVersion) {
			return Listing{}, err
		}
		select {
		case <-time.After(findAgain):
		case <-ctx.Done():
			return Listing{}, fmt.Errorf("the invite's room cannot be reached: %w", cmp.Or(n.offline(), err))
		}
	}
}

func (n *Node) notFound(s *search, form discovery.Form, asking error) error {
	peers := n.parts.Discovery.Peers()
	other := slices.IndexFunc(peers, func(p discovery.Peer) bool { return p.Connected && p.Version != discovery.Version })
	switch rooms := n.Rooms(); {
	case asking != nil:
		return fmt.Errorf("the room %q is listed, but %w", s.text, asking)
	case form != discovery.FormName && s.err != nil:
		return s.err
	case form != discovery.FormName && !s.peer.Shares:
		return fmt.Errorf("the node at %s shows its rooms only to its LAN and its friends: ask for an invite", s.text)
	case form != discovery.FormName:
		return fmt.Errorf("the node at %s is in no room", s.text)
	case other >= 0:
		return fmt.Errorf("no room is called %q, but a node nearby cannot show its own: %w",
			s.text, &discovery.VersionError{Ours: discovery.Version, Theirs: peers[other].Version})
	case len(rooms) > 0:
		return fmt.Errorf("no room is called %q; there is %s", s.text, describe(rooms))
	}
	return fmt.Errorf("no room is called %q, and none was heard of: try the host's address or invite", s.text)
}

func describe(rooms []Listing) string {
	const most = 5
	var texts []string
	for _, l := range rooms[:min(len(rooms), most)] {
		texts = append(texts, fmt.Sprintf("%q (%s, %d of %d)", l.Tag(), l.Game, l.Players, l.Seats))
	}
	if len(rooms) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(rooms)-most))
	}
	return strings.Join(texts, ", ")
}
