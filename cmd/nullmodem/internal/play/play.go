// Package play runs one console: in a room, alone, or from a recording. It keeps
// the frame clock, the battery saves and the recordings.
//
// For a room it uses only what package node gives any game. The lobby's settings
// hold a [Setup], a member's pick is the hash of the game that it has loaded, and
// every start is from the host's state. So a rematch, a loaded state and a change of
// seats are all just another start. A reset or a change of disc is an [Action], in an input.
//
// Two handhelds are the exception: each starts from its owner's cartridge and save, and
// package linked joins them.
//
// A [Session] follows the lobby through its phases. Each start is a run, which plays a
// match: one game on one console. A match has one frame loop, whose driver is the room,
// this machine's players or a recording.
package play

import (
	"context"
	"image"
	"math/rand/v2"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/node"
)

// Config says how this machine plays. It needs only Dir and Systems.
type Config struct {
	// Dir is where saves, recordings and the states of desyncs go.
	Dir string
	// GameDirs, if set, returns the folders in which to look for a game by its hash.
	GameDirs func() []string
	// Systems are those that can be played. The first that takes a game is chosen.
	Systems []emu.System
	// Open, if set, is called in place of a system's own Open for the game with a hash.
	Open func(system emu.System, hash string, config emu.Config) (emu.Console, error)
	// CheckGame, if set, may refuse the game at a path before it is played.
	CheckGame func(path string) error
	// Language is the setting of this player's handheld. With Link set to [Cable], it
	// is joined to another by the cable whatever the room's rules say.
	Language string
	Link     Link
	// Handover, if set, has a handheld's game go on from one activity to the next.
	Handover *Handover

	// Save, if set, is the path of a save that becomes the player's own for the first game.
	Save string

	// QuickMatch is set by [Config.ForQuickMatch]: the one game and core that may be played.
	QuickMatch *node.Label

	// Pads is read for the players on this machine. Nil presses nothing.
	Pads Pads
	// Actions, if set, is read with Pads. Panel, if set, takes a person's actions.
	Actions Actions
	Panel   *Panel
	// Screen, if set, is given each picture that is shown and each new frame's
	// sound; either may be missing. It must not block or keep the frame. With a
	// Screen, playing alone and replaying keep the console's pace.
	Screen func(emu.Frame)
	// Opened, if set, is told of each game's console before its first frame.
	Opened func(emu.Info)
	// Between, if set, is called before each frame that is played alone or replayed.
	// It may wait, which is a pause, and may use the controls.
	Between func(context.Context, *Controls) error
	// Report, if set, is told what happens, from more than one goroutine.
	Report func(Event)

	// Unattended says that nobody is at this machine: it is always ready, and
	// trouble with its game ends its session.
	Unattended bool
	// StartAt, if not zero, has the host start once so many players are ready.
	StartAt int
	// Frames, if not zero, ends a game after its first so many, and fixes the
	// clock and seed from which it starts.
	Frames int
	// Record is where to write the recording. By default a match's goes under Dir,
	// and a game played alone has none.
	// A room's later games get -2, -3 and so on before the extension.
	Record   string
	recorded int
	// Check runs every frame twice, to expose a console that is not deterministic.
	Check bool
	// Last, if set, is given the last picture and the work RAM when a game ends.
	Last func(picture *image.RGBA, ram []byte) error
}

// EventKind names an [Event] as the command line does.
type EventKind string

// The kinds of event, and the fields that each has.
const (
	Knocking    EventKind = "knocking" // none: a join waits for somebody to let it in
	Started     EventKind = "start"    // Seat, Frame; Text is the title of a game with no room
	Seat        EventKind = "seat"     // Seat, Playing, Frame
	Delay       EventKind = "delay"    // Frames
	RunAhead    EventKind = "runahead" // Lag is the game's, and Frames how much of it is removed
	Desync      EventKind = "desync"   // Frame
	Repaired    EventKind = "repaired" // Frame; Text names the folder with both states, if this node has them
	Save        EventKind = "save"     // Source, and the Path of the player's own
	Offered     EventKind = "offer"    // Offer
	Saved       EventKind = "saved"    // Path, once a game has ended
	Recorded    EventKind = "recorded" // Path, likewise
	WasReset    EventKind = "reset"    // Seat, Frame
	DiscChanged EventKind = "disc"     // Seat, Frame, Disc; Text is its name
	Cheats      EventKind = "cheats"   // Cheats, which may be none, each time that a game is loaded
	Done        EventKind = "done"     // Frames, Fingerprint, Took, Rollbacks
	Warning     EventKind = "warning"  // Text; Problem, if it is the session's [Status.Problem]

	StateSaved  EventKind = "state_saved"  // Path, of one that the player has asked for
	StateLoaded EventKind = "state_loaded" // Source; it takes the place of Save
)

// SaveSource says whose save a game starts from.
type SaveSource string

// The sources.
const (
	OwnSave  SaveSource = "own"
	HostSave SaveSource = "host"
	NoSave   SaveSource = "none"
	// OtherSave is a state's, or one that the player has picked. The game saves apart from their own.
	OtherSave SaveSource = "other"
)

// Event is something that happened to a game.
type Event struct {
	Kind          EventKind
	Seat          int
	Playing       bool
	Frame, Frames int
	Fingerprint   uint64
	Took          time.Duration
	Lag           int
	Rollbacks     int
	Disc          int
	Cheats        []string
	Text, Path    string
	Source        SaveSource
	Offer         *Offer
	Problem       error
}

func (c *Config) report(e Event) {
	if c.Report != nil {
		c.Report(e)
	}
}

func (c *Config) warn(text string) { c.report(Event{Kind: Warning, Text: text}) }

// fixedClock is what consoles are set to when results must repeat.
var fixedClock = time.Date(2000, time.January, 1, 12, 0, 0, 0, time.UTC)

// clock is what a console that is switched on now should be set to: the local
// time of day, written as UTC so that every member's console shows the same.
func (c *Config) clock() time.Time {
	if c.Frames > 0 {
		return fixedClock
	}
	now := time.Now()
	_, offset := now.Zone()
	return now.Add(time.Duration(offset) * time.Second).UTC().Truncate(time.Second)
}

func (c *Config) seed() uint64 {
	if c.Frames > 0 {
		return 1
	}
	return rand.Uint64()
}
