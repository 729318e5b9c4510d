package page

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
)

// Activity is what a node is doing, one at a time. It has either Enter or Alone.
type Activity struct {
	// Enter makes or joins a room.
	Enter func(context.Context, play.Config) (*play.Session, error)
	// Alone plays a game or a recording with no room.
	Alone func(context.Context, play.Config) error

	// Locals counts the players of Alone.
	Locals int
	// Busy says what is going on until it has begun. Server.mu guards it meanwhile.
	Busy string
}

// activity is an Activity under way.
type activity struct {
	Activity
	first  bool // the command line asked for it
	number int
	cancel func()
	done   chan struct{}
	err    error // set before done closes
	// padsRead is how many local pads the game has read: two for linked handhelds.
	padsRead atomic.Int32

	// Guarded by Server.mu.
	begun    bool
	session  *play.Session
	names    map[string]string // of all who have been in the room
	host     string            // as last shown
	title    string            // of a game with no room
	replay   bool
	paused   bool
	reset    bool
	resume   chan struct{}
	ended    string
	offer    *play.Offer // a game with no room waits until this is answered
	takeSave string      // the path of one that was taken, from which the game must start again
}

// begin starts an activity in place of any offline game, and returns once it has begun.
func (s *Server) begin(what Activity, first bool) error {
	if before, session := s.activity(); session != nil {
		return errors.New("leave the room first")
	} else if before != nil {
		s.end(before)
	}
	ctx, cancel := context.WithCancel(s.ctx)
	a := &activity{Activity: what, first: first, cancel: cancel, done: make(chan struct{}), names: map[string]string{}, resume: make(chan struct{}, 1)}
	s.mu.Lock()
	taken := s.current != nil
	if !taken {
		s.activities++
		s.current, a.number = a, s.activities
	}
	s.mu.Unlock()
	begun := make(chan struct{})
	if taken || !s.spawn(func() { s.carryOut(ctx, a, begun) }) {
		cancel()
		return errors.New("something else is just starting")
	}
	s.poke()
	select {
	case <-begun:
		return nil
	case <-a.done:
		if a.begun {
			return nil
		}
		return a.err
	}
}

func (s *Server) activity() (*activity, *play.Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return nil, nil
	}
	return s.current, s.current.session
}

// end stops an activity, and waits until its room is left and its saves are written.
func (s *Server) end(a *activity) {
	a.cancel()
	<-a.done
	s.forget(a)
}

func (s *Server) forget(a *activity) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == a {
		s.current = nil
		s.tabs.blank()
	}
	s.poke()
}

func (s *Server) carryOut(ctx context.Context, a *activity, begun chan struct{}) {
	defer close(a.done)
	defer a.cancel()
	begin := sync.OnceFunc(func() {
		s.mu.Lock()
		a.begun = true
		s.mu.Unlock()
		close(begun)
		s.poke()
	})
	config := s.playConfig(a, begin)
	if a.Enter != nil {
		a.err = s.stay(ctx, a, config, begin)
	} else {
		a.err = s.playAloneFromSave(ctx, a, config)
	}
	switch {
	case !a.begun:
		if ctx.Err() != nil {
			a.err = context.Canceled
		}
		s.forget(a)
	case s.ctx.Err() != nil:
	case config.Frames > 0, s.config.Node == nil && (a.err != nil || ctx.Err() != nil):
		s.stop(a.err)
	case a.Alone != nil && ctx.Err() == nil:
		ended := "the recording has played to its end"
		if a.err != nil {
			ended = a.err.Error()
		}
		s.mu.Lock()
		a.ended, a.err = ended, nil
		s.mu.Unlock()
		s.poke()
	default:
		if a.err != nil {
			s.tabs.notify(a.err.Error(), true)
		}
		s.forget(a)
	}
}

// stay enters a room and plays there until it is left.
func (s *Server) stay(ctx context.Context, a *activity, config play.Config, begin func()) error {
	session, err := a.Enter(ctx, config)
	if err != nil {
		return err
	}
	s.mu.Lock()
	a.session = session
	s.mu.Unlock()
	var follower sync.WaitGroup
	defer follower.Wait()
	following, stop := context.WithCancel(ctx)
	defer stop()
	if s.config.Follow != nil {
		follower.Go(func() { s.config.Follow(following, session.Room(), !a.first) })
	}
	begin()
	return session.Run(ctx)
}

// playConfig joins an activity's console to the page.
func (s *Server) playConfig(a *activity, begin func()) play.Config {
	config := s.config.Play
	if !a.first {
		config.Frames, config.Record, config.Save, config.StartAt, config.Last = 0, "", "", 0, nil
	}
	config.Pads = play.Both(config.Pads, func(_, local int) emu.Pad {
		a.padsRead.Store(max(a.padsRead.Load(), int32(local+1)))
		return s.tabs.pads.read(local)
	})
	var sampleRate float64 // set and read on the console's goroutine
	config.Opened = func(info emu.Info) { sampleRate = info.SampleRate }
	config.Screen = func(frame emu.Frame) { s.tabs.show(frame, sampleRate) }
	config.Report = func(e play.Event) {
		if s.config.Play.Report != nil {
			s.config.Play.Report(e)
		}
		if e.Kind == play.Started {
			s.steer(a, func() { a.replay, a.title = e.Seat < 0, e.Text })
			begin()
		}
		s.tell(a, e)
	}
	if config.Frames == 0 {
		config.Between = func(ctx context.Context, reset func() error) error { return s.hold(ctx, a, reset) }
	}
	return config
}

// hold keeps an offline game from its next frame while it is paused or out of sight.
func (s *Server) hold(ctx context.Context, a *activity, pressReset func() error) error {
	for ctx.Err() == nil {
		watched, changed := s.tabs.watched()
		s.mu.Lock()
		paused, reset, otherSave := a.paused || a.offer != nil, a.reset, a.takeSave != ""
		a.reset = false
		s.mu.Unlock()
		if otherSave {
			return errOtherSave
		}
		if reset {
			return pressReset()
		}
		if watched && !paused {
			break
		}
		select {
		case <-a.resume:
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}

// steer changes how an offline game is held.
func (s *Server) steer(a *activity, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	select {
	case a.resume <- struct{}{}:
	default:
	}
}

// tell puts an event into plain words.
func (s *Server) tell(a *activity, e play.Event) {
	switch e.Kind {
	case play.Knocking:
		s.mu.Lock()
		a.Busy = knocking
		s.mu.Unlock()
	case play.Seat:
		if text := s.seatNews(a, e); text != "" {
			s.tabs.notify(text, false)
		}
	case play.Desync:
		if a.Enter != nil {
			s.tabs.notify("The games have drifted apart.", false)
		}
	case play.Repaired:
		s.tabs.notify("A desync was repaired: everybody has the same game again.", false)
	case play.Offered, play.Save, play.Saved, play.Recorded:
		s.tellOfSave(a, e)
	case play.Warning:
		// The room's screen says this one, and offers the library.
		if !strings.HasPrefix(e.Text, play.ErrNoGame.Error()) {
			s.tabs.notify(e.Text, true)
		}
	}
	s.poke()
}

func (s *Server) seatNews(a *activity, e play.Event) string {
	_, session := s.activity()
	if session == nil || e.Frame == 0 {
		return ""
	}
	seats := session.Room().Status().Seats
	if e.Seat >= len(seats) {
		return ""
	}
	person := seats[e.Seat].Person
	s.mu.Lock()
	name := a.names[person]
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

// isolate keeps a right-to-left name from turning the sentence around it.
func isolate(name string) string { return "\u2068" + name + "\u2069" }
