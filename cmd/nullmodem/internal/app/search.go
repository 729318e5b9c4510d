package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node"
)

const (
	// findFor is how long a pasted text gets to lead somewhere.
	findFor = 10 * time.Second
	// findOnInternetFor is the same for what is looked up in the DHT, which a node may
	// have joined only a moment ago.
	findOnInternetFor = time.Minute
)

// These end a [Join] whose text led to a node and not to one room.
var (
	ErrReached    = errors.New("reached a node")
	ErrBefriended = errors.New("made a friend")
)

// NeedsInternet is a refusal that turning the internet on may cure.
type NeedsInternet string

func (e NeedsInternet) Error() string { return string(e) }

// Target says which room to join.
type Target struct {
	// Text is what the player typed. If it is empty, ID is that of a listed room.
	Text string
	ID   uint64
	// Wait, if set, is how long to wait for a room that Text leads to. Without it, a
	// contact only makes a friend, and an address only brings its node's rooms into the list.
	Wait time.Duration
}

func (t Target) find(ctx context.Context, n *node.Node) (listing node.Listing, err error) {
	text, rooms := strings.TrimSpace(t.Text), n.Rooms()
	find := func(ctx context.Context) error {
		listing, err = n.Find(ctx, text)
		return err
	}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(t.Wait, findFor))
	defer cancel()
	switch form := discovery.ParseText(text).Form; {
	case t.Wait > 0:
	case text == "":
		if i := slices.IndexFunc(rooms, func(l node.Listing) bool { return l.ID == t.ID }); i >= 0 {
			return rooms[i], nil
		}
		return listing, errors.New("that room has closed")
	case slices.ContainsFunc(rooms, func(l node.Listing) bool { return strings.EqualFold(l.Name, text) }):
	case form == discovery.FormContact || form == discovery.FormContactCode:
		return listing, cmp.Or(reachFriend(ctx, n, text), ErrBefriended)
	case form == discovery.FormInvite || form == discovery.FormInviteCode:
		err = search(ctx, n, form, find)
		return listing, err
	case form == discovery.FormAddress:
		return listing, cmp.Or(n.Reach(limited, text), ErrReached)
	}
	return n.Find(limited, text)
}

// search looks for a code, invite or contact, all of which the DHT can help with.
func search(ctx context.Context, n *node.Node, form discovery.Form, look func(context.Context) error) error {
	internet, timeout := n.Internet(), findFor
	if internet {
		timeout = findOnInternetFor
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := look(limited)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case !internet && n.Internet(): // it was turned on meanwhile
		return search(ctx, n, form, look)
	case errors.Is(err, node.ErrNoInternet):
		return NeedsInternet("nobody on your network has that code")
	case !internet && limited.Err() != nil && form == discovery.FormInvite:
		return NeedsInternet("nobody answers at the addresses in that invite")
	case !internet && limited.Err() != nil && form == discovery.FormContact:
		return NeedsInternet("nobody answers at the addresses in that contact")
	}
	return err
}
