package page

import (
	"fmt"
	"strings"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
)

// frontView is the section of the state about the console's discs and cheats.
type frontView struct {
	Discs      []string `json:"discs"`
	Disc       int      `json:"disc"`
	Cheats     []string `json:"cheats"`
	NextCheats []string `json:"nextCheats"`
}

func (s *Server) front(now app.Status) frontView {
	panel := s.app.Play.Panel.Front()
	view := frontView{append([]string{}, panel.Discs...), panel.Disc, append([]string{}, now.Cheats...), []string{}}
	if now.Session != nil {
		next, _ := play.ParseSetup(now.Session.Room().Lobby().Settings.Details) // the room's screen shows the error
		view.Cheats, view.NextCheats = play.CheatNames(now.Session.Status().Setup.Cheats), play.CheatNames(next.Cheats)
	}
	return view
}

// frontNotice says who has reset the console or changed its disc, and with which cheats a game starts.
func (s *Server) frontNotice(now app.Status, e play.Event) string {
	switch e.Kind {
	case play.WasReset:
		return whoHas(now.Session, e.Seat) + " reset the console."
	case play.DiscChanged:
		return fmt.Sprintf("%s put in “%s”.", whoHas(now.Session, e.Seat), isolate(e.Text))
	case play.Started:
		if cheats := s.front(now).Cheats; len(cheats) > 0 {
			return fmt.Sprintf("Cheats are on: %.300s.", strings.Join(viewAll(cheats, isolate), ", "))
		}
	}
	return ""
}

// whoHas begins a sentence about the player in a seat.
func whoHas(session *play.Session, seat int) string {
	if session == nil {
		return "You"
	}
	room := session.Room()
	if seats, state := room.Status().Seats, room.Lobby(); seat < len(seats) {
		if member, ok := state.Member(seats[seat].Person); member.Person == room.Self() {
			return "You"
		} else if ok {
			return isolate(member.Name)
		}
	}
	return fmt.Sprintf("P%d", seat+1)
}
