package page

import (
	"context"
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/lobbycompat"
	"github.com/nullmodem-net/nullmodem/node"
)

const (
	// refreshEvery paces what changes with no signal: pings, waits and progress.
	refreshEvery = 200 * time.Millisecond
	// idleAfter is how long no page may be open before this member counts as idle.
	// A reload takes less.
	idleAfter = 2 * time.Second
	// outlastPageFor is how long an app that ends with its page waits for it to come back.
	outlastPageFor = 10 * time.Second
	// connectFor is how long the DHT may be out of touch before the page calls it trouble.
	connectFor = 20 * time.Second
)

// keepFresh publishes the state whenever it may have changed.
func (s *Server) keepFresh(ctx context.Context) {
	ticker := time.NewTicker(refreshEvery)
	defer ticker.Stop()
	lastOpen := time.Now()
	for ctx.Err() == nil {
		if s.tabs.count() > 0 {
			lastOpen = time.Now()
		}
		if s.config.EndsWithPage && time.Since(lastOpen) > outlastPageFor {
			s.app.Stop(nil)
		}
		var changed <-chan struct{}
		session := s.app.Status().Session
		if session != nil && session.Room().Err() == nil {
			changed = session.Room().Changed()
		}
		s.refresh()
		select {
		case <-ticker.C:
			s.publishMeter(session)
			sayIdle(session, time.Since(lastOpen) > idleAfter)
		case <-changed:
		case <-s.stale:
		case <-ctx.Done():
		}
	}
}

func sayIdle(session *play.Session, idle bool) {
	if session == nil {
		return
	}
	room := session.Room()
	state := room.Lobby()
	// While the room stands still nothing comes back, and each try would be queued.
	if me, ok := state.Member(room.Self()); ok && me.Idle != idle && !room.Status().Waiting {
		_ = room.SetIdle(idle) // the next tick tries again
	}
}

func (s *Server) refresh() {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	now := s.app.Status()
	library, scan := s.app.Library()
	sections := map[string]any{
		"me": s.me(), "friends": s.friends(), "alwaysLetIn": s.alwaysLetIn(), "controls": s.app.Controls(), "scan": scan,
		"rooms": []listedView{}, "busy": "", "room": nil, "knocks": []personView{}, "chat": []lineView{}, "options": []optionView{},
		"game": nil, "invitation": nil, "offer": viewOffer(now.Offer), "download": s.app.Download(), "front": s.front(now),
		"frameRate": now.FrameRate * now.Speed,
	}
	s.describeQuickMatch(sections, now)
	if library != s.library { // it can be long, and so slow to encode
		s.library, sections["library"] = library, library
		sections["downloads"] = downloadsFolder()
	}
	s.describeStops(sections, now)
	if now.Session != nil {
		s.describeRoom(sections, now)
	} else {
		sections["rooms"], sections["busy"] = s.listing(library), now.Busy
	}
	if now.Offline {
		game := gameView{Mode: "offline", Run: strconv.Itoa(now.Number), Title: now.Title, Locals: now.Locals, Paused: now.Paused, Ended: now.Ended}
		game.Speed, game.Rewinding = now.Speed, now.Rewinding
		if now.Replay {
			game.Mode, game.Locals, game.Position, game.SeekTo = "replay", 0, &now.Position, now.SeekTo
		}
		sections["game"] = game
	}
	s.tabs.publish(sections)
}

func (s *Server) me() meView {
	n := s.app.Node
	me := meView{Addresses: []string{}, Port: discovery.DefaultPort, System: runtime.GOOS, Offline: n == nil}
	if me.Offline {
		return me
	}
	network := n.Network()
	me.Name, me.Code, me.Contact, me.Group = n.Name(), n.Code(), n.Contact(), s.config.Group
	me.Internet, me.Trouble = s.internet(n.Internet(), network.Servers), errorText(network.MDNSErr)
	me.Published = n.Published(me.Code) && !slices.ContainsFunc(n.Joined(), func(r *node.Room) bool { return !n.Published(r.Code()) })
	me.Addresses, me.Port = typedAddresses(network.Addrs)
	return me
}

// internet says how the node stands there: "off", "connecting", "on" or "unreachable".
func (s *Server) internet(on bool, dhtServers int) string {
	switch {
	case !on:
		s.noDHTSince = time.Time{}
		return "off"
	case dhtServers > 0:
		s.noDHTSince = time.Time{}
		return "on"
	case s.noDHTSince.IsZero():
		s.noDHTSince = time.Now()
	case time.Since(s.noDHTSince) > connectFor:
		return "unreachable"
	}
	return "connecting"
}

func (s *Server) friends() []friendView {
	views := []friendView{}
	if s.app.Node == nil {
		return views
	}
	for _, p := range s.app.Node.Peers() {
		if p.Friend {
			views = append(views, friendView{ID: p.Person, Name: p.Name, Online: p.Connected, OtherVersion: p.Err != nil})
		}
	}
	return views
}

func (s *Server) alwaysLetIn() []personView {
	return viewAll(s.app.Home.Settings().AlwaysLetIn, func(p home.Person) personView { return personView(p) })
}

// viewAll never returns nil, which JSON would show as null.
func viewAll[T, View any](all []T, view func(T) View) []View {
	views := make([]View, len(all))
	for i, one := range all {
		views[i] = view(one)
	}
	return views
}

func viewOffer(offer *play.Offer) *offerView {
	if offer == nil {
		return nil
	}
	return &offerView{offer.Earlier, offer.Time}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// typedAddresses returns the node's IPv4 addresses as a friend would type them, and their port.
func typedAddresses(addrs []netip.AddrPort) (typed []string, port int) {
	typed, port = []string{}, discovery.DefaultPort
	for _, addr := range addrs {
		if addr.Addr().Is4() && !addr.Addr().IsLoopback() {
			port = int(addr.Port())
			if port == discovery.DefaultPort {
				typed = append(typed, addr.Addr().String())
			} else {
				typed = append(typed, addr.String())
			}
		}
	}
	slices.Sort(typed)
	return slices.Compact(typed), port
}

// millis is -1 for a trip that has not been timed.
func millis(trip time.Duration) int {
	if trip == 0 {
		return -1
	}
	return int(trip.Milliseconds())
}

func (s *Server) listing(library *app.Library) []listedView {
	var rooms []node.Listing
	if s.app.Node != nil {
		rooms = s.app.Node.Rooms()
	}
	return viewAll(rooms, func(l node.Listing) listedView {
		return listedView{
			ID: l.ID, Name: l.Name, Game: l.Title, Players: l.Players, Seats: l.Seats, Ping: millis(l.RoundTrip),
			Locked: l.Protected, Public: l.Public, Running: l.Running, Have: library.Has(l.Hash), Outside: outside(l.Label),
		}
	})
}

// outside says what plays a room's game, if not nullmodem itself.
func outside(label node.Label) string {
	switch {
	case strings.HasPrefix(label.Kind, lobbycompat.KindPrefix):
		return "frontend"
	case label.Hash == "":
		return "cable"
	}
	return ""
}
