// Package app is what the program does: it keeps the library of games, the settings and
// the friends, and carries out one [Activity] at a time, such as a room or an offline game.
//
// The commands and the page both drive an [App], from any goroutine. It shows nothing
// itself: pictures and news go to a [Display], and with no display it is headless.
package app

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/buildbot"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/guests"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node"
)

// Config says what an App has to work with.
type Config struct {
	Home node.Home
	// Node is nil for an app that plays one offline game, and ends with it.
	Node *node.Node
	// GameDirs are folders of games, beside those in the settings.
	GameDirs []string
	// Buildbot is the server from which cores are downloaded into CoreDir.
	Buildbot buildbot.Server
	CoreDir  string
	// NamedGame is the command line's game, if any, and NamedCheats the file of cheats that it names.
	NamedGame   *play.Game
	NamedCheats string
	// Play is how the first activity is played; its Dir, GameDirs, Open, Panel and Handover are filled in. Later
	// activities leave out what was meant for one game: Frames, Record, Save, StartAt and Last.
	Play play.Config
	// Entered, if set, is told of each room before any event of its games.
	Entered func(room *node.Room, first bool)
	// Follow, if set, runs beside each room until ctx ends.
	Follow func(ctx context.Context, room *node.Room)
	// Guests says how phones and laptops are served. Invite, if set, is given the first room's.
	Guests guests.Config
	Invite func(*guests.Party)
}

// Display is where a person sees and plays the game. None of its methods may wait.
type Display interface {
	// Pad returns a local player's pad for the next frame.
	Pad(local int) emu.Pad
	// Show shows a frame, and Blank forgets the last one.
	Show(frame emu.Frame, sampleRate float64)
	Blank()
	// Report tells of an event in the game, and Warn of a failure that the app outlives.
	Report(play.Event)
	Warn(error)
	// Refresh says that [App.Status] or [App.Library] has changed.
	Refresh()
}

// App is one running program.
type App struct {
	Config
	// Display is nil when headless. It is set before anything else is called.
	Display Display

	ctx      context.Context
	cancel   func()
	group    sync.WaitGroup
	updated  chan struct{} // wakes an offline game that stands still
	scanning sync.Mutex    // held by the one scan that runs
	progress atomic.Pointer[Progress]
	download atomic.Pointer[Download]
	cheats   cheatChoices

	mu           sync.Mutex
	err          error // what Run returns
	current      *activity
	activities   int
	watched      bool
	library      *Library
	cancelScan   func()
	cancelFriend func() // ends the last search for a friend
}

// New makes an app that lasts until ctx ends. [App.Run] must follow.
func New(ctx context.Context, config Config) *App {
	config.Play.Dir = config.Home.Dir()
	config.Play.GameDirs = func() []string { return slices.Concat(config.GameDirs, config.Home.Settings().GameDirs) }
	a := &App{Config: config, updated: make(chan struct{}, 1), library: &Library{Games: []Title{}}, cancelScan: func() {}, cancelFriend: func() {}}
	a.Play.Open, a.Play.Panel, a.Play.Handover = a.openConsole, new(play.Panel), new(play.Handover)
	a.ctx, a.cancel = context.WithCancel(ctx)
	return a
}

// Run begins the activity that the command line asked for, if any, calls begun, and waits
// until the app has stopped. It fails if that activity cannot begin.
func (a *App) Run(first *Activity, begun func()) error {
	if first != nil {
		_ = a.begin(*first, true) // its failure stops the app
	}
	if a.ctx.Err() == nil {
		begun()
	}
	<-a.ctx.Done()
	a.Stop(nil) // once this has had the lock, Go starts nothing more
	a.group.Wait()
	return a.err
}

// Stop has Run leave the room, write the saves and return the first error that Stop is given.
func (a *App) Stop(err error) {
	a.update(func() {
		a.err = cmp.Or(a.err, err)
		a.cancel()
	})
}

// Go runs f on a goroutine that Run waits for, and ends f's context when the app stops.
// It reports false, and runs nothing, if the app has stopped already.
func (a *App) Go(f func(context.Context)) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	running := a.ctx.Err() == nil
	if running {
		a.group.Go(func() { f(a.ctx) })
	}
	return running
}

// update changes what a.mu guards, and tells those who depend on it.
func (a *App) update(change func()) {
	a.mu.Lock()
	change()
	a.mu.Unlock()
	wake.Poke(a.updated)
	if a.Display != nil {
		a.Display.Refresh()
	}
}
