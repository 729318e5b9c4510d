package lobbycompat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/lobbycompat/internal/gameplay"
	"github.com/nullmodem-net/nullmodem/node"
)

const (
	// roomPorts is how many ports above the lobby's are for rooms. They are given
	// out in turn, so that an old list seldom leads into a new room.
	roomPorts = 256
	maxListed = 64
	// detailsFor is how long a list waits for a room whose members do not answer.
	detailsFor = 1500 * time.Millisecond
	// joinFor is how long a room gets to let this node in.
	joinFor = 10 * time.Second
)

// directory knows the rooms by port, which is how frontends name them.
type directory struct {
	node  *node.Node
	host  netip.Addr
	base  int
	group *sync.WaitGroup

	mu      sync.Mutex
	entries map[uint64]*entry
	turn    int
}

// entry is a room that has been listed or entered here.
type entry struct {
	// entering is held while the node joins, so that it does so only once.
	entering sync.Mutex

	// Guarded by the directory.
	port    int
	former  int   // the port in older lists, if another program turned out to have it
	room    *room // the last that this node was in
	joining int
	details details // as last fetched
	digest  string
}

func newDirectory(n *node.Node, lobby netip.AddrPort, group *sync.WaitGroup) *directory {
	return &directory{
		node: n, host: lobby.Addr(), base: min(int(lobby.Port()), math.MaxUint16-roomPorts), group: group,
		entries: map[uint64]*entry{},
	}
}

func (e *entry) live() bool { return e.room != nil && e.room.Err() == nil }

func (d *directory) byPort(port int) (uint64, *entry) {
	for id, e := range d.entries {
		if port != 0 && (e.port == port || e.former == port) {
			return id, e
		}
	}
	return 0, nil
}

func (d *directory) knows(port int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, e := d.byPort(port)
	return e != nil
}

// nextPort returns a port that no room has, or 0.
func (d *directory) nextPort() int {
	for range roomPorts {
		port := d.base + 1 + d.turn%roomPorts
		d.turn++
		if _, e := d.byPort(port); e == nil {
			return port
		}
	}
	return 0
}

// bind opens a room's port, or another if some other program has that. Every
// frontend plays on the port in the reply that seats it.
func (d *directory) bind(e *entry) (port *gameplay.Port, err error) {
	for range roomPorts {
		if e.port != 0 {
			if port, err = gameplay.Listen(netip.AddrPortFrom(d.host, uint16(e.port))); err == nil {
				return port, nil
			}
		}
		e.former = cmp.Or(e.former, e.port)
		e.port = d.nextPort()
	}
	return nil, fmt.Errorf("no port from %d to %d is free for the room: %w", d.base+1, d.base+roomPorts, err)
}

// listings returns other nodes' rooms of an emulator that can be joined, and
// forgets the rooms that are gone. The lock is held.
func (d *directory) listings(emulator string) []node.Listing {
	all := d.node.Rooms()
	for id, e := range d.entries {
		if !e.live() && e.joining == 0 && !slices.ContainsFunc(all, func(l node.Listing) bool { return l.ID == id }) {
			delete(d.entries, id)
		}
	}
	return slices.DeleteFunc(all, func(l node.Listing) bool {
		e := d.entries[l.ID]
		return l.Kind != KindPrefix+emulator || l.Running || e != nil && e.live()
	})
}

// own returns this node's rooms of an emulator that can be joined. The lock is held.
func (d *directory) own(emulator string) []roomShown {
	rooms := []roomShown{}
	for _, e := range d.entries {
		if e.live() {
			if shown, ok := e.room.listed(emulator); ok {
				rooms = append(rooms, shown)
			}
		}
	}
	return rooms
}

func (d *directory) list(ctx context.Context, emulator string) []roomShown {
	ctx, cancel := context.WithTimeout(ctx, detailsFor)
	defer cancel()
	var asking sync.WaitGroup
	d.mu.Lock()
	rooms, listings := d.own(emulator), d.listings(emulator)
	for _, l := range listings[:min(len(listings), maxListed)] {
		if d.entries[l.ID] == nil {
			port := d.nextPort()
			if port == 0 {
				continue
			}
			d.entries[l.ID] = &entry{port: port}
		}
		e := d.entries[l.ID]
		if e.digest != "" && e.digest == l.Hash {
			rooms = append(rooms, *e.details.shown(e.port, l.Protected))
			continue
		}
		asking.Go(func() {
			data, err := d.node.Details(ctx, l)
			details, malformed := parseDetails(data)
			if err != nil || malformed != nil {
				return // nobody could join it
			}
			d.mu.Lock()
			defer d.mu.Unlock()
			e.details, e.digest = details, digest(data)
			rooms = append(rooms, *details.shown(e.port, l.Protected))
		})
	}
	d.mu.Unlock()
	asking.Wait()
	slices.SortFunc(rooms, func(a, b roomShown) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Port-b.Port) })
	return rooms
}

// create opens a room, which lasts until ctx ends or its frontends have gone.
func (d *directory) create(ctx context.Context, details details, password string, p *player) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if slices.ContainsFunc(d.own(details.emulator), func(r roomShown) bool { return r.Name == details.name }) ||
		slices.ContainsFunc(d.listings(details.emulator), func(l node.Listing) bool { return l.Name == details.name }) {
		return refuse(nameTaken, "There is a room of that name already.")
	}
	e := &entry{}
	port, err := d.bind(e)
	if err != nil {
		return err
	}
	hosted, err := d.node.Host(node.RoomConfig{
		Name: details.name, Label: details.label(), Settings: details.settings(), Timeout: gameplay.Timeout,
	}, node.Entrance{Password: password, PlayOn: true})
	if err != nil {
		port.Close()
		return err
	}
	d.entries[hosted.ID()] = e
	d.open(ctx, e, hosted, port, p)
	return nil
}

// open starts to serve a room. The lock is held.
func (d *directory) open(ctx context.Context, e *entry, joined *node.Room, port *gameplay.Port, players ...*player) *room {
	r := newRoom(joined, port, e.port, players)
	e.room = r
	d.group.Go(func() { r.run(ctx) })
	return r
}

// join puts a player into the room that a request names. The context wanted ends when the
// frontend stops waiting. The node goes on joining until ctx ends, so that its next try is quick.
func (d *directory) join(ctx, wanted context.Context, q *request, p *player) error {
	for {
		var r *room
		reached := make(chan error, 1)
		d.group.Go(func() {
			var err error
			r, err = d.roomFor(ctx, wanted, q)
			reached <- err
		})
		select {
		case err := <-reached:
			if err != nil {
				return err
			}
		case <-wanted.Done():
			return errSlow
		}
		if err := r.add(q, p); !errors.Is(err, errRoomGone) {
			return err
		}
		<-r.ended // its last frontend here has just gone, but other nodes may be in it
	}
}

// roomFor returns the room that a request names. The node joins it if need be.
func (d *directory) roomFor(ctx, wanted context.Context, q *request) (*room, error) {
	d.mu.Lock()
	id, e := d.byPort(q.Room.Port)
	if e == nil {
		d.mu.Unlock()
		return nil, errRoomGone
	}
	e.joining++
	d.mu.Unlock()

	e.entering.Lock()
	defer e.entering.Unlock()
	d.mu.Lock()
	r := e.room
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		e.joining--
	}()
	if r != nil && !r.hasEnded() {
		return r, nil
	}
	if wanted.Err() != nil {
		return nil, errSlow // it gave up while an earlier try was under way
	}

	limited, cancel := context.WithTimeout(ctx, joinFor)
	defer cancel()
	joined, err := d.enter(limited, id, q)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	port, err := d.bind(e)
	if err == nil {
		r = d.open(ctx, e, joined, port)
	}
	d.mu.Unlock()
	if err != nil {
		joined.Leave()
		return nil, err
	}
	return r, nil
}

// enter makes the node a member of a room that suits a request.
func (d *directory) enter(ctx context.Context, id uint64, q *request) (*node.Room, error) {
	listings := d.node.Rooms()
	i := slices.IndexFunc(listings, func(l node.Listing) bool { return l.ID == id })
	if i < 0 {
		return nil, errRoomGone
	}
	if listings[i].Running {
		return nil, errRunning
	}
	joined, err := d.node.Join(ctx, listings[i], node.Entrance{Password: q.Room.Password, PlayOn: true})
	switch {
	case errors.Is(err, node.ErrWrongPassword), errors.Is(err, node.ErrPasswordNeeded):
		return nil, errPassword
	case errors.Is(err, node.ErrTooManyAttempts):
		return nil, errAttempts
	case errors.Is(err, node.ErrFull):
		return nil, errFull
	case err != nil:
		return nil, refuse(roomGone, "The room cannot be joined: %v.", err)
	}
	details, err := parseDetails(joined.Lobby().Settings.Details)
	if err == nil {
		err = details.admits(q)
	}
	if err != nil {
		joined.Leave()
		return nil, err
	}
	return joined, nil
}
