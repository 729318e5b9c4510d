package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// Link is a way to join two handhelds over the network.
type Link string

// The ways.
const (
	// Mirror runs both consoles on both machines, and only pads cross.
	Mirror Link = "mirror"
	// Cable runs each console on its owner's machine, and the serial bytes cross.
	Cable Link = "cable"
)

const (
	// offerKey keeps an offer, by which a latecomer knows that it is one.
	offerKey = "link"
	// handshakeFor is how long the other player may say nothing, while looking for a cartridge.
	handshakeFor = time.Minute
	lookEvery    = 20 * time.Millisecond
)

var (
	errPartnerGone = errors.New("the other player has left, or is out of reach")
	errLatecomer   = errors.New("linked handhelds cannot be joined or watched once they run: the host can start again")
)

// linkFor returns how the players of a game are joined, or "" if they share one console.
func (c *Config) linkFor(game *Game, rules Rules) (Link, error) {
	switch {
	case c.builtIn(game) && rules.seats() == 2:
		return cmp.Or(rules.Link, Mirror), nil
	case rules.Link != "":
		return "", errors.New("--link joins two Neo Geo Pockets, so it needs such a cartridge, two seats and no --core")
	}
	return "", nil
}

// linkedRun is this machine's part in one start of a room whose players each have a handheld.
type linkedRun struct {
	*Session
	state *lobby.State
	start *lobby.Start
	clock time.Time
	seat  int // -1 for a watcher
	mine  handheld
	slot  *saves.Slot // of this player's own save

	talk   handshake
	outbox [][]byte
	games  [2]*Game // by seat, once found
	seats  []lockstep.Seat
	paused bool
}

func (s *Session) playLinked(ctx context.Context, state *lobby.State) (done bool, err error) {
	start := state.Start
	if s.opening, err = parseOpening(start); err != nil {
		return false, err
	}
	if len(start.Seats) != 2 {
		return false, fmt.Errorf("the host's start has %d seats, and a link joins two", len(start.Seats))
	}
	l := &linkedRun{
		Session: s, state: state, start: start, clock: s.opening.Clock,
		mine: handheld{game: s.game, language: s.config.Language}, talk: handshake{seq: start.Seq, seats: start.Seats},
	}
	s.running = true
	defer func() { s.running = false }()
	done, err = l.play(ctx)
	switch {
	case errors.Is(err, node.ErrEnded), ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return false, nil
	case err != nil && l.seat < 0 && !s.config.Unattended:
		s.sittingOut = err // the cartridge is sound, and stays in for the next start
		return false, nil
	}
	return done, err
}

func (l *linkedRun) play(ctx context.Context) (done bool, err error) {
	if err := l.look(); err != nil {
		return false, err
	}
	l.seat = slices.IndexFunc(l.seats, func(s lockstep.Seat) bool { return s.Mine })
	switch persons := l.start.Seats; {
	case l.seat < 0 && (persons[0] == persons[1] || slices.Contains(persons, "")):
		return false, errors.New("only one machine plays, and nobody can follow it: the host can start again, with --seats 1 to be watched")
	case l.seat < 0 && slices.Contains(persons, l.room.Self()):
		return false, errLatecomer
	case l.seat < 0:
		return l.watch(ctx)
	case persons[0] == persons[1]:
		m, err := l.config.sideBySide(l.mine.game, l.mine.game, l.clock)
		if err != nil {
			return false, err
		}
		return l.playOwn(ctx, m, 2, nil)
	}
	l.slot = l.config.ownSlot(l.mine.game)
	save, err := l.config.loadSave(l.slot)
	if err != nil {
		return false, err
	}
	l.mine.save = save.Battery
	console, err := l.mine.open(l.clock)
	if err != nil {
		return false, err
	}
	err = l.shakeHands(ctx, console.Info().Version)
	if err == nil && l.talk.link() == Mirror {
		var p *pair
		if p, err = l.openMirror(l.seat); err == nil {
			return l.mirror(ctx, p)
		}
	} else if err == nil {
		l.explainCable()
		var c *cabled
		if c, err = l.plugIn(ctx, console); err == nil {
			return l.playCabled(ctx, c)
		}
	}
	if errors.Is(err, node.ErrEnded) || ctx.Err() != nil {
		return false, cmp.Or(ctx.Err(), err)
	}
	if l.release(); l.start.Seats[1-l.seat] != "" {
		l.warnUnplugged(err)
	}
	m := newMatch(&l.config, console)
	m.keepSave(console, l.slot)
	h := header(describeConsole(l.mine.game, console, nil), power{clock: l.clock}, nil)
	if err := l.record(m, h, l.state); err != nil {
		return false, err
	}
	return l.playOwn(ctx, m, 1, nil)
}

// release hands this machine's seat to the game, which unplugs the other end.
func (l *linkedRun) release() { l.room.Play(l.start, lockstep.Game{}).Stop() }

func (l *linkedRun) warnUnplugged(cause error) {
	l.update(func(status *Status) { status.Link = "" })
	l.config.warn(fmt.Sprintf("the cable is unplugged, and your console plays on until the next start: %v", cause))
}

// look attends to the session and reads the run's seats. It returns node.ErrEnded
// once the run is over.
func (l *linkedRun) look() error {
	l.attend()
	status := l.room.Status()
	if !sameStart(l.start, status.Start) {
		return node.ErrEnded
	}
	l.seats, l.paused = status.Seats, status.PausedBy != ""
	return nil
}

// seated reports whether both players had their seats at the last look.
func (l *linkedRun) seated() bool {
	return l.seats[0].Held && l.seats[1].Held && (l.seat < 0 || l.seats[l.seat].Mine)
}

// await returns once try reports true or fails, a player is gone, or the run is over.
func (l *linkedRun) await(ctx context.Context, try func() (bool, error)) error {
	for {
		changed := l.room.Changed()
		if err := cmp.Or(ctx.Err(), l.look()); err != nil {
			return err
		}
		if done, err := try(); done || err != nil {
			return err
		}
		if !l.seated() {
			return errPartnerGone
		}
		select {
		case <-changed:
		case <-time.After(lookEvery):
		case <-ctx.Done():
		}
	}
}

// listen hears the room's new messages, and reports whether there were any.
func (l *linkedRun) listen() (bool, error) {
	l.mail = append(l.mail, l.room.Messages()...)
	if err := l.look(); err != nil {
		return false, err // they may be about the next start
	}
	mail := l.mail
	l.mail = nil
	for _, m := range mail {
		if m.Key == traitsKey {
			continue
		}
		if err := l.talk.hear(m.From, m.Data); err != nil {
			return false, err
		}
	}
	return len(mail) > 0, nil
}

// shakeHands talks with the other player until the link is chosen.
func (l *linkedRun) shakeHands(ctx context.Context, version string) error {
	game := l.mine.game
	if err := l.room.Keep(offerKey, l.talk.writeOffer(offer{game.Title, game.Hash, version, l.mine.language})); err != nil {
		return err
	}
	l.games[l.seat] = game
	answered, heardAt := false, time.Now()
	return l.await(ctx, func() (bool, error) {
		heard, err := l.listen()
		if heard {
			heardAt = time.Now()
		}
		if theirs := l.talk.sides[1-l.seat].offer; theirs != nil && !answered {
			answered, l.outbox = true, l.talk.writeAnswer(l.consider(ctx, theirs, version), l.mine.save)
			heardAt = time.Now()
		}
		for err == nil && len(l.outbox) > 0 {
			if err = l.room.Send(l.outbox[0]); err == nil {
				l.outbox = l.outbox[1:]
			}
		}
		if errors.Is(err, node.ErrBusy) {
			err = nil
		}
		if time.Since(heardAt) > handshakeFor {
			err = errors.New("the other player's console has not answered")
		}
		return l.talk.link() != "", err
	})
}

// consider works out whether this machine can run the other's console too.
func (l *linkedRun) consider(ctx context.Context, theirs *offer, version string) refusal {
	switch {
	case l.setup.Link != Mirror || l.config.Link == Cable:
		return wantsCable
	case theirs.version != version:
		return otherVersion
	case len(l.mine.save) > MaxLinkedSave:
		return saveTooLarge
	}
	var err error
	if l.games[1-l.seat], err = l.config.findGame(ctx, l.mine.game, theirs.title, theirs.hash); err != nil {
		l.config.warn(fmt.Sprintf("the link is by cable, which distance slows down: %s plays %q, and %v", l.name(1-l.seat), theirs.title, err))
		return lacksCartridge
	}
	return canMirror
}

func (l *linkedRun) name(seat int) string {
	member, _ := l.state.Member(l.start.Seats[seat])
	return member.Name
}

// explainCable says why there is no mirror, unless that was asked for or has been said.
func (l *linkedRun) explainCable() {
	mine, theirs, name := l.talk.sides[l.seat], l.talk.sides[1-l.seat], l.name(1-l.seat)
	var cause string
	switch {
	case mine.refusal == wantsCable:
		return
	case theirs.refusal == wantsCable:
		cause = name + " has asked for that"
	case theirs.refusal == lacksCartridge:
		cause = fmt.Sprintf("%s does not have your cartridge, %s", name, describeGame(mine.offer.title, mine.offer.hash))
	case theirs.refusal == otherVersion:
		cause = fmt.Sprintf("%s's console is version %q, and yours %q", name, theirs.offer.version, mine.offer.version)
	case theirs.refusal == saveTooLarge || mine.refusal == saveTooLarge:
		cause = fmt.Sprintf("a save is over the limit of %d MiB", MaxLinkedSave>>20)
	default:
		return
	}
	l.config.warn("the link is by cable, which distance slows down: " + cause)
}

// playOwn plays consoles that no other machine runs. each, if set, is called before every frame.
func (l *linkedRun) playOwn(ctx context.Context, m *match, locals int, each func()) (done bool, err error) {
	if err = m.begin(0, nil); err == nil {
		l.config.report(Event{Kind: Started, Seat: l.seat})
		err = l.runOn(ctx, m, stint{seats: 2, first: l.seat, locals: locals}, each)
	}
	return l.conclude(m, 0, err)
}

// runOn runs frames in real time and without waiting for anybody, until the run is over.
func (l *linkedRun) runOn(ctx context.Context, m *match, s stint, each func()) error {
	s.pace = m.realTime()
	s.between = func(ctx context.Context) error {
		l.update(func(status *Status) { status.Playing, status.Frame = true, m.next })
		err := l.look()
		for err == nil && l.paused && s.pace.wait(ctx) {
			err = l.look()
		}
		if each != nil && err == nil {
			each()
		}
		return err
	}
	_, err := m.runAlone(ctx, s)
	return err
}

func (l *linkedRun) conclude(m *match, rollbacks int, err error) (done bool, _ error) {
	err = m.conclude(err, rollbacks)
	return err == nil && l.config.Frames > 0 && m.confirmed.frames >= l.config.Frames, err
}
