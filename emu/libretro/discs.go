package libretro

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
	"github.com/nullmodem-net/nullmodem/internal/printable"
)

// traySeconds is how long a tray stays open. A game notices a new disc only by seeing it open.
const traySeconds = 2

var _ emu.DiscChanger = (*Console)(nil)

// Discs is as in [emu.DiscChanger].
func (c *Console) Discs() []string { return slices.Clone(c.loaded.Discs) }

// Disc is as in [emu.DiscChanger].
func (c *Console) Disc() (disc int, err error) {
	err = c.child.ask(opDisc, true, &disc)
	if disc < 0 || disc >= len(c.loaded.Discs) {
		disc = -1
	}
	return disc, err
}

// Insert is as in [emu.DiscChanger].
func (c *Console) Insert(disc int) error {
	if disc < 0 || disc >= len(c.loaded.Discs) {
		return fmt.Errorf("the game has no disc %d to change to", disc+1)
	}
	return c.child.ask(opInsert, disc, new(bool))
}

// diskControl is a retro_disk_control_callback.
type diskControl struct{ setEjected, ejected, index, setIndex, count, _, _ uintptr }

// diskControlExt is a retro_disk_control_ext_callback.
type diskControlExt struct {
	diskControl
	_, _, label uintptr
}

// drive is a core's disc drive, in the child process.
type drive struct {
	diskControlExt
	discs    int // that the disk control changes among, or none
	closesIn int // frames
	// sides counts those of a Famicom disk that is turned by changing the core's state.
	sides int
	// turningButtons are those on which the core turns a disk by itself.
	turningButtons emu.Buttons
}

// driveState is what a state holds of the drive, since cores keep some of it outside their
// own. It is zero while the first disc is in.
type driveState struct {
	disc     int
	open     bool
	closesIn int
	// held has the turning buttons that were down in the last frame, on each of a NES's pads.
	held [4]emu.Buttons
}

// findDiscs notes in result the discs of a game that has been loaded. listed are its playlist's.
func (c *core) findDiscs(game *gamefile.Content, listed []string, result *loaded) {
	d := &c.drive
	if game.Ext == "fds" {
		d.turningButtons = emu.L | emu.R
	}
	if !slices.Contains([]uintptr{d.setEjected, d.ejected, d.index, d.setIndex, d.count}, 0) {
		if count := uint32(c.call(d.count)); count > 1 {
			d.discs = int(min(count, emu.MaxDiscs))
		}
	}
	for i := range d.discs {
		name := c.discLabel(i)
		if len(listed) == d.discs {
			name = listed[i] // the core has seen the playlist without its labels
		}
		result.Discs = append(result.Discs, cmp.Or(strings.TrimSpace(printable.Text(name)), fmt.Sprint("Disc ", i+1)))
	}
	if d.discs == 0 && game.Ext == "fds" {
		result.Discs = c.findSides()
	}
	if len(listed) > 1 && d.discs == 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the core %s cannot change discs, so only the first of the %d is played", c.id.Name, len(listed)))
	}
}

func (c *core) discLabel(disc int) string {
	if c.drive.label == 0 {
		return ""
	}
	label := cNew[[256]byte]()
	if !c.succeeds(c.drive.label, uintptr(disc), addressOf(label), uintptr(len(label)-1)) {
		return ""
	}
	return goString(&label[0])
}

func (c *core) driveState() driveState {
	d := &c.drive
	s := driveState{closesIn: d.closesIn}
	for port := range s.held {
		s.held[port] = emu.Buttons(bridge.pads[port].buttons) & d.turningButtons
	}
	if d.discs > 0 {
		s.disc, s.open = int(min(uint32(c.call(d.index)), uint32(d.discs))), c.succeeds(d.ejected)
	}
	return s
}

func (c *core) disc(bool) (int, error) {
	if c.drive.sides > 0 {
		return c.side()
	}
	return c.driveState().disc, nil
}

func (c *core) insert(disc int) (bool, error) {
	if c.drive.sides > 0 {
		return true, c.turnTo(disc)
	}
	c.seedRandom()
	c.moveTray(disc, true)
	c.drive.closesIn = int(traySeconds * c.info.FrameRate)
	return true, c.settle()
}

// moveTray puts a disc on the tray, which libretro allows only while that is open.
func (c *core) moveTray(disc int, open bool) {
	d := &c.drive
	if !c.succeeds(d.ejected) {
		c.call(d.setEjected, 1)
	}
	c.call(d.setIndex, uintptr(disc))
	if !open {
		c.call(d.setEjected, 0)
	}
}

// tickDrive comes before each frame.
func (c *core) tickDrive() {
	d := &c.drive
	if d.closesIn == 1 && d.discs > 0 && c.succeeds(d.ejected) {
		c.call(d.setEjected, 0)
	}
	d.closesIn = max(d.closesIn-1, 0)
}

// prepareDrive sets the drive as a state has it. That disturbs the game, so the core must
// be given the state next. If it refuses that, undo puts everything back.
func (c *core) prepareDrive(to driveState) (undo func(), err error) {
	from := c.driveState()
	if to.disc == from.disc && to.open == from.open && to.held == from.held {
		c.drive.closesIn = to.closesIn
		return func() { c.drive.closesIn = from.closesIn }, nil
	}
	if !c.quirks.savesEachStep() {
		if err := c.serialize(); err != nil {
			return nil, err
		}
	}
	return func() {
		_ = c.setDrive(from) // a core that fails here fails its next step too
		c.call(c.api.unserialize, addressOf(&c.own[0]), uintptr(len(c.own)))
	}, c.setDrive(to)
}

func (c *core) setDrive(to driveState) error {
	from := c.driveState()
	c.drive.closesIn = to.closesIn
	if c.drive.discs > 0 && (to.disc != from.disc || to.open != from.open) {
		c.moveTray(min(to.disc, c.drive.discs), to.open)
	}
	if to.held == from.held {
		return nil
	}
	// NES cores turn a disk as a button goes down, and remember outside their state
	// whether it was down already. Only a frame can change that memory.
	for port, held := range to.held {
		bridge.pads[port].buttons = uint16(held & c.drive.turningButtons)
	}
	return c.run(0)
}
