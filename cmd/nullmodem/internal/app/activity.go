package app

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/guests"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
)

// Activity is a thing to do. It comes from [Host], [Join], [Alone] or [Replay], and has
// either Enter, which opens or joins a room, or Offline, which plays with none.
type Activity struct {
	Enter   func(context.Context, play.Config) (*play.Session, error)
	Offline func(context.Context, play.Config) error

	busy        string
	matchmaking *Matchmaking
	locals      int
}

// Status is how the current activity stands. With none it is zero.
type Status struct {
	// Number counts the activities from 1.
	Number int
	// Busy says what is going on until the activity has begun.
	Busy string
	// Session is this machine's console in the room, if there is a room.
	Session *play.Session
	// Guests are those who play through this machine in that room.
	Guests *guests.Party
	// Matchmaking is set for a quick match, also once it has its room.
	Matchmaking *Matchmaking
	// Record and StartAt are those of the activity's [play.Config].
	Record  string
	StartAt int

	// FrameRate is that of the latest console.
	FrameRate float64

	// The rest is for a game with no room, once it has begun.
	Offline, Replay, Paused bool
	Title                   string
	Locals                  int
	Cheats                  []string
	// Speed is how many times as fast as its console it runs.
	Speed     float64
	Rewinding bool
	// Position is a recording's, and SeekTo the frame to which it is on its way, if not zero.
	Position play.Position
	SeekTo   int
	// Offer is a save that the game could start from. The game waits for [App.UseSave].
	Offer *play.Offer
	// Ended says why the game is over. Its last picture stays until [App.Leave].
	Ended string
}

// activity is an Activity under way.
type activity struct {
	first       bool // the command line asked for it
	cancel      func()
	begun, done chan struct{}
	err         error // why it did not begin; set before done closes
	// requests are carried out between an offline game's frames. A game of a fixed length takes none.
	requests chan func(*play.Controls)

	// Guarded by App.mu.
	Status
	tookSave bool // an offered one, from which the game must start again
}

// Status returns how the current activity stands now.
func (a *App) Status() Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current == nil {
		return Status{}
	}
	return a.current.Status
}

// Begin ends any offline game, starts an activity, and returns once that has begun.
func (a *App) Begin(what Activity) error { return a.begin(what, false) }

func (a *App) begin(what Activity, first bool) error {
	if a.Status().Session != nil {
		return errors.New("leave the room first")
	}
	if a.Status().Number == 0 {
		a.Play.Handover.Take() // only a game that is running now goes on
	}
	a.endCurrent()
	config := a.Play
	if !first {
		config.Frames, config.Record, config.Save, config.StartAt, config.Last = 0, "", "", 0, nil
	}
	if what.matchmaking != nil {
		config.StartAt = 2
	}
	ctx, cancel := context.WithCancel(a.ctx)
	act := &activity{
		first: first, cancel: cancel, begun: make(chan struct{}), done: make(chan struct{}),
		Status: Status{Busy: what.busy, Matchmaking: what.matchmaking, Locals: what.locals, Record: config.Record, StartAt: config.StartAt, Speed: 1},
	}
	a.update(func() {
		if a.current == nil {
			a.activities++
			a.current, act.Number = act, a.activities
		}
	})
	started := act.Number > 0 && a.Go(func(context.Context) { a.carryOut(ctx, what, act, config) })
	if !started {
		cancel()
		close(act.done)
		return errors.New("something else is just starting")
	}
	select {
	case <-act.begun:
		return nil
	case <-act.done:
		return act.err
	}
}

// Leave ends the current activity, and waits until its room is left and its saves are written.
func (a *App) Leave() {
	a.endCurrent()
	if a.Node == nil {
		a.Stop(nil)
	}
}

func (a *App) endCurrent() {
	a.mu.Lock()
	act := a.current
	a.mu.Unlock()
	if act != nil {
		act.cancel()
		<-act.done
		a.forget(act)
	}
}

func (a *App) forget(act *activity) {
	a.update(func() {
		if a.current == act {
			a.current = nil
		}
	})
}

// carryOut runs an activity to its end, and then decides whether the app goes on.
func (a *App) carryOut(ctx context.Context, what Activity, act *activity, config play.Config) {
	defer close(act.done)
	defer act.cancel()
	begun := false
	markBegun := sync.OnceFunc(func() {
		a.update(func() { begun, act.Busy, act.Offline = true, "", what.Offline != nil })
		close(act.begun)
	})
	config.Report = func(e play.Event) {
		a.update(func() { act.note(e, what.Offline != nil && config.Frames == 0) })
		if e.Kind == play.Started {
			markBegun()
		}
		if a.Play.Report != nil {
			a.Play.Report(e)
		}
		if a.Display != nil {
			a.Display.Report(e)
		}
	}
	if a.Display != nil {
		a.connectDisplay(act, &config)
	}
	var err error
	if what.Enter != nil {
		err = a.stayInRoom(ctx, what, act, config, markBegun)
	} else {
		err = a.playOffline(ctx, what, act, config)
	}
	cancelled := ctx.Err() != nil
	switch {
	case !begun && !act.first:
		act.err = cmp.Or(ctx.Err(), err)
		a.forget(act)
	case !begun && cancelled:
		a.Stop(nil)
	case !begun, a.ctx.Err() != nil, a.Display == nil, config.Frames > 0, a.Node == nil && (err != nil || cancelled):
		a.Stop(err)
	case what.Offline != nil && !cancelled && err != nil:
		a.update(func() { act.Ended = err.Error() })
	default:
		if err != nil {
			a.Display.Warn(err)
		}
		a.forget(act)
	}
}

// note keeps what an event says of the status. canWait says that the game can wait for an answer.
func (s *Status) note(e play.Event, canWait bool) {
	switch {
	case e.Kind == play.Knocking:
		s.Busy = "You have knocked. Waiting for somebody in the room to let you in…"
	case e.Kind == play.Started:
		s.Replay, s.Title = e.Seat < 0, e.Text
	case e.Kind == play.Cheats:
		s.Cheats = e.Cheats
	case e.Kind == play.Offered && canWait:
		s.Offer = e.Offer
	}
}

// connectDisplay has an activity's console shown on the display, and played from it.
func (a *App) connectDisplay(act *activity, config *play.Config) {
	a.Display.Blank()
	config.Pads = play.Both(config.Pads, func(_, local int) emu.Pad {
		a.mu.Lock()
		act.Locals = max(act.Locals, local+1) // linked handhelds read two pads
		a.mu.Unlock()
		return a.Display.Pad(local)
	})
	var sampleRate float64 // set and read on the console's goroutine
	config.Opened = func(info emu.Info) {
		sampleRate = info.SampleRate
		a.update(func() { act.FrameRate = info.FrameRate })
	}
	config.Screen = func(frame emu.Frame) { a.Display.Show(frame, sampleRate) }
	if config.Frames == 0 {
		act.requests = make(chan func(*play.Controls))
		config.Between = func(ctx context.Context, c *play.Controls) error { return a.awaitNextFrame(ctx, act, c) }
	}
}
