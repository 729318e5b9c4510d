package sim

import (
	"errors"
	"time"

	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
)

const (
	roomID   = 0x6e756c6c
	maxNodes = ordering.MaxMembers + 1
	// advertEvery is how often a node learns who else seems to be in the room.
	advertEvery = time.Second
	// socketBuffer is how many packets wait for a process that is stopped.
	socketBuffer = 128
	// linger is how long a node that leaves waits for the room to let it go.
	linger = 2 * time.Second
)

// Node is one person's machine. Set its fields before it starts.
type Node struct {
	// Locals is how many play on it; none, for a watcher.
	Locals int
	// PlayOn goes on without a majority, without being told to.
	PlayOn bool
	// Drift is by what fraction its clock runs fast.
	Drift float64
	// Uplink, if not zero, is how many bytes it can send in a second.
	Uplink int
	// SlowCalls is the share of its game's calls during which time passes.
	SlowCalls float64
	// Steps, if not zero, is how long its game is. It leaves when the game is over.
	Steps int
	// Hear, if set, is called for each entry that it hears.
	Hear func(ordering.Entry)

	w          *World
	index      int
	person     string
	paths      [maxNodes]Path
	sent       [maxNodes]Traffic
	busyUntil  time.Duration // of its uplink
	mostLocals int           // that it may have had
	removed    bool          // some host has put it out
	*process                 // the latest
}

// process is one start of a node's program. It drives a room as package node does.
type process struct {
	w      *World
	node   *Node
	room   *room.Room
	epoch  time.Duration // what its clock read at the true time zero
	member *incarnation  // nil until admitted
	game   *Game

	flushes, frames alarm
	reading         *packet
	changes         uint64 // of the streams, when the game last looked

	dead, stopped, leaving bool
	hung, advancing        bool // its game
	rejoining              bool // it has asked to be admitted afresh
	waiting                []*packet
}

// Add adds a node that is not running yet. Nodes are called A, B and so on.
func (w *World) Add(locals int) *Node {
	n := &Node{Locals: locals, mostLocals: 1, PlayOn: w.setup.PlayOn, Steps: w.setup.Steps, w: w, index: len(w.Nodes), process: &process{dead: true}}
	n.person = string(rune('A' + n.index))
	for i := range n.paths {
		n.paths[i] = w.setup.Path
	}
	w.Nodes = append(w.Nodes, n)
	return n
}

// String returns the node's person.
func (n *Node) String() string { return n.person }

// Room returns the room of the node's latest process.
func (n *Node) Room() *room.Room { return n.room }

// Game returns the latest game that it has built, or nil.
func (n *Node) Game() *Game { return n.game }

// Alive reports whether its process is running, or only stopped.
func (n *Node) Alive() bool { return !n.dead }

// Found starts the node's program, which makes the room.
func (n *Node) Found() {
	w := n.w
	w.tell("%s founds the room", n)
	p, config := n.launch(w.now)
	charter := room.Charter{ID: roomID, Timeout: w.setup.Timeout, Unanimous: w.setup.Unanimous, Key: []byte("key")}
	p.room = room.Found(p.clock(), config, charter, lobby.Settings{Seats: w.setup.Seats, Options: w.setup.Run})
	p.admitted(w.log.found(p.room.Log()))
	p.flush()
}

// Join starts the node's program, in place of any that runs. It asks at the
// doors given, and later at those that adverts name.
func (n *Node) Join(doors ...*Node) { n.join(n.w.now, doors) }

func (n *Node) join(wallClock time.Duration, doors []*Node) {
	n.w.tell("%s starts, and asks to join at %v", n, doors)
	p, config := n.launch(wallClock)
	var persons []string
	for _, door := range doors {
		persons = append(persons, door.person)
	}
	p.room = room.Join(p.clock(), config, roomID, nil, persons)
	p.flush()
}

func (n *Node) launch(wallClock time.Duration) (*process, room.Config) {
	w := n.w
	p := &process{w: w, node: n, epoch: w.upTo(time.Second) - time.Duration(float64(w.now)*(1+n.Drift))}
	p.flushes, p.frames = alarm{w: w, ring: p.flush}, alarm{w: w, ring: p.frame}
	n.dead, n.process, n.mostLocals = true, p, max(n.mostLocals, n.Locals)
	w.After(advertEvery, p.readAdverts)
	return p, room.Config{
		Person: n.person, ID: ordering.ID((wallClock+time.Hour)/time.Millisecond)<<24 | ordering.ID(n.index)<<16 | ordering.ID(w.rand.IntN(1<<15)),
		Profile: lobbylog.Profile{Name: n.person, Locals: n.Locals}, App: "sim", PlayOn: n.PlayOn,
		Send: p.send, Path: p.path, Seek: func(string) {}, Trace: p.trace,
	}
}

// Kill ends the node's process without telling the room.
func (n *Node) Kill() {
	n.w.tell("%s is killed", n)
	n.dead = true
}

// Leave leaves the room politely, and ends the process.
func (n *Node) Leave() { n.leave() }

func (p *process) leave() {
	if p.dead || p.leaving {
		return
	}
	p.w.tell("%s leaves", p.node)
	p.leaving = true
	p.room.Leave()
	p.w.After(linger, func() { p.dead = true })
	p.flush()
}

// Stop stops the node's process, as SIGSTOP or a laptop's lid does, or lets it go on.
func (n *Node) Stop(stopped bool) {
	if n.dead || n.stopped == stopped {
		return
	}
	n.w.tell("%s is stopped: %t", n, stopped)
	n.stopped = stopped
	if !stopped {
		waiting := n.waiting
		n.waiting = nil
		for _, p := range waiting {
			n.arrive(p)
		}
		n.flush()
	}
}

// Hang stops the node's game while its room runs on, or lets it go on.
func (n *Node) Hang(hung bool) {
	if !n.dead && n.hung != hung {
		n.w.tell("%s's game hangs: %t", n, hung)
		n.hung = hung
		n.frames.set(n.w.now)
	}
}

// Do acts on the node's room, if it is a running member, and returns f's error.
func (n *Node) Do(f func(*room.Room) error) error {
	if n.dead || n.stopped || n.member == nil {
		return room.ErrJoining
	}
	defer n.flush()
	return f(n.room)
}

// Start has the node start a game, which only the host can.
func (n *Node) Start() error {
	n.w.tell("%s starts a game", n)
	return n.Do(func(r *room.Room) error { return r.Lobby().Start(n.w.rand.Uint64(), nil) })
}

// SayPlayOn answers the question whether to go on without the missing players.
func (n *Node) SayPlayOn() {
	n.w.tell("%s says to play on", n)
	n.w.log.playedOn = true
	_ = n.Do(func(r *room.Room) error { r.PlayOn(); return nil }) // one that is not running says nothing
}

func (p *process) clock() time.Duration {
	return p.epoch + time.Duration(float64(p.w.now)*(1+p.node.Drift))
}

// after returns the true time by which d will have passed on this node's clock.
func (p *process) after(d time.Duration) time.Duration {
	return p.w.now + time.Duration(float64(d)/(1+p.node.Drift)) + time.Microsecond
}

func (p *process) readAdverts() {
	if p.dead {
		return
	}
	p.w.After(advertEvery, p.readAdverts)
	for _, other := range p.w.Nodes {
		if !p.stopped && !other.dead && !other.stopped && other.member != nil && !other.Path(p.node).Cut {
			p.room.AddDoors([]string{other.person})
		}
	}
}

func (n *Node) arrive(in *packet) {
	p := n.process
	if !p.dead && p.stopped && len(p.waiting) < socketBuffer {
		p.waiting = append(p.waiting, in)
		return
	}
	defer n.w.recycle(in)
	if p.dead || p.stopped {
		return
	}
	p.reading = in
	if err := p.room.Receive(p.clock(), in.from.person, in.data); err != nil {
		n.w.failf("%s refused a packet from %s: %w", n, in.from, err)
	}
	p.reading = nil
	if log := p.room.Log(); log != nil && (p.member == nil || p.member.log != log) {
		p.admitted(in.author.back(log.Status().Seq))
	}
	p.flush()
}

func (p *process) flush() {
	if p.dead || p.stopped {
		return
	}
	now, before := p.clock(), p.room.Status()
	p.flushes.set(p.after(p.room.Flush(now) - now))
	status := p.room.Status()
	if status != before {
		p.w.tell("%s: %+v %v", p.node, status, p.room.Err())
	}
	if status.Closed && !p.leaving && !p.mayBeRefused() {
		p.w.failf("%s was put out of the room: %w", p.node, p.room.Err())
	}
	p.rejoining = p.rejoining || status.Rejoining
	p.dead = status.Closed
	if p.member != nil {
		p.member.watchStreams()
	}
	if s := p.room.Streams(); s != nil && (s.Changes() != p.changes || !p.frames.armed) && !p.hung && !p.advancing {
		p.frames.set(p.w.now)
	}
}

// mayBeRefused reports whether the room has a true reason for closing on the node.
func (p *process) mayBeRefused() bool {
	wanted := 0
	for _, n := range p.w.Nodes {
		wanted += n.mostLocals
	}
	full := p.member == nil && (wanted > p.w.setup.Seats || len(p.w.Nodes) > ordering.MaxPlayers)
	return errors.Is(p.room.Err(), room.ErrRemoved) && p.node.removed || errors.Is(p.room.Err(), room.ErrFull) && full
}

// frame advances the game, building it first if the run is new.
func (p *process) frame() {
	s := p.room.Streams()
	if p.dead || p.stopped || p.hung || p.advancing || s == nil {
		return
	}
	if start := p.room.Lobby().State().Start; p.game == nil || p.game.start.Seed != start.Seed || p.game.start.Run != start.Run {
		p.game = p.newGame(start)
	}
	p.advancing = true
	next := p.game.advance(s)
	p.advancing, p.changes = false, s.Changes()
	p.frames.set(p.after(next))
	p.flush()
	if p.game.Progress.Done || p.game.steps > 0 && p.game.Err != nil {
		p.leave()
	}
}
