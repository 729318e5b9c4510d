package linked

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/node"
)

// This file is a player's part in a meeting, up to the first frame.

// Link talks with the other player, and returns the console to play: a *[Pair] for a mirror,
// or else this player's own with a cable in it. own is that console, or nil for a mirror.
func (m *Meeting) Link(ctx context.Context) (console, own emu.Console, err error) {
	brought := m.Mine.State != nil
	if own, err = m.Mine.Open(m.Emulator); err != nil {
		return nil, nil, err
	}
	if brought && m.Mine.State == nil {
		m.Warn("your game starts again from its save, since it was running on another core or with other options")
	}
	version, hasCable := own.Info().Version, HasCable(own)
	state, err := own.Save(nil)
	if err = errors.Join(err, own.Close()); err != nil {
		return nil, nil, err
	}
	if err := m.shakeHands(ctx, version, state); err != nil {
		return nil, nil, err
	}
	if m.talk.way() == Mirror {
		p, err := m.openMirror()
		if err != nil {
			return nil, nil, err
		}
		return p, nil, nil
	}
	cause := m.whyNoMirror()
	if !hasCable {
		return nil, nil, fmt.Errorf("%s links only in a mirror, where each machine runs both consoles, and %s", m.Emulator.Name, cmp.Or(cause, "you have asked for the cable"))
	}
	if cause != "" {
		m.Warn("the link is by cable, which distance slows down: " + cause)
	}
	if own, err = m.Mine.Open(m.Emulator); err != nil {
		return nil, nil, err
	}
	if console, err = m.plugIn(ctx, own); err != nil {
		return nil, nil, errors.Join(err, own.Close())
	}
	return console, own, nil
}

// shakeHands says all that this player has to. state is that of the player's console.
func (m *Meeting) shakeHands(ctx context.Context, version string, state []byte) error {
	mine := offer{m.Mine.Title, m.Mine.Hash, m.Mine.Game.Ext, version, m.Mine.Language, rand.Uint64()}
	if err := m.Room.Keep(offerKey, m.talk.writeOffer(mine)); err != nil {
		return err
	}
	m.games[m.seat] = m.Mine.Game
	theirs := &m.talk.sides[1-m.seat]
	if err := m.exchange(ctx, nil, func() bool { return theirs.offer != nil }); err != nil {
		return err
	}
	m.ledger = openLedger(m.Home, journalName(m.Mine.Hash, m.talk.seats[1-m.seat], theirs.offer.hash), m.Mine.Save)
	why, separable := m.consider(ctx, version, state)
	if err := m.exchange(ctx, [][]byte{m.talk.writeAnswer(why, m.ledger.Kept)}, m.talk.answered); err != nil {
		return err
	}
	caughtUp, err := m.ledger.catchUp(theirs.kept, m.partner())
	if caughtUp && err == nil {
		m.Warn(fmt.Sprintf("%s has kept the trade that was cut off last time, so your save now has it too, and your game starts from there", m.partner()))
		m.Mine.Save, m.Mine.State = m.ledger.save, nil
		state, err = m.freshState()
	}
	if err != nil || !m.talk.agreed() {
		return err
	}
	m.ledger.begin(mine.random ^ theirs.offer.random)
	if !separable && m.Mine.State != nil {
		m.Warn(fmt.Sprintf("your game starts again from its save, since %s cannot link a game that is running", m.Emulator.Name))
	}
	// Even a console that has just been switched on goes as a state, since its RAM may be random.
	described := m.Mine
	described.State = nil
	if separable {
		described.State = state
	}
	return m.exchange(ctx, m.talk.writeConsole(described), func() bool { return m.talk.way() != "" })
}

func (m *Meeting) freshState() ([]byte, error) {
	own, err := m.Mine.Open(m.Emulator)
	if err != nil {
		return nil, err
	}
	defer own.Close()
	return own.Save(nil)
}

// exchange sends messages, and listens until enough has been heard.
func (m *Meeting) exchange(ctx context.Context, outbox [][]byte, enough func() bool) error {
	heardAt := time.Now()
	return m.await(ctx, func() (bool, error) {
		heard, err := m.listen()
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
		return len(outbox) == 0 && enough(), err
	})
}

// consider works out whether this machine can run the other's console too, by trying. separable
// says that the pair can start from its consoles' states.
func (m *Meeting) consider(ctx context.Context, version string, state []byte) (_ refusal, separable bool) {
	theirs := &m.talk.sides[1-m.seat]
	switch {
	case m.WantsCable:
		return wantsCable, false
	case theirs.offer.version != version:
		return otherVersion, false
	case max(len(m.Mine.Save), len(state)) > maxSave:
		return saveTooLarge, false
	}
	m.games[1-m.seat], m.obstacle = m.Find(ctx, theirs.offer.title, theirs.offer.hash)
	if m.obstacle != nil {
		return lacksCartridge, false
	}
	var both [2]Handheld
	both[m.seat], both[1-m.seat] = m.Mine, theirs.cartridge(m.games[1-m.seat])
	both[m.seat].State = state
	p, err := OpenPair(m.Emulator, both, m.Warn, m.seat)
	if err != nil {
		m.obstacle = err
		return cannotRun, false
	}
	defer p.Close()
	return canMirror, p.Consoles[m.seat].Info().CanSave
}

func (m *Meeting) partner() string {
	member, _ := m.State.Member(m.State.Start.Seats[1-m.seat])
	return member.Name
}

// whyNoMirror is empty if this player has asked for the cable.
func (m *Meeting) whyNoMirror() string {
	const remedy = "Games are never sent: for a mirror, add %s own copy to the library or to --games, or both play the same game. The host then starts again"
	switch mine, theirs := m.talk.sides[m.seat], m.talk.sides[1-m.seat]; {
	case mine.refusal == wantsCable:
		return ""
	case mine.refusal == lacksCartridge:
		return fmt.Sprintf("%s plays %q, and %v. "+remedy, m.partner(), theirs.offer.title, m.obstacle, "your")
	case mine.refusal == cannotRun:
		return fmt.Sprintf("%s's console cannot be run here: %v", m.partner(), m.obstacle)
	case theirs.refusal == wantsCable:
		return m.partner() + " has asked for the cable"
	case theirs.refusal == lacksCartridge:
		return fmt.Sprintf("%s does not have your cartridge, %q (hash %.12s). "+remedy, m.partner(), mine.offer.title, mine.offer.hash, "their")
	case theirs.refusal == cannotRun:
		return m.partner() + "'s machine cannot run the two consoles"
	case theirs.refusal == otherVersion:
		return fmt.Sprintf("%s's console is version %q, and yours %q: both need the same", m.partner(), theirs.offer.version, mine.offer.version)
	}
	return fmt.Sprintf("a save is over the limit of %d MiB", maxSave>>20)
}

// openMirror switches on both consoles as their owners described them.
func (m *Meeting) openMirror() (_ *Pair, err error) {
	var both [2]Handheld
	for seat, side := range m.talk.sides {
		if both[seat], err = side.handheld(m.games[seat]); err != nil {
			return nil, err
		}
	}
	var own []int
	if m.seat >= 0 {
		own, both[m.seat].Save = []int{m.seat}, m.Mine.Save
	}
	p, err := OpenPair(m.Emulator, both, m.Warn, own...)
	if err != nil {
		return nil, fmt.Errorf("the other player's console cannot be run here: %w", err)
	}
	return p, nil
}
