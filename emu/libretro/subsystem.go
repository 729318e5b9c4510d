package libretro

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
)

// This file is the part of a linked pair that runs in the core's process.

// ErrCannotLink is wrapped by the error for a core that was to link two consoles, and cannot.
var ErrCannotLink = errors.New("cannot link two consoles")

// A subsystem as libretro.h describes it.
type (
	subsystemInfo struct {
		_, ident  *byte
		games     *subsystemGame
		count, id uint32
	}
	subsystemGame struct {
		_, extensions *byte
		needFullpath  bool
		memories      *subsystemMemory
		count         uint32
	}
	subsystemMemory struct {
		_  *byte
		id uint32 // its low byte is the kind, such as memoryBattery
	}
)

// subsystem is a way of a core's to load several games at once.
type subsystem struct {
	ident string
	id    uintptr
	slots []gameSlot
}

// gameSlot is the place of one of those games. An ID of 0 is that of no memory.
type gameSlot struct {
	extensions         []string
	needFullpath       bool
	batteryID, clockID uintptr
}

func (c *core) setSubsystems(first *subsystemInfo) {
	c.subsystems = nil
	terminated(first, func(info *subsystemInfo) {
		s := subsystem{ident: goString(info.ident), id: uintptr(info.id)}
		for _, game := range unsafe.Slice(info.games, info.count) {
			slot := gameSlot{extensions: splitExtensions(goString(game.extensions)), needFullpath: game.needFullpath}
			for _, memory := range unsafe.Slice(game.memories, game.count) {
				switch byte(memory.id) {
				case memoryBattery:
					slot.batteryID = uintptr(memory.id)
				case memoryClock:
					slot.clockID = uintptr(memory.id)
				}
			}
			s.slots = append(s.slots, slot)
		}
		c.subsystems = append(c.subsystems, s)
	})
}

// linkFor returns the subsystem that links two consoles with such a game, or nil. Only its
// name tells it from one that puts two cartridges in one console, as a Sufami Turbo does.
func (c *core) linkFor(ext string) *subsystem {
	for i, s := range c.subsystems {
		if len(s.slots) == 2 && strings.Contains(s.ident, "link") && slices.Contains(s.slots[0].extensions, ext) && c.api.loadSpecial != 0 {
			return &c.subsystems[i]
		}
	}
	return nil
}

// sideOrder is one console of a pair that is to be loaded.
type sideOrder struct {
	Game      string
	Overrides emu.Overrides
	Battery   []byte
	State     []byte
	Clock     int64 // Unix seconds
	Layout    layout
}

// layout describes the core's state of a single console: the size of its buffer, how much of
// that is used, and where the work memory is.
type layout struct{ Size, Used, RAMAt, RAMSize int }

// side is one console of a pair that is loaded.
type side struct {
	layout
	battery battery
	stateAt int // in the core's state of the pair
}

// loadGame gives the core its game, or with order.Sides two, and reports whether it took them.
func (c *core) loadGame(first *gamefile.Content, content *gameInfo, order loadOrder) (bool, error) {
	c.battery = battery{id: memoryBattery, clockID: memoryClock, hasClock: c.quirks.link.hasClock(first)}
	if order.Sides == nil {
		return c.succeeds(c.api.loadGame, addressOf(content)), nil
	}
	link := c.linkFor(first.Ext)
	if link == nil {
		return false, fmt.Errorf("the core %s %w", c.id.Name, ErrCannotLink)
	}
	games := cNew[[2]gameInfo]()
	c.sides = make([]side, len(games))
	for port, slot := range link.slots {
		if err := c.presentSide(&games[port], port, slot, order.Sides[port]); err != nil {
			return false, err
		}
	}
	c.options.imposed = c.quirks.link.options(order.Heard)
	return c.succeeds(c.api.loadSpecial, link.id, addressOf(games), uintptr(len(games))), nil
}

func (c *core) presentSide(info *gameInfo, port int, slot gameSlot, order sideOrder) error {
	game, err := gamefile.OpenWith(order.Game, order.Overrides)
	if err != nil {
		return err
	}
	defer game.Close()
	b := battery{id: slot.batteryID, clockID: slot.clockID, hasClock: c.quirks.link.hasClock(game), ahead: c.switchedOn - order.Clock}
	if b.clockID == 0 {
		b.clockID = c.quirks.link.clockIDs[port]
	}
	if b.hasClock && c.quirks.link.losesClock {
		return fmt.Errorf("the core %s %w with a clock in the cartridge, as %s has: use SameBoy", c.id.Name, ErrCannotLink, game.MainName())
	}
	c.sides[port] = side{layout: order.Layout, battery: b}
	// The two files may have one name.
	path, err := game.Place(filepath.Join(workDir(c.scratch), fmt.Sprint("game", port+1)))
	if err != nil {
		return err
	}
	info.path = cString(path)
	if slot.needFullpath {
		return nil
	}
	data, err := game.Bytes()
	info.data, info.size = cBytes(data), uintptr(len(data))
	return err
}

// finishLoad does what linking needs once the core can save its state.
func (c *core) finishLoad(ext string, order loadOrder, result *loaded) error {
	result.Links = c.info.CanSave && c.linkFor(ext) != nil
	if order.Measure && c.info.CanSave {
		result.Layout = c.measure()
	}
	if c.sides == nil {
		return nil
	}
	c.sides[1].stateAt = c.sides[0].Used
	c.separable = c.sides[0].Used > 0 && c.measure().Used == c.sides[0].Used+c.sides[1].Used
	result.Separable = c.separable
	if !c.separable {
		return nil
	}
	for port, side := range order.Sides {
		if len(side.State) > 0 {
			if err := c.restoreSide(port, side.State); err != nil {
				return fmt.Errorf("player %d's console: %w", port+1, err)
			}
		}
	}
	return nil
}

// measure finds the layout of the core's state by trying. It spoils the work memory of a
// single console. The state of a pair is taken apart only if it is as long as its two
// consoles' together.
func (c *core) measure() layout {
	l := layout{Size: len(c.own)}
	ram := c.memory(memoryWork)
	if c.sides != nil {
		ram = nil
	}
	_, _ = rand.NewChaCha8([32]byte{}).Read(ram) // it never fails
	zeros, ones := make([]byte, l.Size), bytes.Repeat([]byte{0xFF}, l.Size)
	for _, state := range [][]byte{zeros, ones} {
		if !c.succeeds(c.api.serialize, addressOf(&state[0]), uintptr(l.Size)) {
			return layout{}
		}
	}
	for l.Used = l.Size; l.Used > 0 && zeros[l.Used-1] != ones[l.Used-1]; {
		l.Used--
	}
	if at := bytes.Index(zeros, ram); at >= 0 {
		l.RAMAt, l.RAMSize = at, len(ram)
	}
	return l
}

// restoreSide puts a single console's state into a pair. That console keeps its own time.
func (c *core) restoreSide(port int, data []byte) error {
	side := &c.sides[port]
	s, err := parseState(data)
	if err != nil {
		return err
	}
	if string(s.core) != c.id.Name || len(s.own) != side.Size {
		return errors.New("its state is from another core, or another version of it")
	}
	if err := c.serialize(); err != nil {
		return err
	}
	copy(c.own[side.stateAt:], s.own[:side.Used])
	if !c.succeeds(c.api.unserialize, addressOf(&c.own[0]), uintptr(len(c.own))) {
		return fmt.Errorf("the core %s refused its state", c.id.Name)
	}
	b := &side.battery
	all, _ := c.memoryOf(b)
	copy(all, s.battery)
	copy(c.clockOf(b), s.clock)
	b.ahead = c.switchedOn - s.switchedOn - int64(float64(s.frames)/c.info.FrameRate)
	c.quirks.link.moveClock(b, c.clockOf(b), b.ahead)
	return nil
}

// saveSide appends the state of one console of a pair, as a single console saves it.
func (c *core) saveSide(buf []byte, side *side) ([]byte, error) {
	if !c.separable {
		return nil, fmt.Errorf("the core %s cannot save one linked console without the other", c.id.Name)
	}
	if err := c.serialize(); err != nil {
		return nil, err
	}
	b, own := &side.battery, make([]byte, side.Size)
	copy(own, c.own[side.stateAt:][:side.Used])
	all, _ := c.memoryOf(b)
	clock := slices.Clone(c.clockOf(b))
	c.quirks.link.moveClock(b, clock, -b.ahead)
	return state{core: []byte(c.id.Name), switchedOn: c.switchedOn - b.ahead, frames: c.frames, battery: all, clock: clock, own: own}.appendTo(buf), nil
}

// sidesMemory returns each console's work memory, which cores show only in a pair's state.
func (c *core) sidesMemory() [][]byte {
	if !c.separable || c.serialize() != nil {
		return nil
	}
	c.ram = c.ram[:0]
	for _, side := range c.sides {
		c.ram = append(c.ram, c.own[side.stateAt+side.RAMAt:][:side.RAMSize])
	}
	return c.ram
}

// appendSides appends the cartridges' memories of a pair to its state, and restoreSides
// puts them back.
func (c *core) appendSides(buf []byte) []byte {
	for i := range c.sides {
		all, _ := c.memoryOf(&c.sides[i].battery)
		buf = append(append(buf, all...), c.clockOf(&c.sides[i].battery)...)
	}
	return buf
}

func (c *core) restoreSides(data []byte) {
	for i := range c.sides {
		all, _ := c.memoryOf(&c.sides[i].battery)
		data = data[copy(all, data):]
		data = data[copy(c.clockOf(&c.sides[i].battery), data):]
	}
}

// askSide answers opSave, opRAM or opBattery for one console of a pair.
func (c *core) askSide(buf []byte, port, question byte) ([]byte, error) {
	side := &c.sides[port]
	switch op(question) {
	case opSave:
		return c.saveSide(buf, side)
	case opBattery:
		return c.appendSave(buf, &side.battery), nil
	}
	if ram := c.sidesMemory(); ram != nil {
		buf = append(buf, ram[port]...)
	}
	return buf, nil
}
