package node

import (
	"math/rand/v2"
	"slices"

	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// Lobby returns the lobby as it is now. What this node says shows there
// only once it has been through the log.
func (r *Room) Lobby() lobby.State {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.core.Lobby().Copy()
}

func (r *Room) say(say func(*lobbylog.Lobby) error) error {
	return r.do(func() error { return say(r.core.Lobby()) })
}

// SetPick says what this member has picked: a character, say.
func (r *Room) SetPick(pick []byte) error {
	return r.say(func(l *lobbylog.Lobby) error { return l.Pick(pick) })
}

// SetReady says whether this member is ready. Each start resets it.
func (r *Room) SetReady(ready bool) error {
	return r.say(func(l *lobbylog.Lobby) error { return l.Ready(ready) })
}

// SetLocals says how many want to play on this machine, beside its guests; none, to watch.
func (r *Room) SetLocals(locals int) error {
	return r.say(func(l *lobbylog.Lobby) error {
		me, _ := l.State().Member(r.Self())
		err := l.Play(locals)
		if err == nil && me.Locals > me.OwnLocals() {
			r.releaseOwnSeats(me, locals)
		}
		return err
	})
}

// SetIdle says whether nobody is at this machine. An idle host counts as away.
func (r *Room) SetIdle(idle bool) error {
	return r.say(func(l *lobbylog.Lobby) error { return l.Idle(idle) })
}

// Say adds a line to the chat.
func (r *Room) Say(text string) error {
	return r.say(func(l *lobbylog.Lobby) error { return l.Say(text) })
}

// Configure changes the settings. A game that is running keeps its own. Only the
// host may: anybody else gets [lobby.ErrNotHost], here and from the host's other methods.
func (r *Room) Configure(settings lobby.Settings) error {
	return r.say(func(l *lobbylog.Lobby) error { return l.Configure(settings) })
}

// StartConfig is what the host adds to a start.
type StartConfig struct {
	// Seed is for the game's random numbers. Zero means a random one.
	Seed uint64
	// Config is the game's own.
	Config []byte
	// Seats has a person for each seat, or "". The default seats the players in order.
	Seats []string
}

// Start starts a game, in place of any that is running. It does not wait for
// readiness: look at [lobby.State.Unready] first. Only the host may.
//
// It returns before the start has been through the log, so call it once and then watch
// the lobby. While two players are joined only by a public relay, the start is put off
// for some seconds. If no better path comes it is dropped, [Status.Obstacle] says why,
// and further calls fail with [ErrLimitedRelay].
func (r *Room) Start(config StartConfig) error {
	if config.Seed == 0 {
		config.Seed = rand.Uint64()
	}
	config.Config, config.Seats = slices.Clone(config.Config), slices.Clone(config.Seats)
	return r.do(func() error {
		return r.startWhenFit(func() error { return r.core.Lobby().Start(config.Seed, config.Config, config.Seats...) })
	})
}

// End ends the game that is running. Only the host may.
func (r *Room) End() error { return r.say((*lobbylog.Lobby).End) }

// Arrange makes exactly these persons the players, in this order from the next
// start, and the other members watchers. Only the host may.
func (r *Room) Arrange(players []string) error {
	return r.say(func(l *lobbylog.Lobby) error { return l.Arrange(players) })
}

// PassHost makes another member the host. Only the host may.
func (r *Room) PassHost(person string) error {
	return r.say(func(l *lobbylog.Lobby) error { return l.PassHost(person) })
}

// Remove puts a member out of the room, and keeps it out. Only the host may.
func (r *Room) Remove(person string) error {
	return r.say(func(l *lobbylog.Lobby) error { return l.Remove(person) })
}
