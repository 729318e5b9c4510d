package lobbycompat

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// gopher64Waits is a little under the 2 s after which gopher64 stops listening for the
// reply to a join. It stays connected, so a later success would seat a ghost.
const gopher64Waits = 1700 * time.Millisecond

// requests has what answers each type of request. An error is sent as its reply.
var requests = map[string]func(*frontend, *request) error{
	"request_version":      (*frontend).version,
	"request_motd":         (*frontend).motd,
	"request_ping":         (*frontend).ping,
	"request_get_rooms":    (*frontend).list,
	"request_create_room":  (*frontend).create,
	"request_join_room":    (*frontend).join,
	"request_edit_room":    (*frontend).edit,
	"request_players":      (*frontend).players,
	"request_chat_message": (*frontend).chat,
	"request_begin_game":   (*frontend).begin,
}

func (f *frontend) version(*request) error {
	f.send(reply{Type: "reply_version", Message: fmt.Sprintf("nullmodem. api: %d", apiVersion)})
	return nil
}

func (f *frontend) motd(*request) error {
	if err := f.checkTrusted(); err != nil {
		return err
	}
	f.send(reply{Type: "reply_motd", Message: f.server.config.MOTD})
	return nil
}

func (f *frontend) list(q *request) error {
	if err := f.introduce(q); err != nil {
		return err
	}
	f.send(reply{Type: "reply_get_rooms", Rooms: f.server.directory.list(f.ctx, q.Emulator)})
	return nil
}

func checkName(whose, name string) (string, error) {
	if name = plain(name); name == "" || len(name) > lobby.MaxName {
		return "", refuse(badName, "The %s name must have 1 to %d bytes.", whose, lobby.MaxName)
	}
	return name, nil
}

// newPlayer is the frontend as it asks to enter a room.
func (f *frontend) newPlayer(q *request, replyType string) (*player, error) {
	if q.Room == nil {
		return nil, errNoRoomSent
	}
	if f.player != nil {
		return nil, refuse(otherFailure, "This connection is in a room already.")
	}
	name, err := checkName("player's", q.Player)
	return newPlayer(f, name, replyType), err
}

func (f *frontend) create(q *request) error {
	p, err := f.newPlayer(q, "reply_create_room")
	if err != nil {
		return err
	}
	d := details{emulator: q.Emulator, build: q.Build, bufferTarget: q.Room.BufferTarget}
	if d.name, err = checkName("room's", q.Room.Name); err != nil {
		return err
	}
	if err := f.introduce(q); err != nil {
		return err
	}
	if d.bufferTarget < 0 || d.bufferTarget > lockstep.MaxDelay {
		return refuse(otherFailure, "The buffer_target must be from 0 to %d.", lockstep.MaxDelay)
	}
	if err := d.setGame(q.Room); err != nil {
		return err
	}
	if err := f.server.directory.create(f.server.ctx, d, strings.TrimSpace(q.Room.Password), p); err != nil {
		return err
	}
	return f.sit(f.ctx, p)
}

func (f *frontend) join(q *request) error {
	p, err := f.newPlayer(q, "reply_join_room")
	if err != nil {
		return err
	}
	if q.Version == 0 && q.Emulator == "" {
		err = f.checkTrusted() // simple64 introduces itself only when it lists
	} else {
		err = f.introduce(q)
	}
	if err != nil {
		return err
	}
	wanted := f.ctx
	if q.Emulator == "gopher64" {
		var cancel context.CancelFunc
		wanted, cancel = context.WithTimeout(wanted, gopher64Waits)
		defer cancel()
	}
	if err := f.server.directory.join(f.server.ctx, wanted, q, p); err != nil {
		return err
	}
	return f.sit(wanted, p)
}

// sit waits until the room has found a player a seat, and has told it so.
func (f *frontend) sit(ctx context.Context, p *player) error {
	err := p.room.awaitSeat(ctx, p)
	if err == nil {
		f.player = p
	}
	return err
}

// in returns the frontend's player if it sits in the room that a request names.
func (f *frontend) in(q *request) *player {
	if p := f.player; p != nil && q.Room != nil && q.Room.Port == p.room.port {
		return p
	}
	return nil
}

// Frontends show a reply to these two whatever its accept, so they refuse in silence.
func (f *frontend) players(q *request) error {
	if p := f.in(q); p != nil {
		p.room.askPlayers()
	}
	return nil
}

func (f *frontend) chat(q *request) error {
	if p := f.in(q); p != nil {
		p.room.chat(p, q.Message)
	}
	return nil
}

// leader is like in, for what only player 1 may ask. gone is the refusal for no such room.
func (f *frontend) leader(q *request, gone error) (*player, error) {
	switch p := f.in(q); {
	case q.Room == nil:
		return nil, errNoRoomSent
	case p != nil:
		return p, p.room.checkLeader(p)
	case f.server.directory.knows(q.Room.Port):
		return nil, errNotLeader
	}
	return nil, gone
}

func (f *frontend) edit(q *request) error {
	p, err := f.leader(q, refuse(wrongRoom, "No room has that port."))
	if err != nil {
		return err
	}
	return p.room.edit(f.ctx, plain(cmp.Or(q.Room.Name, q.Room.OtherName)), q.Room)
}

func (f *frontend) begin(q *request) error {
	p, err := f.leader(q, errRoomGone)
	if err != nil {
		return err
	}
	return p.room.begin(f.ctx)
}
