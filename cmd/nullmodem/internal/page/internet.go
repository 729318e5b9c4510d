package page

import (
	"context"
	"errors"
	"time"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node"
)

const (
	// findFor is how long a pasted text gets to lead somewhere.
	findFor = 10 * time.Second
	// findAfarFor is the same for what is looked up in the DHT, which a node may
	// have joined only a moment ago.
	findAfarFor = time.Minute
	// connectFor is how long the DHT may be out of touch before the page calls it trouble.
	connectFor = 20 * time.Second
)

// wantsInternet is a refusal to which the page adds the offer of the internet.
type wantsInternet struct{ error }

func (s *Server) setInternet(c command) error {
	err := s.config.Node.SetInternet(c.On)
	if err != nil && s.config.Node.Internet() == c.On {
		// What waits for the switch can go on.
		s.tabs.notify("the switch holds only until you quit: "+err.Error(), true)
		return nil
	}
	return err
}

// internet says how the node stands there: "off", "connecting", "on" or "unreachable".
// The caller holds s.refreshing.
func (s *Server) internet() string {
	switch n := s.config.Node; {
	case !n.Internet():
		s.apartSince = time.Time{}
		return "off"
	case n.Network().Servers > 0:
		s.apartSince = time.Time{}
		return "on"
	case s.apartSince.IsZero():
		s.apartSince = time.Now()
	case time.Since(s.apartSince) > connectFor:
		return "unreachable"
	}
	return "connecting"
}

// seek runs a search for a code, invite or contact, all of which the DHT can help with.
func (s *Server) seek(ctx context.Context, form discovery.Form, search func(context.Context) error) error {
	afar, patience := s.config.Node.Internet(), findFor
	if afar {
		patience = findAfarFor
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch err := search(limited); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case !afar && s.config.Node.Internet(): // it was turned on meanwhile
		return s.seek(ctx, form, search)
	case errors.Is(err, node.ErrNoInternet):
		return wantsInternet{errors.New("nobody on your network has that code")}
	case !afar && limited.Err() != nil && form == discovery.FormInvite:
		return wantsInternet{errors.New("nobody answers at the addresses in that invite")}
	case !afar && limited.Err() != nil && form == discovery.FormContact:
		return wantsInternet{errors.New("nobody answers at the addresses in that contact")}
	default:
		return err
	}
}
