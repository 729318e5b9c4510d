package page

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node"
)

func (s *Server) playAlone(c command) error {
	game, err := s.library.load(c.Game)
	if err != nil {
		return err
	}
	solo := play.Solo{Locals: min(max(c.Locals, 1), maxLocals)}
	return s.begin(Activity{
		Locals: solo.Locals, Busy: "Starting " + game.Title + "…",
		Alone: func(ctx context.Context, config play.Config) error { return play.Alone(ctx, config, game, solo) },
	}, false)
}

func (s *Server) host(c command) error {
	if c.Public && !s.config.Node.Internet() {
		return wantsInternet{errors.New("a public room needs the internet")}
	}
	game, err := s.library.load(c.Game)
	if err != nil {
		return err
	}
	room := node.RoomConfig{Name: c.Name, Public: c.Public, Knock: true}
	return s.begin(Activity{Busy: "Opening the room…", Enter: func(_ context.Context, config play.Config) (*play.Session, error) {
		return play.Host(s.config.Node, config, game, play.Rules{Seats: c.Seats}, room, node.Entrance{Password: c.Password})
	}}, false)
}

// These end a join whose text led to a node and not to one room.
var (
	errReached    = errors.New("reached a node")
	errBefriended = errors.New("made a friend")
)

// join enters a listed room, or follows a pasted text. Its result is a sentence, if
// the text led only to a node.
func (s *Server) join(c command) (any, error) {
	busy := "Joining…"
	if typed := discovery.ParseText(c.Text); typed.Form.IsCode() && typed.Err == nil {
		busy = "Looking for that code…"
	}
	err := s.begin(Activity{Busy: busy, Enter: func(ctx context.Context, config play.Config) (*play.Session, error) {
		listing, err := s.find(ctx, c)
		if err != nil {
			return nil, err
		}
		if listing.Protected && c.Password == "" {
			return nil, node.ErrPasswordNeeded
		}
		return play.Join(ctx, s.config.Node, config, nil, listing, node.Entrance{Password: c.Password, Watch: c.Watch})
	}}, false)
	switch {
	case errors.Is(err, errReached):
		return "Connected. Rooms on that machine now appear here.", nil
	case errors.Is(err, errBefriended):
		return befriended, nil
	case errors.Is(err, node.ErrFull):
		return nil, fmt.Errorf("%w; you can still watch", err)
	case errors.Is(err, node.ErrUnanswered):
		return nil, fmt.Errorf("%w: try again, or ask for the room’s five words", err)
	}
	return nil, err
}

func (s *Server) find(ctx context.Context, c command) (node.Listing, error) {
	n := s.config.Node
	text := strings.TrimSpace(c.Text)
	rooms := n.Rooms()
	if text == "" {
		if i := slices.IndexFunc(rooms, func(l node.Listing) bool { return l.ID == c.Room }); i >= 0 {
			return rooms[i], nil
		}
		return node.Listing{}, errors.New("that room has closed")
	}
	named := slices.ContainsFunc(rooms, func(l node.Listing) bool { return strings.EqualFold(l.Name, text) })
	form := discovery.ParseText(text).Form
	switch {
	case named:
	case form == discovery.FormContact || form == discovery.FormContactCode:
		return node.Listing{}, cmp.Or(s.reachFriend(ctx, text), errBefriended)
	case form == discovery.FormInvite || form == discovery.FormInviteCode:
		var listing node.Listing
		err := s.seek(ctx, form, func(ctx context.Context) (err error) {
			listing, err = n.Find(ctx, text)
			return err
		})
		return listing, err
	}
	ctx, cancel := context.WithTimeout(ctx, findFor)
	defer cancel()
	if named || form != discovery.FormAddress {
		return n.Find(ctx, text)
	}
	if err := n.Reach(ctx, text); err != nil {
		return node.Listing{}, err
	}
	return node.Listing{}, errReached
}

// second starts another node on this machine, and returns the URL of its page.
func (s *Server) second(command) (any, error) {
	if s.config.Second == nil {
		return nil, errors.New("use the first player's page for that")
	}
	urls, failed := make(chan string, 1), make(chan error, 1)
	s.spawn(func() { failed <- s.config.Second(s.ctx, func(url string) { urls <- url }) })
	select {
	case url := <-urls:
		return url, nil
	case err := <-failed:
		return nil, err
	case <-s.ctx.Done():
		return nil, s.ctx.Err()
	}
}
