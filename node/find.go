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
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
)

const (
	// askFor is how long a room's members get to say that it is still open.
	askFor = 4 * time.Second
	// askSameNameFor is how long other rooms of a name get once one has answered.
	askSameNameFor = 500 * time.Millisecond
	findAgain      = 250 * time.Millisecond
	// listenFor is how long a new node takes to hear of all the rooms on its LAN.
	listenFor = 400 * time.Millisecond
	// typoOrNameFor is how long what looks like a mistyped code gets to be a room's name.
	typoOrNameFor = 2 * time.Second
)

// Find returns the room that a user named: by its name or [Listing.Tag] in any
// letter case, by an invite or code, or by the address, contact or code of a node
// that is in it. It waits for the room to appear until ctx ends, and then fails
// with an error that is both [ErrNotFound] and that of ctx.
func (n *Node) Find(ctx context.Context, text string) (Listing, error) {
	l, err := n.find(ctx, strings.Join(strings.Fields(text), " "))
	if err != nil && ctx.Err() != nil {
		err = &missing{err, ctx.Err()}
	}
	if err == nil && l.RoundTrip == 0 {
		l.RoundTrip = n.ping(ctx, l.peers[0].ID, pingEvery+n.grace)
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

// hostOrRoom matches a host's name with no port, which a room may have too: "mario.party".
var hostOrRoom = regexp.MustCompile(`^[^:/]*\pL[^:/]*$`)

// find prefers a listed room's name to any other reading of a text but a long invite or contact.
func (n *Node) find(ctx context.Context, text string) (Listing, error) {
	typed := discovery.ParseText(text)
	ambiguous := typed.Form.IsCode()
	if typed.Form == discovery.FormAddress && hostOrRoom.MatchString(text) {
		retry.Sleep(ctx, listenFor-n.now())
		ambiguous = true
	}
	switch {
	case ambiguous && n.lists(text):
		return n.findListed(ctx, text, discovery.FormName)
	case typed.Form.IsCode():
		return n.findByCode(ctx, text, typed)
	case typed.Form == discovery.FormInvite:
		return n.findInvited(ctx, text)
	}
	return n.findListed(ctx, text, typed.Form)
}

func (n *Node) findByCode(ctx context.Context, text string, typed discovery.Text) (Listing, error) {
	long, err := "", typed.Err
	if err == nil {
		long, err = n.redeem(ctx, typed.Code)
	} else {
		retry.Sleep(ctx, typoOrNameFor)
	}
	switch {
	case err == nil:
		return n.find(ctx, long)
	case ctx.Err() == nil && n.lists(text): // a room called "alpha bravo delta echo hotel" has appeared
		return n.findListed(ctx, text, discovery.FormName)
	}
	return Listing{}, err
}

func (n *Node) lists(name string) bool {
	return slices.ContainsFunc(n.listings(), func(l Listing) bool { return l.named(name) })
}

// reached is the outcome of calling the node that a text names.
type reached struct {
	peer discovery.Peer
	err  error
}

// findListed waits for a room that is called text, or has the node that text names as a member.
func (n *Node) findListed(ctx context.Context, text string, form discovery.Form) (Listing, error) {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel()
	var at reached
	outcome := make(chan reached, 1)
	if form != discovery.FormName {
		group.Go(func() {
			peer, err := n.reach(ctx, text)
			outcome <- reached{peer, err}
		})
	}
	for {
		changed, looked := n.Changed(), n.now()
		open, err := n.stillOpen(ctx, slices.DeleteFunc(n.listings(), func(l Listing) bool { return !l.named(text) && !l.has(at.peer.ID) }))
		if len(open) == 1 && strings.EqualFold(open[0].Name, text) && looked < listenFor {
			retry.Sleep(ctx, listenFor-n.now()) // there may be another of that name
			if ctx.Err() == nil {
				continue
			}
		}
		switch {
		case len(open) == 1:
			return open[0], nil
		case len(open) > 1:
			return Listing{}, fmt.Errorf("%q fits %d rooms: name one of %s", text, len(open), describe(open))
		case errors.Is(err, ErrVersion):
			return Listing{}, err
		case at.err != nil && (form == discovery.FormContact || text[0] == '/' || errors.Is(at.err, ErrVersion)):
			return Listing{}, at.err // but "Mr.Do", which fails as an address, may still be a room's name
		}
		select {
		case at = <-outcome:
		case <-changed:
		case <-time.After(findAgain):
		case <-ctx.Done():
			group.Wait()
			if len(outcome) > 0 {
				at = <-outcome
			}
			return Listing{}, n.notFound(text, form, at, err)
		}
	}
}

// stillOpen returns those of the listed rooms that answer. A listing outlasts a
// killed host by some seconds, in which it may have opened another of that name.
func (n *Node) stillOpen(ctx context.Context, listed []Listing) (open []Listing, err error) {
	patience := askFor + n.grace
	if slices.ContainsFunc(listed, n.usesDHT) {
		patience += askOthersAfter + askOthersFor
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	errs := make([]error, len(listed))
	var group sync.WaitGroup
	for i := range listed {
		group.Go(func() {
			_, errs[i] = n.ask(ctx, &listed[i])
			if errs[i] == nil {
				time.AfterFunc(askSameNameFor+n.grace, cancel)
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
	n.allowInviters(invite.Peers)
	// The invite's addresses may be old, or from before its maker knew its public ones.
	members := n.searchRoom(ctx, internet.OfRoom(invite.Room))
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
		if errors.Is(err, ErrVersion) {
			return Listing{}, err
		}
		if err := members.blocked(n.warn); hopeless(err) {
			return Listing{}, err
		}
		select {
		case <-time.After(findAgain):
		case <-ctx.Done():
			return Listing{}, fmt.Errorf("the invite's room cannot be reached: %w", cmp.Or(n.offline(), err))
		}
	}
}

func (n *Node) notFound(text string, form discovery.Form, at reached, asking error) error {
	peers := n.Peers()
	other := slices.IndexFunc(peers, func(p Peer) bool { return p.Err != nil })
	switch rooms := n.listings(); {
	case asking != nil:
		return fmt.Errorf("the room %q is listed, but %w", text, asking)
	case form != discovery.FormName && at.err != nil:
		return at.err
	case form != discovery.FormName && !at.peer.Shares:
		return fmt.Errorf("the node at %s shows its rooms only to its LAN and its friends: ask for an invite", text)
	case form != discovery.FormName:
		return fmt.Errorf("the node at %s is in no room", text)
	case other >= 0:
		return fmt.Errorf("no room is called %q, but a node nearby cannot show its own: %w", text, peers[other].Err)
	case len(rooms) > 0:
		return fmt.Errorf("no room is called %q; there is %s", text, describe(rooms))
	}
	return fmt.Errorf("no room is called %q, and none was heard of: try the host's address or invite", text)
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
