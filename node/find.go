package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
)

const (
	// askFor is how long a room's members get to say that it is still open.
	askFor = 4 * time.Second
	// askRivalsFor is how long other rooms of a name get once one has answered.
	askRivalsFor = 500 * time.Millisecond
	findAgain    = 250 * time.Millisecond
	// listenFor is how long a new node takes to hear of all the rooms on its LAN.
	listenFor = 400 * time.Millisecond
	// slipOrNameFor is how long what looks like a mistyped code gets to be a room's name.
	slipOrNameFor = 2 * time.Second
)

// Find returns the room that a user named: by its name or [Listing.Tag] in any
// letter case, by an invite or code, or by the address, contact or code of a node
// that is in it. It waits for the room to appear until ctx ends, and then fails
// with an error that is both [ErrNotFound] and that of ctx.
func (n *Node) Find(ctx context.Context, text string) (Listing, error) {
	l, err := n.findAny(ctx, strings.Join(strings.Fields(text), " "))
	if err != nil && ctx.Err() != nil {
		err = &missing{err, ctx.Err()}
	}
	if err == nil && l.RoundTrip == 0 {
		l.RoundTrip = n.ping(ctx, l.peers[0].ID)
	}
	return l, err
}

// ErrNotFound is the error of a search that ended before any room answered to it.
var ErrNotFound = errors.New("no such room was found")

// missing is an [ErrNotFound] that says what was found instead.
type missing struct {
	found, ended error
}

func (m *missing) Error() string { return m.found.Error() }

func (m *missing) Unwrap() []error { return []error{m.found, m.ended, ErrNotFound} }

func (n *Node) findAny(ctx context.Context, text string) (Listing, error) {
	typed := discovery.ParseText(text)
	code, damage := typed.Code, typed.Err
	if !typed.Form.IsCode() || n.lists(text) {
		return n.find(ctx, text)
	}
	// A room may be called "alpha bravo delta echo hotel", and not yet be listed.
	if damage == nil {
		var long string
		if long, damage = n.redeem(ctx, code); damage == nil {
			return n.find(ctx, long)
		}
	} else {
		retry.Sleep(ctx, slipOrNameFor)
	}
	if ctx.Err() == nil && n.lists(text) {
		return n.find(ctx, text)
	}
	return Listing{}, damage
}

func (n *Node) lists(name string) bool {
	return slices.ContainsFunc(n.listings(), func(l Listing) bool { return l.named(name) })
}

// hostOrRoom matches a host's name with no port, which a room may have too: "mario.party".
var hostOrRoom = regexp.MustCompile(`^[^:/]*\pL[^:/]*$`)

func (n *Node) find(ctx context.Context, text string) (Listing, error) {
	form := discovery.ParseText(text).Form
	if form.IsCode() {
		form = discovery.FormName
	}
	if form == discovery.FormInvite {
		return n.findInvited(ctx, text)
	}
	if form == discovery.FormAddress && hostOrRoom.MatchString(text) && retry.Sleep(ctx, listenFor-n.now()) && n.lists(text) {
		form = discovery.FormName
	}
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()
	search := search{text: text, reached: make(chan struct{})}
	if form != discovery.FormName {
		group.Go(func() {
			defer close(search.reached)
			search.peer, search.err = n.discovery.Reach(ctx, text)
		})
	}
	for {
		changed, looked := n.Changed(), n.now()
		open, err := n.stillOpen(ctx, slices.DeleteFunc(n.listings(), func(l Listing) bool { return !search.matches(l) }))
		switch {
		case len(open) == 1 && strings.EqualFold(open[0].Name, text) && looked < listenFor && retry.Sleep(ctx, listenFor-n.now()):
			continue // there may be another of that name
		case len(open) == 1:
			return open[0], nil
		case len(open) > 1:
			return Listing{}, fmt.Errorf("%q fits %d rooms: name one of %s", text, len(open), describe(open))
		case errors.Is(err, p2p.ErrVersion):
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
	return s.done() && s.err != nil && (form == discovery.FormContact || s.text[0] == '/' || errors.Is(s.err, ErrVersion))
}

// stillOpen returns those of the listed rooms that answer. A listing outlasts a
// killed host by some seconds, in which it may have opened another of that name.
func (n *Node) stillOpen(ctx context.Context, listed []Listing) (open []Listing, err error) {
	patience := askFor
	if slices.ContainsFunc(listed, n.widens) {
		patience += askOthersAfter + askOthersFor
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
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
		rooms := n.listings()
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
		if errors.Is(err, p2p.ErrVersion) {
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
	peers := n.discovery.Peers()
	other := slices.IndexFunc(peers, func(p discovery.Peer) bool { return p.Connected && p.Version != discovery.Version })
	switch rooms := n.listings(); {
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
		texts = append(texts, fmt.Sprintf("%q (%s, %d of %d)", l.Tag(), l.Title, l.Players, l.Seats))
	}
	if len(rooms) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(rooms)-most))
	}
	return strings.Join(texts, ", ")
}
