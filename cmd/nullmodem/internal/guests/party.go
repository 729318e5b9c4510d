// Package guests lets phones and laptops that have only a browser play through this node.
// Each guest has a name and a chat of their own in the room's lobby, and one who plays is
// one of this machine's local players.
//
// The guests' server shares no listener, route or message with the owner's page, and knows
// nothing but one room. It listens from [Party.Invite] until [Party.Close], on addresses of
// the LAN. The game never waits for it. docs/contributing/page.md describes its messages.
package guests

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skip2/go-qrcode"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// farewellFor is how long guests get to hear that the room is over. A page that misses it
// tries to come back for ever.
const farewellFor = 2 * time.Second

// Config is what does not depend on the room.
type Config struct {
	// Files has the guests' page as guest/index.html, and all that it loads.
	Files fs.FS
	// Networks, if set, replaces [LocalNetworks].
	Networks func() []Network
}

// Game is what the guests are told of the room's game.
type Game struct {
	// Console chooses the touch pad. It is a name in guest/layouts.js, usually [emu.Game.Console].
	Title, Console string
	// Playing says that the game runs on this machine.
	Playing bool
}

// Invitation is how guests come in. It must not be changed.
type Invitation struct {
	URL string
	// QR has the rows of the URL's QR code, margin included. Dark is true.
	QR [][]bool
	// Addr is the URL's, and Networks are those that an invitation could be for.
	Addr     netip.Addr
	Networks []Network
}

// Party is this machine's guests in one room. Its methods may be called from any goroutine.
type Party struct {
	config Config
	ctx    context.Context
	cancel func()
	group  sync.WaitGroup
	stale  chan struct{} // asks follow to look again
	gate   *gate
	feed   feed
	open   atomic.Bool // somebody has been invited
	scene  atomic.Pointer[scene]

	// Set by Enter.
	room *node.Room
	game func() Game

	mu         sync.Mutex
	server     *http.Server
	listening  map[netip.Addr]netip.AddrPort
	code       string
	invitation Invitation
	guests     []*guest
	lastID     int
	seating    seating
}

// guest is one person, over any number of connections in turn. Party.mu guards what changes.
type guest struct {
	id           int
	name, secret string
	since        uint64      // the seq of the last line of chat before it came
	said         lobby.Guest // as the lobby was last told
	socket       *socket     // nil while it is away
	commands     *rate.Limiter
}

// NewParty makes a party that does nothing until an invitation. [Party.Close] must follow.
func NewParty(config Config) *Party {
	if config.Networks == nil {
		config.Networks = LocalNetworks
	}
	p := &Party{config: config, stale: make(chan struct{}, 1), gate: newGate(), listening: map[netip.Addr]netip.AddrPort{}, code: newCode()}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// Enter gives the party its room. It comes before any invitation.
func (p *Party) Enter(room *node.Room, game func() Game) { p.room, p.game = room, game }

// Invite listens for guests on an address, if that is one of the networks', and otherwise on
// the likeliest that is no VPN. Guests who came by another address stay.
func (p *Party) Invite(addr netip.Addr) error {
	networks := p.config.Networks()
	i := slices.IndexFunc(networks, func(n Network) bool { return n.Addr == addr })
	if i < 0 {
		i = slices.IndexFunc(networks, func(n Network) bool { return !n.VPN })
	}
	if i < 0 {
		return errors.New("this machine is on no home network: connect it to the same Wi-Fi or router as the phones, or to a phone's hotspot")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return node.ErrClosed
	}
	if err := p.listen(networks[i].Addr); err != nil {
		return fmt.Errorf("cannot listen for guests: %w", err)
	}
	if !p.open.Load() {
		state := p.room.Lobby()
		p.reseat(&state) // before the next frame asks for pads
		p.open.Store(true)
		p.group.Go(p.follow)
	}
	p.invitation.Addr, p.invitation.Networks = networks[i].Addr, networks
	return p.writeInvitation()
}

func (p *Party) writeInvitation() error {
	url := fmt.Sprintf("http://%s/%s", p.listening[p.invitation.Addr], p.code)
	qr, err := qrcode.New(url, qrcode.Medium)
	if err != nil {
		return err
	}
	p.invitation.URL, p.invitation.QR = url, qr.Bitmap()
	return nil
}

// Invitation returns the latest, which has no URL before the first.
func (p *Party) Invitation() Invitation {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.invitation
}

// Renew replaces the invitation's URL. Guests who have come stay, each by their own secret.
func (p *Party) Renew() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.open.Load() {
		return errors.New("nobody has been invited")
	}
	p.code = newCode()
	return p.writeInvitation()
}

// Remove puts a guest out, and renews the URL that they know.
func (p *Party) Remove(id int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.guests, func(g *guest) bool { return g.id == id })
	if i < 0 {
		return errors.New("that guest has left already")
	}
	p.dismiss(p.guests[i], removed)
	p.code = newCode()
	return p.writeInvitation()
}

// Away returns the IDs of the guests who have no connection.
func (p *Party) Away() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	var away []int
	for _, g := range p.guests {
		if g.socket == nil {
			away = append(away, g.id)
		}
	}
	return away
}

// Opened is told of each game's console before its first frame.
func (p *Party) Opened(info emu.Info) { p.feed.begin(info.SampleRate) }

// Show passes a frame on to the guests who want it. It neither waits nor keeps the frame.
func (p *Party) Show(frame emu.Frame) {
	if p.open.Load() {
		p.feed.show(frame)
	}
}

// Close tells the guests that the room is over, and stops listening.
func (p *Party) Close() {
	p.mu.Lock()
	p.cancel()
	var sockets []*socket
	for _, g := range p.guests {
		if g.socket != nil {
			g.socket.end(roomOver)
			sockets = append(sockets, g.socket)
		}
	}
	server := p.server
	p.mu.Unlock()
	if server != nil {
		_ = server.Close() // its listeners are of no more use either way
	}
	farewell, cancel := context.WithTimeout(context.Background(), farewellFor)
	defer cancel()
	for _, s := range sockets {
		select {
		case <-s.done:
		case <-farewell.Done():
		}
	}
	p.gate.closeAll()
	p.group.Wait()
}
