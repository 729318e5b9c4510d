package libretro

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
)

// quirks are the ways in which a known core's state fails to decide its game.
type quirks struct {
	// unsafeButtons drive something outside the state, such as a turbo counter.
	unsafeButtons emu.Buttons
	// startsLate: the core finishes setting up in its first frame, and a state
	// restored before that is restored only in part.
	startsLate bool
	// idles: to even out its sound, the core now and then does nothing for a
	// frame, going by counters outside the state. Such a frame is run again.
	idles bool
	// savingRuns: saving runs the console on to a point where it can stop. So
	// that it makes no difference who saves when, every step ends with a save.
	savingRuns bool
	// restoringResets: restoring resets timers that are not in the state. So that it
	// makes no difference who restores when, every step ends with a save and a restore.
	restoringResets bool
	// trimsBattery: once running, the core reports only as much of its battery
	// memory as has been written. A save needs all of it.
	trimsBattery bool
	// writesOnClose: the core keeps the save in its state, and writes it to a file only
	// when the game is closed. NES cores do the same with a Famicom disk.
	writesOnClose bool
	// drawsErrors: the core reports success for a game that it could not load, and then
	// draws the error. Its state is empty in that case only.
	drawsErrors bool
	// mend changes a state just saved that would not restore exactly, and
	// reports whether it did. The core then goes on from the changed state.
	mend func(state []byte, batterySize int) bool
	// profiles: builds with one name and different states differ in the
	// parenthesis that ends their version.
	profiles bool
	// amend changes a state before the core is given it.
	amend func(state []byte)
	// moreRoom is added to the size that the core gives for its state. complete puts there what
	// the core has left out, and prime gives that back to the core before it restores the state.
	moreRoom func(c *core) uintptr
	complete func(state []byte)
	prime    func(c *core, state []byte)
	link     linkQuirks
	// workMemory lists the addresses of the work RAM in a memory map that does
	// not mark it.
	workMemory []uintptr
}

// maxIdle bounds the frames that are run again for the quirk idles.
const maxIdle = 600

func quirksOf(name string) quirks {
	const turbo = emu.X | emu.Y
	switch {
	case name == "Nestopia":
		return quirks{unsafeButtons: turbo | emu.L | emu.R, startsLate: true, amend: amendFamicomHead}
	case name == "Mednafen WonderSwan" || name == "Mednafen VB":
		return quirks{writesOnClose: true}
	case name == "Gambatte" || name == "gambatte":
		return quirks{unsafeButtons: turbo | emu.L | emu.R | emu.L2 | emu.R2, idles: true}
	case name == "SameBoy":
		return quirks{startsLate: true, moreRoom: sameBoyRoom, complete: noteSameBoyButtons, prime: primeSameBoy, link: sameBoyLink}
	case name == "TGB Dual":
		return quirks{link: tgbDualLink}
	case name == "gpSP":
		return quirks{unsafeButtons: turbo}
	case name == "mGBA":
		return quirks{
			unsafeButtons: turbo | emu.L2 | emu.R2 | emu.L3 | emu.R3, // the last two work the light sensor
			amend:         hideMGBASave,
			// The Advance's two RAMs; the Game Boy's two banks, high RAM and the Color's other banks.
			workMemory: []uintptr{0x02000000, 0x03000000, 0xC000, 0xD000, 0xFF80, 0x10000},
		}
	case strings.HasPrefix(name, "Genesis Plus GX"):
		return quirks{restoringResets: true, trimsBattery: true}
	case name == "FinalBurn Neo":
		return quirks{drawsErrors: true}
	case name == "PicoDrive":
		return quirks{trimsBattery: true}
	case strings.HasPrefix(strings.ToLower(name), "bsnes"):
		return quirks{savingRuns: true, profiles: true, mend: restartPadReading}
	}
	return quirks{}
}

// savesEachStep reports whether core.own is always the present state.
func (q quirks) savesEachStep() bool { return q.savingRuns || q.restoringResets }

func (q quirks) fullName(name, version string) string {
	if _, rest, ok := strings.Cut(version, "("); q.profiles && ok {
		profile, _, _ := strings.Cut(rest, ")")
		return name + " " + profile
	}
	return name
}

// buttons returns those that the core may be shown.
func (q quirks) buttons(ext string, o *options) emu.Buttons {
	unsafe := q.unsafeButtons
	if shift := o.find("nestopia_button_shift"); shift != nil && shift.Value == "enabled" {
		// The NES's buttons are then B and Y, and A is a turbo.
		unsafe ^= emu.A | emu.Y
	}
	if ext == "fds" {
		// These turn the disk over. The drive's state has what the core remembers of them.
		unsafe &^= emu.L | emu.R
	}
	return ^unsafe
}

// hideMGBASave hides the battery memory in one of mGBA's states. Finding it
// there, the core would move the game to a private copy, and the memory that it
// shows would fall behind. A state is the console's, of a fixed size, and then
// a list of extras of which the core skips those that it does not know.
func hideMGBASave(state []byte) {
	const (
		advanceSize, gameBoySize = 0x61000, 0x11800
		extraSize                = 16
		end, save, unknown       = 0, 2, 0x7FFFFFFF
	)
	extras := gameBoySize
	if len(state) >= advanceSize && state[3] == 1 { // the top byte of the Advance's magic number
		extras = advanceSize
	}
	for ; extras+extraSize <= len(state); extras += extraSize {
		switch tag := state[extras:]; binary.LittleEndian.Uint32(tag) {
		case end:
			return
		case save:
			binary.LittleEndian.PutUint32(tag, unknown)
		}
	}
}

// restartPadReading mends a state of bsnes-mercury's Balanced or Accuracy
// build. Their frames may end just after the SNES has latched its pads, whose
// shift registers are not in the state. Setting the count of bits read back to
// zero has the next frame latch them again.
func restartPadReading(state []byte, batterySize int) bool {
	const (
		format    = "BST1\x1b\x00\x00\x00"
		profileAt = 584
		readingAt = 142040 // plus the battery memory: two flags, then the count
	)
	if len(state) < readingAt+batterySize+6 || !bytes.HasPrefix(state, []byte(format)) {
		return false
	}
	if profile := string(state[profileAt:][:8]); profile != "Balanced" && profile != "Accuracy" {
		return false
	}
	reading := state[readingAt+batterySize:]
	if count := binary.LittleEndian.Uint32(reading[2:]); reading[0] != 1 || reading[1] != 1 || count < 1 || count > 16 {
		return false
	}
	clear(reading[2:6])
	return true
}
