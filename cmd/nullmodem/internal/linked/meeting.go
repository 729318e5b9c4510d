// Package linked joins two players' handhelds over the network.
//
// Each is its owner's, with the owner's cartridge and save, and is never replaced. At each
// start of the room the two machines hold a [Meeting], in the room's log, and come to one
// of two ways. In a mirror each runs both consoles as a [Pair], and only pads cross. By
// cable each runs its own, and the serial bytes cross on a stream.
//
// While a mirror runs, a [Saver] on each machine keeps the two saves from the same frame.
package linked

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// Way is how two handhelds are joined.
type Way string

// The ways.
const (
	Mirror Way = "mirror"
	Cable  Way = "cable"
	// Off has the players share one console.
	Off Way = "off"
)

const (
	// offerKey keeps an offer, by which a latecomer knows that it is one.
	offerKey = "link"
	// handshakeFor is how long the other player may say nothing, while looking for a cartridge.
	handshakeFor = time.Minute
	lookEvery    = 20 * time.Millisecond
)

// ErrPartnerGone is why a cable is unplugged when the other player has lost their seat.
var ErrPartnerGone = errors.New("the other player has left, or is out of reach")

var errLatecomer = errors.New("linked handhelds cannot be joined or watched once they run: the host can start again")

// Meeting is this machine's part in linking two handhelds for one start. It belongs to
// one goroutine.
type Meeting struct {
	Room  *node.Room
	State *lobby.State // with the start
	// Inbox holds the room's messages that a meeting has read and left for the next.
	Inbox    *[]node.Message
	Emulator Emulator
	// Mine is this player's handheld, and Home has its save. The meeting keeps Mine up to date.
	Mine Handheld
	Home Home
	// WantsCable rules out a mirror.
	WantsCable bool

	// Find returns the other player's cartridge, if this machine has it.
	Find func(ctx context.Context, title, hash string) (emu.Game, error)
	Warn func(text string)
	// Unplugged is told, once, why a cable that was in is out.
	Unplugged func(cause error)

	seat  int // -1 for a watcher
	seats []lockstep.Seat
	talk  handshake
	games [2]emu.Game // by seat, once found
	cable *cabled

	// obstacle is why this machine cannot mirror.
	obstacle error
	ledger   *ledger
	saver    *Saver
}

// Seat returns this machine's seat, or -1 if it watches. It must be called first.
func (m *Meeting) Seat() (int, error) {
	persons := m.State.Start.Seats
	if len(persons) != 2 {
		return -1, fmt.Errorf("the host's start has %d seats, and a link joins two", len(persons))
	}
	if _, err := m.Look(); err != nil {
		return -1, err
	}
	m.talk = handshake{seq: m.State.Start.Seq, seats: persons}
	m.seat = slices.IndexFunc(m.seats, func(s lockstep.Seat) bool { return s.Mine })
	switch {
	case m.seat < 0 && (persons[0] == persons[1] || slices.Contains(persons, "")):
		return -1, errors.New("only one machine plays, and nobody can follow it: the host can start again, with --seats 1 to be watched")
	case m.seat < 0 && slices.Contains(persons, m.Room.Self()):
		return -1, errLatecomer
	}
	return m.seat, nil
}

// Look reads how the room stands, and unplugs a cable whose other end has lost its seat.
// It returns node.ErrEnded once the game is over.
func (m *Meeting) Look() (paused bool, err error) {
	status := m.Room.Status()
	if start := m.State.Start; status.Start == nil || status.Start.Seq != start.Seq || status.Start.Seed != start.Seed {
		return false, node.ErrEnded
	}
	m.seats = status.Seats
	if m.cable != nil && !m.seated() {
		m.cable.unplug(ErrPartnerGone)
	}
	return status.PausedBy != "", nil
}

// seated reports whether both players had their seats at the last look.
func (m *Meeting) seated() bool {
	return m.seats[0].Held && m.seats[1].Held && (m.seat < 0 || m.seats[m.seat].Mine)
}

// await returns once try reports true or fails, a player is gone, or the game is over.
func (m *Meeting) await(ctx context.Context, try func() (bool, error)) error {
	for {
		changed := m.Room.Changed()
		_, err := m.Look()
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if done, err := try(); done || err != nil {
			return err
		}
		if !m.seated() {
			return ErrPartnerGone
		}
		select {
		case <-changed:
		case <-time.After(lookEvery):
		case <-ctx.Done():
		}
	}
}

// listen hears the room's new messages, and reports whether there were any.
func (m *Meeting) listen() (bool, error) {
	*m.Inbox = append(*m.Inbox, m.Room.Messages()...)
	if _, err := m.Look(); err != nil {
		return false, err // they may be about the next start
	}
	messages := *m.Inbox
	*m.Inbox = nil
	for _, message := range messages {
		if message.Key != "" && message.Key != offerKey {
			continue
		}
		if err := m.talk.hear(message.From, message.Data); err != nil {
			return false, err
		}
	}
	return len(messages) > 0, nil
}

// Watch follows the players' talk from its start, and returns their mirror.
func (m *Meeting) Watch(ctx context.Context) (*Pair, error) {
	before := handshake{seq: m.talk.seq, seats: m.talk.seats}
	for _, kept := range m.Room.Kept() {
		if kept.Key == offerKey {
			_ = before.hear(kept.From, kept.Data) // one that is malformed only counts as no offer
		}
	}
	err := m.await(ctx, func() (bool, error) {
		_, err := m.listen()
		for seat, side := range before.sides {
			if side.offer != nil && m.talk.sides[seat].offer == nil && !errors.Is(err, node.ErrEnded) {
				err = errLatecomer
			}
		}
		return m.talk.way() != "", err
	})
	if err != nil {
		return nil, err
	}
	if m.talk.way() == Cable {
		return nil, errors.New("the players are linked by cable, which cannot be watched")
	}
	for seat, side := range m.talk.sides {
		if m.games[seat], err = m.Find(ctx, side.offer.title, side.offer.hash); err != nil {
			return nil, err
		}
	}
	return m.openMirror()
}
