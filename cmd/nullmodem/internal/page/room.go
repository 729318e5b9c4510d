package page

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/guests"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

const (
	// mentionAfter is how long a wait lasts before the page says whom it is for.
	mentionAfter = 600 * time.Millisecond
	// silentAfter is how long a player may not answer before its ping means nothing.
	silentAfter = 1500 * time.Millisecond
)

// describeRoom fills in the sections of the state that are about the room and its game.
func (s *Server) describeRoom(sections map[string]any, now app.Status) {
	session, room := now.Session, now.Session.Room()
	state, status, console := room.Lobby(), room.Status(), session.Status()
	setup, _ := play.ParseSetup(state.Settings.Details) // if that fails, so does the session, and says why
	s.noteMembers(now.Number, &state, room.Self())

	view := roomView{
		Name: room.Name(), Code: room.Code(), Invite: room.Invite(), Locked: status.Protected, Public: status.Public, Running: state.Running,
		Members: members(&state, &status, room.Self(), setup, now.Guests.Away()), Game: setup.Title, Hash: setup.Hash,
		Cartridge: console.Cartridge, Punching: punching(&state, &status, room.Self()),
		Rules: app.RulesOf(state.Settings, setup), Stuck: status.Waiting, Awaited: awaited(&state, &status),
		Obstacle: errorText(status.Obstacle), Problem: errorText(console.Problem), Automatic: now.StartAt > 0 && state.Host == room.Self(),
	}
	view.Link = viewLink(setup, &console)
	if setup.Hash != play.Paddles {
		view.Core = setup.Core
	}
	if errors.Is(console.Problem, libretro.ErrNoCore) {
		view.LacksCore = new(s.app.DescribeCore(console.Setup.Core))
	}
	if errors.Is(console.Problem, play.ErrNoGame) {
		view.LacksGame = true
		view.Problem = fmt.Sprintf("You do not have “%s”. Add the folder that holds your copy to the library. "+
			"It must be the same version as the host's: another region, revision or patch is another game.", console.Setup.Title)
	}
	sections["room"], sections["offer"], sections["options"] = view, viewOffer(console.Offer), options(&console, setup)
	sections["knocks"] = viewAll(room.Knocks(), func(k node.Knock) personView { return personView{k.Person, k.Name} })
	sections["chat"] = viewAll(state.Chat, func(line lobby.Line) lineView {
		return lineView{line.Seq, guests.SeatOf(&state, &status, line), line.Name, line.Text}
	})
	sections["invitation"] = viewInvitation(now.Guests.Invitation())

	if state.Running && console.Problem == nil {
		game := gameView{
			Mode: "room", Run: fmt.Sprintf("%d.%d", now.Number, state.Start.Run), Title: cmp.Or(console.Title, console.Setup.Title),
			Paused: status.PausedBy != "", Joining: !console.Playing || status.Rejoining, StateHave: status.StateHave, StateSize: status.StateSize,
		}
		if me, _ := state.Member(room.Self()); me.Player {
			game.Locals = me.OwnLocals()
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

// members lists the players in the order in which they will sit, and then the watchers.
func members(state *lobby.State, status *node.Status, self string, setup play.Setup, awayGuests []int) []memberView {
	rank := func(m lobby.Member) int {
		if i := slices.Index(state.Players, m.Person); i >= 0 {
			return i
		}
		return len(state.Players)
	}
	views, seat := []memberView{}, 0
	for _, m := range slices.SortedStableFunc(slices.Values(state.Members), func(a, b lobby.Member) int { return rank(a) - rank(b) }) {
		view := memberView{
			ID: m.Person, Name: m.Name, Locals: m.Locals, Seat: -1, Me: m.Person == self, Host: m.Person == state.Host,
			Ready: m.Ready, Loaded: play.HasGame(m, setup), Away: m.Away, Idle: m.Idle, Ping: -1,
			OwnLocals: m.OwnLocals(), OwnSeats: append([]int{}, guests.OwnSeats(state, status, m)...), Guests: viewGuests(m, nil),
		}
		if view.Me {
			view.Guests = viewGuests(m, awayGuests)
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
		for _, route := range status.Routes {
			if route.Person == m.Person {
				view.Ping, view.Path = millis(route.RoundTrip), path(state, route)
				view.Silent = m.Player && route.RoundTrip > 0 && route.Silence > silentAfter
			}
		}
		views = append(views, view)
	}
	return views
}

// path puts the way to a member into a player's words.
func path(state *lobby.State, route node.Route) string {
	if via, ok := state.Member(route.Via); ok {
		return "through " + isolate(via.Name)
	}
	switch route.Path {
	case node.PathNone:
		return ""
	case node.PathLimitedRelay:
		return "through a public relay"
	case node.PathRelayed:
		return "through a relay"
	case node.PathQUIC:
		return "direct"
	}
	return "direct, over " + route.Path
}

// punching reports whether this player has only a limited relay to another, and the
// room has not yet given up on a better path. A start waits for that.
func punching(state *lobby.State, status *node.Status, self string) bool {
	me, _ := state.Member(self)
	return me.Player && status.Obstacle == nil && slices.ContainsFunc(status.Routes, func(route node.Route) bool {
		other, _ := state.Member(route.Person)
		return other.Player && route.Via == "" && route.Path == node.PathLimitedRelay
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
	for _, route := range status.Routes {
		if status.Waiting && route.Silence > mentionAfter {
			late[route.Person] = true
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
