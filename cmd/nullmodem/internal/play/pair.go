package play

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
)

// handheld is what one player brings to a link.
type handheld struct {
	game     *Game
	save     []byte
	language ngpc.Language
}

func (h handheld) open(clock time.Time) (*ngpc.Console, error) {
	if !h.game.handheld() {
		return nil, fmt.Errorf("%s is no Neo Geo Pocket cartridge, and only those can be linked", describeGame(h.game.Title, h.game.Hash))
	}
	console, err := ngpc.New(ngpc.Config{Cartridge: h.game.file.Data, Battery: h.save, Language: h.language, Clock: clock})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.game.file.Path, err)
	}
	return console, nil
}

// pair is two linked handhelds as one console. A seat that is handed to the game
// unplugs the cable, so every machine and every replay does that in the same frame.
type pair struct {
	*ngpc.Pair
	games [2]*Game
	// own has the ports whose consoles are this machine's players'. Another's may
	// crash or be switched off, and the game goes on.
	own     []int
	stalled bool
}

func openPair(both [2]handheld, clock time.Time, own ...int) (*pair, error) {
	first, err := both[0].open(clock)
	if err != nil {
		return nil, err
	}
	second, err := both[1].open(clock)
	if err != nil {
		return nil, err
	}
	p := &pair{Pair: ngpc.Link(first, second), games: [2]*Game{both[0].game, both[1].game}, own: own}
	if len(own) == 1 {
		p.Show(ngpc.View(own[0]))
	}
	return p, nil
}

func (p *pair) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	if slices.ContainsFunc(pads, func(pad emu.Pad) bool { return pad.Vacant }) {
		p.Unplug()
	}
	frame, err := p.Pair.Step(pads, want)
	if errors.Is(err, ngpc.ErrStopped) {
		err = nil // that counts only in a confirmed frame: see stopped
	}
	return frame, err
}

// stopped says why one of this machine's own consoles has stopped, if one has.
func (p *pair) stopped() error {
	for _, port := range p.own {
		if err := p.Console(port).Stopped(); err != nil {
			return fmt.Errorf("player %d's %s: %w", port+1, p.games[port].Title, err)
		}
	}
	return nil
}

// warnStalled says, once, that one of this machine's own consoles cannot send.
func (p *pair) warnStalled(warn func(string)) {
	for _, port := range p.own {
		if !p.stalled && p.Console(port).Port().Stalled() > stallCycles {
			p.stalled = true
			warn(stallWarning)
		}
	}
}

// RAM returns that of the consoles which are shown.
func (p *pair) RAM() ([]byte, error) {
	if len(p.own) == 1 {
		return p.Console(p.own[0]).RAM()
	}
	return p.Pair.RAM()
}

func (p *pair) header(clock time.Time) recording.Header {
	h := header(describeConsole(p.games[0], p, nil), power{clock: clock}, make([]string, 2))
	h.Second, h.SecondTitle = p.games[1].Hash, p.games[1].Title
	return h
}

// sideBySide makes a match of two handhelds that are both played on this machine.
func (c *Config) sideBySide(first, second *Game, clock time.Time) (*match, error) {
	if c.Core != "" {
		return nil, errors.New("only the built-in Neo Geo Pocket has a link port: leave out --core")
	}
	both := [2]handheld{{game: first, language: c.Language}, {game: second, language: c.Language}}
	slots := [2]*saves.Slot{c.ownSlot(first), c.ownSlot(second)}
	if first.Hash == second.Hash && second.file != nil {
		slots[1] = c.store().Second(c.saved(second))
	}
	for port, slot := range slots {
		save, err := c.loadSave(slot)
		if err != nil {
			return nil, err
		}
		both[port].save = save.Battery
	}
	p, err := openPair(both, clock, 0, 1)
	if err != nil {
		return nil, err
	}
	m := newMatch(c, p)
	for port, slot := range slots {
		m.keepSave(p.Console(port), slot)
	}
	if c.Record != "" {
		err = m.record(p.header(clock))
	}
	return m, err
}
