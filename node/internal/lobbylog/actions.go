package lobbylog

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/wire"
)

var errNoMember = errors.New("that person is not in the room")

func (l *Lobby) send(message []byte) error {
	if err := l.config.Send(message); err != nil {
		return err
	}
	l.unheard = append(l.unheard, message)
	return nil
}

// predicted returns the state as it will be once this member's own messages are
// heard, so that a host can configure, arrange and start without waiting between.
func (l *Lobby) predicted() *state {
	next := Lobby{config: l.config, state: l.state.clone()}
	for _, message := range l.unheard {
		next.hearMessage(0, l.config.Person, message)
	}
	return &next.state
}

// Pick says what this member has picked. Its readiness stays.
func (l *Lobby) Pick(pick []byte) error {
	if len(pick) > lobby.MaxPick {
		return fmt.Errorf("a pick of %d bytes is over the limit of %d", len(pick), lobby.MaxPick)
	}
	l.said.pick = slices.Clone(pick)
	return l.sayPick()
}

// Ready says whether this member is ready for the next game.
func (l *Lobby) Ready(ready bool) error {
	l.said.ready = ready
	return l.sayPick()
}

func (l *Lobby) sayPick() error {
	l.said.any = true
	w := wire.Writer{pickMessage}
	w.Count(l.state.run())
	w.Bool(l.said.ready)
	w.Bytes(l.said.pick)
	return l.send(w)
}

// Play says how many want to play on this machine, beside its guests; none, to watch.
func (l *Lobby) Play(locals int) error {
	if err := (Profile{Locals: locals}).Check(); err != nil {
		return err
	}
	next := l.predicted()
	if me := next.find(l.config.Person); me != nil && !next.setOwnLocals(me, locals) {
		return errors.New("there are not enough free seats beside your guests")
	}
	w := wire.Writer{localsMessage}
	w.Count(locals)
	return l.send(w)
}

// Idle says whether nobody is at this machine. An idle host counts as away.
func (l *Lobby) Idle(idle bool) error {
	l.said.idle = idle
	w := wire.Writer{idleMessage}
	w.Bool(idle)
	return l.send(w)
}

// Say adds a line to the chat.
func (l *Lobby) Say(text string) error { return l.sendChat(wire.Writer{chatMessage}, text) }

func (l *Lobby) sendChat(w wire.Writer, text string) error {
	if len(text) > lobby.MaxChat || !utf8.ValidString(text) {
		return fmt.Errorf("a chat line must be text of at most %d bytes", lobby.MaxChat)
	}
	w.Text(text)
	return l.send(w)
}

// Abandon ends a run that cannot go on, because no member has its state. It counts
// from a watcher only while no player is present.
func (l *Lobby) Abandon() error {
	w := wire.Writer{abandonMessage}
	w.Count(l.state.run())
	return l.send(w)
}

func (l *Lobby) sendAsHost(w wire.Writer) error {
	if l.state.Host != l.config.Person {
		return lobby.ErrNotHost
	}
	return l.send(w)
}

// Configure changes the settings. A game that is running keeps its own.
func (l *Lobby) Configure(settings lobby.Settings) error {
	if err := settings.Check(); err != nil {
		return err
	}
	w := wire.Writer{settingsMessage}
	writeSettings(&w, settings)
	return l.sendAsHost(w)
}

// Start starts a game, in place of any that is running, whether or not everybody
// is ready. With no seats given, the players sit in their order. The game plays
// the seat of anybody who is not a player: see [Lobby.Arrange].
func (l *Lobby) Start(seed uint64, config []byte, seats ...string) error {
	if len(config) > lobby.MaxConfig {
		return fmt.Errorf("a start's config of %d bytes is over the limit of %d", len(config), lobby.MaxConfig)
	}
	if len(seats) > lockstep.MaxSeats {
		return fmt.Errorf("%d seats are over the limit of %d", len(seats), lockstep.MaxSeats)
	}
	next := l.predicted()
	if len(seats) == 0 {
		seats = next.seats()
	}
	start := lobby.Start{Seed: seed, Seats: seats, Config: config}
	for _, person := range seats {
		m, ok := next.Member(person)
		if !ok && person != "" {
			return errNoMember
		}
		start.Picks = append(start.Picks, m.Pick)
	}
	w := wire.Writer{startMessage}
	writeStart(&w, &start)
	return l.sendAsHost(w)
}

// End ends the game that is running.
func (l *Lobby) End() error { return l.sendAsHost(wire.Writer{endMessage}) }

// PassHost makes another member the host.
func (l *Lobby) PassHost(person string) error { return l.sendAbout(hostMessage, person) }

// Remove puts another member out of the room, and keeps it out.
func (l *Lobby) Remove(person string) error {
	if person == l.config.Person {
		return errors.New("the host cannot remove itself: leave the room instead")
	}
	return l.sendAbout(removeMessage, person)
}

func (l *Lobby) sendAbout(kind byte, person string) error {
	if l.state.find(person) == nil {
		return errNoMember
	}
	w := wire.Writer{kind}
	w.Bytes([]byte(person))
	return l.sendAsHost(w)
}

// Arrange makes exactly these persons the players, in this order, and the other
// members watchers. The order counts from the next start.
func (l *Lobby) Arrange(players []string) error {
	if next := l.predicted(); !next.canArrange(players) {
		return fmt.Errorf("the players must be different members, and fit the room's %d seats", next.Settings.Seats)
	}
	w := wire.Writer{arrangeMessage}
	WritePersons(&w, players)
	return l.sendAsHost(w)
}
