package page

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// display makes a server's tabs the [app.Display].
type display struct{ *Server }

func (d display) Pad(local int) emu.Pad                    { return d.tabs.pads.read(local) }
func (d display) Show(frame emu.Frame, sampleRate float64) { d.tabs.show(frame, sampleRate) }
func (d display) Blank()                                   { d.tabs.blank() }
func (d display) Warn(err error)                           { d.tabs.notify(err.Error(), true) }
func (d display) Refresh()                                 { wake.Poke(d.stale) }

func (d display) Report(e play.Event) {
	if text := d.notice(d.app.Status(), e); text != "" {
		d.tabs.notify(text, e.Kind == play.Warning)
	}
}

// notice puts an event into a player's words, if it is worth a mention.
func (s *Server) notice(now app.Status, e play.Event) string {
	switch {
	case errors.Is(e.Problem, play.ErrNoGame), errors.Is(e.Problem, libretro.ErrNoCore):
		// The room's screen says it, with a button that helps.
	case e.Kind == play.Seat && now.Session != nil && e.Frame > 0:
		return s.seatNotice(now.Session, e)
	case e.Kind == play.Linked && e.Playing:
		return "Linked to " + isolate(e.Text) + "."
	case e.Kind == play.Linked:
		return "The link to " + isolate(e.Text) + " is down."
	case e.Kind == play.Desync && now.Session != nil:
		return "The games have drifted apart."
	case e.Kind == play.Repaired:
		return "A desync was repaired: everybody has the same game again."
	case e.Kind == play.Saved:
		return "The save is in " + e.Path
	case e.Kind == play.Recorded && now.Record != "":
		return "The recording is in " + e.Path
	case e.Kind == play.Recorded:
		return "The match is under Recordings."
	case e.Kind == play.StateSaved:
		return "The state is saved."
	case e.Kind == play.StateLoaded:
		return e.Source.AfterState()
	case e.Kind == play.Save && e.Source == play.OtherSave:
		return "The game starts from that save, and saves apart. Yours stays as it is."
	case e.Kind == play.Save && now.Offer != nil: // which save it will be is still open
	case e.Kind == play.Save && e.Source == play.OwnSave:
		return "The game starts from your save."
	case e.Kind == play.Save && e.Source == play.HostSave:
		return "The game starts from the host's save. Yours stays as it is."
	case e.Kind == play.Warning && !strings.HasPrefix(e.Text, play.ErrNoGame.Error()): // the room's screen says that one
		return e.Text
	}
	return s.frontNotice(now, e)
}

func (s *Server) seatNotice(session *play.Session, e play.Event) string {
	seats := session.Room().Status().Seats
	if e.Seat >= len(seats) {
		return ""
	}
	person := seats[e.Seat].Person
	s.mu.Lock()
	name := s.names[person]
	s.mu.Unlock()
	switch mine := person == session.Room().Self(); {
	case mine && e.Playing:
		return fmt.Sprintf("You have seat P%d.", e.Seat+1)
	case mine:
		return fmt.Sprintf("Your seat, P%d, went to the game.", e.Seat+1)
	case name == "":
		return ""
	case e.Playing:
		return fmt.Sprintf("Seat P%d is taken by %s.", e.Seat+1, isolate(name))
	}
	return fmt.Sprintf("The game has taken over seat P%d from %s.", e.Seat+1, isolate(name))
}

// noteMembers remembers the members' names for later notices, and tells of a new host.
func (s *Server) noteMembers(activity int, state *lobby.State, self string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.activity != activity {
		s.activity, s.names, s.host = activity, map[string]string{}, ""
	}
	for _, m := range state.Members {
		s.names[m.Person] = m.Name
	}
	switch {
	case s.host == "" || s.host == state.Host:
	case state.Host == self:
		s.tabs.notify("You are the host now.", false)
	default:
		s.tabs.notify(isolate(s.names[state.Host])+" is the host now.", false)
	}
	s.host = state.Host
}

// isolate keeps a right-to-left name from turning the sentence around it.
func isolate(name string) string { return "\u2068" + name + "\u2069" }
