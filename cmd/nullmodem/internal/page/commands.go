package page

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/guests"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node"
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
	Speed                                                       float64
	Frames                                                      int
	Cheat                                                       emu.Cheat
	Seats, Locals, Guest, Port, Disc                            int
	Players                                                     []string
	Rules                                                       app.Rules
	Controls                                                    json.RawMessage
}

type reply struct {
	Reply  int    `json:"reply"`
	Result any    `json:"result,omitempty"`
	Error  string `json:"error,omitempty"`
	Need   string `json:"need,omitempty"`
}

type handler func(*Server, command) (any, error)

// quickCommands run on the socket's goroutine, and so keep their order.
var quickCommands = map[string]handler{
	"name":     online(plain(func(a *app.App, c command) error { return a.Node.SetName(c.Name) })),
	"controls": plain(func(a *app.App, c command) error { return a.SaveControls(c.Controls) }),
	"folder":   plain(func(a *app.App, c command) error { return a.SetFolder(c.Path, c.On) }),
	"scan":     plain(func(a *app.App, _ command) error { return a.SetFolder("", false) }),
	"pause":    plain(func(a *app.App, c command) error { return a.Pause(c.Paused) }),
	"disc":     plain(func(a *app.App, c command) error { return a.InsertDisc(c.Disc) }),
	"quit":     plain(func(a *app.App, _ command) error { a.Stop(nil); return nil }),

	"seek":   plain(func(a *app.App, c command) error { a.Seek(c.Frames); return nil }),
	"step":   plain(func(a *app.App, c command) error { a.StepBy(c.Frames); return nil }),
	"speed":  plain(func(a *app.App, c command) error { return a.SetSpeed(c.Speed) }),
	"rewind": plain(func(a *app.App, c command) error { a.Rewind(c.On); return nil }),

	"answerOpponent": plain(func(a *app.App, c command) error { return a.Status().Matchmaking.Answer(c.Person, c.On) }),
	"cancelDownload": plain(func(a *app.App, _ command) error { a.CancelDownload(); return nil }),

	"say":      inRoom(func(s *play.Session, c command) error { return s.Room().Say(c.Text) }),
	"ready":    inRoom(func(s *play.Session, c command) error { return s.Room().SetReady(c.Ready) }),
	"locals":   inRoom(func(s *play.Session, c command) error { return s.Room().SetLocals(min(c.Locals, maxLocals)) }),
	"peek":     inRoom(func(s *play.Session, c command) error { return s.Peek(c.On) }),
	"playOn":   inRoom(func(s *play.Session, _ command) error { s.Room().PlayOn(); return nil }),
	"end":      inRoom(func(s *play.Session, _ command) error { return s.Room().End() }),
	"remove":   inRoom(func(s *play.Session, c command) error { return s.Room().Remove(c.Person) }),
	"passHost": inRoom(func(s *play.Session, c command) error { return s.Room().PassHost(c.Person) }),
	"turnAway": inRoom(func(s *play.Session, c command) error { return s.Room().TurnAway(c.Person) }),

	"renewGuests": withGuests(func(p *guests.Party, _ command) error { return p.Renew() }),
	"removeGuest": withGuests(func(p *guests.Party, c command) error { return p.Remove(c.Guest) }),
}

// slowCommands run beside the socket, so that pads never wait behind one.
var slowCommands = map[string]handler{
	"host":         online(plain(host)),
	"quickMatch":   online(plain(quickMatch)),
	"block":        online(plain(func(a *app.App, c command) error { return a.Block(c.Person, c.Name) })),
	"unblock":      online(plain(func(a *app.App, c command) error { return a.Node.Unblock(c.Person) })),
	"join":         online(join),
	"play":         online(plain(playAlone)),
	"replay":       online(plain(func(a *app.App, c command) error { return a.Begin(app.Replay(a.RecordingPath(c.Path), nil, nil)) })),
	"second":       online(func(s *Server, _ command) (any, error) { return s.startSecondPlayer() }),
	"internet":     online(plain(func(a *app.App, c command) error { return a.SetInternet(c.On) })),
	"befriend":     online(befriend),
	"unfriend":     online(plain(func(a *app.App, c command) error { return a.Node.Unfriend(c.Person) })),
	"leave":        plain(func(a *app.App, _ command) error { a.Leave(); return nil }),
	"playFromHere": plain(func(a *app.App, _ command) error { return a.PlayFromHere() }),
	"reset":        plain(func(a *app.App, _ command) error { return a.Reset() }),
	"recordings":   func(s *Server, _ command) (any, error) { return s.app.Recordings() },
	"browse":       func(_ *Server, c command) (any, error) { return browse(c.Path) },

	"saves":     listSaves,
	"saveState": plain(func(a *app.App, _ command) error { return a.SaveState() }),
	"playState": online(plain(func(a *app.App, c command) error { return a.PlayState(c.Path, c.locals()) })),
	"hostState": online(plain(func(a *app.App, c command) error { return a.HostState(c.Path) })),
	"playSave":  online(plain(func(a *app.App, c command) error { return a.PlaySave(c.Game, c.Path, c.locals()) })),

	"cores":    coreChoice,
	"cheats":   listCheats,
	"getCore":  getCore,
	"findCore": func(s *Server, c command) (any, error) { return s.app.FindCore(c.Name) },

	"runningGame": func(s *Server, _ command) (any, error) { return s.app.RunningGame() },
	"unplug":      plain(func(a *app.App, _ command) error { return a.Unplug() }),

	"arrange":       inRoom(func(s *play.Session, c command) error { return s.Arrange(c.Players) }),
	"inviteGuests":  withGuests(inviteGuests),
	"letIn":         inRoom(func(s *play.Session, c command) error { return s.Room().LetIn(c.Person, c.Always) }),
	"stopLettingIn": plain(func(a *app.App, c command) error { return a.Home.StopLettingIn(c.Person) }),
}

// queuedCommands are slow commands that run one after another, since each change of the
// settings builds on the last, and a start should follow them all.
var queuedCommands = map[string]handler{
	"game":      choose(func(to *app.Choice, c command) { to.SetGame(c.Game) }),
	"rules":     choose(func(to *app.Choice, c command) { to.Rules = c.Rules }),
	"option":    choose(func(to *app.Choice, c command) { to.Options[c.Key] = c.Value }),
	"device":    choose(func(to *app.Choice, c command) { to.Devices[c.Port] = c.Value }),
	"cheat":     plain(func(a *app.App, c command) error { return a.SwitchCheat(c.Game, c.Cheat, c.On) }),
	"cartridge": plain(func(a *app.App, c command) error { return a.InsertCartridge(c.Game) }),
	"useSave":   plain(func(a *app.App, c command) error { return a.UseSave(c.On) }),
	"start":     inRoom(func(s *play.Session, _ command) error { return s.Start() }),

	"loadState":   plain(func(a *app.App, c command) error { return a.LoadState(c.Path) }),
	"forgetState": inRoom(func(s *play.Session, _ command) error { return s.ForgetState() }),
	"adoptSave":   plain(func(a *app.App, c command) error { return a.AdoptSave(c.Game, c.Path) }),

	"pickCore":   plain(func(a *app.App, c command) error { return a.PickCore(c.Game, c.Name) }),
	"pickOption": plain(func(a *app.App, c command) error { return a.PickOption(c.Game, c.Key, c.Value) }),
}

// plain makes a handler of a command that has no result.
func plain(do func(*app.App, command) error) handler {
	return func(s *Server, c command) (any, error) { return nil, do(s.app, c) }
}

func online(do handler) handler {
	return func(s *Server, c command) (any, error) {
		if s.app.Node == nil {
			return nil, errors.New("this page shows one game only: start nullmodem with no command for the rest")
		}
		return do(s, c)
	}
}

func inRoom(do func(*play.Session, command) error) handler {
	return plain(func(a *app.App, c command) error {
		if session := a.Status().Session; session != nil {
			return do(session, c)
		}
		return app.ErrNoRoom
	})
}

func choose(change func(*app.Choice, command)) handler {
	return plain(func(a *app.App, c command) error { return a.Choose(func(to *app.Choice) { change(to, c) }) })
}

// dispatch carries out a tab's command, now or later, and replies to it.
func (s *Server) dispatch(t *tab, c command) {
	answer := func(result any, err error) {
		wake.Poke(s.stale)
		s.tabs.reply(t, newReply(c.ID, result, err))
	}
	quick, slow, queued := quickCommands[c.Do], slowCommands[c.Do], queuedCommands[c.Do]
	switch {
	case quick != nil:
		answer(quick(s, c))
	case slow != nil && s.slow.TryAcquire(1):
		s.app.Go(func(context.Context) {
			defer s.slow.Release(1)
			answer(slow(s, c))
		})
	case queued != nil && s.slow.TryAcquire(1):
		s.queue <- func() {
			defer s.slow.Release(1)
			answer(queued(s, c))
		}
	case slow != nil || queued != nil:
		answer(nil, errors.New("too much is going on at once: try again in a moment"))
	default:
		answer(nil, fmt.Errorf("there is no command %.40q: reload the page", c.Do))
	}
}

func (s *Server) runQueue(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case do := <-s.queue:
			do()
		case <-ctx.Done():
		}
	}
}

func newReply(id int, result any, err error) reply {
	switch {
	case err == nil:
		return reply{Reply: id, Result: result}
	case errors.Is(err, context.Canceled):
		return reply{Reply: id}
	case errors.Is(err, node.ErrPasswordNeeded):
		return reply{Reply: id, Error: err.Error(), Need: "password"}
	case errors.As(err, new(app.NeedsInternet)):
		return reply{Reply: id, Error: err.Error(), Need: "internet"}
	}
	return reply{Reply: id, Error: err.Error()}
}

func playAlone(a *app.App, c command) error {
	game, err := a.LoadGame(c.Game)
	if err != nil {
		return err
	}
	return a.Begin(app.Alone(game, play.Solo{Locals: c.locals(), Cheats: a.CheatsOn(c.Game)}))
}

func host(a *app.App, c command) error {
	if c.Public && !a.Node.Internet() {
		return app.NeedsInternet("a public room needs the internet")
	}
	game, err := a.LoadGame(c.Game)
	if err != nil {
		return err
	}
	room := node.RoomConfig{Name: c.Name, Public: c.Public, Knock: true}
	return a.Begin(app.Host(a.Node, game, play.Rules{Seats: c.Seats, Link: c.Rules.Link, Cheats: a.CheatsOn(c.Game)}, room, node.Entrance{Password: c.Password}))
}

const befriended = "You are now friends, and see each other’s rooms."

// join enters a listed room, or follows a pasted text. Its result is a sentence, if
// the text led only to a node.
func join(s *Server, c command) (any, error) {
	err := s.app.Begin(app.Join(s.app.Node, app.Target{Text: c.Text, ID: c.Room}, nil, node.Entrance{Password: c.Password, Watch: c.Watch}))
	switch {
	case errors.Is(err, app.ErrReached):
		return "Connected. Rooms on that machine now appear here.", nil
	case errors.Is(err, app.ErrBefriended):
		return befriended, nil
	case errors.Is(err, node.ErrFull):
		return nil, fmt.Errorf("%w; you can still watch", err)
	case errors.Is(err, node.ErrUnanswered):
		return nil, fmt.Errorf("%w: try again, or ask for the room’s five words", err)
	}
	return nil, err
}

func befriend(s *Server, c command) (any, error) {
	added, err := s.app.Befriend(c.Text)
	if added {
		return befriended, nil
	}
	return nil, err
}

// startSecondPlayer starts another node on this machine, and returns the URL of its page.
func (s *Server) startSecondPlayer() (string, error) {
	if s.config.Second == nil {
		return "", errors.New("use the first player's page for that")
	}
	urls, ended := make(chan string, 1), make(chan error, 1)
	started := s.app.Go(func(ctx context.Context) { ended <- s.config.Second(ctx, func(url string) { urls <- url }) })
	if !started {
		return "", context.Canceled
	}
	select {
	case url := <-urls:
		return url, nil
	case err := <-ended:
		return "", err
	}
}
