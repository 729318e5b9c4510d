package app

import (
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/guests"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// ErrNoRoom refuses what can be done only in a room.
var ErrNoRoom = errors.New("you are in no room")

// Host opens a room for a game.
func Host(n *node.Node, game *play.Game, rules play.Rules, room node.RoomConfig, entrance node.Entrance) Activity {
	return Activity{busy: "Opening the room…", Enter: func(_ context.Context, config play.Config) (*play.Session, error) {
		config.StartAt = min(config.StartAt, rules.Seats)
		return play.Host(n, config, game, rules, room, entrance)
	}}
}

// Join finds a room and enters it. game may be nil, to find the room's in the library.
func Join(n *node.Node, target Target, game *play.Game, entrance node.Entrance) Activity {
	busy := "Joining…"
	if target.Wait > 0 {
		busy = "Looking for the room…"
	} else if typed := discovery.ParseText(target.Text); typed.Form.IsCode() && typed.Err == nil {
		busy = "Looking for that code…"
	}
	return Activity{busy: busy, Enter: func(ctx context.Context, config play.Config) (*play.Session, error) {
		listing, err := target.find(ctx, n)
		if err != nil {
			return nil, err
		}
		if listing.Protected && entrance.Password == "" {
			return nil, node.ErrPasswordNeeded // before the game is looked for, which can be slow
		}
		return play.Join(ctx, n, config, game, listing, entrance)
	}}
}

// stayInRoom enters a room and plays there until it is left.
func (a *App) stayInRoom(ctx context.Context, what Activity, act *activity, config play.Config, markBegun func()) error {
	following, cancel := context.WithCancel(ctx)
	var follower sync.WaitGroup
	stopFollowing := func() { cancel(); follower.Wait() }
	defer stopFollowing()
	report := config.Report
	config.Report = func(e play.Event) {
		// With Frames, Done is the last news, though the room goes on while this node leaves.
		if e.Kind == play.Done && config.Frames > 0 && e.Frames == config.Frames {
			stopFollowing()
		}
		report(e)
	}
	party := guests.NewParty(a.Guests)
	defer party.Close()
	a.connectGuests(party, &config)
	session, err := what.Enter(ctx, config)
	if err != nil {
		return err
	}
	party.Enter(session.Room(), func() guests.Game { return gameForGuests(session.Status()) })
	a.update(func() { act.Session, act.Guests = session, party })
	if a.Entered != nil {
		a.Entered(session.Room(), act.first)
	}
	if a.Invite != nil && act.first {
		a.Invite(party)
	}
	if a.Follow != nil {
		follower.Go(func() { a.Follow(following, session.Room()) })
	}
	markBegun()
	return session.Run(ctx)
}

// InsertCartridge puts a game of the library into this player's own handheld.
func (a *App) InsertCartridge(hash string) error {
	session := a.Status().Session
	if session == nil {
		return ErrNoRoom
	}
	game, err := a.LoadGame(hash)
	if err != nil {
		return err
	}
	return session.Retry(game)
}

// Rules are the host's settings that do not depend on the core.
type Rules struct {
	Seats    int `json:"seats"`
	DelayMin int `json:"delayMin"`
	DelayMax int `json:"delayMax"`
	Rollback int `json:"rollback"`
	// Link is empty where the game and the seats leave no choice.
	Link   play.Link `json:"link"`
	NoPeek bool      `json:"noPeek"`
}

// RulesOf reads a room's rules from its settings.
func RulesOf(settings lobby.Settings, setup play.Setup) Rules {
	o := settings.Options.WithDefaults()
	link := setup.Link
	if link == "" && setup.LinksSeats(settings.Seats) {
		link = play.Off
	}
	return Rules{settings.Seats, o.Delay.Min, o.Delay.Max, o.Rollback, link, setup.NoPeek}
}

// Choice is all that the host chooses.
type Choice struct {
	Rules
	// Game is a hash. Options and Devices are the core's, and are never nil.
	Game    string
	Options map[string]string
	Devices map[int]string
	Cheats  []emu.Cheat

	cannotRollBack bool // the present game
}

// SetGame chooses a game, and forgets what was chosen for the last one.
func (c *Choice) SetGame(hash string) {
	c.Game, c.Link = hash, ""
	clear(c.Options)
	clear(c.Devices)
	if c.cannotRollBack {
		c.Rollback = play.DefaultRollback
	}
}

// Choose changes the host's choice. Each change builds on the last, so calls must not overlap.
func (a *App) Choose(change func(*Choice)) error {
	session := a.Status().Session
	if session == nil {
		return ErrNoRoom
	}
	settings := session.Room().Lobby().Settings
	setup, _ := play.ParseSetup(settings.Details) // the host can replace one that cannot be read
	c := Choice{RulesOf(settings, setup), setup.Hash, map[string]string{}, map[int]string{}, setup.Cheats, !settings.Options.Lane}
	maps.Copy(c.Options, setup.Options)
	maps.Copy(c.Devices, setup.Devices)
	change(&c)
	if a.Status().Matchmaking != nil && c.Game != setup.Hash {
		return errors.New("a quick match plays only the game that you both asked for: host a room for another")
	}
	a.keepLink(&c, setup)
	if c.Game != setup.Hash {
		c.Cheats = a.CheatsOn(c.Game)
	}
	maps.DeleteFunc(c.Devices, func(_ int, name string) bool { return name == "" }) // the usual pad
	rules := play.Rules{Seats: c.Seats, Rollback: &c.Rollback, Delay: Delay(c.DelayMin, c.DelayMax), Options: c.Options, Devices: c.Devices, Cheats: c.Cheats}
	rules.NoPeek = c.NoPeek
	if c.Seats == 2 || setup.LinksSeats(c.Seats) {
		rules.Link = c.Link // with any other number, the players share one handheld
	}
	var game *play.Game
	var err error
	if console := session.Status(); !console.Loaded || console.Setup.Hash != c.Game {
		if game, err = a.LoadGame(c.Game); err != nil {
			return err
		}
	}
	if err = session.Choose(game, rules); err == nil {
		session.AwaitChoice()
	}
	return err
}

// Delay is an input delay of so many frames: fixed if the two are equal, else adaptive.
func Delay(least, most int) lockstep.Delay {
	if least == most {
		return lockstep.FixedDelay(least)
	}
	return lockstep.Delay{Min: least, Max: most}
}
