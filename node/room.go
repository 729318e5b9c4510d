package node

import (
	"context"
	"crypto/subtle"
	"io"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/alarm"
	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/node/internal/stream"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// leaveFor is how long a polite leave may take before the node just goes.
const leaveFor = 2 * time.Second

// Room is a room that this node is in.
type Room struct {
	node     *Node
	id       uint64
	trusted  sync.Map // the peer.IDs of members, and of those that this node asks to let it in
	alarm    *alarm.Alarm
	admit    func()
	admitted chan struct{}
	stop     func()
	quit     chan struct{}
	done     chan struct{}

	unattended bool // as [Entrance.PlayOn]

	mu         sync.Mutex
	core       *room.Room
	err        error // once the room is over
	label      Label
	warned     bool
	due        time.Duration // when the alarm goes off, or zero if it has
	stepDue    time.Duration // when to wake a run that waits, or zero
	version    uint64
	changes    uint64
	paused     string
	changed    wake.Signal
	arrived    wake.Signal
	inbox      []Message
	unread     int // bytes in inbox
	overflow   int
	ids        map[string]peer.ID
	persons    map[peer.ID]string
	held       heldStart
	obstructed bool // the user has been warned of the present obstacle
	knocks     knocks
	crowd      crowd
	onDatagram func(from string, data []byte)
	datagram   datagram
}

func newRoom(n *Node, id uint64, label Label) (*Room, error) {
	a, err := alarm.New()
	if err != nil {
		return nil, err
	}
	a.Set(0)
	r := &Room{
		node: n, id: id, label: label, alarm: a, knocks: newKnocks(), crowd: crowd{},
		admitted: make(chan struct{}), quit: make(chan struct{}), done: make(chan struct{}),
		ids: map[string]peer.ID{}, persons: map[peer.ID]string{},
	}
	r.admit = sync.OnceFunc(func() { close(r.admitted) })
	r.stop = sync.OnceFunc(func() {
		close(r.quit)
		a.Close()
	})
	return r, nil
}

// ID is the room's, as in its [Listing]. It opens a room that has no password,
// unless strangers must knock.
func (r *Room) ID() uint64 { return r.id }

// Self is this node's person in the room.
func (r *Room) Self() string { return r.node.id }

// Name returns the room's name.
func (r *Room) Name() string { return r.charter().Name }

func (r *Room) charter() room.Charter {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.core.Charter()
}

// Invite returns text that lets another node into the room, without a password or a knock.
// It names several members, so it goes on working after this one has left.
func (r *Room) Invite() string { return r.invite().String() }

func (r *Room) invite() discovery.Invite {
	invite := discovery.Invite{Room: r.id, Peers: []peer.AddrInfo{r.node.discovery.Contact().Peer}}
	r.mu.Lock()
	defer r.mu.Unlock()
	if charter := r.core.Charter(); charter.NeedsKey() {
		invite.Key = charter.Key
	}
	for _, m := range r.core.Log().Members() {
		if id, ok := r.peerID(m.Person); ok && m.Plays() && m.Person != r.node.id {
			invite.Peers = append(invite.Peers, r.node.transport.Host().Peerstore().PeerInfo(id))
		}
	}
	return invite
}

// SetLabel changes what this node's advert of the room says of the game. Each
// member calls it when the game in the settings changes.
func (r *Room) SetLabel(label Label) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.label = label
	if r.err == nil {
		r.advertise()
	}
}

// Changed returns a channel that is closed when the lobby next changes, a message
// arrives, a knock comes or goes, the room starts or stops waiting, or it ends. To miss
// nothing, call Changed, then look, then wait. A game with a frame loop can just look
// each frame.
func (r *Room) Changed() <-chan struct{} { return r.await(&r.changed) }

func (r *Room) await(s *wake.Signal) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return r.quit
	}
	return s.Wait()
}

// Done is closed once this node is out of the room, and Err then says why.
func (r *Room) Done() <-chan struct{} { return r.done }

// Err is nil while this node is in the room. Afterwards it is [ErrClosed] if it left.
func (r *Room) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Leave hands this node's seats to the game and its duties to another member, so
// that the others hardly notice. It takes a few round trips, and two seconds at most.
// A join that is cancelled first waits up to two more for the room to admit it.
func (r *Room) Leave() {
	r.finishJoining()
	r.mu.Lock()
	r.core.Leave()
	r.unlock()
	select {
	case <-r.done:
	case <-time.After(leaveFor + r.node.grace):
		r.stop()
		<-r.done
	}
}

// finishJoining lets a node that is still joining become a member, as a watcher. The room
// may have logged it already, and only a member can say that it leaves.
func (r *Room) finishJoining() {
	r.mu.Lock()
	r.core.GiveUpSeats()
	r.unlock()
	select {
	case <-r.admitted:
	case <-r.done:
	case <-time.After(leaveFor + r.node.grace):
	}
}

// PlayOn goes on without whoever the room is waiting for. See [Status.Waiting].
func (r *Room) PlayOn() {
	r.mu.Lock()
	defer r.unlock()
	r.core.PlayOn()
}

// CheckPassword reports whether a password would let somebody into the room, as any
// does if the room has none. It takes some tens of milliseconds, and the caller must
// limit attempts.
func (r *Room) CheckPassword(password string) bool {
	charter := r.charter()
	return !charter.Locked || subtle.ConstantTimeCompare(joining.Verifier(r.id, password), charter.Verifier) == 1
}

// Connect returns a reliable byte stream to a member, outside the log. That member must
// call Connect with this node's person and the same number, and Connect waits for that
// until ctx ends. The stream outlasts the connections that carry it, so close it when
// the member leaves or is away.
func (r *Room) Connect(ctx context.Context, person string, number uint64) (io.ReadWriteCloser, error) {
	return stream.Meet(ctx, r.node.transport.Host(), person, stream.Token{Room: r.id, Turn: number})
}

// UseStreams is for a game that keeps its own clock, in place of [Room.Play]. It calls
// use with the inputs of a start's run. The room is locked meanwhile: use must be
// brief, must not call the room, and must not keep the streams.
func (r *Room) UseStreams(start *lobby.Start, use func(*lockstep.Streams)) error {
	return r.do(func() error {
		s, err := r.streams(start)
		if err == nil {
			s.Tick(r.node.now(), r.core.Log().Status().Settled)
			use(s)
		}
		return err
	})
}

// StreamsChanged returns a channel that is closed when inputs next arrive for [Room.UseStreams].
func (r *Room) StreamsChanged() <-chan struct{} { return r.await(&r.arrived) }

// do changes the room, if this node is still in it.
func (r *Room) do(change func() error) error {
	r.mu.Lock()
	defer r.unlock()
	if r.err != nil {
		return r.err
	}
	return change()
}
