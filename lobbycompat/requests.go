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
// reply to a join. It stays connected, so a later success would seat a player who never plays.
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
	if err := f.checkIntroduced(); err != nil {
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
	name = plain(name)
	if name == "" || len(name) > lobby.MaxName {
		return "", refuse(badName, "The %s name must have 1 to %d bytes.", whose, lobby.MaxName)
	}
	return name, nil
}

// newPlayer returns the player as which the frontend asks to enter a room.
func (f *frontend) newPlayer(q *request, replyType string) (*player, error) {
	if q.Room == nil {
		return nil, errNoRoomSent
	}
	if f.player != nil {
		return nil, refuse(otherFailure, "This connection is in a room already.")
	}
	name, err := checkName("player's", q.Player)
	return &player{frontend: f, replyType: replyType, seated: make(chan error, 1), claim: claim{name: name}, seat: -1}, err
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
		err = f.checkIntroduced() // simple64 introduces itself only when it lists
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

// playerIn returns the frontend's player if it sits in the room that a request names.
func (f *frontend) playerIn(q *request) *player {
	if p := f.player; p != nil && q.Room != nil && q.Room.Port == p.room.port {
		return p
	}
	return nil
}

// Frontends show any reply to players or chat, even a refusal, so these two send none on failure.
func (f *frontend) players(q *request) error {
	if p := f.playerIn(q); p != nil {
		p.room.askPlayers()
	}
	return nil
}

func (f *frontend) chat(q *request) error {
	if p := f.playerIn(q); p != nil {
		p.room.chat(p, q.Message)
	}
	return nil
}

// playerOne is like playerIn, for what only player 1 may ask. gone is the refusal for no such room.
func (f *frontend) playerOne(q *request, gone error) (*player, error) {
	switch p := f.playerIn(q); {
	case q.Room == nil:
		return nil, errNoRoomSent
	case p != nil:
		return p, p.room.checkPlayerOne(p)
	case f.server.directory.knows(q.Room.Port):
		return nil, errNotPlayerOne
	}
	return nil, gone
}

func (f *frontend) edit(q *request) error {
	p, err := f.playerOne(q, refuse(wrongRoom, "No room has that port."))
	if err != nil {
		return err
	}
	return p.room.edit(f.ctx, plain(cmp.Or(q.Room.Name, q.Room.OtherName)), q.Room)
}

func (f *frontend) begin(q *request) error {
	p, err := f.playerOne(q, errRoomGone)
	if err != nil {
		return err
	}
	return p.room.begin(f.ctx)
}
