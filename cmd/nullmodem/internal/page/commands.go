package page

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// maxSlowCommands is how many commands may wait for a disk, a core or the network at once.
const maxSlowCommands = 16

// command is a page's request. Each kind uses a few of the fields.
type command struct {
	ID int
	Do string

	Watching, Focused, Watch, Ready, Paused, On, Public, Always bool
	Name, Game, Password, Text, Person, Key, Value, Path        string
	Room                                                        uint64 `json:",string"`
	Seats, Locals, Port                                         int
	Players                                                     []string
	Rules                                                       rulesView
	Controls                                                    json.RawMessage
}

type reply struct {
	Reply  int    `json:"reply"`
	Result any    `json:"result,omitempty"`
	Error  string `json:"error,omitempty"`
	Need   string `json:"need,omitempty"`
}

type handler func(*Server, command) (any, error)

// quickCommands keep their order.
var quickCommands = map[string]handler{
	"name":     online(plain(func(s *Server, c command) error { return s.config.Node.SetName(c.Name) })),
	"controls": plain((*Server).saveControls),
	"folder":   plain((*Server).saveFolder),
	"scan":     plain(func(s *Server, _ command) error { return s.saveFolder(command{}) }),
	"pause":    plain((*Server).pause),
	"quit":     plain(func(s *Server, _ command) error { s.stop(nil); return nil }),

	"say":      inRoom(func(s *play.Session, c command) error { return s.Room().Say(c.Text) }),
	"ready":    inRoom(func(s *play.Session, c command) error { return s.Room().SetReady(c.Ready) }),
	"locals":   inRoom(func(s *play.Session, c command) error { return s.Room().SetLocals(min(c.Locals, maxLocals)) }),
	"playOn":   inRoom(func(s *play.Session, _ command) error { s.Room().PlayOn(); return nil }),
	"end":      inRoom(func(s *play.Session, _ command) error { return s.Room().End() }),
	"remove":   inRoom(func(s *play.Session, c command) error { return s.Room().Remove(c.Person) }),
	"passHost": inRoom(func(s *play.Session, c command) error { return s.Room().PassHost(c.Person) }),
	"turnAway": inRoom(func(s *play.Session, c command) error { return s.Room().TurnAway(c.Person) }),
}

// slowCommands run beside the socket, so that pads never wait behind one.
var slowCommands = map[string]handler{
	"host":       online(plain((*Server).host)),
	"join":       online((*Server).join),
	"second":     online((*Server).second),
	"play":       online(plain((*Server).playAlone)),
	"replay":     online(plain((*Server).replay)),
	"internet":   online(plain((*Server).setInternet)),
	"befriend":   online((*Server).befriend),
	"unfriend":   online(plain((*Server).unfriend)),
	"leave":      plain((*Server).leave),
	"useSave":    plain((*Server).useSave),
	"reset":      plain((*Server).reset),
	"recordings": (*Server).recordings,
	"browse":     func(_ *Server, c command) (any, error) { return browse(c.Path) },

	"letIn":         inRoom(func(s *play.Session, c command) error { return s.Room().LetIn(c.Person, c.Always) }),
	"stopLettingIn": plain(func(s *Server, c command) error { return s.config.Home.StopLettingIn(c.Person) }),

	"start":     inRoom(func(s *play.Session, _ command) error { return s.Start() }),
	"arrange":   inRoom(func(s *play.Session, c command) error { return s.Arrange(c.Players) }),
	"game":      plain((*Server).choose),
	"rules":     plain((*Server).choose),
	"option":    plain((*Server).choose),
	"device":    plain((*Server).choose),
	"cartridge": plain((*Server).insertCartridge),
}

var errNoRoom = errors.New("you are in no room")

func plain(do func(*Server, command) error) handler {
	return func(s *Server, c command) (any, error) { return nil, do(s, c) }
}

func online(do handler) handler {
	return func(s *Server, c command) (any, error) {
		if s.config.Node == nil {
			return nil, errors.New("this page shows one game only: start nullmodem with no command for the rest")
		}
		return do(s, c)
	}
}

func inRoom(do func(*play.Session, command) error) handler {
	return func(s *Server, c command) (any, error) {
		if _, session := s.activity(); session != nil {
			return nil, do(session, c)
		}
		return nil, errNoRoom
	}
}

func (s *Server) obey(t *tab, c command) {
	answer := func(result any, err error) {
		r := reply{Reply: c.ID, Result: result}
		if err != nil {
			r.Result = nil
		}
		if err != nil && !errors.Is(err, context.Canceled) {
			r.Error = err.Error()
		}
		if errors.Is(err, node.ErrPasswordNeeded) {
			r.Need = "password"
		} else if errors.As(err, new(wantsInternet)) {
			r.Need = "internet"
		}
		s.poke()
		s.tabs.reply(t, r)
	}
	if do := quickCommands[c.Do]; do != nil {
		answer(do(s, c))
		return
	}
	do := slowCommands[c.Do]
	if do == nil {
		answer(nil, fmt.Errorf("there is no command %.40q: reload the page", c.Do))
		return
	}
	select {
	case s.slow <- struct{}{}:
		await, done := s.takeTurn(c.Do)
		s.spawn(func() {
			defer done()
			await()
			result, err := do(s, c)
			<-s.slow
			answer(result, err)
		})
	default:
		answer(nil, errors.New("too much is going on at once: try again in a moment"))
	}
}

// takeTurn keeps changes of the settings in order, since each builds on the last
// and a start should follow them all.
func (s *Server) takeTurn(command string) (await, done func()) {
	if !slices.Contains([]string{"game", "rules", "option", "device", "cartridge", "useSave", "start"}, command) {
		return func() {}, func() {}
	}
	mine := make(chan struct{})
	before := s.turn.Swap(&mine)
	return func() {
		if before != nil {
			<-*before
		}
	}, func() { close(mine) }
}

// awaitSettings gives a change a moment to come back through the log.
func awaitSettings(r *node.Room, before lobby.Settings) {
	patience := time.After(time.Second) // the change may have been none
	for changed := r.Changed(); r.Err() == nil && reflect.DeepEqual(r.Lobby().Settings, before); changed = r.Changed() {
		select {
		case <-changed:
		case <-patience:
			return
		}
	}
}

// saveFolder adds or forgets one folder of games, and scans those that settings.json then has.
func (s *Server) saveFolder(c command) error {
	defer s.scan()
	return s.config.Home.Update(func(settings *home.Settings) {
		if c.On {
			settings.GameDirs = withoutRepeats(append(settings.GameDirs, c.Path))
		} else {
			settings.GameDirs = slices.DeleteFunc(settings.GameDirs, func(dir string) bool { return dir == c.Path })
		}
	})
}

func (s *Server) leave(command) error {
	if a, _ := s.activity(); a != nil {
		s.end(a)
	}
	if s.config.Node == nil {
		s.stop(nil)
	}
	return nil
}

func (s *Server) pause(c command) error {
	a, session := s.activity()
	if session != nil {
		return session.Room().Pause(c.Paused)
	}
	if a != nil {
		s.steer(a, func() { a.paused = c.Paused })
	}
	return nil
}

func (s *Server) reset(command) error {
	a, session := s.activity()
	switch {
	case session != nil:
		return session.Reset()
	case a == nil:
		return errors.New("there is no game to reset")
	case a.first && s.config.Play.Record != "":
		return errors.New("a reset would spoil the recording")
	}
	s.steer(a, func() { a.reset, a.paused = !a.replay, false })
	return nil
}

// insertCartridge puts a game into this player's own handheld.
func (s *Server) insertCartridge(c command) error {
	_, session := s.activity()
	if session == nil {
		return errNoRoom
	}
	game, err := s.library.load(c.Game)
	if err != nil {
		return err
	}
	return session.Retry(game)
}

// choose changes one of the host's settings: the game, the rules, a core's option or a controller.
func (s *Server) choose(c command) error {
	_, session := s.activity()
	if session == nil {
		return errNoRoom
	}
	settings := session.Room().Lobby().Settings
	setup, _ := play.ParseSetup(settings.Details) // the host can replace one that cannot be read
	view, hash := rulesOf(settings, setup), setup.Hash
	rules := play.Rules{Options: map[string]string{}, Devices: map[int]string{}}
	maps.Copy(rules.Devices, setup.Devices)
	maps.Copy(rules.Options, setup.Options)
	switch c.Do {
	case "game":
		hash, rules, view.Link = c.Game, play.Rules{}, ""
		if !settings.Options.Lane {
			view.Rollback = play.DefaultRollback // the last game could have none
		}
	case "rules":
		view = c.Rules
	case "option":
		rules.Options[c.Key] = c.Value
	case "device":
		if rules.Devices[c.Port] = c.Value; c.Value == "" {
			delete(rules.Devices, c.Port)
		}
	}
	if view.Seats == 2 {
		rules.Link = view.Link // with any other number, the players share one handheld
	}
	rules.Seats, rules.Rollback, rules.Delay = view.Seats, &view.Rollback, lockstep.Delay{Min: view.DelayMin, Max: view.DelayMax}
	if view.DelayMin == view.DelayMax {
		rules.Delay = lockstep.FixedDelay(view.DelayMin)
	}
	var game *play.Game
	var err error
	if console := session.Status(); !console.Loaded || console.Setup.Hash != hash {
		if game, err = s.library.load(hash); err != nil {
			return err
		}
	}
	if err = session.Choose(game, rules); err == nil {
		awaitSettings(session.Room(), settings)
	}
	return err
}
