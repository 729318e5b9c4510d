package page

import (
	"context"
	"errors"
	"strings"

	"github.com/nullmodem-net/nullmodem/discovery"
)

const befriended = "You are now friends, and see each other’s rooms."

func (s *Server) friends() []friendView {
	views := []friendView{}
	if s.config.Node == nil {
		return views
	}
	for _, p := range s.config.Node.Peers() {
		if p.Friend {
			views = append(views, friendView{
				ID: p.Person, Name: p.Name, Online: p.Connected, OtherVersion: p.Err != nil,
			})
		}
	}
	return views
}

// befriend adds a friend, in a room or out of one. It takes the place of any search
// for another, so one with no text only ends that.
func (s *Server) befriend(c command) (any, error) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	if before := s.befriending.Swap(&cancel); before != nil {
		(*before)()
	}
	text := strings.TrimSpace(c.Text)
	switch form := discovery.ParseText(text).Form; {
	case text == "":
		return nil, nil
	case form == discovery.FormInvite || form == discovery.FormInviteCode:
		return nil, errors.New("that is an invite to a room: paste it under Play. A friend’s code has six words")
	case form == discovery.FormAddress || form == discovery.FormName:
		return nil, errors.New("that is no friend’s code or contact: ask for the six words on their Friends screen")
	}
	return befriended, s.reachFriend(ctx, text)
}

// reachFriend follows a contact, short or long.
func (s *Server) reachFriend(ctx context.Context, text string) error {
	n := s.config.Node
	typed := discovery.ParseText(text)
	if typed.Code.String() == n.Code() {
		return errors.New("that is your own code: give it to a friend, or ask for theirs")
	}
	return s.seek(ctx, typed.Form, func(ctx context.Context) error { return n.Reach(ctx, text) })
}

func (s *Server) unfriend(c command) error { return s.config.Node.Unfriend(c.Person) }
