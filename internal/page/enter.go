package page

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/discovery"
	"github.com/nullmodem-net/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/node"
)

// findFor is how long a pasted text gets to lead somewhere.
const findFor = 10 * time.Second

func (s *Server) playAlone(c command) error {
	game, err := s.library.load(c.Game)
	if err != nil {
		return err
	}
	solo := play.Solo{Locals: min(max(c.Locals, 1), maxLocals)}
	return s.begin(Activity{
		Title: game.Title, Locals: solo.Locals, Busy: "Starting " + game.Title + "…",
		Alone: func(ctx context.Context, config play.Config) error { return play.Alone(ctx, config, game, solo) },
	}, false)
}

func (s *Server) host(c command) error {
	game, err := s.library.load(c.Game)
	if err != nil {
		return err
	}
	return s.begin(Activity{Busy: "Opening the room…", Enter: func(_ context.Context, config play.Config) (*play.Session, error) {
		return play.Host(s.config.Node, config, game, play.Rules{Seats: c.Seats}, node.RoomConfig{Name: c.Name}, node.Entrance{Password: c.Password})
	}}, false)
}

// errReached ends a join whose text led to a node and not to one room.
var errReached = errors.New("reached a node")

// join enters a listed room, or follows a pasted text. Its result is a sentence, if
// the text led only to a node.
func (s *Server) join(c command) (any, error) {
	err := s.begin(Activity{Busy: "Knocking…", Enter: func(ctx context.Context, config play.Config) (*play.Session, error) {
		listing, err := s.find(ctx, c)
		if err != nil {
			return nil, err
		}
		if listing.Protected && c.Password == "" {
			return nil, node.ErrLocked
		}
		return play.Join(ctx, s.config.Node, config, nil, listing, node.Entrance{Password: c.Password, Watch: c.Watch})
	}}, false)
	switch {
	case errors.Is(err, errReached):
		return "Connected. Rooms on that machine now appear here.", nil
	case errors.Is(err, node.ErrFull):
		return nil, fmt.Errorf("%w; you can still watch", err)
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
	ctx, cancel := context.WithTimeout(ctx, findFor)
	defer cancel()
	named := slices.ContainsFunc(rooms, func(l node.Listing) bool { return strings.EqualFold(l.Name, text) })
	if form := discovery.Classify(text); named || form == discovery.FormName || form == discovery.FormInvite {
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
