package ngpc

import (
	"bytes"
	"image"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/k2ge"
	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/sound"
	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/tlcs900"
	"github.com/nullmodem-net/nullmodem/link"
)

// Name is the emulator's name in [emu.Info].
const Name = "ngpc"

// version changes whenever the same pads may play out differently.
const version = "1"

const (
	clockRate   = 6_144_000 // cycles a second
	frameCycles = k2ge.Lines * k2ge.LineCycles
	aspect      = float64(k2ge.Width) / k2ge.Height
)

// Language is the console's setting, which bilingual games follow.
type Language uint8

// The languages.
const (
	English Language = iota
	Japanese
)

// Config is what a console is switched on with.
type Config struct {
	// Cartridge is the contents of a .ngp or .ngc file.
	Cartridge []byte
	// Battery is the contents of a .flash file, or empty for a new game.
	Battery  []byte
	Language Language
	// Clock is what the calendar shows at first, in the time's own location. The zero
	// time gives 1 January 2001.
	Clock time.Time
}

// Console is one handheld. It is an [emu.Console] with one port.
type Console struct {
	cpu   tlcs900.CPU
	video k2ge.Chip
	sound sound.System
	port  link.Port
	flash flash

	ram        [ramSize]byte
	io         [ioSize]byte // the registers that no chip keeps
	interrupts interrupts
	timers     timers
	language   Language

	// These count cycles.
	subsecond  int // since the calendar's last second
	converting int // until the A/D converter is done, or 0
	hunger     int // since the watchdog was fed

	watching    bool // the watchdog runs
	ringWasFull bool // the BIOS has left a byte in the serial port
	stopped     stopCause
	stoppedAt   uint32

	// The rest is no part of the state. Times are in cycles since the frame began.
	pad          byte
	lineStart    int64
	synchronized int64 // how far the timers, converter and serial port have run
	cartridgeID  uint64
	picture      *image.RGBA
	canvas       *image.RGBA // picture, or nil if nobody sees this frame
	scratch      []byte
}

var _ emu.Console = (*Console)(nil)

// New switches a console on. It keeps none of the config's memory.
func New(config Config) (*Console, error) {
	if err := checkCartridge(config.Cartridge); err != nil {
		return nil, err
	}
	c := &Console{
		language:    min(config.Language, Japanese),
		cartridgeID: xxh3.Hash(config.Cartridge),
		picture:     image.NewRGBA(image.Rect(0, 0, k2ge.Width, k2ge.Height)),
	}
	c.flash.insert(config.Cartridge)
	if err := c.flash.loadBattery(config.Battery); err != nil {
		return nil, err
	}
	c.mapMemory()
	c.setCalendar(config.Clock)
	c.boot()
	return c, nil
}

// Info describes the console.
func (c *Console) Info() emu.Info {
	return emu.Info{
		Name: Name, Version: version, Ports: 1, CanSave: true,
		FrameRate: float64(clockRate) / frameCycles, SampleRate: sound.SampleRate,
	}
}

// Port returns the serial port, to give to [link.NewRemote] and to ask how the
// cable is doing. Use it between steps, and leave its registers to the game.
func (c *Console) Port() *link.Port { return &c.port }

// Step runs one frame. Start is the console's Option button.
func (c *Console) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	c.beginFrame(pads, want)
	for range k2ge.Lines {
		c.runLine()
	}
	return c.endFrame(), c.Stopped()
}

// padBits lists the buttons in the order of their bits in regPad.
var padBits = [...]emu.Buttons{emu.Up, emu.Down, emu.Left, emu.Right, emu.A, emu.B, emu.Start}

func (c *Console) beginFrame(pads []emu.Pad, want emu.Output) {
	c.pad, c.flash.wrote = 0, 0
	for bit, button := range padBits {
		if len(pads) > 0 && !pads[0].Vacant && pads[0].Buttons&button != 0 {
			c.pad |= 1 << bit
		}
	}
	c.canvas = nil
	if want&emu.Picture != 0 {
		c.canvas = c.picture
	}
	c.sound.Listen(want&emu.Sound != 0)
}

// runLine runs the processor from each event to the next, to the end of a scanline.
func (c *Console) runLine() {
	cpu, end := &c.cpu, c.lineStart+k2ge.LineCycles
	c.resumeReceiving()
	for c.synchronize(); cpu.Clock < end; c.synchronize() {
		if c.interrupts.requests != 0 {
			c.serveInterrupts()
		}
		due := min(c.timersDue(), c.port.Due())
		if c.converting > 0 {
			due = min(due, c.converting)
		}
		switch next := min(end, c.synchronized+int64(due)); {
		case cpu.Halted:
			cpu.Clock = max(cpu.Clock, next)
		case !cpu.Run(next):
			c.trap()
		}
	}
	c.lineStart = end
	signals := c.video.EndLine(c.canvas)
	if signals&k2ge.HInt != 0 {
		c.horizontalBlank()
	}
	if signals&k2ge.VInt != 0 {
		c.interrupts.request(vectorVBlank)
	}
	if c.sound.Interrupted(int(end)) {
		c.interrupts.request(vectorZ80)
	}
}

// synchronize brings whatever counts cycles up to the processor's time.
func (c *Console) synchronize() {
	cycles := int(c.cpu.Clock - c.synchronized)
	c.synchronized = c.cpu.Clock
	c.advanceTimers(cycles)
	c.advanceADC(cycles)
	requested := c.port.Advance(cycles)
	if requested&link.Received != 0 {
		c.interrupts.request(vectorReceive)
	}
	if requested&link.Sent != 0 {
		c.interrupts.request(vectorSent)
	}
}

// soundTime is the present for the sound system, whose frame ends on the dot.
func (c *Console) soundTime() int { return int(min(c.cpu.Clock, frameCycles)) }

func (c *Console) endFrame() emu.Frame {
	frame := emu.Frame{Picture: c.canvas, Sound: c.sound.EndFrame(frameCycles)}
	if frame.Picture != nil {
		frame.Aspect = aspect
	}
	c.cpu.Clock -= frameCycles
	c.lineStart, c.synchronized = 0, c.cpu.Clock
	if c.flash.busy > 0 {
		c.flash.busy--
	}
	c.advanceCalendar()
	if c.stopped == running {
		c.advanceWatchdog()
	}
	return frame
}

// Reset switches the console off and on. The save, the calendar and the cable stay.
func (c *Console) Reset() error {
	c.boot()
	return nil
}

// RAM returns a copy of the 12 KiB of work memory, which begins at address 0x4000.
func (c *Console) RAM() ([]byte, error) { return bytes.Clone(c.ram[:]), nil }

// Battery returns the game's save as a .flash file.
func (c *Console) Battery() ([]byte, error) { return c.flash.battery(), nil }

// BatterySum is as in [emu.BatterySummer].
func (c *Console) BatterySum() (sum uint64) {
	for page := range c.flash.changedPages {
		sum = xxh3.HashSeed(c.flash.page(page)[:], sum+uint64(page))
	}
	return sum
}

// Saving reports whether the game has written to flash in the last half second.
// Games erase a save before they rewrite it, often over several frames, so the
// time to store Battery is when this is false. A game that has switched its console
// off has finished.
func (c *Console) Saving() bool { return c.flash.busy > 0 && c.stopped != stoppedOff }

// Close unplugs the cable.
func (c *Console) Close() error {
	c.port.Unplug()
	return nil
}
