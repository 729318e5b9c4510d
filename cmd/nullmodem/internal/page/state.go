package page

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/lobbycompat"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

const (
	// refreshEvery paces what changes with no signal: pings, waits and progress.
	refreshEvery = 200 * time.Millisecond
	// idleAfter is how long no page may be open before this member counts as idle.
	// A reload takes less.
	idleAfter = 2 * time.Second
	// fleetingFor is how long a fleeting server outlasts its page.
	fleetingFor = 10 * time.Second
	// mentionAfter is how long a wait lasts before the page says whom it is for.
	mentionAfter = 600 * time.Millisecond
	// silentAfter is how long a player may not answer before its ping means nothing.
	silentAfter = 1500 * time.Millisecond
)

// poke asks for a refresh soon.
func (s *Server) poke() {
	select {
	case s.stale <- struct{}{}:
	default:
	}
}

// keepFresh follows the node for as long as the server runs.
func (s *Server) keepFresh() {
	ticker := time.NewTicker(refreshEvery)
	defer ticker.Stop()
	lastOpen := time.Now()
	for s.ctx.Err() == nil {
		if s.tabs.count() > 0 {
			lastOpen = time.Now()
		}
		if s.config.Fleeting && time.Since(lastOpen) > fleetingFor {
			s.stop(nil)
		}
		var changed <-chan struct{}
		_, session := s.activity()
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
		case <-s.ctx.Done():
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
	sections := map[string]any{
		"me": s.me(), "friends": s.friends(), "rooms": []listedView{}, "busy": "", "scan": s.library.progress(),
		"room": nil, "chat": []lineView{}, "options": []optionView{}, "game": nil, "offer": nil,
		"knocks": []personView{}, "alwaysLetIn": s.alwaysLetIn(),
	}
	a, session := s.activity()
	if session != nil {
		s.describeRoom(sections, a, session)
	} else {
		sections["rooms"] = s.listing()
		s.describeAlone(sections, a)
	}
	s.tabs.publish(sections)
}

func (s *Server) me() meView {
	me := meView{Addresses: []string{}, Port: discovery.DefaultPort, System: runtime.GOOS, Offline: s.config.Node == nil}
	if me.Offline {
		return me
	}
	me.Name, me.Code, me.Contact = s.config.Node.Name(), s.config.Node.Code(), s.config.Node.Contact()
	me.Internet, me.Group = s.internet(), s.config.Group
	network := s.config.Node.Network()
	if err := network.MDNSErr; err != nil {
		me.Trouble = err.Error()
	}
	me.Addresses, me.Port = typedAddresses(network.Addrs)
	return me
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

func (s *Server) listing() []listedView {
	rooms := []listedView{}
	if s.config.Node == nil {
		return rooms
	}
	for _, l := range s.config.Node.Rooms() {
		_, have := s.library.path(l.Hash)
		rooms = append(rooms, listedView{
			ID: l.ID, Name: l.Name, Game: l.Title, Players: l.Players, Seats: l.Seats, Ping: millis(l.RoundTrip),
			Locked: l.Protected, Public: l.Public, Running: l.Running, Have: have, Outside: outside(l.Label),
		})
	}
	return rooms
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

func (s *Server) describeAlone(sections map[string]any, a *activity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case a == nil:
	case !a.begun:
		sections["busy"] = a.Busy
	case a.Alone != nil:
		game := gameView{Mode: "offline", Run: strconv.Itoa(a.number), Title: a.title, Locals: max(a.Locals, int(a.padsRead.Load())), Paused: a.paused, Ended: a.ended}
		if a.replay {
			game.Mode, game.Locals = "replay", 0
		}
		sections["game"], sections["offer"] = game, viewOffer(a.offer)
	}
}

func (s *Server) describeRoom(sections map[string]any, a *activity, session *play.Session) {
	room := session.Room()
	state, status, console := room.Lobby(), room.Status(), session.Status()
	setup, _ := play.ParseSetup(state.Settings.Details) // if that fails, so does the session, and says why
	s.mu.Lock()
	for _, m := range state.Members {
		a.names[m.Person] = m.Name
	}
	passed, heir := a.host != "" && a.host != state.Host, a.names[state.Host]
	a.host = state.Host
	s.mu.Unlock()
	if passed && state.Host == room.Self() {
		s.tabs.notify("You are the host now.", false)
	} else if passed {
		s.tabs.notify(isolate(heir)+" is the host now.", false)
	}

	view := roomView{
		Name: room.Name(), Code: room.Code(), Invite: room.Invite(), Locked: status.Protected, Public: status.Public, Running: state.Running,
		Members: members(&state, &status, room.Self(), setup), Game: setup.Title, Hash: setup.Hash,
		Cartridge: console.Cartridge, Punching: punching(&state, &status, room.Self()),
		Rules: rulesOf(state.Settings, setup), Stuck: status.Waiting, Awaited: awaited(&state, &status),
	}
	if status.Obstacle != nil {
		view.Obstacle = status.Obstacle.Error()
	}
	view.Automatic = a.first && s.config.Play.StartAt > 0 && state.Host == room.Self()
	if setup.Hash != play.Paddles {
		view.Core = setup.Core
	}
	if errors.Is(console.Problem, play.ErrNoGame) {
		view.Problem = fmt.Sprintf("You do not have “%s”. Add the folder that holds your copy to the library. "+
			"It must be the same version as the host's: another region, revision or header is another game.", console.Setup.Title)
	} else if console.Problem != nil {
		view.Problem = console.Problem.Error()
	}
	sections["room"], sections["knocks"] = view, knocks(room)

	sections["offer"] = viewOffer(console.Offer)
	chat := make([]lineView, len(state.Chat))
	for i, line := range state.Chat {
		chat[i] = lineView{line.Seq, line.Person, line.Name, line.Text}
	}
	sections["chat"] = chat
	sections["options"] = options(&console, setup)

	if state.Running && console.Problem == nil {
		game := gameView{
			Mode: "room", Run: fmt.Sprintf("%d.%d", a.number, state.Start.Run), Title: cmp.Or(console.Title, console.Setup.Title),
			Paused: status.PausedBy != "", Joining: !console.Playing || status.Rejoining, StateHave: status.StateHave, StateSize: status.StateSize,
		}
		if me, _ := state.Member(room.Self()); me.Player {
			game.Locals = me.Locals
		}
		if pauser, ok := state.Member(status.PausedBy); ok && pauser.Person != room.Self() {
			game.PausedBy = pauser.Name
		}
		sections["game"] = game
	}
}

// options lists the controller in each port where there is a choice, and the core's options.
func options(console *play.Status, setup play.Setup) []optionView {
	views := []optionView{}
	if console.Setup.Hash != setup.Hash {
		return views // the next game's core is not loaded until this one ends
	}
	for _, s := range console.Settings {
		value, has := setup.Options[s.Key] // the host's core may be another version
		if s.Port > 0 {
			value, has = setup.Devices[s.Port], true
		}
		if has {
			views = append(views, optionView{Key: s.Key, Port: s.Port, Title: s.Title, Help: s.Help, Values: s.Values, Value: value})
		}
	}
	return views
}

func rulesOf(settings lobby.Settings, setup play.Setup) rulesView {
	o := settings.Options.WithDefaults()
	return rulesView{settings.Seats, o.Delay.Min, o.Delay.Max, o.Rollback, setup.Link}
}

// members lists the players in the order in which they will sit, and then the watchers.
func members(state *lobby.State, status *node.Status, self string, setup play.Setup) []memberView {
	place := func(m lobby.Member) int {
		if i := slices.Index(state.Players, m.Person); i >= 0 {
			return i
		}
		return len(state.Players)
	}
	views, seat := []memberView{}, 0
	for _, m := range slices.SortedStableFunc(slices.Values(state.Members), func(a, b lobby.Member) int { return place(a) - place(b) }) {
		view := memberView{
			ID: m.Person, Name: m.Name, Locals: m.Locals, Seat: -1, Me: m.Person == self, Host: m.Person == state.Host,
			Ready: m.Ready, Loaded: play.HasGame(m, setup), Away: m.Away, Idle: m.Idle, Ping: -1,
		}
		if m.Player {
			view.Seat, seat = seat, seat+m.Locals
			// A latecomer sits wherever there was a gap.
			for i, taken := range slices.Backward(status.Seats) {
				if taken.Held && taken.Person == m.Person {
					view.Seat = i
				}
			}
		}
		for _, link := range status.Routes {
			if link.Person == m.Person {
				view.Ping, view.Path = millis(link.RoundTrip), path(state, link)
				view.Silent = m.Player && link.RoundTrip > 0 && link.Silence > silentAfter
			}
		}
		views = append(views, view)
	}
	return views
}

// path puts the way to a member into a player's words.
func path(state *lobby.State, link node.Route) string {
	if via, ok := state.Member(link.Via); ok {
		return "through " + isolate(via.Name)
	}
	switch link.Path {
	case node.PathNone:
		return ""
	case node.PathLimitedRelay:
		return "through a public relay"
	case node.PathRelayed:
		return "through a relay"
	case node.PathQUIC:
		return "direct"
	}
	return "direct, over " + link.Path
}

// punching reports whether this player has only a limited relay to another, and the
// room has not yet given up on a better path. A start waits for that.
func punching(state *lobby.State, status *node.Status, self string) bool {
	me, _ := state.Member(self)
	return me.Player && status.Obstacle == nil && slices.ContainsFunc(status.Routes, func(link node.Route) bool {
		other, _ := state.Member(link.Person)
		return other.Player && link.Via == "" && link.Path == node.PathLimitedRelay
	})
}

// awaited names those for whom the room or its game has stood still long enough to notice.
func awaited(state *lobby.State, status *node.Status) []string {
	late := map[string]bool{}
	for _, seat := range status.Seats {
		if !seat.Mine && seat.Awaited > mentionAfter {
			late[seat.Person] = true
		}
	}
	for _, link := range status.Routes {
		if status.Waiting && link.Silence > mentionAfter {
			late[link.Person] = true
		}
	}
	names := []string{}
	for _, m := range state.Members {
		if late[m.Person] && m.Player && !m.Away {
			names = append(names, m.Name)
		}
	}
	return names
}

func (s *Server) publishMeter(session *play.Session) {
	var meter *meterView
	if session != nil && session.Status().Playing {
		console, status := session.Status(), session.Room().Status()
		meter = &meterView{Frame: console.Frame, Ping: millis(status.RoundTrip), Delay: status.Delay}
		if console.Rollbacks != s.rollbacks {
			s.rollbacks, meter.Rollback = console.Rollbacks, console.Depth
		}
	}
	s.tabs.publish(map[string]any{"meter": meter})
}
