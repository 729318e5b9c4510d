package page

import (
	"context"
	"errors"
	"strings"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/nodeparts"
	"github.com/nullmodem-net/nullmodem/internal/shortcode"
)

const befriended = "You are now friends, and see each other’s rooms."

func (s *Server) friends() []friendView {
	views := []friendView{}
	if s.config.Node == nil {
		return views
	}
	for _, p := range nodeparts.Of(s.config.Node).Discovery.Peers() {
		if p.Friend {
			views = append(views, friendView{
				ID: p.ID.String(), Name: p.Name, Online: p.Connected, OtherVersion: p.Connected && p.Version != discovery.Version,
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
	_, err := shortcode.Parse(text)
	switch form := discovery.Classify(text); {
	case text == "":
		return nil, nil
	case form == discovery.FormInvite || form == discovery.FormName && codeKind(text) == shortcode.Invite:
		return nil, errors.New("that is an invite to a room: paste it under Play. A friend’s code has six words")
	case form == discovery.FormAddress || form == discovery.FormName && errors.Is(err, shortcode.ErrNoCode):
		return nil, errors.New("that is no friend’s code or contact: ask for the six words on their Friends screen")
	}
	return befriended, s.reachFriend(ctx, text)
}

// reachFriend follows a contact, short or long.
func (s *Server) reachFriend(ctx context.Context, text string) error {
	n := s.config.Node
	if code, err := shortcode.Parse(text); err == nil && code.String() == n.Code() {
		return errors.New("that is your own code: give it to a friend, or ask for theirs")
	}
	return s.seek(ctx, discovery.Classify(text), func(ctx context.Context) error { return n.Reach(ctx, text) })
}

// codeKind is zero for a text that is no whole short code.
func codeKind(text string) shortcode.Kind {
	code, _ := shortcode.Parse(text)
	return code.Kind()
}

func (s *Server) unfriend(c command) error {
	id, err := peer.Decode(c.Person)
	if err != nil {
		return errors.New("there is no such friend: reload the page")
	}
	return nodeparts.Of(s.config.Node).Discovery.Unfriend(id)
}
