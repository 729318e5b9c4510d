package libretro

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/wire"
)

// A state has the later version only if it has a [driveState] that is not zero.
const (
	stateVersion = 1
	withDrive    = 2
)

// What a core may say of its states.
const (
	stateIncomplete    = 1 << 0
	stateStartsLate    = 1 << 1
	stateMayGrow       = 1 << 3 // the frontend's promise to allow it
	stateSingleSession = 1 << 4
	knownStateQuirks   = 1<<7 - 1
)

// state is the core's own state with what cores leave out of theirs. It is
// written as its version, these fields in order, and a checksum: few cores
// check what they are given.
type state struct {
	core           []byte // the name
	switchedOn     int64
	frames         uint64
	battery, clock []byte
	own            []byte
	drive          driveState
}

var errDamaged = errors.New("the state is damaged or cut short")

func (s state) appendTo(buf []byte) []byte {
	w := wire.Writer(buf)
	version := byte(stateVersion)
	if s.drive != (driveState{}) {
		version = withDrive
	}
	w.Byte(version)
	w.Bytes(s.core)
	w.Int(s.switchedOn)
	w.Uint(s.frames)
	w.Bytes(s.battery)
	w.Bytes(s.clock)
	w.Bytes(s.own)
	if version == withDrive {
		w.Count(s.drive.disc)
		w.Bool(s.drive.open)
		w.Count(s.drive.closesIn)
		for _, held := range s.drive.held {
			w.Count(int(held))
		}
	}
	w.Fixed(xxh3.Hash(w[len(buf):]))
	return w
}

func parseState(data []byte) (s state, err error) {
	r := wire.NewReader(data)
	version := r.Byte()
	if r.Err() == nil && version != stateVersion && version != withDrive {
		return s, fmt.Errorf("the state is damaged or from a later release: its version is %d, not %d", version, withDrive)
	}
	s.core, s.switchedOn, s.frames = r.Bytes(emu.MaxState), r.Int(), r.Uint()
	s.battery, s.clock, s.own = r.Bytes(emu.MaxState), r.Bytes(emu.MaxState), r.Bytes(emu.MaxState)
	if version == withDrive {
		s.drive = driveState{disc: r.Count(emu.MaxDiscs), open: r.Bool(), closesIn: r.Count(math.MaxUint16)}
		for port := range s.drive.held {
			s.drive.held[port] = emu.Buttons(r.Count(math.MaxUint16))
		}
	}
	if sum := r.Fixed(); r.End() != nil || len(s.own) == 0 || sum != xxh3.Hash(data[:len(data)-8]) {
		return state{}, errDamaged
	}
	return s, nil
}

// prepareStates brings the core to where it can save, and finds out whether it can.
func (c *core) prepareStates() error {
	if c.quirks.startsLate || c.stateQuirks&stateStartsLate != 0 || c.call(c.api.stateSize) == 0 {
		if err := c.run(0); err != nil {
			return err
		}
	}
	c.info.CanSave = c.stateQuirks&(stateIncomplete|stateSingleSession) == 0 && c.serialize() == nil
	if c.quirks.restoringResets {
		return c.settle()
	}
	return nil
}

// serialize leaves the core's own state in c.own.
func (c *core) serialize() error { return c.serializeTo(&c.own) }

func (c *core) serializeTo(own *[]byte) error {
	size := c.call(c.api.stateSize)
	if c.quirks.moreRoom != nil {
		size += c.quirks.moreRoom(c)
	}
	if size > emu.MaxState {
		return fmt.Errorf("the state of the core %s is over %d MiB", c.id.Name, emu.MaxState>>20)
	}
	*own = slices.Grow((*own)[:0], int(size))[:size]
	if size == 0 || !c.succeeds(c.api.serialize, addressOf(&(*own)[0]), size) {
		return fmt.Errorf("the core %s failed to save its state", c.id.Name)
	}
	if c.quirks.complete != nil {
		c.quirks.complete(*own)
	}
	return nil
}

// settle follows everything that moves the console on.
func (c *core) settle() error {
	if !c.quirks.savesEachStep() || !c.info.CanSave {
		return nil
	}
	if err := c.serialize(); err != nil {
		return err
	}
	_, batterySize := c.batteryMemory()
	mended := c.quirks.mend != nil && c.quirks.mend(c.own, batterySize)
	if (mended || c.quirks.restoringResets) && !c.succeeds(c.api.unserialize, addressOf(&c.own[0]), uintptr(len(c.own))) {
		return fmt.Errorf("the core %s refused its own state", c.id.Name)
	}
	return nil
}

func (c *core) cannotSave() error {
	return fmt.Errorf("the core %s cannot save or restore states", c.id.Name)
}

func (c *core) save(buf []byte) ([]byte, error) {
	if !c.info.CanSave {
		return nil, c.cannotSave()
	}
	if !c.quirks.savesEachStep() {
		if err := c.serialize(); err != nil {
			return nil, err
		}
	}
	return c.stateWith(c.own).appendTo(buf), nil
}

// stateWith returns the present state, given the core's own part. It copies no memory.
func (c *core) stateWith(own []byte) state {
	battery, _ := c.batteryMemory()
	if c.sides != nil {
		c.spare = c.appendSides(c.spare[:0])
		battery = c.spare
	}
	return state{[]byte(c.id.Name), c.switchedOn, c.frames, battery, c.memory(memoryClock), own, c.driveState()}
}

func (c *core) restore(data []byte) error {
	if !c.info.CanSave {
		return c.cannotSave()
	}
	s, err := parseState(data)
	if err != nil {
		return err
	}
	if string(s.core) != c.id.Name {
		return fmt.Errorf("the state is from the core %.64q, and this is %q", s.core, c.id.Name)
	}
	return c.putBack(s, true) // cores cast a state to their structures, so it must be aligned
}

// putBack gives the core a state. If viaCopy is set it gets a copy, which becomes c.own.
func (c *core) putBack(s state, viaCopy bool) error {
	if c.net.started {
		return errors.New("no state can be loaded while the console is linked")
	}
	if viaCopy {
		c.incoming = append(c.incoming[:0], s.own...)
		s.own = c.incoming
	}
	if c.quirks.amend != nil {
		c.quirks.amend(s.own)
	}
	undo, err := c.prepareDrive(s.drive)
	if err != nil {
		return err
	}
	if c.quirks.prime != nil {
		c.quirks.prime(c, s.own)
	}
	switchedOn, frames := c.switchedOn, c.frames
	c.setClock(s.switchedOn, s.frames)
	if !c.succeeds(c.api.unserialize, addressOf(&s.own[0]), uintptr(len(s.own))) {
		c.setClock(switchedOn, frames)
		undo()
		return fmt.Errorf("the core %s %s refused the state; all players may need the same version of it", c.id.Name, c.id.Version)
	}
	if viaCopy {
		c.own, c.incoming = c.incoming, c.own
	}
	battery, _ := c.batteryMemory()
	copy(battery, s.battery)
	copy(c.memory(memoryClock), s.clock)
	c.restoreSides(s.battery)
	return nil
}
