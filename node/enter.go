package node

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	keySize = 16
	// maxAddrBytes keeps a request to join, with its addresses, within one datagram.
	maxAddrBytes = 512
)

// KnockFor is how long [Node.Join] waits for somebody to answer its knock.
const KnockFor = joining.KnockFor

// Why a room may not have this node.
var (
	// ErrFull refuses a player when no seat is free, or anybody when it has all the members that it can hold.
	ErrFull = room.ErrFull
	// ErrRemoved is the error of a node that the host has put out of the room.
	ErrRemoved = room.ErrRemoved
	// ErrPasswordNeeded refuses a node that has neither a password nor an invite.
	ErrPasswordNeeded = room.ErrLocked
	// ErrWrongPassword refuses one that has another password.
	ErrWrongPassword = joining.ErrWrongPassword
	// ErrTooManyAttempts refuses a password, right or not, after too many wrong ones.
	ErrTooManyAttempts = joining.ErrTooManyAttempts
	// ErrTurnedAway is the error of a knock that a member has refused.
	ErrTurnedAway = joining.ErrTurnedAway
	// ErrUnanswered is the error of a knock that nobody has answered in time.
	ErrUnanswered = errors.New("nobody in the room answered your knock")
	// ErrVersion is the error of a node whose release speaks another protocol, and of
	// a room whose [Config.App] differs from this node's.
	ErrVersion = p2p.ErrVersion
)

// Entrance says how this node takes part in a room.
type Entrance struct {
	// Password protects a new room, or opens one. An invite needs none.
	Password string
	// Locals is how many play on this machine. Zero means one.
	Locals int
	// Watch enters as a watcher.
	Watch bool
	// PlayOn goes on without the others when most of them have fallen silent.
	// Otherwise the room waits for them, until [Room.PlayOn].
	PlayOn bool
	// Knocking, if set, gets one value from each [Node.Join] that has to wait to be let in.
	// Join does not wait to send it, so give the channel a buffer.
	Knocking chan<- struct{}

	quickMatch bool // the others are strangers
}

// RoomConfig describes a new room.
type RoomConfig struct {
	// Name is shown in listings. The default is made from the node's name.
	Name  string
	Label Label
	// Settings are the first of the lobby. No seats means two.
	Settings lobby.Settings
	// Public shows the room to everybody, and not only to the LAN and friends.
	Public bool
	// Knock makes strangers wait until the host or a player lets them in: see [Room.Knocks].
	// Their friends, nodes on their home folders, holders of the invite or code, and those
	// who come back enter at once. It has no effect on a public room, or with a password.
	Knock bool
	// Timeout is how long a player may be silent before its seat is handed to the
	// game. Zero means three seconds.
	Timeout time.Duration
	// Patient drops nobody until a player calls [Room.PlayOn].
	Patient bool

	agreed *agreedRoom // for a quick match
}

// An agreedRoom is one whose ID and key the opponent knows before it is opened.
type agreedRoom struct {
	id  uint64
	key []byte
}

// MinTimeout and MaxTimeout bound [RoomConfig.Timeout].
const (
	MinTimeout = room.MinTimeout
	MaxTimeout = room.MaxTimeout
)

// Host opens a room with this node as its host.
func (n *Node) Host(config RoomConfig, entrance Entrance) (*Room, error) {
	name, err := cleanName("the room's name", cmp.Or(config.Name, fmt.Sprintf("%.24s's room", n.Name())))
	if err != nil {
		return nil, err
	}
	config.Settings.Seats = cmp.Or(config.Settings.Seats, max(2, entrance.Locals))
	if err := config.Settings.Check(); err != nil {
		return nil, err
	}
	if t := config.Timeout; t != 0 && (t < room.MinTimeout || t > room.MaxTimeout) {
		return nil, fmt.Errorf("a timeout of %v is not within %v-%v", t, room.MinTimeout, room.MaxTimeout)
	}
	if !entrance.Watch && entrance.Locals > config.Settings.Seats {
		return nil, fmt.Errorf("%d players on this machine do not fit %d seats", entrance.Locals, config.Settings.Seats)
	}
	charter := room.Charter{
		ID: mathrand.Uint64(), Name: name, Timeout: config.Timeout, Unanimous: config.Patient, Public: config.Public,
		Key: make([]byte, keySize),
	}
	rand.Read(charter.Key)
	if a := config.agreed; a != nil {
		charter.ID, charter.Key, charter.Public = a.id, a.key, false
		entrance.Password, entrance.quickMatch = rand.Text(), true // which nobody knows, so only the key opens the room
	}
	charter.Verifier = joining.Verifier(charter.ID, entrance.Password)
	charter.Locked = charter.Verifier != nil
	charter.Knock = config.Knock && !charter.Locked && !charter.Public
	return n.enter(charter.ID, config.Label, entrance, nil, func(c room.Config) *room.Room {
		return room.Found(n.now(), c, charter, config.Settings)
	})
}

// enter adds a room to the node, and starts to keep its time. doors may be members.
func (n *Node) enter(id uint64, label Label, entrance Entrance, doors []peer.AddrInfo, open func(room.Config) *room.Room) (*Room, error) {
	profile := lobbylog.Profile{Name: n.Name(), Locals: cmp.Or(entrance.Locals, 1), Reach: n.encodeAddrs(entrance.quickMatch)}
	if entrance.Watch {
		profile.Locals = 0
	}
	if err := profile.Check(); err != nil {
		return nil, err
	}
	r, err := newRoom(n, id, label)
	if err != nil {
		return nil, err
	}
	r.unattended = entrance.PlayOn
	r.core = open(room.Config{
		Person: n.id, ID: incarnation(), Profile: profile, App: n.config.App, PlayOn: entrance.PlayOn,
		Send: r.send, Learn: n.learn, Hear: r.hear, Datagram: r.hearDatagram, Path: r.path, Seek: r.seek,
	})
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.closed:
		err = ErrClosed
	case n.rooms[id] != nil:
		err = errors.New("this node is in that room already")
	case len(n.rooms) == MaxRooms:
		err = fmt.Errorf("this node is in %d rooms already", MaxRooms)
	}
	if err != nil {
		r.stop()
		return nil, err
	}
	n.rooms[id] = r
	n.group.Go(r.keepTime)
	n.group.Go(func() { r.watchDoors(doors) })
	return r, nil
}

// incarnation returns an ID above this person's earlier ones and unlike anybody
// else's: the time in milliseconds, then random bits.
func incarnation() ordering.ID {
	const randomBits = 20
	return ordering.ID(uint64(time.Now().UnixMilli())<<randomBits | mathrand.Uint64N(1<<randomBits))
}

// encodeAddrs returns this node's best addresses, for the other members. Strangers get none on its LAN.
func (n *Node) encodeAddrs(forStrangers bool) []byte {
	var w wire.Writer
	for _, addr := range n.transport.Addrs() {
		if forStrangers && !manet.IsPublicAddr(addr) && p2p.PathOf(addr) != p2p.Relayed {
			continue
		}
		if raw := addr.Bytes(); len(w)+len(raw)+2 <= maxAddrBytes {
			w.Bytes(raw)
		}
	}
	return w
}

func (n *Node) learn(person string, reach []byte) {
	id, err := peer.Decode(person)
	if err != nil {
		return
	}
	info := peer.AddrInfo{ID: id}
	for r := wire.NewReader(reach); r.More(); {
		if addr, err := ma.NewMultiaddrBytes(r.Bytes(maxAddrBytes)); err == nil {
			info.Addrs = append(info.Addrs, addr)
		}
	}
	n.transport.Learn(info)
}
