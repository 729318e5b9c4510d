package guests

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/printable"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// A code is typed on a phone, so it has only small letters, and none that looks like another
// or a digit. There are 78 billion.
const (
	codeLetters = "abcdefghjkmnpqrstuvwxyz"
	codeLength  = 8
)

// A page makes up its guest's secret, of at least so many characters. If the node did, a page
// that missed the answer would come in a second time, and leave a seat taken.
const minSecret = 26

// farewell is why a socket is closed: its close code. guest/session.js has the words for each.
type farewell websocket.StatusCode

const (
	goingAway    farewell = 1001 // the page may try again
	wrongCode    farewell = 4001
	nameNeeded   farewell = 4002
	tooManyTries farewell = 4003
	full         farewell = 4004
	removed      farewell = 4005
	replaced     farewell = 4006 // by a newer connection of the same guest
	roomOver     farewell = 4007
	cutOff       farewell = 4008 // for a bad message, or too many
	left         farewell = 4009
)

func newCode() string {
	code := make([]byte, codeLength)
	for i := range code {
		n, _ := rand.Int(rand.Reader, big.NewInt(int64(len(codeLetters)))) // that reader never fails
		code[i] = codeLetters[n.Int64()]
	}
	return string(code)
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// admit gives a socket to the guest whose secret it has, or else with the code to a new one.
// Only the code can be guessed, so no limit on tries keeps out a guest who is coming back.
func (p *Party) admit(s *socket, hello message) (*guest, farewell) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, roomOver
	}
	defer wake.Poke(p.stale)
	if i := slices.IndexFunc(p.guests, func(g *guest) bool { return same(g.secret, hello.Secret) }); i >= 0 {
		g := p.guests[i]
		if g.socket != nil {
			g.socket.end(replaced)
		}
		g.socket = s
		return g, 0
	}
	tries, name := s.conn.allowance.tries, strings.TrimSpace(printable.Text(hello.Name))
	switch {
	case tries.Tokens() < 1:
		return nil, tooManyTries
	case !same(strings.ToLower(hello.Code), p.code):
		tries.Allow()
		return nil, wrongCode
	case name == "" || len(name) > lobby.MaxName:
		return nil, nameNeeded
	case len(hello.Secret) < minSecret:
		return nil, cutOff
	}
	state := p.room.Lobby()
	if len(p.guests) == lobby.MaxGuests {
		me, _ := state.Member(p.room.Self())
		i := slices.IndexFunc(p.guests, func(g *guest) bool {
			known, _ := me.Guest(g.id)
			return g.socket == nil && !known.Plays
		})
		if i < 0 {
			return nil, full
		}
		p.dismiss(p.guests[i], left)
	}
	tries.Allow()
	p.lastID++
	g := &guest{
		id: p.lastID, name: name, secret: hello.Secret, socket: s, commands: rate.NewLimiter(commandRate, maxCommands),
		said: lobby.Guest{ID: p.lastID, Name: name, Plays: hello.Plays, Seat: -1},
	}
	if len(state.Chat) > 0 {
		g.since = state.Chat[len(state.Chat)-1].Seq
	}
	if p.room.SetGuest(g.said) != nil {
		return nil, goingAway
	}
	p.guests = append(p.guests, g)
	return g, 0
}

// dismiss forgets a guest and its secret. Its caller holds p.mu.
func (p *Party) dismiss(g *guest, why farewell) {
	if g.socket != nil {
		g.socket.end(why)
		g.socket = nil
	}
	p.guests = slices.DeleteFunc(p.guests, func(other *guest) bool { return other == g })
	_ = p.room.RemoveGuest(g.id) // if the log is busy, reseat tries again
	wake.Poke(p.stale)
}

// part notes that a guest's socket has ended. One that was abused ends the guest too, and
// uses up its address's tries.
func (p *Party) part(g *guest, s *socket, abused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case g.socket != s:
	case abused:
		p.dismiss(g, cutOff)
		s.conn.allowance.tries.ReserveN(time.Now(), maxTries)
	default:
		g.socket = nil
		wake.Poke(p.stale)
	}
}

// commands are all that a guest can ask for. Their caller holds p.mu.
var commands = map[string]func(*Party, *guest, message) error{
	"chat":    func(p *Party, g *guest, m message) error { return p.room.SayAs(g.id, m.Text) },
	"seat":    (*Party).setPlays,
	"goodbye": func(p *Party, g *guest, _ message) error { p.dismiss(g, left); return nil },
}

func (p *Party) setPlays(g *guest, m message) error {
	me, _ := p.room.Lobby().Member(p.room.Self())
	known, _ := me.Guest(g.id)
	if m.Plays && !known.Plays && !p.room.Lobby().HasRoom(me.Person, me.Locals+1) {
		return errors.New("there is no free seat")
	}
	wish := lobby.Guest{ID: g.id, Name: g.name, Plays: m.Plays, Seat: known.Seat}
	if err := p.room.SetGuest(wish); err != nil {
		return err
	}
	g.said = wish
	return nil
}
