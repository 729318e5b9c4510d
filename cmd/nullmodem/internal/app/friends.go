package app

import (
	"context"
	"errors"
	"strings"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node"
)

// Befriend adds a friend by their code or contact, in a room or out of one. It ends any
// search for another, and with no text that is all it does.
func (a *App) Befriend(text string) (added bool, err error) {
	ctx, cancel := context.WithCancel(a.ctx)
	defer cancel()
	a.update(func() {
		a.cancelFriend()
		a.cancelFriend = cancel
	})
	text = strings.TrimSpace(text)
	switch form := discovery.ParseText(text).Form; {
	case text == "":
		return false, nil
	case form == discovery.FormInvite || form == discovery.FormInviteCode:
		return false, errors.New("that is an invite to a room: paste it under Play. A friend’s code has six words")
	case form == discovery.FormAddress || form == discovery.FormName:
		return false, errors.New("that is no friend’s code or contact: ask for the six words on their Friends screen")
	}
	err = reachFriend(ctx, a.Node, text)
	return err == nil, err
}

// reachFriend follows a contact, short or long.
func reachFriend(ctx context.Context, n *node.Node, text string) error {
	typed := discovery.ParseText(text)
	if typed.Code.String() == n.Code() {
		return errors.New("that is your own code: give it to a friend, or ask for theirs")
	}
	return search(ctx, n, typed.Form, func(ctx context.Context) error { return n.Reach(ctx, text) })
}
