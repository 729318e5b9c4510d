package lobbycompat

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/lobbycompat/internal/gameplay"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/wire"
)

// The first byte of a room's own messages in the log.
const (
	chatMessage    = gameplay.FirstFreeMessage + iota // the name, the text
	playersMessage                                    // a frontend has asked who is here
)

const (
	// reviewEvery is how soon a room tries again whatever a busy log refused.
	reviewEvery = 250 * time.Millisecond
	// seatFor is how long a claim may take to be heard: the log may stand still
	// until a member that has died is left out.
	seatFor = gameplay.Timeout + 3*time.Second
	// expectFor is how long the node stays in a room for a frontend that could not wait to get in.
	expectFor = 20 * time.Second
	// A frontend gets as many wrong passwords as a room's members allow another node.
	guesses, guessEvery = 5, 20 * time.Second
)

// room is one of the node's rooms, as its frontends see it.
type room struct {
	*node.Room
	port      int
	sockets   *gameplay.Port
	protected bool
	guesses   *rate.Limiter
	woken     chan struct{}
	ended     chan struct{}
	adding    sync.Mutex // makes password checks wait their turn, so that each is counted

	mu            sync.Mutex
	players       []*player // this node's
	expectedUntil time.Time // until when the node stays in the room with no player
	closing       bool
	encoded       []byte
	details       details
	seating       seating
	departed      [seats]string // the last name to leave each seat
	said          [seats]*claim // what this node has asked the log to keep
	playersDue    bool
	passedAt      time.Time
	countedAt     time.Time
	game          *game // from the start on
}

func newRoom(joined *node.Room, sockets *gameplay.Port, port int, players []*player) *room {
	r := &room{
		Room: joined, port: port, sockets: sockets, protected: joined.Status().Protected,
		guesses: rate.NewLimiter(rate.Every(guessEvery), guesses),
		woken:   make(chan struct{}, 1), ended: make(chan struct{}), players: players,
	}
	for _, p := range players {
		p.room = r
	}
	if len(players) == 0 {
		r.expectedUntil = time.Now().Add(expectFor)
	}
	r.reviewDetails(joined.Lobby().Settings.Details)
	_ = joined.SetReady(true) // the log of a new member is not busy
	return r
}

func (r *room) wake() { wake.Poke(r.woken) }

func (r *room) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

// run follows the room until this node has no more players in it.
func (r *room) run(ctx context.Context) {
	defer close(r.ended)
	again := time.NewTicker(reviewEvery)
	defer again.Stop()
	for {
		changed := r.Changed()
		goesOn := r.review(ctx)
		if !goesOn {
			break
		}
		select {
		case <-changed:
		case <-r.woken:
		case <-again.C:
		case <-ctx.Done():
		}
	}
	if r.game != nil {
		r.game.Close()
	}
	r.sockets.Close()
	r.Leave()
}

// review does all that is due, and reports whether the room goes on.
func (r *room) review(ctx context.Context) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil || r.Err() != nil {
		for _, p := range slices.Clone(r.players) {
			r.eject(p, errRoomGone)
		}
		r.closing = true
		return false
	}
	// The order matters: the messages include all that were sent before a seat in the report
	// was lost, and the lobby is at least as new as the messages.
	var report gameplay.Report
	if r.game != nil {
		report = r.game.Report()
	}
	messages, state := r.Messages(), r.Lobby()

	r.reviewDetails(state.Settings.Details)
	began := r.game != nil
	switch {
	case began:
	case state.Start != nil:
		r.beginGame(state.Start)
	default:
		r.reviewSeats(&state)
	}
	for _, m := range messages {
		r.hear(m)
	}
	if began {
		r.reviewGame(report)
	}
	if r.playersDue {
		r.tellPlayers()
	}
	r.closing = len(r.players) == 0 && (state.Start != nil || time.Now().After(r.expectedUntil))
	return !r.closing
}

func (r *room) reviewDetails(encoded []byte) {
	if bytes.Equal(encoded, r.encoded) {
		return
	}
	r.encoded = encoded
	if d, err := parseDetails(encoded); err == nil {
		r.details = d
		r.SetLabel(d.label())
		r.tell(reply{Type: "reply_edit_room", Room: r.shown()})
	}
}

func (r *room) hear(m node.Message) {
	if m.Key != "" {
		return
	}
	switch reader := wire.NewReader(m.Data); reader.Byte() {
	case chatMessage:
		if name, text := reader.Text(lobby.MaxName), reader.Text(lobby.MaxChat); reader.End() == nil {
			r.tellChat(name + ": " + text)
		}
	case playersMessage:
		r.playersDue = r.playersDue || m.From != r.Self()
	default:
		if r.game != nil {
			r.game.Hear(m)
		}
	}
}

func (r *room) shown() *roomShown { return r.details.shown(r.port, r.protected) }

// tell sends a reply to each of this node's frontends in the room.
func (r *room) tell(what reply) {
	for _, p := range r.players {
		if p.entered && !p.disconnected {
			p.frontend.send(what)
		}
	}
}

func (r *room) tellChat(line string) { r.tell(reply{Type: "reply_chat_message", Message: plain(line)}) }

func (r *room) tellPlayers() {
	r.playersDue = false
	r.tell(reply{Type: "reply_players", Players: r.seating.names()})
}

func (r *room) remove(p *player) {
	r.players = slices.DeleteFunc(r.players, func(other *player) bool { return other == p })
}

// listed returns the room as a list shows it, and whether it belongs in that emulator's list.
func (r *room) listed(emulator string) (roomShown, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return *r.shown(), r.details.emulator == emulator && r.game == nil && !r.closing
}

// add lets in a frontend of this node, on the terms on which another node would get in.
func (r *room) add(q *request, p *player) error {
	r.adding.Lock()
	defer r.adding.Unlock()
	if r.Err() != nil {
		return errRoomGone
	}
	if r.guesses.Tokens() < 1 {
		return errAttempts
	}
	if !r.CheckPassword(q.Room.Password) {
		r.guesses.Allow()
		return errPassword
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch err := r.details.admits(q); {
	case r.closing:
		return errRoomGone
	case err != nil:
		return err
	case r.game != nil:
		return errRunning
	}
	p.room, r.players, r.expectedUntil = r, append(r.players, p), time.Time{}
	r.wake()
	return nil
}

func (r *room) awaitSeat(ctx context.Context, p *player) error {
	select {
	case err := <-p.seated:
		return err
	case <-time.After(seatFor):
	case <-ctx.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(p.seated) > 0 {
		return <-p.seated
	}
	r.remove(p)
	r.expectedUntil = time.Now().Add(expectFor)
	r.wake()
	return refuse(otherFailure, "The room's other players do not answer. Try again in a moment.")
}

// disconnect notes a frontend whose WebSocket has closed. In a game its core plays on.
func (r *room) disconnect(p *player) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p.disconnected = true
	if r.game == nil {
		r.remove(p)
	}
	r.wake()
}

// askPlayers has every frontend in the room told who is there.
func (r *room) askPlayers() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tellPlayers()
	_ = r.Send([]byte{playersMessage}) // at worst the others learn at the start
}

func (r *room) chat(p *player, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.players, p) {
		return
	}
	w := wire.Writer{chatMessage}
	w.Text(p.claim.name)
	w.Text(clip(text, lobby.MaxChat))
	if err := r.Send(w); err != nil {
		p.frontend.send(reply{Type: "reply_chat_message", Message: noticeFrom + "that was not sent: " + err.Error()})
	}
}
