// Package linked joins two players' handhelds over the network.
//
// Each starts from its owner's cartridge and save, and no state is ever loaded. At each
// start of the room the two machines hold a [Meeting], in the room's log, and come to one
// of two ways. In a mirror each runs both consoles as a [Pair], and only pads cross. By
// cable each runs its own, and the serial bytes cross on a stream.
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

// Handheld is what one player brings.
type Handheld struct {
	Title, Hash string
	Game        emu.Game
	Save        []byte
	Language    string
}

// Open switches a handheld on.
func (h Handheld) Open(system emu.System, clock time.Time) (emu.Console, error) {
	if !system.Takes(h.Game) {
		return nil, fmt.Errorf("%q is no cartridge for the handheld, and only those can be linked", h.Title)
	}
	return system.Open(emu.Config{Game: h.Game, Battery: h.Save, Language: h.Language, Clock: clock})
}

// Meeting is this machine's part in linking two handhelds for one start. It belongs to
// one goroutine.
type Meeting struct {
	Room  *node.Room
	State *lobby.State // with the start
	// Inbox holds the room's messages that a meeting has read and left for the next.
	Inbox  *[]node.Message
	System emu.Linker
	Clock  time.Time
	Mine   Handheld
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

// Link talks with the other player, and returns the console to play: a *[Pair] for a
// mirror, or else own with a cable in it. own is this player's handheld, switched on.
func (m *Meeting) Link(ctx context.Context, own emu.Console) (emu.Console, error) {
	if err := m.shakeHands(ctx, own.Info().Version); err != nil {
		return nil, err
	}
	if m.talk.way() == Mirror {
		return m.openMirror()
	}
	m.explainCable()
	return m.plugIn(ctx, own)
}

func (m *Meeting) shakeHands(ctx context.Context, version string) error {
	if err := m.Room.Keep(offerKey, m.talk.writeOffer(offer{m.Mine.Title, m.Mine.Hash, version, m.Mine.Language})); err != nil {
		return err
	}
	m.games[m.seat] = m.Mine.Game
	var outbox [][]byte
	answered, heardAt := false, time.Now()
	return m.await(ctx, func() (bool, error) {
		heard, err := m.listen()
		if theirs := m.talk.sides[1-m.seat].offer; theirs != nil && !answered {
			answered, outbox = true, m.talk.writeAnswer(m.consider(ctx, theirs, version), m.Mine.Save)
		}
		if heard {
			heardAt = time.Now()
		}
		for err == nil && len(outbox) > 0 {
			if err = m.Room.Send(outbox[0]); err == nil {
				outbox = outbox[1:]
			}
		}
		if errors.Is(err, node.ErrBusy) {
			err = nil
		}
		if time.Since(heardAt) > handshakeFor {
			err = errors.New("the other player's console has not answered")
		}
		return m.talk.way() != "", err
	})
}

// consider works out whether this machine can run the other's console too.
func (m *Meeting) consider(ctx context.Context, theirs *offer, version string) refusal {
	switch {
	case m.WantsCable:
		return wantsCable
	case theirs.version != version:
		return otherVersion
	case len(m.Mine.Save) > maxSave:
		return saveTooLarge
	}
	var err error
	if m.games[1-m.seat], err = m.Find(ctx, theirs.title, theirs.hash); err != nil {
		m.Warn(fmt.Sprintf("the link is by cable, which distance slows down: %s plays %q, and %v", m.partner(), theirs.title, err))
		return lacksCartridge
	}
	return canMirror
}

func (m *Meeting) partner() string {
	member, _ := m.State.Member(m.State.Start.Seats[1-m.seat])
	return member.Name
}

// explainCable says why there is no mirror, unless that was asked for or has been said.
func (m *Meeting) explainCable() {
	mine, theirs := m.talk.sides[m.seat], m.talk.sides[1-m.seat]
	var cause string
	switch {
	case mine.refusal == wantsCable:
		return
	case theirs.refusal == wantsCable:
		cause = m.partner() + " has asked for that"
	case theirs.refusal == lacksCartridge:
		cause = fmt.Sprintf("%s does not have your cartridge, %q (hash %.12s)", m.partner(), mine.offer.title, mine.offer.hash)
	case theirs.refusal == otherVersion:
		cause = fmt.Sprintf("%s's console is version %q, and yours %q", m.partner(), theirs.offer.version, mine.offer.version)
	case theirs.refusal == saveTooLarge || mine.refusal == saveTooLarge:
		cause = fmt.Sprintf("a save is over the limit of %d MiB", maxSave>>20)
	default:
		return
	}
	m.Warn("the link is by cable, which distance slows down: " + cause)
}

// openMirror switches on both consoles as their owners described them.
func (m *Meeting) openMirror() (*Pair, error) {
	var both [2]Handheld
	for seat, side := range m.talk.sides {
		save, err := side.save()
		if err != nil {
			return nil, err
		}
		both[seat] = Handheld{side.offer.title, side.offer.hash, m.games[seat], save, side.offer.language}
	}
	var own []int
	if m.seat >= 0 {
		own = []int{m.seat}
	}
	p, err := OpenPair(m.System, both, m.Clock, m.Warn, own...)
	if err != nil {
		return nil, fmt.Errorf("the other player's console cannot be run here: %w", err)
	}
	return p, nil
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
