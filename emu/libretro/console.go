// Package libretro runs games on libretro cores, the emulators of RetroArch.
//
// A core is foreign code that keeps globals, prints, crashes and hangs, so each
// Console has its core in a process of its own. That process is the running
// program started again: this package's init function takes it over, so a
// program needs nothing but the import, and no C compiler. The two share memory
// for states, pictures and sound, and wake each other through pipes.
//
// Beyond the invariants of package emu:
//
//   - A core that crashes, or takes too long over a call, is an error that
//     names it, and every later call gives that error again.
//   - The process ends with its Console or its parent, and not at Ctrl-C, so a
//     program can still collect the battery save on its way out.
//   - Nothing that a core prints reaches the program's own output.
//   - A core's own files, such as memory cards, lie in a scratch folder. See
//     Config.Files and Config.KeepFiles.
package libretro

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/folder"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
)

const (
	defaultTimeout = 10 * time.Second
	// loadPatience is how many timeouts a core gets to load its game, which
	// may mean unpacking a disc.
	loadPatience = 6
)

// Config says what to run, and how. Only Game is needed. To follow another
// player's console, take CoreName from its Info and Options from its
// OptionValues, give it the Devices in its Settings, and set FromHost.
type Config struct {
	// Game is the path of the game, as in [emu.Game], and Overrides change how it is read.
	Game      string
	Overrides emu.Overrides

	// Core is the path of a core, or the name of an installed one. If it is
	// empty, an installed core that takes the game is chosen.
	Core string
	// CoreName, if set, is the Info.Name that the core must have: the host's.
	CoreName string
	// CoreDirs are folders to search for cores before the usual ones.
	CoreDirs []string

	// SystemDir is a folder of BIOS files, all of which the core may use.
	SystemDir string
	// BIOSDirs are folders to search for a BIOS file that the game needs and SystemDir
	// lacks. After them come RetroArch's and the game's own.
	BIOSDirs []string
	// Files are those that the core keeps by itself, such as memory cards and high
	// scores, to start from. The core is given a copy.
	Files fs.FS
	// KeepFiles, if set, is given all of those files within a second of a change,
	// from another goroutine, and a last time by Close. After an error it is called
	// again. With it the files are part of the state, so other players get them too.
	KeepFiles func(fs.FS) error
	// RescueDir, if set, is where the core's process leaves those files if this program
	// is killed. Many cores write theirs only when the game is closed.
	RescueDir string
	// SaveDir, in place of those three, is a folder that the core reads and writes as
	// it pleases. That is outside its state, so leave it empty for a match.
	SaveDir string
	// Battery is the save to start from, as Console.Battery returned it.
	Battery []byte

	// Options are values for the core's options. The others have their defaults.
	Options map[string]string
	// Devices names the controller type in a port. Ports count from 1, as on
	// the console's front. The others hold the core's usual pad.
	Devices map[int]string
	// FromHost says that Options and Devices come from another machine, whose
	// core may be another version. Those that this core lacks are then
	// warnings rather than errors.
	FromHost bool
	// Seats is how many will play. If they need the console's adapter for more pads, it is
	// plugged in, unless FromHost is set. [Console.Settings] has the outcome.
	Seats int
	// Alone says that no frame will be run twice. Some cores keep high scores only then.
	// Their states may then not suit a console without it.
	Alone bool

	// Clock is the time at which the console is switched on; zero means now.
	// The core's clock then follows the frames, and is part of the state.
	Clock time.Time
	// Timeout is how long a call may take before the core counts as hung.
	// Zero means ten seconds.
	Timeout time.Duration

	// These are for a pair, as in loadOrder.
	sides   []sideOrder
	heard   int
	measure bool
}

// Console is a game running on a core.
type Console struct {
	config  Config // with the path of the core that was chosen
	trusted TrustedCore
	bios    *bios
	child   *process
	files   *coreFiles
	loaded  loaded
	screen  screen
	sound   resampler
	thinner thinner
	cheats  []emu.Cheat
}

var _ emu.Console = (*Console)(nil)

// Open starts a core and loads the game.
func Open(config Config) (*Console, error) {
	if len(config.Battery) > emu.MaxState {
		return nil, fmt.Errorf("the battery save is over %d MiB; check that it is the right file", emu.MaxState>>20)
	}
	content, err := gamefile.OpenWith(config.Game, config.Overrides)
	if err != nil {
		return nil, err
	}
	content.Close()
	game := emu.Game{Path: config.Game, Ext: content.Ext, Console: content.Console()}
	core, err := choose(config, game)
	if err != nil {
		return nil, err
	}
	config.Core = core.Path
	bios := findBIOS(config, core, game)
	c, err := open(config, content, bios)
	// Only a failure shows that a game needs one of the files whose use is not known.
	if err != nil && bios.give(bios.unknown...) {
		c, err = open(config, content, bios)
	}
	if err != nil {
		return nil, err
	}
	if lacks := bios.lacks(c.OptionValues()); lacks != "" {
		c.loaded.Warnings = append(c.loaded.Warnings, lacks)
	}
	c.loaded.Warnings = append(c.loaded.Warnings, c.deadPads(game)...)
	return c, nil
}

// open loads a game on the core at the path config.Core.
func open(config Config, game *gamefile.Content, bios *bios) (_ *Console, err error) {
	order := loadOrder{
		Game: config.Game, Overrides: config.Overrides, SaveDir: config.SaveDir, RescueDir: config.RescueDir, Battery: config.Battery,
		Sides: config.sides, Heard: config.heard, Measure: config.measure,
		Options: config.Options, Devices: config.Devices, FromHost: config.FromHost,
		Clock: cmp.Or(config.Clock, time.Now()).Unix(), Alone: config.Alone, BIOSAdvice: bios.advice(config.Options),
	}
	// The child works in a scratch folder.
	for _, path := range []*string{&order.Game, &order.SaveDir, &order.RescueDir} {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return nil, err
			}
		}
	}

	child, id, err := start(config.Core, cmp.Or(config.Timeout, defaultTimeout))
	if err != nil {
		return nil, err
	}
	c := &Console{config: config, trusted: trustedAs(stem(config.Core), id.Name), bios: bios, child: child}
	c.config.Files = nil
	if !config.FromHost {
		order.Adapter = c.trusted.adapterFor(bios.game, config.Seats)
	}
	order.SystemDir, err = bios.place(child.scratch)
	if config.CoreName != "" && id.Name != config.CoreName {
		err = fmt.Errorf("the host plays on the core %q, but %s is %q; use the host's core", config.CoreName, config.Core, id.Name)
	}
	if err == nil {
		c.files, err = newCoreFiles(child.scratch, id.nameOf(game), config)
	}
	if err == nil {
		order.SaveDir = cmp.Or(order.SaveDir, c.files.dir)
		err = child.ask(opLoad, order, &c.loaded)
	}
	if err != nil {
		if child.mem.askedForGPU {
			err = needsGPU(id.Name)
		} else if child.crashed && order.BIOSAdvice != "" {
			// Beetle PSX aborts when it finds none.
			err = fmt.Errorf("%w\n%s", err, order.BIOSAdvice)
		}
		return nil, errors.Join(err, child.close())
	}
	c.thinner = thinnerFor(c.loaded.Info.SampleRate)
	c.loaded.Info.SampleRate /= float64(c.thinner.by)
	c.config.Devices = withAdapter(config.Devices, order.Adapter, c.loaded.Devices)
	return c, nil
}

// Info describes the console.
func (c *Console) Info() emu.Info { return c.loaded.Info }

// Options lists the core's options with their values in force.
func (c *Console) Options() []Option { return slices.Clone(c.loaded.Options) }

// OptionValues returns the value in force of every option, which is what
// other players need in Config.Options.
func (c *Console) OptionValues() map[string]string {
	values := make(map[string]string, len(c.loaded.Options))
	for _, o := range c.loaded.Options {
		values[o.Key] = o.Value
	}
	return values
}

// Devices lists the controller types that each port takes, with ports counted
// from 1. A core may offer no choice.
func (c *Console) Devices() map[int][]string { return maps.Clone(c.loaded.Devices) }

// Warnings are sentences for the player about what may spoil a match.
func (c *Console) Warnings() []string { return slices.Clone(c.loaded.Warnings) }

// Step runs one frame.
func (c *Console) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	if c.child.dead != nil {
		return emu.Frame{}, c.child.dead
	}
	mem := c.child.mem
	clear(mem.pads[copy(mem.pads[:], pads):])
	mem.want = want
	if _, err := c.child.call(opStep, nil); err != nil {
		return emu.Frame{}, err
	}
	c.checkFiles()
	var frame emu.Frame
	if want&emu.Picture != 0 {
		view := mem.view
		if !view.valid() {
			return frame, fmt.Errorf("the core %s gave a picture of %d by %d pixels, which cannot be shown", c.child.name, view.width, view.height)
		}
		frame.Picture, frame.Aspect = c.screen.draw(view, mem.pixels[:])
	}
	if want&emu.Sound != 0 {
		samples := mem.samples[:2*min(mem.sampleCount, maxSamples)]
		frame.Sound = c.thinner.thin(c.sound.convert(samples, mem.stretch))
	}
	return frame, nil
}

// Save appends the whole state to buf.
func (c *Console) Save(buf []byte) ([]byte, error) {
	buf, err := c.appendFiles(buf)
	if err != nil {
		return buf, err
	}
	return c.saveCore(buf)
}

func (c *Console) saveCore(buf []byte) ([]byte, error) {
	state, err := c.child.call(opSave, nil)
	return append(buf, state...), err
}

// Restore puts the console back as Save found it. The core's own part of a
// state is the core's to check, and a forged one may crash it.
func (c *Console) Restore(state []byte) error {
	if len(state) > 0 && state[0] == withFiles && c.child.dead == nil {
		return c.restoreWithFiles(state)
	}
	return c.restoreCore(state)
}

func (c *Console) restoreCore(state []byte) error {
	_, err := c.child.call(opRestore, state)
	return err
}

// Fingerprint digests the work memory and the battery memory.
func (c *Console) Fingerprint() (uint64, error) {
	if _, err := c.child.call(opFingerprint, nil); err != nil {
		return 0, err
	}
	return c.child.mem.fingerprint, nil
}

// Reset presses the reset button.
func (c *Console) Reset() error {
	_, err := c.child.call(opReset, nil)
	return err
}

// RAM returns a copy of the work memory.
func (c *Console) RAM() ([]byte, error) {
	ram, err := c.child.call(opRAM, nil)
	return slices.Clone(ram), err
}

// Battery returns the cartridge's memory as in a RetroArch .srm file,
// followed by its clock if it has one.
func (c *Console) Battery() ([]byte, error) {
	battery, err := c.child.call(opBattery, nil)
	return slices.Clone(battery), err
}

// BatterySum is as in [emu.BatterySummer].
func (c *Console) BatterySum() uint64 {
	if c.child.dead != nil {
		return 0
	}
	return c.child.mem.batterySum
}

// Close ends the core's process. A core that has failed is no error here.
func (c *Console) Close() error { return errors.Join(c.keepLastFiles(), c.child.close()) }

// start runs the core at path as far as its telling who it is.
func start(path string, timeout time.Duration) (*process, identity, error) {
	var id identity
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, id, err
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, id, fmt.Errorf("cannot read the core: %w", err)
	case !folder.IsFile(info) || info.Size() == 0:
		return nil, id, fmt.Errorf("%s is empty or not a file; a core is a file named like nestopia_libretro%s", path, libraryExt())
	}
	child, err := spawn(filepath.Base(path), timeout)
	if err != nil {
		return nil, id, fmt.Errorf("cannot start a process for the core %s: %w", path, err)
	}
	if err := child.ask(opIdentify, path, &id); err != nil {
		return nil, id, errors.Join(err, child.close())
	}
	child.name = id.Name
	return child, id, nil
}

// ask makes one of the calls whose argument and result are Go values.
func (p *process) ask(op op, argument, result any) error {
	request, err := encode(argument)
	if err != nil {
		return err
	}
	p.patience.Store(loadPatience)
	defer p.patience.Store(1)
	reply, err := p.call(op, request)
	if err != nil {
		return err
	}
	return decode(reply, result)
}

func needsGPU(name string) error {
	return fmt.Errorf("the core %s needs a GPU, and only cores that draw in software can be used; choose another core, or its software renderer among its options", name)
}
